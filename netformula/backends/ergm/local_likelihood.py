"""What one simulated sample says of the log-likelihood near the coefficients it was drawn at."""

import numpy as np

from netformula.backends.ergm.mixing import variance_of_mean
from netformula.backends.ergm.sampler.ensemble import Sample
from netformula.estimation.newton import Evaluation, standardized

# Far from the maximum, noise can make the information of partly observed data look negative.
_LEAST_OBSERVED_SHARE = 0.05


def tilted(
    draws: np.ndarray, shift: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Reweight draws by exp(shift . draw): the log mean weight, mean, covariance and weights."""
    flat = draws.reshape(-1, draws.shape[2])
    exponents = flat @ shift
    weights = np.exp(exponents - exponents.max())
    log_mean = exponents.max() + np.log(weights.mean())
    weights /= weights.sum()
    mean = weights @ flat
    centred = flat - mean
    return log_mean, mean, (centred.T * weights) @ centred, weights


def relative_axes(matrix: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``values`` and ``axes`` with matrix = axes diag(values) axes' and reference = axes axes'."""
    correlation, scale = standardized(reference)
    root = np.linalg.cholesky(correlation + 1e-12 * np.eye(len(scale))) * scale[:, None]
    values, vectors = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, matrix).T))
    return values, root @ vectors


class LocalLikelihood:
    """``units`` are the sizes of a typical change in each statistic."""

    def __init__(self, params: np.ndarray, sample: Sample, units: np.ndarray) -> None:
        self.params = params
        centre = sample.free.mean(axis=(0, 1))
        self.sample = Sample(sample.free - centre, sample.given - centre)
        origin = np.zeros(len(params))
        self.spread = tilted(self.sample.free, origin)[2]
        _, self.score, hidden, _ = tilted(self.sample.given, origin)
        # A statistic that never moved is taken to have moved once, so that steps stay finite.
        self.metric = self.spread + np.diag(units**2 / np.prod(sample.free.shape[:2]))
        self.information = self.metric
        if not sample.is_complete:
            shares, axes = relative_axes(self.metric - hidden, self.metric)
            self.information = (axes * np.maximum(shares, _LEAST_OBSERVED_SHARE)) @ axes.T

    def length(self, step: np.ndarray) -> float:
        """How far a step moves the statistics, in their standard deviations."""
        return float(np.sqrt(step @ self.metric @ step))

    def noise(self) -> float:
        """The typical length of the Newton step that Monte Carlo error alone would give."""
        shares, axes = relative_axes(self.information, self.metric)
        to_step = np.linalg.inv(axes * shares).T
        both = self.sample.free, self.sample.given
        return float(np.sqrt(sum(variance_of_mean(draws @ to_step).sum() for draws in both)))

    def quadratic(self, params: np.ndarray) -> Evaluation:
        """The normal approximation, which has a maximum however far the data lie."""
        step = params - self.params
        pull = self.information @ step
        return step @ (self.score - pull / 2), self.score - pull, self.information

    def reweighted(self, params: np.ndarray) -> Evaluation:
        """The importance-sampling estimate, which is consistent but only of use nearby."""
        given, free = (
            tilted(d, params - self.params) for d in (self.sample.given, self.sample.free)
        )
        return given[0] - free[0], given[1] - free[1], free[2] - given[2]

    def spread_at(self, params: np.ndarray) -> np.ndarray:
        return tilted(self.sample.free, params - self.params)[2]

    def monte_carlo_error(self, params: np.ndarray, inverse: np.ndarray) -> np.ndarray:
        """Of the reweighted maximum ``params``, where ``inverse`` inverts the information."""
        variance = np.zeros(len(params))
        for draws in self.sample.free, self.sample.given:
            _, mean, _, weights = tilted(draws, params - self.params)
            relative = (weights * len(weights)).reshape(*draws.shape[:2], 1)
            variance += variance_of_mean((draws - mean) @ inverse * relative)
        return np.sqrt(variance)
