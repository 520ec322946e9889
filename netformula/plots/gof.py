"""Box plots of simulated networks against the observed one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_TICKS = 11


class Panel(NamedTuple):
    """``quantiles`` has five rows, from the lower whisker to the upper."""

    title: str
    unit: str
    observed: pd.Series
    quantiles: pd.DataFrame
    is_distribution: bool


def plot_goodness_of_fit(panels: Sequence[Panel], ax: Any = None) -> Figure:
    figure, axes = style.panels(len(panels), ax, columns=4 if len(panels) in (7, 8) else 3)
    for panel, one in zip(panels, axes, strict=True):
        (_distribution if panel.is_distribution else _statistics)(one, panel)
        one.set_title(style.literal(panel.title), fontsize="medium")
    if ax is None:
        handles = axes[0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _boxes(ax: Axes, quantiles: np.ndarray, upright: bool) -> None:
    low, first, median, third, high = quantiles
    places = np.arange(len(median))
    along, across = (ax.vlines, ax.hlines) if upright else (ax.hlines, ax.vlines)
    along(places, low, high, color=style.GREY, linewidth=1, label="Simulated: middle 95%")
    box: Any = ax.bar if upright else ax.barh
    look = {"color": style.LIGHT_GREY, "edgecolor": style.GREY, "linewidth": 0.6, "zorder": 2}
    ax.use_sticky_edges = False
    box(places, third - first, 0.6, first, label="Simulated: middle 50%", **look)
    across(median, places - 0.3, places + 0.3, color=style.BLACK, linewidth=1, zorder=3)


def _distribution(ax: Axes, panel: Panel) -> None:
    table = pd.concat([panel.quantiles, panel.observed.to_frame().T])
    ordered = table.columns.dtype.kind in "if"
    if ordered:
        # The tail that only a rare simulation reaches would squeeze the rest.
        unreachable = np.isinf(table.columns)
        last = np.flatnonzero(table.any() & ~unreachable).max(initial=0)
        table = table.loc[:, (np.arange(table.shape[1]) <= last) | unreachable]
    values, places = table.to_numpy(), np.arange(table.shape[1])
    _boxes(ax, values[:5], upright=True)
    look: dict[str, Any] = {"color": style.RED, "zorder": 4}
    ax.plot(places, values[5], "o", markersize=3.5, label="Observed", **look)
    ticks, labels = places, np.array([str(label) for label in table.columns])
    if ordered:
        finite = np.isfinite(table.columns)
        ax.plot(places[finite], values[5, finite], linewidth=1.5, **look)
        step = -(-len(places) // _MOST_TICKS)
        ticks = places[
            ~finite | ((places % step == 0) & (places + step * ~finite[-1] <= places[-1]))
        ]
        labels = np.array([f"{label:g}".replace("inf", "∞") for label in table.columns])
    ax.set_xticks(ticks, labels[ticks], rotation=90 * (len(ticks) > _MOST_TICKS + 1))
    ax.set(ylabel=panel.unit, xlabel="Ties" * (panel.unit == "Triads" and len(ticks) == 4))
    if panel.unit in ("Pairs", "Triads"):
        # Most pairs and triads of a sparse network are empty.
        ax.set_yscale("symlog", linthresh=1, linscale=0.4)
        ax.set_ylim(bottom=max(values.min() / 1.5, 0) - 0.3, top=1.5 * values.max() + 1)


def _statistics(ax: Axes, panel: Panel) -> None:
    _boxes(ax, panel.quantiles.to_numpy(), upright=False)
    ax.axvline(0, color=style.RED, zorder=4, label="Observed")
    names = panel.quantiles.columns
    ticks = range(0, len(names), -(-len(names) // 20))
    ax.set_yticks(ticks, [style.literal(names[k]) for k in ticks], fontsize="small")
    ax.set(xlabel=panel.unit, ylim=(len(names) - 0.4, -0.6))
