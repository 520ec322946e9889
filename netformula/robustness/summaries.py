"""The wording of a robustness report."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import pandas as pd

from netformula.errors import listing
from netformula.reports.grid import Grid, Number, number
from netformula.reports.report import Report
from netformula.results import Results
from netformula.results.summaries import STATUS_LABELS
from netformula.robustness.fits import label

if TYPE_CHECKING:
    from netformula.robustness.report import RobustReport

_PURPOSE = (
    "Each robust fit assumes the most damaging errors in the uncertain statistics that its "
    "tolerance allows. It is a stress test: it pulls those coefficients towards zero, and does not "
    "correct them. Report effects from the ordinary fit. A larger robust coefficient or z value is "
    "not stronger evidence."
)
_MEANINGS = {
    "resilient": "significant in the ordinary fit, and still so with the same sign.",
    "sensitive": "significant in the ordinary fit, but errors this large could account for it. "
    "That does not show that the data have such errors, or that there is no effect.",
    "robust only": "significant only under the assumed errors. This is not evidence of an effect: "
    "a term absorbs what a correlated one loses.",
    "absent": "significant in neither fit, which does not show that there is no effect.",
}


def summary(report: RobustReport, digits: int) -> Report:
    nominal, unit, verdicts = report.nominal, report.settings["unit"], report.verdicts
    facts = {"Model": nominal.title, "Formula": nominal.formula}
    facts[nominal.observations] = f"{nominal.nobs:,}"
    if nominal.seed is not None:
        facts["Seed"] = str(nominal.seed)
    facts |= {"Uncertain": listing(report.units.index, 20), **report.facts}
    if not math.isnan(report.critical_tolerance):
        critical = _rounded(report.critical_tolerance, unit)
        facts["Critical tolerance"] = f"{critical}, from which every uncertain coefficient is zero"
    elif report.losses is not None:
        reach = _rounded(report.path["tolerance"].max(), unit)
        facts["Critical tolerance"] = f"not reached: beyond {reach}, the fits do not converge"

    levels = [label(level, unit) for level in report.tolerances]
    header, rows = ["", *levels], [[name, *row] for name, row in verdicts.iterrows()]
    if report.losses is not None:
        header.append("Breakdown")
        rows = [[*row, text] for row, text in zip(rows, _breakdowns(report).values(), strict=True)]
    widths = [[n, *map("{:.3g}".format, row)] for n, row in report.absolute_tolerances.iterrows()]
    tables = {
        f"Verdicts at the {100 * report.settings['alpha']:g}% level, by tolerance": Grid(
            header, rows, labels=len(header)
        ),
        "Coefficients (standard errors)": Grid(
            ["", *report.fits],
            [
                [name, *(_estimate(fit, name, digits) for fit in report.fits.values())]
                for name in nominal.params.index
            ],
        ),
        "Absolute tolerances: how far each statistic may be off, in its own units": Grid(
            ["", *levels], [[row[0], *map(Number, row[1:])] for row in widths]
        ),
    }
    return Report("Robustness to errors in the statistics", tables, _notes(report, verdicts), facts)


def remarks(report: RobustReport) -> dict[str, str]:
    """A few words on each term, for its panel of the plot."""
    words = {} if report.losses is None else _breakdowns(report)
    pvalues = report.nominal.pvalues
    return {name: f"breakdown: {text}" for name, text in words.items()} | dict.fromkeys(
        pvalues.index[pvalues >= report.settings["alpha"]], "not significant in the ordinary fit"
    )


def _breakdowns(report: RobustReport) -> dict[str, str]:
    words, held = {}, report.held_throughout
    for name, value in report.breakdown.items():
        words[name] = "never" if math.isinf(value) else "nothing to lose"
        if math.isfinite(value):
            words[name] = "over " * int(held[name]) + _rounded(value, report.settings["unit"])
    return words


def _rounded(tolerance: float, unit: str) -> str:
    return label(float(f"{tolerance:.3g}"), unit)


def _estimate(fit: Results, name: str, digits: int) -> str:
    status = fit.status[name]
    spread = number(fit.bse[name], digits) if status == "free" else STATUS_LABELS[status]
    return f"{'0' if status == 'zero' else number(fit.params[name], digits)} ({spread})"


def _notes(report: RobustReport, verdicts: pd.DataFrame) -> list[str]:
    shown = set(verdicts.to_numpy().ravel())
    notes = [_PURPOSE, *(f"{word}: {text}" for word, text in _MEANINGS.items() if word in shown)]
    if report.losses is not None:
        notes.append(
            "Breakdown: the least tolerance at which a term loses its sign or its significance. "
            "Compare it with the errors that you find plausible."
        )
        past = report.losses.to_numpy()[:, None] < report.tolerances
        past &= verdicts.columns > 0
        if len(regained := verdicts.index[(past & (verdicts == "resilient")).any(axis=1)]):
            notes.append(
                f"Significance is lost and regained by {listing(regained)}. Go by the breakdown."
            )
    if report.settings["norm"] == "l2" and len(report.units) > 1:
        notes.append(
            "In an ellipsoid the worst errors go mostly to the strongest terms, which can shelter "
            'a weak one. To stress each term in full, use norm="box" or name it alone in terms=.'
        )
    if certain := [name for name in verdicts.index if name not in report.units.index]:
        notes.append(
            f"Taken as free of error, and so tested only against errors in the others: "
            f"{listing(certain)}."
        )
    if any((fit.mc_se > 0).any() for fit in report.robust):
        notes.append(
            "The fits are simulated, so another seed moves the figures a little, and can change a "
            "verdict that is close. A smaller precision= steadies them."
        )
    return notes
