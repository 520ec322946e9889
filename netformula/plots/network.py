"""Draw nodes and ties at given coordinates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.errors import DataError
from netformula.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LEVELS = 3 * len(style.PALETTE)
# Levels beyond the palette repeat its colours in other shapes; a row for each mode.
SHAPES = np.array([["o", "^", "P"], ["s", "D", "X"]])


def draw_network(
    xy: np.ndarray,
    ties: np.ndarray,
    directed: bool,
    n_first: int,
    color: pd.Series | None,
    size: pd.Series | None,
    labels: pd.Series | None,
    caption: str,
    ax: Axes | None,
) -> Axes:
    """The second mode, from node ``n_first`` on, is drawn as squares."""
    from matplotlib.collections import LineCollection

    n = len(xy)
    ax = style.axes(ax, (7.5, 6.0))
    mode = (np.arange(n) >= (n_first or n)).astype(int)
    areas = np.full(n, np.clip(9000 / n, 1, 130))
    if size is not None:
        areas *= np.maximum(3 * size.to_numpy() / size.max(), 0.08)
    width = float(np.clip(12 / np.sqrt(len(ties) + 1), 0.1, 0.8))
    ax.add_collection(LineCollection(list(xy[ties]), colors="#999999", linewidths=width, zorder=1))
    if directed and len(ties):
        _draw_arrowheads(ax, xy, ties, areas, 2 + 5 * width)

    colors, variants, entries = _colors(ax, color, mode)
    shapes = SHAPES[mode, variants]
    outline: dict[str, Any] = {
        "edgecolors": "#333333",
        "linewidths": 0.4 if n < 3000 else 0,
        "zorder": 2,
    }
    for shape in np.unique(shapes):
        at = shapes == shape
        ax.scatter(xy[at, 0], xy[at, 1], areas[at], colors[at], marker=shape, **outline)
    if n_first:
        fills = [style.color(k) if color is None else "white" for k in (0, 1)]
        entries += [("first mode", fills[0], "o"), ("second mode", fills[1], "s")]
    if entries:
        handles = [ax.scatter([], [], 50, fill, marker=m, **outline) for _, fill, m in entries]
        title = "" if color is None or entries[0][0] == "first mode" else str(color.name)
        style.legend_beside(ax, handles, [entry[0] for entry in entries], title)
    if labels is not None:
        _draw_labels(ax, xy, labels, areas)
    remarks = [caption, f"Area shows {size.name}" if size is not None and size.name else ""]
    ax.set_xlabel(style.literal(". ".join(filter(None, remarks))), color=style.GREY)
    ax.set(xticks=[], yticks=[], frame_on=False)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.06)
    return ax


def _colors(
    ax: Axes, color: pd.Series | None, mode: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[tuple[Any, Any, str]]]:
    """Each node's colour and variant of shape, and the legend's labels, colours and shapes."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import to_rgba_array

    palette = to_rgba_array(style.PALETTE)
    variants = np.zeros(len(mode), dtype=int)
    if color is None:
        return palette[mode], variants, []
    gaps, entries = color.isna().to_numpy(), []
    if color.dtype.kind in "iuf" and color.nunique() > len(palette):
        scale = ScalarMappable(cmap=style.SEQUENTIAL)
        colors = scale.to_rgba(np.ma.masked_invalid(color.to_numpy(float)))
        label = style.literal(color.name) + " (grey: missing)" * bool(gaps.any())
        ax.figure.colorbar(scale, ax=ax, label=label, shrink=0.6)
    else:
        sortable = color if color.dtype != object else color.map(str, na_action="ignore")
        codes, levels = pd.factorize(sortable, sort=True)
        if len(levels) > MOST_LEVELS:
            raise DataError(
                f"{color.name!r} has {len(levels):,} levels, and at most {MOST_LEVELS} can be told "
                "apart. Group the rare ones, or show it with labels=..."
            )
        variants, shades = np.divmod(np.maximum(codes, 0), len(palette))
        colors = palette[shades]
        entries = [
            (
                f"{level:g}" if isinstance(level, float) else level,
                style.color(k),
                SHAPES[0, k // len(palette)],
            )
            for k, level in enumerate(levels)
        ] + [("missing", style.LIGHT_GREY, "o")] * bool(gaps.any())
    colors[gaps] = to_rgba_array(style.LIGHT_GREY)
    return colors, variants, entries


def _draw_arrowheads(
    ax: Axes, xy: np.ndarray, ties: np.ndarray, areas: np.ndarray, length: float
) -> None:
    """Triangles measured in points, so that they touch their nodes at any zoom."""
    from matplotlib.collections import PolyCollection

    step = (xy[ties[:, 1]] - xy[ties[:, 0]]) @ [1, 1j]
    outline = length * np.array([0, -1 + 0.33j, -1 - 0.33j]) - np.sqrt(areas[ties[:, 1:]]) / 2
    corners = outline * np.exp(1j * np.angle(step))[:, None] / 72
    heads = PolyCollection(
        list(np.stack([corners.real, corners.imag], axis=-1)),
        offsets=xy[ties[:, 1]],
        offset_transform=ax.transData,
        transform=ax.figure.dpi_scale_trans,
        facecolors=style.GREY,
        linewidths=0,
        zorder=1.5,
    )
    ax.add_collection(heads, autolim=False)


def _draw_labels(ax: Axes, xy: np.ndarray, labels: pd.Series, areas: np.ndarray) -> None:
    from matplotlib.patheffects import withStroke

    halo = [withStroke(linewidth=2, foreground="white")]
    look: dict[str, Any] = {
        "textcoords": "offset points",
        "ha": "center",
        "fontsize": 8,
        "path_effects": halo,
    }
    for node in np.flatnonzero(labels.notna()):
        above = (0, np.sqrt(areas[node]) / 2 + 2)
        ax.annotate(style.literal(labels.iloc[node]), xy[node], above, **look)
