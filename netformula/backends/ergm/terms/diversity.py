"""Terms for how varied each node's neighbours are."""

from typing import Any

import numpy as np

from netformula.backends.ergm.graph import IN, OUT, Graph, neighbors
from netformula.backends.ergm.statistic import Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.roles import EITHER, ROLES, Role, node_term
from netformula.compilation import helper


class Diversity(Struct, forward=True):
    values: Floats
    tail: bool
    head: bool
    both_sides: bool


@helper
def _widening(g: Graph, node: int, side: int, new: int, p: Diversity) -> float:
    low, high = np.inf, -np.inf
    for k in neighbors(g, node, side):
        low, high = min(low, p.values[k]), max(high, p.values[k])
    return max(low - p.values[new], p.values[new] - high, 0.0) if low <= high else 0.0


@kernel
def _range_change(g: Graph, i: int, j: int, p: Diversity, out: Floats) -> None:
    if p.tail:
        out[0] += _widening(g, i, OUT, j, p)
    if p.head:
        out[0] += _widening(g, j, IN, i, p)


@helper
def _is_new_level(g: Graph, node: int, side: int, new: int, p: Diversity) -> bool:
    for turn in range(1 + p.both_sides):
        for k in neighbors(g, node, side ^ turn):
            if p.values[k] == p.values[new]:
                return False
    return p.values[new] >= 0


@kernel
def _distinct_change(g: Graph, i: int, j: int, p: Diversity, out: Floats) -> None:
    if p.tail:
        out[0] += _is_new_level(g, i, OUT, j, p)
    if p.head:
        out[0] += _is_new_level(g, j, IN, i, p)


def _register(role: Role) -> None:
    range_name, networks = node_term(role, "covrange")
    distinct_name, distinct_networks = node_term(role, "factordistinct")
    summed = f"among a node's neighbours, summed over {role.nodes}."

    def diversity(context: Context, values: np.ndarray) -> Diversity:
        both_sides = role is EITHER and context.network.directed
        return Diversity(values=values, tail=role.tail, head=role.head, both_sides=both_sides)

    @TERMS.term(
        range_name,
        meaning=f"The range of a numeric attribute {summed}"
        + " If directed, the in-range plus the out-range, as in R." * (role is EITHER),
        **networks,
    )
    def covrange(context: Context, attr: Any) -> Statistic:
        network, hint = context.network, f"For categories, use {distinct_name}."
        x = context.one_number(attr, hint, role.other.rows(network))
        parameters = diversity(context, role.other.spread(network, x.values, 0.0))
        return Statistic([f"{range_name}.{x.name}"], _range_change, parameters, lower=0)

    @TERMS.term(distinct_name, meaning=f"The number of levels {summed}", **distinct_networks)
    def factordistinct(context: Context, attr: Any, levels: Any = True) -> Statistic:
        context.require_attribute(attr)
        classes = role.other.classes(context, attr, levels)
        parameters = diversity(context, classes.codes)
        return Statistic([f"{distinct_name}.{classes.name}"], _distinct_change, parameters, lower=0)


for _role in ROLES:
    _register(_role)
