"""Fits and log-likelihoods, against enumeration and statsmodels."""

import os
import signal
import threading
import time
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import netformula as nf
from netformula.backends.ergm import design
from netformula.backends.ergm.design import Design
from netformula.backends.ergm.evaluation import Evaluator
from tests.backends.ergm.enumeration import Universe, log_likelihood, maximum

SIX, FOUR = Universe(6), Universe(4, directed=True)
TIES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (1, 4), (2, 5)]
ARCS = [(0, 1), (1, 0), (1, 2), (2, 0), (3, 0), (0, 2)]


@cache
def monks_fit():
    return nf.ergm("edge ~ edges + mutual + gwesp", nf.datasets.sampson()).fit(seed=1)


def assert_fit(fit, params, errors):
    assert np.all(np.abs(fit.params - params) <= 4 * fit.mc_se + 1e-4)
    assert np.all(fit.mc_se <= fit.settings.get("precision", 0) * fit.bse)
    np.testing.assert_allclose(fit.bse, errors, rtol=0.15)


def assert_likelihood(fit, exact):
    assert abs(fit.llf - exact) <= 4 * fit.llf_mc_se + 1e-6


def random_network(n_nodes, directed, seed=0):
    rng = np.random.default_rng(seed)
    nodes = pd.DataFrame({"x": rng.normal(size=n_nodes), "group": rng.choice([*"abc"], n_nodes)})
    ties = np.triu(rng.random((n_nodes, n_nodes)) < 0.2, 1)
    ties = ties | (np.tril(rng.random(ties.shape) < 0.2, -1) if directed else ties.T)
    return nf.Network.from_adjacency(ties.astype(float), directed=directed).with_nodes(
        **{name: column.to_numpy() for name, column in nodes.items()}
    )


def test_the_monks():
    fit = monks_fit()
    # The estimates and log-likelihood of R's ergm.
    assert np.all(np.abs(fit.params - [-2.23, 2.29, 0.23]) < 0.25 * fit.bse)
    assert fit.llf == pytest.approx(-165.0, abs=0.4)
    assert (fit.converged, fit.nobs, fit.llf_kind) == (True, 306, "full")
    assert fit.llnull == pytest.approx(-306 * np.log(2))
    assert "fixed" in str(fit.summary()).split("Significance")[1]


@pytest.mark.parametrize(
    ("universe", "formula", "ties", "unobserved", "misreport"),
    [
        (SIX, "edges + nodecov('x') + gwesp", TIES, None, None),
        (SIX, "edges + triangle", TIES, [(0, 5), (3, 5)], None),
        (FOUR, "edges + mutual", ARCS, [(3, 2)], None),
        (SIX, "edges + degree(2)", TIES, None, (0.03, 0.05)),
        (SIX, "edges + degree(2)", TIES, [(0, 5)], (0, 0.1)),
        (SIX, "edges + nodecov('x')", TIES, [(0, 5), (3, 5)], None),
        (SIX, "edges", TIES, [(0, 5)], (0.1, 0.2)),
    ],
)
def test_against_enumeration(universe, formula, ties, unobserved, misreport):
    network = universe.network(ties, unobserved)
    fit = nf.ergm(formula, network, misreport=misreport).fit(seed=1, precision=0.02)
    statistics = universe.statistics(formula)
    evidence = universe.evidence(network, misreport or (0, 0))
    params, errors, _ = maximum(lambda t: statistics @ t, np.zeros(len(fit.params)), evidence)
    assert_fit(fit, params, errors)
    assert_likelihood(fit, log_likelihood(statistics @ fit.params, evidence))
    assert fit.llnull == pytest.approx(log_likelihood(0 * evidence.clip(0), evidence))


