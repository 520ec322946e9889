"""Plots of event models."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# More points than this would not show, and would make vector files huge.
_POINTS = 1000


def plot_event_fit(
    recall: pd.DataFrame,
    deviance: pd.DataFrame,
    waits: pd.DataFrame | None,
    walks: pd.DataFrame,
    ax: Any = None,
) -> Figure:
    """Each table has a column for each line, and what runs along the x axis as its index."""
    leading = 2 + (waits is not None)
    figure, panels = style.panels(leading + walks.shape[1], ax)
    _against_reference(panels[0], recall, "Recall", "Share of events")
    panels[0].set(xscale="log", ylim=(0, 1.02))
    _against_reference(panels[1], deviance, "Surprise over time", "Mean deviance")
    if waits is not None:
        _against_reference(panels[2], waits, "Waiting times", "Observed quantile")
    for panel, (name, walk) in zip(panels[leading:], walks.items(), strict=True):
        # The 95% limit of a Brownian bridge.
        panel.axhspan(-1.358, 1.358, color=style.LIGHT_GREY, alpha=0.5, linewidth=0)
        panel.plot(_thinned(walk), color=style.BLUE)
        panel.set(title=style.literal(name), xlabel="Event", ylabel="Cumulated residual")
    return figure


def _against_reference(panel: Axes, table: pd.DataFrame, title: str, ylabel: str) -> None:
    """The first column is the model's, and the second what to compare it with."""
    shown = _thinned(table)
    for name, color, dashes in zip(table, (style.BLUE, style.GREY), ("-", "--"), strict=True):
        panel.plot(shown[name], color=color, linestyle=dashes, label=name)
    panel.set(title=title, xlabel=table.index.name, ylabel=ylabel)
    panel.legend(frameon=False)


def _thinned(values: Any) -> Any:
    return values.iloc[np.unique(np.linspace(0, len(values) - 1, _POINTS).astype(int))]
