"""The compiled counts, against networkx and matrix products."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest

import netformula as nf
from netformula.backends.ergm.postfit import distributions
from netformula.backends.ergm.postfit.distributions import DISTRIBUTIONS, Census


def tally(values):
    return dict(Counter(map(int, values)))


def expected_counts(network):
    y, n, n_first = network.adjacency().toarray(), network.n_nodes, network.n_first
    graph = nx.from_numpy_array(y, create_using=nx.DiGraph if network.directed else nx.Graph)
    pairs = ~np.eye(n, dtype=bool) if network.directed else np.triu(np.ones((n, n), bool), 1)
    partners, first = y @ y, np.arange(n) < n_first
    distances = nx.floyd_warshall_numpy(graph)[pairs]
    triads = [*nx.triadic_census(graph.to_directed()).values()]
    triads = triads if network.directed else [triads[k] for k in (0, 2, 10, 15)]
    return {
        "degree": tally(degree for _, degree in graph.degree),
        "idegree": tally(y.sum(axis=0)),
        "odegree": tally(y.sum(axis=1)),
        "b1degree": tally(y.sum(axis=1)[first]),
        "b2degree": tally(y.sum(axis=1)[~first]),
        "espartners": tally(partners[pairs & (y > 0)]),
        "dspartners": tally(partners[pairs & (first == first[:, None])]),
        "b1dspartners": tally(partners[pairs & first & first[:, None]]),
        "b2dspartners": tally(partners[pairs & ~first & ~first[:, None]]),
        "distance": tally(np.where(np.isinf(distances), 0, distances)),
        "triadcensus": {k: count for k, count in enumerate(triads) if count},
    }


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize(("n", "density"), [(2, 1), (5, 0), (7, 1), (14, 0.4), (140, 0.012)])
def test_every_distribution(kind, n, density):
    rng = np.random.default_rng(n)
    y = (rng.random((n, n)) < density) & ~np.eye(n, dtype=bool)
    y = {"undirected": np.triu(y) | np.triu(y).T, "directed": y, "bipartite": y[: n // 2]}[kind]
    network = nf.Network.from_adjacency(
        y.astype(float), directed=kind == "directed", bipartite=kind == "bipartite"
    )
    census, expected = Census(network, rng.permutation(network.ties)), expected_counts(network)
    for name, distribution in DISTRIBUTIONS.items():
        if kind in distribution.kinds:
            counts = distribution.tally(census)
            assert {k: counts[k] for k in np.flatnonzero(counts)} == expected[name], name


def test_distances_from_a_sample_of_nodes_are_close(monkeypatch):
    network = nf.Network.from_networkx(nx.gnm_random_graph(900, 1800, seed=1))
    exact = Census(network, network.ties).distance()
    monkeypatch.setattr(distributions, "EXACT_DISTANCES", 0)
    sampled = Census(network, network.ties).distance()
    assert sampled.sum() == pytest.approx(network.n_dyads)
    assert not np.array_equal(sampled[2:8], exact[2:8])
    np.testing.assert_allclose(sampled[2:8], exact[2:8], rtol=0.1)
