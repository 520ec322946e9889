"""Group the dyads into cells that one dyad can stand for, so that no fit needs a row per dyad."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from netformula.backends.ergm.part import Part
from netformula.backends.ergm.statistic import Dyadic
from netformula.data.dyads import among_sorted, canonical, dyad_keys, dyads_of
from netformula.data.network import Network

_MOST_PATHS = 20_000_000


@dataclass(frozen=True)
class Cells:
    """Pairs of node classes, each with a dyad that stands for ``counts`` of them."""

    pairs: np.ndarray
    dyads: np.ndarray
    counts: np.ndarray


def dependence(part: Part, n_dyads: int) -> Dyadic:
    """What all the change statistics depend on, given the rest of the part's network.

    In a sparse network most dyads are far apart, and classes can stand for those. The others are
    listed, if that is less work than to evaluate ``n_dyads`` singly.
    """
    network = part.network
    dependent = [s for s in (*part.statistics, *part.space.walls) if not s.dyadic]
    if not dependent or part.dyadic.by_dyad:
        return part.dyadic
    fars = [s.far for s in dependent if s.far and s.far.change is s.change]
    degrees = [np.bincount(end, minlength=network.n_nodes) for end in network.ties.T]
    n_paths = np.sum((degrees[0] + degrees[1]) ** 2.0)
    if len(fars) < len(dependent) or n_paths > min(_MOST_PATHS, n_dyads / 2):
        return Dyadic(by_dyad=True, listed=part.dyadic.listed)
    attributes = [attribute for far in fars for attribute in far.attributes]
    if any(far.by_degree for far in fars):
        attributes += degrees if network.directed else [degrees[0] + degrees[1]]
    near = network.ties
    if not network.n_first:
        either = network.adjacency()
        either = either + either.T
        near = np.column_stack((either + either @ either).nonzero()).astype(np.int64)
        first, second = near.T
        near = near[first != second if network.directed else first < second]
    return Dyadic.joint([part.dyadic, Dyadic(tuple(attributes), (near,))])


def random_pairs(network: Network, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to ``count`` pairs of two nodes, in either order and maybe repeated; one of each mode."""
    ends = [0, network.n_first], [network.n_first or network.n_nodes, network.n_nodes]
    pairs = rng.integers(*ends, size=(count, 2))
    return pairs[pairs[:, 0] != pairs[:, 1]]


def class_codes(network: Network, dyadic: Dyadic) -> np.ndarray:
    """Each node's class: with that of another node, it decides their unlisted dyad."""
    return np.arange(network.n_nodes) if dyadic.by_dyad else joint_codes(network, dyadic.attributes)


def joint_codes(network: Network, attributes: Sequence[np.ndarray]) -> np.ndarray:
    """A class for each combination of values, in order of appearance. The modes share none."""
    codes = (np.arange(network.n_nodes) >= network.n_first).astype(np.int64)
    for attribute in attributes:
        codes = codes * (network.n_nodes + 1) + pd.factorize(attribute)[0] + 1
        codes = pd.factorize(codes)[0]
    return pd.factorize(codes)[0]


def coarse_codes(network: Network, attributes: Sequence[np.ndarray], most: int) -> np.ndarray:
    """At most ``most`` classes: the finest attribute is cut into fewer and fewer ranges."""
    ranks = [np.unique(attribute, return_inverse=True)[1] for attribute in attributes]
    while (codes := joint_codes(network, ranks)).max() >= most:
        finest = int(np.argmax([rank.max() for rank in ranks]))
        ranks[finest] = ranks[finest] // 2
    return codes


class DyadClasses:
    """All dyads of a network: the ``listed`` ones singly, the rest by the classes of their ends."""

    def __init__(self, network: Network, codes: np.ndarray, listed: Sequence[np.ndarray]) -> None:
        self.network = network
        self.codes = codes
        self.order = np.argsort(codes, kind="stable")
        self.sizes = np.bincount(codes)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.listed = canonical(
            np.concatenate([np.empty((0, 2), int), *listed]), network.n_nodes, directed=True
        )
        self._listed_keys = dyad_keys(self.listed, network.n_nodes)

    def is_listed(self, dyads: np.ndarray) -> np.ndarray:
        return among_sorted(dyad_keys(dyads, self.network.n_nodes), self._listed_keys)

    def cell_keys(self, dyads: np.ndarray) -> np.ndarray:
        """The cell of each dyad, as ``dyad_keys`` of its pair of classes."""
        return dyad_keys(self._oriented(self.codes[dyads]), len(self.sizes))

    def _oriented(self, pairs: np.ndarray) -> np.ndarray:
        if self.network.directed:
            return pairs
        first, second = pairs.T
        return np.column_stack([np.minimum(first, second), np.maximum(first, second)])

    def blocks(self, most: int) -> Iterator[Cells]:
        """The cells that hold unlisted dyads, by their keys, ``most`` or so at a time."""
        n_classes = len(self.sizes)
        n_rows = self.codes[self.network.n_first] if self.network.n_first else n_classes
        listed_cells = np.sort(self.cell_keys(self.listed))
        step = max(most // n_classes, 1)
        for start in range(0, n_rows, step):
            rows = np.arange(start, min(start + step, n_rows))
            counts = np.outer(self.sizes[rows], self.sizes)
            within = self.sizes[rows] * (self.sizes[rows] - 1)
            counts[rows - start, rows] = within if self.network.directed else within // 2
            if not self.network.directed:
                first_column = n_rows if self.network.n_first else rows[:, None]
                counts *= np.arange(n_classes) >= first_column
            flat = counts.ravel()
            flat -= count_keys(listed_cells, start * n_classes, len(flat))
            filled = np.flatnonzero(flat)
            pairs = dyads_of(filled + start * n_classes, n_classes)
            yield Cells(pairs, self.representatives(pairs), flat[filled])

    def representatives(
        self, pairs: np.ndarray, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """An unlisted dyad of each cell, which must have one: the first, or one at random."""
        if len(self.sizes) == self.network.n_nodes:
            return pairs
        rows, columns = pairs.T
        areas = self.sizes[rows] * self.sizes[columns]
        origins = rng.integers(areas) if rng else np.zeros_like(areas)
        found = np.empty_like(pairs)
        pending, tried = np.arange(len(pairs)), 0
        while len(pending):
            cells = np.repeat(pending, tried + 1)
            steps = np.tile(np.arange(tried, 2 * tried + 1), len(pending))
            down, across = np.divmod(
                (origins[cells] + steps) % areas[cells], self.sizes[columns[cells]]
            )
            places = np.column_stack([down, across]) + self.starts[pairs[cells]]
            dyads = self._oriented(self.order[places])
            usable = (dyads[:, 0] != dyads[:, 1]) & ~self.is_listed(dyads)
            found[cells[usable]] = dyads[usable]
            pending = pending[~usable.reshape(len(pending), -1).any(axis=1)]
            tried = 2 * tried + 1
        return found


def count_keys(sorted_keys: np.ndarray, first: int, size: int) -> np.ndarray:
    """How often each of ``size`` consecutive keys occurs."""
    low, high = np.searchsorted(sorted_keys, [first, first + size])
    return np.bincount(sorted_keys[low:high] - first, minlength=size)
