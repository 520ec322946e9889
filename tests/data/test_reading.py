"""The R files are small invented networks, saved by R 4.5 with the network package."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import netformula as nf
from tests.reference_networks import load_network
from tests.shared import REFERENCE, needs_reference

FILES = Path(__file__).parent / "files"


def test_a_statnet_network_with_gaps_and_a_deleted_edge():
    net = nf.read_network(FILES / "survey.RData", "friends")
    assert net.directed
    assert net.ids.tolist() == ["Ann", "Bo", "Céline", "Di", "Ed"]
    ties = [["Ann", "Bo", 1], ["Bo", "Ann", 2], ["Bo", "Ed", 0], ["Di", "Ann", 4]]
    assert net.edges.to_numpy().tolist() == ties
    assert net.missing.to_numpy().tolist() == [["Ed", "Ann"]]
    gaps = {name: np.flatnonzero(column.isna()).tolist() for name, column in net.nodes.items()}
    assert gaps == {"id": [], "age": [1], "team": [2], "boss": [3], "rank": [2]}
    np.testing.assert_array_equal(net.covariates["distance"], np.arange(1, 26).reshape(5, 5).T)


def test_two_modes_and_lists():
    clubs = nf.read_network(FILES / "survey.RData", "clubs")
    assert clubs.adjacency().toarray()[:3, 3:].tolist() == [[1, 0], [0, 1], [1, 1]]
    waves = nf.read_network(FILES / "waves.rds")
    assert [wave.n_edges for wave in waves] == [4, 0]
    assert nf.read_network(FILES / "survey.RData", "waves") == waves
    assert nf.read_network(FILES / "waves.rds", "first") == waves[0]


@pytest.mark.parametrize(
    ("name", "message"),
    [(None, "'friends', 'clubs', 'waves'"), ("freinds", "Did you mean"), ("scores", "no network")],
)
def test_choosing_from_a_workspace(name, message):
    with pytest.raises(nf.DataError, match=message):
        nf.read_network(FILES / "survey.RData", name)


@pytest.mark.parametrize("name", ["a.rda", "a.rds", "a.gml", "a.GraphML", "a.csv"])
@pytest.mark.parametrize("content", [b"", b"a,b\n", (FILES / "waves.rds").read_bytes()[:300]])
def test_malformed_files(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(nf.DataError, match=name):
        nf.read_network(tmp_path / name)


@pytest.mark.parametrize("suffix", ["graphml", "gml"])
@pytest.mark.parametrize("writer", ["networkx", "igraph"])
def test_graph_files(suffix, writer, tmp_path):
    import igraph

    monks, path = nf.datasets.sampson(), str(tmp_path / f"monks.{suffix}")
    graph = monks.to_networkx()
    if writer == "networkx":
        getattr(nx, f"write_{suffix}")(graph, path)
    else:
        attributes = {"name": list(monks.ids), "group": list(monks.nodes["group"])}
        igraph.Graph(monks.ties.tolist(), directed=True, vertex_attrs=attributes).write(path)
    net = nf.read_network(path)
    assert net == monks
    assert net.nodes["group"].tolist() == monks.nodes["group"].tolist()


def test_graphml_defaults_are_applied(tmp_path):
    (tmp_path / "a.graphml").write_text(
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        '<key id="c" for="node" attr.name="color" attr.type="string"><default>red</default></key>'
        '<graph edgedefault="undirected"><node id="a"/>'
        '<node id="b"><data key="c">blue</data></node>'
        '<edge source="a" target="b"/></graph></graphml>'
    )
    assert nf.read_network(tmp_path / "a.graphml").nodes["color"].tolist() == ["red", "blue"]


@needs_reference
@pytest.mark.parametrize(
    ("file", "name", "expected"),
    [
        ("davis.rds", None, "davis"),
        ("florentine.rda", "flobusiness", "flobusiness"),
        ("samplike.rda", None, "samplike"),
        ("samplike.missing.rds", None, "samplike.missing"),
    ],
)
def test_statnets_own_files(file, name, expected):
    net, reference = nf.read_network(REFERENCE / "ergm/rdata" / file, name), load_network(expected)
    assert net == reference
    pd.testing.assert_frame_equal(net.nodes, reference.nodes, check_like=True, check_dtype=False)
    for key, matrix in net.covariates.items():
        np.testing.assert_allclose(matrix[:18, 18:], reference.covariates[key][:18, 18:])
