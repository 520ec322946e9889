"""Constraints on the number of ties, in all and of each node.

Where dyads are unobserved, a count that is held at its observed value is over the observed dyads.
"""

from typing import Any

import numpy as np

from netformula.backends.ergm.constraints.registry import CONSTRAINTS
from netformula.backends.ergm.dyad_values import DyadValues, dyad_values, find_dyad
from netformula.backends.ergm.graph import IN, OUT, Graph, degree, neighbors
from netformula.backends.ergm.part import Space
from netformula.backends.ergm.statistic import Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Matrix, Struct
from netformula.backends.ergm.terms import Context
from netformula.compilation import helper
from netformula.data.network import Network
from netformula.errors import DataError, FormulaError, listing
from netformula.formula import Quoted
from netformula.formula.attributes import matched_by_id


class Bounds(Struct):
    # A row for each node's OUT side and then, if directed, its IN side; a column for each class.
    least: Matrix
    most: Matrix
    members: Matrix  # 1 where a node is of a class
    skipped: DyadValues
    plain: bool  # every tie counts, so a count is a degree


@helper
def _is_skipped(g: Graph, p: Bounds, node: int, side: int, other: int) -> bool:
    if side == IN if g.directed else other < node:
        node, other = other, node
    return find_dyad(p.skipped, node, other) >= 0


@helper
def _breach_gain(g: Graph, p: Bounds, node: int, side: int, other: int) -> float:
    gain, row = 0.0, node + side * g.in_offset
    for column in range(p.members.shape[1]):
        if p.members[other, column]:
            count = degree(g, node, side)
            if not p.plain:
                for k in neighbors(g, node, side):
                    count -= not p.members[k, column] or _is_skipped(g, p, node, side, k)
            gain += int(count >= p.most[row, column]) - int(count < p.least[row, column])
    return gain


@kernel
def _breach_change(g: Graph, i: int, j: int, p: Bounds, out: Floats) -> None:
    if p.plain or not _is_skipped(g, p, i, OUT, j):
        out[0] += _breach_gain(g, p, i, OUT, j) + _breach_gain(g, p, j, IN, i)


def _wall(least: np.ndarray, most: np.ndarray, members: np.ndarray, skipped: np.ndarray) -> Space:
    """The wall's statistic is the number of ties by which the bounds are missed."""
    bounds = Bounds(
        least=least,
        most=most,
        members=members,
        skipped=dyad_values(skipped, len(members)),
        plain=bool(members.all()) and not len(skipped),
    )
    wall = Statistic(["breach"], _breach_change, bounds, empty=least.sum())
    return Space(walls=(wall,), tight=bool(least.any()))


def _counts(network: Network, members: np.ndarray) -> np.ndarray:
    """Observed ties to each class, in the rows of `Bounds`."""
    ties = network.adjacency()
    return np.vstack([ties @ members, ties.T @ members] if network.directed else [ties @ members])


@CONSTRAINTS.term("bd")
def bounded_degrees(
    context: Context,
    attribs: Any = None,
    maxout: Any = None,
    maxin: Any = None,
    minout: Any = None,
    minin: Any = None,
) -> Space:
    """Bound each node's degree, or with ``attribs`` its ties to each class of nodes.

    ``attribs`` is an attribute, or as in R a logical matrix of nodes by classes. A bound is one
    number, one for each node or class, or a matrix of nodes by classes. NA sets no bound.
    """
    network = context.network
    if not network.directed and (maxin is not None or minin is not None):
        raise FormulaError("An undirected network has only maxout and minout.")
    if all(bound is None for bound in (maxout, maxin, minout, minin)):
        raise FormulaError("bd needs a bound, as in bd(maxout=5).")
    members = _members(context, attribs)
    sides = 1 + network.directed
    names = {"most": ["maxout", "maxin"][:sides], "least": ["minout", "minin"][:sides]}
    given = {"maxout": maxout, "maxin": maxin, "minout": minout, "minin": minin}
    given = {name: matched_by_id(bound, network.ids) for name, bound in given.items()}
    most = np.vstack([_bound(name, given[name], members, np.inf) for name in names["most"]])
    least = np.vstack([_bound(name, given[name], members, 0.0) for name in names["least"]])
    counts = _counts(network, members)
    possible = counts + _counts(network.with_ties(network.unobserved), members)
    for kind, broken in ("most", counts > most), ("least", possible < least):
        for name, nodes in zip(names[kind], np.split(broken.any(axis=1), sides), strict=True):
            if nodes.any():
                raise DataError(
                    f"The observed network breaks the bound {name} at {listing(network.ids[nodes])}"
                    ". Loosen the bound, or give these nodes bounds of their own."
                )
    return _wall(least, most, members, np.empty((0, 2), dtype=int))


