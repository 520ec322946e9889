"""Terms that count pairs of nodes by their number of shared partners."""

from typing import Any

import numpy as np

from netformula.backends.ergm.graph import IN, OUT, Graph, degree, has_edge, neighbors
from netformula.backends.ergm.graph import shared_partners as shared
from netformula.backends.ergm.statistic import RECIPROCAL, TRIADIC, Far, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Matrix, Struct
from netformula.backends.ergm.terms.arguments import UNSTATED, counts
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.mixing import among_alike
from netformula.backends.ergm.terms.roles import DIRECTED, EITHER, FIRST, SECOND, TWO_MODE, Role
from netformula.backends.ergm.terms.weights import Decay, Weights, exactly, tabulate
from netformula.compilation import helper, subroutine
from netformula.errors import require_choice

# A partner of (u, v) is a neighbour of u on the first side and of v on the second.
_SIDES = {"OTP": (OUT, IN), "ITP": (IN, OUT), "OSP": (OUT, OUT), "ISP": (IN, IN), "RTP": (OUT, IN)}
# How much a pair counts when it has no tie, and when it has one.
_PAIRS = {"e": (0, 1), "d": (1, 1), "n": (1, 0)}


class Partners(Struct, forward=True):
    first: int
    second: int
    weights: Matrix  # by number of partners and statistic
    shares: Floats  # how much a pair counts, by its number of ties
    tail: bool  # whether the pairs that hold a new tie's tail count
    head: bool


@helper
def _add_step(p: Partners, count: int, share: float, out: Floats) -> None:
    for k in range(len(out)):
        out[k] += share * (p.weights[count + 1, k] - p.weights[count, k])


@helper
def _add_weight(p: Partners, count: int, share: float, out: Floats) -> None:
    for k in range(len(out)):
        out[k] += share * p.weights[count, k]


@helper
def _gain_partner(g: Graph, u: int, v: int, share: float, p: Partners, out: Floats) -> None:
    _add_step(p, shared(g, u, p.first, v, p.second), share, out)


@kernel
def _edgewise_change(g: Graph, i: int, j: int, p: Partners, out: Floats) -> None:
    count = shared(g, i, p.first, j, p.second)
    _add_weight(p, count, 1.0, out)
    if not g.directed:
        if count:
            if degree(g, j, OUT) < degree(g, i, OUT):
                i, j = j, i
            for partner in neighbors(g, i, OUT):
                if has_edge(g, j, partner):
                    _gain_partner(g, i, partner, 1.0, p, out)
                    _gain_partner(g, j, partner, 1.0, p, out)
        return
    u, partner = (i, j) if p.first == OUT else (j, i)
    for v in neighbors(g, partner, 1 - p.second):
        if has_edge(g, u, v):
            _gain_partner(g, u, v, 1.0, p, out)
    v, partner = (i, j) if p.second == OUT else (j, i)
    for u in neighbors(g, partner, 1 - p.first):
        if has_edge(g, u, v):
            _gain_partner(g, u, v, 1.0, p, out)


@helper
def _gain_in_any_pair(g: Graph, u: int, v: int, p: Partners, out: Floats) -> None:
    if u != v and (p.shares[1] or not has_edge(g, u, v)):
        _gain_partner(g, u, v, 1.0, p, out)


@kernel
def _dyadwise_change(g: Graph, i: int, j: int, p: Partners, out: Floats) -> None:
    if not p.shares[1]:
        _add_weight(p, shared(g, i, p.first, j, p.second), -1.0, out)
    if p.tail:
        u, partner = (i, j) if p.first == OUT else (j, i)
        for v in neighbors(g, partner, 1 - p.second):
            _gain_in_any_pair(g, u, v, p, out)
    if p.head:
        v, partner = (i, j) if p.second == OUT else (j, i)
        for u in neighbors(g, partner, 1 - p.first):
            _gain_in_any_pair(g, u, v, p, out)


@subroutine
def _mutual_partners(g: Graph, u: int, v: int) -> int:
    count = 0
    for k in neighbors(g, u, OUT):
        count += has_edge(g, k, u) and has_edge(g, v, k) and has_edge(g, k, v)
    return count


@kernel
def _reciprocated_change(g: Graph, i: int, j: int, p: Partners, out: Floats) -> None:
    back = 1 * has_edge(g, j, i)
    _add_weight(p, _mutual_partners(g, i, j), p.shares[back + 1] - p.shares[back], out)
    if back:
        for u, partner in ((i, j), (j, i)):
            for v in neighbors(g, partner, OUT):
                if v != u and has_edge(g, v, partner):
                    share = p.shares[has_edge(g, u, v) + has_edge(g, v, u)]
                    _add_step(p, _mutual_partners(g, u, v), share, out)


