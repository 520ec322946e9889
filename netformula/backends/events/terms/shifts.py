"""Participation shifts: how the next event takes up the previous one, A -> B.

Each is a comparison of counts over the previous event and those tied with it, so it is 1 when any
of them matches.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..history import Key, Memory
from ..statistic import Level, Statistic, constant, of_moment, product, transformed
from .context import DIRECTED, WITH_ROLES, Context
from .counts import BOTH, RECEIVED, SENT, actor_total, grand_total, pair_total
from .recency import register_fixed_memory


def _previous_event(context: Context) -> Memory:
    # As in remstats, only the actor-oriented models forget an event that has left the window.
    return Memory(
        window=None if context.process == "tie" else context.memory.window, latest_only=True
    )


def _any(count: Statistic) -> Statistic:
    return transformed(np.sign, count)


def _same_pair(reverse: bool, context: Context, memory: Memory) -> Statistic:
    return _any(pair_total(memory, reverse))


def _one_stays(
    level: Level, role: tuple[Key, ...], reverse: bool, context: Context, memory: Memory
) -> Statistic:
    """The actor at ``level`` had this role, with someone other than the candidate's other end."""
    events, pair = actor_total(level, role, memory), pair_total(memory, reverse)
    if not context.events.directed:
        return transformed(lambda a, b, both: a + b > 2 * both, *_degrees(memory), pair)
    # An actor's whole line, less one cell, is much cheaper than the line's cells one by one.
    only_pair = transformed(lambda events, pair: (pair > 0) & (pair == events), events, pair)
    return _any(events) + replace(only_pair, changes=pair.changes) * constant(-1)


def _degrees(memory: Memory) -> list[Statistic]:
    return [actor_total(level, BOTH, memory) for level in (Level.SENDER, Level.RECEIVER)]


def _both_new(context: Context, memory: Memory) -> Statistic:
    def without_either(total: np.ndarray, *counts: np.ndarray) -> np.ndarray:
        sender, receiver, forth, back = counts
        others = total - sender - receiver + forth + back
        return (others > 0) | ((total == 0) & (context.process != "tie"))

    total, degrees = grand_total(memory), _degrees(memory)
    shift = transformed(
        without_either, total, *degrees, pair_total(memory), pair_total(memory, True)
    )
    # The pairs that took no part care only whether there is a previous event, not how many.
    exists = of_moment(lambda at: total(at) > 0)
    return replace(shift, changes=product([exists, *degrees]).changes)


def _sender_was(role: tuple[Key, ...], context: Context, memory: Memory) -> Statistic:
    return _any(actor_total(Level.SENDER, role, memory))


def _sender_is_new(context: Context, memory: Memory) -> Statistic:
    return transformed(np.logical_not, actor_total(Level.SENDER, BOTH, memory))


_make: Any
for _name, _make, _kinds, _next in [
    ("psABAB", partial(_same_pair, False), (), "A -> B again"),
    ("psABBA", partial(_same_pair, True), DIRECTED, "B -> A"),
    ("psABAY", partial(_one_stays, Level.SENDER, SENT, False), (), "A -> someone else"),
    ("psABBY", partial(_one_stays, Level.SENDER, RECEIVED, True), DIRECTED, "B -> someone else"),
    ("psABXA", partial(_one_stays, Level.RECEIVER, SENT, True), DIRECTED, "someone else -> A"),
    (
        "psABXB",
        partial(_one_stays, Level.RECEIVER, RECEIVED, False),
        WITH_ROLES,
        "someone else -> B",
    ),
    ("psABXY", _both_new, WITH_ROLES, "an event between two others"),
    ("psABA", partial(_sender_was, SENT), WITH_ROLES, "A sends again"),
    ("psABB", partial(_sender_was, RECEIVED), DIRECTED, "B sends"),
    ("psABX", _sender_is_new, WITH_ROLES, "someone else sends"),
]:
    register_fixed_memory(_name, _make, f"After A -> B, {_next}.", _kinds, _previous_event)
