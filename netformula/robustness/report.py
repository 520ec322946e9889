"""What a robust fit returns: the fits at each tolerance, their verdicts and the breakdown."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from netformula.errors import NetformulaError, listing
from netformula.estimation.arguments import is_number
from netformula.reports.report import Report
from netformula.results import Results
from netformula.results.selection import Names, matching
from netformula.robustness import summaries
from netformula.robustness.fits import label, verdicts
from netformula.storage import StoredFields, save

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class RobustReport(StoredFields):
    """The ordinary fit, and a robust one for each of ``tolerances``: ``report[tolerance]``."""

    nominal: Results
    robust: list[Results]
    tolerances: list[float]
    units: pd.Series
    """The error allowed in each uncertain statistic at a tolerance of 1."""
    critical_tolerance: float
    """From here on every uncertain coefficient is zero. NaN if not looked for, or not reached."""
    losses: pd.Series | None
    path: pd.DataFrame
    """Each term's coef and se at every tolerance that was fitted on the way."""
    settings: dict[str, Any]
    facts: dict[str, str]

    # Indexing is by tolerance, so Python must not iterate by position.
    __iter__ = None

    def __getitem__(self, tolerance: float) -> Results:
        """The fit at a tolerance, given exactly or as the summary prints it."""
        if is_number(tolerance):
            fits = {0.0: self.nominal} | dict(zip(self.tolerances, self.robust, strict=True))
            nearest = min(fits, key=lambda level: abs(level - tolerance))
            if self._label(nearest) == self._label(float(tolerance)):
                return fits[nearest]
        raise NetformulaError(
            f"This report has the tolerances {listing(f'{t:.4g}' for t in self.tolerances)}, not "
            f"{tolerance!r}. Pass those that you want to nf.robust(model, tolerance=...)."
        )

    @property
    def fits(self) -> dict[str, Results]:
        """All the fits by column name, for `nf.table` and `nf.coefplot`."""
        return {"Ordinary": self.nominal} | {self._label(t): self[t] for t in self.tolerances if t}

    @property
    def verdicts(self) -> pd.DataFrame:
        """Term by tolerance: "resilient", "sensitive", "robust only" or "absent"."""
        alpha = self.settings["alpha"]
        columns = {t: verdicts(self.nominal, self[t], alpha) for t in self.tolerances}
        return pd.DataFrame(columns).rename_axis(columns="tolerance")

    @property
    def breakdown(self) -> pd.Series:
        """The least tolerance at which a term loses its sign or its significance.

        NaN if it had none to lose, and inf if it never does. Where the critical tolerance was
        not reached, the terms marked in `held_throughout` have only a lower bound.
        """
        if self.losses is None:
            raise NetformulaError("This report was fitted with breakdown=False. Leave that out.")
        return self.losses.copy()

    @property
    def held_throughout(self) -> pd.Series:
        """Which terms still held where the fits had to stop, short of the critical tolerance."""
        stopped = math.isnan(self.critical_tolerance)
        return (self.breakdown == self.path["tolerance"].max()) & stopped

    @property
    def absolute_tolerances(self) -> pd.DataFrame:
        """Statistic by tolerance: the most that it may be off, in its own units."""
        columns = {level: level * self.units for level in self.tolerances}
        return pd.DataFrame(columns).rename_axis(columns="tolerance")

    def summary(self, digits: int = 3) -> Report:
        """The verdicts, estimates and absolute tolerances as text, HTML or LaTeX."""
        return summaries.summary(self, digits)

    def plot(self, terms: Names = None, ax: Any = None) -> Figure:
        """A panel for each term: its coefficient and interval against the tolerance.

        ``terms`` picks coefficients as ``keep`` does in `nf.table`; ``ax`` is one axes for each.
        """
        from netformula.plots.robustness import draw_paths

        names = list(self.verdicts.index)
        if terms is not None:
            names = matching(terms, "terms", {name: name for name in names})
        if not names:
            raise NetformulaError("terms must name at least one coefficient.")
        margin = -NormalDist().inv_cdf(self.settings["alpha"] / 2) * self.path["se"]
        path = self.path.assign(lower=self.path["coef"] - margin, upper=self.path["coef"] + margin)
        lost = pd.Series(math.nan, names) if self.losses is None else self.losses
        return draw_paths(
            {name: path[path["term"] == name] for name in names},
            self.tolerances,
            lost,
            summaries.remarks(self),
            self.nominal.pvalues < self.settings["alpha"],
            {"sd": "Tolerance (SD)", "percent": "Tolerance (%)"}.get(
                self.settings["unit"], "Tolerance"
            ),
            ax,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report, with its fits and their data, for `nf.load`."""
        save(self, path)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        report = cls(**state)
        report.summary()  # Parts that do not fit together fail now, and not in later use.
        return report

    def _label(self, tolerance: float) -> str:
        return label(tolerance, self.settings["unit"])

    def __repr__(self) -> str:
        return f"<Robustness report: {self.nominal.formula}>\n{self.verdicts.to_string()}"

    def _repr_html_(self) -> str:
        return self.summary().to_html()
