"""Every fit of one network that R made, under default settings, and every failure."""

import numpy as np
import pytest

import netformula as nf
from netformula.backends.ergm.evaluation import Evaluator
from tests.reference_networks import load_network
from tests.shared import needs_reference, reference_json

pytestmark = needs_reference

FAILURES = {case["id"]: case for case in reference_json("ergm/failures.json")}


def model_of(case):
    offset = [float(value) for value in case.get("offset_coef", [])] or None
    return nf.ergm(case["formula"], load_network(case["network"]), case["constraints"], offset)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case["id"], marks=[pytest.mark.slow] * (case["cpu_seconds"] > 2))
        for case in reference_json("ergm/fits.json")
        if isinstance(case["network"], str) and case["id"] != "dixon_gwesp"
    ],
)
def test_fit(case):
    fit = model_of(case).fit("mple" if case["method"] == "mple" else "auto", seed=1)
    best = case.get("exact_mle") or case.get("long_run") or case
    coef, se = np.array(best["coef"], dtype=float), np.array(best["se"], dtype=float)
    free, sampled = se > 0, case["method"] == "mcmle"
    assert list(fit.params.index) == case["names"]
    np.testing.assert_array_equal(fit.params[~free], coef[~free])
    assert np.all(np.abs(fit.params[free] - coef[free]) <= (0.25 if sampled else 1e-4) * se[free])
    # R's regression takes its standard errors from the last iteration but one. The test below
    # holds ours to a converged regression.
    np.testing.assert_allclose(fit.bse[free], se[free], rtol=0.15 if sampled else 2e-3)
    assert fit.nobs == case.get("n_dyads", fit.nobs)
    if "exact_mle" in case:
        assert abs(fit.llf - best["loglik"]) <= 4 * fit.llf_mc_se + 0.02
    elif expected := case.get("loglik") or case.get("loglik_minus_null"):
        error = np.hypot(fit.llf_mc_se, case.get("loglik_mc_se") or 0)
        assert abs(fit.llf - expected) <= 4 * error + 1e-5


@pytest.mark.slow
def test_dixon_where_r_stopped_short_of_the_maximum():
    """Networks simulated at R's estimate have 27 more of absdiff.grade than the data's 644."""
    (case,) = [case for case in reference_json("ergm/fits.json") if case["id"] == "dixon_gwesp"]
    fit, se = model_of(case).fit(seed=1), np.array(case["se"])
    by_ergmx = [-5.319, 1.860, -0.365, 0.582, 0.779, 0.220, 1.345]  # version 0.5, its defaults
    assert np.all(np.abs(fit.params - by_ergmx) <= 0.25 * se)
    np.testing.assert_allclose(fit.bse, se, rtol=0.15)
    not_by_grade = [1, 4, 5, 6]
    assert np.all((np.abs(fit.params - case["coef"]) <= 0.25 * se).iloc[not_by_grade])


def test_an_exact_fit_equals_a_regression_on_every_dyad():
    from statsmodels.discrete.discrete_model import Logit

    (case,) = [case for case in reference_json("ergm/fits.json") if case["id"] == "mesa_homophily"]
    model = model_of(case)
    network, fit = model.network, model.fit()
    dyads = np.column_stack(np.triu_indices(network.n_nodes, 1))
    changes = Evaluator(model.parts[0].statistics, network).changes(dyads)
    expected = Logit(network.adjacency().toarray()[*dyads.T], changes).fit(disp=0)
    np.testing.assert_allclose(fit.params, expected.params, atol=1e-7)
    np.testing.assert_allclose(fit.bse, expected.bse, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        ("degenerate", nf.DegeneracyError, "degenerate.*triangle.*gwesp"),
        (
            "collinear",
            nf.EstimationError,
            "nodefactor.Sex.M is determined by edges, nodefactor.Sex.F",
        ),
        ("separation", nf.EstimationError, "no finite estimate.*edges.*sociality"),
        ("network_violates_constraint", nf.DataError, "maxout at .*John Bosco"),
    ],
)
def test_failure(name, error, words):
    with pytest.raises(error, match=f"(?s){words}"):
        model_of(FAILURES[name]).fit(seed=1)


def test_statistics_at_their_minimum_are_infinite():
    case = FAILURES["extreme_statistic"]
    fit = model_of(case).fit()
    np.testing.assert_allclose(fit.params, np.array(case["coef"], dtype=float), atol=1e-5)
    np.testing.assert_allclose(fit.bse, np.array(case["se"], dtype=float), rtol=1e-3)


def test_infinite_coefficients_beside_a_dependent_term():
    formula = 'edges + nodematch("Race", diff=TRUE) + gwesp(0.25, fixed=TRUE)'
    fit = nf.ergm(formula, load_network("faux.mesa.high")).fit(seed=1, precision=0.15)
    infinite = ["nodematch.Race.Black", "nodematch.Race.Other"]
    assert list(fit.params.index[fit.params == -np.inf]) == infinite
    assert list(fit.params.index[fit.pvalues.isna()]) == infinite
    assert -1000 < fit.llf < -950
