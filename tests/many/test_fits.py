"""Separate fits, and their meta-analysis."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import netformula as nf
from netformula.many.fits import ManyFits
from netformula.many.meta_analysis import Labels
from tests.backends.ergm.multiple.examples import random_network
from tests.shared import assert_rate

FORMULA = "edges + nodematch('sex')"


def combined(estimates, errors):
    """The meta-analysis of fits with these estimates, a row each."""
    names = [*"ab"][: np.shape(estimates)[1]]
    fits = [
        nf.Results(
            Labels("y", names, "y"), pd.Series(row, names), np.diag(se**2), nobs=9, method="ML"
        )
        for row, se in zip(estimates, errors, strict=True)
    ]
    return ManyFits(dict(enumerate(fits)), 0).meta_analysis()


@pytest.fixture(scope="module")
def many():
    rng = np.random.default_rng(0)
    networks = {f"${k}_": random_network(12, rng, density=0.1 * k) for k in range(1, 6)}
    some = networks["$2_"]
    sex = some.nodes["sex"].to_numpy()[some.ties]
    networks["apart"] = some.with_ties(some.ties[sex[:, 0] != sex[:, 1]])
    networks["boys"] = some.with_nodes(sex=["M"] * 12)
    return nf.fit_many({name: nf.ergm(FORMULA, net) for name, net in networks.items()}, seed=1)


def test_failures_are_kept_and_reported(many):
    assert len(many) == 7 and list(many.failures) == ["boys"]
    assert many.params.loc["boys"].isna().all()
    assert many.params.loc["$3_"].equals(nf.ergm(FORMULA, many["$3_"].model.network).fit().params)
    with pytest.raises(nf.EstimationError, match="nodematch.sex"):
        many["boys"]
    text = " ".join(repr(many).split())
    assert "No estimate for boys" in text and "nodematch.sex is infinite for apart" in text
    assert many.meta_analysis().heterogeneity["k"].tolist() == [6, 5]


def test_saved_tabled_and_shown(many, tmp_path):
    many.save(tmp_path / "many")
    again = nf.load(tmp_path / "many")
    assert repr(again) == repr(many) and again["$1_"].simulate(seed=1) == many["$1_"].simulate(
        seed=1
    )
    many.meta_analysis().save(tmp_path / "meta")
    meta = nf.load(tmp_path / "meta")
    assert meta._repr_html_() == many._repr_html_() and "Heterogeneity" in meta._repr_html_()
    assert "Meta-analysis of MLE" in str(nf.table([meta, many["$1_"]]))


def test_forest_plot(many):
    figure = many.plot("nodematch.sex")
    (ax,) = figure.axes
    assert [text.get_text() for text in ax.texts] == ["−∞", "failed"]
    np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 0], many.params.iloc[:5, 1])
    corners = ax.patches[0].get_xy()[:, 0]
    np.testing.assert_allclose(corners[[0, 2]], many.meta_analysis().conf_int().iloc[1])
    figure.canvas.draw()
    plt.close(figure)


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_against_the_definitions(scale):
    y, se = np.array([0.1, 0.9, -0.4, 1.6, 0.5]), np.array([0.2, 0.3, 0.5, 0.4, 0.1])

    def q(tau):
        weights = 1 / (se**2 + tau**2)
        return weights @ (y - np.average(y, weights=weights)) ** 2

    tau = optimize.brentq(lambda tau: q(tau) - 4, 0, 9)
    weights = 1 / (se**2 + tau**2)
    mean, error = np.average(y, weights=weights), weights.sum() ** -0.5
    meta = combined(y[:, None] * scale, se[:, None] * scale)
    expected = [5, tau * scale, 1 - 4 / q(0), q(0), stats.chi2.sf(q(0), 4)]
    np.testing.assert_allclose(meta.heterogeneity.loc["a"], expected, rtol=1e-4)
    interval = stats.t.interval(0.95, 4, mean, error)
    np.testing.assert_allclose(meta.conf_int().loc["a"] / scale, interval, rtol=1e-4)
    pvalues = [meta.pvalues.item(), meta.t_test("a = 0").pvalue, meta.wald_test("a = 0").pvalue]
    np.testing.assert_allclose(pvalues, 2 * stats.t.sf(mean / error, 4), rtol=1e-4)


def test_equal_errors_give_hotellings_test():
    y = np.random.default_rng(0).multivariate_normal([1, 0], [[4, 3], [3, 4]], 9)
    test = combined(y, np.full((9, 2), 0.1)).wald_test("a = 0, b = 0")
    squared = 9 * y.mean(axis=0) @ np.linalg.solve(np.cov(y.T), y.mean(axis=0))
    assert test.pvalue == pytest.approx(stats.f.sf(squared * 7 / 16, 2, 7), rel=1e-4)


def test_estimates_that_agree_have_no_heterogeneity():
    meta = combined(np.ones((4, 1)), np.ones((4, 1)))
    assert meta.heterogeneity.loc["a"].tolist() == [4, 0, 0, 0, 1]
    assert (meta.params.item(), meta.bse.item()) == (1, 0.5)


@pytest.mark.slow
def test_intervals_cover():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        errors = rng.uniform(0.1, 0.5, (8, 1))
        lower, upper = combined(rng.normal(1, np.hypot(errors, 0.5)), errors).conf_int().loc["a"]
        covered += lower < 1 < upper
    assert_rate(covered, 300, 0.95)


def test_offsets_options_and_uneven_coefficients():
    monks = nf.datasets.sampson_waves()
    formulas = ["offset(edges) + mutual"] * 2 + ["offset(edges) + mutual + ttriple"]
    models = (nf.ergm(f, net, offset=-2) for f, net in zip(formulas, monks, strict=True))
    meta = nf.fit_many(models, method="mple").meta_analysis()
    assert meta.status.tolist()[0] == "offset" and meta.params.iloc[0] == -2
    assert np.isnan(meta.params["ttriple"]) and "MPLE" in meta.method
    assert "Not every model has ttriple" in str(meta.summary())


def test_too_few_fits():
    many = nf.fit_many([nf.ergm("edges + meandeg", nf.datasets.sampson())])
    assert "0 of 1" in repr(many) and "meandeg" in many._repr_html_()
    with pytest.raises(nf.EstimationError, match="at least two fits"):
        many.plot()


def test_bad_arguments():
    model = nf.ergm("edges", nf.datasets.sampson())
    for models, options, words in [
        (model, {}, "list or a dict of models"),
        ([], {}, "list or a dict of models"),
        ([model, model.fit()], {}, r"models\[1\] is a ERGMResults"),
        ([model], {"metod": "mple"}, "not metod"),
        ([model], {"method": "best"}, "method must be"),
        ([model], {"n_jobs": 0}, "n_jobs must be"),
    ]:
        with pytest.raises(nf.NetformulaError, match=words):
            nf.fit_many(models, **options)
