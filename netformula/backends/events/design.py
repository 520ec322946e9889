"""An event model's columns, risk set and moments: all that is settled before any coefficient."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from ...data.events import Events
from ...errors import DataError, FormulaError, NetformulaError, listing, require_choice
from ...estimation.arguments import require_count
from ...formula import Scope, Term
from . import limits
from .candidates import Candidates
from .columns import Column, build_columns
from .context_effects import LinearContext
from .history import History
from .risk_sets import make_risk_set
from .statistic import Statistic, constant
from .terms.context import Context, read_memory
from .timeline import Timeline, expiries


@dataclass(frozen=True, eq=False)
class Options:
    """The keywords of `nf.rem`."""

    timing: str = "ordinal"
    process: str = "tie"
    half_life: Any = None
    window: Any = None
    skip: int = 0
    risk_set: Any = "full"
    controls: int | None = None
    context: str | None = None
    offset: Any = None
    context_features: Any = None

    def __post_init__(self) -> None:
        require_choice("timing", self.timing, ["ordinal", "exact"])
        require_choice("process", self.process, ["tie", "sender", "receiver"])
        require_choice("context", self.context, [None, "linear"])
        require_count("skip", self.skip, 0)
        if self.controls is not None:
            require_count("controls", self.controls, 1)
        if self.context is None and self.context_features is not None:
            raise NetformulaError('context_features needs context="linear".')
        if self.context is not None and self.process != "receiver":
            raise NetformulaError(
                'Context effects are for the choice of a receiver: use process="receiver".'
            )


def require_events(events: Any) -> None:
    if not isinstance(events, Events):
        raise DataError(
            f"The events must be an nf.Events, not {type(events).__name__}. For a table with a row "
            'per event, use nf.Events(table, time="time", sender="sender", receiver="receiver").'
        )


class Design:
    """``columns`` are in the order of the coefficients, and ``fixed`` holds the offsets'."""

    def __init__(self, terms: list[Term], events: Events, scope: Scope, options: Options) -> None:
        self.events, self.options = events, options
        self.exact = options.timing == "exact"
        # The choice of a receiver takes the time as given, whatever the timing.
        self.timed = self.exact and options.process != "receiver"
        if options.process != "tie" and not events.directed:
            raise DataError('Undirected events have no sender or receiver: use process="tie".')
        self.first_row, self.start = self._beginning()
        self.risk = make_risk_set(events, options.risk_set, options.process)
        memory = read_memory(events, options.half_life, options.window)
        self.context = Context(events, scope, self.risk, options.process, memory, self.start)

        markers = [term for term in terms if str(term) in ("0", "1", "baseline")]
        built = build_columns([term for term in terms if term not in markers], self.context)
        self.has_baseline = self.timed and not any(term.name == "0" for term in markers)
        baseline = [constant(1).named("baseline")] * self.has_baseline
        self.effects = None
        if options.context is not None:
            features = [column.statistic for column in built if not column.is_offset]
            self.effects = LinearContext(features, options.context_features, self.risk)
            built += [Column(product, terms[0], False) for product in self.effects.columns]
        self.columns = baseline + [column.statistic for column in built]
        self.names = [column.name for column in self.columns]
        self.free = np.array([True] * self.has_baseline + [not c.is_offset for c in built], bool)
        if not self.columns:
            raise FormulaError(
                'The formula has no terms. A baseline rate alone needs timing="exact".'
            )
        self.fixed = self._given_offsets()
        if self.timed:
            self._require_one_value_per_wait()

    def _beginning(self) -> tuple[int, float]:
        """The first scored row, and the time from which rates count."""
        events, skip = self.events, self.options.skip
        if self.timed and events.start is None:
            skip = max(skip, 1)
        firsts = np.flatnonzero(np.diff(events.times, prepend=-np.inf)) if skip else [0]
        if skip >= len(firsts):
            raise DataError(
                f"No event is left to score: there are {len(firsts):,} distinct times, and the "
                "first "
                f"{skip:,} only feed the history. Lower skip=, or give nf.Events a start=."
            )
        first = int(firsts[skip])
        if not self.timed:
            return first, events.times[first]
        start = events.times[first - 1] if first or events.start is None else events.start
        if start == max(events.times[-1], events.end or -np.inf):
            raise DataError(
                "No time passes in these events, so they have no rate. Give a start= or end=."
            )
        return first, start

    def _given_offsets(self) -> np.ndarray:
        given, names = self.options.offset, np.array(self.names)[~self.free]
        try:
            values = np.ones(len(names)) if given is None else np.array(given, float, ndmin=1)
        except (TypeError, ValueError):
            values = np.array([np.nan])
        if values.shape != names.shape or not np.isfinite(values).all():
            raise FormulaError(
                f"offset must give a finite coefficient to each offset() column, in order: "
                f"{listing(names) or 'the formula has none'}. To rule pairs out, use risk_set=."
            )
        return values

    def _require_one_value_per_wait(self) -> None:
        tied = np.diff(self.events.times) == 0
        for name, values in self.context.event_values.items():
            if (tied & (np.diff(values) != 0))[self.first_row :].any():
                raise DataError(
                    f"Events at the same time differ in {name}, but under exact timing they share "
                    'one wait, which can have only one value. Use timing="ordinal".'
                )

    @cached_property
    def estimated(self) -> list[Statistic]:
        """The free columns, followed by the offsets as one."""
        held = [column for column, free in zip(self.columns, self.free, strict=True) if not free]
        offsets = (column * constant(size) for column, size in zip(held, self.fixed, strict=True))
        offset = reduce(add, offsets, constant(0)).named(listing(column.name for column in held))
        return [*(self.columns[k] for k in np.flatnonzero(self.free)), offset]

    @property
    def offsets(self) -> dict[str, float]:
        """The coefficients that are not estimated, by name."""
        names = (name for name, free in zip(self.names, self.free, strict=True) if not free)
        return dict(zip(names, self.fixed, strict=True))

    @cached_property
    def history(self) -> History:
        return History(self.events)

    def splits(self) -> np.ndarray:
        """The times at which the risk set or a covariate changes."""
        return np.concatenate([self.risk.splits(), *self.context.stamps])

    @cached_property
    def timeline(self) -> Timeline:
        events = self.events
        if not self.timed:
            return self.at_events(np.arange(self.first_row, events.n_events))
        splits = np.concatenate([self.splits(), *expiries(events.times, self.context.memories)])
        return Timeline.of_waits(self.history, self.first_row, self.start, events.end, splits)

    def at_events(self, rows: np.ndarray) -> Timeline:
        return Timeline.at_events(self.history, rows, exact=self.exact)

    @cached_property
    def event_moments(self) -> np.ndarray:
        return np.flatnonzero(self.timeline.scored)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The size of each moment's set."""
        return self.risk.sizes(self.timeline, np.arange(len(self.timeline)))

    def pairs_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some events as the risk set writes them."""
        senders = self.events.senders[rows]
        receivers = senders if self.options.process == "sender" else self.events.receivers[rows]
        return np.divmod(self.history.dyad_keys(senders, receivers), self.events.n_actors)

    def chosen(self, evaluate: Callable[[Candidates], np.ndarray]) -> np.ndarray:
        """The scored events' own values."""
        line, moments = self.timeline, self.event_moments
        parts = limits.chunks(moments, np.ones(len(moments)), len(self.columns))
        return np.concatenate(
            [evaluate(Candidates(line, m, *self.pairs_of(line.row[m]))) for m in parts]
        )
