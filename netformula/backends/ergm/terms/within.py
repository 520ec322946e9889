"""A statistic of only those ties that a dyad-independent test lets through."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netformula.backends.ergm.evaluation import Kernels, evaluate, prepare
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.operators.derived import Derived, derived_update, new_derived
from netformula.backends.ergm.statistic import Dyadic, Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.compilation import helper
from netformula.data.network import Network


class Within(Struct):
    derived: Derived  # the ties that pass
    test: Kernels


@helper
def _passed(g: Graph, i: int, j: int, p: Within) -> int:
    """Which of the test's statistics the tie counts in, or -1."""
    results = evaluate(g, p.test, i, j)
    for place in range(len(results)):
        if results[place] != 0:
            return place
    return -1


@kernel
def _within_change(g: Graph, i: int, j: int, p: Within, out: Floats) -> None:
    place = _passed(g, i, j, p)
    if place >= 0:
        delta = evaluate(p.derived.graph, p.derived.kernels, i, j)
        for k in range(len(delta)):
            out[place * len(delta) + k] += delta[k]


@kernel
def _within_update(g: Graph, i: int, j: int, p: Within, sign: int) -> None:
    if _passed(g, i, j, p) >= 0:
        derived_update(p.derived, i, j, sign)


def within(
    network: Network, inner: Statistic, test: Statistic, names: Sequence[str] | None = None
) -> Statistic:
    """A test of several statistics, whose ties share no node, gives ``inner`` once for each."""
    assert test.dyadic

    def parameters(setup: Setup) -> Within:
        return Within(
            derived=new_derived(network, inner, setup),
            test=prepare([test], Setup(1, np.zeros(len(test.names)))),
        )

    return replace(
        inner,
        names=names or inner.names,
        change=_within_change,
        parameters=parameters,
        update=_within_update,
        dyadic=inner.dyadic and Dyadic.joint([inner.dyadic, test.dyadic]),
    )
