"""Each move and each constraint, against the exact distribution over all small networks."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chi2

import netformula as nf
from netformula.backends.ergm.observation import given_data
from netformula.backends.ergm.sampler import proposal
from netformula.backends.ergm.sampler.chains import Sampler
from tests.backends.ergm.enumeration import GROUP, Universe

UNDIRECTED, DIRECTED, TWO_MODE = Universe(5), Universe(4, directed=True), Universe(6, n_first=3)
SIX = Universe(6)
CASES = {
    UNDIRECTED: ("edges + nodematch('group') + gwesp", [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)]),
    SIX: ("edges + nodematch('group') + gwesp", [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5)]),
    DIRECTED: ("edges + mutual + gwesp", [(0, 1), (1, 2), (2, 0), (3, 0), (1, 3)]),
    TWO_MODE: ("edges + nodecov('x') + gwb1dsp(0.5)", [(0, 3), (0, 4), (1, 4), (2, 5)]),
}
THETA = np.array([-0.9, 0.7, 0.4])


def assert_samples(universe, part, theta, log_weights, n_draws=6000):
    """The chain stays in the support, covers it, and passes a chi-squared test on it."""
    sampler, stop = Sampler(part, np.random.SeedSequence(1), 1), np.zeros(1, dtype=int)
    sampler.tune(np.array(theta, dtype=float))
    visits = np.zeros(len(log_weights))
    for _ in range(n_draws):
        sampler.run(0, 1, 15, stop)
        visits[universe.index(sampler.ties(0))] += 1
    expected = n_draws * softmax(log_weights)
    assert np.count_nonzero(expected) > 1
    assert not visits[expected == 0].any()
    assert visits[expected > 15].all()
    # Rare networks are pooled, by rank, into cells that expect about ten visits.
    order = np.argsort(expected)[np.sum(expected == 0) :]
    cells = np.unique(np.cumsum(expected[order]) // 10, return_inverse=True)[1]
    seen, wanted = np.bincount(cells, visits[order]), np.bincount(cells, expected[order])
    assert chi2.sf(np.sum((seen - wanted) ** 2 / wanted), len(seen) - 1) > 1e-4


def check(universe, constraints=None, allowed=True, unobserved=None):
    formula, ties = CASES[universe]
    model = nf.ergm(formula, universe.network(ties, unobserved), constraints)
    weights = np.where(allowed, universe.statistics(formula) @ THETA, -np.inf)
    assert_samples(universe, model.parts[0], THETA, weights)


def as_observed(universe, values):
    values = values.reshape(len(values), -1)
    return (values == values[universe.index(CASES[universe][1])]).all(axis=1)


@pytest.mark.parametrize("universe", [UNDIRECTED, DIRECTED, TWO_MODE])
def test_free_networks(universe):
    check(universe)


def test_coarse_strata_are_corrected_for(monkeypatch):
    monkeypatch.setattr(proposal, "most_strata", lambda network: 4)
    formula, theta = "edges + nodecov('x') + gwesp", [-0.9, 1.1, 0.4]
    model = nf.ergm(formula, UNDIRECTED.network(CASES[UNDIRECTED][1]))
    assert not proposal.Strata(model.parts[0]).proposal.tabulated
    assert_samples(UNDIRECTED, model.parts[0], theta, UNDIRECTED.statistics(formula) @ theta)


def test_dense_networks():
    formula, theta = "edges + nodecov('x') + triangle", [2.0, 1.0, -0.6]
    model = nf.ergm(formula, UNDIRECTED.network(CASES[UNDIRECTED][1]))
    assert_samples(UNDIRECTED, model.parts[0], theta, UNDIRECTED.statistics(formula) @ theta)


@pytest.mark.parametrize(
    ("universe", "constraints", "held"),
    [
        (UNDIRECTED, "edges", lambda y: y.sum(axis=(1, 2))),
        (DIRECTED, "edges", lambda y: y.sum(axis=(1, 2))),
        (TWO_MODE, "edges", lambda y: y.sum(axis=(1, 2))),
        (SIX, "degrees", lambda y: y.sum(axis=2)),
        (TWO_MODE, "degrees", lambda y: y.sum(axis=2)),
        (DIRECTED, "degrees", lambda y: np.hstack([y.sum(axis=1), y.sum(axis=2)])),
        (DIRECTED, "odegrees + idegrees", lambda y: np.hstack([y.sum(axis=1), y.sum(axis=2)])),
        (DIRECTED, "odegrees", lambda y: y.sum(axis=2)),
        (DIRECTED, "~idegrees", lambda y: y.sum(axis=1)),
        (TWO_MODE, "b1degrees", lambda y: y[:, :3].sum(axis=2)),
        (TWO_MODE, "b2degrees", lambda y: y[:, 3:].sum(axis=2)),
        (UNDIRECTED, "blocks('group', levels2=2)", lambda y: y[:, [0, 1, 4]][:, :, [2, 3]]),
        (
            UNDIRECTED,
            "Dyads(fix=~nodematch('group'))",
            lambda y: y * (GROUP[:5, None] == GROUP[:5]),
        ),
        (DIRECTED, "Dyads(vary=~nodematch('group'))", lambda y: y * (GROUP[:4, None] != GROUP[:4])),
        (DIRECTED, "fixedas(present=cbind(1, 2), absent=cbind(2, 1))", lambda y: y[:, :2, :2]),
        (UNDIRECTED, "fixallbut(cbind(c(1, 1, 2), c(2, 5, 5)))", lambda y: y[:, 2:4]),
        (
            SIX,
            "degrees + fixedas(cbind(c(1, 2), c(2, 6)))",
            lambda y: np.column_stack([y.sum(axis=2), y[:, 0, 1], y[:, 1, 5]]),
        ),
        (
            UNDIRECTED,
            "edges + Dyads(fix=~nodematch('group'))",
            lambda y: np.column_stack([y.sum(axis=(1, 2)), y[:, [0, 0, 1, 2], [1, 4, 4, 3]]]),
        ),
    ],
)
def test_constraints_that_hold_something_as_observed(universe, constraints, held):
    check(universe, constraints, as_observed(universe, held(universe.y)))


@pytest.mark.parametrize(
    ("universe", "constraints", "allowed"),
    [
        (UNDIRECTED, "bd(maxout=3)", lambda y: y.sum(axis=2) <= 3),
        (TWO_MODE, "bd(maxout=2, minout=1)", lambda y: np.isin(y.sum(axis=2), [1, 2])),
        (DIRECTED, "bd(maxout=2, minin=1)", lambda y: (y.sum(axis=2) <= 2) & (y.sum(axis=1) >= 1)),
        (
            DIRECTED,
            "bd(minout=c(1, 2, 1, 1), maxout=c(1, 2, 1, NA))",
            lambda y: (y.sum(axis=2) >= [1, 2, 1, 1]) & (y.sum(axis=2) <= [1, 2, 1, 9]),
        ),
        (DIRECTED, "bd('group', maxout=c(1, 2))", lambda y: y[:, :, :2].sum(axis=2) <= 1),
        (
            UNDIRECTED,
            "bd(maxout=3) + edges",
            lambda y: (y.sum(axis=2) <= 3) & (y.sum(axis=(1, 2)) == 10)[:, None],
        ),
    ],
)
def test_bounded_degrees(universe, constraints, allowed):
    check(universe, constraints, allowed(universe.y).all(axis=1))


def test_blocks_on_the_diagonal():
    formula = CASES[SIX][0]
    model = nf.ergm(formula, SIX.network([(0, 1), (2, 3)]), "blockdiag('group')")
    between = SIX.over_ties(GROUP[:6, None] != GROUP[:6])
    weights = np.where(between == 0, SIX.statistics(formula) @ THETA, -np.inf)
    assert_samples(SIX, model.parts[0], THETA, weights)


def test_a_directed_triangle_is_reversed_under_fixed_degrees():
    model = nf.ergm("mutual", DIRECTED.network([(0, 1), (1, 2), (2, 0)]), "degrees")
    degrees = np.hstack([DIRECTED.y.sum(axis=1), DIRECTED.y.sum(axis=2)])
    allowed = (degrees == [1, 1, 1, 0] * 2).all(axis=1)
    assert allowed.sum() == 2
    assert_samples(DIRECTED, model.parts[0], [0.0], np.where(allowed, 0, -np.inf), n_draws=1000)


def test_chains_step_over_an_infinite_coefficient():
    formula = "edges + degree(2)"
    model = nf.ergm(formula, UNDIRECTED.network([(0, 1)]))
    edges, forbidden = UNDIRECTED.statistics(formula).T
    # Stars lie two toggles from the start. Networks of six ties or more lie three from any sparser
    # one, and are seldom reached: a stated limit.
    weights = np.where((forbidden == 0) & (edges < 6), -0.3 * edges, -np.inf)
    sampler, stop = Sampler(model.parts[0], np.random.SeedSequence(1), 1), np.zeros(1, dtype=int)
    sampler.tune(np.array([-0.3, -np.inf]))
    draws = sampler.run(0, 2000, 100, stop)
    assert not draws[:, 1].any()
    mean, draws = softmax(weights) @ edges, draws[draws[:, 0] < 6]
    assert {3, 4} <= set(draws[:, 0])
    assert abs(draws[:, 0].mean() - mean) < 5 * draws[:, 0].std() / np.sqrt(len(draws))


@pytest.mark.parametrize(
    ("constraints", "held"),
    [("edges", lambda y: y.sum(axis=(1, 2))), ("odegrees", lambda y: y.sum(axis=2))],
)
def test_held_counts_are_over_the_observed_dyads(constraints, held):
    observed = DIRECTED.y.copy()
    observed[:, [0, 2], [2, 3]] = 0
    check(DIRECTED, constraints, as_observed(DIRECTED, held(observed)), [(0, 2), (2, 3)])


@pytest.mark.parametrize("misreport", [None, (0.1, 0.2), (0, 0.3), (0.2, 0)])
def test_the_true_network_given_the_data(misreport):
    formula, ties = CASES[DIRECTED]
    network = DIRECTED.network(ties, [(0, 2), (2, 1), (2, 3), (3, 1)])
    part = given_data(nf.ergm(formula, network, misreport=misreport).parts[0])
    weights = DIRECTED.statistics(formula) @ THETA + DIRECTED.evidence(network, misreport or (0, 0))
    assert_samples(DIRECTED, part, THETA, weights)


@pytest.mark.parametrize(("n_nodes", "directed"), [(40, True), (300, False), (5000, True)])
def test_running_totals_equal_a_fresh_count_as_the_graph_grows(n_nodes, directed):
    # The sizes cover each way to look up a tie, and the growth repacks and rebuilds the pool.
    empty = Universe(2, directed).network([])
    network = nf.Network.from_edges(
        empty.edges,
        empty.nodes[["id"]].reindex(range(n_nodes)).assign(id=range(n_nodes)),
        directed=directed,
    )
    formula = "edges + gwesp(0.3)"
    sampler = Sampler(nf.ergm(formula, network).parts[0], np.random.SeedSequence(2), 1)
    sampler.tune(np.array([np.log(12 / n_nodes), 0.05]))
    draws = sampler.run(0, 2, 12, np.zeros(1, dtype=int))
    drawn = network.with_ties(sampler.ties(0))
    y = drawn.adjacency()
    partners = (y @ y).multiply(y).data
    weighted = np.exp(0.3) * (1 - (1 - np.exp(-0.3)) ** partners)
    assert drawn.n_edges > 3 * n_nodes
    np.testing.assert_allclose(draws[-1], [drawn.n_edges, weighted.sum() / (2 - directed)])
