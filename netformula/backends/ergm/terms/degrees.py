"""Terms that sum a function of each node's degree."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import comb

from netformula.backends.ergm.graph import IN, OUT, Graph, degree
from netformula.backends.ergm.statistic import Far, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Ints, Matrix, Struct
from netformula.backends.ergm.terms.arguments import UNSTATED, counts, require_few, require_unused
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.mixing import matching
from netformula.backends.ergm.terms.roles import (
    DIRECTED,
    EITHER,
    ROLES,
    TWO_MODE,
    UNDIRECTED,
    Classes,
    Role,
)
from netformula.backends.ergm.terms.weights import Decay, Weights, exactly, tabulate
from netformula.backends.ergm.terms.within import within
from netformula.compilation import helper
from netformula.errors import FormulaError


class Degrees(Struct, forward=True):
    codes: Ints
    steps: Matrix  # what one more tie adds, by degree and statistic
    tail: bool
    head: bool
    total: bool  # in-degree plus out-degree


@helper
def _gain_tie(g: Graph, node: int, side: int, p: Degrees, out: Floats) -> None:
    code, width = p.codes[node], p.steps.shape[1]
    if code >= 0:
        count = degree(g, node, side) + (degree(g, node, 1 - side) if p.total else 0)
        for k in range(width):
            out[code * width + k] += p.steps[count, k]


@kernel
def _degree_change(g: Graph, i: int, j: int, p: Degrees, out: Floats) -> None:
    if p.tail:
        _gain_tie(g, i, OUT, p, out)
    if p.head:
        _gain_tie(g, j, IN, p, out)


def over_nodes(
    context: Context,
    role: Role,
    weights: Weights,
    classes: Classes | None = None,
    names: Sequence[str] | None = None,
) -> Statistic:
    """The weights of the nodes' degrees, summed for each class in turn."""
    members = classes or role.classes(context, None)
    total = role is EITHER and context.network.directed

    def build(table: np.ndarray) -> Degrees:
        steps = np.diff(table, axis=0)
        return Degrees(
            codes=members.codes, steps=steps, tail=role.tail, head=role.head, total=total
        )

    fields = weights.over(members.sizes)
    fields["far"] = Far(_degree_change, (members.codes,), by_degree=True)
    return Statistic(names or weights.names, _degree_change, weights.parameters(build), **fields)


def _by_level(
    context: Context,
    role: Role,
    weights: Weights,
    by: Any,
    levels: Any,
    homophily: bool = False,
    dot: str = "",
) -> Statistic:
    if by is None:
        require_unused("without an attribute", levels=levels, homophily=homophily)
        return over_nodes(context, role, weights)
    if homophily:
        return _among_alike(context, role, weights, by, levels, ".homophily")
    classes = role.classes(context, by, levels)
    require_few(len(classes.labels) * len(weights.names), "Ask for fewer levels or degrees.")
    ends = [f"{classes.name}{dot}{label}" for label in classes.labels]
    names = [f"{name}.{end}" for end in ends for name in weights.names]
    return over_nodes(context, role, weights, classes, names)


def _among_alike(
    context: Context, role: Role, weights: Weights, attr: Any, levels: Any, tag: str = ""
) -> Statistic:
    """Only ties within a level count, and only the nodes at the chosen levels."""
    network, classes = context.network, EITHER.classes(context, attr, levels)
    codes = role.spread(network, classes.merged().codes[role.rows(network)], -1)
    inner = over_nodes(context, role, weights, Classes("", [""], codes))
    names = [f"{name}{tag}.{classes.name}" for name in weights.names]
    return within(network, inner, matching(classes), names)


