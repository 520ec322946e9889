"""Lists of dyads as arrays of node positions, one row each."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from netformula.errors import DataError

# 1.6 GB as an array, and several times that while it is sorted.
MAX_LISTED_DYADS = 100_000_000


def dyad_keys(pairs: np.ndarray, n: int, directed: bool = True) -> np.ndarray:
    """One integer for each dyad, which sorts as its (tail, head) does."""
    tails, heads = pairs[:, 0], pairs[:, 1]
    if not directed:
        tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
    return tails * n + heads


def dyads_of(keys: np.ndarray, n: int) -> np.ndarray:
    """The inverse of `dyad_keys`."""
    tails = keys // n
    return np.column_stack([tails, keys - tails * n])


def canonical(pairs: ArrayLike, n: int, directed: bool) -> np.ndarray:
    """Sorted, distinct, read-only dyads, with tail < head unless they are directed."""
    keys = np.sort(dyad_keys(np.asarray(pairs, dtype=np.int64).reshape(-1, 2), n, directed))
    # np.unique hashes, which takes many times as long.
    dyads = dyads_of(np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]]), n)
    dyads.flags.writeable = False
    return dyads


def among(pairs: np.ndarray, others: np.ndarray, n: int) -> np.ndarray:
    """Which of some ordered pairs are among others."""
    return among_sorted(dyad_keys(pairs, n), np.sort(dyad_keys(others, n)))


def among_sorted(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which keys are among others that are in ascending order."""
    if not len(others):
        return np.zeros(len(keys), dtype=bool)
    return others.take(np.searchsorted(others, keys), mode="clip") == keys


def cite_dyads(pairs: np.ndarray, ids: pd.Index) -> str:
    """The first few dyads by id, for a message."""
    first = zip(ids[pairs[:4, 0]].tolist(), ids[pairs[:4, 1]].tolist(), strict=True)
    return ", ".join(map(str, first)) + ", ..." * (len(pairs) > 4)


def between(tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Every pair of a tail and a different head."""
    if len(tails) * len(heads) > MAX_LISTED_DYADS:
        raise DataError(
            f"This would list {len(tails) * len(heads):,} dyads, and the limit is "
            f"{MAX_LISTED_DYADS:,}. Work with a part of the network: net.subnetwork(...)."
        )
    pairs = np.column_stack([np.repeat(tails, len(heads)), np.tile(heads, len(tails))])
    return pairs[pairs[:, 0] != pairs[:, 1]]
