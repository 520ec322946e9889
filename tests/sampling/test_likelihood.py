"""Unobserved and misreported dyads together with constraints and decays, against enumeration.

The network is many blocks of five nodes with no ties between them. Its likelihood is a product over
the blocks, and so is exact, yet has data enough to pin down a decay.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import netformula as nf
from tests.backends.ergm.enumeration import Universe

FIVE = Universe(5)
EDGES, DEGREES = FIVE.statistic("edges"), FIVE.y.sum(axis=2)


def weights(theta, allowed):
    return np.where(
        allowed, theta[0] * EDGES + theta[1] * FIVE.statistic("gwesp", *theta[2:]), -np.inf
    )


def survey(theta, allowed, misreport, n_blocks):
    """The reported network, and each block's log-probability of its report under each truth."""
    rng = np.random.default_rng(1)
    true = FIVE.bits[rng.choice(len(EDGES), n_blocks, p=softmax(weights(theta, allowed)))]
    reported = rng.random(true.shape) < np.where(true, 1 - misreport[1], misreport[0])
    hidden = rng.random(true.shape) < 0.2
    dyads = FIVE.dyads + 5 * np.arange(n_blocks)[:, None, None]
    network = nf.Network.from_edges(
        pd.DataFrame(dyads[reported & ~hidden], columns=["source", "target"]),
        pd.DataFrame({"id": range(5 * n_blocks), "block": np.arange(5 * n_blocks) // 5}),
        directed=False,
        missing=pd.DataFrame(dyads[hidden], columns=["source", "target"]),
    )
    says_tie = np.where(FIVE.bits, 1 - misreport[1], misreport[0])
    chances = np.where(reported[:, None], says_tie, 1 - says_tie)
    with np.errstate(divide="ignore"):
        return network, np.log(np.where(hidden[:, None], 1, chances)).sum(axis=2), (~hidden).sum()


def assert_exact(fit, exact):
    """A Newton step on the exact likelihood is within the Monte Carlo error."""
    params = fit.params.dropna().to_numpy()
    covariance = np.linalg.inv(-approx_hess(params, exact))
    step = covariance @ approx_fprime(params, exact, centered=True).ravel()
    assert np.all(np.abs(step).ravel() <= 4 * fit.mc_se.dropna())
    np.testing.assert_allclose(fit.bse.dropna(), np.sqrt(np.diag(covariance)), rtol=0.15)
    null = exact(0 * params) if fit.llf_kind == "relative" else 0
    assert abs(fit.llf - exact(params) + null) <= 4 * fit.llf_mc_se


@pytest.mark.slow
@pytest.mark.parametrize(
    ("curved", "bound", "allowed", "misreport"),
    [
        (True, "", True, (0, 0)),
        (False, " + bd(maxout=3)", (DEGREES <= 3).all(axis=1), (0, 0)),
        (False, " + bd(minout=1)", (DEGREES >= 1).all(axis=1), (0, 0)),
        (False, " + bd(maxout=3)", (DEGREES <= 3).all(axis=1), (0, 0.1)),
        (False, "", True, (0.01, 0)),
    ],
    ids=["decay", "most", "least", "most and missed", "false ties"],
)
def test_fits_equal_the_exact_ones(curved, bound, allowed, misreport):
    network, evidence, nobs = survey(
        [-1.5, 0.7, 0.7][: 2 + curved], allowed, misreport, n_blocks=100 if curved else 15
    )
    formula = f"edges + gwesp(0.5, fixed={not curved})"
    fit = nf.ergm(formula, network, f"blockdiag('block'){bound}", misreport=misreport).fit(seed=1)

    def exact(theta):
        each = weights(theta, allowed)
        return np.sum(logsumexp(each + evidence, axis=1) - logsumexp(each))

    assert fit.nobs == nobs
    assert_exact(fit, exact)


@pytest.mark.parametrize("constraint", ["edges", "degrees"])
def test_a_held_count_is_that_of_the_observed_dyads(constraint):
    six, hidden = Universe(6), [(0, 5), (3, 5), (1, 3)]
    network = six.network([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5)], hidden)
    degrees = (six.y * (1 - six.y[six.index(hidden)])).sum(axis=2)
    counts = degrees if constraint == "degrees" else degrees.sum(axis=1, keepdims=True)
    allowed = (counts == counts[six.index(network.ties)]).all(axis=1)
    statistic, evidence = (
        six.statistic("nodematch('group')")[allowed],
        six.evidence(network)[allowed],
    )
    fit = nf.ergm("nodematch('group')", network, constraint).fit(seed=1)
    assert_exact(fit, lambda t: logsumexp(t * statistic + evidence) - logsumexp(t * statistic))
