import numpy as np
import pytest
from scipy import stats

import netformula as nf
from tests.results.fits import made
from tests.shared import assert_rate


def test_rubins_rules_by_hand():
    pooled = nf.pool([made({"a": a, "b": -np.inf}, se=1) for a in (1.0, 2.0, 3.0)])
    total = 1 + 4 / 3
    df = 2 * (1 + 3 / 4) ** 2
    assert (pooled.params["a"], pooled.bse["a"] ** 2) == pytest.approx((2, total))
    assert pooled.df["a"] == pytest.approx(df)
    assert pooled.fraction_missing["a"] == pytest.approx((4 / 3 + 2 / (df + 3)) / total)
    assert pooled.conf_int().loc["a"].tolist() == pytest.approx(
        stats.t.interval(0.95, df, 2, total**0.5)
    )
    expected = 2 * stats.t.sf(2 / total**0.5, df)
    for test in (pooled.t_test("a"), pooled.wald_test("a")):
        assert (test.pvalue, pooled.pvalues["a"]) == pytest.approx((expected, expected))
    assert pooled.params["b"] == -np.inf
    with pytest.raises(nf.NetformulaError, match="no likelihood"):
        nf.compare(pooled, pooled)


def test_imputations_that_agree_change_nothing():
    fit = made({"a": 0.15, "b": 1.0})
    pooled = nf.pool([fit] * 3)
    np.testing.assert_allclose(pooled.pvalues, fit.pvalues)
    np.testing.assert_allclose(pooled.conf_int(), fit.conf_int())


def test_fits_that_do_not_belong_together():
    with pytest.raises(nf.NetformulaError, match="different coefficients"):
        nf.pool([made({"a": 1}), made({"b": 1})])
    with pytest.raises(nf.EstimationError, match="only some imputations"):
        nf.pool([made({"a": 1}), made({"a": np.inf})])


@pytest.mark.slow
def test_intervals_cover_and_the_joint_test_keeps_its_level():
    """Two means of 100 standard normal values, 40 of them missing and properly imputed."""
    rng, runs, covered, rejected = np.random.default_rng(1), 400, 0, 0
    for _ in range(runs):
        seen = rng.normal(0, 60**-0.5, 2)
        filled = rng.normal(seen, (1 / 60 + 1 / 40) ** 0.5, (5, 2))
        pooled = nf.pool([made({"a": a, "b": b}) for a, b in 0.6 * seen + 0.4 * filled])
        covered += pooled.conf_int().loc["a"].prod() < 0
        rejected += pooled.wald_test("a, b").pvalue < 0.05
    assert_rate(covered, runs, 0.95)
    assert_rate(rejected, runs, 0.05)


def test_what_one_fit_denies_stars_gets_none_when_pooled():
    fits = [made({"a": a}, se=0.1) for a in (1.0, 1.1)]
    fits[1].caveats = {"a": "not significant in the ordinary fit"}
    assert nf.table(nf.pool(fits)).to_frame().iloc[0, 0] == "1.050"
