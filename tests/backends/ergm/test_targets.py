"""Fits to target statistics, against closed forms and enumeration."""

import networkx as nx
import numpy as np
import pytest
from scipy.special import logit, softmax

import netformula as nf
from tests.backends.ergm.postfit.fits import FORMULA, SIX, STATISTICS, TIES

EMPTY = SIX.network(TIES).with_ties([])


@pytest.mark.parametrize("network", [EMPTY, SIX.network(TIES)])
def test_independent_targets_have_an_exact_fit_whatever_ties_the_network_has(network):
    fit = nf.ergm("edges + nodematch('group')", network, target_stats=[5.5, 4]).fit()
    within, between = logit(4 / 6), logit(1.5 / 9)
    np.testing.assert_allclose(fit.params, [between, within - between])
    assert fit.bse["edges"] == pytest.approx(np.sqrt(1 / 1.5 + 1 / 7.5))
    assert fit.method == "exact" and np.isnan(fit.llf) and "target" in str(fit.summary())


def test_the_targets_of_a_network_give_its_fit():
    network, formula = nf.datasets.florentine_marriage(), "edges + nodecov('wealth')"
    fit = nf.ergm(
        formula, network.with_ties([]), target_stats=nf.statistics(formula, network)
    ).fit()
    ordinary = nf.ergm(formula, network).fit()
    np.testing.assert_allclose(fit.summary_frame(), ordinary.summary_frame(), rtol=1e-6)


def test_dependent_targets_are_the_means_of_the_fitted_model():
    target = np.array([6.5, 2.0, 4.2])
    fit = nf.ergm(FORMULA, EMPTY, target_stats=target).fit(seed=1, precision=0.02)
    p = softmax(STATISTICS @ fit.params)
    assert np.all(abs(p @ STATISTICS - target) < 4 * 0.02 * np.sqrt(p @ (STATISTICS - target) ** 2))
    np.testing.assert_allclose(fit.gof(seed=1).tables["model"]["observed"], target)


def test_targets_at_a_bound_are_infinite_and_offsets_need_none():
    formula = "edges + nodematch('group') + offset(nodecov('x'))"
    fit = nf.ergm(formula, EMPTY, offset=0, target_stats=[3, 0]).fit()
    np.testing.assert_allclose(fit.params, [logit(3 / 9), -np.inf, 0])
    fit = nf.ergm("edges + triangle", EMPTY, target_stats=[4, 0]).fit(seed=1)
    assert fit.params["triangle"] == -np.inf


def test_a_population_of_partnerships():
    targets = {"edges": 400, "concurrent": 120}
    fit = nf.ergm("edges + concurrent", nx.empty_graph(1000), target_stats=targets).fit(seed=1)
    table = fit.simulate(100, seed=1, output="statistics")
    assert (abs(table.mean() - [400, 120]) < 4 * np.hypot(0.05, 0.1) * table.std()).all()


@pytest.mark.parametrize(
    ("formula", "targets", "message"),
    [
        ("edges", [16], "lies from 0 to 15"),
        ("edges + triangle", [5, -1], "No network has triangle = -1"),
        ("edges + triangle", [5], "a number for each"),
        ("edges + nodematch('group')", [3, 4], "together"),
        ("edges + gwesp(fixed=FALSE)", [5, 1, 1], "Fix each decay"),
    ],
)
def test_impossible_targets(formula, targets, message):
    with pytest.raises(nf.NetformulaError, match=message):
        nf.ergm(formula, EMPTY, target_stats=targets)


def test_nothing_is_conditioned_on_a_network_that_was_not_observed():
    fit = nf.ergm("edges", EMPTY, target_stats=[5]).fit()
    for call in (
        fit.impute,
        lambda: fit.gof(statistics="degree"),
        lambda: fit.predict(kind="conditional"),
    ):
        with pytest.raises(nf.NetformulaError, match="No network was observed"):
            call()
