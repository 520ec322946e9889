"""A statistic of only those ties that a dyad-independent test lets through."""

from collections.abc import Sequence
from dataclasses import replace

from netformula.backends.ergm.evaluation import Kernels, evaluate
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.operators.derived import Derived, Link, derived_update, linked
from netformula.backends.ergm.operators.inner import prepare_plain
from netformula.backends.ergm.statistic import Dyadic, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.compilation import helper
from netformula.data.network import Network

# The outcomes of a comparison, as bits.
LESS, EQUAL, GREATER = 1, 2, 4


class Within(Struct):
    derived: Derived  # the ties that pass
    test: Kernels
    outcomes: int
    threshold: float


@helper
def _passed(g: Graph, i: int, j: int, p: Within) -> int:
    """The first of the test's statistics that the tie passes, or -1."""
    values = evaluate(g, p.test, i, j)
    for place in range(len(values)):
        value = values[place]
        if p.outcomes & (
            LESS if value < p.threshold else EQUAL if value == p.threshold else GREATER
        ):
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


def passing(test: Statistic, outcomes: int = LESS | GREATER, threshold: float = 0.0) -> Link:
    """The link to the ties whose value of the test, against the threshold, has such an outcome."""

    def parameters(derived: Derived) -> Within:
        ready = prepare_plain([test])
        return Within(derived=derived, test=ready, outcomes=outcomes, threshold=threshold)

    def dyadic(inner: Dyadic) -> Dyadic:
        assert test.dyadic
        return Dyadic.joint([inner, test.dyadic])

    return Link(_within_change, _within_update, parameters, dyadic)


def within(
    network: Network, inner: Statistic, test: Statistic, names: Sequence[str] | None = None
) -> Statistic:
    """A test of several statistics, whose ties share no node, gives ``inner`` once for each."""
    return replace(linked(inner, network, passing(test)), names=names or inner.names)
