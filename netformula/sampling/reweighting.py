"""Fit a sample from the networks that were simulated to fit the whole.

The model's own distribution is the same whatever was observed, so only the unobserved dyads need
new draws. The two estimates share most of their Monte Carlo error, which cancels in the difference.
"""

import numpy as np

from netformula.backends.ergm.local_likelihood import LocalLikelihood
from netformula.backends.ergm.model import ERGM
from netformula.backends.ergm.observation import given_data
from netformula.backends.ergm.postfit.draws import Draws
from netformula.backends.ergm.results import ERGMResults
from netformula.backends.ergm.sampler.ensemble import Sample
from netformula.errors import EstimationError
from netformula.estimation.newton import covariance, maximize

# In standard deviations of the statistics. There a tenth of the draws still count.
_FARTHEST = 1.5
_CHAINS, _DRAWS = 2, 500


def can_reweight(complete: ERGMResults) -> bool:
    """Constraints follow the data, and a decay changes the statistics themselves."""
    model = complete.model
    return not (complete.estimate is None or model.constraints or model.parts[0].shapes.any())


def reweighted_fit(
    complete: ERGMResults, model: ERGM, seed: int, precision: float
) -> np.ndarray | None:
    """Rows of estimates and Monte Carlo errors, or None if a full fit is needed.

    ``model`` is that of the ``complete`` fit, of a sample of its network.
    """
    estimate, part = complete.estimate, model.parts[0]
    assert estimate is not None
    theta, free = estimate.trace[-1], estimate.free
    columns = np.full((2, len(theta)), np.nan)
    try:
        draws = Draws(given_data(part), theta, np.random.SeedSequence(seed), n_chains=_CHAINS)
        given = draws.statistics(_CHAINS * _DRAWS) @ part.jacobian(theta)
        sample = Sample(estimate.sample.free, given.reshape(_CHAINS, _DRAWS, -1)).columns(free)
        local = LocalLikelihood(theta[free], sample, np.zeros(free.sum()))
        if local.length(np.linalg.solve(local.information, local.score)) > _FARTHEST:
            return None
        maximum = maximize(local.reweighted, theta[free], max_iterations=10)
        inverse = covariance(maximum.information)
    except (EstimationError, np.linalg.LinAlgError):
        return None
    se, mc_se = np.sqrt(np.diag(inverse)), local.monte_carlo_error(maximum.params, inverse)
    if local.length(maximum.params - theta[free]) > _FARTHEST or not all(mc_se <= precision * se):
        return None
    columns[0] = complete.params
    columns[:, free] = maximum.params, mc_se
    return columns
