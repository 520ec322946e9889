"""Several fits side by side, for a paper."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from netformula.errors import NetformulaError, listing, require_choice
from netformula.reports.grid import Grid, Number, escape_latex, number
from netformula.reports.report import Path, Report, written
from netformula.results import summaries
from netformula.results.comparison import named_fits
from netformula.results.results import Results
from netformula.results.selection import Names, listed, select

STATISTICS = ("method", "nobs", "df_model", "llf", "llf_mc_se", "llnull", "aic", "bic")


class Table(Report):
    """What `table` returns. It prints as text and shows in a notebook."""

    def to_frame(self) -> pd.DataFrame:
        """The cells as text. For unrounded numbers, use each fit's ``summary_frame()``."""
        grid = self._grids[""]
        cells = [list(map(str, row[1:])) for row in grid.rows]
        return pd.DataFrame(cells, [row[0] for row in grid.rows], list(grid.header[1:]))

    def to_latex(self, path: Path | None = None, label: str | None = None) -> str:
        """A floating table, captioned with the title. It needs the booktabs package."""
        if label is not None and not (self.title and re.fullmatch(r"[\w:.\-/ ]+", label)):
            raise NetformulaError(
                "A LaTeX label needs a title=... for its caption, and may hold only letters, "
                "digits and the signs : . - _ /"
            )
        lines = [r"\begin{table}[htbp]", r"\centering"]
        lines += [rf"\caption{{{escape_latex(self.title)}}}\medskip"] * bool(self.title)
        lines += [rf"\label{{{label}}}"] * bool(label)
        lines += [self._grids[""].latex(), r"\par\medskip", self._latex_notes(), r"\end{table}"]
        return written("\n".join(lines), path)


def table(
    fits: Any,
    names: Sequence[str] | None = None,
    *,
    rename: Mapping[str, str] | None = None,
    order: Names = None,
    keep: Names = None,
    drop: Names = None,
    intervals: bool = False,
    odds_ratios: bool = False,
    alpha: float = 0.05,
    stars: Mapping[float, str] | bool = True,
    statistics: Names = ("method", "nobs", "llf", "llf_mc_se", "aic", "bic"),
    digits: int = 3,
    title: str = "",
    notes: Names = None,
) -> Table:
    """Any mix of fits side by side: a list, or a dict by column name.

    ``order``, ``keep`` and ``drop`` take coefficients' names or labels, or a term such as
    "nodefactor.Race" for all its levels. Coefficients renamed alike share a row. ``intervals``
    replaces standard errors, and ``odds_ratios`` exponentiates. ``stars`` is True for R's levels,
    False, or a dict such as ``{0.05: "*", 0.01: "**"}``. ``statistics`` picks the rows at the
    foot from "method", "nobs", "df_model", "llf", "llf_mc_se", "llnull", "aic" and "bic".
    """
    named = named_fits(fits, names)
    for fit in named.values():
        fit._require_convergence("tabulate")
    levels = _levels(stars)
    if alpha != 0.05 and not intervals:
        raise NetformulaError("alpha sets the width of intervals: also pass intervals=True.")
    chosen = select(named, rename, order, keep, drop, alpha, odds_ratios)

    rows: list[list[str]] = []
    for label in chosen.labels:
        cells = [
            _cells(frame.loc[label], intervals, levels, digits)
            if label in frame.index
            else ("", "")
            for frame in chosen.estimates.values()
        ]
        rows += [[label, *(pair[0] for pair in cells)], ["", *(pair[1] for pair in cells)]]
    foot = [row for name in listed(statistics) for row in _statistic(name, list(named.values()))]
    grid = Grid(["", *named], rows + foot, rules=[len(rows)])

    spread = (
        f"{100 * (1 - alpha):g}% confidence intervals in brackets."
        if intervals
        else f"Standard errors{' (delta method)' * odds_ratios} in parentheses."
    )
    remarks = ["Exponentiated coefficients. " * odds_ratios + spread]
    remarks += [summaries.legend(levels)] if levels else []
    remarks += [note for k, fit in named.items() for note in summaries.caveats(fit, f" ({k})")]
    remarks += [f"Not shown: {listing(chosen.hidden, 12)}."] if chosen.hidden else []
    return Table(str(title or ""), grid, [*remarks, *map(str, listed(notes))])


def _levels(stars: Any) -> Mapping[float, str]:
    if isinstance(stars, bool):
        return summaries.R_LEVELS if stars else {}
    if isinstance(stars, Mapping) and all(
        isinstance(level, float) and 0 < level < 1 and re.fullmatch(r"\*+|[.+†]", str(sign))
        for level, sign in stars.items()
    ):
        return stars
    raise NetformulaError(
        'stars must be True, False or levels with their signs, as in {0.05: "*", 0.01: "**"}. '
        "A sign is asterisks, or one of . + †"
    )


def _cells(
    row: pd.Series, intervals: bool, levels: Mapping[float, str], digits: int
) -> tuple[str, str]:
    sign = summaries.stars(row["pvalue"], levels).replace(".", " .")
    estimate = Number(number(row["estimate"], digits) + sign)
    if row["status"] != "free":
        return estimate, f"({summaries.STATUS_LABELS[row['status']]})"
    if math.isnan(row["se"]):
        return estimate, ""
    if intervals:
        return estimate, Number(f"[{number(row['lower'], digits)}, {number(row['upper'], digits)}]")
    return estimate, Number(f"({number(row['se'], digits)})")


def _statistic(name: str, fits: list[Results]) -> Iterable[list[str]]:
    """A row for each label that the statistic has among the fits, so that no row mixes kinds."""
    require_choice("Each of statistics", name, STATISTICS)
    rows: dict[str, list[str]] = {}
    for column, fit in enumerate(fits):
        label, text = _labelled(name, fit)
        if text:
            rows.setdefault(label, [""] * len(fits))[column] = text
    return ([label, *cells] for label, cells in rows.items())


def _labelled(name: str, fit: Results) -> tuple[str, str]:
    value = getattr(fit, name)
    match name:
        case "method":
            return "Method", fit._method_label
        case "nobs":
            return fit.observations, Number(f"{value:,}")
        case "df_model":
            return "Coefficients", Number(value)
        case "llf_mc_se":
            return "Monte Carlo error", summaries.two_decimals(value) if value > 0 else ""
    return summaries.statistic_label(name, fit.llf_kind), summaries.two_decimals(value)
