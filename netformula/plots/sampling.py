"""Draw what sampling and misreporting do to a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from netformula.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw_divergences(dyads: pd.Series, divergences: pd.Series, ax: Axes | None) -> Axes:
    """A divergence of NaN is a sample with no estimate, and is marked along the top."""
    ax = style.axes(ax)
    failed = divergences.isna()
    ax.scatter(
        dyads[~failed],
        divergences[~failed],
        s=16,
        color=style.BLUE,
        alpha=0.45,
        linewidths=0,
        clip_on=False,
        label=f"estimate ({(~failed).sum():,})",
    )
    # Linear near zero, which is the divergence of a sample that shows everything.
    ax.set_yscale("symlog", linthresh=0.01, linscale=0.5)
    ax.set_ylim(0, 3 * max([0.01, *divergences[~failed]]))
    ax.yaxis.set_major_formatter("{x:g}")
    if failed.any():
        ax.plot(
            dyads[failed].to_numpy(),
            [0.97] * failed.sum(),
            "x",
            color=style.RED,
            transform=ax.get_xaxis_transform(),
            label=f"no estimate ({failed.sum():,})",
        )
        style.legend_beside(ax, *ax.get_legend_handles_labels(), title="Samples")
    ax.set(xlabel="Dyads observed", ylabel="Kullback-Leibler divergence\nfrom the complete fit")
    return ax


def draw_over_rates(table: pd.DataFrame, along: str, across: str, ax: Any) -> Figure:
    """A panel a term, and a line for each rate ``across``. Has term, estimate, lower and upper."""
    terms = table.groupby("term", sort=False)
    figure, axes = style.panels(len(terms), ax, size=(3.4, 2.7))
    for one, (term, rows) in zip(axes, terms, strict=True):
        for number, (rate, line) in enumerate(rows.sort_values(along).groupby(across)):
            x, color = line[along].to_numpy(), style.color(number)
            y, marker = line["estimate"].to_numpy(), style.marker(number)
            one.plot(x, y, label=f"{rate:g}", color=color, marker=marker, markersize=4)
            one.fill_between(x, line["lower"], line["upper"], color=color, alpha=0.12, linewidth=0)
        low, high = one.get_ylim()
        if low < 0 < high:
            one.axhline(0, color=style.GREY, linewidth=0.8, zorder=1)
        one.set(title=style.literal(term), xlabel=_rate_label(along))
    axes[0].set_ylabel("Estimate and 95% interval")
    style.legend_beside(axes[-1], *axes[-1].get_legend_handles_labels(), _rate_label(across))
    return figure


def _rate_label(column: str) -> str:
    return column.replace("_", "-").capitalize() + " rate"
