"""The decomposed context logit: a mixture with one logit for each context feature.

Component k has the coefficients ``B[:, k] + A[:, k] * context[k]``. The parameters are B[:, k] and
A[:, k] for each component in turn, then the log-odds of each later component against the first.
"""

from collections.abc import Sequence

import numpy as np

from ...estimation.conditional_logit import ChoiceSets, Moments
from ...estimation.newton import Array, Evaluation, Objective, maximize, with_ridge


class Mixture:
    """The likelihood of the mixture on sets that have a context."""

    def __init__(self, sets: ChoiceSets) -> None:
        self.components = sets.by_context()
        self.weights = sets.weights
        self.n_coefficients = 2 * sets.features.shape[1] * len(self.components)
        self.n_params = self.n_coefficients + len(self.components) - 1

    def unpack(self, params: Array) -> tuple[Array, Array]:
        """A row of coefficients for each component, and the log of the components' shares."""
        odds = np.append(0.0, params[self.n_coefficients :])
        coefficients = params[: self.n_coefficients].reshape(len(self.components), -1)
        return coefficients, odds - np.logaddexp.reduce(odds)

    def probabilities(self, params: Array) -> Array:
        """Each row's probability within its set."""
        coefficients, log_shares = self.unpack(params)
        pairs = zip(self.components, coefficients, strict=True)
        return np.exp(log_shares) @ np.array([sets.probabilities(row) for sets, row in pairs])

    def log_probabilities(self, params: Array) -> Array:
        """The log-probability of each choice."""
        return self._expect(params)[1]

    def scores(self, params: Array) -> Array:
        """Each choice's share of the gradient."""
        moments, _, posterior = self._expect(params)
        return self.weights[:, None] * self._scores(params, moments, posterior)

    def __call__(self, params: Array) -> Evaluation:
        moments, log_probability, posterior = self._expect(params)
        scores = self._scores(params, moments, posterior)
        shares = np.exp(self.unpack(params)[1])[1:]
        odds = np.arange(self.n_coefficients, self.n_params)
        # Louis's identity: the information had the components been seen, less what not seeing
        # them loses, which is the posterior covariance of the scores.
        information = (scores.T * self.weights) @ scores
        information[np.ix_(odds, odds)] += self.weights.sum() * (
            np.diag(shares) - np.outer(shares, shares)
        )
        for k, component in enumerate(moments):
            weights = self.weights * posterior[k]
            own = np.arange(self.n_coefficients).reshape(len(moments), -1)[k]
            information[np.ix_(own, own)] += component.spread(weights)
            by_odds = np.eye(len(moments))[k, 1:] - shares
            seen = np.hstack([component.scores, np.tile(by_odds, (len(weights), 1))])
            block = np.append(own, odds)
            information[np.ix_(block, block)] -= (seen.T * weights) @ seen
        return float(self.weights @ log_probability), self.weights @ scores, information

    def em_step(self, params: Array, precision: Array) -> Array:
        """One E step and an exact M step, under a normal prior with the given precisions."""
        weights = self.weights * self._expect(params)[2]
        starts = self.unpack(params)[0]
        precisions = precision[: self.n_coefficients].reshape(starts.shape)
        objectives = [
            *map(_weighted_logit, self.components, weights),
            _share_likelihood(weights.sum(axis=1)),
        ]
        parts = zip(
            objectives,
            [*precisions, precision[self.n_coefficients :]],
            [*starts, params[self.n_coefficients :]],
            strict=True,
        )
        return np.concatenate(
            [maximize(with_ridge(part, ridge), start).params for part, ridge, start in parts]
        )

    def _expect(self, params: Array) -> tuple[list[Moments], Array, Array]:
        """The components' moments, each choice's log-probability, and its posterior shares."""
        coefficients, log_shares = self.unpack(params)
        moments = [s.moments(row) for s, row in zip(self.components, coefficients, strict=True)]
        joint = np.array([part.log_probability for part in moments]) + log_shares[:, None]
        log_probability = np.logaddexp.reduce(joint)
        return moments, log_probability, np.exp(joint - log_probability)

    def _scores(self, params: Array, moments: Sequence[Moments], posterior: Array) -> Array:
        blocks = [part.scores * row[:, None] for part, row in zip(moments, posterior, strict=True)]
        return np.hstack([*blocks, (posterior.T - np.exp(self.unpack(params)[1]))[:, 1:]])


def _weighted_logit(sets: ChoiceSets, weights: Array) -> Objective:
    return lambda theta: sets.moments(theta).weighted(weights)


def _share_likelihood(counts: Array) -> Objective:
    """The multinomial likelihood of the components' expected counts, in their log-odds."""
    count = len(counts)
    return _weighted_logit(ChoiceSets(np.eye(count)[:, 1:], [0, count], np.arange(count)), counts)
