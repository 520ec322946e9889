"""One model fitted to every perceiver's slice, beside its fit to the aggregate."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from netformula.errors import DataError, EstimationError, listing
from netformula.estimation.parallel import run_tasks, task_seeds
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.many.fits import ManyFits, Outcome, fit_or_failure
from netformula.reports import Report, Summarised
from netformula.storage import save

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from netformula.backends.ergm.model import ERGM
    from netformula.backends.ergm.results import ERGMResults
    from netformula.data.network import Network


def fit_slices(
    model: ERGM, slices: Mapping[Hashable, Network], method: str, seed: Seed, n_jobs: int | None
) -> SliceFits:
    seed = resolve_seed(seed)
    for_aggregate, for_slices = task_seeds(seed, 2)
    aggregate = model.fit(method, for_aggregate)
    task = partial(_fit_slice, model, method)
    outcomes = run_tasks(task, slices.values(), for_slices, n_jobs, "Fitting slices")
    return SliceFits(aggregate, ManyFits(dict(zip(slices, outcomes, strict=True)), seed))


def _fit_slice(model: ERGM, method: str, network: Network, seed: int) -> Outcome:
    try:
        return fit_or_failure(model.with_data(network), seed, method=method)
    except DataError as error:  # The slice may break the model's constraints.
        return EstimationError(str(error))


class SliceFits(Summarised):
    """What `CognitiveStructure.fit` returns.

    ``aggregate`` is the aggregate's fit, ``fits`` has each perceiver's by id, and ``failures`` says
    why the other slices have none. ``params`` and ``bse`` have a row for every perceiver, of NaN
    where there is no fit.
    """

    def __init__(self, aggregate: ERGMResults, slices: ManyFits) -> None:
        self.aggregate, self._slices = aggregate, slices
        self.fits, self.failures, self.seed = slices.fits, slices.failures, slices.seed
        self.params, self.bse = (
            frame.reindex(columns=aggregate.params.index).rename_axis("perceiver")
            for frame in (slices.params, slices.bse)
        )

    @property
    def table(self) -> pd.DataFrame:
        """For each coefficient that the aggregate estimates, how the slices' estimates differ.

        ``mean`` and ``sd`` are over the ``slices`` with a finite estimate, and ``bias`` is the
        aggregate's less their mean. ``lower`` and ``higher`` count the slices whose estimate,
        finite or not, lies below or above the aggregate's 95% interval.
        """
        estimate, lower, upper = (column for _, column in self._intervals.items())
        found, finite = self.params[estimate.index], self._finite
        columns = {"aggregate": estimate, "se": self.aggregate.bse[estimate.index]}
        columns |= {"slices": finite.count(), "mean": finite.mean(), "sd": finite.std()}
        columns |= {"bias": estimate - finite.mean()}
        return pd.DataFrame(
            columns | {"lower": (found < lower).sum(), "higher": (found > upper).sum()}
        )

    def summary(self) -> Report:
        """`table`, and the slices that it leaves out."""
        facts = {"Formula": self.aggregate.formula, "Method": self.aggregate._method_label}
        facts["Slices with a fit"] = f"{len(self.fits):,} of {len(self.params):,}"
        facts["Seed"] = str(self.seed)
        notes = [
            "mean and sd are of the slices' finite estimates, and bias is the aggregate's less "
            "that mean. lower and higher count the slices outside the aggregate's 95% interval. "
            "They are no test: the slices describe the same people, and are not independent."
        ]
        infinite = np.isinf(self.params[self._intervals.index])
        notes += [
            f"{name} is infinite for {listing(column.index[column])}."
            for name, column in infinite.items()
            if column.any()
        ]
        if self.failures:
            notes.append(
                f"No fit for {listing(self.failures)}: see .failures. Slices that fail are often "
                "the most extreme, so the rest may understate the spread."
            )
        return Report("One model fitted to every perceiver's slice", self.table, notes, facts)

    def plot(self, ax: Any = None) -> Figure:
        """For each coefficient: a histogram of the slices' estimates, and the aggregate's."""
        from netformula.plots.cognitive import draw_histograms

        if self._finite.isna().all(axis=None):
            raise EstimationError("No slice has a finite estimate to draw: see .failures.", self)
        return draw_histograms(self._finite, self._intervals, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all the fits and failures, for `nf.load`."""
        save(self, path)

    def to_state(self) -> dict[str, Any]:
        return {"aggregate": self.aggregate, "slices": self._slices}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    @property
    def _intervals(self) -> pd.DataFrame:
        return pd.concat([self.aggregate.params, self.aggregate.conf_int()], axis=1).dropna()

    @property
    def _finite(self) -> pd.DataFrame:
        return self.params[self._intervals.index].replace([np.inf, -np.inf], np.nan)
