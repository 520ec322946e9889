"""Traces, histograms and autocorrelations of Markov chains."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.plots import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_chains(draws: pd.DataFrame, autocorrelation: pd.DataFrame, ax: Any = None) -> Figure:
    """``draws`` are by chain and draw, and are zero where they equal the observed values."""
    figure, axes = style.panels(3 * draws.shape[1], ax, size=(3.8, 2.0))
    for row, (name, values) in enumerate(draws.items()):
        trace, histogram, lags = axes[3 * row : 3 * row + 3]
        for place, (_, chain) in enumerate(values.groupby("chain")):
            trace.plot(chain.to_numpy(), color=style.color(place), linewidth=0.6, alpha=0.8)
        trace.axhline(0, color=style.BLACK, linewidth=1)
        trace.set_title(style.literal(name), loc="left", fontsize="medium")
        trace.set(xlabel="Draw, a line for each chain", ylabel="Less observed")
        histogram.hist(values, bins=_bins(values), color=style.SKY)
        histogram.axvline(0, color=style.BLACK, linewidth=1)
        histogram.set(xlabel="Simulated less observed", ylabel="Draws")
        lags.bar(autocorrelation.index, autocorrelation[name], color=style.BLUE)
        lags.set(xlabel="Lag", ylabel="Autocorrelation", ylim=(-0.2, 1))
    return figure


def _bins(values: pd.Series) -> Any:
    """Counts get bins that each hold as many whole numbers."""
    steps = (values - values.min()).round(6)
    if (steps % 1).any():
        return 25
    width = steps.max() // 25 + 1
    return values.min() - 0.5 + width * np.arange(steps.max() // width + 2)
