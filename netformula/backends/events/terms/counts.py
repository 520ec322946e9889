"""Terms that add up past events: of the pair, of the reversed pair, and of each actor."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ....errors import FormulaError
from ..candidates import Candidates
from ..history import Key, Memory
from ..statistic import (
    Cells,
    Level,
    Statistic,
    actor_at,
    constant,
    faded,
    of_actor,
    of_moment,
    remembered,
    transformed,
)
from ..timeline import Timeline
from .context import DIRECTED, EVENT_TERMS, ONE_MODE, WITH_ROLES, Context

SENT: tuple[Key, ...] = ("sender",)
RECEIVED: tuple[Key, ...] = ("receiver",)
BOTH = SENT + RECEIVED

Count = Callable[[Context, Memory, bool], Statistic]
"""A statistic from its memory, and whether it is a proportion."""


def pair_total(memory: Memory, reverse: bool = False) -> Statistic:
    """The weight of the events from the sender to the receiver, or back, before fading."""

    def touched(_: Timeline, moment: np.ndarray, *ends: np.ndarray) -> list[Cells]:
        return [Cells(moment, *(ends[::-1] if reverse else ends))]

    def compute(at: Candidates) -> np.ndarray:
        return at.total("dyad", at.reversed_dyad if reverse else at.dyad, memory)

    return remembered(Level.DYAD, compute, memory, touched)


def actor_total(level: Level, roles: tuple[Key, ...], memory: Memory) -> Statistic:
    """The weight of the events in which the sender or receiver had these roles, before fading."""

    def touched(_: Timeline, moment: np.ndarray, *ends: np.ndarray) -> list[Cells]:
        return [of_actor(level, moment, ends[BOTH.index(role)]) for role in roles]

    def compute(at: Candidates) -> np.ndarray:
        return np.sum([at.total(role, actor_at(level, at), memory) for role in roles], axis=0)

    return remembered(level, compute, memory, touched)


def grand_total(memory: Memory) -> Statistic:
    return of_moment(lambda at: at.total("all", np.zeros(len(at), np.int64), memory))


def _share(part: np.ndarray | float, whole: np.ndarray, otherwise: float) -> np.ndarray:
    return np.where(whole > 1e-290, part / whole, otherwise)


def _of_pair(reverse: bool) -> Count:
    def count(context: Context, memory: Memory, proportion: bool) -> Statistic:
        total, events = pair_total(memory, reverse), context.events
        if not proportion:
            return faded(total, memory)
        if not events.directed:
            raise FormulaError('Undirected events have no sender, so inertia cannot be "prop".')
        even = 1 / (len(events.roster.receivers) - 1 + events.two_mode)
        degree = actor_total(Level.SENDER, RECEIVED if reverse else SENT, memory)
        return transformed(lambda part, whole: _share(part, whole, even), total, degree)

    return count


def _of_degrees(
    total: Statistic, memory: Memory, proportion: bool, ends: int, at_first: float
) -> Statistic:
    """Degrees as they have faded, or as a share of ``ends`` times the weight of all events."""
    if not proportion:
        return faded(total, memory)
    inverse = transformed(lambda whole: _share(1 / ends, whole, 0.0), grand_total(memory))
    first = of_moment(lambda at: at.timeline.seen[at.moment] == 0)
    return total * inverse + first * constant(at_first)


def _of_actor(level: Level, roles: tuple[Key, ...]) -> Count:
    def count(context: Context, memory: Memory, proportion: bool) -> Statistic:
        roster = context.events.roster
        n = len(roster.senders if level == Level.SENDER else roster.receivers)
        return _of_degrees(actor_total(level, roles, memory), memory, proportion, len(roles), 1 / n)

    return count


def _of_both(
    combine: Callable[[Statistic, Statistic], Statistic], ends: int, equal: int = 1
) -> Count:
    def count(context: Context, memory: Memory, proportion: bool) -> Statistic:
        total = combine(
            *(actor_total(level, BOTH, memory) for level in (Level.SENDER, Level.RECEIVER))
        )
        return _of_degrees(total, memory, proportion, ends, equal / context.events.n_actors)

    return count


def _register(
    name: str, count: Count, meaning: str, kinds: tuple[str, ...], instead: str = ""
) -> None:
    @EVENT_TERMS.term(name, kinds=kinds, meaning=meaning, instead=instead)
    def term(
        context: Context,
        scaling: Any = "none",
        consider_type: Any = "ignore",
        *,
        type: Any = None,
        half_life: Any = None,
        window: Any = None,
    ) -> list[Statistic]:
        return context.remembering(
            lambda memory: count(context, memory, scaling == "prop"),
            *(name, consider_type, type, half_life, window),
            scaling=scaling,
            allowed=("prop",),
        )


_register("inertia", _of_pair(False), "Past events from the sender to the receiver.", ())
_register(
    "reciprocity",
    _of_pair(True),
    "Past events from the receiver to the sender.",
    DIRECTED,
    "inertia",
)

for _name, _level, _roles, _kinds, _what in [
    ("outdegreeSender", Level.SENDER, SENT, WITH_ROLES, "the sender has sent"),
    ("indegreeSender", Level.SENDER, RECEIVED, DIRECTED, "the sender has received"),
    ("totaldegreeSender", Level.SENDER, BOTH, DIRECTED, "the sender has sent or received"),
    ("outdegreeReceiver", Level.RECEIVER, SENT, DIRECTED, "the receiver has sent"),
    ("indegreeReceiver", Level.RECEIVER, RECEIVED, WITH_ROLES, "the receiver has received"),
    ("totaldegreeReceiver", Level.RECEIVER, BOTH, DIRECTED, "the receiver has sent or received"),
    ("activity", Level.SENDER, SENT, WITH_ROLES, "the sender has sent"),
    ("popularity", Level.RECEIVER, RECEIVED, WITH_ROLES, "the receiver has received"),
]:
    _instead = "totaldegreeDyad if they are undirected, and activity or popularity for two modes"
    _register(_name, _of_actor(_level, _roles), f"Past events that {_what}.", _kinds, _instead)

_register(
    "totaldegreeDyad",
    _of_both(Statistic.__add__, ends=2),
    "Past events of the one actor plus those of the other.",
    ONE_MODE,
    "activity + popularity",
)
_function: Any
for _name, _function, _equal, _what in [
    ("degreeMin", np.minimum, 1, "The smaller of"),
    ("degreeMax", np.maximum, 1, "The larger of"),
    ("degreeDiff", lambda one, other: np.abs(one - other), 0, "The absolute difference between"),
]:
    _count = _of_both(partial(transformed, _function), ends=1, equal=_equal)
    _register(_name, _count, f"{_what} the two actors' numbers of past events.", ("undirected",))
