"""Relational event models: `rem` checks the input and returns an `EventModel`."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ...data.events import Events
from ...errors import NetformulaError
from ...estimation.arguments import coefficient_vector, require_count
from ...estimation.seeds import Seed, generator, resolve_seed
from ...estimation.worst_case import Problem
from ...formula import Scope
from ...results.summaries import model_html
from ...storage import Variables
from . import frames, likelihoods, robust
from .design import Design, Options, require_events
from .fitting import describe, fit_model
from .results import EventResults
from .simulation import simulate
from .statistic import columns_at
from .terms.relevent import parse_events


def rem(
    formula: str,
    events: Events,
    timing: str = "ordinal",
    process: str = "tie",
    half_life: Any = None,
    window: Any = None,
    skip: int = 0,
    risk_set: str | pd.DataFrame = "full",
    controls: int | None = None,
    context: str | None = None,
    *,
    offset: Any = None,
    context_features: Any = None,
) -> EventModel:
    """A relational event model: the rate at which each pair has its next event.

    Parameters
    ----------
    formula
        Terms under remstats' names, such as ``"~ log1p(inertia) + otp + same('group')"``.
    events
        An `Events`.
    timing
        "ordinal" models which event comes next. "exact" also models when, and adds a baseline.
    process
        "tie" chooses among pairs. "sender" and "receiver" are the halves of the actor-oriented
        model: who acts, and whom that actor then picks.
    half_life, window
        The memory of every term that has none of its own: a length of time, as a number or text
        such as "7d". A window may also be a pair of ages (from, to).
    skip
        How many leading distinct times only feed the history.
    risk_set
        "full", "active" (the pairs that have an event), or a table of senders and receivers,
        perhaps with the columns "entry" and "exit".
    controls
        Sample this many non-events for each event, where the whole risk set is too large.
    context
        "linear" adds context effects to the choice of a receiver, as in `nf.choice`.
    offset
        The coefficients of the ``offset(...)`` terms, in order. By default each is 1.
    context_features
        The statistics whose set means are the context. By default, all.
    """
    settings = timing, process, half_life, window, skip, risk_set, controls, context, offset
    return _model(formula, events, Options(*settings, context_features), Scope.of_caller())


def _model(formula: str, events: Events, options: Options, scope: Scope) -> EventModel:
    from .context_model import ContextEventModel  # a subclass, which imports this module

    kind = EventModel if options.context is None else ContextEventModel
    return kind(formula, events, options, scope)


class EventModel:
    """A checked event model, made by `nf.rem`."""

    def __init__(self, formula: str, events: Events, options: Options, scope: Scope) -> None:
        require_events(events)
        parsed = parse_events(formula)
        self.formula, self.events, self.options, self.terms = formula, events, options, parsed.terms
        self.design = Design(parsed.terms, events, scope, options)
        # The caller's other variables are not kept alive.
        scope.variables = self._variables = dict(scope.used)
        self.exog_names, self.endog_names = self.design.names, parsed.label or "event"
        self.builder = likelihoods.Builder(self.design)
        self._likelihood: tuple[int, likelihoods.Likelihood] | None = None

    def fit(self, seed: Seed = None, *, cluster: str | None = None) -> EventResults:
        """Estimate the model by maximum likelihood.

        ``seed`` draws the non-events, if they are sampled. ``cluster="sender"`` gives standard
        errors that allow for any dependence among one sender's events.
        """
        return fit_model(self, resolve_seed(seed), cluster)

    def statistics(self, k: int) -> pd.DataFrame:
        """The whole set that event k, counted from 0, was chosen from."""
        return frames.statistics(self.design, self.event_number(k))

    def to_frame(self, seed: Seed = None) -> pd.DataFrame:
        """Every scored event's set as a long choice table, sampled under ``controls``."""
        return frames.long_table(self.design, resolve_seed(seed))

    def simulate(self, params: Any, n_events: int | None = None, seed: Seed = None) -> Events:
        """A new history among the same actors, from an empty past. By default, as long as this one.

        What the model does not describe is copied from the observed events, in turn: weights,
        types and other columns, the times under ordinal timing, and the senders of a model of
        receivers. A model of senders draws the receivers uniformly.
        """
        n_events = self.events.n_events if n_events is None else n_events
        require_count("n_events", n_events)
        return simulate(self.design, self.coefficients(params), n_events, generator(seed))

    def with_events(self, events: Events, **options: Any) -> EventModel:
        """The same model of other events, perhaps with other keywords of `nf.rem`."""
        return _model(
            self.formula, events, replace(self.options, **options), Scope(self._variables)
        )

    @property
    def is_sampled(self) -> bool:
        return likelihoods.is_sampled(self.design)

    @property
    def free_names(self) -> list[str]:
        """The coefficients that are estimated, which is all but the offsets'."""
        return [column.name for column in self.design.estimated[:-1]]

    @property
    def history_names(self) -> list[str]:
        """The free coefficients whose statistics depend on past events."""
        return [column.name for column in self.design.estimated[:-1] if column.from_history]

    @property
    def scored_senders(self) -> pd.Index:
        """The sender of each event in the likelihood."""
        return self.events.ids[self.events.senders[self.design.first_row :]]

    def likelihood(self, seed: int = 0) -> likelihoods.Likelihood:
        """The log-likelihood in the free coefficients. The latest one is kept for reuse."""
        seed = seed if self.is_sampled else 0
        if self._likelihood is None or self._likelihood[0] != seed:
            self._likelihood = None
            self._likelihood = seed, self.builder.likelihood(seed)
        return self._likelihood[1]

    def observed_statistics(self) -> pd.DataFrame:
        """Each scored event's own statistics, by its number."""
        index = pd.RangeIndex(self.design.first_row, self.events.n_events, name="event")
        values = self.design.chosen(lambda at: columns_at(self.design.columns, at))
        return pd.DataFrame(values, index, self.exog_names)

    def within_set_sd(self, seed: int = 0) -> pd.Series:
        """Each free statistic's pooled standard deviation within the events' whole sets."""
        variances = likelihoods.within_set_variances(self.design, self.likelihood(seed), seed)
        return pd.Series(np.sqrt(variances), self.free_names)

    def coefficients(self, params: Any) -> np.ndarray:
        """All coefficients in order, from a list, a dict or a Series. Offsets' may be left out."""
        return coefficient_vector(params, self.exog_names, self.design.offsets)

    def event_number(self, k: Any) -> int:
        n = self.events.n_events
        if not isinstance(k, Integral) or isinstance(k, bool) or not -n <= int(k) < n:
            raise NetformulaError(
                f"k must be the number of an event, from 0 to {n - 1:,}, not {k!r}."
            )
        return int(k) % n

    def worst_case(self, by_actor: Any = None) -> Problem:
        """What `nf.robust` needs of this model."""
        return robust.problem(self, by_actor)

    def to_state(self) -> dict[str, Any]:
        state = {"formula": self.formula, "events": self.events, "options": vars(self.options)}
        return state | {"variables": Variables(self._variables)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> EventModel:
        options, scope = Options(**state["options"]), Scope(dict(state["variables"]))
        return cls(state["formula"], state["events"], options, scope)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.to_state(),)

    def _repr_html_(self) -> str:
        facts = {"Events": f"{len(self.design.event_moments):,}", **describe(self)}
        return model_html("Relational event model", self, facts)

    def __repr__(self) -> str:
        return (
            f"<Event model ({self.options.process}, {self.options.timing}): "
            f"{self.formula}>\n{self.events!r}"
        )
