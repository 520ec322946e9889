"""Terms that follow paths of more than two ties."""

import math
from typing import Any

import numpy as np

from netformula.backends.ergm.graph import IN, OUT, Graph, degree, has_edge, neighbors
from netformula.backends.ergm.graph import shared_partners as shared
from netformula.backends.ergm.statistic import RECIPROCAL, TRIADIC, Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Ints, Struct
from netformula.backends.ergm.terms.arguments import counts, require_unused, selection
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.roles import UNDIRECTED
from netformula.compilation import helper
from netformula.data.network import Network
from netformula.errors import FormulaError
from netformula.formula import select

# The side on which the first tie meets the middle one's tail, and the last its head.
_TRAILS = {"RRR": (IN, OUT), "RRL": (IN, IN), "LRR": (OUT, OUT), "LRL": (OUT, IN)}
_MOST_PATHS = 1e10


class Trails(Struct, forward=True):
    firsts: Ints
    lasts: Ints


@kernel
def _trail_change(g: Graph, i: int, j: int, p: Trails, out: Floats) -> None:
    for place in range(len(out)):
        first, last = p.firsts[place], p.lasts[place]
        count = np.int64(degree(g, i, first)) * degree(g, j, last)
        for k in neighbors(g, i if first == OUT else j, OUT):
            count += degree(g, k, last) - (last == IN)
        for k in neighbors(g, i if last == OUT else j, IN):
            count += degree(g, k, first) - (first == OUT)
        # Back and forth across a mutual pair would use a tie twice.
        out[place] += count - (first == IN and last == OUT and has_edge(g, j, i))


@TERMS.term("threetrail", aliases=["threepath"])
def threetrail(context: Context, keep: Any = None, levels: Any = None) -> Statistic:
    """The number of walks along three different ties; if directed, for each way that they point."""
    if context.network.directed:
        kinds = [[*_TRAILS][k] for k in select([*_TRAILS], selection(levels, keep=keep))]
        names = [f"threetrail.{kind}" for kind in kinds]
    else:
        require_unused("in an undirected network", keep=keep, levels=levels)
        kinds, names = ["LRL"], ["threetrail"]
    firsts, lasts = np.reshape([_TRAILS[kind] for kind in kinds], (-1, 2)).T
    return Statistic(names, _trail_change, Trails(firsts=firsts, lasts=lasts), lower=0)


class Nothing(Struct):
    unused: int


@helper
def _in_lone_tie(g: Graph, node: int) -> bool:
    return degree(g, node, OUT) == 1 and degree(g, neighbors(g, node, OUT)[0], OUT) == 1


@kernel
def _lone_tie_change(g: Graph, i: int, j: int, p: Nothing, out: Floats) -> None:
    out[0] += degree(g, i, OUT) + degree(g, j, OUT) == 0
    out[0] -= _in_lone_tie(g, i) + _in_lone_tie(g, j)


@TERMS.term("isolatededges", kinds=UNDIRECTED)
def isolatededges(context: Context) -> Statistic:
    """The number of ties whose ends have no other tie."""
    return Statistic(["isolatededges"], _lone_tie_change, Nothing(unused=0), lower=0)


class Cycles(Struct, forward=True):
    slots: Ints  # by length; -1 where it is not counted
    semi: bool
    path: Ints
    tried: Ints  # how many neighbours of each node on the path


@helper
def _next_node(g: Graph, p: Cycles, depth: int) -> int:
    """The next neighbour of the path's end: -1 to try again, and -2 when there is none left."""
    node, place = p.path[depth], p.tried[depth]
    p.tried[depth] += 1
    sent = degree(g, node, OUT)
    if place < sent:
        found = neighbors(g, node, OUT)[place]
    elif p.semi and place < sent + degree(g, node, IN):
        found = neighbors(g, node, IN)[place - sent]
        if has_edge(g, node, found):
            return -1
    else:
        return -2
    for earlier in range(depth):
        if p.path[earlier] == found:
            return -1
    return found


@kernel
def _cycle_change(g: Graph, i: int, j: int, p: Cycles, out: Floats) -> None:
    if has_edge(g, j, i):
        if p.semi:
            return
        if p.slots[2] >= 0:
            out[p.slots[2]] += 1
    longest = len(p.slots) - 1
    p.path[0], p.path[1], p.tried[1] = i, j, 0
    depth = 1 if longest > 2 else 0
    while depth:
        if depth + 2 == longest and not p.semi:
            # The last node is any that joins the path's ends and is not on it.
            end = p.path[depth]
            count = shared(g, end, OUT, i, IN)
            for earlier in range(1, depth):
                count -= has_edge(g, end, p.path[earlier]) and has_edge(g, p.path[earlier], i)
            out[p.slots[longest]] += count
            depth -= 1
            continue
        node = _next_node(g, p, depth)
        if node == -2:
            depth -= 1
        elif node >= 0:
            slot = p.slots[depth + 2]
            if slot >= 0:
                out[slot] += has_edge(g, node, i) or (p.semi != 0 and has_edge(g, i, node))
            if depth + 2 < longest:
                depth += 1
                p.path[depth], p.tried[depth] = node, 0


def _require_countable(network: Network, length: int, semi: bool) -> None:
    both_ways = semi or not network.directed
    degrees = np.bincount(network.ties.ravel() if both_ways else network.ties[:, 0], minlength=1)
    onward = max((degrees**2).sum() / max(degrees.sum(), 1) - both_ways, 1)
    steps = max(length - 3, 0)
    paths = min(steps * math.log(onward), math.lgamma(network.n_nodes - 1 or 1))
    if paths + math.log(network.n_edges + 1) > math.log(_MOST_PATHS):
        raise FormulaError(
            f"Cycles of length {length} would take more than {_MOST_PATHS:,.0f} steps to count in "
            "this network. Ask for shorter ones."
        )


@TERMS.term("cycle")
def cycle(context: Context, k: Any, semi: bool = False) -> Statistic:
    """The number of cycles of each length k; with ``semi``, whichever way their ties point."""
    network = context.network
    semi = semi and network.directed
    lengths = counts("k", k, 2 if network.directed and not semi else 3)
    if lengths.max() > network.n_nodes or len(set(lengths)) < len(lengths):
        raise FormulaError(f"The lengths k must differ, and be at most {network.n_nodes}.")
    longest = int(lengths.max())
    _require_countable(network, longest, semi)
    slots = np.full(longest + 1, -1)
    slots[lengths.astype(int)] = np.arange(len(lengths))

    def parameters(setup: Setup) -> Cycles:
        return Cycles(slots=slots, semi=semi, path=np.zeros(longest), tried=np.zeros(longest))

    moves = RECIPROCAL if 2 in lengths else frozenset()
    if 3 in lengths and not network.n_first:
        moves |= TRIADIC
    return Statistic(
        [f"{'semi' * semi}cycle{length:.0f}" for length in lengths],
        _cycle_change,
        parameters,
        lower=0,
        upper=np.where((lengths % 2 == 1) & (network.n_first > 0), 0, np.inf),
        moves=moves,
    )
