"""Goodness of fit, against enumeration and R."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.ergm.postfit.gof import goodness_of_fit
from netformula.backends.ergm.postfit.gof_results import GoodnessOfFit
from tests.backends.ergm.postfit.fits import (
    HIDDEN,
    SIX,
    STATISTICS,
    assert_mean,
    chances,
    monks_fit,
    six_fit,
)
from tests.shared import assert_rate

DEGREES = (SIX.y.sum(axis=2)[..., None] == np.arange(6)).sum(axis=1)


def by_degree(frame):
    return frame.reindex(columns=range(6), fill_value=0)


def test_the_observed_values_are_those_of_r():
    tables = monks_fit().gof(seed=1, nsim=2).tables
    seen = {name: table["observed"][table["observed"] > 0] for name, table in tables.items()}
    assert seen["odegree"].to_dict() == {3: 1, 4: 5, 5: 7, 6: 5}
    assert seen["espartners"].to_dict() == dict(enumerate([19, 23, 20, 14, 11, 1]))
    assert seen["dspartners"].to_dict() == dict(enumerate([101, 96, 63, 30, 14, 2]))
    assert seen["distance"].to_dict() == {1: 88, 2: 136, 3: 77, 4: 5}
    assert seen["triadcensus"][["003", "021D", "111U", "300"]].tolist() == [167, 12, 34, 8]


def test_simulated_counts_and_p_values_are_those_of_enumeration():
    fit = six_fit()
    gof, p = fit.gof(seed=1, statistics=["degree", "triangle", "model"], nsim=1500), chances(fit)
    assert_mean(by_degree(gof.simulated["degree"]), DEGREES, p)
    assert_mean(gof.simulated["model"], STATISTICS, p)
    triangles = SIX.statistic("triangle")
    exact = min(2 * p[triangles <= 1].sum(), 2 * p[triangles >= 1].sum(), 1)
    assert gof.tables["triangle"]["pvalue"].item() == pytest.approx(exact, abs=4 / 1500**0.5)
    isolated, twos = DEGREES[:, 0], DEGREES[:, 2]
    exact = [2 * min(p[isolated <= 0].sum(), 0.5), 2 * p[twos >= 3].sum()]
    np.testing.assert_allclose(gof.tables["degree"]["pvalue"][[0, 2]], exact, atol=4 / 1500**0.5)


@pytest.mark.parametrize("misreport", [None, (0.03, 0.1)])
def test_what_was_not_observed_is_imputed(misreport):
    fit = six_fit(HIDDEN, misreport)
    gof = fit.gof(seed=1, statistics="degree", nsim=800)
    assert_mean(by_degree(gof.observed["degree"]), DEGREES, chances(fit, given=True))
    assert_mean(by_degree(gof.simulated["degree"]), DEGREES, chances(fit))
    assert "imputed" in str(gof)


def test_a_mask_hides_the_same_dyads_in_the_simulations():
    fit = six_fit(HIDDEN)
    gof = fit.gof(seed=1, statistics="model", nsim=600, unobserved="mask")
    masked = np.arange(len(SIX.y)) & ~SIX.index(HIDDEN)
    assert_mean(gof.simulated["model"], STATISTICS[masked], chances(fit))
    observed = nf.statistics(fit.formula, fit.model.network)
    np.testing.assert_allclose(gof.tables["model"]["observed"], observed)


def test_pooled_counts_are_sums_over_networks_of_any_size():
    networks = [nf.datasets.florentine_marriage(), nf.datasets.karate()]
    pooled, *each = (nf.ergm("edges", data).fit().gof(1, nsim=5) for data in [networks, *networks])
    for name, table in pooled.tables.items():
        total = pd.concat([gof.tables[name]["observed"] for gof in each]).groupby(level=0).sum()
        assert table["observed"][lambda x: x > 0].to_dict() == total[total > 0].to_dict()
    assert pooled.tables["distance"].index[-1] == np.inf


def test_a_model_without_closure_is_found_out():
    gof = nf.ergm("edges", nf.datasets.kapferer()).fit().gof(seed=1)
    assert gof.overall["espartners"] == 1 / 101 and gof.overall["model"] > 0.5
    assert "differ from the simulations in: degree, espartners" in str(gof)


def test_rounding_in_a_constant_statistic_is_no_misfit():
    noisy = pd.DataFrame({"x": 7.3 + 1e-13 * np.arange(1, 51)})
    gof = GoodnessOfFit({"model": pd.DataFrame({"x": [7.3]})}, {"model": noisy})
    assert gof.tables["model"]["pvalue"].item() == gof.overall.item() == 1


def test_the_plot_draws_the_observed_counts():
    gof = six_fit().gof(seed=1, statistics="degree + distance + kstar(2:3)", nsim=20)
    figure = gof.plot()
    titles = [ax.get_title() for ax in figure.axes]
    assert titles == ["Degree", "Geodesic distance", "kstar(2:3)"]
    assert figure.axes[0].lines[0].get_ydata()[:5].tolist() == [0, 1, 3, 1, 1]
    plt.close(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statistics": "idegree"}, "does not apply to this undirected"),
        ({"statistics": "distances"}, "Did you mean 'distance'"),
        ({"statistics": []}, "empty"),
        ({"nsim": 1}, "nsim must be"),
        ({"unobserved": "drop"}, "unobserved must be"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(nf.NetformulaError, match=message):
        six_fit().gof(**options)


@pytest.mark.slow
def test_overall_p_values_hold_their_level_under_the_true_model():
    model, theta = nf.ergm("edges + gwesp", nf.datasets.karate()), np.array([-2.8, 0.4])
    pvalues = pd.DataFrame(
        goodness_of_fit(model.with_data(network), theta, nsim=19, seed=seed).overall
        for seed, network in enumerate(model.simulate(theta, 200, seed=1))
    )
    for name in pvalues:
        assert_rate((pvalues[name] <= 0.1).sum(), 200, 0.1)
