import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from tests.results.fits import made, regression, with_every_status


def test_inference_equals_statsmodels():
    theirs, ours = regression(["a", "b.1", "c"])
    for name in ("bse", "tvalues", "pvalues"):
        pd.testing.assert_series_equal(getattr(ours, name), getattr(theirs, name))
    pd.testing.assert_frame_equal(ours.conf_int(0.1), theirs.conf_int(0.1))
    assert (ours.aic, ours.bic) == pytest.approx((theirs.aic, theirs.bic))
    np.testing.assert_allclose(ours.odds_ratios()[["lower", "upper"]], np.exp(theirs.conf_int()))
    for hypothesis in ["a = 1, b.1 = 2 * c", np.eye(3)[1:], ([[1, 1, 0]], [0.5])]:
        mine, expected = ours.t_test(hypothesis), theirs.t_test(hypothesis)
        pd.testing.assert_frame_equal(mine.summary_frame(), expected.summary_frame())
        mine, expected = ours.wald_test(hypothesis), theirs.wald_test(hypothesis, scalar=True)
        assert (mine.statistic, mine.pvalue) == pytest.approx((expected.statistic, expected.pvalue))


def test_a_joint_test_ignores_scale_and_repetition():
    fit = made({"a": 0.2, "b": 3e-10}, se=np.array([0.1, 1e-10]))
    test = fit.wald_test("a = 0, b = 0, 2 * a = 0")
    assert (test.statistic, test.df_denom) == (pytest.approx(13), 2)
    with pytest.raises(nf.NetformulaError, match="contradict"):
        fit.wald_test("a = 0, a = 1")
    with pytest.raises(nf.NetformulaError, match="The coefficients are a, b"):
        fit.t_test("c = 0")


def test_coefficients_that_are_not_free_have_no_inference():
    fit = with_every_status()
    assert fit.pvalues.notna().tolist() == [True, False, False, False, False, True]
    assert fit.conf_int().iloc[1:5].isna().all(axis=None)
    assert fit.df_model == 3
    assert fit.t_test("edges = -2.1").statistic == pytest.approx(1)
    with pytest.raises(nf.NetformulaError, match="Cannot test rare"):
        fit.t_test("edges = rare")
    rows = [
        line for line in str(fit.summary()).splitlines() if line[:4] in ("rare", "set ", "lost")
    ]
    assert [row.split()[1:] for row in rows] == [
        ["-inf", "infinite"],
        ["1.000", "fixed"],
        ["0.000", "set", "to", "zero"],
    ]


def test_an_unconverged_fit_never_looks_converged():
    fit = made({"edges": -2.0}, converged=False)
    summary = fit.summary()
    for text in (repr(fit), fit._repr_html_(), str(summary), summary.to_latex()):
        assert "NOT CONVERGED" in text and "*" not in text
    assert fit.pvalues.isna().all() and np.isnan(fit.aic)
    for use in (lambda: fit.t_test("edges"), lambda: nf.table([fit]), lambda: nf.compare(fit, fit)):
        with pytest.raises(nf.EstimationError, match="did not converge"):
            use()


def test_the_likelihood_is_computed_once_and_only_when_asked():
    class Lazy(nf.Results):
        calls = 0

        def _log_likelihood(self):
            self.calls += 1
            return -10.0, 0.25

    fit = Lazy(made({"a": 1}).model, pd.Series({"a": 1.0}), [[1]], nobs=5, method="MCMC")
    repr(fit), fit._repr_html_(), fit.summary_frame()
    assert fit.calls == 0
    assert "-10.00 (Monte Carlo error 0.25)" in str(fit.summary())
    assert (fit.aic, fit.calls) == (22, 1)


def test_a_summary_imports_no_heavy_library():
    code = (
        "import sys; from tests.results.fits import made; made({'a': 1}).summary().to_html();"
        "print(*{'statsmodels', 'scipy.stats', 'matplotlib', 'patsy'} & set(sys.modules))"
    )
    root = __file__.rpartition("tests")[0]
    assert not subprocess.check_output([sys.executable, "-c", code], cwd=root).strip()
