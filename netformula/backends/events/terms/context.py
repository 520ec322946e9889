"""The registry of event terms, and what a term is given to build its statistics from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ....data.events import Events
from ....data.events_clock import UNITS
from ....errors import FormulaError, require_choice
from ....formula import Registry, Scope, as_text, select, sort_levels
from ....formula.values import AsIs
from ..history import Memory
from ..risk_sets import RiskSet
from ..scaling import standardized
from ..statistic import Statistic

EVENT_TERMS = Registry(noun="event term", data="events")

ONE_MODE = ("directed", "undirected")
DIRECTED = ("directed",)
WITH_ROLES = ("directed", "two-mode")


@dataclass(eq=False)
class Context:
    """The model around a term. It also collects what the terms turn out to need."""

    events: Events
    scope: Scope
    risk: RiskSet
    process: str = "tie"
    memory: Memory = Memory()
    begins: float = np.inf  # the earliest time at which anything is computed
    memories: set[Memory] = field(default_factory=set)
    stamps: list[np.ndarray] = field(default_factory=list)  # when covariates change
    event_values: dict[str, np.ndarray] = field(default_factory=dict)
    reads_clock: bool = False

    def scaled(
        self, statistic: Statistic, name: str, scaling: Any, allowed: tuple[str, ...] = ()
    ) -> Statistic:
        """A named statistic, standardised if asked. Its term has applied the ``allowed`` others."""
        require_choice("scaling", scaling, ["none", *allowed, "std"])
        statistic = statistic.named(name)
        return standardized(statistic, self.risk).named(name) if scaling == "std" else statistic

    def remembering(
        self,
        make: Callable[[Memory], Statistic],
        name: str,
        consider_type: Any,
        type: Any,
        half_life: Any = None,
        window: Any = None,
        *,
        default: Memory | None = None,
        scaling: Any = "none",
        allowed: tuple[str, ...] = (),
    ) -> list[Statistic]:
        """A statistic of the history, for each event type that is asked for.

        A term's own ``half_life`` or ``window`` replaces the whole of the ``default`` memory,
        which is the model's.
        """
        memory = self.memory if default is None else default
        if half_life is not None or window is not None:
            memory = read_memory(self.events, half_life, window)
        for label, value in (("half_life", half_life), ("window", window)):
            if value is not None:
                name += f".{label}." + ".".join(map(as_text, np.ravel(value).tolist()))
        self.memories.add(memory)
        return [
            self.scaled(make(replace(memory, types=types)), name + suffix, scaling, allowed)
            for suffix, types in self._types(consider_type, type)
        ]

    def _types(self, consider_type: Any, wanted: Any) -> list[tuple[str, tuple[int, ...] | None]]:
        if consider_type == "interact":
            raise FormulaError(
                "The type of the next event is not modelled, so consider_type cannot be "
                '"interact". Multiply by it instead: '
                'inertia(consider_type="separate"):event("type").'
            )
        require_choice("consider_type", consider_type, ["ignore", "separate", False, True])
        separate = consider_type in ("separate", True)
        if wanted is None and not separate:
            return [("", None)]
        if (types := self.events.types) is None:
            raise FormulaError(
                'These events have no types. Name their column: nf.Events(..., type="type").'
            )
        levels = sort_levels(types)
        if wanted is not None:
            levels = [levels[k] for k in select(levels, AsIs(wanted), "event type")]
        return [
            ("." + ".".join(map(as_text, group)), tuple(types.categories.get_indexer(group)))
            for group in ([[level] for level in levels] if separate else [levels])
        ]


def read_memory(events: Events, half_life: Any, window: Any) -> Memory:
    """A memory from the arguments of a model or a term. Infinity means no forgetting."""

    def length(value: Any, name: str) -> float:
        number = events.clock.length(value, name)
        span = events.times[-1] - events.times[0]
        if isinstance(value, str) and events.clock.origin is None and number > span:
            raise FormulaError(
                f"The times are plain numbers, read as {UNITS[events.clock.unit]}, so {name}="
                f"{value!r} is longer than the whole history. Say what they count, as with "
                'nf.Events(..., time_unit="d"), or give a number.'
            )
        return number

    ages = None
    if window is not None:
        given = list(window) if isinstance(window, list | tuple | np.ndarray) else [0, window]
        lengths = [length(0 if str(age) == "0" else age, "window") for age in given]
        if len(lengths) != 2 or lengths[0] >= lengths[1]:
            raise FormulaError(
                "window must be a positive length, or ages (from, to) with from < to, not "
                f"{window!r}."
            )
        ages = None if lengths == [0, np.inf] else (lengths[0], lengths[1])
    if half_life is not None:
        half_life = length(half_life, "half_life")
        if half_life <= 1e-15 * (events.times[-1] - events.times[0]):
            raise FormulaError(f"half_life must be positive, and not as small as {half_life:g}.")
    return Memory(None if half_life == np.inf else half_life, ages)
