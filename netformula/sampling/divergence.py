"""The Kullback-Leibler divergence of other coefficients' networks from a fitted model's."""

import numpy as np
from numpy.polynomial import legendre

from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.local_likelihood import tilted
from netformula.backends.ergm.postfit.draws import STEPS_PER_TIE, Draws
from netformula.backends.ergm.regression import Regression
from netformula.backends.ergm.results import ERGMResults

_LEAST_EFFECTIVE_SHARE = 0.1  # of the draws, for reweighting them to be trusted
_PATH_POINTS, _PATH_DRAWS = 4, 300


def divergence(fit: ERGMResults, other: np.ndarray, seed: int) -> float:
    """From a fit to a complete network. It is exact where the dyads are independent.

    At the maximum the expected statistics are the observed ones, so the divergence is what the
    other coefficients lose in log-likelihood. With estimated decays that loss stands in for it.
    The fit's own draws give it where enough of them resemble the other model's.
    """
    # What is infinite or idle in the fit is the same in both models.
    moved = np.isfinite(fit.theta) & np.isfinite(other)
    step = np.subtract(other, fit.theta, out=np.zeros(len(other)), where=moved)
    if fit.estimate is None:
        exact = Regression(fit.model.parts).evaluate
        return max(exact(fit.theta)[0] - exact(fit.theta + step)[0], 0.0)
    draws = fit.estimate.sample.free[..., moved]
    to_fit = fit.theta[moved] - fit.estimate.trace[-1, moved]
    at_fit, mean, _, _ = tilted(draws, to_fit)
    at_other, _, _, weights = tilted(draws, to_fit + step[moved])
    is_near = 1 / np.sum(weights**2) > _LEAST_EFFECTIVE_SHARE * len(weights)
    if is_near and (fit.model.parts[0].linear | (step == 0)).all():
        return max(float(at_other - at_fit - mean @ step[moved]), 0.0)
    return max(_along_line(fit, step, fit.estimate.wide_spacing, seed), 0.0)


def _along_line(fit: ERGMResults, step: np.ndarray, spacing: float, seed: int) -> float:
    """The integral of the score, between the two sets of coefficients."""
    part, total = fit.model.parts[0], 0.0
    interval = int(2 * spacing * STEPS_PER_TIE * max(part.network.n_edges, 16))
    streams = np.random.SeedSequence(seed, spawn_key=[2**29]).spawn(_PATH_POINTS)
    for point, weight, seeds in zip(*legendre.leggauss(_PATH_POINTS), streams, strict=True):
        between = fit.theta + (1 + point) / 2 * step
        draws = Draws(part, between, seeds, burn_in=20 * interval, interval=interval)
        observed = Evaluator(part.statistics, part.network, between).values
        excess = draws.statistics(_PATH_DRAWS).mean(axis=0) - observed
        total += weight / 2 * excess @ part.jacobian(between) @ step
    return total
