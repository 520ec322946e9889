"""Show data: a network as a picture, and a network or a history as a few facts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.data.columns import as_numbers
from netformula.data.layout import layout
from netformula.data.tables import quoted
from netformula.errors import DataError, did_you_mean, listing
from netformula.plots.network import draw_network
from netformula.reports import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from netformula.data.events import Events
    from netformula.data.network import Network

MOST_LABELLED = 40


def plot_network(
    network: Network, color: Any, size: Any, labels: Any, positions: Any, ax: Axes | None
) -> Axes:
    if labels is None:
        labels = network.n_nodes <= MOST_LABELLED
    if isinstance(labels, bool):
        labels = network.node_id if labels else None
    sizes = _column(network, size, "size")
    if sizes is not None:
        numbers = as_numbers(sizes, "node table")
        if not (np.isfinite(numbers) & (numbers >= 0)).all() or not numbers.any():
            raise DataError("size needs a number of 0 or more for every node, and not all zero.")
        sizes = pd.Series(numbers, name=sizes.name)
    return draw_network(
        _coordinates(network, positions),
        network.ties,
        network.directed,
        network.n_first,
        _column(network, color, "color"),
        sizes,
        _column(network, labels, "labels"),
        f"{len(network.unobserved):,} unobserved dyads are not drawn" * len(network.unobserved[:1]),
        ax,
    )


def describe_network(network: Network) -> Report:
    n, observed = network.n_nodes, network.n_dyads - len(network.unobserved)
    modes = f" ({network.n_first:,} and {n - network.n_first:,})" if network.n_first else ""
    facts: dict[str, object] = {"Nodes": f"{n:,}{modes}", "Edges": f"{network.n_edges:,}"}
    if observed:
        facts["Density"] = f"{network.n_edges / observed:.3g}"
    facts["Isolates"] = f"{n - np.count_nonzero(np.bincount(network.ties.ravel())):,}"
    if len(network.unobserved):
        share = len(network.unobserved) / network.n_dyads
        facts["Unobserved dyads"] = f"{len(network.unobserved):,} ({share:.1%})"
    if network.covariates:
        facts["Covariates"] = listing(network.covariates)
    attributes = network.nodes.drop(columns=network.node_id)
    title = f"{'Two-mode' if network.n_first else network.kind.capitalize()} network"
    return Report(title, _describe_attributes(attributes) if attributes.shape[1] else {}, (), facts)


def describe_events(events: Events, first: object, last: object) -> Report:
    n, n_first = events.n_actors, events.roster.n_first
    n_active = len(pd.unique(np.concatenate([events.senders, events.receivers])))
    modes = f" ({n_first:,} and {n - n_first:,})" if n_first else ""
    facts = {
        "Events": f"{len(events):,}, at {np.count_nonzero(np.diff(events.times)) + 1:,} times",
        "Period": f"{first} to {last}",
        "Actors": f"{n:,}{modes}, {n - n_active:,} without events",
        "Pairs with events": f"{len(pd.unique(events.pair_keys())):,}",
    }
    if events.covariates:
        facts["Covariates"] = listing(events.covariates)
    others = events.table.drop(columns=list(events.columns))
    tables = {
        heading: _describe_attributes(table)
        for heading, table in (("Actors", events.roster.attributes), ("Events", others))
        if table.shape[1]
    }
    return Report(f"{events.kind.capitalize()} events", tables, (), facts)


def _describe_attributes(attributes: pd.DataFrame) -> pd.DataFrame:
    """A row for each column: its range or its commonest levels, and how many values it lacks."""
    rows = {}
    for name, column in attributes.items():
        if column.dtype.kind in "iuf" and column.notna().any():
            values = f"{column.min():g} to {column.max():g}"
        else:
            counts = column.dropna().astype(str).value_counts()
            values = listing((f"{level:.30} ({count})" for level, count in counts.items()), 5)
        rows[name] = {"values": values, "missing": int(column.isna().sum())}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("attribute")


def _column(network: Network, values: Any, argument: str) -> pd.Series | None:
    """A node attribute by name, or values in any form that `Network.with_nodes` takes."""
    if values is None:
        return None
    nodes = network.nodes
    if np.ndim(values) or isinstance(values, Mapping):
        column = network.with_nodes(**{argument: values}).nodes[argument]
        return column.rename(getattr(values, "name", None) or "")
    if values not in nodes:
        raise DataError(
            f"{argument}={values!r} is not a node attribute.{did_you_mean(values, nodes)} "
            f"The nodes have {quoted(nodes)}."
        )
    return nodes[values]


def _coordinates(network: Network, positions: Any) -> np.ndarray:
    if positions is None:
        return layout(network.adjacency())
    try:
        if isinstance(positions, Mapping):
            positions = [positions[node] for node in network.ids]
        xy = np.asarray(positions, dtype=float)
    except (KeyError, TypeError, ValueError):
        xy = np.empty(0)
    if xy.shape != (network.n_nodes, 2) or not np.isfinite(xy).all():
        raise DataError(
            "positions needs x and y for every node: an n x 2 array, or a dict by id such as "
            "net.layout() returns."
        )
    return xy
