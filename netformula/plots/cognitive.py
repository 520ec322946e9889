"""Draw how a model's coefficients vary among perceivers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from netformula.plots import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_histograms(estimates: pd.DataFrame, aggregate: pd.DataFrame, ax: Any) -> Figure:
    """A panel a column of ``estimates``. ``aggregate`` has estimate, lower and upper for each."""
    figure, axes = style.panels(estimates.shape[1], ax, size=(3.8, 2.8))
    for one, (name, column) in zip(axes, estimates.items(), strict=True):
        estimate, lower, upper = aggregate.loc[name]
        values = column.dropna()
        one.hist(values, "sturges", color=style.SKY, edgecolor="white", zorder=2)
        band = one.axvspan(lower, upper, color=style.RED, alpha=0.2, linewidth=0, zorder=3)
        line = one.axvline(estimate, color=style.RED, linewidth=2, zorder=3)
        lacking = f" (lacking for {len(column) - len(values)})" if column.hasnans else ""
        one.set(title=style.literal(name), xlabel=f"Estimate{lacking}")
        one.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes[0].set_ylabel("Perceivers")
    style.legend_beside(
        axes[-1], [one.patches[0], line, band], ["slices", "aggregate", "its 95% interval"]
    )
    return figure
