"""What holds when: values that are replaced over time, and spans of presence."""

import numpy as np
import pandas as pd

Times = np.ndarray | float


def ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the numbers of some ranges, each with the position of its range: (owner, number)."""
    lengths = stops - starts
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (stops - lengths.cumsum())[owner]


class Schedule:
    """Rows of a table, each holding for its key from its stamp until the key's next one."""

    def __init__(self, keys: np.ndarray, stamps: np.ndarray) -> None:
        self.keys, self.stamps = keys, stamps
        self._keys, numbers = np.unique(keys, return_inverse=True)
        self._stamps, ranks = np.unique(stamps, return_inverse=True)
        codes = numbers * len(self._stamps) + ranks
        self._order = np.argsort(codes, kind="stable")
        self._codes = codes[self._order]
        self._firsts = np.searchsorted(self._codes, np.arange(len(self._keys)) * len(self._stamps))

    def repeated(self) -> np.ndarray:
        """The rows that have an earlier row's key and stamp."""
        return self._order[1:][np.diff(self._codes) == 0]

    def rows(self, keys: np.ndarray, times: Times) -> np.ndarray:
        """The row that holds at each time: the key's first until then, and -1 if it has none."""
        numbers = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        places = self._firsts[numbers]
        if len(self._keys) < len(self.keys):
            ranks = np.searchsorted(self._stamps, times, side="right")
            later = np.searchsorted(self._codes, numbers * len(self._stamps) + ranks) - 1
            places = np.maximum(places, later)
        return np.where(self._keys[numbers] == keys, self._order[places], -1)

    def replacements(self) -> tuple[np.ndarray, np.ndarray]:
        """The stamps and keys of the rows that replace another, in order of time."""
        later = np.delete(self._order, self._firsts)
        later = later[np.argsort(self.stamps[later], kind="stable")]
        return self.stamps[later], self.keys[later]


class Spans:
    """When keys are present: from each entry to its exit, both included. Overlaps are merged."""

    def __init__(self, keys: np.ndarray, entry: np.ndarray, exit: np.ndarray) -> None:
        order = np.lexsort((entry, keys))
        keys, entry = keys[order], entry[order]
        reach = pd.Series(exit[order]).groupby(keys).cummax().to_numpy()
        opens = np.diff(keys, prepend=-1) != 0
        opens[1:] |= entry[1:] > reach[:-1]
        self.keys, self.entry, self.exit = keys[opens], entry[opens], reach[np.roll(opens, -1)]
        self.timed = bool(np.isfinite(self.entry).any() or np.isfinite(self.exit).any())
        self._schedule = Schedule(self.keys, self.entry)

    @classmethod
    def always(cls, keys: np.ndarray) -> "Spans":
        return cls(keys, np.full(len(keys), -np.inf), np.full(len(keys), np.inf))

    def cover(self, keys: np.ndarray, since: Times, until: Times) -> np.ndarray:
        """Whether each key is present for the whole of its stretch of time."""
        rows = self._schedule.rows(keys, since)
        return (rows >= 0) & (self.entry[rows] <= since) & (until <= self.exit[rows])

    def within(self, others: "Spans", other_keys: np.ndarray) -> "Spans":
        """The parts of these spans during which each one's other key is present in ``others``."""
        own, other = ranges(
            *(np.searchsorted(others.keys, other_keys, s) for s in ("left", "right"))
        )
        entry = np.maximum(self.entry[own], others.entry[other])
        exit = np.minimum(self.exit[own], others.exit[other])
        met = entry <= exit
        return Spans(self.keys[own][met], entry[met], exit[met])
