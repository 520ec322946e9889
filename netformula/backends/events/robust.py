"""The worst case of an event model, for `nf.robust`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...errors import NetformulaError, did_you_mean, listing
from ...estimation.multipliers import multipliers
from ...estimation.newton import Array
from ...estimation.worst_case import ExactSurface, Problem

if TYPE_CHECKING:
    from .model import EventModel


def problem(model: EventModel, by_actor: Any) -> Problem:
    if model.options.context is not None:
        raise NetformulaError(
            "nf.robust does not take context effects: an error in one receiver's statistics also "
            "moves the set's means, and so every coefficient, which gives the worst case another "
            "form. Use the plain model, without context=."
        )
    multiplier = None if by_actor is None else _multiplier(model, by_actor)
    candidates = model.free_names[int(model.design.has_baseline) :]
    fit = partial(EventSurface, model, multiplier)
    return Problem(candidates, model.history_names, fit, multiplier=multiplier)


def _multiplier(model: EventModel, by_actor: Any) -> Array:
    events = model.events
    if not events.directed:
        raise NetformulaError(
            "by_actor scales the tolerance of each sender's events, but undirected events have no "
            "sender. Leave it out."
        )
    if isinstance(by_actor, str):
        actors = events.actors
        if by_actor not in actors or len(actors) != events.n_actors:
            raise NetformulaError(
                f"by_actor={by_actor!r} must be a column of the actors' table with one value for "
                f"each actor.{did_you_mean(by_actor, set(actors) - {by_actor})} "
                f"Its columns are {listing(actors.columns)}."
            )
        # Those who never send, such as the second mode, need no value.
        by_actor = pd.Series(actors[by_actor].array, events.ids)[model.scored_senders.unique()]
    return multipliers(by_actor, model.scored_senders, events.ids)


class EventSurface(ExactSurface):
    def __init__(self, model: EventModel, multiplier: Array | None, seed: int) -> None:
        super().__init__(model.fit(seed), model.likelihood(seed), multiplier)
        self._model, self._seed = model, seed

    def spread(self) -> tuple[Array, str]:
        return self._model.within_set_sd(self._seed).to_numpy(), "within the risk sets"

    def magnitude(self) -> tuple[Array, str]:
        observed = self._model.observed_statistics().abs().mean().to_numpy()
        return observed[self.free], "mean absolute value over the events"
