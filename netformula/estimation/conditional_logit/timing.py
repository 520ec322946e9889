"""The likelihood of events at exact times, with rates that are constant piece by piece.

A *wait* is the time up to an event and those tied with it. The last wait also holds what is
observed after it. Columns come with the offset last.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..newton import Array, Evaluation, added
from .spells import SetMoments, Spells, exposures, sums_by


class Pieces(NamedTuple):
    """Parts of a cumulated rate, each belonging to a wait or to an event."""

    owner: np.ndarray
    exposures: Array
    means: Array
    spread: Callable[[Array], Array | float]

    def totals(self, count: int) -> tuple[np.ndarray, Array]:
        """Each owner's cumulated rate, and its gradient."""
        weighted = self.exposures[:, None] * self.means
        return np.bincount(self.owner, self.exposures, count), sums_by(self.owner, weighted, count)

    def curvature(self, factors: np.ndarray) -> Array:
        """The second derivative of the owners' cumulated rates, added with a factor for each."""
        weights = self.exposures * factors[self.owner]
        return self.spread(weights) + (self.means.T * weights) @ self.means


class Rows(NamedTuple):
    """Single dyads, each at risk for a duration."""

    owner: np.ndarray
    columns: Array
    durations: Array

    def pieces(self, theta: Array) -> Pieces:
        rates = exposures(self.columns @ np.append(theta, 1.0), self.durations)
        return Pieces(self.owner, rates, self.columns[:, :-1], lambda weights: 0.0)


class TimedEvents(ABC):
    """The interface of ``ConditionalLogit``, for exact times.

    ``waits`` numbers each event's wait. ``own`` gives the events' own dyads through their waits,
    which only the worst case needs.
    """

    def __init__(self, waits: np.ndarray, own: Callable[[], Rows]) -> None:
        self.waits, self._make_own = waits, own
        self.ties = np.bincount(waits)

    @abstractmethod
    def __call__(self, theta: Array) -> Evaluation: ...

    @abstractmethod
    def scores(self, theta: Array) -> Array:
        """Each event's share of the gradient."""

    @abstractmethod
    def pieces(self, theta: Array) -> Pieces:
        """The cumulated rate of the whole risk set, by wait."""

    def worst_case(self, theta: Array, r: float, multiplier: Array | float = 1.0) -> Evaluation:
        """The log-likelihood when every log-rate gains r, but the event's own may lose it.

        The derivatives are in (theta, r), with r last. ``multiplier`` scales r for each event.
        """
        loss, scores, curvature = self._loss(theta, r, multiplier)
        value, gradient, information = self(theta)
        curvature[:-1, :-1] += information
        return value + loss, np.append(gradient, 0.0) + scores.sum(axis=0), curvature

    def worst_case_scores(self, theta: Array, r: float, multiplier: Array | float = 1.0) -> Array:
        """Each event's share of the gradient of ``worst_case``."""
        return np.pad(self.scores(theta), [(0, 0), (0, 1)]) + self._loss(theta, r, multiplier)[1]

    @cached_property
    def _own(self) -> Rows:
        return self._make_own()

    def _loss(
        self, theta: Array, r: float, multiplier: Array | float
    ) -> tuple[float, Array, Array]:
        """What the worst case adds to the log-likelihood, to each score and to the information."""
        waits, share = self.waits, 1 / self.ties[self.waits]
        whole, own = self.pieces(theta), self._own.pieces(theta)
        total, total_slope = (part[waits] for part in whole.totals(len(self.ties)))
        exposed, exposed_slope = own.totals(len(waits))
        scale = np.broadcast_to(multiplier, len(waits))
        rise = scale * r
        # Every rate is raised. Lowering the event's own instead is worse, unless its dyad was
        # already overdue; at r = 0 the comparison is that of the slopes.
        lowered = exposed * np.sinh(np.maximum(rise, 1e-9)) < np.maximum(rise, 1e-9)
        extra, raised = share * np.expm1(rise), share * np.exp(rise)
        spared, spared_slope = 2 * lowered * np.sinh(rise), 2 * lowered * np.cosh(rise)
        sign = np.where(lowered, -1.0, 1.0)

        value = sign @ rise + spared @ exposed - extra @ total
        by_theta = spared[:, None] * exposed_slope - extra[:, None] * total_slope
        by_r = scale * (sign + spared_slope * exposed - raised * total)
        information = np.empty((len(theta) + 1, len(theta) + 1))
        information[:-1, :-1] = whole.curvature(np.bincount(waits, extra)) - own.curvature(spared)
        mixed = (scale * raised) @ total_slope - (scale * spared_slope) @ exposed_slope
        information[-1, :-1] = information[:-1, -1] = mixed
        information[-1, -1] = scale**2 @ (raised * total - spared * exposed)
        return float(value), np.column_stack([by_theta, by_r]), information


