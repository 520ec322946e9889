"""Design-based estimates, averaged over every sample of small networks."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.sampling import Egocentric, LinkTracing, estimate, estimate_attributes
from netformula.sampling.inclusion import Inclusion

TIES = [(0, 1), (0, 2), (1, 2), (2, 3), (1, 3), (4, 5)]
ARCS = [*TIES, (1, 0), (3, 1), (2, 0), (5, 4)]
GROUP, X = list("aabbabb"), [0.5, 2, -1, 3, 1, 4, 2.5]


def network(ties, n=7, directed=False, bipartite=None):
    nodes = pd.DataFrame({"id": range(n), "group": GROUP[:n], "x": X[:n]})
    edges = pd.DataFrame(ties, columns=["source", "target"])
    return nf.Network.from_edges(edges, nodes, directed=directed, bipartite=bipartite)


PLAIN, DIRECTED = network(TIES), network(ARCS, 6, directed=True)
TWO_MODE = network([(0, 3), (0, 4), (1, 4), (1, 5), (0, 5)], 6, bipartite=3)
DEGREES = "edges + nodecov('x') + degree(0:2) + degree(1, by='group') + kstar(2)"


def weighted_samples(design, net):
    if design.seeds:
        samples = list(design.all_samples(net))
        return samples, np.full(len(samples), 1 / len(samples))
    masks = np.array(list(itertools.product([False, True], repeat=net.n_nodes)))
    chances = np.where(masks, design.probability, 1 - design.probability).prod(axis=1)
    return [design.draw(net, start=net.ids[mask]) for mask in masks], chances


@pytest.mark.parametrize(
    ("net", "design", "formula"),
    [
        (PLAIN, Egocentric(4), f"{DEGREES} + triangle + degree(1, 'group', homophily=TRUE)"),
        (PLAIN, LinkTracing(2, waves=1), DEGREES),
        (PLAIN, LinkTracing(2, waves=None), f"{DEGREES} + triangle"),
        (network(TIES[:5], 5), Egocentric(probability=0.3), "edges + isolates + triangle"),
        (network(TIES[1:4], 5), LinkTracing(probability=0.3), "edges + kstar(2)"),
        (DIRECTED, Egocentric(4), "edges + nodeicov('x') + odegree(1) + mutual + asymmetric"),
        (DIRECTED, Egocentric(4, direction="both"), "idegree(2) + isolates + ttriple + ctriple"),
        (DIRECTED, LinkTracing(2, direction="both"), "edges + mutual"),
        (TWO_MODE, Egocentric(3), "edges + b1degree(0:2) + b2star(2)"),
    ],
)
def test_totals_and_their_variances_are_unbiased(net, design, formula, monkeypatch):
    # A negative variance is shown as NaN, but belongs in the mean.
    variances, total = [], Inclusion.total

    def recording(self, units):
        variances.extend((result := total(self, units))[1])
        return result

    monkeypatch.setattr(Inclusion, "total", recording)
    samples, chances = weighted_samples(design, net)
    tables = [estimate(formula, sample, design) for sample in samples]
    truth = nf.statistics(formula, net)
    errors = np.array([table["estimate"] - truth for table in tables])
    variances = np.reshape(variances, errors.shape)
    np.testing.assert_allclose(chances @ errors, 0, atol=1e-9)
    np.testing.assert_allclose(chances @ variances, chances @ errors**2, atol=1e-8)
    se = np.array([table["se"] for table in tables])
    np.testing.assert_allclose(se[variances > 0] ** 2, variances[variances > 0])
    assert np.isnan(se[variances < -1e-6]).all()


@pytest.mark.parametrize("design", [Egocentric(3), LinkTracing(2), LinkTracing(2, waves=None)])
def test_inclusion_probabilities_and_attribute_means(design):
    samples = list(design.all_samples(PLAIN))
    shares = np.mean([sample.respondents() for sample in samples], axis=0)
    means = []
    for sample in samples:
        asked = sample.respondents()
        known = nf.sampling.inclusion_probabilities(sample, design)
        np.testing.assert_allclose(known[asked], shares[asked])
        sample = sample.with_nodes(x=np.where(asked, X, np.nan))
        means.append(estimate_attributes(["x", "group"], sample, design, per="node")["estimate"])
    means = pd.DataFrame(means).fillna(0).mean()
    assert means.to_dict() == pytest.approx({"x": np.mean(X), "group.a": 3 / 7, "group.b": 4 / 7})


def test_a_simple_random_sample_gives_the_textbook_estimates():
    graph, design = nx.karate_club_graph(), Egocentric(12)
    sample = design.draw(graph, seed=1)
    asked = sample.nodes[sample.respondents()]
    degrees = np.array([graph.degree[node] for node in asked["id"]])
    table = estimate("degree(2) + degree(2, by='club')", sample, design, per="node")
    clubs = [asked["club"] == club for club in ("Mr. Hi", "Officer")]
    answers = np.array([degrees == 2, *((degrees == 2) & club for club in clubs)])
    np.testing.assert_allclose(table["estimate"], answers.mean(axis=1), atol=1e-12)
    se = np.sqrt((1 - 12 / 34) * answers.var(axis=1, ddof=1) / 12)
    np.testing.assert_allclose(table["se"], se, atol=1e-7)


def test_a_survey_needs_only_its_respondents_or_only_its_unobserved_dyads():
    design = Egocentric(3)
    sample = design.draw(PLAIN, start=[0, 2, 5])
    matrix = sample.adjacency().toarray()
    matrix[*sample.unobserved.T] = matrix[*sample.unobserved.T[::-1]] = np.nan
    others = [
        sample.with_ties(sample.ties),
        PLAIN.with_nodes(respondent=sample.respondents()),
        PLAIN.with_nonrespondents([1, 3, 4, 6], partners_report=True),
        nf.Network.from_adjacency(matrix, directed=False),
    ]
    for other in others:
        assert estimate("edges", other, design).equals(estimate("edges", sample, design))


def test_a_census_has_no_error_and_one_respondent_no_standard_error():
    table = estimate("edges + triangle", PLAIN, Egocentric(7), per="dyad")
    np.testing.assert_allclose(table, [[6 / 21, 0], [2 / 21, 0]], atol=1e-7)
    for design in Egocentric(1), LinkTracing(1):
        assert estimate("edges", design.draw(PLAIN, start=0), design)["se"].isna().all()


@pytest.mark.parametrize(
    ("net", "design", "formula", "words"),
    [
        (PLAIN, LinkTracing(2, waves=2), "edges", "within 2 steps"),
        (DIRECTED, LinkTracing(2, waves=1), "edges", "who would name it"),
        (PLAIN, LinkTracing(2, follow=0.5), "edges", "all links"),
        (PLAIN, LinkTracing(2), "triangle", "estimate of triangle"),
        (PLAIN, Egocentric(3), "gwesp(0.5, fixed=TRUE)", "estimate of gwesp"),
        (DIRECTED, Egocentric(3), "idegree(1)", "estimate of idegree"),
        (DIRECTED, Egocentric(1), "mutual", "never happens"),
    ],
)
def test_unknown_probabilities_point_to_the_likelihood(net, design, formula, words):
    with pytest.raises(nf.NetformulaError, match=f"{words}.*likelihood"):
        estimate(formula, design.draw(net, seed=1), design)


@pytest.mark.parametrize(
    ("sample", "design", "words"),
    [
        (PLAIN, Egocentric(3), "who was sampled"),
        (PLAIN.with_nonrespondents([0]), Egocentric(6), "partners_report"),
        (Egocentric(3).draw(PLAIN, seed=1), Egocentric(4), "3 respondents"),
        (Egocentric(2).draw(PLAIN, start=[0, 6]), LinkTracing(2, None), "did not respond"),
    ],
)
def test_a_sample_that_the_design_cannot_give_is_refused(sample, design, words):
    with pytest.raises(nf.DataError, match=words):
        estimate("edges", sample, design)


def test_a_respondent_without_an_answer_is_named():
    sample = Egocentric(2).draw(PLAIN.with_nodes(x=[np.nan, *X[1:]]), start=[0, 1])
    with pytest.raises(nf.DataError, match="respondents 0 have no 'x'"):
        estimate_attributes("x", sample, Egocentric(2))
