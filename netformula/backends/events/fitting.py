"""Maximise an event model's likelihood, and describe the fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...data.events_clock import UNITS
from ...errors import DataError, EstimationError, FormulaError, require_choice
from ...estimation import newton
from ...estimation.conditional_logit.spells import SpellLogit
from ...estimation.identification import finite_maximum, require_identified
from ...estimation.progress import progress
from .design import Design
from .likelihoods import Likelihood, starting_values
from .results import EventResults

if TYPE_CHECKING:
    from .model import EventModel

_PROCESSES = {
    "tie": "tie-oriented",
    "sender": "actor-oriented, sender",
    "receiver": "actor-oriented, receiver",
}
_FEW_CONTROLS = (
    "The sample may be the cause: where few pairs have a history, hardly a sampled non-event has "
    "one. Raise controls=, or leave it out."
)


def fit_model(model: EventModel, seed: int, cluster: str | None) -> EventResults:
    design, names = model.design, model.free_names
    cluster = checked_cluster(model, cluster)
    if not names:
        raise FormulaError("Every term is an offset, so there is nothing to estimate.")
    likelihood, start = model.likelihood(seed), starting_values(design)
    with progress(description="Fitting", unit="step") as bar:

        def objective(theta: newton.Array) -> newton.Evaluation:
            bar.update()
            return likelihood(theta)

        first = newton.evaluate_start(objective, start)
        where = "within the sets that the events are chosen from"
        require_identified(first[2], names, magnitudes=_noise(likelihood), where=where)
        null = first[0]
        if design.has_baseline:
            start, null, first = _null_model(objective, start, first)
        reference = first[2]
        if (pilot := model.builder.pilot()) is not None:
            count = len(design.event_moments)
            start, first = newton.head_start(objective, pilot, start, first, count)
            del pilot  # its rows may take much memory
        try:
            end = finite_maximum(objective, start, reference, names, first)
        except EstimationError as error:
            if not model.is_sampled:
                raise
            raise EstimationError(f"{error} {_FEW_CONTROLS}", partial=error.partial) from None

    n_clusters = None
    if cluster:
        scores = likelihood.sender_scores(end.params, model.events.senders[design.first_row :])
        scores = scores[
            np.abs(scores).any(axis=1)
            if design.risk.by_sender
            else design.risk.first_at_risk(False)[0]
        ]
        covariance, n_clusters = newton.clustered(end.information, scores), len(scores)
    else:
        covariance = newton.covariance(end.information)
    return EventResults(
        model,
        llf=end.value,
        llnull=null,
        settings={"cluster": cluster, "iterations": end.iterations},
        **result_arguments(model, end.params, covariance, seed, n_clusters),
    )


def checked_cluster(model: EventModel, cluster: Any) -> str | None:
    """None or "sender", for which the senders' own column name may stand."""
    if cluster is not None and cluster == model.events.columns.sender:
        cluster = "sender"
    require_choice("cluster", cluster, [None, "sender"])
    if cluster and not model.events.directed:
        raise DataError("Undirected events have no sender to cluster by.")
    return cluster


def result_arguments(
    model: EventModel, theta: newton.Array, cov: newton.Array, seed: int, n_clusters: int | None
) -> dict[str, Any]:
    """What `Results` needs of any event fit, from the free coefficients and their covariance."""
    design, facts = model.design, describe(model)
    if n_clusters is not None:
        facts["Standard errors"] = f"clustered by sender ({n_clusters:,} clusters)"
    whole = np.zeros((len(design.names),) * 2)
    whole[np.ix_(design.free, design.free)] = cov
    return {
        "params": pd.Series(model.coefficients(theta), design.names),
        "cov": whole,
        "nobs": len(design.event_moments),
        "method": "maximum likelihood",
        "llf_kind": "sampled" if model.is_sampled else "full",
        "status": dict.fromkeys(design.offsets, "offset"),
        "seed": seed if model.is_sampled else None,
        "facts": facts,
        "notes": _notes_on(design),
    }


def _noise(likelihood: Likelihood) -> Any:
    """Magnitudes for `constant_terms`. Running sums leave more rounding error than listed sets."""
    if not isinstance(likelihood, SpellLogit):
        return 0.0
    chosen = likelihood.chosen[:, :-1]
    return 1e17 * len(chosen) * chosen.var(axis=0)


def _null_model(
    objective: newton.Objective, start: newton.Array, first: newton.Evaluation
) -> tuple[newton.Array, float, newton.Evaluation]:
    """The best baseline alone. The start is already that, unless there is an offset or a sample."""
    if first[1][0] ** 2 > 1e-16 * first[2][0, 0]:
        alone = newton.restricted(objective, np.arange(len(start)) == 0)
        start = np.append(newton.maximize(alone, start[:1]).params, start[1:])
        first = newton.evaluate_start(objective, start)
    return start, first[0], first


def describe(model: EventModel) -> dict[str, object]:
    events, options, design = model.events, model.options, model.design
    kind = options.risk_set if isinstance(options.risk_set, str) else "given"
    sizes = design.sizes[design.event_moments]
    size = f"{sizes.min():,}" + f" to {sizes.max():,}" * bool(np.ptp(sizes))
    noun = "pairs" if options.process == "tie" else f"{options.process}s"
    facts: dict[str, object] = {
        "Process": f"{_PROCESSES[options.process]}; {options.timing} timing",
        "Actors": f"{events.n_actors:,} ({events.kind})",
        "Risk set": f"{kind}, {size} {noun}"
        + f"; {options.controls} sampled for each event" * model.is_sampled,
    }
    memory, unit = design.context.memory, f" {UNITS[events.clock.unit]}"
    named = events.clock.origin is not None or any(
        isinstance(x, str) for x in (options.half_life, options.window)
    )
    parts = [] if memory.half_life is None else [f"half-life {memory.half_life:g}{unit * named}"]
    if memory.window is not None:
        parts.append("ages {:g} to {:g}".format(*memory.window) + unit * named)
    if parts:
        facts["Memory"] = ", ".join(parts)
    if design.has_baseline and events.clock.origin is not None:
        facts["Rates"] = f"per {UNITS[events.clock.unit][:-1]}"
    return facts


def _notes_on(design: Design) -> list[str]:
    notes, context = [], design.context
    if design.first_row:
        count = design.first_row
        notes.append(
            "The first event only feeds the history."
            if count == 1
            else f"The first {count:,} events only feed the history."
        )
    used = context.memories
    for name, value in (("half_life", context.memory.half_life), ("window", context.memory.window)):
        if value is not None and all(getattr(memory, name) != value for memory in used):
            notes.append(f"No term of this formula uses the model's {name}.")
    if design.timed and (context.reads_clock or any(memory.half_life for memory in used)):
        notes.append(
            "Decay and recency are held constant between events. If the true rates move during "
            'the waits, these estimates are biased; timing="ordinal" is not.'
        )
    return notes
