"""Context effects: their heat map, their L1 path, and a coefficient by bins of the context."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMED_LINES = 6


def plot_context_effects(
    effects: pd.DataFrame, significant: pd.DataFrame, standardized: bool, ax: Axes | None
) -> Axes:
    height, width = effects.shape
    ax = style.axes(ax, size=(3.6 + 0.7 * width, 2.2 + 0.5 * height))
    values = effects.to_numpy()
    limit = np.abs(values).max() or 1.0
    image = ax.imshow(values, cmap=style.DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        number = f"{value:.2f}" if standardized else f"{value:.3g}"
        ax.text(
            column,
            row,
            number + "*" * bool(significant.iloc[row, column]),
            ha="center",
            va="center",
            fontsize="small",
            color="white" if abs(value) > 0.6 * limit else "black",
        )
    columns = [style.literal(name) for name in effects.columns]
    ax.set_xticks(range(width), columns, rotation=35, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(height), [style.literal(name) for name in effects.index])
    ax.set(xlabel="Set mean of", ylabel="Changes the coefficient of")
    ax.spines[:].set_visible(False)
    label = "Standardised effect" if standardized else "Effect"
    ax.figure.colorbar(image, ax=ax, label=f"{label} (* p < 0.05)")
    return ax


def plot_path(effects: pd.DataFrame, best: float, ax: Axes | None) -> Axes:
    """``effects`` has a row for each penalty. The largest at the best are named."""
    ax = style.axes(ax, size=(8.5, 4.0))
    penalties = effects.index.to_numpy()
    entered = effects.loc[:, effects.any()]
    order = np.lexsort([-entered.abs().max(), -entered.loc[best].abs()])
    handles = []
    for rank, (name, values) in enumerate(entered.iloc[:, order].items()):
        if rank < _NAMED_LINES:
            look: dict[str, Any] = {
                "color": style.color(rank),
                "marker": style.marker(rank),
                "markersize": 3,
            }
            handles += ax.plot(penalties, values, label=style.literal(name), zorder=3, **look)
        else:
            ax.plot(penalties, values, color=style.LIGHT_GREY, linewidth=0.8)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    handles.append(ax.axvline(best, color=style.BLACK, linestyle=":", label="best held-out fit"))
    if penalties.min() > 0:
        ax.set_xscale("log")
    elif penalties.any():
        ax.set_xscale("symlog", linthresh=penalties[penalties > 0].min())
    ax.xaxis.set_inverted(True)
    ax.set(xlabel="L1 penalty", ylabel="Standardised context effect")
    ax.legend(
        handles=handles, frameon=False, fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5)
    )
    return ax


def plot_binned(table: pd.DataFrame, feature: str, against: str, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    ax.plot(table["mean"], table["fitted"], color=style.RED, label="the model")
    lost = int(table["coef"].isna().sum())
    label = "plain logit in each bin, 95% interval"
    ax.errorbar(
        table["mean"],
        table["coef"],
        1.96 * table["std err"],
        fmt="o",
        color=style.BLUE,
        label=f"{label} ({lost} without an estimate)" if lost else label,
    )
    ax.set_xlabel(f"Set mean of {style.literal(against)}")
    ax.set_ylabel(f"Coefficient of {style.literal(feature)}")
    ax.legend(frameon=False, fontsize="small")
    return ax
