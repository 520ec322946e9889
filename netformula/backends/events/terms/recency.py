"""Terms for how lately something happened: in time, and in rank among an actor's partners."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..candidates import Candidates
from ..history import Key, Memory
from ..statistic import Cells, Level, Statistic, actor_at, remembered
from ..timeline import Timeline
from .context import DIRECTED, EVENT_TERMS, WITH_ROLES, Context


def recency(level: Level, key: Key, context: Context, memory: Memory) -> Statistic:
    context.reads_clock = True

    def compute(at: Candidates) -> np.ndarray:
        return 1 / (1 + at.elapsed(key, at.dyad if key == "dyad" else actor_at(level, at), memory))

    return Statistic(level, compute)


def rank(received: bool, context: Context, memory: Memory) -> Statistic:
    def compute(at: Candidates) -> np.ndarray:
        lists = at.sender + received * at.timeline.history.incoming
        return 1 / at.rank(lists, at.reversed_dyad if received else at.dyad, memory)

    def touched(timeline: Timeline, moment: np.ndarray, *ends: np.ndarray) -> list[Cells]:
        lists = ends[received] + received * timeline.history.incoming
        owner, partner = timeline.history.listed(lists, timeline.seen[moment])
        return [Cells(moment[owner], ends[received][owner], partner)]

    return remembered(Level.DYAD, compute, memory, touched)


def register_fixed_memory(
    name: str,
    make: Callable[[Context, Memory], Statistic],
    meaning: str,
    kinds: tuple[str, ...],
    memory_of: Callable[[Context], Memory] = lambda context: Memory(),
) -> None:
    """Register a term that takes event types, but no memory of its own."""

    @EVENT_TERMS.term(name, kinds=kinds, meaning=meaning)
    def term(
        context: Context, consider_type: Any = "ignore", *, type: Any = None
    ) -> list[Statistic]:
        default = memory_of(context)
        return context.remembering(
            partial(make, context), name, consider_type, type, default=default
        )


_RECENCIES: list[tuple[str, Level, Key, tuple[str, ...], str]] = [
    ("recencyContinue", Level.DYAD, "dyad", (), "the sender last sent to the receiver"),
    ("recencySendSender", Level.SENDER, "sender", WITH_ROLES, "the sender last sent"),
    ("recencySendReceiver", Level.RECEIVER, "sender", DIRECTED, "the receiver last sent"),
    ("recencyReceiveSender", Level.SENDER, "receiver", DIRECTED, "the sender last received"),
    (
        "recencyReceiveReceiver",
        Level.RECEIVER,
        "receiver",
        WITH_ROLES,
        "the receiver last received",
    ),
]
for _name, _level, _key, _kinds, _what in _RECENCIES:
    _meaning = f"1 / (1 + the time since {_what})."
    register_fixed_memory(_name, partial(recency, _level, _key), _meaning, _kinds)

_RANK = "1 / k if the receiver is the k-th most recent actor that the sender"
register_fixed_memory("rrankSend", partial(rank, False), f"{_RANK} sent to.", WITH_ROLES)
register_fixed_memory("rrankReceive", partial(rank, True), f"{_RANK} received from.", DIRECTED)
