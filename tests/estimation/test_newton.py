import numpy as np
import pytest
import statsmodels.api as sm

from netformula import EstimationError
from netformula.estimation.newton import clustered, covariance, head_start, maximize

from .test_identification import data, logistic, pairs


@pytest.mark.parametrize("scale", [1, 1e9, 1e-9])
def test_estimates_and_covariances_match_statsmodels_at_any_scale(scale):
    x, y = data()
    groups = np.arange(300) % 30
    plain = sm.Logit(y, x).fit(disp=0)
    grouped = sm.Logit(y, x).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False}
    )
    units = np.array([1, scale, 1, 1])
    sets = pairs(x * units, y)
    end = maximize(sets, np.zeros(4))
    np.testing.assert_allclose(end.params * units, plain.params, rtol=1e-8)
    square = np.outer(units, units)
    np.testing.assert_allclose(covariance(end.information) * square, plain.cov_params(), rtol=1e-7)
    found = clustered(end.information, sets.scores(end.params), groups)
    np.testing.assert_allclose(found * square, grouped.cov_params() * 30 / 29, rtol=1e-7)


def test_a_distant_start_is_damped():
    objective = logistic(*data())
    far, near = maximize(objective, [30, -20, 0, 5]), maximize(objective, np.zeros(4))
    np.testing.assert_allclose(far.params, near.params, atol=1e-9)


def test_failures_raise():
    with pytest.raises(EstimationError, match="did not converge") as caught:
        maximize(logistic(*data()), np.zeros(4), max_iterations=1)
    assert caught.value.partial.iterations == 1
    with pytest.raises(EstimationError, match="not positive definite"):
        covariance(np.ones((2, 2)))
    with pytest.raises(EstimationError, match="more clusters"):
        clustered(np.eye(2), np.ones((4, 2)), [0, 0, 1, 1])


@pytest.mark.parametrize(("rough", "expected"), [(1.1, 1.1), (3.0, 1.5), (-1.0, 0.0)])
def test_a_head_start_is_never_worse_than_the_start(rough, expected):
    def parabola(top):
        return lambda x: (-float((x - top) @ (x - top)) / 2, top - x, np.eye(1))

    objective, start = parabola(1.0), np.zeros(1)
    found, there = head_start(objective, parabola(rough), start, objective(start), 10**9)
    assert found[0] == pytest.approx(expected)
    assert there[0] == objective(found)[0] >= objective(start)[0]
