import numpy as np
import pytest
from scipy.special import logsumexp
from statsmodels.tools.numdiff import approx_fprime

from netformula.estimation.conditional_logit import ChoiceSets, choice_sets


def random_sets(seed, context=0, sampled=False):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 7, 25)
    bounds = np.append(0, sizes.cumsum())
    sets = ChoiceSets(
        rng.normal(size=(bounds[-1], 3)),
        bounds,
        rng.integers(bounds[-1], size=40),
        offset=rng.normal(size=bounds[-1]),
        context=rng.normal(size=(25, context)),
        inflation=rng.uniform(1, 30, 25) if sampled else None,
    )
    sets.weights = rng.uniform(0.5, 2, 40)
    return sets, rng.normal(size=3 + 3 * context) / 2


def written_out(sets, theta, rise=0.0):
    """Each event's term from explicit columns, with every rival's utility raised."""
    context = np.repeat(sets.context, sets.sizes, axis=0)
    products = np.einsum("rp,rq->rpq", sets.features, context).reshape(len(context), -1)
    utility = np.hstack([sets.features, products]) @ theta + sets.offset
    terms = []
    for row, s, up in zip(sets.chosen, sets.event_sets, rise + 0 * sets.weights, strict=True):
        rows = np.arange(sets.bounds[s], sets.bounds[s + 1])
        terms.append(utility[row] - logsumexp(utility[rows] + up * (rows != row)))
    return sets.weights * terms


def assert_derivatives(objective, scores, terms, point):
    value, gradient, information = objective(point)
    assert value == pytest.approx(terms(point).sum(), rel=1e-12)
    np.testing.assert_allclose(scores, approx_fprime(point, terms, centered=True), atol=1e-6)
    np.testing.assert_allclose(gradient, scores.sum(axis=0), atol=1e-10)
    hessian = approx_fprime(point, lambda x: objective(x)[1], centered=True)
    np.testing.assert_allclose(information, -hessian, atol=1e-6)


@pytest.mark.parametrize("context", [0, 2])
def test_likelihood_matches_explicit_columns(context, monkeypatch):
    monkeypatch.setattr(choice_sets, "_BLOCK", 60)
    sets, theta = random_sets(1, context)
    assert_derivatives(sets, sets.scores(theta), lambda x: written_out(sets, x), theta)


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("r", [0.0, 0.7])
def test_worst_case_matches_perturbed_utilities(sampled, r):
    sets, theta = random_sets(2, sampled=sampled)
    multiplier = np.linspace(0, 2, 40)
    lift = np.log(sets.inflation)

    def terms(x):
        worst = written_out(sets, x[:-1], lift + 2 * multiplier * x[-1])
        return written_out(sets, x[:-1]) + worst - written_out(sets, x[:-1], lift)

    assert_derivatives(
        lambda x: sets.worst_case(x[:-1], x[-1], multiplier),
        sets.worst_case_scores(theta, r, multiplier),
        terms,
        np.append(theta, r),
    )


def test_a_large_mean_and_extreme_utilities_cost_no_digits():
    features = np.array([[0.0], [1.0], [3.0]])
    near, far = (ChoiceSets(features + shift, [0, 3], [1]) for shift in (0, 1e15))
    for got, expected in zip(far(np.array([0.3])), near(np.array([0.3])), strict=True):
        np.testing.assert_array_equal(got, expected)
    assert near(np.array([1e6]))[0] == -2e6


def test_sets_that_span_several_tiles_of_rows():
    rng, bounds = np.random.default_rng(3), np.array([0, 288, 290, 1000, 1001, 1152])
    sets = ChoiceSets(rng.normal(size=(1152, 3)), bounds, bounds[1:] - 1, offset=np.zeros(1152))
    theta = rng.normal(size=3)
    assert_derivatives(sets, sets.scores(theta), lambda x: written_out(sets, x), theta)
