"""A part's dyads as the rows of a logistic regression, with equal rows merged."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from netformula.backends.ergm.dyad_classes import (
    DyadClasses,
    class_codes,
    count_keys,
    dependence,
    random_pairs,
)
from netformula.backends.ergm.part import Part, is_fixed
from netformula.data.dyads import among, canonical, dyad_keys
from netformula.errors import NetformulaError

MOST_ROWS = 2_000_000_000
_BLOCK_BYTES = 2**22
_KEPT_BYTES = 2**28  # a larger design is computed again for each pass
_SAMPLED_ROWS = 300_000


class Rows(NamedTuple):
    """Each row stands for ``counts`` observed and free dyads, ``ties`` of them tied."""

    changes: Any  # an array, or a sparse one where it is mostly zeros
    offsets: np.ndarray
    counts: np.ndarray
    ties: np.ndarray


class Design:
    """The dyad-independent statistics, or for a ``pseudo``-likelihood all, at the decays in theta.

    With ``sampled`` a design of many rows has all the ties and a sample of the other dyads.
    """

    def __init__(
        self, part: Part, theta: np.ndarray, *, pseudo: bool = False, sampled: bool = False
    ) -> None:
        network, dyadic, space = part.network, part.dyadic, part.space
        self.network = network
        self.columns = np.ones_like(part.independent) if pseudo else part.independent
        if pseudo:
            self._evaluator, eta = part.log_weights(theta, network.ties)
            self._hidden_eta = eta[len(part.independent) :]
            dyadic = dependence(part, network.n_dyads)
        else:
            self._evaluator = part.blank_evaluator(theta)
            self._hidden_eta = np.ones(len(space.offsets))
        codes = class_codes(network, dyadic)
        self._classes = DyadClasses(network, codes, (*dyadic.listed, network.unobserved))
        self.n_rows = min(len(self._classes.sizes) ** 2, network.n_dyads)
        self.is_sampled = sampled and self.n_rows > 4 * _SAMPLED_ROWS
        self._block_rows = max(_BLOCK_BYTES // (8 * len(self._evaluator.values) + 8), 1024)
        self._kept: list[Rows] | None = None
        if self.n_rows > MOST_ROWS and not self.is_sampled:
            raise NetformulaError(
                f"This needs a pass over {self.n_rows:,} kinds of dyad, and the limit is "
                f"{MOST_ROWS:,}. "
                + ('Use method="mcmle".' if pseudo else "Round the continuous attributes.")
            )

    def __iter__(self) -> Iterator[Rows]:
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[Rows] = []
        size = 0
        for dyads, counts, ties in self._dyads():
            rows = self._rows(dyads, counts, ties, merge=size < _KEPT_BYTES)
            size += 8 * (rows.changes.size + 3 * len(rows.counts))
            kept = [*kept, rows] if size < _KEPT_BYTES else []
            yield rows
        self._kept = kept if size < _KEPT_BYTES else None

    def _dyads(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        network, classes, n_nodes = self.network, self._classes, self.network.n_nodes
        listed = classes.listed[~among(classes.listed, network.unobserved, n_nodes)]
        yield from self._split(listed, 1.0, among(listed, network.ties, n_nodes))
        ties = network.ties[~classes.is_listed(network.ties)]
        if self.is_sampled:
            # A hair more than one dyad, as the sample may have missed the like of it without a tie.
            yield from self._split(ties, 1.001, 1.0)
            others = self._random_dyads()
            unlisted = network.n_dyads - len(classes.listed) - len(ties)
            yield from self._split(others, unlisted / max(len(others), 1), 0.0)
            return
        tie_cells = np.sort(classes.cell_keys(ties))
        for cells in classes.blocks(self._block_rows):
            if len(keys := dyad_keys(cells.pairs, len(classes.sizes))):
                tied = count_keys(tie_cells, keys[0], keys[-1] - keys[0] + 1)[keys - keys[0]]
                yield cells.dyads, cells.counts, tied

    def _split(
        self, dyads: np.ndarray, count: float, tied: np.ndarray | float
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        ties = np.full(len(dyads), tied, dtype=float)
        for start in range(0, len(dyads), self._block_rows):
            block = slice(start, start + self._block_rows)
            yield dyads[block], np.full(len(ties[block]), count), ties[block]

    def _random_dyads(self) -> np.ndarray:
        network, rng = self.network, np.random.default_rng(0)
        pairs = random_pairs(network, _SAMPLED_ROWS, rng)
        dyads = canonical(pairs, network.n_nodes, network.directed)
        known = self._classes.is_listed(dyads) | among(dyads, network.ties, network.n_nodes)
        return dyads[~known]

    def _rows(self, dyads: np.ndarray, counts: np.ndarray, ties: np.ndarray, merge: bool) -> Rows:
        table, size = self._evaluator.changes(dyads), self.columns.sum()
        if merge:
            codes = pd.factorize(_row_hashes(table))[0]
            examples = np.empty(codes.max() + 1, dtype=int)
            examples[codes] = np.arange(len(codes))
            table, counts, ties = (
                table[examples],
                np.bincount(codes, counts),
                np.bincount(codes, ties),
            )
        offsets = table[:, size:] @ self._hidden_eta
        if (fixed := is_fixed(offsets)).any():
            table, offsets, counts, ties = (part[~fixed] for part in (table, offsets, counts, ties))
        changes: Any = table[:, :size]
        if size > 30 and np.count_nonzero(changes) < 0.15 * changes.size:
            changes = sparse.csr_array(changes)
        return Rows(changes, offsets, counts, ties)


@cache
def _hash_factors(width: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=(2, width), dtype=np.uint64) | 1


def _row_hashes(table: np.ndarray) -> np.ndarray:
    # Round numbers differ only in their high bits, which a product alone would mostly lose.
    bits, factors = table.view(np.uint64), _hash_factors(table.shape[1])
    return bits @ factors[0] + bits.byteswap() @ factors[1]


def count_free_dyads(part: Part) -> int:
    """How many dyads are observed, and not fixed by a constraint."""
    if not part.space.offsets:
        return part.network.n_dyads - len(part.network.unobserved)
    bare = Part(part.network, [], part.space)
    return round(sum(rows.counts.sum() for rows in Design(bare, np.empty(0))))
