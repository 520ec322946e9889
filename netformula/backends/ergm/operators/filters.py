"""Evaluate terms on some of the ties, or on the ties without their direction."""

from dataclasses import replace
from typing import Any

import numpy as np

from netformula.backends.ergm.graph import Graph, has_edge
from netformula.backends.ergm.operators.derived import (
    Derived,
    Link,
    derived_change,
    derived_network,
    derived_update,
    on_derived,
)
from netformula.backends.ergm.operators.inner import (
    as_formula,
    build_inner,
    completed,
    joined,
)
from netformula.backends.ergm.statistic import Dyadic, Statistic, kernel, names_of
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.mixing import nodematch
from netformula.backends.ergm.terms.within import EQUAL, GREATER, LESS, passing
from netformula.compilation import helper
from netformula.data.dyads import among
from netformula.errors import listing
from netformula.formula import Quoted, as_text
from netformula.formula.values import vector

_PASSING = {
    "<": LESS,
    "==": EQUAL,
    ">": GREATER,
    "<=": LESS | EQUAL,
    "!=": LESS | GREATER,
    ">=": EQUAL | GREATER,
}
_WEAK, _STRONG, _UPPER, _LOWER = range(4)
_RULES = ["weak", "strong", "upper", "lower"]
_RULE_ALIASES = {"max": "weak", "min": "strong"}


def _read_filter(filter: Quoted) -> tuple[Quoted, int, float]:
    """The filter's term, the outcomes that pass, and what the term is compared with."""
    node = filter.node
    if node.is_operator("(", "!"):
        term, outcomes, threshold = _read_filter(Quoted(node.arguments[0], filter.scope))
        others = outcomes ^ (LESS | EQUAL | GREATER)
        return term, others if node.value == "!" else outcomes, threshold
    if node.is_operator("&", "|"):
        raise node.span.error("A filter is one term or comparison. For two, put one F in another.")
    if not node.is_operator(*_PASSING):
        return filter, _PASSING["!="], 0.0
    term, number = (Quoted(side, filter.scope) for side in node.arguments)
    threshold = number.evaluate()
    if not isinstance(threshold, int | float) or np.isnan(threshold):
        raise number.node.span.error("A filter compares a term, on the left, with one number.")
    return term, _PASSING[node.value], threshold


@TERMS.term("F")
def filtered(context: Context, formula: Any, filter: Any) -> list[Statistic]:
    """Terms on the ties that pass a filter: a dyad-independent term that is not zero, its
    negation (~!nodematch("a")) or a comparison (~absdiff("x") < 3)."""
    filter = as_formula(context, filter)
    term, outcomes, threshold = _read_filter(filter)
    tests = build_inner(context, term)
    if len(names := names_of(tests)) > 1:
        raise term.node.span.error(f"A filter needs one statistic, but this has {listing(names)}.")
    test = joined(tests)
    if not test.dyadic or test.curve:
        raise term.node.span.error("A filter must be a plain dyad-independent term.")
    link = passing(test, outcomes, threshold)
    return on_derived(build_inner(context, formula), context.network, f"F({filter.text})", link)


@TERMS.term("NodematchFilter")
def matched(context: Context, formula: Any, attrname: Any) -> list[Statistic]:
    """Terms on the ties between nodes that share a level."""
    test = nodematch(context, attrname)
    named = isinstance(attrname, str | np.ndarray)
    name = ",".join(map(as_text, vector(attrname))) if named else test.names[0].partition(".")[2]
    statistics = build_inner(context, formula)
    return on_derived(statistics, context.network, f"NodematchFilter({name})", passing(test))


class Symmetrized(Struct):
    derived: Derived
    rule: int


@helper
def _decides(g: Graph, i: int, j: int, rule: int) -> bool:
    """Whether the undirected tie comes and goes with i -> j."""
    if rule >= _UPPER:
        return (i < j) == (rule == _UPPER)
    return has_edge(g, j, i) == (rule == _STRONG)


@kernel
def _symmetrized_change(g: Graph, i: int, j: int, p: Symmetrized, out: Floats) -> None:
    if _decides(g, i, j, p.rule):
        derived_change(p.derived, min(i, j), max(i, j), out)


@kernel
def _symmetrized_update(g: Graph, i: int, j: int, p: Symmetrized, sign: int) -> None:
    if _decides(g, i, j, p.rule):
        derived_update(p.derived, min(i, j), max(i, j), sign)


@TERMS.term("Symmetrize", kinds=["directed"])
def symmetrized(context: Context, formula: Any, rule: str = "weak") -> list[Statistic]:
    """Terms on the undirected network with a tie where there is one either way ("weak"), both
    ways ("strong"), or from the earlier node ("upper") or the later one ("lower")."""
    rule = completed("rule", rule, [*_RULES, *_RULE_ALIASES])
    rule = _RULE_ALIASES.get(rule, rule)
    network, code = context.network, _RULES.index(rule)
    ties, (tails, heads) = network.ties, network.ties.T
    returned = among(ties[:, ::-1], ties, network.n_nodes)
    kept = [tails != heads, returned, tails < heads, tails > heads][code]
    undirected = derived_network(network, np.arange(network.n_nodes), 0, ties[kept])
    statistics = on_derived(
        build_inner(replace(context, network=undirected), formula),
        undirected,
        f"Symmetrize({rule})",
        Link(
            _symmetrized_change,
            _symmetrized_update,
            lambda derived: Symmetrized(derived=derived, rule=code),
            lambda _: Dyadic(by_dyad=True) if code >= _UPPER else None,
        ),
    )
    return [replace(s, moves=s.moves | {"reciprocal"}) if code < _UPPER else s for s in statistics]
