"""Sets of alternatives as tables with the user's ids."""

from typing import Any

import numpy as np
import pandas as pd

from ...data.ids import locate
from ...errors import NetformulaError
from . import limits
from .candidates import Candidates
from .design import Design
from .listed_sets import listed_sets, listed_sizes
from .risk_sets import RiskSet, make_risk_set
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


def whole_sets(design: Design, timeline: Timeline, risk: RiskSet, cure: str) -> Candidates:
    """The sets of a short timeline, each in the order of the actors."""
    moments = np.arange(len(timeline))
    _require_room(design, risk.sizes(timeline, moments).sum(), cure)
    moment, senders, receivers = risk.listed(timeline, moments)
    order = np.lexsort((receivers, senders, moment))
    return Candidates(timeline, moment[order], senders[order], receivers[order], whole_sets=True)


def _set_of_event(design: Design, k: int) -> Candidates:
    cure = "For the events' own statistics, use model.observed_statistics()."
    return whole_sets(design, design.at_events(np.array([k])), design.risk, cure)


def statistics(design: Design, k: int) -> pd.DataFrame:
    at = _set_of_event(design, k)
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


def probabilities(
    design: Design, params: np.ndarray, k: int | None, time: Any, senders: Any
) -> pd.DataFrame:
    """Each alternative's chance of being event k, or the next after the history."""
    if k is None:
        at = _next_candidates(design, _next_time(design, time), senders)
    else:
        at = _set_of_event(design, k)
    utilities = pd.Series(columns_at(design.columns, at) @ params)
    weights = np.exp(utilities - utilities.groupby(at.moment).transform("max"))
    table = pd.DataFrame(actor_columns(design, at.sender, at.receiver))
    table["probability"] = weights / weights.groupby(at.moment).transform("sum")
    return table.assign(rate=np.exp(utilities)) if design.timed else table


def _next_time(design: Design, time: Any) -> float:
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
    return now


def _next_candidates(design: Design, now: float, ids: Any) -> Candidates:
    events, risk = design.events, design.risk
    senders = np.arange(len(events.roster.senders))
    if ids is not None:
        if not events.directed or design.options.process == "sender":
            raise NetformulaError(
                'senders= needs directed events, and process "tie" or "receiver".'
            )
        given = ids if pd.api.types.is_list_like(ids) else [ids]
        senders = np.unique(locate(given, events.ids[senders], "list of senders", "the senders"))
    timeline = Timeline.ahead(design.history, now, now, now, design.exact)
    if ids is not None or risk.by_sender:
        senders = senders[events.roster.presence.cover(senders, now, now)]
        timeline = Timeline.ahead(design.history, now, now, now, design.exact, len(senders))
        timeline.chooser = senders
        risk = make_risk_set(events, design.options.risk_set, "receiver")
    at = whole_sets(design, timeline, risk, "Predict for some senders only, with senders=[...].")
    if not len(at):
        raise NetformulaError("Nothing is at risk at that time.")
    if risk.by_sender == design.risk.by_sender:
        return at
    # The senders' rows are parts of one set, within which statistics are standardised.
    timeline = Timeline.ahead(design.history, now, now, now, design.exact)
    return Candidates(timeline, np.zeros_like(at.moment), at.sender, at.receiver)
