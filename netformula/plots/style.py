"""The look that all plots share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from netformula.errors import NetformulaError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442", "#000000")
BLUE, RED, SKY, BLACK = (PALETTE[place] for place in (0, 1, 5, 7))
GREY, LIGHT_GREY = "#666666", "#CCCCCC"
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"


def color(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def literal(text: object) -> str:
    """A label that matplotlib draws as it is, where it would read ``$...$`` as mathematics."""
    return str(text).replace("$", r"\$")


def axes(ax: Axes | None = None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The user's axes, or those of a new figure of this size in inches."""
    return panels(1, None if ax is None else [ax], size=size)[1][0]


def panels(
    count: int, ax: Any = None, columns: int = 3, size: tuple[float, float] = (4.0, 3.0)
) -> tuple[Figure, list[Axes]]:
    """A figure and ``count`` axes: the user's, or a new grid in which each has this size."""
    import matplotlib.pyplot as plt
    import numpy as np

    if ax is not None:
        given = list(np.ravel(ax))
        if len(given) < count or not all(isinstance(one, plt.Axes) for one in given):
            raise NetformulaError(f"This plot needs {count} matplotlib axes in ax=.")
        return given[0].figure, given[:count]
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = plt.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    made = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for one in made:
        one.spines[["top", "right"]].set_visible(False)
    return figure, made


def legend_beside(ax: Axes, handles: list[Any], labels: list[Any], title: str = "") -> None:
    """A legend to the right of the axes, where it hides nothing."""
    legend = ax.legend(
        handles,
        [""] * len(handles),
        title=literal(title) or None,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
    )
    # Set afterwards, since matplotlib may skip a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(literal(label))
