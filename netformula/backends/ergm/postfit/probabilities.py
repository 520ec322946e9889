"""The probability of a tie given the rest of a network, for listed pairs or whole rows of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from netformula.backends.ergm.dyad_classes import DyadClasses, class_codes, dependence
from netformula.backends.ergm.part import Part, is_fixed
from netformula.backends.ergm.sampler.proposal import independent_log_odds
from netformula.data.dyads import among
from netformula.data.network import Network


class Listed:
    """Any pairs of node positions."""

    def __init__(self, pairs: np.ndarray) -> None:
        self._pairs = pairs

    def __len__(self) -> int:
        return len(self._pairs)

    def ends(self, ids: pd.Index) -> tuple[pd.Index, pd.Index]:
        return ids[self._pairs[:, 0]], ids[self._pairs[:, 1]]

    def probabilities(self, part: Part, theta: np.ndarray, ties: np.ndarray) -> np.ndarray:
        dyads = self._pairs if part.network.directed else np.sort(self._pairs, axis=1)
        return _singly(part, theta, ties, dyads)


class Block:
    """In order, all the dyads whose tails are some consecutive nodes."""

    def __init__(self, network: Network, tails: np.ndarray) -> None:
        self._tails, nodes = tails, np.arange(network.n_nodes)
        if network.directed:
            self._is_dyad = nodes != tails[:, None]
        else:
            self._is_dyad = nodes > np.maximum(tails, network.n_first - 1)[:, None]
        self._counts = np.count_nonzero(self._is_dyad, axis=1)
        self._heads = np.broadcast_to(nodes, self._is_dyad.shape)[self._is_dyad]

    def __len__(self) -> int:
        return len(self._heads)

    def ends(self, ids: pd.Index) -> tuple[pd.Index, pd.Index]:
        return ids[self._tails].repeat(self._counts), ids.take(self._heads)

    def probabilities(self, part: Part, theta: np.ndarray, ties: np.ndarray) -> np.ndarray:
        """Where the nodes fall into few classes, one dyad stands for each pair of classes."""
        network, tails = part.network.with_ties(ties), self._tails
        dyadic = dependence(replace(part, network=network), len(self))
        codes = class_codes(network, dyadic)
        n_classes = codes.max() + 1
        if 4 * n_classes**2 > len(self):
            return _singly(
                part, theta, ties, np.column_stack([tails.repeat(self._counts), self._heads])
            )
        # A dyad that is fixed keeps its state, so no other can stand for a tie.
        classes = DyadClasses(network, codes, (*dyadic.listed, network.ties))
        (cells,) = classes.blocks(n_classes**2)
        first, last = np.searchsorted(classes.listed[:, 0], [tails[0], tails[-1] + 1])
        listed = classes.listed[first:last]
        values = _singly(part, theta, ties, np.concatenate([listed, cells.dyads]))
        by_classes = np.zeros((n_classes, n_classes))
        by_classes[tuple(cells.pairs.T)] = values[len(listed) :]
        if not network.directed:
            by_classes[tuple(cells.pairs.T[::-1])] = values[len(listed) :]
        matrix = by_classes[codes[tails]].take(codes, axis=1)
        matrix[listed[:, 0] - tails[0], listed[:, 1]] = values[: len(listed)]
        return matrix[self._is_dyad]


def blocks(network: Network, most: int) -> Iterator[Block]:
    """All dyads, at most so many at a time, or else one node's."""
    n_tails = network.n_first or network.n_nodes - (not network.directed)
    step = max(most // network.n_nodes, 1)
    for start in range(0, n_tails, step):
        yield Block(network, np.arange(start, min(start + step, n_tails)))


def _singly(part: Part, theta: np.ndarray, ties: np.ndarray, dyads: np.ndarray) -> np.ndarray:
    log_odds = np.full(len(dyads), -np.inf)
    if not part.space.conserved:
        log_odds = independent_log_odds(*part.log_weights(theta, ties), dyads)
    # Several times as fast as scipy's expit.
    with np.errstate(over="ignore"):
        probabilities = 1 / (1 + np.exp(-log_odds))
    if (fixed := is_fixed(log_odds)).any():
        probabilities[fixed] = among(dyads[fixed], ties.astype(np.int64), part.network.n_nodes)
    return probabilities
