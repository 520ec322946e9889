"""Terms that users write: a Python function of the candidate pairs, named in the formula."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....errors import FormulaError
from ....formula import Term
from ....formula.evaluation import evaluate
from ....formula.values import Function
from ..candidates import Candidates
from ..history import Key, Memory
from ..statistic import Level, Statistic
from .context import Context


class Pairs:
    """Candidate events, many at a time, and the history before each.

    ``sender``, ``receiver`` and ``time`` are arrays of one length. Actors are positions in
    ``events.ids``, and every method takes and returns arrays of that length. Weights follow the
    term's memory. A model of senders has no ``receiver``.
    """

    def __init__(self, at: Candidates, context: Context, memory: Memory) -> None:
        self._at, self._context, self._memory = at, context, memory
        self.sender, self.time = at.sender, at.timeline.clock[at.moment]
        if context.process != "sender":
            self.receiver = at.receiver

    def __len__(self) -> int:
        return len(self._at)

    def weight(self, senders: Any, receivers: Any) -> np.ndarray:
        """The remembered weight of the events from each sender to each receiver."""
        return self._total("dyad", self._dyads(senders, receivers))

    def sent(self, actors: Any) -> np.ndarray:
        """The remembered weight of the events that each actor sent."""
        return self._total("sender", self._actors(actors))

    def received(self, actors: Any) -> np.ndarray:
        """The remembered weight of the events that each actor received."""
        return self._total("receiver", self._actors(actors))

    def since(self, senders: Any = None, receivers: Any = None) -> np.ndarray:
        """The time since the latest event from these senders, to these receivers, or both.

        It is infinite if there was none.
        """
        memory = Memory(types=self._memory.types)
        if senders is None:
            return self._at.elapsed("receiver", self._actors(receivers), memory)
        if receivers is None:
            return self._at.elapsed("sender", self._actors(senders), memory)
        return self._at.elapsed("dyad", self._dyads(senders, receivers), memory)

    def attribute(self, name: str, actors: Any) -> np.ndarray:
        """Each actor's value of an attribute, at the time."""
        roster, at = self._context.events.roster, self._at
        rows = roster.schedule.rows(self._actors(actors), at.timeline.as_of[at.moment])
        return roster.attributes[name].to_numpy()[rows]

    def _actors(self, actors: Any) -> np.ndarray:
        positions = np.broadcast_to(actors, len(self)).astype(np.int64, casting="same_kind")
        if positions.min() < 0 or positions.max() >= self._context.events.n_actors:
            raise IndexError("actors are positions in events.ids, counted from 0")
        return positions

    def _dyads(self, senders: Any, receivers: Any) -> np.ndarray:
        return self._at.timeline.history.dyads(self._actors(senders), self._actors(receivers))

    def _total(self, key: Key, keys: np.ndarray) -> np.ndarray:
        at, memory = self._at, self._memory
        return at.total(key, keys, memory) * at.by_moment(lambda m: at.timeline.fade(memory, m))


def custom_term(context: Context, term: Term, function: Callable[..., Any]) -> list[Statistic]:
    """``function(pairs, ...)``, with the formula's arguments less those of memory and scaling."""
    given = [
        (key, evaluate(node, context.scope))
        for key, node in zip(term.keywords, term.arguments, strict=True)
    ]
    arguments = [value for key, value in given if key is None]
    keywords = {key: value for key, value in given if key is not None}
    memory = [keywords.pop(key, None) for key in ("type", "half_life", "window")]
    consider_type, scaling = (
        keywords.pop("consider_type", "ignore"),
        keywords.pop("scaling", "none"),
    )
    # What the function reads is unknown, so everything that can change is taken to matter.
    context.reads_clock = True
    context.stamps.append(context.events.roster.schedule.replacements()[0])

    def make(memory: Memory) -> Statistic:
        def compute(at: Candidates) -> np.ndarray:
            values = np.asarray(
                Function(term.name, function)(Pairs(at, context, memory), *arguments, **keywords)
            )
            if values.shape != (len(at),) or values.dtype.kind not in "biuf":
                raise FormulaError(
                    f"{term.name} must return an array with one number for each pair."
                )
            return values.astype(float)

        return Statistic(Level.SENDER if context.process == "sender" else Level.DYAD, compute)

    return context.remembering(make, term.name, consider_type, *memory, scaling=scaling)
