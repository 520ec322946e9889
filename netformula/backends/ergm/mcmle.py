"""Monte Carlo maximum likelihood: damped Newton steps on short samples, then one long sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.local_likelihood import LocalLikelihood, relative_axes
from netformula.backends.ergm.mixing import correlation_time, varies
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.sampler.chains import Runaway
from netformula.backends.ergm.sampler.ensemble import Ensemble, Sample
from netformula.errors import EstimationError
from netformula.estimation.identification import dependencies
from netformula.estimation.newton import Objective, covariance, maximize
from netformula.storage import StoredFields

PRECISION = 0.05
# Ties swept in a twentieth of a second, which on a small network halves the error.
_CHEAP_WORK = 100_000

# Lengths of steps, in standard deviations of the simulated statistics.
_FIRST_RADIUS = 2.5
_NEAR = 0.6  # from here the sample can be reweighted
_NEAR_WITH_DECAYS = 0.35  # their statistics are only linearised
_MOST_LOG_ODDS = 1.5  # that one step adds to a typical tie through one dependent term
_MOST_DECAY_STEP = 0.4
_LARGEST_DECAY = 7.0  # beyond, the weights are all but linear in the count
_VAGUEST_DECAY = 1.5  # standard error; beyond, a linearised statistic cannot find the maximum

# Of the slowest statistic. Most coefficients mix several times faster, and gain from close draws.
_DRAWS_PER_CORRELATION_TIME = 10
_LONGEST_CORRELATION_TIME = 3_000  # sweeps
_MOST_ITERATIONS = 150
_MOST_RETREATS = 7

Trouble = Literal["runaway", "late", "outweighed", "stuck", "boundary", "decay", "unfinished"]
# Maximises a function of the free coefficients, from a start: a caller may add a penalty to it.
Maximiser = Callable[[Objective, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Estimate(StoredFields):
    """Where a search ended. The matrices and ``mc_se`` cover the ``free`` coefficients."""

    theta: np.ndarray
    free: np.ndarray
    information: np.ndarray
    spread: np.ndarray  # the covariance of the statistics
    mc_se: np.ndarray
    sample: Sample  # drawn at the last row of the trace
    spacing: float
    trace: np.ndarray  # the coefficients at each iteration

    @property
    def wide_spacing(self) -> int:
        """At which four draws are worth an independent one, even of the slowest statistic."""
        return max(round(self.spacing * correlation_time(self.sample.free) / 4), 1)

    def step_to(self, theta: np.ndarray) -> np.ndarray:
        """In the free coefficients; the others may be infinite."""
        return theta[self.free] - self.theta[self.free]


class SearchFailed(Exception):
    """``suspects`` marks the coefficients involved, and ``last`` is None if no sample was drawn."""

    def __init__(
        self, trouble: Trouble, last: Estimate | None, suspects: np.ndarray, n_ties: int = 0
    ) -> None:
        self.trouble, self.last, self.suspects, self.n_ties = trouble, last, suspects, n_ties


@dataclass(frozen=True)
class _Anchor:
    """A point whose sample was sound, to fall back to."""

    estimate: Estimate
    local: LocalLikelihood
    step: np.ndarray  # the undamped one from here
    states: list[list[np.ndarray]] = field(repr=False)


def _newton(objective: Objective, start: np.ndarray) -> np.ndarray:
    return maximize(objective, start, max_iterations=25).params


def _with_linearisation_error(estimate: Estimate, decays: np.ndarray, step: np.ndarray) -> Estimate:
    """A linearised decay may go only half the way, which leaves its step and doubles its noise."""
    inverse = covariance(estimate.information)
    slopes = inverse[:, decays] / np.diag(inverse)[decays]
    added = slopes**2 @ (step**2 + estimate.mc_se**2)[decays]
    return replace(estimate, mc_se=np.sqrt(estimate.mc_se**2 + added))


def typical_changes(parts: Sequence[Part], theta: np.ndarray) -> np.ndarray:
    """For each coefficient, the size of its statistic's change over the ties that change it."""
    squares, counts = np.zeros((2, len(theta)))
    for part in parts:
        ties = part.network.ties[:: part.network.n_edges // 2000 + 1]
        changes = Evaluator(part.statistics, part.network, theta).changes(ties) @ part.jacobian(
            theta
        )
        squares += np.sum(changes**2, axis=0)
        counts += np.count_nonzero(changes, axis=0)
    return np.sqrt(np.where(counts, squares, 1) / np.maximum(counts, 1))


class Search:
    """Runs an ensemble's chains towards a maximum. It can be run again from where it stopped."""

    def __init__(self, ensemble: Ensemble, spacing: float = 1.0, cautious: bool = False) -> None:
        self.ensemble, self.spacing, self._cautious = ensemble, spacing, cautious
        self._part = ensemble.parts[0]
        self._trace: list[np.ndarray] = []

    def run(
        self,
        theta: np.ndarray,
        free: np.ndarray,
        precision: float | None = PRECISION,
        maximiser: Maximiser = _newton,
    ) -> Estimate:
        """Stop at Monte Carlo errors of ``precision`` standard errors; if None, when near."""
        self._units = typical_changes(self.ensemble.parts, theta)
        self._maximiser, self._free = maximiser, free
        self._anchors: list[_Anchor] = []
        self._escapes: list[tuple[np.ndarray, int]] = []
        # In a larger network the same step in the log-odds moves the statistics further.
        self._radius = _FIRST_RADIUS * max(self.ensemble.sweep / 1000, 1) ** 0.5
        self._retreats = self._flat = 0
        self._least_draws = max(32, 4 * int(free.sum()))
        self._n_draws, self._burn_in = self._least_draws // 2, 6 * self.spacing
        for _ in range(_MOST_ITERATIONS):
            self._trace.append(theta)
            try:
                sample = self.ensemble.draw(theta, self._n_draws, self.spacing, self._burn_in)
                outcome = self._examine(theta, sample, precision)
            except Runaway as runaway:
                self._escapes.append((theta, runaway.n_ties))
                outcome = self._retreat(theta)
            if isinstance(outcome, Estimate):
                return outcome
            theta = outcome
        raise self._failure("unfinished")

    def _examine(
        self, theta: np.ndarray, sample: Sample, precision: float | None
    ) -> Estimate | np.ndarray:
        """The estimate, after lengthening a sample drawn near it; or the next point to try."""
        near = _NEAR_WITH_DECAYS if (self._free & self._part.shapes).any() else _NEAR
        while True:
            anchor = self._assess(theta, sample)
            if self._overshot(theta, sample):
                return self._retreat(theta)
            distance = anchor.local.length(anchor.step)
            time = correlation_time(sample.free[..., self._free])
            if time * self.spacing > _LONGEST_CORRELATION_TIME:
                self._anchors.append(anchor)
                raise self._failure("stuck")
            if precision is None and distance < 2 * near:
                return anchor.estimate
            # Where most is unobserved, a short sample's step is noise magnified.
            if not sample.is_complete and anchor.local.noise() > max(1.5 * near, distance / 1.5):
                sample = self._lengthened(theta, sample, 1.5, time)
                continue
            estimate = self._refine(anchor) if distance < near else None
            if estimate is None:
                break
            assert precision is not None
            errors = np.sqrt(np.diag(covariance(estimate.information)))
            wanted, decays = precision * errors, self._part.shapes[estimate.free]
            step, noise = np.abs(estimate.step_to(theta)), estimate.mc_se
            is_long = (step > 0.6 * wanted) & (noise < np.maximum(0.6 * wanted, step / 2))
            if is_long[decays].any():
                break  # a longer sample would not mend that, but one drawn nearer will
            estimate = _with_linearisation_error(estimate, decays, step)
            shortfall = float(np.max(estimate.mc_se / wanted)) ** 2
            work = sample.free[..., 0].size * self.spacing * self.ensemble.sweep
            cheap = _CHEAP_WORK * (PRECISION / precision) ** 2
            shortfall = float(np.clip(cheap / work, shortfall, 4 * shortfall))
            if shortfall <= 1:
                if (errors > _VAGUEST_DECAY)[decays].any():
                    raise SearchFailed("decay", estimate, self._part.shapes & estimate.free)
                return self._unless_unstable(estimate, anchor.local)
            sample = self._lengthened(theta, sample, min(1.08 * shortfall, 3) - 1, time)
        self._anchors = [*self._anchors[-3:], anchor]
        self._plan_next(distance, time, sample.free.shape[1])
        return self._damped(anchor)

    def _plan_next(self, distance: float, time: float, drawn: int) -> None:
        """The next sample's spacing, length and burn-in, from what this one showed."""
        sweeps = min(time, 3 * max(drawn / self._least_draws, 4)) * self.spacing
        self._burn_in = max((1.5 if distance < 2 else 3) * sweeps, 4)
        length = max(self._least_draws * sweeps / 4, self._least_draws)
        if distance < 2:  # what keeps the steps long is mostly noise
            length = np.clip(1.3 * drawn * self.spacing, length, 15 * length)
        elif distance > 6:
            length /= 2
        self.spacing = max(round(sweeps / _DRAWS_PER_CORRELATION_TIME), self.spacing // 3, 1)
        self._n_draws = max(int(length / self.spacing), self._least_draws // 2)

    def _lengthened(self, theta: np.ndarray, sample: Sample, share: float, time: float) -> Sample:
        if sample.free.shape[1] > 10 * self._least_draws and time > 2 * _DRAWS_PER_CORRELATION_TIME:
            sample, self.spacing = sample.thinned(), 2 * self.spacing
        more = max(int(share * sample.free.shape[1]), 8)
        return sample.extended(self.ensemble.draw(theta, more, self.spacing))

    def _assess(self, theta: np.ndarray, sample: Sample) -> _Anchor:
        """The step that a sample asks for, with coefficients that press on a bound held there."""
        free, (lower, upper) = self._free, self._part.bounds
        while True:
            local = LocalLikelihood(theta[free], sample.columns(free), self._units[free])
            step = self._maximiser(local.quadratic, theta[free]) - theta[free]
            pressing = np.where(step < 0, (theta <= lower)[free], (theta >= upper)[free])
            if not pressing.any():
                break
            free = free.copy()
            free[free] = ~pressing
        unknown, trace = np.full(free.sum(), np.nan), np.array(self._trace)
        estimate = Estimate(
            theta, free, local.information, local.spread, unknown, sample, self.spacing, trace
        )
        return _Anchor(estimate, local, step, self.ensemble.states())

    def _overshot(self, theta: np.ndarray, sample: Sample) -> bool:
        """Whether the last step took the statistics far past the data. Also adapts the radius."""
        if not self._anchors:
            return False
        anchor = self._anchors[-1]
        free, local = anchor.estimate.free, anchor.local
        taken = anchor.estimate.step_to(theta)
        score = (sample.given.mean(axis=(0, 1)) - sample.free.mean(axis=(0, 1)))[free]
        achieved, length = taken @ (local.score - score), local.length(taken)
        predicted, wanted = taken @ local.information @ np.array([taken, anchor.step]).T
        if length > 0.9 * self._radius and achieved < 1.5 * predicted:
            self._radius *= 1.6
        elif achieved > 2.5 * predicted + 2 * length:
            self._radius = max(min(self._radius, length) / 2, 0.5)
        # Or a long step let some chains into a far state, whose width hides how far it is.
        widths = np.sqrt(np.diag(local.metric))
        burst = (sample.free[..., free].std(axis=(0, 1)) > 3 * widths) & (
            abs(score) > abs(local.score) + 3 * widths
        )
        return bool(achieved > 3 * wanted + 4 * length or (length > 1 and burst.any()))

    def _damped(self, anchor: _Anchor) -> np.ndarray:
        theta, free = anchor.estimate.theta.copy(), anchor.estimate.free
        limits = np.where(self._part.dependent_coefficients, _MOST_LOG_ODDS / self._units, np.inf)
        limits[self._part.shapes] = _MOST_DECAY_STEP
        excess = max(
            anchor.local.length(anchor.step) / self._radius, *abs(anchor.step) / limits[free]
        )
        theta[free] += anchor.step / max(excess, 1) / (2 if self._cautious else 1)
        if (theta > _LARGEST_DECAY)[free & self._part.shapes].any():
            raise self._failure("decay", self._part.shapes & (theta > _LARGEST_DECAY))
        return np.clip(theta, *self._part.bounds)

    def _retreat(self, theta: np.ndarray) -> np.ndarray:
        """Go back to the last sound point, and take a shorter step from it."""
        self._retreats += 1
        if not self._anchors or self._retreats > _MOST_RETREATS:
            raise self._failure("runaway" if self._escapes else "stuck")
        anchor = self._anchors[-1]
        self._radius = anchor.local.length(anchor.estimate.step_to(theta)) / 3
        if self._radius < 0.05 and len(self._anchors) > 1:
            # The anchor is no safer than the point that failed.
            self._anchors.pop()
            return self._retreat(anchor.estimate.theta)
        self.ensemble.restore(anchor.states)
        self._n_draws, self._burn_in = self._least_draws, 12 * self.spacing
        return self._damped(anchor)

    def _refine(self, anchor: _Anchor) -> Estimate | None:
        """The maximum of the reweighted sample, if the sample can be trusted that far."""
        local, rough = anchor.local, anchor.estimate
        moving = varies(rough.sample.free[..., rough.free])
        found = dependencies(local.spread * np.outer(moving, moving))
        try:
            if not found:
                params = self._maximiser(local.reweighted, local.params)
                information, spread = local.reweighted(params)[2], local.spread_at(params)
                shares, _ = relative_axes(spread, local.spread)
                if local.length(params - local.params) < 2 * _NEAR and shares[0] > 0.2:
                    theta = rough.theta.copy()
                    theta[rough.free] = params
                    mc_se = local.monte_carlo_error(params, covariance(information))
                    return Estimate(
                        np.clip(theta, *self._part.bounds),
                        rough.free,
                        information,
                        spread,
                        mc_se,
                        rough.sample,
                        self.spacing,
                        rough.trace,
                    )
        except EstimationError:
            pass  # too few draws lie beyond the data; the next sample may do better
        self._flat += 1
        if self._flat > (2 if found else 8):
            self._anchors.append(anchor)
            involved = {*found, *(k for others in found.values() for k in others)}
            drift = np.abs(anchor.step) * np.sqrt(np.diag(local.metric))
            suspects = np.flatnonzero(rough.free)[list(involved) or drift >= drift.max() / 3]
            raise self._failure("boundary", np.isin(np.arange(len(rough.free)), suspects))
        return None

    def _unless_unstable(self, estimate: Estimate, local: LocalLikelihood) -> Estimate:
        """A chain that ran away from what is as good as the estimate would do so again in time."""
        for theta, _ in self._escapes:
            if local.length(estimate.step_to(theta)) < _NEAR / 2:
                raise SearchFailed("runaway", estimate, self._dependent(), self._escapes[-1][1])
        return estimate

    def _dependent(self) -> np.ndarray:
        return self._part.dependent_coefficients & self._free

    def _failure(self, trouble: Trouble, suspects: np.ndarray | None = None) -> SearchFailed:
        last = self._anchors[-1].estimate if self._anchors else None
        n_ties = self._escapes[-1][1] if self._escapes else 0
        return SearchFailed(
            trouble, last, self._dependent() if suspects is None else suspects, n_ties
        )
