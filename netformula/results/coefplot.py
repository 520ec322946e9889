"""Plot the coefficients of one or several fits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from netformula.plots.coefficients import draw_coefficients
from netformula.results.comparison import named_fits
from netformula.results.selection import Names, select
from netformula.results.summaries import STATUS_LABELS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def coefplot(
    fits: Any,
    names: Sequence[str] | None = None,
    *,
    rename: Mapping[str, str] | None = None,
    order: Names = None,
    keep: Names = None,
    drop: Names = None,
    odds_ratios: bool = False,
    alpha: float = 0.05,
    ax: Axes | None = None,
) -> Axes:
    """Estimates with their confidence intervals. The arguments are those of `nf.table`."""
    named = named_fits(fits, names)
    chosen = select(named, rename, order, keep, drop, alpha, odds_ratios)
    series = {
        name: frame.assign(remark=[STATUS_LABELS.get(status, "") for status in frame["status"]])
        for name, frame in chosen.estimates.items()
    }
    quantity = "Exponentiated coefficient" if odds_ratios else "Coefficient"
    axis_label = f"{quantity} with {100 * (1 - alpha):g}% interval"
    ax = draw_coefficients(chosen.labels, series, axis_label, odds_ratios, ax)
    if failed := [name for name, fit in named.items() if not fit.converged]:
        ax.set_title(f"NOT CONVERGED: {', '.join(failed)}", parse_math=False)
    return ax
