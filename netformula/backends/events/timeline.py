"""The moments at which statistics are computed, and what the history looks like from each."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...data.events_schedules import ranges
from .history import History, Memory
from .tallies import ERA


@dataclass(eq=False)
class Timeline:
    """Moments in order of time. Each ends a stretch in which no rate changes.

    Every scored event has a moment of its own. Under exact timing more moments split the waits.
    Windows and exits take effect just after their time, so they are judged at a stretch's end;
    covariates and entries take effect at their time, so they are judged at ``as_of``.
    """

    history: History
    time: np.ndarray
    as_of: np.ndarray
    clock: np.ndarray  # recency is measured at this time
    decay_time: np.ndarray  # and decay at this one
    seen: np.ndarray  # the rows below this are the past
    latest: np.ndarray  # the rows from here to `seen` are the previous event, with its ties
    row: np.ndarray  # the event that ends the wait
    scored: np.ndarray  # whether the moment is that event's own
    duration: np.ndarray | None = None
    chooser: np.ndarray | None = None  # the sender, where the event is not yet in the history
    cache: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.time)

    @classmethod
    def at_events(
        cls, history: History, rows: np.ndarray, *, exact: bool = False, in_sequence: bool = False
    ) -> "Timeline":
        """A moment just before each of these rows, which must be in order.

        ``in_sequence`` lets an event see the earlier rows of its own time.
        """
        times = history.times
        time = times[rows]
        seen = rows if in_sequence else np.searchsorted(times, time)
        previous = np.maximum(seen - 1, 0)
        latest = previous if in_sequence else np.searchsorted(times, times[previous])
        decay_time = times[previous] if exact else time
        return cls(
            history, time, time, time, decay_time, seen, latest, rows, np.ones(len(rows), bool)
        )

    @classmethod
    def of_waits(
        cls, history: History, first_row: int, start: float, end: float | None, splits: np.ndarray
    ) -> "Timeline":
        """The events from ``first_row`` on, and the waits from ``start`` to ``end``, split."""
        times = history.times
        finish = times[-1] if end is None else end
        splits = np.unique(splits[(splits > start) & (splits <= finish)])
        if finish > times[-1]:
            splits = np.union1d(splits, [finish])
        time = np.concatenate([splits, times[first_row:]])
        order = np.argsort(time, kind="stable")
        time, scored = time[order], order >= len(splits)
        began = np.append(start, time[:-1])
        seen = np.searchsorted(times, time)
        previous = times[np.maximum(seen - 1, 0)]
        row = np.where(scored, order - len(splits) + first_row, np.minimum(seen, len(times) - 1))
        return cls(
            history,
            time,
            as_of=np.where(scored, time, began),
            clock=np.append(times, finish)[seen],
            decay_time=previous,
            seen=seen,
            latest=np.searchsorted(times, previous),
            row=row,
            scored=scored,
            duration=time - began,
        )

    @classmethod
    def ahead(
        cls, history: History, time: float, as_of: float, clock: float, exact: bool, count: int = 1
    ) -> "Timeline":
        """``count`` copies of a moment after the whole history."""
        last = history.times[history.size - 1] if history.size else as_of
        times = np.array([time, as_of, clock, last if exact else clock], float)
        rows = [history.size, min(np.searchsorted(history.times, last), history.size), history.size]
        columns = [np.full(count, value) for value in (*times, *rows, True)]
        return cls(history, *columns)  # type: ignore[arg-type]

    def observed(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The events that end these moments' waits: (moment, sender, receiver)."""
        history, rows = self.history, np.minimum(self.row[moments], len(self.history.times) - 1)
        return (
            moments,
            history.senders[rows].astype(np.int64),
            history.receivers[rows].astype(np.int64),
        )

    def rows_in(self, memory: Memory) -> tuple[np.ndarray, np.ndarray]:
        """The rows [low, high) that each moment remembers."""
        key = memory.window, memory.latest_only
        if key not in self.cache:
            low, high = np.zeros(len(self), np.int64), self.seen
            if memory.window is not None:
                youngest, oldest = memory.window
                high = np.minimum(high, self._older_than(youngest)) if youngest else high
                low = np.minimum(high, self._older_than(oldest))
            if memory.latest_only:
                low = np.clip(self.latest, low, high)
            self.cache[key] = low, high
        return self.cache[key]

    def _older_than(self, age: float) -> np.ndarray:
        # An age that is the limit but for rounding (0.8 - 0.7 against 0.1) is not past it.
        slack = 4 * np.spacing(np.maximum(np.abs(self.time), min(age, 1e300)))
        return np.maximum.accumulate(np.searchsorted(self.history.times, self.time - age - slack))

    def eras(self, memory: Memory, moments: np.ndarray) -> np.ndarray:
        high = self.rows_in(memory)[1][moments]
        return self.history.decayed(memory.half_life)[1][np.maximum(high - 1, 0)]

    def fade(self, memory: Memory, moments: np.ndarray) -> np.ndarray:
        """What is left at each moment of a weight of 1 from the start of its era."""
        if memory.half_life is None:
            return np.ones(len(moments))
        began = self.history.times[0] + self.eras(memory, moments) * (ERA * memory.half_life)
        return np.exp2(np.minimum(began - self.decay_time[moments], 0) / memory.half_life)

    def passing(self, memory: Memory, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row that enters or leaves the memory at one of these moments: (moment, row)."""
        parts = [ranges(end[moments - 1], end[moments]) for end in self.rows_in(memory)]
        owner, rows = (np.concatenate(part) for part in zip(*parts, strict=True))
        if memory.types is not None:
            counted = np.isin(self.history.types[rows], memory.types)
            owner, rows = owner[counted], rows[counted]
        return moments[owner], rows

    def moved(self, moments: np.ndarray) -> np.ndarray:
        """Those of the moments that do not merely repeat the one before, as tied events do."""
        same = np.ones(len(moments), bool)
        for column in (self.time, self.as_of, self.seen):
            same &= column[moments] == column[moments - 1]
        return moments[~same]


def expiries(times: np.ndarray, memories: Iterable[Memory]) -> list[np.ndarray]:
    """The times at which events enter or leave these memories, other than by happening."""
    return [times + age for memory in memories for age in memory.window or () if age]
