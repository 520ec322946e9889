"""Observed against simulated counts: Monte Carlo p-values, a summary and box plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.postfit.distributions import DISTRIBUTIONS
from netformula.errors import listing
from netformula.reports import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class GoodnessOfFit:
    """What ``fit.gof()`` returns.

    ``simulated`` has, for each table, a row for each simulated network. ``observed`` has the same
    columns, and one row; or one for each imputation if the network is not wholly known.
    """

    observed: Mapping[str, pd.DataFrame]
    simulated: Mapping[str, pd.DataFrame]
    facts: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each observed count, the range and mean of the simulated ones, and a p-value."""
        return {name: _table(self.observed[name], self.simulated[name]) for name in self.observed}

    @cached_property
    def overall(self) -> pd.Series:
        """One p-value for each whole table, which allows for its many rows."""
        pvalues = {
            name: _overall(self.observed[name], self.simulated[name]) for name in self.tables
        }
        return pd.Series(pvalues, name="pvalue")

    def summary(self, digits: int = 2) -> Report:
        nsim = len(next(iter(self.simulated.values())))
        poor = self.overall.index[self.overall <= 0.05]
        verdict = "No table as a whole differs from the simulations at the 5% level."
        if nsim < 19:
            verdict = "A verdict at the 5% level needs at least 19 simulations."
        elif len(poor):
            verdict = f"The data differ from the simulations in: {listing(poor)}."
        tables = {
            f"{_title(name)} (overall p = {self.overall[name]:.2g})": _shown(table)
            for name, table in self.tables.items()
        }
        notes = [
            verdict,
            f"No row's p-value can be below {2 / (nsim + 1):.2g} with {nsim:,} simulations. They "
            "take the coefficients as known, so they are too large for what was fitted.",
            *self.notes,
        ]
        facts = {**self.facts, "Simulations": f"{nsim:,}"}
        return Report("Goodness of fit", tables, notes, facts, digits)

    def plot(self, ax: Any = None) -> Figure:
        """A panel for each table: boxes of the simulated counts, and a line for the observed."""
        from netformula.plots.gof import Panel, plot_goodness_of_fit

        panels = []
        for name, simulated in self.simulated.items():
            observed, unit = self.observed[name].mean(), "Standard deviations from the observed"
            if name in DISTRIBUTIONS:
                unit = DISTRIBUTIONS[name].unit
            else:
                gaps = (simulated - observed).where(~np.isclose(simulated, observed), 0)
                spread = gaps.std()
                simulated, observed = gaps / spread.where(spread > 0, 1), 0 * observed
            quantiles = simulated.quantile([0.025, 0.25, 0.5, 0.75, 0.975])
            panels.append(Panel(_title(name), unit, observed, quantiles, name in DISTRIBUTIONS))
        return plot_goodness_of_fit(panels, ax)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def _title(name: str) -> str:
    if name in DISTRIBUTIONS:
        return DISTRIBUTIONS[name].value
    return "Model statistics" if name == "model" else name


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers without decimals, and no rows that are zero throughout."""
    if table.index.dtype.kind in "if":
        table = table[table[["observed", "max"]].any(axis=1)].rename(index="{:g}".format)
    whole = [name for name in ("observed", "min", "max") if (table[name] % 1 == 0).all()]
    return table.astype(dict.fromkeys(whole, "int64")) if table.abs().max().max() < 1e18 else table


def _rounding(values: np.ndarray) -> np.ndarray:
    """The error that a chain's running sums may have collected, but never a whole count."""
    return np.minimum(1e-9 * np.abs(values).max(axis=0), np.where((values % 1).any(0), np.inf, 0))


def _table(observed: pd.DataFrame, simulated: pd.DataFrame) -> pd.DataFrame:
    data, draws = observed.to_numpy(), np.sort(simulated.to_numpy(), axis=0)
    slack, nsim = _rounding(np.vstack([data, draws])), len(draws)
    tails = [
        min(
            np.searchsorted(column, values + room, "right").mean(),
            nsim - np.searchsorted(column, values - room).mean(),
        )
        for column, values, room in zip(draws.T, data.T, slack, strict=True)
    ]
    columns = {"observed": data.mean(axis=0), "min": draws[0], "mean": draws.mean(axis=0)}
    columns |= {"max": draws[-1], "pvalue": np.minimum(2 * (np.array(tails) + 1) / (nsim + 1), 1)}
    return pd.DataFrame(columns, simulated.columns)


def _overall(observed: pd.DataFrame, simulated: pd.DataFrame) -> float:
    """The rank of the data among the simulations, by their sum of squared standard scores."""
    values = np.vstack([observed.mean(), simulated])
    values = values[:, np.ptp(values, axis=0) > _rounding(values)]
    centred = values - values.mean(axis=0)
    # One more count in the variance keeps a row that is all but empty from deciding the test.
    floor = (values[1:] % 1 == 0).all(axis=0)
    distances = (centred**2 / (centred.var(axis=0) + floor)).sum(axis=1)
    return float(np.mean(distances >= distances[0] * (1 - 1e-9)))
