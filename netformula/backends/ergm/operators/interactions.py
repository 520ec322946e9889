"""Interactions: products of the values that dyad-independent terms give each dyad."""

from functools import reduce

import numpy as np

from netformula.backends.ergm.evaluation import Kernels, evaluate
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.operators.inner import (
    joined,
    joint_dyadic,
    limit_statistics,
    prepare_plain,
)
from netformula.backends.ergm.statistic import Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.formula import Term


class Factors(Struct):
    left: Kernels
    right: Kernels


@kernel
def _product_change(g: Graph, i: int, j: int, p: Factors, out: Floats) -> None:
    left, right = evaluate(g, p.left, i, j), evaluate(g, p.right, i, j)
    for b in range(len(right)):
        if right[b] != 0:
            for a in range(len(left)):
                out[a + b * len(left)] += left[a] * right[b]


def _product(left: Statistic, right: Statistic) -> Statistic:
    limit_statistics(len(left.names) * len(right.names))

    def parameters(setup: Setup) -> Factors:
        return Factors(left=prepare_plain([left]), right=prepare_plain([right]))

    names = [f"{a}:{b}" for b in right.names for a in left.names]
    return Statistic(names, _product_change, parameters, dyadic=joint_dyadic([left, right]))


def _factor(context: Context, term: Term) -> Statistic:
    statistics = context.build([term])
    if not any(statistic.names for statistic in statistics):
        raise term.error(f"{term} gives no statistic to interact.")
    factor = joined(statistics)
    if not factor.dyadic:
        raise term.error(
            f"Only dyad-independent terms can interact, and {term.name} depends on other ties. To "
            f'count it among some ties only, write F(~{term}, ~nodematch("group")).'
        )
    if factor.curve or np.any(factor.offset):
        raise term.error(
            "A term inside an interaction has no coefficient of its own. Put the operator around "
            "the whole interaction, as in offset(a:b)."
        )
    return factor


@TERMS.term(":", aliases=["*"])
def interaction(context: Context, *factors: Term) -> Statistic:
    """The sum over ties of the product of two dyad-independent terms' values. ``a*b`` is
    ``a + b + a:b``."""
    return reduce(_product, [_factor(context, term) for term in factors])