@pytest.mark.parametrize(
    ("formula", "constraints", "allowed"),
    [
        ("nodecov('x') + triangle", "edges", SIX.y.sum(axis=(1, 2)) == 14),
        ("edges + triangle", "bd(maxout=4)", (SIX.y.sum(axis=2) <= 4).all(axis=1)),
    ],
)
def test_constrained_likelihoods_are_relative_to_the_null(formula, constraints, allowed):
    network, statistics = SIX.network(TIES), SIX.statistics(formula)
    fit, evidence = nf.ergm(formula, network, constraints).fit(seed=1), SIX.evidence(network)
    assert_fit(fit, *maximum(lambda t: statistics @ t, [0, 0], evidence, allowed)[:2])
    exact = log_likelihood(statistics @ fit.params, evidence, allowed) + np.log(allowed.sum())
    assert (fit.llf_kind, fit.llnull) == ("relative", 0)
    assert_likelihood(fit, exact)


def test_a_term_that_a_constraint_holds_is_not_shown_as_zero():
    fit = nf.ergm("edges + triangle", nf.datasets.florentine_marriage(), "edges").fit(seed=1)
    assert np.isnan(fit.params["edges"])
    assert fit.df_model == 1
    assert "not estimable" in str(fit.summary()).lower()


def test_a_dependent_offset_enters_both_likelihoods():
    network, statistics = FOUR.network(ARCS), FOUR.statistics("edges + mutual")
    fit, evidence = (
        nf.ergm("edges + offset(mutual)", network, offset=[1.5]).fit(seed=1),
        FOUR.evidence(network),
    )
    assert fit.params.iloc[1] == 1.5
    assert_likelihood(fit, log_likelihood(statistics @ fit.params, evidence))
    assert fit.llnull == pytest.approx(log_likelihood(statistics @ [0, 1.5], evidence), abs=0.4)


def test_a_dependent_statistic_at_its_bound_is_infinite_with_a_full_likelihood():
    network = SIX.network([(0, 1), (1, 2), (2, 3), (3, 4), (0, 3)])
    fit, evidence = nf.ergm("edges + triangle", network).fit(seed=1), SIX.evidence(network)
    edges, triangles = SIX.statistics("edges + triangle").T
    params, errors, _ = maximum(lambda t: edges * t, [0], evidence, triangles == 0)
    assert fit.params["triangle"] == -np.inf
    assert np.isnan(fit.pvalues["triangle"])
    assert abs(fit.params["edges"] - params[0]) < 0.2 * errors[0]
    assert_likelihood(fit, log_likelihood(edges * fit.params["edges"], evidence, triangles == 0))


def test_an_estimated_decay_solves_the_likelihood_equations():
    network = nf.Network.from_networkx(nx.Graph(nx.karate_club_graph().edges))
    curved = nf.ergm("edges + gwesp(0.25, fixed=FALSE)", network).fit(seed=1)
    decay = curved.params["gwesp.decay"]
    fixed = nf.ergm("edges + gwesp(decay, fixed=TRUE)", network).fit(seed=2)
    assert np.all(np.abs(fixed.params.to_numpy() - curved.params[:2]) < 0.3 * curved.bse[:2])
    assert decay >= 0


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("streamed", [False, True])
def test_exact_fits_equal_a_logit_on_every_dyad(directed, streamed, monkeypatch):
    if streamed:
        for name, value in {"_KEPT_BYTES": 0, "_BLOCK_BYTES": 0, "_SAMPLED_ROWS": 400}.items():
            monkeypatch.setattr(design, name, value)
    network = random_network(60, directed)
    other = random_network(60, directed, seed=1)
    network = network.with_nonrespondents(network.ids[:4])
    formula = "edges + nodematch('group') + edgecov(other)" + " + absdiff('x')" * streamed
    fit = nf.ergm(formula, network).fit()
    i, j = np.nonzero(~np.eye(60, dtype=bool) if directed else np.triu(np.ones((60, 60)), 1))
    seen = network.with_ties(network.unobserved).adjacency()[i, j] == 0
    group, x = network.nodes["group"].to_numpy(), network.nodes["x"].to_numpy()
    columns = [np.ones(len(i)), group[i] == group[j], other.adjacency()[i, j], abs(x[i] - x[j])]
    columns = np.column_stack(columns[: len(fit.params)])
    logit = sm.Logit(network.adjacency()[i, j][seen], columns[seen]).fit(disp=False)
    np.testing.assert_allclose(fit.params, logit.params, atol=1e-7)
    np.testing.assert_allclose(fit.bse, logit.bse, rtol=1e-6)
    assert (fit.llf, fit.nobs) == (pytest.approx(logit.llf), seen.sum())


