"""Terms that count triples of nodes."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.special import comb

from netformula.backends.ergm.graph import (
    IN,
    OUT,
    Graph,
    degree,
    has_edge,
    is_neighbor,
    neighbors,
)
from netformula.backends.ergm.graph import shared_partners as shared
from netformula.backends.ergm.statistic import RECIPROCAL, TRIADIC, Far, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Matrix, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.covariates import over_ties, read_covariate
from netformula.backends.ergm.terms.mixing import among_alike
from netformula.backends.ergm.terms.roles import DIRECTED, UNDIRECTED
from netformula.backends.ergm.terms.within import within
from netformula.errors import FormulaError
from netformula.formula import Quoted, select
from netformula.formula.values import vector

DIRECTED_TRIADS = (
    *("003", "012", "102", "021D", "021U", "021C", "111D", "111U"),
    *("030T", "030C", "201", "120D", "120U", "120C", "210", "300"),
)


class Triples(Struct):
    transitive: float
    cyclic: float  # in an undirected network, triangles
    paths: float


@kernel
def _triple_change(g: Graph, i: int, j: int, p: Triples, out: Floats) -> None:
    if p.transitive:
        for first, second in ((OUT, IN), (OUT, OUT), (IN, IN)):
            out[0] += p.transitive * shared(g, i, first, j, second)
    if p.cyclic:
        out[0] += p.cyclic * shared(g, i, IN, j, OUT)
    if p.paths:
        out[0] += p.paths * (degree(g, i, IN) + degree(g, j, OUT) - 2 * has_edge(g, j, i))


def triples(
    context: Context, name: str, transitive: float = 0, cyclic: float = 0, paths: float = 0
) -> Statistic:
    """A weighted sum of the transitive triples, the cyclic triples and the two-paths."""
    two_mode = context.network.n_first > 0
    return Statistic(
        [name],
        _triple_change,
        Triples(transitive=transitive, cyclic=cyclic, paths=paths),
        lower=0,
        upper=0 if two_mode and not paths else np.inf,
        far=Far(_triple_change, by_degree=bool(paths)),
        moves=TRIADIC if (transitive or cyclic) and not two_mode else frozenset(),
    )


def _triangles(context: Context, name: str) -> Statistic:
    return triples(context, name, transitive=context.network.directed, cyclic=1)


@TERMS.term("triangle", aliases=["triangles"])
def triangle(
    context: Context, attr: Any = None, diff: bool = False, levels: Any = None
) -> Statistic:
    """The number of triangles; in a directed network, transitive plus cyclic triples."""
    return among_alike(context, _triangles(context, "triangle"), attr, levels, diff)


@TERMS.term("ttriple", aliases=["ttriad"], kinds=DIRECTED, instead="triangle")
def ttriple(
    context: Context, attr: Any = None, diff: bool = False, levels: Any = None
) -> Statistic:
    """The number of transitive triples: i -> j, j -> k and i -> k."""
    return among_alike(context, triples(context, "ttriple", transitive=1), attr, levels, diff)


@TERMS.term("ctriple", aliases=["ctriad"], kinds=DIRECTED, instead="triangle")
def ctriple(
    context: Context, attr: Any = None, diff: bool = False, levels: Any = None
) -> Statistic:
    """The number of cyclic triples: i -> j, j -> k and k -> i."""
    return among_alike(context, triples(context, "ctriple", cyclic=1), attr, levels, diff)


@TERMS.term("localtriangle", quoted=["x"])
def localtriangle(context: Context, x: Quoted) -> Statistic:
    """The number of triangles among nodes that are all neighbours in the matrix ``x``."""
    name, matrix = read_covariate(context, x)
    inner = _triangles(context, f"localtriangle.{name}")
    return within(context.network, inner, over_ties(context.network, name, matrix))


@TERMS.term("twopath")
def twopath(context: Context) -> Statistic:
    """The number of paths i -> j -> k with i and k different."""
    return triples(context, "twopath", paths=1)


@TERMS.term("m2star", kinds=DIRECTED, instead="twopath")
def m2star(context: Context) -> Statistic:
    """The number of mixed two-stars: the same as ``twopath``."""
    return triples(context, "m2star", paths=1)


@TERMS.term("transitive", kinds=DIRECTED, instead="triangle")
def transitive(context: Context) -> Statistic:
    """The number of transitive triples, not of triads: the same as ``ttriple``, as in R."""
    return triples(context, "transitive", transitive=1)


@TERMS.term("intransitive", kinds=DIRECTED, instead="opentriad")
def intransitive(context: Context) -> Statistic:
    """The number of paths i -> j -> k without i -> k: triples, not triads, as in R."""
    return triples(context, "intransitive", transitive=-1, paths=1)


@TERMS.term("opentriad", kinds=UNDIRECTED, instead="intransitive")
def opentriad(context: Context) -> Statistic:
    """The number of triples of nodes with exactly two ties."""
    return triples(context, "opentriad", cyclic=-3, paths=1)


# A triad's other ties as bits, from the lowest: i -> k, k -> i, j -> k, k -> j and j -> i.
_OTHER_TIES = ("ik", "ki", "jk", "kj", "ji")


class Census(Struct, forward=True):
    steps: Matrix  # what i -> j adds, by the triad's other ties and statistic


@kernel
def _census_change(g: Graph, i: int, j: int, p: Census, out: Floats) -> None:
    back, apart = 16 * has_edge(g, j, i), g.n_nodes - 2
    for bit in range(0, 4, 1 if g.directed else 2):
        for k in neighbors(g, i if bit < 2 else j, bit & 1):
            ties = 0
            for other in range(4):
                ties |= is_neighbor(g, i if other < 2 else j, other & 1, k) << other
            # A third node is taken from the first list that holds it.
            if k != i and k != j and ties & -ties == 1 << bit:
                apart -= 1
                for place in range(len(out)):
                    out[place] += p.steps[back + ties, place]
    for place in range(len(out)):
        out[place] += apart * p.steps[back, place]


@cache
def _triad_types(directed: bool) -> np.ndarray:
    """By a triad's other ties, its type without i -> j and with it."""
    import networkx as nx

    def kind(ties: list[str]) -> int:
        if not directed:
            return len(set(map(frozenset, ties)))
        triad = nx.DiGraph(list(map(tuple, ties)))
        triad.add_nodes_from("ijk")
        return DIRECTED_TRIADS.index(nx.triad_type(triad))

    others = [[tie for b, tie in enumerate(_OTHER_TIES) if code >> b & 1] for code in range(32)]
    return np.array([[kind(ties), kind([*ties, "ij"])] for ties in others])


