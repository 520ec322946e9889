"""The results of an event model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...errors import NetformulaError
from ...estimation.seeds import Seed, resolve_seed
from ...results import Results
from . import frames
from .gof import EventFit, goodness_of_fit

if TYPE_CHECKING:
    from ...data.events import Events


class EventResults(Results):
    """A fitted relational event model."""

    title = "Relational event model"
    observations = "Events"

    def predict(
        self, k: int | None = None, *, time: Any = None, senders: Any = None
    ) -> pd.DataFrame:
        """Each alternative's probability of being the next event, or else event k.

        The next event is predicted at ``time``, by default the end of the observation. Exact
        timing adds each one's rate. In a model of receivers, each sender's probabilities add to 1.
        ``senders`` lists some ids, for the next event given that it is one of theirs.
        """
        if k is not None and (time is not None or senders is not None):
            raise NetformulaError("time and senders are for the next event, not for event k.")
        k = None if k is None else self.model.event_number(k)
        return frames.probabilities(self.model.design, self.params.to_numpy(), k, time, senders)

    def simulate(self, n_events: int | None = None, seed: Seed = None) -> Events:
        """A new history from the fitted model. See `EventModel.simulate`."""
        return self.model.simulate(self.params, n_events, seed)

    def gof(
        self, seed: Seed = None, *, events: Events | None = None, skip: int | None = None
    ) -> EventFit:
        """How highly the model ranks what happened, and whether its effects drift over time.

        To judge it on held-out data, pass the longer history as ``events``, and as ``skip`` the
        number of distinct times that it was fitted to. ``seed`` matters only for sets so large
        that the ranks are estimated from a sample.
        """
        model = self.model
        if events is not None or skip is not None:
            changed = {} if skip is None else {"skip": skip}
            model = model.with_events(model.events if events is None else events, **changed)
        params = model.coefficients(self.params)
        return goodness_of_fit(model, params[model.design.free], resolve_seed(seed))

    @property
    def _has_ratio_test(self) -> bool:
        return super()._has_ratio_test and self.settings["cluster"] is None

    def _extends(self, smaller: Any) -> bool:
        """A name shows neither the model's memory nor a term's scaling, so the values must."""
        mine, theirs = (fit.model.observed_statistics() for fit in (self, smaller))
        shared = mine.columns.intersection(theirs.columns)
        return np.allclose(mine[shared], theirs[shared], rtol=1e-9, atol=1e-12)

    def _sample(self) -> Mapping[str, Any]:
        model = self.model
        events, design = model.events, model.design
        return {
            "events": [events.times, events.senders, events.receivers],
            "process": model.options.process,
            "timing": design.timed and [design.start, events.end, events.clock.unit],
            "scored events": design.first_row,
            "risk sets": [events.n_actors, design.risk.spans.keys, design.risk.splits()],
            "sampled non-events": model.is_sampled and [model.options.controls, self.seed],
        }
