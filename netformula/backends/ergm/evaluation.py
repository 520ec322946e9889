"""Run the kernels of several statistics on a graph."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from netformula.backends.ergm.graph import Graph, empty_graph, has_edge, link, unlink
from netformula.backends.ergm.statistic import Setup, Statistic, names_of
from netformula.backends.ergm.structs import Floats, Struct, invoke
from netformula.compilation import helper, jit
from netformula.data.network import Network
from netformula.errors import FormulaError, listing


class Call(Struct):
    function: int
    parameters: int
    out: Floats


class Kernels(Struct):
    """Statistics made ready to run on one graph."""

    changes: list[Call]
    updates: list[Call]
    delta: Floats  # the latest change statistics


def split_coefficients(statistics: Sequence[Statistic], theta: np.ndarray) -> list[np.ndarray]:
    """Each statistic's own coefficients."""
    ends = accumulate((len(statistic.coefficient_names) for statistic in statistics), initial=0)
    return [theta[start:end] for start, end in pairwise(ends)]


def starting_coefficients(statistics: Sequence[Statistic]) -> np.ndarray:
    starts = [s.curve.start if s.curve else np.zeros(len(s.names)) for s in statistics]
    return np.concatenate([[], *starts])


def stack(statistics: Sequence[Statistic], field: str) -> np.ndarray:
    """``empty``, ``lower`` or ``upper`` of several statistics as one array."""
    return np.concatenate([[], *(np.full(len(s.names), getattr(s, field)) for s in statistics)])


def require_numbers(statistics: Sequence[Statistic], table: np.ndarray) -> None:
    """Compiled code cannot raise, so a kernel that fails gives NaN. A column is a statistic."""
    if not np.isfinite(table.sum()):
        names = np.array(names_of(statistics))
        raise FormulaError(
            f"{listing(names[~np.isfinite(table.sum(axis=0))])} fails on some networks: it gives "
            "no finite number, divides by zero, or uses a node or an index that is out of range."
        )


def prepare(statistics: Sequence[Statistic], setup: Setup) -> Kernels:
    """Kernels for a graph that has no ties yet. ``setup.theta`` spans all the statistics."""
    delta = np.zeros(sum(len(statistic.names) for statistic in statistics))
    changes: list[Call] = []
    updates: list[Call] = []
    start = 0
    for statistic, theta in zip(
        statistics, split_coefficients(statistics, setup.theta), strict=True
    ):
        parameters = statistic.parameters
        if not isinstance(parameters, Struct):
            parameters = parameters(Setup(setup.max_ties, theta))
        out = delta[start : start + len(statistic.names)]
        start += len(out)
        for calls, function in (changes, statistic.change), (updates, statistic.update):
            if function:
                call = Call(function=function.address, parameters=parameters.address, out=out)
                call.keep(parameters)
                calls.append(call)
    return Kernels(changes=changes, updates=updates, delta=delta)


def graph_for(network: Network, max_ties: int) -> Graph:
    """An empty graph on a network's nodes."""
    return empty_graph(network.n_nodes, network.directed, network.n_first, max_ties)


@helper
def evaluate(g: Graph, kernels: Kernels, i: int, j: int) -> Floats:
    """What the statistics gain from the absent tie i -> j."""
    delta = kernels.delta
    for k in range(len(delta)):
        delta[k] = 0.0
    for call in kernels.changes:
        invoke(call.function, (g, i, j, call.parameters, call.out))
    return delta


@helper
def notify(g: Graph, kernels: Kernels, i: int, j: int, sign: int) -> None:
    """Tell the kernels that keep state of a tie about to be added, or just removed."""
    for call in kernels.updates:
        invoke(call.function, (g, i, j, call.parameters, sign))


@helper
def add_tie(g: Graph, kernels: Kernels, i: int, j: int, tag: int) -> None:
    notify(g, kernels, i, j, 1)
    link(g, i, j, tag)


@helper
def remove_tie(g: Graph, kernels: Kernels, i: int, j: int) -> int:
    tag = unlink(g, i, j)
    notify(g, kernels, i, j, -1)
    return tag


@jit
def _fill(
    g: Graph, kernels: Kernels, ties: np.ndarray, tags: np.ndarray, totals: np.ndarray
) -> None:
    for row in range(len(ties)):
        delta = evaluate(g, kernels, ties[row, 0], ties[row, 1])
        for k in range(len(delta)):
            totals[k] += delta[k]
        add_tie(g, kernels, ties[row, 0], ties[row, 1], tags[row])


def fill(
    g: Graph, kernels: Kernels, ties: np.ndarray, tags: np.ndarray | None = None
) -> np.ndarray:
    """Add absent ties one by one, and return what the statistics gained."""
    totals = np.zeros(len(kernels.delta))
    tags = np.full(len(ties), -1) if tags is None else tags
    _fill(g, kernels, np.array(ties, dtype=np.int64, order="C"), tags, totals)
    return totals


@jit
def drain(g: Graph, kernels: Kernels, ties: np.ndarray) -> None:
    """Remove present ties."""
    for row in range(len(ties)):
        remove_tie(g, kernels, ties[row, 0], ties[row, 1])


@jit
def _tabulate(g: Graph, kernels: Kernels, dyads: np.ndarray, table: np.ndarray) -> None:
    for row in range(len(dyads)):
        i, j = dyads[row, 0], dyads[row, 1]
        present = has_edge(g, i, j)
        tag = remove_tie(g, kernels, i, j) if present else 0
        delta = evaluate(g, kernels, i, j)
        for k in range(len(delta)):
            table[row, k] = delta[k]
        if present:
            add_tie(g, kernels, i, j, tag)


class Evaluator:
    """Statistics on one network: their ``values``, and their changes for any dyads.

    ``ties`` replaces the network's own, and ``theta`` the coefficients' starting values.
    """

    def __init__(
        self,
        statistics: Sequence[Statistic],
        network: Network,
        theta: np.ndarray | None = None,
        ties: np.ndarray | None = None,
    ) -> None:
        ties = network.ties if ties is None else ties
        theta = starting_coefficients(statistics) if theta is None else theta
        self._statistics = statistics
        self.graph = graph_for(network, len(ties) + 1)
        self.kernels = prepare(statistics, Setup(len(ties) + 1, theta))
        self.values = stack(statistics, "empty")
        if len(ties):
            self.values += fill(self.graph, self.kernels, ties)

    def changes(self, dyads: np.ndarray) -> np.ndarray:
        """For each dyad, the statistics with its tie less those without, all else as it is."""
        table = np.empty((len(dyads), len(self.values)))
        _tabulate(self.graph, self.kernels, np.array(dyads, dtype=np.int64, order="C"), table)
        require_numbers(self._statistics, table)
        return table
