import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import netformula as nf
from netformula.data.network import as_network
from tests.reference_networks import load_network
from tests.shared import needs_reference

KINDS = ["undirected", "directed", "bipartite"]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def states(net):
    """The adjacency matrix with NaN for unobserved dyads, labelled and built from the tables."""
    frame = pd.DataFrame(0.0, net.ids, net.ids)
    for table, value in ((net.edges, 1), (net.missing, np.nan)):
        for tail, head in zip(table["source"], table["target"], strict=True):
            frame.loc[tail, head] = value
            if not net.directed:
                frame.loc[head, tail] = value
    return frame


def random_case(kind, seed):
    """A network built from shuffled tables, and the matrices that it should equal."""
    rng = np.random.default_rng(seed)
    ids = [f"n{k}" for k in rng.permutation(9)]
    mode = rng.permutation([0] * 4 + [1] * 5)
    truth = rng.choice([0, 1, np.nan], (9, 9), p=[0.5, 0.4, 0.1])
    np.fill_diagonal(truth, 0)
    if kind != "directed":
        truth = np.triu(truth) + np.triu(truth).T
    if kind == "bipartite":
        truth[mode[:, None] == mode] = 0

    def listed(mask):
        pairs = np.array(ids)[rng.permutation(np.argwhere(mask))]
        return pd.DataFrame(pairs, columns=["source", "target"])

    x = rng.normal(size=(9, 9))
    net = nf.Network.from_edges(
        listed(truth == 1),
        pd.DataFrame({"id": ids, "mode": mode, "row": range(9)}),
        directed=kind == "directed",
        bipartite="mode" if kind == "bipartite" else None,
        missing=listed(np.isnan(truth)),
        covariates={"x": x, "s": sparse.csr_array(x)},
    )
    return net, pd.DataFrame(truth, ids, ids), pd.DataFrame(x, ids, ids)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_every_route_keeps_ties_attributes_and_covariates_with_their_nodes(kind, seed):
    net, truth, x = random_case(kind, seed)
    kept = net.subnetwork([0, 2, 3, 6, 8])
    routes = [net, kept, pickle.loads(pickle.dumps(net)), as_network(net.to_networkx())]
    routes.append(as_network(net.to_networkx().subgraph(kept.ids)))
    for other in routes:
        ids = other.ids
        assert other.kind == kind
        pd.testing.assert_frame_equal(states(other), truth.loc[ids, ids])
        assert truth.index[other.nodes["row"]].tolist() == ids.tolist()
        for name in "xs":
            np.testing.assert_array_equal(dense(other.covariates[name]), x.loc[ids, ids])
        for dyads in (other.ties, other.unobserved):
            assert dyads.dtype == np.int64 and not dyads.flags.writeable
            assert dyads.tolist() == sorted(dyads.tolist())
            assert other.directed or (dyads[:, 0] < dyads[:, 1]).all()

    two_mode = kind == "bipartite"
    matrix = truth.loc[net.ids[:4], net.ids[4:]] if two_mode else truth
    shuffled = matrix.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    options = {"directed": net.directed, "bipartite": two_mode}
    assert nf.Network.from_adjacency(shuffled, net.nodes, **options) == net
    assert nf.Network.from_adjacency(matrix.to_numpy(), net.nodes, **options) == net
    assert net.n_dyads == {"undirected": 36, "directed": 72, "bipartite": 20}[kind]
    as_given = net.nodes.sort_values("row")  # with the modes mixed
    other = nf.Network.from_adjacency(shuffled, as_given, **options, covariates={"x": x.to_numpy()})
    np.testing.assert_array_equal(other.covariates["x"], x.loc[other.ids, other.ids])


@pytest.mark.parametrize("kind", KINDS)
def test_nonrespondents_lose_what_they_would_report(kind):
    net, truth, _ = random_case(kind, 0)
    silent = net.ids[[1, 7]]
    expected = truth.loc[net.ids, net.ids].copy()
    lost = np.tile(net.ids.isin(silent)[:, None], 9)
    lost = lost if net.directed else lost | lost.T
    mode = net.nodes["mode"].to_numpy() if net.n_first else np.arange(9)
    expected[lost & (mode[:, None] != mode)] = np.nan
    result = net.with_nonrespondents(silent[0]).with_nonrespondents([silent[1]])
    pd.testing.assert_frame_equal(states(result), expected)
    assert result.nodes["respondent"].tolist() == (~net.ids.isin(silent)).tolist()


def test_a_partner_can_report_an_undirected_tie():
    net = nf.datasets.florentine_marriage()
    result = net.with_nonrespondents(["Medici", "Albizzi"], partners_report=True)
    assert result.missing.to_numpy().tolist() == [["Albizzi", "Medici"]]
    assert result.n_edges == 19


