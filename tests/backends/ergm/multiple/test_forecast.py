"""Waves after the last."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import netformula as nf
from tests.backends.ergm.multiple.examples import random_network

MONKS = nf.datasets.sampson_waves()


def as_matrix(table, network):
    matrix = np.zeros((network.n_nodes,) * 2)
    matrix[network.positions(table["source"]), network.positions(table["target"])] = table[
        "probability"
    ]
    return matrix


def test_counts_follow_the_markov_chain_of_a_dyad():
    model = nf.tergm("Form(~edges, ~.Time) + Persist(~edges)", MONKS, times=[0, 1, 3])
    paths = model.forecast([-1, -0.2, 0.5], steps=3, nsim=40, seed=1)
    counts, chance = np.array([[w.n_edges for w in path] for path in paths]), 56 / 306
    for step, time in enumerate([5, 7, 9]):
        chance = chance * expit(0.5) + (1 - chance) * expit(-1 - 0.2 * time)
        error = np.sqrt(306 * chance * (1 - chance) / 40)
        assert abs(counts[:, step].mean() - 306 * chance) < 3.5 * error


def test_each_wave_is_drawn_given_the_ones_before():
    model = nf.tergm("edges + memory(lag=2)", MONKS)
    (path,) = model.forecast([0, 30], steps=4, seed=1)
    assert path == [*MONKS[1:], *MONKS[1:]]
    table = model.forecast([0, 30], steps=2, nsim=2, seed=1, output="statistics")
    assert table.loc[1].to_numpy().tolist() == [[57, 57], [56, 56]]


def test_independent_predictions_are_exact():
    fit = nf.tergm("Form(~edges) + Persist(~edges)", MONKS[:2]).fit()
    form, persist = expit(fit.params)
    expected = np.where(MONKS[1].adjacency().toarray(), persist, form) * (1 - np.eye(18))
    np.testing.assert_allclose(as_matrix(fit.predict_next(), MONKS[1]), expected)
    assert len(fit.predict_next([("Basil", "Elias")])) == 1


def test_dependent_predictions_against_the_four_states_of_a_pair():
    fit = nf.tergm("Form(~edges + mutual) + Persist(~edges + mutual)", MONKS).fit("mple")
    there = MONKS[2].adjacency().toarray()
    weights = [
        np.tensordot(fit.params, [f + g, f * g, p + q, p * q], 1)
        for out, back in [(0, 0), (0, 1), (1, 0), (1, 1)]
        for f, g in [(np.maximum(there, out), np.maximum(there.T, back))]
        for p, q in [(there * out, there.T * back)]
    ]
    expected = softmax(weights, axis=0)[2:].sum(axis=0) * (1 - np.eye(18))
    found = as_matrix(fit.predict_next(nsim=400, seed=1), MONKS[2])
    np.testing.assert_allclose(found, expected, atol=0.025)


def test_like_gives_the_nodes_and_attributes_but_not_the_ties():
    fit = nf.tergm("edges + nodematch('group3') + memory", MONKS[:2]).fit()
    like = MONKS[2].subnetwork(range(3, 18)).with_nodes(group3=["Loyal"] * 15)
    table = fit.predict_next(like=like)
    assert table.equals(fit.predict_next(like=like.with_ties([])))
    edges, match, memory = fit.params
    assert len(table) == 15 * 14
    assert sorted(set(table["probability"])) == pytest.approx(
        expit(edges + match + memory * np.array([-1, 1]))
    )


def test_constraints_hold_in_new_waves():
    model = nf.tergm("Persist(~edges)", MONKS, "odegrees")
    for wave in model.forecast([1], steps=2, seed=1)[0]:
        assert wave != MONKS[2]
        np.testing.assert_array_equal(wave.ties[:, 0], MONKS[2].ties[:, 0])


@pytest.mark.parametrize("lm", ["~0 + factor(.TimeID)", "~I(.Time - mean(.Time))"])
def test_a_trend_that_does_not_extend_is_refused(lm):
    with pytest.raises(nf.FormulaError, match="does not extend"):
        nf.tergm(f"Form(~edges, {lm})", MONKS).forecast([0, 0])


def test_bad_arguments():
    model = nf.tergm("edges", MONKS)
    loose = random_network(4, np.random.default_rng(0), directed=False)
    for options, words in [
        ({"steps": 0}, "steps must be"),
        ({"steps": 10**9}, "limit"),
        ({"like": loose}, "waves are directed"),
    ]:
        with pytest.raises(nf.NetformulaError, match=words):
            model.forecast([0], **options)


@pytest.mark.parametrize("steps", [1, 2])
def test_a_subset_of_the_waves_extends_to_those_to_come(steps):
    rng = np.random.default_rng(0)
    waves = [random_network(6, rng, density=0.3) for _ in range(4)]
    model = nf.tergm("edges + Cross(~edges, ~0 + I(.Time - 3), subset=~.Time > 1)", waves)
    (path,) = model.forecast([-30.0, 60.0], steps, seed=1)
    assert [wave.n_edges for wave in path] == [30] * steps


def test_ties_that_are_all_but_certain_appear_in_every_path():
    paths = nf.tergm("edges + memory(lag=2)", MONKS).forecast([0, 30], steps=2, nsim=40, seed=2)
    assert all(path == MONKS[1:] for path in paths)
