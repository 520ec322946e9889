"""The sums that steady the log-likelihood have mean zero, so they cannot bias it."""

import numpy as np
import pytest

import netformula as nf
from netformula.backends.ergm import likelihood
from netformula.backends.ergm.mixing import variance_of_mean
from netformula.backends.ergm.sampler import proposal
from netformula.backends.ergm.sampler.ensemble import Ensemble
from tests.backends.ergm.enumeration import Universe, log_likelihood

GROUPED = "edges + nodematch('group') + mutual + gwesp + gwidegree"
FIXED = "fixedas(cbind(c(1, 2, 3), c(2, 6, 9))) + bd(maxout=7)"


@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize(
    ("data", "formula", "theta", "constraints"),
    [
        ("sampson", GROUPED, [-3, 1.5, 1.2, 0.2, -0.5], None),
        ("sampson", GROUPED, [-3, 1.5, 1.2, 0.2, -0.5], FIXED),
        ("sampson", "edges + nodeicov(~seq(18) / 9) + mutual", [-3, 0.8, 2], None),
        ("kapferer", "edges + nodecov(~seq(39) / 39) + gwesp(0.1)", [-4.5, 0.7, 0.8], None),
        ("davis", "edges + b1cov(~seq(32) / 18) + gwb1dsp(0.5)", [-1.5, 1, -0.1], None),
    ],
)
def test_the_sums_average_zero(data, formula, theta, constraints, coarse, monkeypatch):
    if coarse:
        monkeypatch.setattr(proposal, "most_strata", lambda network: 3)
    parts = nf.ergm(formula, getattr(nf.datasets, data)(), constraints).parts
    theta = np.array(theta, dtype=float)
    draws = (
        Ensemble(parts, np.random.SeedSequence(1))
        .draw(theta, 250, 2, 50, projections=[theta[:, None]], residuals=True)
        .free
    )
    means, errors = draws.mean(axis=(0, 1)), np.sqrt(variance_of_mean(draws))
    assert np.count_nonzero(errors[1:]) >= 4
    assert (np.abs(means) <= 4 * errors + 1e-9)[1:].all()
    assert likelihood.less_residuals(draws).var() < 0.7 * draws[..., 0].var()


@pytest.mark.parametrize("unobserved", [None, [(0, 2), (3, 1)]])
def test_the_log_likelihood_with_them_equals_enumeration(unobserved, monkeypatch):
    monkeypatch.setattr(likelihood, "_FEWEST_TIES", 0)
    universe, formula = Universe(4, directed=True), "edges + mutual + gwesp"
    network = universe.network([(0, 1), (1, 0), (1, 2), (2, 0), (3, 0)], unobserved)
    theta, origin = np.array([-1.2, 1.5, 0.6]), np.array([-0.3, 0, 0])
    ensemble = Ensemble(nf.ergm(formula, network).parts, np.random.SeedSequence(1))
    found, error = likelihood.log_likelihood(ensemble, theta, origin, 2, 0.005)
    exact = log_likelihood(universe.statistics(formula) @ theta, universe.evidence(network))
    assert abs(found - exact) < 4 * error < 0.05
