"""Terms for the paths that an event would close: through one third actor, or through two."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....errors import FormulaError
from ..candidates import Candidates
from ..history import Memory
from ..statistic import Cells, Level, Statistic, faded, remembered
from ..timeline import Timeline
from .context import DIRECTED, EVENT_TERMS, WITH_ROLES, Context

OUT, IN = 0, 1


def two_paths(sender_side: int, receiver_side: int, memory: Memory, unique: bool) -> Statistic:
    """The third actors on the sender's list of one direction and the receiver's of another."""

    def compute(at: Candidates) -> np.ndarray:
        incoming = at.timeline.history.incoming
        lists = at.sender + sender_side * incoming, at.receiver + receiver_side * incoming
        return at.two_paths(*lists, memory, unique)

    def touched(timeline: Timeline, moment: np.ndarray, *ends: np.ndarray) -> list[Cells]:
        # An event is one leg of a path. The other leg joins its far end to any partner of that end.
        ends = tuple(end.astype(np.int64) for end in ends)
        events = Candidates(timeline, moment, ends[0], ends[1])

        def completed(side: int, other_side: int) -> tuple[np.ndarray, ...]:
            lists = ends[1 - side] + (1 - other_side) * timeline.history.incoming
            owner, partner = events.moved_paths(lists, memory, unique)
            return moment[owner], ends[side][owner], partner

        later, receiver, sender = completed(receiver_side, sender_side)
        return [Cells(*completed(sender_side, receiver_side)), Cells(later, sender, receiver)]

    return faded(remembered(Level.DYAD, compute, memory, touched), memory)


def three_paths(memory: Memory, unique: bool) -> Statistic:
    def touched(_: Timeline, moment: np.ndarray, *ends: np.ndarray) -> list[Cells]:
        return [Cells(moment)]

    paths = remembered(Level.DYAD, lambda at: at.three_paths(memory, unique), memory, touched)
    return faded(paths, memory, power=3)


def _register(
    name: str,
    paths: Callable[[Memory, bool], Statistic],
    meaning: str,
    kinds: tuple[str, ...],
    instead: str,
) -> None:
    @EVENT_TERMS.term(name, kinds=kinds, meaning=meaning, instead=instead)
    def term(
        context: Context,
        unique: bool = False,
        scaling: Any = "none",
        consider_type: Any = "ignore",
        *,
        type: Any = None,
        half_life: Any = None,
        window: Any = None,
    ) -> list[Statistic]:
        if unique and half_life is not None:
            raise FormulaError("With unique=TRUE a path counts 1 however old it is. Use a window.")
        return context.remembering(
            lambda memory: paths(replace(memory, half_life=None) if unique else memory, unique),
            *(name, consider_type, type, half_life, window),
            scaling=scaling,
        )


_SUM = "the sum over third actors h of the weaker leg"
for _name, _sides, _meaning in [
    ("otp", (OUT, IN), "Outgoing two-paths, sender -> h -> receiver"),
    ("itp", (IN, OUT), "Incoming two-paths, receiver -> h -> sender"),
    ("osp", (OUT, OUT), "Outgoing shared partners, sender -> h <- receiver"),
    ("isp", (IN, IN), "Incoming shared partners, sender <- h -> receiver"),
]:
    _instead = "sp if they are undirected, and four_cycle for two modes"
    _register(_name, partial(two_paths, *_sides), f"{_meaning}: {_SUM}.", DIRECTED, _instead)

_register(
    "sp",
    partial(two_paths, OUT, IN),
    f"Shared partners: {_SUM}.",
    ("undirected",),
    "otp, osp or four_cycle",
)
_register(
    "four_cycle",
    three_paths,
    "Paths sender -> b <- v -> receiver: the sum over b and v of the product of the three legs.",
    WITH_ROLES,
    "sp",
)
