"""Read statnet's network objects from R's files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.data.graphs import free_name
from netformula.data.parts import DISPLACED
from netformula.data.r_files import Reader, is_list, plain
from netformula.errors import DataError

RESAVE = (
    "In R, save the network alone and without what a fit or a simulation attached to it: "
    "attributes(net) <- attributes(net)[c('names', 'class')]; saveRDS(net, 'net.rds')."
)
CONVERSIONS = {
    "networkLite": "networkLite::to_network_networkLite(x)",
    "networkDynamic": "networkDynamic::network.collapse(x, at = time), for each time of interest",
    "igraph": "intergraph::asNetwork(x), or write it with write_graph(x, file, 'graphml')",
}


class RNetwork(NamedTuple):
    """An R object that is some kind of network, parsed but not yet converted."""

    r_class: str
    content: Any
    reader: Reader


def r_objects(path: Path) -> dict[str | None, Any]:
    """A file's objects by name: networks, lists, and None for the rest."""
    reader = Reader(path)
    return {name: _networks_in(item, reader) for name, item in reader.objects().items()}


def _networks_in(item: Any, reader: Reader) -> Any:
    if not is_list(item):
        return None
    classes = reader.classes(item)
    if known := [name for name in classes if name == "network" or name in CONVERSIONS]:
        return RNetwork(known[0], item, reader)
    items, names = [_networks_in(inner, reader) for inner in item.value], reader.names(item)
    return dict(zip(names, items, strict=True)) if len(set(names)) == len(items) else items


def r_networks(value: Any) -> RNetwork | list[RNetwork] | None:
    """A network, or a list of nothing but networks; None for any other object."""
    if isinstance(value, RNetwork):
        return value
    items = list(value.values()) if isinstance(value, Mapping) else value
    if isinstance(items, list) and items and all(isinstance(item, RNetwork) for item in items):
        return items
    return None


def statnet_arguments(network: RNetwork) -> dict[str, Any]:
    """The arguments of `Network.from_edges`."""
    if network.r_class in CONVERSIONS:
        raise DataError(
            f"This is a {network.r_class} object. In R, make it a plain network first: "
            f"{CONVERSIONS[network.r_class]}."
        )
    reader = network.reader
    content = reader.fields(network.content)
    settings = reader.convert(content["gal"])
    if plain(settings.get("hyper")):
        raise DataError("This is a hypergraph. Store it as a two-mode network instead.")
    nodes = reader.table(content["val"].value).drop(columns="na", errors="ignore")
    n, n_first = len(nodes), int(plain(settings.get("bipartite")) or 0)
    names = nodes.get("vertex.names")
    usable = names is not None and names.is_unique and not names.hasnans
    ids = nodes.pop("vertex.names") if usable else pd.Series(np.arange(1, n + 1))
    node_id = free_name(nodes)
    nodes.insert(0, node_id, ids)

    # R leaves an empty place for each deleted edge.
    listed = [reader.fields(edge) for edge in content["mel"].value if is_list(edge)]
    edges = reader.table([edge["atl"] for edge in listed]).rename(columns=DISPLACED)
    unobserved = edges.pop("na").eq(True) if "na" in edges else np.zeros(len(edges), dtype=bool)
    for end, key in (("target", "inl"), ("source", "outl")):
        edges[end] = ids.to_numpy()[[int(edge[key].value[0]) - 1 for edge in listed]]
    shapes = [(n, n), (n_first, n - n_first)]
    return {
        "edges": edges[~unobserved],
        "nodes": nodes,
        "node_id": node_id,
        "directed": bool(plain(settings["directed"])),
        "bipartite": n_first or None,
        "missing": edges[unobserved],
        "weight": False,
        "covariates": {
            str(name): _matrix(value, ids, n_first)
            for name, value in settings.items()
            if n > 1 and getattr(value, "shape", None) in shapes and _is_numeric(value)
        },
    }


def _is_numeric(value: Any) -> bool:
    return not isinstance(value, pd.DataFrame) and value.dtype.kind in "biuf"


def _matrix(value: Any, ids: pd.Series, n_first: int) -> Any:
    """By its dimnames if they are the nodes' names, and otherwise by position, as in R."""
    if isinstance(value, np.ndarray):
        return value
    frame, names = value.to_pandas(), ids.astype(str)
    rows, columns = (names, names) if len(frame) == len(ids) else (names[:n_first], names[n_first:])
    labelled = set(frame.index) == set(rows) and set(frame.columns) == set(columns)
    return frame if labelled else frame.to_numpy()