def test_a_network_does_not_change():
    nodes, x = pd.DataFrame({"id": [1, 2], "age": [3, 4]}), np.ones((2, 2))
    edges = pd.DataFrame({"source": [1], "target": [2]})
    net = nf.Network.from_edges(edges, nodes, directed=True, covariates={"x": x})
    shown = net.nodes
    nodes.loc[0, "age"] = shown.loc[1, "age"] = x[0, 1] = 9
    assert net.nodes["age"].tolist() == [3, 4]
    assert net.covariates["x"][0, 1] == 1
    with pytest.raises(AttributeError):
        net.directed = False
    with pytest.raises(ValueError, match="read-only"):
        net.covariates["x"][0, 1] = 2


def test_attributes_are_added_by_id():
    net = nf.datasets.karate().subnetwork([3, 5, 7])
    table = pd.DataFrame({"id": ["7", "3"], "a": [1, 2]})
    nodes = net.with_nodes(table, b={5: 1, 3: 2, 7: 3}, c=[4, 5, 6], d=net.nodes["id"] * 2).nodes
    expected = [[2, 2, 4, 6], [np.nan, 1, 5, 10], [1, 3, 6, 14]]
    np.testing.assert_array_equal(nodes[list("abcd")], expected)
    with pytest.raises(nf.DataError, match="for 3 nodes"):
        net.with_nodes(a=[1, 2])


def test_a_series_that_could_be_by_id_or_by_position_is_refused():
    net = nf.Network.from_networkx(nx.Graph([(2, 0), (0, 1)]))
    with pytest.raises(nf.DataError, match="to_dict"):
        net.with_nodes(a=pd.Series([10, 11, 12]))


def test_labels_that_pandas_stores_as_a_range_still_count():
    net = nf.Network.from_networkx(nx.Graph([(2, 0), (0, 1)]))
    by_id = pd.DataFrame(np.arange(9.0).reshape(3, 3), index=[0, 1, 2], columns=[0, 1, 2])
    assert net.align(by_id, "x")[0, 1] == by_id.loc[2, 0]
    with pytest.raises(nf.DataError, match="to_numpy"):
        net.align(pd.DataFrame(by_id.to_numpy()), "x")


def test_covariates_are_aligned_by_label():
    net, _, x = random_case("bipartite", 1)
    block = x.loc[net.ids[:4], net.ids[4:]]
    np.testing.assert_array_equal(net.align(x.iloc[::-1], "x"), x.loc[net.ids, net.ids])
    for given in (block.iloc[::-1, ::-1], block.to_numpy(), sparse.csr_array(block)):
        np.testing.assert_array_equal(dense(net.align(given, "x"))[:4, 4:], block)
    karate = nf.datasets.karate()
    backwards = nx.Graph()
    backwards.add_nodes_from(range(33, -1, -1))
    backwards.add_edges_from(nx.karate_club_graph().edges(data=True))
    expected = nx.to_numpy_array(nx.karate_club_graph())
    np.testing.assert_array_equal(karate.align(backwards, "x", "weight").toarray(), expected)


def test_bad_covariates_say_what_is_wrong():
    net, _, x = random_case("directed", 1)
    assert np.isfinite(net.align(x.mask(np.eye(9, dtype=bool)), "x")).all()
    cases = {
        f"8 x 8.*lacks '{x.index[8]}'": x.iloc[:8, :8],
        "more than once": x.rename(index={"n1": "n2"}),
        "NaN.* 1 pairs": x.mask(x == x.iloc[0, 1]),
        "Did you mean 'n1'": x.rename(columns={"n1": "N1"}),
        "index_col=0": x.reset_index(),
        "matrix of numbers": "x",
        "unobserved": net,
        "lacks the nodes": net.with_ties([]).subnetwork([0, 1]),
    }
    for message, covariate in cases.items():
        with pytest.raises(nf.DataError, match=message):
            net.align(covariate, "x")
    with pytest.raises(nf.DataError, match="no order"):
        nf.Network.from_edges(net.edges, directed=True, covariates={"x": x.to_numpy()})


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 1, 0], [1, 0, 1]], "bipartite=True"),
        ([[0, 1], [0, 0]], "symmetric"),
        ([[0, np.nan], [0, 0]], "symmetric"),
        ([[0, 2], [2, 0]], "has 2"),
        ([[1, 0], [0, 0]], 'loops="drop"'),
    ],
)
def test_bad_adjacency_matrices(matrix, message):
    with pytest.raises(nf.DataError, match=message):
        nf.Network.from_adjacency(matrix, directed=False)


def test_ways_to_name_the_modes():
    edges = pd.DataFrame({"source": ["w1", "w2"], "target": ["e1", "e1"]})
    nodes = pd.DataFrame({"id": ["w1", "w2", "e1"], "kind": ["woman", "woman", "event"]})
    mixed = pd.DataFrame({"id": ["e1", "w1", "e2", "w2"], "kind": ["event", "woman"] * 2})
    for table, bipartite in [(nodes, 2), (nodes, "kind"), (None, True), (mixed, "kind")]:
        net = nf.Network.from_edges(edges, table, directed=False, bipartite=bipartite)
        assert net.ids[: net.n_first].tolist() == ["w1", "w2"]
    with pytest.raises(nf.DataError, match="same mode in row 1"):
        nf.Network.from_edges(edges, nodes, directed=False, bipartite=1)
    with pytest.raises(nf.DataError, match="directed=False"):
        nf.Network.from_edges(edges, nodes, directed=True, bipartite=2)
    with pytest.raises(nf.DataError, match="both as ties and as missing"):
        nf.Network.from_edges(edges, directed=False, missing=edges)


