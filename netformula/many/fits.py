"""One fit for each of many models, with the failures kept."""

from __future__ import annotations

import inspect
import os
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from netformula.errors import DegeneracyError, EstimationError, NetformulaError, listing
from netformula.estimation.parallel import run_tasks
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.many.meta_analysis import MetaAnalysis, meta_analysis
from netformula.reports import Report, Summarised
from netformula.results import Results
from netformula.results.selection import Names, select
from netformula.storage import save

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Outcome = Results | EstimationError


def fit_many(models: Any, seed: Seed = None, n_jobs: int | None = None, **options: Any) -> ManyFits:
    """Fit each of a list or dict of models. One that has no estimate does not stop the rest.

    ``n_jobs`` is joblib's, so the fits also run on a Dask cluster, and the result does not depend
    on it. The ``options``, such as ``method="mple"``, go to each model's ``fit``.
    """
    named = _checked_models(models, options)
    seed = resolve_seed(seed)
    outcomes = run_tasks(
        partial(fit_or_failure, **options), named.values(), seed, n_jobs, "Fitting"
    )
    return ManyFits(dict(zip(named, outcomes, strict=True)), seed)


def fit_or_failure(model: Any, seed: int, **options: Any) -> Outcome:
    """A task for `run_tasks`."""
    try:
        fit = model.fit(seed=seed, **options)
    except EstimationError as error:
        # A new error, as the old one's traceback would keep all the chains in memory.
        return type(error)(str(error), error.partial)
    if not isinstance(fit, Results):
        raise NetformulaError(
            f"fit_many takes models that give one fit each, but this gave a {type(fit).__name__}."
        )
    return fit


def _checked_models(models: Any, options: Mapping[str, Any]) -> dict[Hashable, Any]:
    if isinstance(models, Mapping | pd.Series):
        pairs = list(models.items())
    else:
        several = isinstance(models, Iterable) and not isinstance(models, str)
        pairs = list(enumerate(models)) if several else []
    example = "[nf.ergm(formula, net) for net in networks]"
    if not pairs:
        raise NetformulaError(f"fit_many takes a list or a dict of models, such as {example}.")
    if len(dict(pairs)) < len(pairs):
        raise NetformulaError("Each model needs a name of its own.")
    for name, model in pairs:
        if not callable(getattr(model, "fit", None)):
            raise NetformulaError(
                f"fit_many takes models that are not yet fitted, such as {example}, but "
                f"models[{name!r}] is a {type(model).__name__}."
            )
        known = inspect.signature(model.fit).parameters
        if unknown := [option for option in options if option not in known]:
            raise NetformulaError(
                f"The fit of models[{name!r}] takes {listing(known)}, not {listing(unknown)}."
            )
    return dict(pairs)


class ManyFits(Summarised):
    """What `fit_many` returns.

    ``fits`` and ``failures`` are dicts, by name or by place from 0. ``params`` and ``bse`` have a
    row for every model, of NaN where it failed.
    """

    def __init__(self, outcomes: Mapping[Hashable, Outcome], seed: int) -> None:
        self.seed, self._outcomes = seed, dict(outcomes)
        self.fits = {k: fit for k, fit in outcomes.items() if isinstance(fit, Results)}
        self.failures = {k: e for k, e in outcomes.items() if isinstance(e, EstimationError)}

    @property
    def params(self) -> pd.DataFrame:
        return self._by_model("params")

    @property
    def bse(self) -> pd.DataFrame:
        return self._by_model("bse")

    def meta_analysis(self) -> MetaAnalysis:
        """Each coefficient's mean over the population of networks, and how much it varies."""
        if len(self.fits) < 2:
            raise EstimationError(
                f"A meta-analysis needs at least two fits, but there are {len(self.fits)}: see "
                ".failures. A pooled model, nf.ergm(formula, networks), needs less of each.",
                self,
            )
        return meta_analysis(self.params, self.bse, self.fits, self._failure_notes(), self.seed)

    def summary(self, alpha: float = 0.05, digits: int = 3) -> Report:
        """The meta-analysis, and what failed."""
        if len(self.fits) > 1:
            return self.meta_analysis().summary(alpha, digits)
        facts = {"Fitted": f"{len(self.fits)} of {len(self):,}", "Seed": str(self.seed)}
        notes = ["Too few fits for a meta-analysis.", *self._failure_notes()]
        return Report("Separate fits", self.params, notes, facts, digits)

    def plot(self, terms: Names = None, alpha: float = 0.05, ax: Any = None) -> Figure:
        """A forest plot of each coefficient, or of ``terms``: every model's, and their mean."""
        from netformula.plots.forest import Forest, draw_forests

        meta = self.meta_analysis()
        names = select({"": meta}, None, None, terms, None, alpha, False).labels
        names = [name for name in names if terms is not None or meta.status[name] != "offset"]
        intervals = {k: fit.conf_int(alpha) for k, fit in self.fits.items()}
        lower, upper = (self._aligned([each[end] for each in intervals.values()]) for end in (0, 1))
        means, params = pd.concat([meta.params, meta.conf_int(alpha)], axis=1), self.params
        forests = [
            Forest(
                name,
                pd.DataFrame(
                    {"estimate": params[name], "lower": lower[name], "upper": upper[name]}
                ),
                meta.weights[name].to_numpy(),
                tuple(means.loc[name]),
            )
            for name in names
        ]
        failed = [name in self.failures for name in self._outcomes]
        return draw_forests(forests, failed, f"Estimate and {100 - 100 * alpha:g}% interval", ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all the fits and failures, for `nf.load`."""
        save(self, path)

    def to_state(self) -> dict[str, Any]:
        failures = {
            name: [isinstance(error, DegeneracyError), str(error)]
            for name, error in self.failures.items()
        }
        return {"outcomes": self._outcomes | failures, "seed": self.seed}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        def restored(outcome: Any) -> Outcome:
            if isinstance(outcome, Results):
                return outcome
            degenerate, message = outcome
            return (DegeneracyError if degenerate else EstimationError)(str(message))

        return cls(
            {name: restored(each) for name, each in state["outcomes"].items()}, state["seed"]
        )

    def __len__(self) -> int:
        return len(self._outcomes)

    def __getitem__(self, name: Hashable) -> Results:
        """One model's fit. If it failed, its error is raised."""
        if isinstance(outcome := self._outcomes[name], EstimationError):
            raise outcome
        return outcome

    def __iter__(self) -> Any:
        raise TypeError("Loop over .fits or .failures, so that no failure is passed over unseen.")

    def _by_model(self, name: str) -> pd.DataFrame:
        return self._aligned([getattr(fit, name) for fit in self.fits.values()])

    def _aligned(self, rows: list[pd.Series]) -> pd.DataFrame:
        """From a row for each fit to one for each model."""
        found = dict(zip(self.fits, map(pd.Series.to_dict, rows), strict=True))
        records: list[dict[Any, float]] = [found.get(name, {}) for name in self._outcomes]
        return pd.DataFrame(records, pd.Index(list(self._outcomes), tupleize_cols=False))

    def _failure_notes(self) -> list[str]:
        if not self.failures:
            return []
        name, first = next(iter(self.failures.items()))
        return [
            f"No estimate for {listing(self.failures)}: see .failures. Networks that fail are "
            f"often the most extreme, so the rest may be biased. For {name}: {first}"
        ]
