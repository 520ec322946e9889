"""Sets of alternatives as tables with the user's ids."""

from typing import Any

import numpy as np
import pandas as pd

from ...errors import NetformulaError
from . import limits
from .candidates import Candidates
from .design import Design
from .listed_sets import listed_sets, listed_sizes
from .statistic import columns_at
from .timeline import Timeline


def actor_columns(design: Design, senders: np.ndarray, receivers: np.ndarray) -> dict[str, Any]:
    ids = design.events.ids
    if design.options.process == "sender":
        return {"sender": ids[senders]}
    return {"sender": ids[senders], "receiver": ids[receivers]}


def _require_room(design: Design, n_rows: int, cure: str) -> None:
    n_bytes = 16 * n_rows * (len(design.columns) + 5)
    limits.require_room(f"A table of {n_rows:,} rows", n_bytes, limits.MAX_MEMORY_BYTES, cure)


def whole_sets(design: Design, timeline: Timeline) -> Candidates:
    """The sets of a short timeline, each in the order of the actors."""
    moments = np.arange(len(timeline))
    cure = "For the events' own statistics, use model.observed_statistics()."
    _require_room(design, design.risk.sizes(timeline, moments).sum(), cure)
    moment, senders, receivers = design.risk.listed(timeline, moments)
    order = np.lexsort((receivers, senders, moment))
    return Candidates(timeline, moment[order], senders[order], receivers[order], whole_sets=True)


def statistics(design: Design, k: int) -> pd.DataFrame:
    at = whole_sets(design, design.at_events(np.array([k])))
    actors = pd.DataFrame(actor_columns(design, at.sender, at.receiver))
    index = actors.set_index(list(actors)).index
    return pd.DataFrame(columns_at(design.columns, at), index, design.names)


def long_table(design: Design, seed: int) -> pd.DataFrame:
    controls = design.options.controls
    _require_room(design, listed_sizes(design, controls).sum(), limits.SAMPLE)
    parts = []
    for listed in listed_sets(design, controls, seed):
        at = listed.at
        chosen = np.zeros(len(at), np.int64)
        chosen[listed.chosen] = 1
        leading = {
            "choice_id": at.timeline.row[at.moment],
            "time": design.events.clock.labels(at.timeline.time[at.moment]),
            **actor_columns(design, at.sender, at.receiver),
            "chosen": chosen,
        }
        values = columns_at(design.columns, at)
        parts.append(pd.DataFrame(leading | dict(zip(design.names, values.T, strict=True))))
    return pd.concat(parts, ignore_index=True)


def probabilities(design: Design, params: np.ndarray, k: int | None, time: Any) -> pd.DataFrame:
    """Each alternative's chance of being event k, or the next after the history."""
    at = whole_sets(
        design, _next_moment(design, time) if k is None else design.at_events(np.array([k]))
    )
    utilities = pd.Series(columns_at(design.columns, at) @ params)
    weights = np.exp(utilities - utilities.groupby(at.moment).transform("max"))
    table = pd.DataFrame(actor_columns(design, at.sender, at.receiver))
    table["probability"] = weights / weights.groupby(at.moment).transform("sum")
    return table.assign(rate=np.exp(utilities)) if design.timed else table


def _next_moment(design: Design, time: Any) -> Timeline:
    events = design.events
    if design.context.event_values:
        raise NetformulaError(
            "The model reads event(...), which is unknown for the next event. Predict an observed "
            "one instead: fit.predict(k)."
        )
    now = (
        max(events.times[-1], events.end or -np.inf)
        if time is None
        else events.clock.instant(time, "time")
    )
    if now < events.times[-1]:
        raise NetformulaError(
            "time must not be before the last event. For an earlier event, use predict(k)."
        )
    timeline = Timeline.ahead(design.history, now, now, now, design.exact)
    if design.risk.by_sender:
        senders = np.arange(len(events.roster.senders))
        senders = senders[events.roster.presence.cover(senders, now, now)]
        timeline = Timeline.ahead(design.history, now, now, now, design.exact, len(senders))
        timeline.chooser = senders
    if not design.risk.sizes(timeline, np.arange(len(timeline))).any():
        raise NetformulaError("Nothing is at risk at that time.")
    return timeline
