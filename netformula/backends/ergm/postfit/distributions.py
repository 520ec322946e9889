"""Degrees, shared partners, distances and triads, counted straight from a list of ties."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netformula.backends.ergm.structs import count_bits
from netformula.compilation import jit
from netformula.data.network import Network

# Nodes times ties. Beyond, distances are measured from a fixed sample of the nodes.
EXACT_DISTANCES = 200_000_000
SAMPLED_SOURCES = 512

_SENT, _RECEIVED = 1, 2


class Neighbours(NamedTuple):
    """Node i's are ``nodes[starts[i]:starts[i + 1]]``. ``links`` has a bit for each direction."""

    starts: np.ndarray
    nodes: np.ndarray
    links: np.ndarray


@jit
def _list_neighbours(
    ties: np.ndarray, directed: bool, g: Neighbours, places: np.ndarray, merged: np.ndarray
) -> None:
    """``starts`` comes with room for both ends of each tie; a mutual pair keeps one entry."""
    starts, nodes, links = g
    for row in range(len(ties)):
        for end in range(2):
            i = ties[row, end]
            nodes[places[i]] = ties[row, 1 - end]
            links[places[i]] = _SENT + end if directed else _SENT | _RECEIVED
            places[i] += 1
    kept = 0
    for i in range(len(places)):
        first, starts[i] = starts[i], kept
        for k in range(first, places[i]):
            j = nodes[k]
            if merged[j] >= starts[i]:
                links[merged[j]] |= links[k]
            else:
                nodes[kept], links[kept], merged[j] = j, links[k], kept
                kept += 1
    starts[-1] = kept


@jit
def _count_partners(g: Neighbours, n_first: int, scratch: np.ndarray, counts: np.ndarray) -> None:
    """Ordered pairs by their two-paths: ties, pairs from the first mode, and the other pairs."""
    starts, nodes, links = g
    for i in range(len(starts) - 1):
        n_reached = 0
        for a in range(starts[i], starts[i + 1]):
            if links[a] & _SENT:
                for b in range(starts[nodes[a]], starts[nodes[a] + 1]):
                    j = nodes[b]
                    if links[b] & _SENT and j != i:
                        scratch[1, n_reached] = j
                        n_reached += scratch[0, j] == 0
                        scratch[0, j] += 1
        for a in range(starts[i], starts[i + 1]):
            counts[0, scratch[0, nodes[a]]] += links[a] & _SENT
        for k in range(n_reached):
            counts[1 + (i >= n_first), scratch[0, scratch[1, k]]] += 1
            scratch[0, scratch[1, k]] = 0


@jit
def _order_by_depth(g: Neighbours, order: np.ndarray, waiting: np.ndarray, met: np.ndarray) -> None:
    """All nodes, in an order that keeps most of them near those that come just before."""
    starts, nodes, _ = g
    n_done = 0
    for root in range(len(order)):
        waiting[0], n_waiting = root, 1 - met[root]
        met[root] = 1
        while n_waiting:
            n_waiting -= 1
            order[n_done] = i = waiting[n_waiting]
            n_done += 1
            for a in range(starts[i], starts[i + 1]):
                waiting[n_waiting] = nodes[a]
                n_waiting += 1 - met[nodes[a]]
                met[nodes[a]] = 1


@jit
def _count_distances(
    g: Neighbours, sources: np.ndarray, scratch: np.ndarray, counts: np.ndarray
) -> None:
    """Breadth-first searches, 63 at a time: each node has a bit for each search that reached it."""
    starts, nodes, links = g
    seen, current, coming = scratch[0], scratch[1], scratch[2]
    frontier, following, touched = scratch[3], scratch[4], scratch[5]
    for first in range(0, len(sources), 63):
        size = n_touched = min(63, len(sources) - first)
        for k in range(size):
            frontier[k] = touched[k] = i = sources[first + k]
            seen[i] = current[i] = 1 << k
        distance = 0
        while size:
            n_following, distance = 0, distance + 1
            for k in range(size):
                i = frontier[k]
                for a in range(starts[i], starts[i + 1]):
                    j = nodes[a]
                    fresh = current[i] & ~seen[j] & -(links[a] & _SENT)
                    following[n_following] = j
                    n_following += (fresh != 0) & (coming[j] == 0)
                    coming[j] |= fresh
            for k in range(n_following):
                frontier[k] = touched[n_touched] = j = following[k]
                n_touched += seen[j] == 0
                current[j], coming[j] = coming[j], 0
                seen[j] |= current[j]
                counts[distance] += count_bits(current[j])
            size = n_following
        for k in range(n_touched):
            seen[touched[k]] = 0


@jit
def _count_triads(g: Neighbours, marks: np.ndarray, counts: np.ndarray) -> None:
    """Batagelj and Mrvar's census. A triad's code is the links v-u, v-w and u-w, in base 4."""
    starts, nodes, links = g
    n_nodes = len(starts) - 1
    for v in range(n_nodes):
        for a in range(starts[v], starts[v + 1]):
            marks[0, nodes[a]] = links[a]
        for a in range(starts[v], starts[v + 1]):
            u = nodes[a]
            if u < v:
                continue
            n_attached = starts[v + 1] - starts[v] - 1
            for b in range(starts[u], starts[u + 1]):
                w = nodes[b]
                marks[1, w] = links[b]
                if w != v and not marks[0, w]:
                    n_attached += 1
                    counts[links[a] + 16 * links[b]] += w > v
            for b in range(starts[v], starts[v + 1]):
                counts[links[a] + 4 * links[b] + 16 * marks[1, nodes[b]]] += nodes[b] > u
            counts[links[a]] += n_nodes - 2 - n_attached
            for b in range(starts[u], starts[u + 1]):
                marks[1, nodes[b]] = 0
        for a in range(starts[v], starts[v + 1]):
            marks[0, nodes[a]] = 0


