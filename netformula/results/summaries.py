"""The wording of a fit's summary, which tables of several fits share."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from netformula.errors import listing
from netformula.reports.grid import Grid, Number, number, p_value
from netformula.reports.report import Report

if TYPE_CHECKING:
    from netformula.results.results import Results

LIKELIHOODS = {
    "full": "Log-likelihood",
    "relative": "Log-likelihood (relative to null)",
    "pseudo": "Log pseudo-likelihood",
    "sampled": "Log-likelihood (sampled)",
    "worst-case": "Log-likelihood (worst-case)",
}
STATUS_LABELS = {
    "offset": "fixed",
    "infinite": "infinite",
    "constrained": "not estimable",
    "bound": "at its bound",
    "zero": "set to zero",
}
STATUS_NOTES = {
    "offset": "Fixed as an offset, not estimated",
    "infinite": "Infinite, because the statistic is at the least or the most that it can be",
    "constrained": "Not estimable, because the constraints hold the statistic constant",
    "zero": "Driven to exactly zero, where there is no standard error",
    "bound": "At the end of its range, where there is no standard error",
}
R_LEVELS = {0.001: "***", 0.01: "**", 0.05: "*", 0.1: "."}


def stars(pvalue: float, levels: Mapping[float, str] = R_LEVELS) -> str:
    return next((levels[level] for level in sorted(levels) if pvalue < level), "")


def legend(levels: Mapping[float, str] = R_LEVELS) -> str:
    return "Significance: " + ", ".join(f"{levels[p]} p < {p:g}" for p in sorted(levels))


def summary(fit: Results, alpha: float, digits: int, likelihood: bool = True) -> Report:
    facts = {"Formula": fit.formula, "Method": fit._method_label, **fit.facts}
    facts[fit.observations] = f"{fit.nobs:,}"
    if fit.seed is not None:
        facts["Seed"] = str(fit.seed)
    if likelihood and fit.converged:
        facts |= _fit_statistics(fit)

    frame, status, starred = fit.summary_frame(alpha), fit.status, fit._starred_pvalues
    rows = []
    for name, values, kind in zip(frame.index, frame.to_numpy(), status, strict=True):
        cells: list[str] = [number(value, digits) for value in values]
        cells[2], cells[3] = number(values[2], 2), p_value(values[3], digits)
        rows.append([str(name), *cells, STATUS_LABELS.get(kind) or stars(starred[name])])
    grid = Grid(["", *frame.columns, ""], rows)

    notes = [
        f"{note}: {listing(status.index[status == kind])}."
        for kind, note in STATUS_NOTES.items()
        if (status == kind).any()
    ]
    notes += caveats(fit)
    if fit.converged:
        return Report(fit.title, grid, [legend(), *notes, *fit.notes], facts)
    warning = "The fit did not converge. These are the last values tried, not estimates."
    return Report(f"{fit.title}: NOT CONVERGED", grid, [warning, *notes, *fit.notes], facts)


def caveats(fit: Results, where: str = "") -> list[str]:
    """A note for each reason that some coefficients have no stars."""
    names = {why: [k for k in fit.caveats if fit.caveats[k] == why] for why in fit.caveats.values()}
    return [
        f"Not evidence of an effect{where}, since {why}: {listing(names[why])}." for why in names
    ]


def model_html(title: str, model: Any, facts: Mapping[str, object]) -> str:
    """A model as a notebook shows it before it is fitted."""
    opening = {"Formula": model.formula, "Coefficients": listing(model.exog_names, 20)}
    return Report(f"{title}, not fitted", {}, (), {**opening, **facts}).to_html()


def two_decimals(value: float) -> Number:
    return Number("" if math.isnan(value) else f"{value:.2f}")


def statistic_label(name: str, llf_kind: str) -> str:
    """The label of "llf", "llnull", "aic" or "bic", which says if the likelihood is not full."""
    if name == "llf":
        return LIKELIHOODS[llf_kind]
    label = "Null model" if name == "llnull" else name.upper()
    return label if llf_kind == "full" else f"{label} ({llf_kind})"


def _fit_statistics(fit: Results) -> dict[str, str]:
    facts = {}
    if not math.isnan(fit.llf):
        error = f" (Monte Carlo error {fit.llf_mc_se:.2g})" if fit.llf_mc_se > 0 else ""
        facts[LIKELIHOODS[fit.llf_kind]] = f"{fit.llf:.2f}{error}"
        if math.isfinite(fit.llnull) and fit.llf_kind != "relative":
            facts["Null model"] = f"{fit.llnull:.2f}"
    if not math.isnan(fit.aic):
        for name in ("aic", "bic"):
            facts[statistic_label(name, fit.llf_kind)] = f"{getattr(fit, name):.2f}"
    return facts
