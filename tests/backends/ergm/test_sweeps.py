"""What a sweep adds to plain toggles: its order, thinned proposals, hubs and large networks."""

import networkx as nx
import numba
import numpy as np
import pytest
from scipy.special import softmax

import netformula as nf
from netformula.backends.ergm import graph
from netformula.backends.ergm.mcmle import Search
from netformula.backends.ergm.mixing import variance_of_mean
from netformula.backends.ergm.sampler import chains
from netformula.backends.ergm.sampler.agenda import empty_agenda, note, take
from netformula.backends.ergm.sampler.chains import Sampler
from netformula.backends.ergm.sampler.ensemble import Ensemble
from tests.backends.ergm.enumeration import Universe

STOP = np.zeros(1, dtype=int)


def draws_of(formula, network, theta, n_draws, seed=1):
    sampler = Sampler(nf.ergm(formula, network).parts[0], np.random.SeedSequence(seed), 1)
    sampler.tune(np.array(theta, dtype=float))
    sampler.run(0, 1, 20, STOP)
    return sampler.run(0, n_draws, 1, STOP)


@pytest.mark.parametrize("hub", [1, 32])
@pytest.mark.parametrize(
    ("universe", "formula", "theta"),
    [
        (Universe(6), "edges + nodecov('x') + gwesp + kstar(2)", [-3, 0.7, 1.1, 0.05]),
        (Universe(6), "edges + nodecov('x') + triangle + kstar(2)", [1.5, 0.5, 0.5, -0.5]),
        (Universe(4, directed=True), "edges + nodeicov('x') + mutual + gwesp", [-3, 0.5, 2, 1]),
        (Universe(4, directed=True), "edges + ctriple + ostar(2)", [-2, 2.5, 0.3]),
        (Universe(4, directed=True), "edges + mutual + ostar(2)", [-3.5, 4, 0.3]),
        (Universe(7, n_first=3), "edges + nodecov('x') + gwb1dsp(0.5)", [-2, 0.3, 0.4]),
    ],
)
def test_single_sweeps_keep_the_exact_moments(universe, formula, theta, hub, monkeypatch):
    monkeypatch.setattr(chains, "HUB_DEGREE", hub)
    exact = universe.statistics(formula)
    draws = draws_of(formula, universe.network([]), theta, 200_000)
    draws, exact = (np.hstack([values, values**2]) for values in (draws, exact))
    wanted = softmax(exact[:, : len(theta)] @ theta) @ exact
    assert (abs(draws.mean(axis=0) - wanted) < 4 * np.sqrt(variance_of_mean(draws[None]))).all()


def test_mutual_dyads_of_a_large_network_follow_their_closed_form():
    n_nodes, theta = 9000, np.array([-9.5, 8.5])
    draws = draws_of("edges + mutual", nx.empty_graph(n_nodes, nx.DiGraph), theta, 300)
    states = np.array([[0, 0], [1, 0], [1, 0], [2, 1]])
    wanted = n_nodes * (n_nodes - 1) / 2 * softmax(states @ theta) @ states
    assert (abs(draws.mean(axis=0) - wanted) < 4 * np.sqrt(variance_of_mean(draws[None]))).all()


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_a_chain_is_the_same_without_the_bit_matrix(kind, monkeypatch):
    arguments = "edges + gwesp(0.5) + gwdsp(0.5)", nx.empty_graph(90, kind), [-2.2, 0.3, -0.05], 50
    with_bits = draws_of(*arguments)
    monkeypatch.setattr(graph, "_MOST_NODES_WITH_BITS", 0)
    np.testing.assert_allclose(draws_of(*arguments), with_bits)


@numba.njit
def drained(agenda, nodes, wanted):
    for node, is_wanted in zip(nodes, wanted):  # noqa: B905
        note(agenda, node, 1, is_wanted)
    taken = [take(agenda, 0)]
    while taken[-1][0] >= 0:
        taken.append(take(agenda, taken[-1][0]))
    return taken[:-1]


@pytest.mark.parametrize("n_nodes", [3, 64, 65, 4096, 30_000])
def test_an_agenda_gives_its_partners_in_order(n_nodes):
    rng, agenda = np.random.default_rng(n_nodes), empty_agenda(n_nodes)
    for _ in range(3):
        nodes = np.append(rng.integers(n_nodes, size=200), n_nodes - 1)
        wanted = rng.random(201) < 0.7
        expected = zip(*np.unique(nodes[wanted], return_counts=True), strict=True)
        assert drained(agenda, nodes, wanted) == list(expected)


def test_rates_learned_where_no_tie_forms_do_not_freeze_a_chain():
    part = nf.ergm("edges + kstar(1)", nx.path_graph(30)).parts[0]
    sampler = Sampler(part, np.random.SeedSequence(1), 1)
    sampler.tune(np.array([-3.0, -20.0]))
    assert not sampler.run(0, 1, 2000, STOP).any()
    sampler.tune(np.array([-3.0, 0.0]))
    edges = sampler.run(0, 3000, 1, STOP)[1000:, 0]
    assert abs(edges.mean() - 435 / (1 + np.exp(3))) < 0.5


def test_a_restored_chain_counts_as_a_new_one():
    formula = "edges + F(~gwesp + isolates, ~nodematch('group')) + mutual"
    monks = nf.datasets.sampson()
    part = nf.ergm(formula, monks, "fixedas(cbind(c(1, 2), c(2, 1)))").parts[0]
    sampler, theta = Sampler(part, np.random.SeedSequence(1), 1), np.array([-2, 0.5, 0, 1.0])
    observed = sampler.states()
    for _ in range(3):
        sampler.tune(theta)
        np.testing.assert_allclose(sampler.run(0, 1, 0, STOP)[0], nf.statistics(formula, monks))
        moved = sampler.run(0, 1, 5, STOP)[0]
        np.testing.assert_allclose(moved, nf.statistics(formula, monks.with_ties(sampler.ties(0))))
        sampler.restore(observed)


def test_the_search_steps_back_from_a_burst_that_its_step_does_not_explain():
    visited = []

    class Bursting(Ensemble):
        def draw(self, theta, *arguments):
            visited.append(theta)
            sample = super().draw(theta, *arguments)
            if len(visited) == 2:
                step = visited[1] - visited[0]
                sample.free[0] += 1000 * np.array([step[1], -step[0]])
            return sample

    parts = nf.ergm("edges + mutual", nf.datasets.sampson()).parts
    search = Search(Bursting(parts, np.random.SeedSequence(1)))
    estimate = search.run(np.array([-0.9, 0.0]), np.ones(2, bool))
    np.testing.assert_allclose(visited[2] - visited[0], (visited[1] - visited[0]) / 3)
    # 93 null, 32 asymmetric and 28 mutual pairs.
    np.testing.assert_allclose(estimate.theta, np.log([16 / 93, 28 * 93 / 16**2]), atol=0.06)
