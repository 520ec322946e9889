"""Draw estimates with their intervals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_coefficients(
    labels: Sequence[str],
    series: Mapping[str, pd.DataFrame],
    axis_label: str,
    ratios: bool,
    ax: Axes | None,
) -> Axes:
    """Each frame has estimate, lower, upper and remark, by label. Ratios get a log scale."""
    from matplotlib import ticker

    height = 1.2 + len(labels) * (0.2 + 0.12 * len(series))
    ax = style.axes(ax, (4.5 + 0.08 * max(map(len, labels)) + 1.2 * (len(series) > 1), height))
    ax.axvline(1 if ratios else 0, color=style.GREY, linewidth=0.8, zorder=1)
    handles = []
    for number, frame in enumerate(series.values()):
        shift = (number - (len(series) - 1) / 2) * 0.7 / len(series)
        frame = frame.assign(y=pd.Index(labels).get_indexer(frame.index) + shift)
        handles.append(_draw_series(ax, frame, number, ratios))
    if ratios:
        ax.set_xscale("log")
        low, high = ax.get_xlim()
        steps = (1,) if high > 300 * low else (1, 2, 5)
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    ax.set_yticks(range(len(labels)), [style.literal(label) for label in labels])
    ax.set(ylim=(len(labels) - 0.5, -0.5), xlabel=axis_label)
    ax.tick_params(axis="y", length=0)
    if len(series) > 1:
        for between in np.arange(1, len(labels)) - 0.5:
            ax.axhline(between, color=style.LIGHT_GREY, linewidth=0.4, zorder=0)
        style.legend_beside(ax, handles, list(series))
    return ax


def _draw_series(ax: Axes, frame: pd.DataFrame, number: int, ratios: bool) -> object:
    color = style.color(number)
    look: dict[str, Any] = {
        "color": color,
        "marker": style.marker(number),
        "markersize": 5,
        "linestyle": "",
    }
    placed = np.isfinite(frame["estimate"]) & ((frame["estimate"] > 0) | (not ratios))
    free = frame[placed & (frame["remark"] == "")]
    ax.hlines(free["y"], free["lower"], free["upper"], color=color, linewidth=1.6)
    (handle,) = ax.plot(free["estimate"].to_numpy(), free["y"].to_numpy(), **look)

    text: dict[str, Any] = {
        "textcoords": "offset points",
        "va": "center",
        "fontsize": "small",
        "color": color,
    }
    for row in frame[placed & (frame["remark"] != "")].itertuples():
        ax.plot(row.estimate, row.y, markerfacecolor="white", **look)
        ax.annotate(row.remark, (row.estimate, row.y), (6, 0), **text)
    # What has no place on the axis is written at its edge.
    for row in frame[~placed].itertuples():
        right = bool(row.estimate > 0)
        value = "" if np.isnan(row.estimate) else "+∞ " if right else "0 " if ratios else "−∞ "
        words = value + ("" if row.remark == "infinite" else row.remark)
        ax.annotate(
            words.strip(),
            (float(right), row.y),
            (-3 if right else 3, 0),
            xycoords=ax.get_yaxis_transform(),
            ha="right" if right else "left",
            **text,
        )
    return handle
