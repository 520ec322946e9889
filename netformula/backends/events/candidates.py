"""Dyads at moments: what a term is asked about, and what it may ask of the history."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from . import tallies
from .history import Key, Memory
from .timeline import Timeline


@dataclass(eq=False)
class Candidates:
    """Three arrays of int64 and of one length, cheapest to answer in order of moment.

    ``whole_sets`` says that each moment's candidates are the whole of its set. A ``period``
    says that so many pairs come over and over in one order, each time at a later moment.
    """

    timeline: Timeline
    moment: np.ndarray
    sender: np.ndarray
    receiver: np.ndarray
    whole_sets: bool = False
    known: dict[Any, np.ndarray] = field(default_factory=dict)
    period: int = 0

    def __len__(self) -> int:
        return len(self.moment)

    @cached_property
    def dyad(self) -> np.ndarray:
        return self.timeline.history.dyads(self.sender, self.receiver)

    @cached_property
    def reversed_dyad(self) -> np.ndarray:
        return self.timeline.history.dyads(self.receiver, self.sender)

    def by_moment(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Spread a function of the moments over the candidates, computing each value once."""
        if not len(self):
            return np.empty(0)
        if self.period:
            return function(self.moment[:: self.period]).repeat(self.period)
        first = self.moment.min()
        return function(np.arange(first, self.moment.max() + 1))[self.moment - first]

    def _read(self, key: Key, keys: np.ndarray, memory: Memory) -> tuple[np.ndarray, np.ndarray]:
        found = np.empty(len(self)), np.empty(len(self), np.int64)
        tally = self.timeline.history.tally(key, memory)
        tallies.read(tally, *self.timeline.rows_in(memory), self.moment, keys, *found)
        return found

    def total(self, key: Key, keys: np.ndarray, memory: Memory) -> np.ndarray:
        """The remembered weight of each key's events, before ``Timeline.fade``."""
        return self._read(key, keys, memory)[0]

    def elapsed(self, key: Key, keys: np.ndarray, memory: Memory) -> np.ndarray:
        """The time since each key's latest event, or inf if it has had none."""
        rows = self._read(key, keys, memory)[1]
        since = self.timeline.clock[self.moment] - self.timeline.history.times[rows]
        return np.where(rows < 0, np.inf, since)

    def rank(self, lines: np.ndarray, dyads: np.ndarray, memory: Memory) -> np.ndarray:
        """Each dyad's place, by its latest event, on a list of ``History.partners``."""
        history, out = self.timeline.history, np.empty(len(self))
        tally, seen = history.tally("dyad", memory), self.timeline.seen
        tallies.ranks(tally, history.partners, history.times, seen, self.moment, lines, dyads, out)
        return out

    def two_paths(
        self, first: np.ndarray, second: np.ndarray, memory: Memory, unique: bool
    ) -> np.ndarray:
        """The overlap of two lists of ``History.partners``, before ``Timeline.fade``."""
        return self._paths(tallies.two_paths, memory, first, second, unique)

    def moved_paths(
        self, lines: np.ndarray, memory: Memory, unique: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where these dyads' events may have changed a two-path: (candidate, actor on its line)."""
        timeline, history = self.timeline, self.timeline.history
        earlier = replace(self, moment=self.moment - 1).total("dyad", self.dyad, memory)
        low, high = timeline.rows_in(memory)
        found = np.empty((2, history.list_lengths(lines, high[self.moment]).sum()), np.int64)
        lists = history.tally("dyad", memory), history.partners, low, high
        count = tallies.moved_paths(*lists, self.moment, self.dyad, earlier, lines, unique, *found)
        return found[0, :count], found[1, :count]

    def three_paths(self, memory: Memory, unique: bool) -> np.ndarray:
        """The four-cycles that each candidate would close, before the cube of the fade."""
        incoming = self.timeline.history.incoming
        return self._paths(
            tallies.three_paths, memory, self.sender, self.receiver, incoming, unique
        )

    def _paths(self, kernel: Callable[..., None], memory: Memory, *arguments: Any) -> np.ndarray:
        history, out = self.timeline.history, np.empty(len(self))
        lists = history.tally("dyad", memory), history.partners, *self.timeline.rows_in(memory)
        kernel(*lists, self.moment, *arguments, np.full(history.n_actors, -1, np.int32), out)
        return out
