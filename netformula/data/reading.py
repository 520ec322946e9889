"""`nf.read_network`: networks from other programs' files."""

import gc
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from netformula.data import statnet
from netformula.data.network import Network, from_arguments
from netformula.data.tables import quoted
from netformula.errors import DataError, did_you_mean
from netformula.files import reading

R_SUFFIXES = (".rda", ".rdata", ".rds")


def read_network(path: str | os.PathLike[str], name: str | None = None, **options: Any) -> Any:
    """A network from R (.rda, .RData, .rds), GraphML (.graphml) or GML (.gml).

    ``name`` picks an object from a workspace that has several. An R list of networks gives a list.
    The options are those of `Network.from_networkx`, such as ``loops="drop"``.
    """
    file = Path(path).expanduser()
    suffix = file.suffix.lower()
    if suffix in R_SUFFIXES:
        cure = f"A fitted model cannot be read. {statnet.RESAVE}"
        with _reading(file, "an R file", cure), _without_collection():
            found = _r_arguments(file, name)
        if isinstance(found, list):
            return [from_arguments(one, **options) for one in found]
        return from_arguments(found, **options)
    if suffix not in (".graphml", ".gml"):
        raise DataError(
            f"Cannot read {file.name}: read_network takes .rda, .RData, .rds, .graphml and .gml "
            "files. Read a table with pandas and pass it to nf.Network.from_edges or "
            "from_adjacency; open a saved fit with nf.load."
        )
    if name is not None:
        raise DataError(f"name= picks an object from an R file, and {file.name} is not one.")
    with _reading(file, suffix[1:].upper(), "Export it again, or pass its edges as a table."):
        graph = _graphml(file) if suffix == ".graphml" else _gml(file)
    return Network.from_networkx(_by_label(graph), **options)


def _reading(file: Path, kind: str, cure: str) -> AbstractContextManager[None]:
    file.open("rb").close()  # A file that is not there is no malformed one.
    return reading(f"Cannot read {file.name} as {kind}", f"It may be incomplete. {cure}")


@contextmanager
def _without_collection() -> Iterator[None]:
    """A parser makes millions of objects, and Python's search for cycles would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _r_arguments(file: Path, name: str | None) -> dict[str, Any] | list[dict[str, Any]]:
    chosen = _choose(statnet.r_objects(file), name, file)
    if isinstance(chosen, list):
        return list(map(statnet.statnet_arguments, chosen))
    return statnet.statnet_arguments(chosen)


def _choose(objects: dict[str | None, Any], name: str | None, file: Path) -> Any:
    if isinstance(objects.get(None), dict) and (name or not statnet.r_networks(objects[None])):
        objects = {str(key): value for key, value in objects[None].items()}
    found = {key: nets for key, value in objects.items() if (nets := statnet.r_networks(value))}
    if not found:
        held = f", only {quoted(objects)}" if objects and None not in objects else ""
        raise DataError(f"{file.name} holds no statnet network{held}. {statnet.RESAVE}")
    if name is None and len(found) == 1:
        return next(iter(found.values()))
    if None in found:
        raise DataError(f"{file.name} holds one object, which has no name: leave name= out.")
    if name not in found:
        problem = f"has no network named {name!r}" if name else "holds several networks"
        raise DataError(
            f"{file.name} {problem}. Pick one of {quoted(found)} with name=..."
            + (did_you_mean(name, found) if name else "")
        )
    return found[name]


def _graphml(file: Path) -> Any:
    import networkx as nx

    graphs = list(nx.GraphMLReader()(path=file))
    if len(graphs) != 1:
        raise DataError(
            f"{file.name} holds {len(graphs)} graphs in GraphML's namespace. Export one to a file."
        )
    graph = graphs[0]
    for kind, items in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for *_, data in items:
            data.update(graph.graph.get(f"{kind}_default", {}) | data)
    return graph


def _gml(file: Path) -> Any:
    import networkx as nx

    return nx.parse_gml(file.read_text(encoding="utf-8-sig"), label=None)


def _by_label(graph: Any) -> Any:
    """igraph and Gephi number the nodes, and keep the names in an attribute."""
    import networkx as nx

    numbered = all(str(node).removeprefix("n").removeprefix("-").isdigit() for node in graph)
    for attribute in ("name", "label") if numbered else ():
        names = nx.get_node_attributes(graph, attribute)
        if len(set(map(str, names.values())) - {""}) == len(graph):
            for _, data in graph.nodes(data=True):
                del data[attribute]
            return nx.relabel_nodes(graph, names)
    return graph
