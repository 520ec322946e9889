"""What can happen at each moment. A set is numbered, so that it can be listed or sampled."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from ...compilation import jit
from ...data.events import Events
from ...data.events_actors import ENTRY, EXIT, read_spans
from ...data.events_covariates import pair_keys
from ...data.events_schedules import Spans, ranges
from ...data.tables import checked_table, is_nameless, quoted, rows
from ...errors import DataError, listing, require_choice
from .candidates import Candidates
from .timeline import Timeline

Pairs = tuple[np.ndarray, np.ndarray]
Listing = tuple[np.ndarray, np.ndarray, np.ndarray]


class Members:
    """Keys that come and go, in groups. Those of a group that are present are numbered from 0."""

    def __init__(self, spans: Spans, groups: np.ndarray, n_groups: int) -> None:
        self.spans, self._groups = spans, groups
        self._starts = np.searchsorted(groups, np.arange(n_groups + 1))
        self._by_entry, self._by_exit = np.argsort(spans.entry), np.argsort(spans.exit)

    def at(
        self,
        timeline: Timeline,
        moment: np.ndarray,
        group: np.ndarray | int,
        place: np.ndarray | int,
    ) -> Pairs:
        """How many of the group are present, and the key at this place. Moments are in order."""
        spans, (moment, group, place) = self.spans, np.broadcast_arrays(moment, group, place)
        if not spans.timed or not len(moment):
            first = self._starts[group]
            return self._starts[group + 1] - first, spans.keys.take(first + place, mode="clip")
        since, until = timeline.as_of[moment], timeline.time[moment]
        counts, found = np.empty(len(moment), np.int64), np.empty(len(moment), np.int64)
        staying = spans.exit >= until[0]
        entering, leaving = (order[staying[order]] for order in (self._by_entry, self._by_exit))
        schedule = entering, spans.entry[entering], leaving, spans.exit[leaving]
        room = np.zeros((3, max(len(spans.keys), len(self._starts))), np.int64)
        queries = since, until, np.array(group), np.array(place)
        _follow(*schedule, self._groups, self._starts, room, *queries, counts, found)
        return counts, spans.keys[found]


@jit
def _follow(
    entering: np.ndarray,
    entries: np.ndarray,
    leaving: np.ndarray,
    exits: np.ndarray,
    groups: np.ndarray,
    starts: np.ndarray,
    room: np.ndarray,
    since: np.ndarray,
    until: np.ndarray,
    group: np.ndarray,
    place: np.ndarray,
    counts: np.ndarray,
    found: np.ndarray,
) -> None:
    present, position, count = room[0], room[1], room[2]
    entered = left = 0
    for query in range(len(since)):
        while entered < len(entries) and entries[entered] <= since[query]:
            span, own = entering[entered], groups[entering[entered]]
            position[span] = starts[own] + count[own]
            present[position[span]] = span
            count[own] += 1
            entered += 1
        while left < len(exits) and exits[left] < until[query]:
            span, own = leaving[left], groups[leaving[left]]
            count[own] -= 1
            last = present[starts[own] + count[own]]
            present[position[span]], position[last] = last, position[span]
            left += 1
        counts[query] = count[group[query]]
        found[query] = present[min(starts[group[query]] + place[query], len(present) - 1)]


class RiskSet(ABC):
    """With ``by_sender`` a moment's set is only the row of its event's sender.

    The sets of a model of senders are of the pairs (i, i).
    """

    def __init__(self, events: Events, by_sender: bool, spans: Spans) -> None:
        self.n_actors, self.directed, self.by_sender = events.n_actors, events.directed, by_sender
        self.spans = spans

    @property
    @abstractmethod
    def n_pairs(self) -> int:
        """How many pairs are ever at risk."""

    @abstractmethod
    def pairs(self) -> Pairs:
        """Every pair that is ever at risk, in order."""

    @abstractmethod
    def first_at_risk(self, as_receiver: bool) -> Pairs:
        """The actors who are ever at risk in this role, in order, and when each first is."""

    @abstractmethod
    def sizes(self, timeline: Timeline, moment: np.ndarray) -> np.ndarray:
        """The size of each moment's set."""

    @abstractmethod
    def members(self, timeline: Timeline, moment: np.ndarray, place: np.ndarray) -> Pairs:
        """The pairs at some places of their moments' sets."""

    @abstractmethod
    def contains(self, at: Candidates) -> np.ndarray:
        """Which of some pairs that are ever at risk are so at their moments."""

    def covers(self, keys: np.ndarray, at: Candidates) -> np.ndarray:
        return self.spans.cover(keys, at.timeline.as_of[at.moment], at.timeline.time[at.moment])

    def listed(self, timeline: Timeline, moments: np.ndarray) -> Listing:
        """The whole sets of some moments: (moment, sender, receiver)."""
        sizes = self.sizes(timeline, moments)
        owner, place = ranges(np.zeros_like(sizes), sizes)
        return moments[owner], *self.members(timeline, moments[owner], place)

    def splits(self) -> np.ndarray:
        """The times at which the set changes."""
        return np.concatenate([self.spans.entry, self.spans.exit])

    def _choosers(self, timeline: Timeline, moment: np.ndarray) -> np.ndarray:
        if timeline.chooser is not None:
            return timeline.chooser[moment]
        return timeline.observed(moment)[1]


