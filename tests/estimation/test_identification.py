import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import expit

from netformula import EstimationError
from netformula.estimation.conditional_logit import ChoiceSets
from netformula.estimation.identification import checked_maximum, dependencies, require_identified


def logistic(x, y):
    def objective(theta):
        eta = x @ theta
        p = expit(eta)
        return y @ eta - np.logaddexp(0, eta).sum(), (y - p) @ x, (x.T * p * (1 - p)) @ x

    return objective


def pairs(x, y):
    """The same logistic regression, as choices between a row and zero."""
    features = np.stack([np.zeros_like(x), x], axis=1).reshape(2 * len(x), -1)
    return ChoiceSets(features, np.arange(0, 2 * len(x) + 1, 2), 2 * np.arange(len(x)) + y)


def data(n=300):
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(n), rng.normal(size=(n, 3))])
    return x, (rng.random(n) < expit(x[:, 1])).astype(int)


def test_constant_and_collinear_terms_are_named():
    x = data()[0]
    with pytest.raises(EstimationError, match="^a does not vary"):
        require_identified(np.cov(x.T), "abcd")
    x[:, 0] = 1e9 * (x[:, 1] - 2 * x[:, 3])
    assert x.shape[1] - len(dependencies(np.cov(x.T))) == 3
    with pytest.raises(EstimationError, match=r"d is determined by a, b\."):
        require_identified(np.cov(x.T), "abcd")


@pytest.mark.parametrize("form", [logistic, pairs])
@pytest.mark.parametrize("scale", [1, 1e9, 1e-9])
class TestSeparation:
    def test_complete(self, form, scale):
        x, _ = data()
        with pytest.raises(EstimationError, match=r"of c \(to -inf\), which"):
            checked_maximum(form(x * [1, 1, scale, 1], (x[:, 2] < 0).astype(int)), "abcd")

    def test_one_observation_in_many(self, form, scale):
        x, y = data(5000)
        x[:, 3] = scale * (np.arange(5000) == y.argmax())
        with pytest.raises(EstimationError, match=r"of d \(to \+inf\), which"):
            checked_maximum(form(x, y), "abcd")

    def test_only_in_combination(self, form, scale):
        x, y = data()
        x[:, 3] = scale * (x[:, 2] + y * (np.arange(300) < 20))
        with pytest.raises(EstimationError, match=r"of c \(to -inf\), d \(to \+inf\), which"):
            checked_maximum(form(x, y), "abcd")

    def test_an_outlier_is_not_separation_and_does_not_hide_it(self, form, scale):
        x, y = data()
        row = y.argmin()
        expected = checked_maximum(form(np.delete(x, row, 0), np.delete(y, row)), "abcd").params
        x[row, 1] = -1e8
        found = checked_maximum(form(x * [1, scale, 1, 1], y), "abcd").params
        np.testing.assert_allclose(found * [1, scale, 1, 1], expected, rtol=1e-6)
        x[:, 3] = y * (np.arange(300) < 20)
        with pytest.raises(EstimationError, match=r"of d \(to \+inf\), which"):
            checked_maximum(form(x * [1, scale, 1, 1], y), "abcd")


@pytest.mark.parametrize("form", [logistic, pairs])
def test_separation_agrees_with_a_linear_program(form):
    rng = np.random.default_rng(1)
    verdicts = []
    for run in range(200):
        n = rng.integers(6, 30)
        x = rng.integers(-1, 2, (n, 4)).astype(float) if run % 2 else rng.standard_t(2, (n, 4))
        y = (rng.random(n) < expit(x @ [2, -1, 0, 1])).astype(int)
        if np.linalg.matrix_rank(x) < 4:
            continue
        margins = x * (2 * y - 1)[:, None]
        separated = linprog(-margins.sum(0), -margins, np.zeros(n), bounds=(-1, 1)).fun < -1e-7
        verdicts.append(separated)
        if separated:
            with pytest.raises(EstimationError, match="separation"):
                checked_maximum(form(x, y), "abcd")
        else:
            assert np.abs(checked_maximum(form(x, y), "abcd").gradient).max() < 1e-7
    assert 50 < sum(verdicts) < 150
