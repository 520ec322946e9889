"""Draw many fits' estimates of the same coefficients, and each network's residuals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_LABELS = 60


class Forest(NamedTuple):
    title: str
    rows: pd.DataFrame  # estimate, lower and upper, by model
    weights: np.ndarray
    mean: tuple[float, ...]  # with the ends of its interval


def draw_forests(
    forests: Sequence[Forest], failed: Sequence[bool], axis_label: str, ax: Any
) -> Figure:
    """Squares grow with their weight, and a diamond spans the mean's interval."""
    labels = [style.literal(name) for name in forests[0].rows.index]
    count, step = len(labels), -(-len(labels) // _MOST_LABELS)
    figure, panels = style.panels(len(forests), ax, 4, (3.2, 1.6 + 0.2 * count / step))
    below = count + 0.5 * step
    for place, (panel, forest) in enumerate(zip(panels, forests, strict=True)):
        _draw_rows(panel, forest, failed, step)
        mean, lower, upper = forest.mean
        corners = below + 0.4 * step * np.array([0, 1, 0, -1])
        panel.fill([lower, mean, upper, mean], corners, color=style.RED)
        panel.axvline(mean, color=style.RED, linewidth=0.8, linestyle=":")
        panel.axvline(0, color=style.GREY, linewidth=0.8, zorder=1)
        panel.set_yticks([*range(0, count, step), below], [*labels[::step], "Mean"])
        panel.tick_params(axis="y", length=0, labelleft=ax is not None or place % 4 == 0)
        panel.set(ylim=(below + step, -step), xlabel=axis_label)
        panel.set_title(style.literal(forest.title), fontsize="medium")
    return figure


def _draw_rows(ax: Axes, forest: Forest, failed: Sequence[bool], step: int) -> None:
    rows, y = forest.rows, np.arange(len(forest.rows))
    estimates = rows["estimate"].to_numpy()
    shown, weights = np.isfinite(estimates), np.nan_to_num(forest.weights)
    ax.hlines(y, rows["lower"], rows["upper"], color=style.BLUE, linewidth=1.2 / step**0.5)
    sizes = (3 + 40 * weights / (weights.max() or 1)) / step
    ax.scatter(estimates[shown], y[shown], sizes[shown], style.BLUE, marker="s", zorder=3)
    # What has no place on the axis is written at its edge.
    for row in y[~shown]:
        right = bool(estimates[row] > 0)
        word = "failed" if failed[row] else "none" if np.isnan(estimates[row]) else "−∞"
        ax.text(
            0.99 if right else 0.01,
            row,
            "+∞" if right else word,
            transform=ax.get_yaxis_transform(),
            ha="right" if right else "left",
            va="center",
            fontsize="small" if step == 1 else "xx-small",
            color=style.GREY,
        )


def draw_residuals(residuals: pd.DataFrame, poor: np.ndarray, ax: Any) -> Figure:
    """A panel for each statistic and a point for each network. The ``poor`` ones are named."""
    figure, panels = style.panels(residuals.shape[1], ax)
    x, labels = np.arange(len(residuals)), [style.literal(name) for name in residuals.index]
    step = -(-len(x) // 8)
    for panel, (name, column) in zip(panels, residuals.items(), strict=True):
        y = column.to_numpy()
        panel.axhspan(-2, 2, color=style.LIGHT_GREY, alpha=0.4, linewidth=0)
        panel.axhline(0, color=style.GREY, linewidth=0.8)
        panel.scatter(x[~poor], y[~poor], 16, style.BLUE)
        panel.scatter(x[poor], y[poor], 24, style.RED, marker="D")
        for k in x[poor & (np.abs(y) > 2)][:12]:
            options: dict[str, Any] = {"textcoords": "offset points", "va": "center"}
            panel.annotate(labels[k], (k, y[k]), (5, 0), fontsize="small", **options)
        slanted = max(map(len, labels)) > 4
        panel.set_xticks(x[::step], labels[::step], rotation=90 * slanted)
        panel.set(xlabel=str(residuals.index.name).capitalize(), ylabel="Pearson residual")
        panel.set_title(style.literal(name), fontsize="medium")
    return figure
