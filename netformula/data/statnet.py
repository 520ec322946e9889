"""Read statnet's network objects from R's files."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.data.graphs import free_name
from netformula.data.parts import DISPLACED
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
    """An R object that is some kind of network."""

    r_class: str
    content: Any


def r_objects(path: Path) -> dict[str | None, Any]:
    """A file's objects by name. The one object of an .rds file has the name None."""
    import rdata

    constructors = dict(rdata.conversion.DEFAULT_CLASS_MAP)
    for name in ["network", *CONVERSIONS]:
        constructors[name] = lambda content, _, name=name: RNetwork(name, content)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About every class that is not a network.
        parsed = rdata.parser.parse_data(path.read_bytes())
        converter = rdata.conversion.SimpleConverter(
            constructors, default_encoding=parsed.extra.encoding or "utf-8"
        )
        entry = parsed.object
        if entry.info.type != rdata.parser.RObjectType.LIST:
            return {None: converter.convert(parsed)}
        objects: dict[str | None, Any] = {}
        while entry.info.type == rdata.parser.RObjectType.LIST:
            assert entry.tag is not None
            name = str(converter.convert(entry.tag))
            try:
                objects[name] = converter.convert(entry.value[0])
            except Exception:  # A function in the workspace must not hide the networks beside it.
                objects[name] = None
            entry = entry.value[1]
        return objects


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
    settings = network.content["gal"]
    if _plain(settings.get("hyper")):
        raise DataError("This is a hypergraph. Store it as a two-mode network instead.")
    nodes = _table(network.content["val"]).drop(columns="na", errors="ignore")
    n, n_first = len(nodes), int(_plain(settings.get("bipartite")) or 0)
    names = nodes.get("vertex.names")
    usable = names is not None and names.is_unique and not names.hasnans
    ids = nodes.pop("vertex.names") if usable else pd.Series(np.arange(1, n + 1))
    node_id = free_name(nodes)
    nodes.insert(0, node_id, ids)

    # R leaves an empty place for each deleted edge.
    listed = [edge for edge in network.content["mel"] if edge is not None]
    edges = _table([edge["atl"] for edge in listed]).rename(columns=DISPLACED)
    unobserved = edges.pop("na").eq(True) if "na" in edges else np.zeros(len(edges), dtype=bool)
    for end, key in (("target", "inl"), ("source", "outl")):
        edges[end] = ids.to_numpy()[[int(edge[key][0]) - 1 for edge in listed]]
    shapes = [(n, n), (n_first, n - n_first)]
    return {
        "edges": edges[~unobserved],
        "nodes": nodes,
        "node_id": node_id,
        "directed": bool(_plain(settings["directed"])),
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


def _table(records: list[Any]) -> pd.DataFrame:
    rows = [{str(name): _plain(value) for name, value in dict(row).items()} for row in records]
    return pd.DataFrame(rows, index=range(len(rows)))


def _plain(value: Any) -> Any:
    """R's vector of length one as a scalar, with None for NA."""
    if value is None or isinstance(value, Mapping | list):
        return value or None
    items = (
        np.ravel(value).tolist() if isinstance(value, np.ndarray) else np.asarray(value).tolist()
    )
    return items[0] if len(items) == 1 else tuple(items) or None