def _members(context: Context, attribs: Any) -> np.ndarray:
    n_nodes = context.network.n_nodes
    if attribs is None:
        return np.ones((n_nodes, 1))
    if isinstance(attribs, str | Quoted) or callable(attribs):
        codes = context.attribute(attribs).codes()
        return np.eye(codes.max() + 1)[codes]
    matrix = np.asarray(matched_by_id(attribs, context.network.ids))
    if matrix.ndim != 2 or len(matrix) != n_nodes or not np.isin(matrix, [0, 1]).all():
        raise FormulaError(
            f"attribs must be an attribute, or a logical matrix with {n_nodes} rows and a column "
            "for each class."
        )
    return matrix.astype(float)


def _bound(name: str, value: Any, members: np.ndarray, default: float) -> np.ndarray:
    try:
        array = np.array(np.nan if value is None else value, dtype=float)
        by_node = array.shape == (len(members),)
        array = np.broadcast_to(array[:, None] if by_node else array, members.shape)
    except (TypeError, ValueError):
        array = np.array(-1.0)
    if (array < 0).any() or (array > np.floor(array)).any():
        raise FormulaError(
            f"{name} must be whole numbers from 0 up: one, one for each node or class, or a "
            f"{members.shape[0]} x {members.shape[1]} matrix."
        )
    return np.where(np.isnan(array), default, array)


def _conserve(network: Network, *sides: str) -> Space:
    if not len(network.unobserved):
        return Space(conserved=frozenset({"edges", *sides}))
    members = np.ones((network.n_nodes, 1))
    counts = _counts(network, members)
    first = np.arange(len(counts))[:, None] < (network.n_first or network.n_nodes)
    held = np.where(first, "out" in sides, "in" in sides)
    return _wall(counts * held, np.where(held, counts, np.inf), members, network.unobserved)


class Total(Struct):
    skipped: DyadValues
    excess: int


@kernel
def _total_change(g: Graph, i: int, j: int, p: Total, out: Floats) -> None:
    if find_dyad(p.skipped, i, j) < 0:
        out[0] += 1 if p.excess >= 0 else -1


@kernel
def _total_update(g: Graph, i: int, j: int, p: Total, sign: int) -> None:
    if find_dyad(p.skipped, i, j) < 0:
        p.excess += sign


@CONSTRAINTS.term("edges")
def edges(context: Context) -> Space:
    """Keep the number of ties."""
    network = context.network
    if not len(network.unobserved):
        return _conserve(network)
    skipped = dyad_values(network.unobserved, network.n_nodes)

    def parameters(setup: Setup) -> Total:
        return Total(skipped=skipped, excess=-network.n_edges)

    wall = Statistic(["breach"], _total_change, parameters, _total_update, empty=network.n_edges)
    return Space(walls=(wall,), tight=True)


@CONSTRAINTS.term("degrees", aliases=["nodedegrees"])
def degrees(context: Context) -> Space:
    """Keep every node's degree; if directed, both in and out."""
    return _conserve(context.network, "out", "in")


def _one_side(name: str, side: str, kind: str, meaning: str) -> None:
    def constraint(context: Context) -> Space:
        return _conserve(context.network, side)

    CONSTRAINTS.term(name, kinds=[kind], instead="degrees", meaning=meaning)(constraint)


_one_side("odegrees", "out", "directed", "Keep every node's out-degree.")
_one_side("idegrees", "in", "directed", "Keep every node's in-degree.")
_one_side("b1degrees", "out", "bipartite", "Keep the degrees of the first mode.")
_one_side("b2degrees", "in", "bipartite", "Keep the degrees of the second mode.")
