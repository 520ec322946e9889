"""Terms that add up something about the nodes at a tie's ends."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.statistic import Dyadic, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Ints, Struct
from netformula.backends.ergm.terms.arguments import BUT_FIRST, require_unused, selection
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.mixing import matching
from netformula.backends.ergm.terms.roles import (
    EITHER,
    FIRST,
    RECEIVER,
    ROLES,
    SECOND,
    SENDER,
    UNDIRECTED,
    Role,
    node_term,
)
from netformula.backends.ergm.terms.within import within
from netformula.formula import select


class Constant(Struct):
    value: float


@kernel
def _constant_change(g: Graph, i: int, j: int, p: Constant, out: Floats) -> None:
    out[0] += p.value


def per_tie(name: str, value: float = 1.0) -> Statistic:
    return Statistic([name], _constant_change, Constant(value=value), dyadic=Dyadic())


@TERMS.term("edges")
def edges(context: Context) -> Statistic:
    """The number of ties."""
    return per_tie("edges")


@TERMS.term("density")
def density(context: Context) -> Statistic:
    """The share of all possible ties that are present."""
    return per_tie("density", 1 / max(context.network.n_dyads, 1))


@TERMS.term("meandeg")
def meandeg(context: Context) -> Statistic:
    """The mean degree; in a directed network, the mean out-degree."""
    network = context.network
    return per_tie("meandeg", (1 if network.directed else 2) / network.n_nodes)


class Ends(Struct, forward=True):
    slots: Ints
    values: Floats
    tail: float
    head: float


@kernel
def _ends_change(g: Graph, i: int, j: int, p: Ends, out: Floats) -> None:
    out[p.slots[i]] += p.tail * p.values[i]
    out[p.slots[j]] += p.head * p.values[j]


def over_ends(names: Sequence[str], role: Role, slots: np.ndarray, values: Any = 1.0) -> Statistic:
    """Each end that has the role adds its value to the statistic at its slot, unless that is -1."""
    values = np.where(slots >= 0, values, 0.0)
    ends = Ends(slots=np.maximum(slots, 0), values=values, tail=role.tail, head=role.head)
    attributes = (slots,) if len(names) > 1 else (values,)
    return Statistic(names, _ends_change, ends, dyadic=Dyadic(attributes))


def _register_attribute_terms(role: Role) -> None:
    cov_name, networks = node_term(role, "cov")
    factor_name, factor_networks = node_term(role, "factor")

    @TERMS.term(
        cov_name,
        aliases=["nodemain"] * (role is EITHER),
        meaning=f"The sum, over the ties' {role.nodes}, of a numeric attribute.",
        **networks,
    )
    def cov(context: Context, attr: Any) -> list[Statistic]:
        network, hint = context.network, f"For categories, use {factor_name}."
        slots = role.spread(network, 0, -1)
        return [
            over_ends([f"{cov_name}.{x.name}"], role, slots, role.spread(network, x.values, 0.0))
            for x in context.numbers(attr, role.rows(network), hint)
        ]

    @TERMS.term(
        factor_name,
        meaning=f"How many of the ties' {role.nodes} have each level but the first.",
        **factor_networks,
    )
    def factor(context: Context, attr: Any, base: Any = None, levels: Any = BUT_FIRST) -> Statistic:
        context.require_attribute(attr)
        classes = role.classes(context, attr, selection(levels, base))
        return over_ends(classes.named(factor_name), role, classes.codes)


for _role in ROLES:
    _register_attribute_terms(_role)


def _degree_of_each(
    context: Context, role: Role, name: str, nodes: Any, end: str = ""
) -> Statistic:
    network = context.network
    positions = np.arange(network.n_nodes)[role.rows(network)]
    chosen = positions[select(range(1, len(positions) + 1), nodes, "node")]
    slots = np.full(network.n_nodes, -1)
    slots[chosen] = np.arange(len(chosen))
    return over_ends([f"{name}{position + 1}{end}" for position in chosen], role, slots)


@TERMS.term("sender", kinds=SENDER.kinds, instead="sociality")
def sender(context: Context, base: Any = None, nodes: Any = BUT_FIRST) -> Statistic:
    """The out-degree of each node but the first."""
    return _degree_of_each(context, SENDER, "sender", selection(nodes, base))


@TERMS.term("receiver", kinds=RECEIVER.kinds, instead="sociality")
def receiver(context: Context, base: Any = None, nodes: Any = BUT_FIRST) -> Statistic:
    """The in-degree of each node but the first."""
    return _degree_of_each(context, RECEIVER, "receiver", selection(nodes, base))


@TERMS.term("sociality", kinds=UNDIRECTED, instead="sender and receiver")
def sociality(
    context: Context, attr: Any = None, base: Any = None, levels: Any = None, nodes: Any = BUT_FIRST
) -> Statistic:
    """The degree of each node but the first; with ``attr``, counting ties within its level."""
    nodes = selection(nodes, base)
    if attr is None:
        require_unused("without attr", levels=levels)
        return _degree_of_each(context, EITHER, "sociality", nodes)
    classes = EITHER.classes(context, attr, levels)
    inner = _degree_of_each(context, EITHER, "sociality", nodes, f".{classes.name}")
    return within(context.network, inner, matching(classes))


@TERMS.term("b1sociality", kinds=FIRST.kinds, instead="sociality")
def b1sociality(context: Context, nodes: Any = -1) -> Statistic:
    """The degree of each first-mode node but the first."""
    return _degree_of_each(context, FIRST, "b1sociality", nodes)


@TERMS.term("b2sociality", kinds=SECOND.kinds, instead="sociality")
def b2sociality(context: Context, nodes: Any = -1) -> Statistic:
    """The degree of each second-mode node but the first."""
    return _degree_of_each(context, SECOND, "b2sociality", nodes)
