"""Draw coefficients and their intervals against the tolerance."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from netformula.plots import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_paths(
    paths: Mapping[str, pd.DataFrame],
    reported: Sequence[float],
    breakdown: pd.Series,
    remarks: Mapping[str, str],
    significant: pd.Series,
    axis_label: str,
    ax: Any,
) -> Figure:
    """Each path has tolerance, coef, lower and upper. A point with no interval is drawn hollow."""
    figure, panels = style.panels(len(paths), ax, size=(3.6, 2.8))
    for panel, (name, path) in zip(panels, paths.items(), strict=True):
        remark, color = remarks.get(name, ""), style.BLUE if significant[name] else style.GREY
        panel.axhline(0, color=style.BLACK, linewidth=0.6)
        panel.fill_between("tolerance", "lower", "upper", data=path, color=color, alpha=0.2, lw=0)
        panel.plot(path["tolerance"].to_numpy(), path["coef"].to_numpy(), color=color)
        marked = path[path["tolerance"].isin([0, *reported])]
        faces = ["white" if missing else color for missing in marked["lower"].isna()]
        panel.scatter(marked["tolerance"], marked["coef"], 20, faces, edgecolors=color, zorder=3)
        if math.isfinite(breakdown[name]):
            panel.axvline(breakdown[name], color=style.RED, linestyle="--", linewidth=1)
        panel.set_title(f"{style.literal(name)}\n{remark}".strip(), fontsize="medium")
        panel.set(xlabel=axis_label, ylabel="Coefficient")
        panel.locator_params(axis="x", nbins=5)
    return figure
