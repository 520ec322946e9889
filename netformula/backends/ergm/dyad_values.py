"""A number for every dyad, of which few differ from a default: sparse covariates and masks."""

from collections.abc import Sequence

import numpy as np

from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.statistic import Dyadic, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Ints, Struct
from netformula.compilation import helper
from netformula.data.dyads import dyad_keys


class DyadValues(Struct, forward=True):
    starts: Ints
    heads: Ints  # ascending within each tail
    values: Floats
    default: float


def dyad_values(
    dyads: np.ndarray, n_nodes: int, values: np.ndarray | float = 1.0, default: float = 0.0
) -> DyadValues:
    """``dyads`` are distinct, with the lesser position first in an undirected network."""
    order = np.argsort(dyad_keys(dyads, n_nodes), kind="stable")
    return DyadValues(
        starts=np.searchsorted(dyads[order, 0], np.arange(n_nodes + 1)),
        heads=dyads[order, 1],
        values=np.full(len(dyads), values)[order],
        default=default,
    )


@helper
def find_dyad(table: DyadValues, i: int, j: int) -> int:
    """The dyad's place among those listed, or -1."""
    low, high = table.starts[i], table.starts[i + 1]
    while low < high:
        middle = (low + high) >> 1
        if table.heads[middle] == j:
            return middle
        if table.heads[middle] < j:
            low = middle + 1
        else:
            high = middle
    return -1


@helper
def dyad_value(table: DyadValues, i: int, j: int) -> float:
    place = find_dyad(table, i, j)
    return table.values[place] if place >= 0 else table.default


@kernel
def _value_change(g: Graph, i: int, j: int, p: DyadValues, out: Floats) -> None:
    out[0] += dyad_value(p, i, j)


def listed_statistic(
    names: Sequence[str],
    dyads: np.ndarray,
    n_nodes: int,
    values: np.ndarray | float = 1.0,
    default: float = 0.0,
) -> Statistic:
    """The sum over ties of a number that is ``values`` on ``dyads`` and ``default`` elsewhere."""
    table = dyad_values(dyads, n_nodes, values, default)
    return Statistic(names, _value_change, table, dyadic=Dyadic(listed=(dyads,)))
