"""A store that moves to a temporary file what does not fit in memory."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar

from ...errors import DataError
from . import limits

Item = TypeVar("Item")


class Shelf(Generic[Item]):
    """Items to be read again and again, in order."""

    def __init__(self) -> None:
        self._kept: list[Item] = []
        self._offsets: list[int] = []
        self._bytes = 0

    def append(self, item: Item, n_bytes: int) -> None:
        self._bytes += n_bytes
        if self._bytes <= limits.KEPT_BYTES:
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
                f"The statistics need more than {self._bytes / limits.GB:.1f} GB in "
                f"{tempfile.gettempdir()}: {error.strerror}. Make room there, set TMPDIR to "
                "another folder, or sample fewer non-events with controls=."
            ) from error

    def __iter__(self) -> Iterator[Item]:
        yield from self._kept
        for offset in self._offsets:
            self._file.seek(offset)
            yield pickle.load(self._file)
