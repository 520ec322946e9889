"""The probability of each observed network by itself, as the events of a conditional logit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netformula.backends.ergm.dyad_values import listed_statistic
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.regression import Regression
from netformula.backends.ergm.sampler.ensemble import Ensemble
from netformula.estimation.conditional_logit import ConditionalLogit, Moments
from netformula.estimation.newton import Array
from netformula.estimation.worst_case import Mask

_SPACING = 2.0
_LEAST_SHARE = 0.5  # of the draws that reweighting must leave in effect
_IMPOSSIBLE = -30.0  # stands for the logarithm of zero


def may_be_likely(part: Part, independent: Array | None) -> bool:
    """Whether a model could give this one network a probability of a thousandth or so.

    It is judged, with a wide margin, from the ``independent`` terms' fit.
    """
    assert independent is not None
    return Regression([part], sampled=True).evaluate(independent)[0] > -30


def as_if_known(part: Part) -> Part:
    """The same model of a network in which nothing is unobserved or misreported."""
    return replace(part, network=part.network.with_ties(part.network.ties), misreport=None)


class ExactChances(ConditionalLogit):
    """Of dyad-independent parts, in the ``free`` coefficients, with the others as in theta."""

    def __init__(self, parts: Sequence[Part], theta: Array, free: Mask) -> None:
        self.weights = np.ones(len(parts))
        self._objectives = [Regression([part]).objective(theta, free) for part in parts]

    def moments(self, theta: Array) -> Moments:
        each = [objective(theta) for objective in self._objectives]
        values, scores, informations = map(np.array, zip(*each, strict=True))
        return _moments(values, scores, informations)


class SimulatedChances(ConditionalLogit):
    """From how often networks drawn at theta agree with the data, reweighted for other values.

    A probability too small for any draw to show is also too small to matter.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        theta: Array,
        free: Mask,
        seeds: np.random.SeedSequence,
        n_draws: int,
    ) -> None:
        self.weights, self._free, self._n_draws = np.ones(len(parts)), free, n_draws
        self._ensembles = [Ensemble([_watched(part)], seeds, guarded=False) for part in parts]
        self._draw(theta)

    def move_to(self, theta: Array) -> bool:
        """Draw again if reweighting to theta would waste too many draws, and say whether it did."""
        tilt = self._statistics @ (theta[self._free] - self._drawn_at)
        weights = np.exp(tilt - tilt.max(axis=1, keepdims=True))
        stale = np.min(weights.mean(axis=1) ** 2 / (weights**2).mean(axis=1)) < _LEAST_SHARE
        if stale:
            self._draw(theta)
        return bool(stale)

    def _draw(self, theta: Array) -> None:
        arguments = np.append(theta, 0.0), self._n_draws, _SPACING, 12 * _SPACING
        draws = np.array([np.vstack(list(each.draw(*arguments).free)) for each in self._ensembles])
        self._evidence, statistics = draws[..., -1], draws[..., :-1][..., self._free]
        self._statistics = statistics - statistics.mean(axis=1, keepdims=True)
        self._drawn_at = theta[self._free]
        self._latest: tuple[bytes, Moments] | None = None

    def moments(self, theta: Array) -> Moments:
        if self._latest is None or self._latest[0] != theta.tobytes():
            tilt = self._statistics @ (theta - self._drawn_at)
            given, free = self._tilted(tilt + self._evidence), self._tilted(tilt)
            moments = _moments(given[0] - free[0], given[1] - free[1], free[2] - given[2])
            self._latest = theta.tobytes(), moments
        return self._latest[1]

    def _tilted(self, exponents: Array) -> tuple[Array, Array, Array]:
        """For each part: the log of the total weight, and the statistics' mean and covariance."""
        largest = exponents.max(axis=1)
        weights = np.exp(exponents - largest[:, None])
        totals = weights.sum(axis=1)
        weighted = (self._statistics * (weights / totals[:, None])[..., None]).transpose(0, 2, 1)
        means = weighted.sum(axis=2)
        covariances = weighted @ self._statistics - means[:, :, None] * means[:, None]
        return largest + np.log(totals), means, covariances


def _moments(values: Array, scores: Array, informations: Array) -> Moments:
    return Moments(values, scores, lambda weights: np.einsum("m,mjk->jk", weights, informations))


def _watched(part: Part) -> Part:
    """With one more statistic: the log-probability of the data, given the true network."""
    network = part.network
    false_positive, false_negative = part.misreport or (0.0, 0.0)
    # By what was reported (no tie, a tie) and by the truth.
    chances = np.array([[1 - false_positive, false_negative], [false_positive, 1 - false_negative]])
    denied, reported = np.log(np.maximum(chances, np.exp(_IMPOSSIBLE)))
    n_denied = network.n_dyads - len(network.unobserved) - network.n_edges
    evidence = listed_statistic(
        ["evidence"],
        np.concatenate([network.unobserved, network.ties]),
        network.n_nodes,
        np.repeat([0.0, reported[1] - reported[0]], [len(network.unobserved), network.n_edges]),
        default=denied[1] - denied[0],
    )
    evidence = replace(evidence, empty=n_denied * denied[0] + network.n_edges * reported[0])
    return replace(as_if_known(part), statistics=[*part.statistics, evidence])
