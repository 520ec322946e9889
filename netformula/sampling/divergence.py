"""The Kullback-Leibler divergence of other coefficients' networks from a fitted model's."""

from typing import Any

import numpy as np
from numpy.polynomial import legendre

from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.local_likelihood import tilted
from netformula.backends.ergm.model import ERGM
from netformula.backends.ergm.postfit.draws import Draws
from netformula.backends.ergm.regression import Regression
from netformula.backends.ergm.results import ERGMResults

_DRAWS, _DRAWS_WITH_DECAYS = 4000, 1000
_LEAST_EFFECTIVE_SHARE = 0.1  # of the draws, for reweighting them to be trusted
_PATH_POINTS, _PATH_DRAWS = 6, 120


class Divergence:
    """From a fit to a complete network. It is exact where the dyads are independent.

    With u the log-weight of a network under other coefficients less that under the fit's, the
    divergence is log E[exp u] - E[u] over the fit's networks. Where too few of those resemble the
    other model's, the first part is integrated along the line between the coefficients instead.
    """

    def __init__(self, fit: ERGMResults, seed: int) -> None:
        self.model: ERGM = fit.model
        self.theta = fit.theta
        self._is_exact = self.model.is_independent and not self.model.parts[0].misreport
        if self._is_exact:
            self._llf = fit.llf
            return
        part = self.model.parts[0]
        draws = Draws(part, self.theta, np.random.SeedSequence(seed), n_chains=4)
        self._interval, self._ties = draws.interval, None
        if (part.shapes & ~self.model.offsets).any():
            drawn: list[Any] = draws.measured(_DRAWS_WITH_DECAYS, lambda *both: both)
            self._ties = [ties for ties, _ in drawn]
            self._statistics = np.array([statistics for _, statistics in drawn])
        else:
            self._statistics = draws.statistics(_DRAWS)

    def of(self, theta: np.ndarray, seed: int) -> float:
        # What is infinite in the fit rules out the same networks in both models.
        theta = np.where(np.isfinite(self.theta), theta, self.theta)
        if self._is_exact:
            # At a maximum of the likelihood, the statistics' expectation is their observed value.
            return max(self._llf - Regression(self.model.parts).evaluate(theta)[0], 0.0)
        gaps = self._log_weight_gaps(theta)
        log_ratio, _, _, weights = tilted(gaps[None, :, None], np.ones(1))
        if 1 / np.sum(weights**2) < _LEAST_EFFECTIVE_SHARE * len(gaps):
            log_ratio = self._along_line(theta, seed)
        return max(float(log_ratio - gaps.mean()), 0.0)

    def _log_weight_gaps(self, theta: np.ndarray) -> np.ndarray:
        part = self.model.parts[0]
        gaps = self._statistics @ (part.eta(theta) - part.eta(self.theta))
        if self._ties is not None:
            moved = [Evaluator(part.statistics, part.network, theta, t).values for t in self._ties]
            eta = part.eta(np.nan_to_num(theta, posinf=0, neginf=0))
            gaps += (np.array(moved) - self._statistics) @ eta
        return gaps

    def _along_line(self, theta: np.ndarray, seed: int) -> float:
        part, total = self.model.parts[0], 0.0
        step = np.subtract(theta, self.theta, out=np.zeros(len(theta)), where=np.isfinite(theta))
        streams = np.random.SeedSequence(seed, spawn_key=[2**29]).spawn(_PATH_POINTS)
        for point, weight, seeds in zip(*legendre.leggauss(_PATH_POINTS), streams, strict=True):
            between = self.theta + (1 + point) / 2 * step
            draws = Draws(part, between, seeds, burn_in=8 * self._interval, interval=self._interval)
            means = draws.statistics(_PATH_DRAWS).mean(axis=0)
            total += weight / 2 * means @ part.jacobian(between) @ step
        return total
