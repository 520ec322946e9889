"""Terms that look at one dyad at a time."""

from typing import Any

import numpy as np

from netformula.backends.ergm.graph import Graph, has_edge
from netformula.backends.ergm.statistic import Dyadic, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Ints, Struct
from netformula.backends.ergm.terms.context import TERMS, Context


class Groups(Struct):
    codes: Ints


@kernel
def _match_change(g: Graph, i: int, j: int, p: Groups, out: Floats) -> None:
    out[0] += p.codes[i] == p.codes[j]


@kernel
def _mutual_change(g: Graph, i: int, j: int, p: Groups, out: Floats) -> None:
    out[0] += has_edge(g, j, i)


@TERMS.term("edges")
def edges(context: Context) -> Statistic:
    """The number of ties."""
    everyone = Groups(codes=np.zeros(context.network.n_nodes))
    return Statistic(["edges"], _match_change, everyone, dyadic=Dyadic())


@TERMS.term("nodematch")
def nodematch(context: Context, attr: Any) -> Statistic:
    """The number of ties between nodes that share a level."""
    attribute = context.attribute(attr)
    codes = attribute.codes()
    names = [f"nodematch.{attribute.name}"]
    return Statistic(names, _match_change, Groups(codes=codes), dyadic=Dyadic((codes,)))


@TERMS.term("mutual", kinds=["directed"])
def mutual(context: Context) -> Statistic:
    """The number of pairs with a tie each way."""
    everyone = Groups(codes=np.zeros(context.network.n_nodes))
    return Statistic(["mutual"], _mutual_change, everyone, lower=0, moves=frozenset({"reciprocal"}))
