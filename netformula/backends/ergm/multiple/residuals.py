"""Goodness of fit network by network."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.postfit.distributions import DISTRIBUTIONS
from netformula.backends.ergm.postfit.gof import Counts, summed
from netformula.errors import listing
from netformula.reports import Report, Summarised

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEVEL = 0.05
_MOST_SHOWN = 10


class FitByNetwork(Summarised):
    """What ``fit.gof_by_network()`` returns.

    ``observed``, ``fitted`` and the Pearson ``residuals`` have a row for each network and a column
    for each statistic. ``table`` has each network's ``distance`` from its simulations in all the
    statistics at once, its ``pvalue``, and that ``adjusted`` for the number of networks.
    """

    def __init__(
        self,
        keys: pd.Index,
        by_network: Iterable[Counts],
        facts: Mapping[str, object],
        notes: Iterable[str] = (),
    ) -> None:
        self._facts, self._notes = facts, list(notes)
        rows, distances = [], []
        for counts in by_network:
            observed, simulated = map(_side_by_side, summed([counts]))
            rows.append(_moments(observed, simulated))
            distances.append(_distances(np.vstack([observed.mean(), simulated])))
        observed, fitted, residuals = (
            pd.DataFrame(list(side), keys) for side in zip(*rows, strict=True)
        )
        # A count that a network is too small to have is zero there.
        self.observed, self.fitted = observed.fillna(0.0), fitted.fillna(0.0)
        self.residuals = residuals
        squares = np.array(distances)
        own = squares[:, :1] * (1 - 1e-9)
        self.table = pd.DataFrame(
            {
                "distance": np.sqrt(squares[:, 0]),
                "pvalue": np.mean(squares >= own, axis=1),
                # Against the worst network of each round of simulations.
                "adjusted": np.mean(squares.max(axis=0) >= own, axis=1),
            },
            keys,
        )

    @property
    def poor(self) -> list[Any]:
        """Those that fit badly at the 5% level, allowing for their number; the worst first."""
        ranked = self._ranked()
        return list(ranked.index[ranked["adjusted"] <= _LEVEL])

    @property
    def dispersion(self) -> pd.Series:
        """Each statistic's mean squared residual: about 1, unless the networks differ by more."""
        return (self.residuals**2).mean().rename("dispersion")

    def summary(self, digits: int = 3) -> Report:
        worst, noun = self._ranked().head(_MOST_SHOWN), self.table.index.name
        residuals = self.residuals.loc[worst.index]
        columns = residuals.abs().fillna(-1).to_numpy().argmax(axis=1)
        worst["worst statistic"] = residuals.columns[columns]
        worst["residual"] = residuals.to_numpy()[np.arange(len(worst)), columns]
        spread = pd.DataFrame({"mean": self.residuals.mean(), "dispersion": self.dispersion})
        heading = f"By {noun}" if len(worst) == len(self.table) else f"The {len(worst)} worst"
        verdict = f"No {noun} fits badly at the 5% level, allowing for their number."
        if self.poor:
            verdict = (
                f"These fit badly at the 5% level, allowing for their number: {listing(self.poor)}."
            )
        notes = [
            verdict,
            "A residual is observed less simulated, in standard deviations. A dispersion well "
            f"above 1 means that the {noun}s differ by more than the model allows, so that its "
            "standard errors are too small: add a predictor with lm=, or see nf.fit_many.",
            *self._notes,
        ]
        tables = {heading: worst, "Residuals": spread.dropna()}
        return Report(f"Goodness of fit by {noun}", tables, notes, self._facts, digits)

    def plot(self, ax: Any = None) -> Figure:
        """A panel of residuals for each statistic, with the networks that fit badly named."""
        from netformula.plots.forest import draw_residuals

        varying = self.residuals.notna().any()
        residuals = self.residuals.loc[:, varying] if varying.any() else self.residuals
        return draw_residuals(residuals, (self.table["adjusted"] <= _LEVEL).to_numpy(), ax)

    def _ranked(self) -> pd.DataFrame:
        return self.table.sort_values("distance", ascending=False, kind="stable")


def _side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    columns = {}
    for name, table in tables.items():
        for label, values in zip(table.columns, table.to_numpy().T, strict=True):
            text = label if isinstance(label, str) else f"{label:g}"
            columns[f"{name}.{text}" if name in DISTRIBUTIONS else text] = values
    return pd.DataFrame(columns)


def _moments(observed: pd.DataFrame, simulated: pd.DataFrame) -> tuple[pd.Series, ...]:
    """A mean over imputations varies less than a network does, by the variance among them."""
    mean, fitted = observed.mean(), simulated.mean()
    variance = simulated.var() - (observed.var() if len(observed) > 1 else 0)
    varies = variance > (1e-9 * simulated.abs().max()) ** 2
    return mean, fitted, (mean - fitted) / variance.where(varies) ** 0.5


def _distances(values: np.ndarray) -> np.ndarray:
    """Each row's squared Mahalanobis distance from their mean. All rows are treated alike."""
    gaps = np.diff(np.sort(values, axis=0), axis=0)
    gaps[gaps <= 1e-9 * np.abs(values).max(axis=0)] = np.inf
    grain = gaps.min(axis=0)
    values, grain = values[:, np.isfinite(grain)], grain[np.isfinite(grain)]
    scores = (values - values.mean(axis=0)) / values.std(axis=0)
    # Blurring each statistic by half its least step keeps one rare event from deciding the test.
    blur = np.maximum((grain / 2 / values.std(axis=0)) ** 2, 1e-6)
    cov = scores.T @ scores / len(scores) + np.diag(blur)
    return np.sum(scores * np.linalg.solve(cov, scores.T).T, axis=1)