class TimedSpells(TimedEvents):
    """The whole risk set. Step m lasts ``durations[m]`` and is part of wait ``step_waits[m]``."""

    def __init__(
        self,
        spells: Spells,
        durations: Array,
        step_waits: np.ndarray,
        chosen: Array,
        waits: np.ndarray,
        own: Callable[[], Rows],
    ) -> None:
        super().__init__(waits, own)
        self.spells, self.durations, self.step_waits = spells, durations, step_waits
        self.chosen = chosen
        self._latest: tuple[bytes, Pieces] | None = None

    def pieces(self, theta: Array) -> Pieces:
        key = np.asarray(theta, float).tobytes()
        if self._latest is None or self._latest[0] != key:
            sets = SetMoments(self.spells, theta)
            rates = exposures(sets.log_totals, self.durations)
            self._latest = key, Pieces(self.step_waits, rates, sets.means, sets.spread)
        return self._latest[1]

    def __call__(self, theta: Array) -> Evaluation:
        pieces, observed = self.pieces(theta), self.chosen.sum(axis=0)
        return (
            float(observed @ np.append(theta, 1.0) - pieces.exposures.sum()),
            observed[:-1] - pieces.exposures @ pieces.means,
            pieces.curvature(np.ones(len(self.ties))),
        )

    def scores(self, theta: Array) -> Array:
        expected = self.pieces(theta).totals(len(self.ties))[1] / self.ties[:, None]
        return self.chosen[:, :-1] - expected[self.waits]

    def sender_scores(self, theta: Array, senders: np.ndarray) -> Array:
        """Each sender's observed less expected columns, given each event's sender."""
        observed = sums_by(senders, self.chosen[:, :-1], self.spells.grid.n_actors)
        return observed - self.spells.sender_sums(theta, self.durations)


class Points(NamedTuple):
    """Events, and non-events drawn as a Poisson process over time and the risk set.

    The rows' ``durations`` are the inverse of that process's rate: how much time at risk each
    non-event stands for.
    """

    rows: Rows
    is_event: np.ndarray
    senders: np.ndarray

    def fitted(self, theta: Array) -> tuple[Array, Array]:
        """Each point's log-odds and probability of being an event."""
        log_odds = self.rows.columns @ np.append(theta, 1.0) + np.log(self.rows.durations)
        return log_odds, np.exp(-np.logaddexp(0, -log_odds))

    def scores(self, theta: Array) -> Array:
        return (self.is_event - self.fitted(theta)[1])[:, None] * self.rows.columns[:, :-1]


class TimedSample(TimedEvents):
    """Which of the points are the events: a logistic regression, consistent for any sample size."""

    def __init__(
        self, points: Iterable[Points], n_actors: int, waits: np.ndarray, own: Callable[[], Rows]
    ) -> None:
        super().__init__(waits, own)
        self.points, self.n_actors = points, n_actors

    def __call__(self, theta: Array) -> Evaluation:
        def part(points: Points) -> Evaluation:
            (log_odds, probability), columns = points.fitted(theta), points.rows.columns[:, :-1]
            value = -np.logaddexp(0, np.where(points.is_event, -log_odds, log_odds)).sum()
            variance = probability * np.exp(-np.logaddexp(0, log_odds))
            return (
                value,
                (points.is_event - probability) @ columns,
                (columns.T * variance) @ columns,
            )

        return added(map(part, self.points))

    def scores(self, theta: Array) -> Array:
        by_wait = sum(sums_by(p.rows.owner, p.scores(theta), len(self.ties)) for p in self.points)
        return (by_wait / self.ties[:, None])[self.waits]

    def sender_scores(self, theta: Array, senders: np.ndarray) -> Array:
        return np.sum([sums_by(p.senders, p.scores(theta), self.n_actors) for p in self.points], 0)

    def pieces(self, theta: Array) -> Pieces:
        drawn = ([column[~p.is_event] for column in p.rows] for p in self.points)
        return Rows(*map(np.concatenate, zip(*drawn, strict=True))).pieces(theta)