def has_sampled_distances(network: Network) -> bool:
    return network.n_nodes > SAMPLED_SOURCES and network.n_nodes * network.n_edges > EXACT_DISTANCES


class Census:
    """The distributions of some ties on a network's nodes, each an array of counts by value."""

    def __init__(self, network: Network, ties: np.ndarray) -> None:
        self._network, self._n = network, network.n_nodes
        self._ties = np.array(ties, dtype=np.int64, order="C")
        self._degrees = np.bincount(self._ties.ravel(), minlength=self._n)
        self._orders = 1 if network.directed else 2  # in which the kernels meet each pair

    def degree(self, mode: int | None = None) -> np.ndarray:
        degrees = self._degrees
        return np.bincount(
            degrees if mode is None else np.split(degrees, [self._network.n_first])[mode]
        )

    def directed_degree(self, end: int) -> np.ndarray:
        return np.bincount(np.bincount(self._ties[:, end], minlength=self._n))

    def edgewise_partners(self) -> np.ndarray:
        return self._partners[0]

    def dyadwise_partners(self, mode: int | None = None) -> np.ndarray:
        """In a two-mode network, of the pairs within a mode."""
        return self._partners[1:].sum(axis=0) if mode is None else self._partners[1 + mode]

    def distance(self) -> np.ndarray:
        """The pairs that no path joins stand first, in the place of distance 0."""
        n, sources = self._n, np.empty(self._n, np.int64)
        if has_sampled_distances(self._network):
            sources = np.random.default_rng(0).permutation(n)[:SAMPLED_SOURCES]
        else:
            # Searches from nearby nodes reach each node at about the same time, and share the work.
            _order_by_depth(self._neighbours, sources, *np.zeros((2, n), np.int64))
        counts, scratch = np.zeros(n + 1, np.int64), np.zeros((6, n + 1), np.int64)
        _count_distances(self._neighbours, sources[self._degrees[sources] > 0], scratch, counts)
        counts[0] = len(sources) * (n - 1) - counts.sum()
        return counts[: np.count_nonzero(counts[1:]) + 1] * (n / len(sources) / self._orders)

    def triads(self) -> np.ndarray:
        """Davis and Leinhardt's 16 types; without direction, by the number of ties."""
        from networkx.algorithms.triads import TRICODES

        by_code = np.zeros(64, np.int64)
        _count_triads(self._neighbours, np.zeros((2, self._n), np.int64), by_code)
        counts = np.bincount(TRICODES, by_code)[1:]
        counts[0] = math.comb(self._n, 3) - int(by_code.sum())
        return counts if self._network.directed else counts[[0, 2, 10, 15]]

    @cached_property
    def _neighbours(self) -> Neighbours:
        starts = np.concatenate([[0], np.cumsum(self._degrees)])
        g = Neighbours(starts, *np.empty((2, starts[-1]), np.int64))
        places, merged = starts[:-1].copy(), np.full(self._n, -1)
        _list_neighbours(self._ties, bool(self._network.directed), g, places, merged)
        return g

    @cached_property
    def _partners(self) -> np.ndarray:
        n_first = int(self._network.n_first)
        counts = np.zeros((3, self._degrees.max() + 1), np.int64)
        _count_partners(self._neighbours, n_first, np.zeros((2, self._n), np.int64), counts)
        sizes = np.array([n_first, self._n - n_first])
        counts[1:, 0] = sizes * (sizes - 1) - counts[1:].sum(axis=1)
        return counts // self._orders


class Distribution(NamedTuple):
    """``value`` says what the rows of its table are, and ``unit`` what is counted."""

    tally: Callable[[Census], np.ndarray]
    value: str
    unit: str
    kinds: tuple[str, ...]


_DIRECTED, _TWO_MODE, _ONE_MODE = ("directed",), ("bipartite",), ("undirected", "directed")
_ALL = _ONE_MODE + _TWO_MODE

# Under the names of R's gof.
DISTRIBUTIONS = {
    "degree": Distribution(Census.degree, "Degree", "Nodes", _ALL),
    "idegree": Distribution(lambda c: c.directed_degree(1), "In-degree", "Nodes", _DIRECTED),
    "odegree": Distribution(lambda c: c.directed_degree(0), "Out-degree", "Nodes", _DIRECTED),
    "b1degree": Distribution(lambda c: c.degree(0), "Degree, first mode", "Nodes", _TWO_MODE),
    "b2degree": Distribution(lambda c: c.degree(1), "Degree, second mode", "Nodes", _TWO_MODE),
    "espartners": Distribution(
        Census.edgewise_partners, "Edgewise shared partners", "Ties", _ONE_MODE
    ),
    "dspartners": Distribution(Census.dyadwise_partners, "Dyadwise shared partners", "Pairs", _ALL),
    "b1dspartners": Distribution(
        lambda c: c.dyadwise_partners(0), "Shared partners, first mode", "Pairs", _TWO_MODE
    ),
    "b2dspartners": Distribution(
        lambda c: c.dyadwise_partners(1), "Shared partners, second mode", "Pairs", _TWO_MODE
    ),
    "distance": Distribution(Census.distance, "Geodesic distance", "Pairs", _ALL),
    "triadcensus": Distribution(Census.triads, "Triad census", "Triads", _ONE_MODE),
}
