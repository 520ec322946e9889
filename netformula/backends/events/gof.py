"""Goodness of fit: where the observed events rank, and how their residuals move over time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...estimation import newton
from ...estimation.conditional_logit.timing import TimedSpells
from ...results import Report
from .frames import actor_columns
from .listed_sets import listed_sets

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .model import EventModel

# Ranks are exact up to this many alternatives in all, and estimated from a sample beyond.
EXACT_ROWS = 3 * 10**7
TOP_COUNTS, TOP_SHARES = (1, 5, 10), (0.01, 0.05, 0.1, 0.25)


@dataclass(frozen=True, eq=False)
class EventFit:
    """What ``fit.gof()`` returns.

    ``events`` has a row for each scored event: its probability, its rank (1 is the likeliest, and
    ties share theirs), its relative rank (0 is first, 0.5 chance) and its deviance. ``residuals``
    are Schoenfeld's: the event's statistics less their expectation. ``recall`` is the share of the
    events among the likeliest alternatives, and ``trends`` tests each effect for drift.
    """

    events: pd.DataFrame
    residuals: pd.DataFrame
    recall: pd.DataFrame
    trends: pd.DataFrame
    waits: pd.Series | None
    controls: int | None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in ("events", "residuals", "recall", "trends")}

    def summary(self, digits: int = 3) -> Report:
        events = self.events
        typical = events[["rank", "alternatives"]].median()
        facts = {
            "Events": f"{len(events):,}",
            "Median rank": f"{typical['rank']:,.1f} of {typical['alternatives']:,.0f}",
            "Mean relative rank": f"{events['relative_rank'].mean():.{digits}f} (chance: 0.5)",
            "Mean log-probability": f"{-events['deviance'].mean() / 2:.{digits}f} "
            f"(chance: {-np.log(events['alternatives']).mean():.{digits}f})",
        }
        notes = ["A small p-value for drift says that an effect is not the same early and late."]
        if self.waits is not None:
            facts["Rescaled waits"] = (
                f"mean {self.waits.mean():.2f}, SD {self.waits.std():.2f} (both 1 if the model is "
                "right)"
            )
        if self.controls is not None:
            notes.append(
                f"Ranks and probabilities are estimated from {self.controls:,} non-events for each "
                "event."
            )
        return Report(
            "Goodness of fit", {"Recall": self.recall, "Drift": self.trends}, notes, facts, digits
        )

    def plot(self, ax: Any = None) -> Figure:
        """Recall, deviance over time, the waits if they are modelled, and each term's residuals."""
        from ...plots.events import plot_event_fit

        events, n = self.events, len(self.events)
        sizes, reach = events["alternatives"], (events["rank"] / events["alternatives"]).to_numpy()
        shares = np.geomspace(1 / min(sizes.max(), self.controls or np.inf), 1, 200)
        recall = pd.DataFrame(
            {"model": np.searchsorted(np.sort(reach), shares * (1 + 1e-9)) / n, "chance": shares},
            pd.Index(shares, name="Likeliest share of the alternatives"),
        )
        deviance = pd.DataFrame({"model": events["deviance"], "chance": 2 * np.log(sizes)})
        deviance = deviance.rolling(max(1, n // 10), center=True, min_periods=1).mean()
        waits = None
        if self.waits is not None:
            expected = -np.log1p(-(np.arange(len(self.waits)) + 0.5) / len(self.waits))
            waits = pd.DataFrame(
                {"rescaled waits": np.sort(self.waits), "if the model is right": expected},
                pd.Index(expected, name="Exponential quantile"),
            )
        centred = self.residuals - self.residuals.mean()
        walks = centred.cumsum() / np.sqrt((centred**2).sum())
        return plot_event_fit(recall, deviance.rename_axis("Event"), waits, walks, ax)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def goodness_of_fit(model: EventModel, theta: newton.Array, seed: int) -> EventFit:
    design = model.design
    sizes, n = design.sizes[design.event_moments], len(design.event_moments)
    controls = None if sizes.sum() <= EXACT_ROWS else int(np.clip(EXACT_ROWS // n, 10, 1000))
    # Drift is measured against the order of the events, which tied ones share.
    rows = np.arange(design.first_row, design.events.n_events)
    age = pd.Series(design.events.times[rows]).rank(pct=True).to_numpy()
    age = age - age.mean()
    columns, scores, spreads = [], [], np.zeros((3, len(theta), len(theta)))
    for listed in listed_sets(design, controls, seed):
        sets = listed.choice_sets(design)
        moments = sets.moments(theta)
        standing = sets.standing(sets.probabilities(theta))
        columns.append(_in_whole_sets(listed.inflation, moments.log_probability, *standing))
        scores.append(moments.scores)
        spreads += [moments.spread(age[listed.events] ** power) for power in range(3)]
    log_probability, above, level = np.hstack(columns)

    events = pd.DataFrame(
        {
            "time": design.events.clock.labels(design.events.times[rows]),
            **actor_columns(design, design.events.senders[rows], design.events.receivers[rows]),
            "probability": np.exp(log_probability),
            "rank": 1 + above + level / 2,
            "alternatives": sizes,
            "relative_rank": (above + level / 2) / np.where(sizes > 1, sizes - 1, np.nan),
            "deviance": -2 * log_probability,
        }
    ).set_axis(pd.Index(rows, name="event"))
    # The baseline and per-event covariates do not vary within a set, and so have no residuals.
    varies = np.diag(spreads[0]) > 0
    residuals = pd.DataFrame(np.vstack(scores), events.index, model.free_names).loc[:, varies]
    trends = _trends(residuals, age, spreads[:, varies][:, :, varies])
    recall = _recall(above, level, sizes, controls)
    return EventFit(events, residuals, recall, trends, _waits(model, theta), controls)


def _in_whole_sets(
    inflation: newton.Array, log_probability: newton.Array, above: np.ndarray, rivals: np.ndarray
) -> newton.Array:
    """Each event's log-probability and standing, weighted up from its sample."""
    log_probability = log_probability - np.log1p((1 - inflation) * np.expm1(log_probability))
    return np.stack([log_probability, above * inflation, rivals * inflation])


def _recall(
    above: newton.Array, level: newton.Array, sizes: np.ndarray, controls: int | None
) -> pd.DataFrame:
    """An event that ties with others counts in proportion to the places that they have."""
    tops: dict[str, Any] = {
        f"top {k}": k for k in TOP_COUNTS if controls is None and k < sizes.max()
    }
    tops |= {
        f"top {share:.0%}": share * sizes
        for share in TOP_SHARES
        if share * min(sizes.max(), controls or np.inf) >= 1
    }
    rows = {
        name: [np.clip((k - above) / (level + 1), 0, 1).mean(), np.minimum(k / sizes, 1).mean()]
        for name, k in tops.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["model", "chance"])


def _trends(residuals: pd.DataFrame, age: newton.Array, spreads: newton.Array) -> pd.DataFrame:
    """The score test of each term's product with the order of the events."""
    scores, (plain, mixed, squared) = residuals.to_numpy(), spreads
    matrix, scale = newton.standardized(plain)
    explained = mixed @ (np.linalg.pinv(matrix) / scale / scale[:, None])
    # The total score is zero only for the ordinal fit to these very sets.
    drift = age @ scores - explained @ scores.sum(axis=0)
    variance = np.diag(squared - explained @ mixed)
    z = drift / np.sqrt(np.where(variance > 0, variance, np.nan))
    p = [math.erfc(abs(value) / math.sqrt(2)) for value in z]
    return pd.DataFrame({"z": z, "p": p}, residuals.columns)


def _waits(model: EventModel, theta: newton.Array) -> pd.Series | None:
    """Each wait's cumulated rate, which is standard exponential if the model is right."""
    if not model.design.timed or model.is_sampled:
        return None
    likelihood, timeline = model.likelihood(), model.design.timeline
    assert isinstance(likelihood, TimedSpells)
    pieces, ended = likelihood.pieces(theta), timeline.seen < model.events.n_events
    return pd.Series(np.bincount(pieces.owner[ended], pieces.exposures[ended]), name="wait")
