"""Operators that evaluate terms on a network derived from the modelled one."""

from netformula.backends.ergm.evaluation import (
    Kernels,
    add_tie,
    evaluate,
    graph_for,
    prepare,
    remove_tie,
    stack,
)
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.statistic import Dyadic, Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.formula import Quoted


class Filtered(Struct):
    graph: Graph  # the ties that pass
    inner: Kernels
    test: Kernels


@kernel
def _filtered_change(g: Graph, i: int, j: int, p: Filtered, out: Floats) -> None:
    if evaluate(g, p.test, i, j)[0] != 0:
        delta = evaluate(p.graph, p.inner, i, j)
        for k in range(len(out)):
            out[k] += delta[k]


@kernel
def _filtered_update(g: Graph, i: int, j: int, p: Filtered, sign: int) -> None:
    if evaluate(g, p.test, i, j)[0] != 0:
        if sign > 0:
            add_tie(p.graph, p.inner, i, j, 0)
        else:
            remove_tie(p.graph, p.inner, i, j)


@TERMS.term("F")
def filtered(context: Context, formula: Quoted, filter: Quoted) -> list[Statistic]:
    """Terms on the ties for which a dyad-independent filter is not zero."""
    (test,) = context.build(filter.terms())
    assert test.dyadic

    def wrap(inner: Statistic) -> Statistic:
        def parameters(setup: Setup) -> Filtered:
            graph = graph_for(context.network, setup.max_ties)
            return Filtered(graph=graph, inner=prepare([inner], setup), test=prepare([test], setup))

        return Statistic(
            [f"F({filter.text})~{name}" for name in inner.names],
            _filtered_change,
            parameters,
            update=_filtered_update,
            empty=stack([inner], "empty"),
            dyadic=inner.dyadic and Dyadic.joint([inner.dyadic, test.dyadic]),
            moves=inner.moves,
        )

    return [wrap(inner) for inner in context.build(formula.terms())]