def test_the_pseudo_likelihood_equals_a_logit_on_change_statistics():
    network = random_network(30, directed=False)
    fit, y = nf.ergm("edges + triangle", network).fit("mple"), network.adjacency().toarray()
    upper = np.triu_indices(30, 1)
    logit = sm.Logit(y[upper], sm.add_constant((y @ y)[upper])).fit(disp=False)
    np.testing.assert_allclose(fit.params, logit.params, atol=1e-7)
    assert (fit.llf, fit.llf_kind) == (pytest.approx(logit.llf), "pseudo")
    assert np.isnan(fit.aic)


@pytest.mark.parametrize(
    ("kind", "formula"),
    [
        ("undirected", "gwesp + esp(0) + twopath + degree(1:2, 'group') + gwdegree"),
        ("undirected", "triangle + kstar(2, 'group') + F(~isolates, ~nodematch('group'))"),
        ("directed", "mutual + gwesp(type='ITP') + gwnsp(type='RTP') + ttriple"),
        ("directed", "mutual('group') + gwidegree + ostar(2) + isolates + intransitive"),
        ("bipartite", "b1star(2) + gwb2degree(attr='group')"),
    ],
)
def test_classes_of_far_dyads_stand_for_them_in_a_pseudo_likelihood(kind, formula):
    rng, n = np.random.default_rng(5), 150
    matrix = rng.random((n, n)) < 0.008
    matrix |= (matrix.T | (1 * matrix @ matrix > 0)) & (rng.random((n, n)) < 0.2)
    free = ~np.eye(n, dtype=bool) if kind == "directed" else ~np.tri(n, dtype=bool)
    if kind == "bipartite":
        free[60:], free[:, :60] = False, False
    network = nf.Network.from_edges(
        pd.DataFrame(np.argwhere(matrix & free), columns=["source", "target"]),
        pd.DataFrame({"id": range(n), "group": rng.integers(2, size=n)}),
        directed=kind == "directed",
        bipartite=60 if kind == "bipartite" else None,
    )
    (part,) = nf.ergm(f"edges + nodematch('group') + {formula}", network).parts
    theta = rng.normal(size=len(part.independent)) / 5
    design = Design(part, theta, pseudo=True)
    assert (design.n_rows < network.n_dyads) == ("F(" not in formula)
    found = sum(
        rows.ties @ (rows.changes @ theta) - rows.counts @ np.logaddexp(0, rows.changes @ theta)
        for rows in design
    )
    log_odds = Evaluator(part.statistics, network).changes(np.argwhere(free)) @ theta
    assert found == pytest.approx(matrix[free] @ log_odds - np.logaddexp(0, log_odds).sum())


def test_a_bound_that_binds_gives_the_fit_with_an_offset_there():
    monks = nf.datasets.sampson()
    curve = "Curve(~nodematch('group'), 'same', 'rep', maxpar=1)"
    bounded = nf.ergm(f"edges + {curve}", monks).fit()
    fixed = nf.ergm("edges + offset(nodematch('group'))", monks, offset=[1]).fit()
    assert bounded.params.to_numpy() == pytest.approx(fixed.params.to_numpy())
    assert bounded.bse.to_numpy() == pytest.approx(fixed.bse.to_numpy(), nan_ok=True)
    assert "as known" in str(bounded.summary())


def test_edges_on_a_hundred_thousand_nodes_need_no_row_per_dyad():
    n = 100_000
    ring = pd.DataFrame({"source": np.arange(n), "target": (np.arange(n) + 1) % n})
    fit = nf.ergm("edges", nf.Network.from_edges(ring, directed=False)).fit()
    assert fit.params["edges"] == pytest.approx(np.log(n / (n * (n - 1) / 2 - n)))


