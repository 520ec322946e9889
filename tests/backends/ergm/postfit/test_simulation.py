"""Simulated and imputed networks, against enumeration."""

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.ergm.mixing import effective_size
from tests.backends.ergm.postfit.fits import (
    HIDDEN,
    SIX,
    STATISTICS,
    assert_mean,
    chances,
    monks_fit,
    six_fit,
)


def test_draws_follow_the_model():
    fit = six_fit()
    table = fit.simulate(2000, seed=1, output="statistics", monitor="edges + triangle")
    assert [*table] == [*fit.params.index, "triangle"]
    assert_mean(table, np.column_stack([STATISTICS, SIX.statistic("triangle")]), chances(fit))


def test_draws_at_the_estimate_are_centred_on_the_data_and_nearly_independent():
    fit = monks_fit()
    table = fit.simulate(2000, seed=1, output="statistics")
    observed = nf.statistics(fit.formula, fit.model.network)
    # The estimate's own Monte Carlo error is at most 0.05 standard deviations.
    assert (abs(table.mean() - observed) < 4 * np.hypot(0.05, 2000**-0.5) * table.std()).all()
    assert effective_size(table.to_numpy()[None]).min() > 0.7 * len(table)


def test_networks_and_statistics_of_one_seed_are_the_same_draws():
    fit = monks_fit()
    table = fit.simulate(5, seed=3, output="statistics")
    counted = [nf.statistics(fit.formula, network) for network in fit.simulate(5, seed=3)]
    np.testing.assert_allclose(table, counted)
    assert not table.equals(fit.simulate(5, seed=4, output="statistics"))


def test_the_burn_in_forgets_a_start_far_from_the_model():
    model = nf.ergm("edges + mutual", nf.datasets.sampson().with_ties([]))
    firsts = [
        model.simulate({"mutual": 3, "edges": -1}, seed=seed)[0].n_edges for seed in range(20)
    ]
    pair = np.array([1, 2 * np.exp(-1), np.exp(1)])
    assert_mean(np.repeat(firsts, 153) / 153, np.arange(3), pair / pair.sum())


@pytest.mark.parametrize(("unobserved", "misreport"), [(HIDDEN, None), (HIDDEN, (0.03, 0.1))])
def test_imputations_follow_the_model_given_the_data(unobserved, misreport):
    fit = six_fit(unobserved, misreport)
    networks = fit.impute(800, seed=1)
    assert not len(networks[0].unobserved)
    pd.testing.assert_frame_equal(networks[0].nodes, fit.model.network.nodes)
    drawn, values = [SIX.index(net.ties) for net in networks], np.hstack([SIX.bits, STATISTICS])
    assert_mean(values[drawn], values, chances(fit, given=True))


def test_a_complete_network_is_its_own_imputation():
    assert six_fit().impute(2, seed=1) == [six_fit().model.network] * 2


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        ([1, 2], {}, "a number for each of"),
        ({"edge": 1}, {}, "Did you mean 'edges'"),
        ({"edges": 1}, {}, "lacks a value"),
        ([0, np.nan, 0], {}, "no number for"),
        ([0, 0, 0], {"nsim": 0}, "nsim must be"),
        ([0, 0, 0], {"nsim": 10**9, "output": "statistics"}, "GB"),
        ([0, 0, 0], {"output": "stats"}, "output must be"),
        ([0, 0, 0], {"monitor": "triangle"}, "monitor adds columns"),
    ],
)
def test_bad_arguments(params, options, message):
    with pytest.raises(nf.NetformulaError, match=message):
        six_fit().model.simulate(params, **options)


def test_update_keeps_the_data_and_options_and_reads_new_variables():
    monks = nf.datasets.sampson()
    model, earlier = (
        nf.ergm("edges + mutual", monks, "bd(maxout=6)"),
        nf.datasets.sampson_waves()[0],
    )
    updated = model.update("- mutual + edgecov(earlier)")
    assert updated.formula == "edges + edgecov(earlier)" and updated.network is monks
    assert (updated.constraints, updated.variables) == ("bd(maxout=6)", {"earlier": earlier})
    assert model.update("+ offset(triangle)", offset=0.1, constraints=None).constraints is None
    assert model.exog_names == ["edges", "mutual"]
    with pytest.raises(nf.NetformulaError, match="Did you mean 'constraints'"):
        model.update(constraint="edges")
