"""Terms that look at both directions of a pair of nodes."""

from dataclasses import replace
from typing import Any

import numpy as np

from netformula.backends.ergm.evaluation import Kernels, evaluate, prepare
from netformula.backends.ergm.graph import Graph, has_edge
from netformula.backends.ergm.statistic import RECIPROCAL, Far, Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms.arguments import require_unused, selection
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.covariates import over_ties, read_covariate
from netformula.backends.ergm.terms.mixing import matching
from netformula.backends.ergm.terms.nodal import over_ends, per_tie
from netformula.backends.ergm.terms.roles import DIRECTED, EITHER
from netformula.formula import Quoted

# What a state of the pair gains from a tie up or down the order of the nodes, first with the
# reverse tie absent and then with it present.
_MUTUAL, _ASYMMETRIC = (0, 0, 1, 1), (1, 1, -1, -1)
_ONLY_UP, _ONLY_DOWN = (1, 0, 0, -1), (0, 1, -1, 0)


class Pairs(Struct, forward=True):
    gains: Floats
    weights: Kernels


@kernel
def _pair_change(g: Graph, i: int, j: int, p: Pairs, out: Floats) -> None:
    gain = p.gains[2 * has_edge(g, j, i) + (i > j)]
    if gain:
        weights = evaluate(g, p.weights, min(i, j), max(i, j))
        for k in range(len(out)):
            out[k] += gain * weights[k]


def _pairs(gains: tuple[int, ...], weights: Statistic, lower: float = 0) -> Statistic:
    """A dyad-independent statistic, summed over the pairs that are in one state."""

    def parameters(setup: Setup) -> Pairs:
        return Pairs(gains=np.array(gains), weights=prepare([weights], setup))

    far = Far(_pair_change) if gains == _MUTUAL else None
    return Statistic(
        weights.names, _pair_change, parameters, lower=lower, moves=RECIPROCAL, far=far
    )


def _alike(context: Context, stem: str, attr: Any, diff: bool, levels: Any) -> Statistic:
    if attr is None:
        require_unused("without an attribute", diff=diff, levels=levels)
        return per_tie(stem)
    return matching(EITHER.classes(context, attr, levels), diff, stem)


@TERMS.term("mutual", kinds=DIRECTED)
def mutual(
    context: Context,
    same: Any = None,
    by: Any = None,
    diff: bool = False,
    keep: Any = None,
    levels: Any = None,
) -> Statistic:
    """The pairs with a tie each way: all, those alike in ``same``, or their ends ``by`` level."""
    levels = selection(levels, keep=keep)
    if by is None:
        stem = "mutual.same" if diff else "mutual"
        return _pairs(_MUTUAL, _alike(context, stem, same, diff, levels))
    require_unused("beside by", same=same)
    classes = EITHER.classes(context, by, levels)
    return _pairs(_MUTUAL, over_ends(classes.named("mutual.by"), EITHER, classes.codes))


@TERMS.term("asymmetric", kinds=DIRECTED)
def asymmetric(
    context: Context, attr: Any = None, diff: bool = False, keep: Any = None, levels: Any = None
) -> Statistic:
    """The number of pairs with a tie one way only."""
    levels = selection(levels, keep=keep)
    return _pairs(_ASYMMETRIC, _alike(context, "asymmetric", attr, diff, levels))


@TERMS.term("dyadcov", quoted=["x"])
def dyadcov(context: Context, x: Quoted, attrname: str | None = None) -> list[Statistic]:
    """A covariate's upper triangle, summed over mutual pairs and each kind of one-way pair.

    ``utri`` has the pairs whose only tie runs from the earlier node to the later. In an undirected
    network this is ``edgecov``.
    """
    name, matrix = read_covariate(context, x, attrname)
    weights = over_ties(context.network, f"dyadcov.{name}", matrix)
    if not context.network.directed:
        return [weights]
    if (matrix != matrix.T).sum():
        context.note(f"{name} is not symmetric: dyadcov reads its upper triangle, as R does.")
    return [
        _pairs(gains, replace(weights, names=[f"dyadcov.{name}.{state}"]), -np.inf)
        for state, gains in (("mutual", _MUTUAL), ("utri", _ONLY_UP), ("ltri", _ONLY_DOWN))
    ]
