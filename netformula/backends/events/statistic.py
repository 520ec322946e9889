"""A statistic of candidate dyads, and sums, products and transforms of statistics.

A statistic must say how to compute it. It may also say where it changes, and how it breaks into
factors of the moment, the sender, the receiver and the dyad: that is what makes a full risk set
cheap.
"""

import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np

from ...data.events_schedules import ranges
from ...errors import DataError
from .candidates import Candidates
from .history import Memory
from .repeats import carried_forward
from .timeline import Timeline

ANY = -1


class Level(IntFlag):
    """What a statistic depends on, besides the moment."""

    MOMENT = 0
    SENDER = 1
    RECEIVER = 2
    DYAD = 3


class Cells(NamedTuple):
    """Where a statistic may differ from the moment before. An actor may be ``ANY``."""

    moment: np.ndarray
    sender: np.ndarray | int = ANY
    receiver: np.ndarray | int = ANY


Changes = Callable[[Timeline, np.ndarray], list[Cells]]
"""Given some moments from 1 up, in order, the cells that may change at them."""


def everywhere(timeline: Timeline, moments: np.ndarray) -> list[Cells]:
    return [Cells(timeline.moved(moments))]


@dataclass(frozen=True, eq=False)
class Statistic:
    level: Level
    compute: Callable[[Candidates], np.ndarray]
    changes: Changes = everywhere
    name: str = ""
    from_history: bool = True
    parts: tuple[tuple["Statistic", ...], ...] = ()
    """If given, the statistic is the sum of these products."""

    def __call__(self, at: Candidates) -> np.ndarray:
        if self.compute not in at.known:
            at.known[self.compute] = self.compute(at)
        return at.known[self.compute]

    def named(self, name: str) -> "Statistic":
        return replace(self, name=name)

    def products(self) -> tuple[tuple["Statistic", ...], ...]:
        return self.parts or ((self,),)

    def __add__(self, other: "Statistic") -> "Statistic":
        return replace(transformed(np.add, self, other), parts=self.products() + other.products())

    def __mul__(self, other: "Statistic") -> "Statistic":
        pairs = itertools.product(self.products(), other.products())
        return replace(transformed(np.multiply, self, other), parts=tuple(a + b for a, b in pairs))


def transformed(function: Callable[..., np.ndarray], *inputs: Statistic) -> Statistic:
    """A function, element by element, of some statistics."""
    level = Level.MOMENT
    for statistic in inputs:
        level |= statistic.level

    def compute(at: Candidates) -> np.ndarray:
        values = [statistic(at) for statistic in inputs]
        with np.errstate(all="ignore"):  # whoever reads a value that is not finite refuses it
            return np.asarray(function(*values), dtype=float)

    def changes(timeline: Timeline, moments: np.ndarray) -> list[Cells]:
        return [cells for statistic in inputs for cells in statistic.changes(timeline, moments)]

    return Statistic(level, compute, changes, from_history=any(s.from_history for s in inputs))


def product(factors: Sequence[Statistic]) -> Statistic:
    return reduce(operator.mul, factors)


def of_moment(function: Callable[[Candidates], np.ndarray], from_history: bool = True) -> Statistic:
    """A statistic that is the same for every candidate of a moment."""

    def changes(timeline: Timeline, moments: np.ndarray) -> list[Cells]:
        before, now = (function(at_moments(timeline, moments - lag)) for lag in (1, 0))
        return [Cells(moments[before != now])]

    return Statistic(Level.MOMENT, function, changes, from_history=from_history)


def at_moments(timeline: Timeline, moments: np.ndarray) -> Candidates:
    """Candidates for a statistic that reads nothing but the moment."""
    nobody = np.zeros(len(moments), np.int64)
    return Candidates(timeline, moments, nobody, nobody)


def constant(value: float) -> Statistic:
    return of_moment(lambda at: np.full(len(at), float(value)), from_history=False)


def remembered(
    level: Level,
    compute: Callable[[Candidates], np.ndarray],
    memory: Memory,
    touched: Callable[[Timeline, np.ndarray, np.ndarray, np.ndarray], list[Cells]],
) -> Statistic:
    """A statistic that changes only as events enter and leave a memory, and as eras end.

    ``touched(timeline, moment, sender, receiver)`` gives the cells that such events can change.
    """

    def changes(timeline: Timeline, moments: np.ndarray) -> list[Cells]:
        moment, rows = timeline.passing(memory, moments)
        ends = timeline.history.senders[rows], timeline.history.receivers[rows]
        new_era = timeline.eras(memory, moments) != timeline.eras(memory, moments - 1)
        return [*touched(timeline, moment, *ends), Cells(moments[new_era])]

    def values(at: Candidates) -> np.ndarray:
        return carried_forward(compute, changes, at) if at.period else compute(at)

    return Statistic(level, values, changes)


def faded(statistic: Statistic, memory: Memory, power: int = 1) -> Statistic:
    """From weights as of the start of the era to weights as of the moment."""
    if memory.half_life is None:
        return statistic
    return statistic * of_moment(
        lambda at: at.by_moment(lambda moments: at.timeline.fade(memory, moments) ** power)
    )


def at_times(
    times: np.ndarray, cells: Callable[[np.ndarray, np.ndarray], list[Cells]], after: bool = False
) -> Changes:
    """Changes at given times (or just ``after`` them), in order.

    ``cells(moment, which)`` gives the cells for some positions among the times.
    """

    def changes(timeline: Timeline, moments: np.ndarray) -> list[Cells]:
        clock = timeline.time if after else timeline.as_of
        side: Literal["left", "right"] = "left" if after else "right"
        owner, which = ranges(
            *(np.searchsorted(times, clock[moments - lag], side) for lag in (1, 0))
        )
        return cells(moments[owner], which)

    return changes


def of_actor(level: Level, moment: np.ndarray, actor: np.ndarray) -> Cells:
    """The cells in which these actors are the sender, or the receiver."""
    return Cells(moment, actor) if level == Level.SENDER else Cells(moment, ANY, actor)


def actor_at(level: Level, at: Candidates) -> np.ndarray:
    return at.sender if level == Level.SENDER else at.receiver


def columns_at(columns: Sequence[Statistic], at: Candidates) -> np.ndarray:
    """A row of finite values for each candidate."""
    values = np.empty((len(at), len(columns)))
    for k, column in enumerate(columns):
        values[:, k] = finite(column(at), column.name)
    return values


def finite(values: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(values).all():
        raise DataError(
            f"{name} is {values[~np.isfinite(values)][0]} for some pairs at risk. Counts start at "
            "0, so write log1p(x) for log(x), and add 1 to what you divide by."
        )
    return values
