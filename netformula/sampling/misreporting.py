"""How the estimates depend on the rates at which ties are assumed to be misreported."""

from __future__ import annotations

import itertools
import os
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.mcmle import PRECISION
from netformula.backends.ergm.model import ERGM
from netformula.backends.ergm.results import ERGMResults
from netformula.errors import NetformulaError
from netformula.estimation.seeds import Seed
from netformula.many.fits import fit_many
from netformula.reports import Report, Summarised
from netformula.reports.grid import Grid, Number, number
from netformula.storage import StoredFields, save

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RATES = ["false_positive", "false_negative"]


def misreport_grid(
    model: ERGM,
    false_positive: Any = 0.0,
    false_negative: Any = 0.0,
    seed: Seed = None,
    *,
    n_jobs: int | None = None,
    precision: float = PRECISION,
) -> MisreportGrid:
    """Fit a model at each pair of a false-positive and a false-negative rate: a number or a list.

    The data say little about the rates themselves, so choose them from what is known of the survey.
    """
    if not isinstance(model, ERGM) or model.misreport is not None:
        raise NetformulaError(
            "misreport_grid takes a random graph model, not yet fitted and without misreport=."
        )
    pairs = list(itertools.product(*map(_rates, _RATES, [false_positive, false_negative])))
    models = [model.from_state(model.to_state() | {"misreport": pair}) for pair in pairs]
    fits = fit_many(models, seed, n_jobs, precision=precision)
    found: dict[Any, Any] = fits.fits | {
        place: str(error) for place, error in fits.failures.items()
    }
    return MisreportGrid(model, {pair: found[k] for k, pair in enumerate(pairs)}, fits.seed)


def _rates(argument: str, values: Any) -> list[float]:
    try:
        rates = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        rates = np.empty(0)
    if rates.ndim != 1 or not len(rates):
        raise NetformulaError(f"{argument} must be a rate or a list of rates, not {values!r}.")
    return np.unique(rates).tolist()


class MisreportGrid(StoredFields, Summarised):
    """What `misreport_grid` returns.

    ``params`` and ``bse`` have a row for each pair of rates, of NaN where there is no estimate.
    ``fits`` has each pair's results, and ``problems`` the reason for each pair that has none.
    """

    def __init__(
        self, model: ERGM, outcomes: dict[tuple[float, ...], ERGMResults | str], seed: int
    ) -> None:
        self.model, self.seed, self._outcomes = model, seed, outcomes
        self.fits = {pair: one for pair, one in outcomes.items() if not isinstance(one, str)}
        self.problems = {pair: one for pair, one in outcomes.items() if isinstance(one, str)}
        index = pd.MultiIndex.from_tuples(outcomes, names=_RATES)
        self.params, self.bse = (pd.DataFrame(np.nan, index, model.exog_names) for _ in range(2))
        for pair, fit in self.fits.items():
            self.params.loc[pair, :], self.bse.loc[pair, :] = fit.params, fit.bse

    def summary(self, digits: int = 3) -> Report:
        """A row for each pair of rates, with standard errors in parentheses."""
        rows = []
        for pair in self.params.index:
            params, bse = self.params.loc[pair], self.bse.loc[pair]
            rows.append([*(f"{rate:g}" for rate in pair), *(number(x, digits) for x in params)])
            errors = ["" if np.isnan(x) else Number(f"({number(x, digits)})") for x in bse]
            rows.append(["", "", *errors])
        grid = Grid(["False positive", "False negative", *self.params.columns], rows, labels=2)
        notes = ["Standard errors, in parentheses, take the rates as known."]
        notes += [f"No estimate at {pair}: {problem}" for pair, problem in self.problems.items()]
        facts = {"Formula": self.model.formula, **self.model.facts, "Seed": str(self.seed)}
        return Report("Estimates by assumed rates of misreporting", grid, notes, facts)

    def plot(self, ax: Any = None) -> Figure:
        """A panel for each estimated coefficient: its estimate and 95% interval over the rates."""
        from netformula.plots.sampling import draw_over_rates

        if not self.fits:
            raise NetformulaError("No pair of rates has an estimate: see .problems.")
        terms = self.bse.columns[self.bse.notna().any()]
        estimate, se = (
            frame[terms].melt(var_name="term", value_name="estimate", ignore_index=False)
            for frame in (self.params, self.bse)
        )
        table, margin = estimate.reset_index(), 1.96 * se["estimate"].to_numpy()
        table = table.assign(lower=table["estimate"] - margin, upper=table["estimate"] + margin)
        across, along = sorted(_RATES, key=lambda rate: table[rate].nunique())
        return draw_over_rates(table, along, across, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all the fits, with their network, for `nf.load`."""
        save(self, path)

    def to_state(self) -> dict[str, Any]:
        return {"model": self.model, "outcomes": self._outcomes, "seed": self.seed}