def _register(role: Role) -> None:
    prefix, each = role.prefix, f"the {role.nodes if role.kinds == TWO_MODE else 'nodes'}"
    count_of = f"The number of {each.removeprefix('the ')}"

    def term(pattern: str, meaning: str, kinds: Sequence[str] = role.kinds) -> Callable[..., Any]:
        def name(prefix: str) -> str:
            return pattern.format(prefix or "k" * ("star" in pattern))

        other = name("") if prefix else f"{name('i')} and {name('o')} in a directed network"
        if role.kinds == DIRECTED or "min" not in pattern and "concurrent" not in pattern:
            other += f", or {name('b1')} and {name('b2')} with two modes" * (kinds != role.kinds)
        else:
            other = ""
        return TERMS.term(name(prefix), kinds=kinds, instead=other, meaning=meaning)

    def table(context: Context, names: Sequence[str], weight: Callable[..., Any]) -> Weights:
        return tabulate(names, role.most_ties(context.network), weight)

    def exact(context: Context, d: Any, by: Any, homophily: bool, levels: Any) -> Statistic:
        stem = f"{prefix}degree" if by is None else f"{prefix}deg"
        weights = exactly(stem, counts("d", d), role.most_ties(context.network))
        return _by_level(context, role, weights, by, levels, homophily, dot=".")

    # R's two-mode terms have no homophily, so their third argument is levels.
    def two_mode_degree(context: Context, d: Any, by: Any = None, levels: Any = None) -> Statistic:
        return exact(context, d, by, False, levels)

    def one_mode_degree(
        context: Context, d: Any, by: Any = None, homophily: bool = False, levels: Any = None
    ) -> Statistic:
        return exact(context, d, by, homophily, levels)

    term("{}degree", f"{count_of} with {role.degree} d.")(
        two_mode_degree if role.kinds == TWO_MODE else one_mode_degree
    )

    @term("{}degrange", f"{count_of} whose {role.degree} is at least `from` and below `to`.")
    def degrange(
        context: Context,
        from_: Any,
        to: Any = np.inf,
        by: Any = None,
        homophily: bool = False,
        levels: Any = None,
    ) -> Statistic:
        low, high = counts("from", from_), counts("to", to, infinite=True)
        if (1 not in (len(low), len(high)) and len(low) != len(high)) or (low >= high).any():
            raise FormulaError("Each from needs a to above it.")
        names = [
            f"{prefix}deg{a:.0f}" + ("+" if b == np.inf else f"to{b:.0f}")
            for a, b in np.broadcast(low, high)
        ]
        weights = table(context, names, lambda d: (d >= low) & (d < high))
        return _by_level(context, role, weights, by, levels, homophily)

    @term("{}star", f"The number of k-stars: {role.degree} choose k, summed over {each}.")
    def star(context: Context, k: Any, attr: Any = None, levels: Any = None) -> Statistic:
        sizes = counts("k", k, 1)
        names = [f"{prefix or 'k'}star{size:.0f}" for size in sizes]
        weights = table(context, names, lambda d: comb(d, sizes).round())
        if attr is None:
            return _by_level(context, role, weights, None, levels)
        return _among_alike(context, role, weights, attr, levels)

    @term(
        "gw{}degree",
        f"The {role.degree}s of {each}, geometrically weighted: each further tie adds less.",
        ("undirected",) if role is EITHER else role.kinds,
    )
    def gwdegree(
        context: Context,
        decay: float = 0.5,
        fixed: bool = UNSTATED,
        attr: Any = None,
        cutoff: int = 30,
        levels: Any = None,
    ) -> Statistic | list[Statistic]:
        name, most = f"gw{prefix}degree", role.most_ties(context.network)
        given = Decay.read(context, name, decay, fixed, cutoff)
        short = f"gw{prefix}deg{'.fixed.' * (attr is None)}{given.text}"
        if attr is None or fixed:
            weights = given.weights(context, most, short, name, name)
            return _by_level(context, role, weights, attr, levels, dot=".")
        classes = role.classes(context, attr, levels)
        return [
            over_nodes(context, role, given.weights(context, most, own, own, own), classes.only(k))
            for k, own in enumerate(classes.named(name))
        ]

    if role.kinds != DIRECTED:

        @term("{}concurrent", f"{count_of} with two or more ties.")
        def concurrent(context: Context, by: Any = None, levels: Any = None) -> Statistic:
            weights = table(context, [f"{prefix}concurrent"], lambda d: d > 1)
            return _by_level(context, role, weights, by, levels)

    if role.kinds == TWO_MODE:

        @term("{}mindegree", f"{count_of} with at least d ties.")
        def mindegree(context: Context, d: Any) -> Statistic:
            least = counts("d", d)
            names = [f"{prefix}mindeg{value:.0f}" for value in least]
            return over_nodes(context, role, table(context, names, lambda count: count >= least))

    else:

        @term("{}degree1.5", f"The sum of the {role.degree}s to the power 1.5.")
        def power(context: Context) -> Statistic:
            weights = table(context, [f"{prefix}degree1.5"], lambda d: d**1.5)
            return over_nodes(context, role, weights)


for _role in ROLES:
    _register(_role)


@TERMS.term("isolates")
def isolates(context: Context) -> Statistic:
    """The number of nodes with no tie, in or out."""
    weights = exactly("", np.zeros(1), 2 * context.network.n_nodes)
    return over_nodes(context, EITHER, replace(weights, names=["isolates"]))


@TERMS.term("concurrentties", kinds=UNDIRECTED)
def concurrentties(context: Context, by: Any = None, levels: Any = None) -> Statistic:
    """The number of ties that each node has beyond its first, summed."""
    most = EITHER.most_ties(context.network)
    weights = tabulate(["concurrentties"], most, lambda d: np.maximum(d - 1, 0))
    return _by_level(context, EITHER, weights, by, levels)


@TERMS.term("altkstar", kinds=UNDIRECTED, instead="gwidegree and gwodegree")
def altkstar(context: Context, lambda_: float, fixed: bool = UNSTATED) -> Statistic:
    """The k-stars from k = 2, summed with weights (-1 / lambda)^(k - 2)."""
    given, most = Decay.of_lambda(context, lambda_, fixed), EITHER.most_ties(context.network)
    weights = given.weights(context, most, f"altkstar.{given.text}", "altkstar", "altkstar")
    return over_nodes(context, EITHER, weights)