@pytest.mark.parametrize("extra", ["", " + gwesp"])
def test_a_huge_covariate_changes_only_its_own_scale(extra):
    network = nf.datasets.florentine_marriage()
    plain, huge = (
        nf.ergm(f"edges + nodecov(~wealth * {scale}){extra}", network).fit(seed=1)
        for scale in (1, 1e9)
    )
    scale = np.array([1, 1e9, 1])[: len(plain.params)]
    gap = np.abs(huge.params.to_numpy() * scale - plain.params)
    assert np.all(gap <= 5 * plain.mc_se + 1e-8)
    np.testing.assert_allclose(huge.bse * scale, plain.bse, rtol=0.15 if extra else 1e-6)


def test_too_many_coefficients_are_refused_with_the_memory():
    nodes = pd.DataFrame({"id": range(2000)})
    ring = pd.DataFrame({"source": nodes["id"], "target": np.roll(nodes["id"], 1)})
    model = nf.ergm("sociality + gwesp", nf.Network.from_edges(ring, nodes, directed=False))
    with pytest.raises(nf.NetformulaError, match="about 8 GB.*mple"):
        model.fit(seed=1)


def test_a_simulation_of_too_many_ties_is_refused_before_it_starts():
    empty = nf.Network.from_edges(
        pd.DataFrame(columns=["source", "target"]),
        pd.DataFrame({"id": range(20_000)}),
        directed=False,
    )
    with pytest.raises(nf.NetformulaError, match="100,000,000 ties.*10 GB"):
        nf.ergm("edges", empty).simulate([0.0], seed=1)


def test_a_seed_gives_one_result_on_any_number_of_cores(monkeypatch):
    fits = []
    for cores in (1, 3):
        monkeypatch.setattr(os, "cpu_count", lambda cores=cores: cores)
        fit = monks_fit().model.fit(seed=1)
        fits.append([*fit.params, *fit.bse, fit.llf])
    assert fits[0] == fits[1]
    assert not monks_fit().model.fit(seed=2).params.equals(monks_fit().params)


def test_ctrl_c_stops_the_chains(request):
    # A process that a shell starts in the background ignores the signal.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    model, threads = monks_fit().model, threading.active_count()
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        model.fit(seed=1, precision=0.001)
    timer.join()
    time.sleep(0.1)
    assert not [t for t in threading.enumerate()[threads:] if "Executor" in t.name]


@pytest.mark.slow
def test_stated_monte_carlo_errors_match_the_spread_over_seeds():
    from tests.shared import assert_rate

    model = nf.ergm("edges + mutual", nf.datasets.sampson())
    # Dyads are independent pairs here: 28 mutual, 32 asymmetric and 93 empty.
    exact = np.array([np.log(16 / 93), np.log(28 * 93 / 16**2)])
    covered = np.zeros(3)
    for seed in range(200):
        fit = model.fit(seed=seed)
        edges, mutual = fit.params
        llf = (
            88 * edges
            + 28 * mutual
            - 153 * np.log(1 + 2 * np.exp(edges) + np.exp(2 * edges + mutual))
        )
        errors = np.append((fit.params - exact) / fit.mc_se, (fit.llf - llf) / fit.llf_mc_se)
        covered += np.abs(errors) < 1.96
    for count in covered:
        assert_rate(count, 200, 0.95)


@pytest.mark.slow
def test_the_stated_error_of_a_decay_covers_its_linearisation():
    model = nf.ergm("edges + gwesp(0.3, fixed=FALSE)", nf.datasets.karate())
    fits = [model.fit(seed=seed) for seed in range(60)]
    spread = np.std([fit.params for fit in fits], axis=0, ddof=1)
    # Sixty fits know a spread to within 9%.
    assert (spread < 1.35 * np.mean([fit.mc_se for fit in fits], axis=0)).all()
    assert all((fit.mc_se <= 0.05 * fit.bse).all() for fit in fits)
