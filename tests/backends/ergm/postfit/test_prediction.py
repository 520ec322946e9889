"""Tie probabilities and marginal effects, against enumeration and statsmodels."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import netformula as nf
from tests.backends.ergm.postfit.fits import HIDDEN, SIX, STATISTICS, TIES, chances, six_fit

BITS = 1 << np.arange(15)
EVERY = np.arange(len(SIX.y))[:, None]
CHANGES = STATISTICS[EVERY | BITS] - STATISTICS[EVERY & ~BITS]  # by network, dyad and statistic


def assert_close(fit, exact, nsim=400, **options):
    """No average of probabilities varies more than that of the ties."""
    found = fit.predict(nsim=nsim, seed=1, **options)["probability"]
    assert np.all(abs(found - exact) <= 4 * np.sqrt(abs(exact * (1 - exact)) / nsim) + 1e-9)


def test_conditional_probabilities_are_exact():
    fit = six_fit()
    table = fit.predict()
    assert [*table] == ["source", "target", "probability"]
    np.testing.assert_array_equal(table[["source", "target"]], SIX.dyads)
    np.testing.assert_allclose(table["probability"], expit(CHANGES[SIX.index(TIES)] @ fit.theta))


def test_simulated_probabilities():
    assert_close(six_fit(), chances(six_fit()) @ SIX.bits, kind="simulated")


@pytest.mark.parametrize("misreport", [None, (0.03, 0.1)])
def test_probabilities_where_the_network_is_not_known(misreport):
    fit = six_fit(HIDDEN, misreport)
    given = chances(fit, given=True)
    assert_close(fit, given @ SIX.bits, kind="imputed")
    assert_close(fit, given @ expit(CHANGES @ fit.theta))
    hidden = (SIX.index(HIDDEN) & BITS) > 0
    assert_close(fit, (given @ SIX.bits)[hidden], pairs="unobserved")


def test_constraints_are_respected():
    bounded = six_fit(constraints="bd(maxout=4)").predict([(2, 4), (4, 2), (0, 4)])["probability"]
    assert bounded[0] == bounded[1] == 0 < bounded[2]
    fit = six_fit(constraints="edges")
    assert_close(fit, chances(fit, allowed=SIX.bits.sum(axis=1) == 7) @ SIX.bits)
    with pytest.raises(nf.NetformulaError, match="no conditional probability"):
        fit.predict(kind="conditional")
    blocked = nf.ergm("edges", SIX.network(TIES), "blocks('group', levels2=2)").fit().predict()
    assert blocked["probability"][[1, 2]].tolist() == [1, 0]


def test_chosen_pairs_and_chunks_of_a_large_network_keep_the_ids():
    graph = nx.relabel_nodes(nx.path_graph(9000), lambda k: f"p{k}")
    fit = nf.ergm("edges", graph).fit()
    with pytest.raises(nf.NetformulaError, match="chunksize"):
        fit.predict()
    chunk = next(fit.predict(chunksize=20_000))
    assert 0 < len(chunk) <= 20_000 and chunk["source"][0] == "p0"
    chosen = fit.predict([("p70", "p3")])
    assert chosen.iloc[0].tolist() == ["p70", "p3", pytest.approx(2 / 9000)]


def sparse_network(kind):
    rng = np.random.default_rng(1)
    graph = nx.gnm_random_graph(150, 130, seed=1, directed=kind == "directed")
    if kind == "two-mode":
        graph = nx.bipartite.gnmk_random_graph(60, 90, 130, seed=1)
    network = nf.Network.from_networkx(graph).with_nodes(team=rng.integers(3, size=150))
    earlier = np.concatenate([network.ties[::4], rng.integers([0, 60], [60, 150], (40, 2))])
    return network.with_covariates({"earlier": network.with_ties(earlier)})


@pytest.mark.parametrize("constraints", [None, "blocks('team', levels2=2)"])
@pytest.mark.parametrize(
    ("kind", "terms"),
    [
        ("undirected", "nodematch('team')"),
        ("undirected", "nodecov('team') + gwesp + gwdegree"),
        ("directed", "nodeicov('team') + mutual + gwesp + gwodegree"),
        ("two-mode", "b1cov('team') + gwb2degree"),
    ],
)
def test_classes_of_nodes_give_what_each_pair_does_by_itself(kind, terms, constraints):
    network = sparse_network(kind)
    model = nf.ergm(f"edges + edgecov('earlier') + {terms}", network, constraints)
    params = pd.Series(np.linspace(-3, 0.7, len(model.exog_names)), model.exog_names)
    fit = model.results_class(model, params, np.eye(len(params)), nobs=1, method="mple")
    table = fit.predict()
    assert len(table) == len(table.drop_duplicates(["source", "target"])) == network.n_dyads
    pd.testing.assert_frame_equal(table, fit.predict(table))
    pd.testing.assert_frame_equal(table, pd.concat(fit.predict(chunksize=6000)))


def test_chunks_add_up_to_the_whole():
    fit, options = six_fit(), {"kind": "simulated", "seed": 1, "nsim": 5}
    chunks = pd.concat(fit.predict(chunksize=6, **options))
    pd.testing.assert_frame_equal(chunks, fit.predict(**options))
    assert fit.predict("unobserved").empty and len(fit.predict("ties")) == 7


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(0, 9)], "not among the nodes"),
        ([(1, 1)], "to itself"),
        ((0, 1), "list of"),
        ("missing", "pairs must be"),
        (pd.DataFrame({"from": [0], "to": [1]}), "source"),
    ],
)
def test_bad_pairs(pairs, message):
    with pytest.raises(nf.NetformulaError, match=message):
        six_fit().predict(pairs)


@pytest.mark.parametrize("dummy", [False, True])
def test_marginal_effects_equal_those_of_a_logit(dummy):
    network = nf.datasets.florentine_marriage()
    fit = nf.ergm("edges + absdiff('wealth') + nodematch(~wealth > 40)", network).fit()
    wealth, (i, j) = network.nodes["wealth"].to_numpy(), np.triu_indices(16, 1)
    columns = np.column_stack([abs(wealth[i] - wealth[j]), (wealth[i] > 40) == (wealth[j] > 40)])
    logit = sm.Logit(network.adjacency()[i, j], sm.add_constant(columns)).fit(disp=False)
    ours, theirs = fit.get_margeff(dummy=dummy), logit.get_margeff(dummy=dummy)
    for name in "margeff", "margeff_se", "pvalues":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-5)
    np.testing.assert_allclose(fit.predict()["probability"], logit.predict(), rtol=1e-6)


@pytest.mark.parametrize(("unobserved", "tolerance"), [(None, 1e-6), (HIDDEN, 0.05)])
def test_marginal_effects_of_a_dependent_model(unobserved, tolerance):
    from statsmodels.tools.numdiff import approx_fprime

    fit = six_fit(unobserved)
    given = chances(fit, given=True)

    def effects(theta):
        p = expit(CHANGES[given > 0] @ theta)
        return theta[1:] * (given[given > 0] @ (p * (1 - p))).mean()

    gradient = approx_fprime(fit.theta, effects, centered=True)
    errors = np.sqrt(np.diag(gradient @ fit.cov_params().to_numpy() @ gradient.T))
    found = fit.get_margeff(nsim=100, seed=1)
    np.testing.assert_allclose(found.margeff, effects(fit.theta), rtol=tolerance)
    np.testing.assert_allclose(found.margeff_se, errors, rtol=tolerance)


def test_formation_and_persistence_are_averaged_over_their_own_dyads():
    waves = nf.datasets.sampson_waves()[:2]
    fit = nf.tergm("Form(~edges) + Persist(~edges)", waves).fit()
    p = expit(fit.params)
    np.testing.assert_allclose(fit.get_margeff().margeff, fit.params * p * (1 - p))


def test_a_model_of_edges_alone_has_no_effects():
    effects = nf.ergm("edges", SIX.network(TIES)).fit().get_margeff()
    assert effects.summary_frame().empty and "marginal" in str(effects)
