"""How well chains mix. Draws are arrays by chain, draw and column."""

import numpy as np


def varies(draws: np.ndarray) -> np.ndarray:
    """Which columns change by more than the rounding error that a chain's sums collect."""
    return np.ptp(draws, axis=(0, 1)) > 1e-9 * np.abs(draws).max(axis=(0, 1))


def autocorrelation(draws: np.ndarray) -> np.ndarray:
    """By lag and column. Differences between the chains count as correlation that never fades."""
    n_draws = draws.shape[1]
    means = draws.mean(axis=1, keepdims=True)
    spectrum = np.abs(np.fft.rfft(draws - means, 2 * n_draws, axis=1)) ** 2
    within = np.fft.irfft(spectrum.mean(axis=0), axis=0)[:n_draws] / n_draws
    between = means[:, 0].var(axis=0, ddof=1) if len(draws) > 1 else 0.0
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(varies(draws), (within + between) / (within[0] + between), np.nan)


def effective_size(draws: np.ndarray) -> np.ndarray:
    """Geyer's initial monotone estimate for each column; NaN for one that never changes."""
    rho = autocorrelation(draws)
    pairs = rho[: len(rho) // 2 * 2].reshape(len(rho) // 2, 2, rho.shape[1]).sum(axis=1)
    time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum(axis=0) - 1
    return draws.shape[0] * draws.shape[1] / np.maximum(time, 1)


def variance_of_mean(draws: np.ndarray) -> np.ndarray:
    if draws.shape[1] == 1:
        return np.zeros(draws.shape[2])
    return np.nan_to_num(draws.var(axis=(0, 1)) / effective_size(draws))


def correlation_time(draws: np.ndarray) -> float:
    """How many draws of the slowest column are worth one independent draw."""
    if draws.shape[1] == 1:
        return 1.0
    times = draws.shape[0] * draws.shape[1] / effective_size(draws)
    return float(np.max(times, initial=1.0, where=~np.isnan(times)))
