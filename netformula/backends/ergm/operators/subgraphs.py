"""Evaluate terms on the network among some nodes, or between two sets of them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.operators.derived import (
    Derived,
    Link,
    derived_change,
    derived_network,
    derived_update,
    on_derived,
)
from netformula.backends.ergm.operators.inner import as_formula, build_inner
from netformula.backends.ergm.statistic import Dyadic, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Ints, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.compilation import helper
from netformula.data.dyads import canonical
from netformula.data.network import Network
from netformula.errors import FormulaError, listing
from netformula.formula import Quoted, node_attribute, select
from netformula.formula.attributes import matched_by_id
from netformula.formula.values import vector


class Induced(Struct):
    derived: Derived
    # Each node's position in the subgraph as a tail and as a head, or -1.
    tails: Ints
    heads: Ints


@helper
def _ends(g: Graph, i: int, j: int, p: Induced) -> tuple[int, int]:
    if p.tails[i] < 0 and not g.directed:
        i, j = j, i
    return p.tails[i], p.heads[j]


@kernel
def _induced_change(g: Graph, i: int, j: int, p: Induced, out: Floats) -> None:
    tail, head = _ends(g, i, j, p)
    if tail >= 0 and head >= 0:
        derived_change(p.derived, tail, head, out)


@kernel
def _induced_update(g: Graph, i: int, j: int, p: Induced, sign: int) -> None:
    tail, head = _ends(g, i, j, p)
    if tail >= 0 and head >= 0:
        derived_update(p.derived, tail, head, sign)


def _chosen(network: Network, side: Quoted, candidates: np.ndarray) -> np.ndarray:
    """The candidates that an expression picks, by a condition or by positions in the network."""
    scope = side.scope.converting(lambda value: matched_by_id(value, network.ids[candidates]))
    value = replace(side, scope=scope).evaluate(network.nodes.iloc[candidates])
    with side.node.span.blamed():
        picks = vector(value).ravel()
        if pd.isna(picks).any():
            node_attribute(network.nodes, side, candidates, ids=network.ids)  # names the nodes
        if picks.dtype == object or (picks.dtype != bool and len(set(picks)) < len(picks)):
            raise FormulaError(
                'Choose nodes by a condition, such as ~group == "a", or by their positions.'
            )
        if picks.dtype == bool and len(picks) != network.n_nodes:
            chosen = candidates[select(range(len(candidates)), picks, "node")]
        else:
            chosen = np.array(select(range(network.n_nodes), picks, "node"), dtype=int)
            if picks.dtype != bool and (picks > 0).all() and not np.isin(chosen, candidates).all():
                raise FormulaError(
                    f"This side takes positions from {candidates[0] + 1} to {candidates[-1] + 1}."
                )
        if not len(chosen := np.intersect1d(chosen, candidates)):
            raise FormulaError("This chooses no node.")
    return chosen


@TERMS.term("S")
def subgraph(context: Context, formula: Any, attrs: Any) -> list[Statistic]:
    """Terms on the network among some nodes (~age > 30), or on the two-mode network of the ties
    from one set to another ((age > 30) ~ (age <= 30))."""
    network, right = context.network, as_formula(context, attrs)
    left, everyone = right.left or right, np.arange(network.n_nodes)
    modes = np.split(everyone, [network.n_first]) if network.n_first else [everyone] * 2
    tails, heads = _chosen(network, left, modes[0]), _chosen(network, right, modes[1])
    same = np.array_equal(tails, heads)
    if not same and len(both := np.intersect1d(tails, heads)):
        raise FormulaError(
            "The two sets of nodes must be the same or have no node in common, but both hold "
            f"{listing(network.ids[both], most=4)}."
        )
    nodes = tails if same else np.concatenate([tails, heads])
    places = np.full((2, network.n_nodes), -1)
    places[0, tails] = np.arange(len(tails))
    places[1, heads] = np.arange(len(nodes) - len(heads), len(nodes))
    if same:
        inner = network.subnetwork(nodes)
    else:
        ties = (
            network.ties if network.directed else np.vstack([network.ties, network.ties[:, ::-1]])
        )
        ties = places[[0, 1], ties]
        inner = derived_network(network, nodes, len(tails), ties[(ties >= 0).all(axis=1)])

    def dyadic(own: Dyadic) -> Dyadic:
        roles = (places[0] >= 0) + 2 * (places[1] >= 0)
        attributes = (roles, *(attribute[places.max(axis=0)] for attribute in own.attributes))
        listed = (canonical(nodes[d], network.n_nodes, network.directed) for d in own.listed)
        return Dyadic(attributes, tuple(listed), own.by_dyad)

    return on_derived(
        build_inner(replace(context, network=inner), formula),
        inner,
        f"S({right.text})" if left.text == right.text else f"S({left.text},{right.text})",
        Link(
            _induced_change,
            _induced_update,
            lambda derived: Induced(derived=derived, tails=places[0], heads=places[1]),
            dyadic,
        ),
    )


@TERMS.term("Project", aliases=["Proj1", "Proj2"], quoted=["formula", "mode"])
def projected(context: Context, formula: Any, mode: Any = None) -> Statistic:
    """Not available yet: terms on the valued projection of a two-mode network."""
    raise FormulaError(
        "Projections are not yet supported, as they need terms for valued networks. b1dsp, b2dsp, "
        "gwb1dsp and gwb2dsp count the pairs in one mode by their shared partners."
    )
