"""The six features of triadic closure in Tomlinson and Benson's models of network growth."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import tallies
from ..candidates import Candidates
from ..history import Key, Memory
from ..statistic import Cells, Level, Statistic, faded, of_actor, remembered, transformed
from ..timeline import Timeline
from .context import DIRECTED, EVENT_TERMS, ONE_MODE, WITH_ROLES, Context
from .counts import pair_total
from .recency import register_fixed_memory

SIX_FEATURES = (
    "in_degree + shared_neighbors + reciprocal_weight + send_recency + receive_recency + "
    "reciprocal_recency"
)


def _forgets_nothing(context: Context, memory: Memory) -> bool:
    """Whether every pair counts from its first event on, which spares a look-up for each."""
    return memory == Memory() and bool(context.events.weights.all())


def distinct_senders(context: Context, memory: Memory) -> Statistic:
    forgets_nothing = _forgets_nothing(context, memory)

    def compute(at: Candidates) -> np.ndarray:
        history = at.timeline.history
        lists = at.receiver + history.incoming
        if not forgets_nothing:
            return at.two_paths(lists, lists, memory, unique=True)  # a list's overlap with itself
        return history.list_lengths(lists, at.timeline.seen[at.moment]).astype(float)

    def touched(_: Timeline, moment: np.ndarray, *ends: np.ndarray) -> list[Cells]:
        return [of_actor(Level.RECEIVER, moment, ends[1])]

    return remembered(Level.RECEIVER, compute, memory, touched)


def common_neighbors(context: Context, memory: Memory) -> Statistic:
    forgets_nothing = _forgets_nothing(context, memory)

    def compute(at: Candidates) -> np.ndarray:
        history, out = at.timeline.history, np.empty(len(at))
        lists = history.tally("dyad", memory), history.partners, history.incoming
        marks = np.zeros((2, history.n_actors), np.int32)
        # With no tally to move, one sender's questions go together, and find their lists in cache.
        order = np.argsort(at.sender, kind="stable") if forgets_nothing else slice(None)
        queries = at.moment[order], at.sender[order], at.receiver[order]
        rows = at.timeline.rows_in(memory)
        tallies.common_neighbors(*lists, forgets_nothing, *rows, *queries, marks, out)
        out[order] = out.copy()
        return out

    def touched(timeline: Timeline, moment: np.ndarray, *ends: np.ndarray) -> list[Cells]:
        # Each end of an event comes to share the other end with all of that one's neighbours.
        history, cells = timeline.history, []
        for near, far in (ends, ends[::-1]):
            for side in {0, history.incoming}:
                owner, other = history.listed(far + side, timeline.rows_in(memory)[1][moment])
                pair = near[owner], other
                cells += [Cells(moment[owner], *pair), Cells(moment[owner], *pair[::-1])]
        return cells

    return remembered(Level.DYAD, compute, memory, touched)


def _register_count(
    name: str, count: Callable[[Context, Memory], Statistic], what: str, kinds: tuple[str, ...]
) -> None:
    meaning = f"The log of the number of {what}, or 0 if there are none; log=FALSE for the number."

    @EVENT_TERMS.term(name, kinds=kinds, meaning=meaning)
    def term(
        context: Context,
        log: bool = True,
        consider_type: Any = "ignore",
        *,
        type: Any = None,
        window: Any = None,
    ) -> list[Statistic]:
        def make(memory: Memory) -> Statistic:
            # As with unique=TRUE, a neighbour counts 1 however old the event is.
            number = count(context, replace(memory, half_life=None))
            return transformed(lambda x: np.log(np.maximum(x, 1)), number) if log else number

        label = name if log else f"{name}.count"
        return context.remembering(make, label, consider_type, type, window=window)


_register_count("in_degree", distinct_senders, "actors who have sent to the receiver", WITH_ROLES)
_register_count(
    "shared_neighbors", common_neighbors, "actors tied to both, in any direction", ONE_MODE
)


@EVENT_TERMS.term("reciprocal_weight", kinds=DIRECTED, instead="log1p(inertia)")
def reciprocal_weight(
    context: Context,
    consider_type: Any = "ignore",
    *,
    type: Any = None,
    half_life: Any = None,
    window: Any = None,
) -> list[Statistic]:
    """log(1 + the past events from the receiver to the sender)."""
    return context.remembering(
        lambda memory: transformed(np.log1p, faded(pair_total(memory, reverse=True), memory)),
        *("reciprocal_weight", consider_type, type, half_life, window),
    )


def log_recency(key: Key, context: Context, memory: Memory) -> Statistic:
    context.reads_clock = True

    def compute(at: Candidates) -> np.ndarray:
        keys = at.reversed_dyad if key == "dyad" else at.receiver
        return 1 / np.log(2 + at.elapsed(key, keys, memory))

    return Statistic(Level.DYAD if key == "dyad" else Level.RECEIVER, compute)


_RECENCIES: list[tuple[str, Key, tuple[str, ...], str]] = [
    ("send_recency", "sender", DIRECTED, "sent"),
    ("receive_recency", "receiver", WITH_ROLES, "received"),
    ("reciprocal_recency", "dyad", DIRECTED, "sent to the sender"),
]
for _name, _key, _kinds, _what in _RECENCIES:
    _meaning = f"1 / log(2 + the time since the receiver last {_what})."
    register_fixed_memory(_name, partial(log_recency, _key), _meaning, _kinds)