def _census(context: Context, names: Sequence[str], kinds: Sequence[Sequence[int]]) -> Statistic:
    """For each name, the number of triads that are of one of its types."""
    network = context.network
    counted = np.array([np.isin(np.arange(16), own) for own in kinds], dtype=float)
    counted = counted.reshape(-1, 16).T
    without, with_tie = _triad_types(network.directed).T
    n_triads = float(comb(network.n_nodes, 3, exact=True))
    return Statistic(
        names,
        _census_change,
        Census(steps=counted[with_tie] - counted[without]),
        empty=n_triads * counted[0],
        lower=0,
        upper=n_triads * counted[: 3 if network.n_first else None].any(axis=0),
        moves=TRIADIC | RECIPROCAL if network.directed else _triangles(context, "").moves,
    )


@TERMS.term("triadcensus")
def triadcensus(context: Context, levels: Any = None) -> Statistic:
    """The number of triads of each type but the empty one. Types go by name or by number from 0."""
    labels = DIRECTED_TRIADS if context.network.directed else tuple("0123")
    chosen = vector(range(1, len(labels)) if levels is None else levels)
    if chosen.dtype.kind in "if":
        if not len(chosen) or not np.isin(np.abs(chosen), range(len(labels))).all():
            raise FormulaError(f"The types of triad are numbered from 0 to {len(labels) - 1}.")
        chosen = chosen + np.where(chosen < 0, -1, 1)
    kinds = select(labels, chosen, "triad type")
    return _census(context, [f"triadcensus.{labels[k]}" for k in kinds], [[k] for k in kinds])


@TERMS.term("balance")
def balance(context: Context) -> Statistic:
    """The number of balanced triads: types 102 and 300, or undirected with one tie or three."""
    return _census(context, ["balance"], [[2, 15] if context.network.directed else [1, 3]])


@TERMS.term("simmelian", kinds=DIRECTED, instead="triangle")
def simmelian(context: Context) -> Statistic:
    """The number of triads with all six ties."""
    return _census(context, ["simmelian"], [[15]])


@TERMS.term("nearsimmelian", kinds=DIRECTED)
def nearsimmelian(context: Context) -> Statistic:
    """The number of triads with five of their six ties."""
    return _census(context, ["nearsimmelian"], [[14]])
