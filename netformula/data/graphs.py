"""Convert to and from the graphs of networkx and igraph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, compress, count
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.data.ids import unique_ids
from netformula.data.parts import DISPLACED
from netformula.data.tables import quoted
from netformula.errors import DataError, did_you_mean

if TYPE_CHECKING:
    import networkx as nx

    from netformula.data.network import Network


def library_of(candidate: object) -> str | None:
    """Which library a graph comes from, found without importing either."""
    for cls in type(candidate).__mro__:
        library = cls.__module__.partition(".")[0]
        if cls.__name__ == "Graph" and library in ("networkx", "igraph"):
            return library
    return None


def networkx_arguments(graph: nx.Graph) -> dict[str, Any]:
    """The arguments of `Network.from_edges` for a networkx graph."""
    if library_of(graph) != "networkx":
        raise DataError(f"Expected a networkx graph, not {type(graph).__name__}.")
    nodes = pd.DataFrame([data for _, data in graph.nodes(data=True)])
    pairs, columns = _networkx_edges(graph)
    arguments = _arguments(graph, nodes, pairs, pd.DataFrame(columns) if any(columns) else None)
    if "bipartite" in nodes:
        arguments["bipartite"] = "bipartite"
        if nodes["bipartite"].dtype == bool:
            nodes["bipartite"] = nodes["bipartite"].astype(int)
    if isinstance(missing := graph.graph.get("missing"), pd.DataFrame):
        arguments["missing"] = _still_missing(missing, graph)
    if isinstance(covariates := graph.graph.get("covariates"), dict):
        kept = list(graph)
        arguments["covariates"] = {
            name: x.reindex(index=kept, columns=kept)
            if isinstance(x, pd.DataFrame)
            else _restricted(x, kept)
            for name, x in covariates.items()
        }
    return arguments | {"directed": graph.is_directed()}


def igraph_arguments(graph: Any) -> dict[str, Any]:
    """The arguments of `Network.from_edges` for an igraph graph."""
    if library_of(graph) != "igraph":
        raise DataError(f"Expected an igraph graph, not {type(graph).__name__}.")
    nodes = pd.DataFrame(
        {name: graph.vs[name] for name in graph.vs.attributes()}, index=range(graph.vcount())
    )
    ids = nodes.pop("name").tolist() if "name" in nodes else range(graph.vcount())
    pairs = np.array(graph.get_edgelist(), dtype=np.int64).reshape(-1, 2)
    columns = pd.DataFrame({name: graph.es[name] for name in graph.es.attributes()})
    arguments = _arguments(ids, nodes, pairs, columns)
    if "type" in nodes and nodes["type"].dtype == bool and nodes["type"].nunique() == 2:
        nodes["type"] = pd.Categorical(nodes["type"])
        arguments["bipartite"] = "type"
    return arguments | {"directed": graph.is_directed()}


def to_networkx(network: Network) -> nx.Graph:
    import networkx as nx

    graph = nx.DiGraph() if network.directed else nx.Graph()
    nodes = network.nodes.drop(columns=network.node_id)
    if network.n_first:
        nodes["bipartite"] = (np.arange(network.n_nodes) >= network.n_first).astype(int)
    graph.add_nodes_from(zip(network.ids.tolist(), _records(nodes), strict=True))
    edges = network.edges
    ends = edges.pop("source").tolist(), edges.pop("target").tolist()
    graph.add_edges_from(zip(*ends, _records(edges), strict=True))
    if len(network.unobserved):
        graph.graph["missing"] = _by_category(network.unobserved, network.ids)
    if network.covariates:
        graph.graph["covariates"] = {
            name: pd.DataFrame(x, network.ids, network.ids)
            if isinstance(x, np.ndarray)
            else nx.relabel_nodes(
                nx.from_scipy_sparse_array(x, create_using=nx.DiGraph),
                dict(enumerate(network.ids.tolist())),
            )
            for name, x in network.covariates.items()
        }
    return graph


def with_options(
    arguments: dict[str, Any], categorical: Iterable[str] = (), **options: Any
) -> dict[str, Any]:
    """The arguments that were made from a graph or a file, with those that the user adds."""
    nodes = arguments["nodes"]
    for name in [categorical] if isinstance(categorical, str) else categorical:
        if name not in nodes:
            raise DataError(f"The nodes have no attribute {name!r}.{did_you_mean(name, nodes)}")
        nodes[name] = nodes[name].astype("category")
    if isinstance(options.get("covariates"), Mapping):
        options["covariates"] = {**arguments.get("covariates", {}), **options["covariates"]}
    return arguments | options


def free_name(attributes: pd.DataFrame) -> str:
    """A name for the column of ids that no attribute has."""
    name = "id"
    while name in attributes:
        name = f"node_{name}"
    return name


def _networkx_edges(graph: nx.Graph) -> tuple[np.ndarray, list[dict[Any, Any]]]:
    """What ``graph.edges(data=True)`` gives, by position and without a tuple for each edge."""
    position = dict(zip(graph, count()))
    adjacency = dict(graph.adjacency())
    lists = adjacency.values()
    tails, heads = (
        np.fromiter(map(position.__getitem__, ends), np.int64)
        for ends in (adjacency, chain.from_iterable(lists))
    )
    pairs = np.column_stack([tails.repeat(list(map(len, lists))), heads])
    columns = [data for own in lists for data in own.values()]
    if graph.is_multigraph():
        pairs = pairs.repeat(list(map(len, columns)), axis=0)
        columns = [data for parallel in columns for data in parallel.values()]
    if graph.is_directed():
        return pairs, columns
    once = pairs[:, 0] <= pairs[:, 1]
    return pairs[once], list(compress(columns, once.tolist()))


def _by_category(pairs: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    """Pairs of positions as a table of ids, which remembers all the ids."""
    kind = pd.CategoricalDtype(ids)
    source, target = (pd.Categorical.from_codes(end, dtype=kind) for end in pairs.T)
    return pd.DataFrame({"source": source, "target": target})


def _still_missing(missing: pd.DataFrame, graph: nx.Graph) -> pd.DataFrame:
    """The unobserved dyads among the nodes that are left. Those of renamed nodes would be lost."""
    kept = missing[missing.isin(list(graph)).all(axis=1)]
    known = getattr(missing.dtypes.get("source"), "categories", graph)
    if len(kept) < len(missing) and (new := [node for node in graph if node not in known]):
        raise DataError(
            "The unobserved dyads in graph.graph['missing'] name nodes that the graph has lost, "
            f"and {quoted(new)} are new. If nodes were renamed, delete that entry and pass "
            "missing=... with the new names."
        )
    return kept


def _restricted(covariate: Any, kept: list[Any]) -> Any:
    """A sparse covariate travels as a weighted graph, so that it follows the nodes by id."""
    import networkx as nx

    if library_of(covariate) != "networkx" or not all(node in covariate for node in kept):
        raise DataError(
            "The covariates in graph.graph['covariates'] do not cover the graph's nodes. "
            "Delete that entry, and pass covariates=... instead."
        )
    return nx.to_scipy_sparse_array(covariate, nodelist=kept)


def _arguments(
    names: Iterable[Any], nodes: pd.DataFrame, pairs: np.ndarray, columns: pd.DataFrame | None
) -> dict[str, Any]:
    node_id, ids = free_name(nodes), unique_ids(names, "graph")
    nodes.insert(0, node_id, ids)
    edges = _by_category(pairs, ids)
    if columns is not None:
        edges = edges.join(columns.rename(columns=DISPLACED))
    # In a graph every edge is a tie, unless its weight says otherwise.
    doubtful = "weight" in edges and (pd.to_numeric(edges["weight"], errors="coerce") <= 0).any()
    return {
        "edges": edges,
        "nodes": nodes,
        "node_id": node_id,
        "weight": None if doubtful else False,
    }


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """A dict for each row, without its gaps."""
    if not table.shape[1]:
        return [{} for _ in range(len(table))]
    return [
        {name: value for (name, value), known in zip(row.items(), present, strict=True) if known}
        for row, present in zip(table.to_dict("records"), table.notna().to_numpy(), strict=True)
    ]
