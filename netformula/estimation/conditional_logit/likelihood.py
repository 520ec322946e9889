"""From each event's probability and its set's moments to the likelihood and its worst case.

An *event* is one chosen alternative. Events that share a set each face the whole of it, which is
Breslow's rule for ties. How the moments are summed is left to a subclass.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..newton import Array, Evaluation


class Moments(NamedTuple):
    """What the likelihood needs to know of the sets, at given coefficients."""

    log_probability: Array
    """Per event: the chosen utility minus the log of the normaliser."""
    scores: Array
    """Events by coefficients: the chosen statistics minus their expectation in the set."""
    spread: Callable[[Array], Array]
    """Given a weight per event, the weighted sum of the statistics' covariances in the sets."""

    def weighted(self, weights: Array) -> Evaluation:
        """The log-likelihood, its gradient and its information, with a weight per event."""
        return float(weights @ self.log_probability), weights @ self.scores, self.spread(weights)


class ConditionalLogit(ABC):
    """A log-likelihood that ``newton.maximize`` can call. Subclasses give ``moments``."""

    weights: Array
    """A weight per event."""
    inflation: Array | float = 1.0
    """Per event: how many non-events of the full set each sampled one stands for."""

    @abstractmethod
    def moments(self, theta: Array) -> Moments:
        """Each event's log-probability and score, and the sets' covariances."""

    def __call__(self, theta: Array) -> Evaluation:
        return self.moments(theta).weighted(self.weights)

    def scores(self, theta: Array) -> Array:
        """Each event's share of the gradient, for ``newton.clustered``."""
        return self.weights[:, None] * self.moments(theta).scores

    def worst_case(self, theta: Array, r: float, multiplier: Array | float = 1.0) -> Evaluation:
        """The log-likelihood when the chosen utility falls by r and every other one rises by r.

        The derivatives are in (theta, r), with r last. ``multiplier`` scales r for each event.
        """
        moments = self.moments(theta)
        terms = worst_case_terms(moments.log_probability, r, multiplier, self.inflation)
        value, by_p, by_pp, by_r, by_rr, by_pr = (self.weights * term for term in terms)
        scores = moments.scores
        information = np.empty((len(theta) + 1, len(theta) + 1))
        information[:-1, :-1] = moments.spread(by_p) - (scores.T * by_pp) @ scores
        information[-1, :-1] = information[:-1, -1] = -by_pr @ scores
        information[-1, -1] = -by_rr.sum()
        return float(value.sum()), np.append(by_p @ scores, by_r.sum()), information

    def worst_case_scores(self, theta: Array, r: float, multiplier: Array | float = 1.0) -> Array:
        """Each event's share of the gradient of ``worst_case``."""
        moments = self.moments(theta)
        terms = worst_case_terms(moments.log_probability, r, multiplier, self.inflation)
        scores = np.column_stack([terms.by_p[:, None] * moments.scores, terms.by_r])
        return self.weights[:, None] * scores


class WorstCaseTerms(NamedTuple):
    """Each event's worst-case term, with its derivatives in p (the log-probability) and r."""

    value: Array
    by_p: Array
    by_pp: Array
    by_r: Array
    by_rr: Array
    by_pr: Array


def worst_case_terms(
    log_probability: Array, r: float, multiplier: Array | float, inflation: Array | float
) -> WorstCaseTerms:
    """``-log(1 + exp(2 r) (1 / p - 1))`` for each event.

    With sampled non-events, the *loss* from r is that of the set weighted up to its full size, and
    it is taken from the ordinary sampled term. So r = 0 is the nominal likelihood, and the loss
    does not depend on how many non-events were drawn.
    """
    log_p = np.minimum(log_probability, 0.0)
    rate = 2 * np.asarray(multiplier)
    worst = _with_rivals_raised(log_p, np.log(inflation) + rate * r)
    nominal = _with_rivals_raised(log_p, np.log(inflation))
    return WorstCaseTerms(
        log_p + (worst.value - nominal.value),
        1 + (worst.by_p - nominal.by_p),
        worst.by_pp - nominal.by_pp,
        rate * worst.by_r,
        rate**2 * worst.by_rr,
        rate * worst.by_pr,
    )


def _with_rivals_raised(log_p: Array, rise: Array) -> WorstCaseTerms:
    """The log-probability after every rival's utility gains ``rise``, which takes r's place."""
    with np.errstate(divide="ignore"):
        log_rivals = rise + np.log(-np.expm1(log_p))
    log_total = np.logaddexp(log_p, log_rivals)
    kept, lost = np.exp(log_p - log_total), np.exp(log_rivals - log_total)
    slope = np.exp(rise - log_total)
    bend = slope * (slope * np.exp(log_p) - kept)
    return WorstCaseTerms(log_p - log_total, slope, bend, -lost, -kept * lost, slope * kept)