def test_networkx_graphs():
    davis = as_network(nx.davis_southern_women_graph())
    assert (davis.n_first, davis.n_nodes, davis.n_edges) == (18, 32, 89)
    grid = as_network(nx.grid_2d_graph(2, 3))
    assert nx.utils.graphs_equal(grid.to_networkx(), nx.grid_2d_graph(2, 3))
    assert as_network(nx.empty_graph(3)).n_edges == 0
    assert as_network(nx.random_geometric_graph(5, 0.5, seed=1)).n_nodes == 5
    twice = nx.MultiGraph([(0, 1), (1, 0)])
    with pytest.raises(nf.DataError, match="merge"):
        as_network(twice)
    assert nf.Network.from_networkx(twice, repeated="merge").n_edges == 1
    nx.set_node_attributes(twice, {0: "a", 1: "A"}, "group")
    with pytest.raises(nf.DataError, match="categorical="):
        as_network(twice)
    assert nf.Network.from_networkx(twice, repeated="merge", categorical=["group"]).n_nodes == 2


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_graphs_and_their_views_give_the_edges_that_networkx_lists(kind):
    rng, whole = np.random.default_rng(1), kind()
    whole.add_nodes_from(rng.permutation(40).tolist())
    for number, (tail, head) in enumerate(rng.integers(40, size=(400, 2)).tolist()):
        whole.add_edge(tail, head, number=number)
    for graph in whole, whole.subgraph(range(25, 5, -2)):
        options = {"repeated": "merge", "loops": "drop"}
        edges, nodes = nx.to_pandas_edgelist(graph), pd.DataFrame({"id": list(graph)})
        expected = nf.Network.from_edges(
            edges, nodes, directed=graph.is_directed(), weight=False, **options
        )
        pd.testing.assert_frame_equal(
            nf.Network.from_networkx(graph, **options).edges, expected.edges
        )


def test_renaming_a_graphs_nodes_does_not_lose_its_unobserved_dyads():
    monks = nf.datasets.sampson()
    graph = (net := monks.with_nonrespondents(monks.ids[:2])).to_networkx()
    assert nf.Network.from_networkx(graph.subgraph(net.ids[1:])) == net.subnetwork(range(1, 18))
    with pytest.raises(nf.DataError, match="renamed"):
        nf.Network.from_networkx(nx.convert_node_labels_to_integers(graph))


def test_igraph_graphs():
    import igraph

    graph = igraph.Graph([(0, 1), (2, 1)], directed=True)
    graph.vs["name"], graph.vs["age"] = ["a", "b", "c"], [1, None, 3]
    net = as_network(graph)
    assert net.edges.to_numpy().tolist() == [["a", "b"], ["c", "b"]]
    assert net.directed and net.nodes["age"].isna().tolist() == [False, True, False]
    two_mode = as_network(igraph.Graph.Bipartite([True, False, False], [(0, 1), (0, 2)]))
    assert (two_mode.ids.tolist(), two_mode.n_first) == ([1, 2, 0], 2)


def test_too_many_unobserved_dyads_are_refused_before_they_are_listed():
    net = nf.Network.from_adjacency(sparse.csr_array((100_000, 100_000)), directed=True)
    with pytest.raises(nf.DataError, match="limit"):
        net.with_nonrespondents(range(20_000))


@pytest.mark.parametrize(
    ("name", "nodes", "edges"),
    [
        ("sampson", 18, 88),
        ("florentine_marriage", 16, 20),
        ("florentine_business", 16, 15),
        ("kapferer", 39, 158),
        ("davis", 32, 89),
        ("karate", 34, 78),
        ("les_miserables", 77, 254),
    ],
)
def test_data_sets_have_their_published_size(name, nodes, edges):
    net = getattr(nf.datasets, name)()
    assert (net.n_nodes, net.n_edges) == (nodes, edges)


def test_sampsons_waves_add_up():
    monks, waves = nf.datasets.sampson(), nf.datasets.sampson_waves()
    assert monks.with_ties(np.concatenate([wave.ties for wave in waves])) == monks


@needs_reference
def test_isolates_and_nonrespondents_are_as_in_r():
    mesa = load_network("faux.mesa.high")
    assert mesa.summary().facts["Isolates"] == "57"
    assert nf.ergm("edges", mesa).fit().params["edges"] == pytest.approx(-4.63, abs=0.005)
    silent = mesa.ids[np.array([5, 20, 36, 74, 107, 136, 140, 183, 186, 204]) - 1]
    assert mesa.with_nonrespondents(silent) == load_network("faux.mesa.high.missing")
