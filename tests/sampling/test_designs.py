"""Samples, against breadth-first search in networkx."""

import itertools

import networkx as nx
import numpy as np
import pytest

import netformula as nf
from netformula.sampling import Egocentric, LinkTracing
from tests.shared import assert_rate


@pytest.mark.parametrize("waves", [0, 1, 2, None])
@pytest.mark.parametrize("kind", ["undirected", "out", "both", "two-mode"])
def test_every_sample_shows_what_its_respondents_report(kind, waves):
    if kind == "two-mode":
        graph = nx.bipartite.random_graph(3, 4, 0.35, seed=1)
        dyads = list(itertools.product(range(3), range(3, 7)))
    else:
        graph = nx.gnm_random_graph(7, 7, seed=1, directed=kind != "undirected")
        dyads = [*(nx.complete_graph(7, type(graph))).edges]
    links = graph if kind == "out" else graph.to_undirected()
    samples = LinkTracing(2, waves, direction="both" if kind == "both" else "out").all_samples(
        graph
    )
    for seeds, sample in zip(itertools.combinations(range(7), 2), samples, strict=True):
        reached = set(nx.multi_source_dijkstra_path_length(links, set(seeds), waves))
        hidden = {dyad for dyad in dyads if not reached & {*dyad[: 1 if kind == "out" else 2]}}
        assert set(sample.ids[sample.respondents()]) == reached
        assert set(map(tuple, sample.missing.to_numpy())) == hidden
        assert set(map(tuple, sample.edges.to_numpy())) == set(graph.edges) - hidden


def test_seeds_and_links_are_drawn_with_their_probabilities():
    star = nf.Network.from_networkx(nx.star_graph(400))
    followed = LinkTracing(1, follow=0.3).draw(star, seed=1, start=0).respondents()
    assert_rate(followed[1:].sum(), 400, 0.3)
    assert_rate(Egocentric(probability=0.2).draw(star, seed=1).respondents().sum(), 401, 0.2)
    first, again, other = (Egocentric(20).draw(star, seed=seed).respondents() for seed in (1, 1, 2))
    assert first.sum() == 20
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda net: LinkTracing(), "either seeds"),
        (lambda net: Egocentric(0.2), "probability="),
        (lambda net: LinkTracing(2, waves=-1), "waves"),
        (lambda net: LinkTracing(2, follow=1.5), "follow"),
        (lambda net: LinkTracing(2, direction="in"), "direction"),
        (lambda net: Egocentric(40).draw(net), "more nodes than"),
        (lambda net: Egocentric(2).draw(net, start=[1]), "names 1 nodes"),
        (lambda net: Egocentric(2).draw(net.with_nonrespondents(1)), "unobserved"),
        (lambda net: Egocentric(17).all_samples(net), "more than 1,000,000"),
        (lambda net: Egocentric(probability=0.5).all_samples(net), "not equally likely"),
    ],
)
def test_bad_designs_are_refused(call, words):
    with pytest.raises(nf.NetformulaError, match=words):
        call(nf.Network.from_networkx(nx.path_graph(34)))
