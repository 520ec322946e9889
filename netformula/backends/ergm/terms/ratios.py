"""Terms that are a function of several counts over the whole network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netformula.backends.ergm.evaluation import Kernels, evaluate
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.operators.inner import prepare_plain
from netformula.backends.ergm.statistic import Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms.arguments import require_unused
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.degrees import over_nodes
from netformula.backends.ergm.terms.mixing import among_alike, matching
from netformula.backends.ergm.terms.paths import threetrail
from netformula.backends.ergm.terms.roles import EITHER, RECEIVER, SENDER, UNDIRECTED, Role
from netformula.backends.ergm.terms.triads import opentriad, triangle
from netformula.backends.ergm.terms.weights import tabulate
from netformula.backends.ergm.terms.within import within
from netformula.compilation import helper

_PERCENT, _VARIANCE, _PRODUCT, _CORRELATION = range(4)


class Ratio(Struct):
    formula: int
    counts: Kernels
    totals: Floats


@helper
def _value(g: Graph, formula: int, totals: Floats) -> float:
    if formula == _PERCENT:
        return 100 * totals[0] / max(totals[0] + totals[1], 1)
    ends, squares = totals[0], totals[1]
    if formula == _VARIANCE:
        return (g.n_nodes * squares - ends * ends) / g.n_nodes**2
    # Over ties, (d_i - 1)(d_j - 1) sums to the three-trails.
    products = totals[3] + squares - ends / 2
    if formula == _PRODUCT:
        return products / max(ends, 1)
    spread = ends * totals[2] - squares * squares
    return (2 * ends * products - squares * squares) / spread if spread > 0 else 0.0


@kernel
def _ratio_change(g: Graph, i: int, j: int, p: Ratio, out: Floats) -> None:
    after = evaluate(g, p.counts, i, j)
    for k in range(len(after)):
        after[k] += p.totals[k]
    out[0] += _value(g, p.formula, after) - _value(g, p.formula, p.totals)


@kernel
def _ratio_update(g: Graph, i: int, j: int, p: Ratio, sign: int) -> None:
    delta = evaluate(g, p.counts, i, j)
    for k in range(len(delta)):
        p.totals[k] += sign * delta[k]


def _ratio(name: str, formula: int, counts: Sequence[Statistic], **bounds: Any) -> Statistic:
    def parameters(setup: Setup) -> Ratio:
        kernels = prepare_plain(counts, setup.max_ties)
        return Ratio(formula=formula, counts=kernels, totals=np.zeros(len(kernels.delta)))

    return Statistic(
        [name], _ratio_change, parameters, _ratio_update, moves=counts[0].moves, **bounds
    )


def _degree_powers(context: Context, role: Role) -> Statistic:
    most = role.most_ties(context.network)
    return over_nodes(context, role, tabulate([*"123"], most, lambda d: d ** np.arange(1, 4)))


@TERMS.term("degcrossprod", kinds=UNDIRECTED)
def degcrossprod(context: Context) -> Statistic:
    """Half the mean, over ties, of the product of their ends' degrees, as in R."""
    counts = [_degree_powers(context, EITHER), threetrail(context)]
    return _ratio("degcrossprod", _PRODUCT, counts, lower=0)


@TERMS.term("degcor", kinds=UNDIRECTED)
def degcor(context: Context) -> Statistic:
    """The correlation of the degrees at the ends of a tie; 0 where they do not vary."""
    counts = [_degree_powers(context, EITHER), threetrail(context)]
    return _ratio("degcor", _CORRELATION, counts, lower=-1, upper=1)


@TERMS.term("tripercent", kinds=UNDIRECTED)
def tripercent(
    context: Context, attr: Any = None, diff: bool = False, levels: Any = None
) -> list[Statistic]:
    """Triangles, as a percentage of the triples of nodes with at least two ties."""
    counts = [triangle(context), opentriad(context)]
    upper = 0 if context.network.n_first else 100
    inner = _ratio("tripercent", _PERCENT, counts, lower=0, upper=upper)
    if attr is None:
        require_unused("without attr", diff=diff)
    if not diff:
        return [among_alike(context, inner, attr, levels)]
    classes = EITHER.classes(context, attr, levels)
    return [
        within(context.network, inner, matching(classes.only(place)), [name])
        for place, name in enumerate(classes.named("tripercent"))
    ]


def _register_centralization(role: Role, aliases: list[str], instead: str) -> None:
    name = f"{role.prefix}degcent"
    meaning = f"Centralization, as the variance of the {role.degree}s (divided by n). Not in R."

    @TERMS.term(name, aliases, role.kinds, instead=instead, meaning=meaning)
    def centralization(context: Context) -> Statistic:
        return _ratio(name, _VARIANCE, [_degree_powers(context, role)], lower=0)


_register_centralization(EITHER, ["centralization"], "idegcent and odegcent")
_register_centralization(RECEIVER, ["incentralization"], "degcent")
_register_centralization(SENDER, ["outcentralization"], "degcent")
