"""The events so far, and the tallies and lists that answer questions about them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ...data.events import Events
from ...data.events_schedules import ranges
from .tallies import ERA, Partners, Tally, list_ends

Key = Literal["dyad", "sender", "receiver", "all"]


@dataclass(frozen=True)
class Memory:
    """Which past events count, and for how much. The default counts all in full."""

    half_life: float | None = None
    window: tuple[float, float] | None = None  # the ages (from, to]
    types: tuple[int, ...] | None = None
    latest_only: bool = False  # only the previous event and its ties, each with a weight of 1


class History:
    """Events in order of time. Rows from ``size`` on are room for a simulation to fill."""

    def __init__(self, events: Events) -> None:
        self.n_actors, self.directed = events.n_actors, events.directed
        self.times, self.weights = events.times, events.weights
        self.types = np.empty(0) if events.types is None else events.types.codes
        self.senders, self.receivers = events.senders, events.receivers
        self.size = events.n_events
        self._tallies: dict[tuple[Key, Memory], Tally] = {}
        self._decayed: dict[float | None, tuple[np.ndarray, np.ndarray]] = {}

    @classmethod
    def empty(cls, events: Events, source: np.ndarray) -> "History":
        """Room for events with the weights and types of the rows ``source``."""
        history = cls(events)
        history.size, history.times = 0, np.full(len(source), np.inf)
        history.senders, history.receivers = np.zeros((2, len(source)), np.int32)
        history.weights = history.weights[source]
        history.types = history.types[source] if len(history.types) else history.types
        return history

    def dyad_keys(self, senders: np.ndarray, receivers: np.ndarray) -> np.ndarray:
        if not self.directed:
            senders, receivers = np.minimum(senders, receivers), np.maximum(senders, receivers)
        return senders.astype(np.int64, copy=False) * self.n_actors + receivers

    @cached_property
    def _dyads(self) -> tuple[np.ndarray, pd.Index]:
        """Each row's dyad, numbered in order of first appearance, and each dyad's key."""
        numbers = np.zeros(len(self.times), np.int32)
        keys = self.dyad_keys(self.senders[: self.size], self.receivers[: self.size])
        numbers[: self.size], distinct = pd.factorize(keys)
        return numbers, pd.Index(distinct)

    def dyads(self, senders: np.ndarray, receivers: np.ndarray) -> np.ndarray:
        """The dyads' numbers, or -1 for those that never have an event."""
        return self._dyads[1].get_indexer(self.dyad_keys(senders, receivers))

    @property
    def incoming(self) -> int:
        """Actor i's receivers are list i of ``partners``, and its senders list i + incoming."""
        return self.n_actors if self.directed else 0

    @cached_property
    def partners(self) -> Partners:
        numbers, keys = self._dyads
        first_rows = np.searchsorted(np.maximum.accumulate(numbers), np.arange(len(keys)))
        ends = np.column_stack(np.divmod(keys.to_numpy(), self.n_actors))
        lines = (ends + [0, self.incoming]).ravel()
        order = np.argsort(lines, kind="stable")
        start = np.append(0, np.bincount(lines, minlength=2 * self.n_actors).cumsum())
        columns = ends.ravel()[order ^ 1], order // 2, first_rows[order // 2]
        return Partners(start, *(column.astype(np.int32) for column in columns))

    def list_lengths(self, lists: np.ndarray, high: np.ndarray) -> np.ndarray:
        """How many are on some lists of ``partners`` before the rows ``high``."""
        ends = np.empty(len(lists), np.int64)
        list_ends(self.partners, lists.astype(np.int64, copy=False), high, ends)
        return ends - self.partners.start[lists]

    def listed(self, lists: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Who they are: (which list, actor)."""
        start = self.partners.start[lists]
        owner, entries = ranges(start, start + self.list_lengths(lists, high))
        return owner, self.partners.actor[entries]

    def decayed(self, half_life: float | None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weight as of the start of its era, and that era."""
        if half_life not in self._decayed:
            weights = self.weights if half_life is None else self.weights.copy()
            self._decayed[half_life] = weights, np.zeros(len(weights), np.int64)
            self._decay(half_life, slice(0, self.size))
        return self._decayed[half_life]

    def _decay(self, half_life: float | None, rows: slice) -> None:
        if half_life is not None:
            weights, eras = self._decayed[half_life]
            eras[rows], age = np.divmod(self.times[rows] - self.times[0], ERA * half_life)
            weights[rows] *= np.exp2(age / half_life)

    def tally(self, key: Key, memory: Memory) -> Tally:
        if (key, memory) not in self._tallies:
            n = len(self.times)
            if key == "dyad":
                keys, n_keys = self._dyads[0], len(self._dyads[1]) + n - self.size
            elif key == "all":
                keys, n_keys = np.zeros(n, np.int32), 1
            else:
                keys, n_keys = self.senders if key == "sender" else self.receivers, self.n_actors
            counted = (
                np.ones(n, bool) if memory.types is None else np.isin(self.types, memory.types)
            )
            weights, eras = self.decayed(memory.half_life)
            self._tallies[key, memory] = Tally(
                keys,
                counted,
                np.ones(n) if memory.latest_only else weights,
                eras,
                previous=np.empty(n, np.int32),
                running=np.empty(n),
                head=np.full(n_keys, -1, np.int32),
                tail=np.full(n_keys, -1, np.int32),
                total=np.zeros(n_keys),
                era=np.zeros(n_keys, np.int64),
                ends=np.zeros(2, np.int64),
            )
        return self._tallies[key, memory]

    def append(self, time: float, sender: int, receiver: int) -> None:
        """Fill the next row."""
        numbers, keys = self._dyads
        row = slice(self.size, self.size + 1)
        self.times[row], self.senders[row], self.receivers[row] = time, sender, receiver
        key = self.dyad_keys(self.senders[row], self.receivers[row])[0]
        if key not in keys:
            keys = pd.Index(np.append(keys.to_numpy(), key))
            self._dyads = numbers, keys
            vars(self).pop("partners", None)
        numbers[row] = keys.get_loc(key)
        for half_life in self._decayed:
            self._decay(half_life, row)
        self.size += 1
