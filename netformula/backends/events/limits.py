"""The sizes past which a model is refused, and a store that keeps long jobs within memory."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np

from ...errors import DataError

GB = 10**9
# How many candidates are evaluated at once.
CHUNK = 2**19
# What a model keeps in memory between Newton steps. The rest goes to a temporary file.
KEPT_BYTES = 0.6 * GB
MAX_STORED_BYTES = 20 * GB
MAX_MEMORY_BYTES = 4 * GB
# Dyads visited in one evaluation of the likelihood, at some 10 ns each.
MAX_VISITS = 10**10

SAMPLE = 'Sample the non-events with controls=20, or narrow the risk set with risk_set="active".'

Item = TypeVar("Item")


def fewer_rows(controls: int | None) -> str:
    return SAMPLE if controls is None else "Use fewer controls."


def require_room(what: str, n_bytes: float, limit: float, cure: str) -> None:
    if n_bytes > limit:
        size = f"{n_bytes / GB:,.{2 if n_bytes < 2 * limit else 0}f}"
        raise DataError(
            f"{what} would need about {size} GB, and the limit is {limit / GB:g} GB. " + cure
        )


class Shelf(Generic[Item]):
    """Items to be read again and again, in order."""

    def __init__(self) -> None:
        self._kept: list[Item] = []
        self._offsets: list[int] = []
        self._bytes = 0

    def append(self, item: Item, n_bytes: int) -> None:
        self._bytes += n_bytes
        if self._bytes <= KEPT_BYTES:
            self._kept.append(item)
            return
        if not self._offsets:
            # The file has no name, so nothing but this object can write what is read back.
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._offsets.append(self._file.seek(0, 2))
        try:
            pickle.dump(item, self._file, protocol=5)
            self._file.flush()
        except OSError as error:
            raise DataError(
                f"The statistics need more than {self._bytes / GB:.1f} GB in "
                f"{tempfile.gettempdir()}: {error.strerror}. Make room there, set TMPDIR to "
                "another folder, or sample fewer non-events with controls=."
            ) from error

    def __iter__(self) -> Iterator[Item]:
        yield from self._kept
        for offset in self._offsets:
            self._file.seek(offset)
            yield pickle.load(self._file)


def chunks(moments: np.ndarray, sizes: np.ndarray, width: int = 1) -> list[np.ndarray]:
    """Consecutive parts, each with about a chunk of candidates or else one large set.

    Chunks are smaller if each candidate has a great ``width`` of columns.
    """
    size = max(1, CHUNK * 8 // max(width, 8))
    return np.split(moments, np.flatnonzero(np.diff(np.cumsum(sizes) // size)) + 1)