def _over_pairs(
    context: Context,
    weights: Weights,
    which: str,
    kind: str = "OTP",
    role: Role = EITHER,
    shares: Any = None,
) -> Statistic:
    """The weights of the numbers of partners, summed over ties, all pairs or untied pairs."""
    network, (untied, tied), (first, second) = context.network, _PAIRS[which], _SIDES[kind]
    change = _dyadwise_change if untied else _edgewise_change
    if kind == "RTP":
        change, shares = _reciprocated_change, shares or (2 * untied, untied + tied, 2 * tied)

    def build(table: np.ndarray) -> Partners:
        return Partners(
            first=first,
            second=second,
            weights=table,
            shares=np.array(shares or (untied, tied)),
            tail=role.tail,
            head=role.head,
        )

    n_nodes = role.count(network)
    fields = weights.over(n_nodes * (n_nodes - 1) // (1 if network.directed else 2))
    if not weights.curve:
        fields["empty"] *= untied
        fields["lower"] = fields["lower"] if which == "d" else np.minimum(fields["lower"], 0)
        if network.n_first and which == "e":
            fields["upper"] = network.n_dyads * weights.table[0]
    fields["far"] = None if change is _dyadwise_change else Far(change)
    moves = (TRIADIC if not network.n_first and which != "d" else frozenset()) | (
        RECIPROCAL if kind == "RTP" else frozenset()
    )
    return Statistic(weights.names, change, weights.parameters(build), moves=moves, **fields)


def _register_pairs(which: str, pairs: str) -> None:
    name = f"{which}sp"

    def typed(context: Context, kind: Any) -> tuple[str, str, int]:
        kind = kind.upper() if isinstance(kind, str) else kind
        require_choice("type", kind, list(_SIDES))
        directed, most = context.network.directed, context.network.n_nodes - 2
        return (kind, f".{kind}", most) if directed else ("OTP", "", most)

    @TERMS.term(name, [f"d{name}"], meaning=f"The number of {pairs} with d shared partners.")
    def exact(context: Context, d: Any, type: str = "OTP") -> Statistic:
        kind, tag, most = typed(context, type)
        return _over_pairs(context, exactly(name + tag, counts("d", d), most), which, kind)

    @TERMS.term(
        f"gw{name}",
        [f"dgw{name}"],
        meaning=f"The shared partners of {pairs}, geometrically weighted: each adds less.",
    )
    def weighted(
        context: Context,
        decay: float = 0.5,
        fixed: bool = UNSTATED,
        cutoff: int = 30,
        type: str = "OTP",
    ) -> Statistic:
        kind, tag, most = typed(context, type)
        given, stem = Decay.read(context, f"gw{name}", decay, fixed, cutoff), name + tag
        weights = given.weights(context, most, f"gw{stem}.fixed.{given.text}", f"gw{stem}", stem)
        return _over_pairs(context, weights, which, kind)


def _register_mode(role: Role) -> None:
    name, pairs = f"{role.prefix}dsp", f"pairs of {role.nodes}"

    @TERMS.term(
        name,
        kinds=TWO_MODE,
        instead="dsp",
        meaning=f"The number of {pairs} with d shared partners.",
    )
    def exact(context: Context, d: Any) -> Statistic:
        weights = exactly(name, counts("d", d), role.most_ties(context.network))
        return _over_pairs(context, weights, "d", role=role)

    @TERMS.term(
        f"gw{name}",
        kinds=TWO_MODE,
        instead="gwdsp",
        meaning=f"The shared partners of {pairs}, geometrically weighted.",
    )
    def weighted(
        context: Context, decay: float = 0.5, fixed: bool = UNSTATED, cutoff: int = 30
    ) -> Statistic:
        given = Decay.read(context, f"gw{name}", decay, fixed, cutoff)
        most = role.most_ties(context.network)
        weights = given.weights(context, most, f"gw{name}.fixed.{given.text}", f"gw{name}", name)
        return _over_pairs(context, weights, "d", role=role)


_register_pairs("e", "ties")
_register_pairs("d", "pairs of nodes")
_register_pairs("n", "untied pairs")
_register_mode(FIRST)
_register_mode(SECOND)


def _any_partner(context: Context, name: str) -> Weights:
    return tabulate([name], context.network.n_nodes, lambda count: count > 0)


@TERMS.term("transitiveties")
def transitiveties(context: Context, attr: Any = None, levels: Any = None) -> Statistic:
    """The number of ties i -> j with at least one path i -> k -> j."""
    inner = _over_pairs(context, _any_partner(context, "transitiveties"), "e")
    return among_alike(context, inner, attr, levels)


@TERMS.term("cyclicalties")
def cyclicalties(context: Context, attr: Any = None, levels: Any = None) -> Statistic:
    """The number of ties i -> j with at least one path j -> k -> i."""
    inner = _over_pairs(context, _any_partner(context, "cyclicalties"), "e", "ITP")
    return among_alike(context, inner, attr, levels)


@TERMS.term("simmelianties", kinds=DIRECTED, instead="transitiveties")
def simmelianties(context: Context) -> Statistic:
    """The number of ties that lie in a triad with all six ties."""
    weights = _any_partner(context, "simmelianties")
    return _over_pairs(context, weights, "e", "RTP", shares=(0, 0, 2))