class AllPairs(RiskSet):
    """Every pair of actors who are present. ``spans`` are the actors'."""

    def __init__(self, events: Events, by_sender: bool) -> None:
        super().__init__(events, by_sender, events.roster.presence)
        self._pools = events.roster.senders, events.roster.receivers
        self._two_mode = int(events.two_mode)
        modes = (self.spans.keys >= events.roster.n_first) * self._two_mode
        self._actors = Members(self.spans, modes, 2)

    @property
    def n_pairs(self) -> int:
        ordered = len(self._pools[0]) * (len(self._pools[1]) - 1 + self._two_mode)
        return ordered if self.directed else ordered // 2

    def pairs(self) -> Pairs:
        senders, receivers = (np.arange(pool.start, pool.stop) for pool in self._pools)
        allowed = (np.not_equal if self.directed else np.less)(senders[:, None], receivers)
        rows, columns = np.nonzero(allowed)
        return rows, columns + receivers[0]

    def first_at_risk(self, as_receiver: bool) -> Pairs:
        pool, (actors, times) = (
            self._pools[as_receiver],
            _earliest(self.spans.keys, self.spans.entry),
        )
        return actors[pool.start : pool.stop], times[pool.start : pool.stop]

    def contains(self, at: Candidates) -> np.ndarray:
        return self.covers(at.sender, at) & self.covers(at.receiver, at)

    def _others(self, timeline: Timeline, moment: np.ndarray) -> np.ndarray:
        return self._actors.at(timeline, moment, self._two_mode, 0)[0] - 1 + self._two_mode

    def sizes(self, timeline: Timeline, moment: np.ndarray) -> np.ndarray:
        others = self._others(timeline, moment)
        if self.by_sender:
            return others
        return self._actors.at(timeline, moment, 0, 0)[0] * others // (1 if self.directed else 2)

    def members(self, timeline: Timeline, moment: np.ndarray, place: np.ndarray) -> Pairs:
        def actors(mode: int, places: np.ndarray) -> np.ndarray:
            return self._actors.at(timeline, moment, mode, places)[1]

        if not self.directed:
            later = ((1 + np.sqrt(1 + 8 * place)) // 2).astype(np.int64)
            one, other = actors(0, later), actors(0, place - later * (later - 1) // 2)
            return np.minimum(one, other), np.maximum(one, other)
        others = self._others(timeline, moment)
        if self.by_sender:
            senders = self._choosers(timeline, moment)
        else:
            row, place = np.divmod(place, others)
            senders = actors(0, row)
        receivers = actors(self._two_mode, place)
        if not self._two_mode:
            # The last actor has no place in the row, and so takes the sender's.
            receivers = np.where(receivers == senders, actors(0, others), receivers)
        return senders, receivers


class ListedPairs(RiskSet):
    """Given pairs. The keys of ``spans`` are ``sender * n_actors + receiver``."""

    def __init__(self, events: Events, by_sender: bool, spans: Spans) -> None:
        super().__init__(events, by_sender, spans)
        self._pairs = Members(spans, spans.keys // self.n_actors * by_sender, self.n_actors)
        self._keys = spans.keys[np.diff(spans.keys, prepend=-1) != 0]

    @property
    def n_pairs(self) -> int:
        return len(self._keys)

    def pairs(self) -> Pairs:
        return np.divmod(self._keys, self.n_actors)

    def first_at_risk(self, as_receiver: bool) -> Pairs:
        actors = np.divmod(self.spans.keys, self.n_actors)[as_receiver]
        return _earliest(actors, self.spans.entry)

    def contains(self, at: Candidates) -> np.ndarray:
        return self.covers(at.sender * self.n_actors + at.receiver, at)

    def _at(self, timeline: Timeline, moment: np.ndarray, place: np.ndarray | int) -> Pairs:
        group = self._choosers(timeline, moment) if self.by_sender else 0
        return self._pairs.at(timeline, moment, group, place)

    def sizes(self, timeline: Timeline, moment: np.ndarray) -> np.ndarray:
        return self._at(timeline, moment, 0)[0]

    def members(self, timeline: Timeline, moment: np.ndarray, place: np.ndarray) -> Pairs:
        return np.divmod(self._at(timeline, moment, place)[1], self.n_actors)


def _earliest(actors: np.ndarray, times: np.ndarray) -> Pairs:
    distinct, numbers = np.unique(actors, return_inverse=True)
    first = np.full(len(distinct), np.inf)
    np.minimum.at(first, numbers, times)
    return distinct, first


def make_risk_set(events: Events, risk_set: Any, process: str) -> RiskSet:
    """The sets of a process, from ``"full"``, ``"active"`` or a table of pairs."""
    n, presence = events.n_actors, events.roster.presence
    if isinstance(risk_set, pd.DataFrame):
        spans = _given_spans(events, risk_set)
    else:
        if not isinstance(risk_set, str):
            raise DataError('risk_set must be "full", "active" or a DataFrame of pairs.')
        require_choice("risk_set", risk_set, ["full", "active"])
        if risk_set == "full" and process != "sender":
            return AllPairs(events, process == "receiver")
        senders = np.arange(len(events.roster.senders))
        keys = senders * (n + 1) if risk_set == "full" else pd.unique(events.pair_keys())
        spans = Spans.always(keys)
    if presence.timed:
        spans = spans.within(presence, spans.keys // n)
        spans = spans.within(presence, spans.keys % n)
    if process == "sender":
        spans = Spans(spans.keys // n * (n + 1), spans.entry, spans.exit)
    return ListedPairs(events, process == "receiver", spans)


def _given_spans(events: Events, table: pd.DataFrame) -> Spans:
    what, columns = "risk set", events.columns
    table = checked_table(table, columns[1:], what)
    unknown = [c for c in table if c not in (*columns[1:], ENTRY, EXIT) and not is_nameless(c)]
    if unknown:
        raise DataError(
            f"The {what} has the columns {quoted(unknown)}. Besides {quoted(columns[1:])} it may "
            f"have only {ENTRY!r} and {EXIT!r}: rename or drop the others."
        )
    keys = pair_keys(table, events.roster, columns, events.directed, what)
    if (looped := keys % (events.n_actors + 1) == 0).any():
        raise DataError(f"The {what} pairs an actor with itself in {rows(table.index[looped])}.")
    if table.empty:
        raise DataError(f"The {what} has no rows.")
    spans = Spans(keys, *read_spans(table, events.clock, what))
    if (outside := ~spans.cover(events.pair_keys(), events.times, events.times)).any():
        ends = (events.ids[end[outside][:3]] for end in (events.senders, events.receivers))
        raise DataError(
            f"Some events happen to pairs that are not in the {what} at that time, such as "
            f"{listing(zip(*ends, strict=True))}: {rows(events.row_labels[outside])} of the event "
            "table. Add the pairs, correct their entry and exit, or remove the events."
        )
    return spans
