"""Small fits, and the exact distribution that each implies."""

from functools import cache

import numpy as np
from scipy.special import softmax

import netformula as nf
from tests.backends.ergm.enumeration import Universe

SIX = Universe(6)
TIES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (1, 4), (2, 5)]
FORMULA = "edges + nodecov('x') + gwesp"
STATISTICS = SIX.statistics(FORMULA)
HIDDEN = ((0, 5), (3, 5), (0, 3))


@cache
def six_fit(unobserved=None, misreport=None, constraints=None):
    model = nf.ergm(FORMULA, SIX.network(TIES, unobserved), constraints, misreport=misreport)
    return model.fit(seed=1, precision=0.1)


@cache
def monks_fit():
    return nf.ergm("edges + mutual + gwesp", nf.datasets.sampson()).fit(seed=1)


def chances(fit, given=False, allowed=True):
    """Each network's probability under a fit of `FORMULA`, or that `given` its data."""
    weights = np.where(allowed, STATISTICS @ fit.theta, -np.inf)
    if given:
        weights = weights + SIX.evidence(fit.model.network, fit.model.misreport or (0, 0))
    return softmax(weights)


def assert_mean(draws, values, probabilities):
    """The mean of nearly independent draws is within 4 standard errors of the exact one."""
    mean = probabilities @ values
    error = np.sqrt(probabilities @ (values - mean) ** 2 / len(draws))
    assert np.all(np.abs(np.mean(draws, axis=0) - mean) <= 4 * error + 1e-9)
