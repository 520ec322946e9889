"""The estimates as the tolerance grows, and where each term stops being significant."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from netformula.errors import EstimationError
from netformula.estimation.newton import Array, covariance, sandwich
from netformula.estimation.worst_case import Mask, Optimum, Surface
from netformula.robustness.optimiser import Errors, Goal, along_radius


class Knot(NamedTuple):
    """The fit at one tolerance. What is ``zero`` has a covariance of NaN."""

    optimum: Optimum
    zero: Mask
    cov: Array
    mc_se: Array

    @property
    def bse(self) -> Array:
        return np.sqrt(np.maximum(np.diag(self.cov), 0))

    @property
    def z(self) -> Array:
        return np.divide(
            self.optimum.params, self.bse, np.zeros(len(self.zero)), where=self.bse > 0
        )


class Path:
    """Fits by tolerance, each started from those around it. ``errors`` are at a tolerance of 1."""

    def __init__(self, surface: Surface, errors: Errors, sandwich: bool, bar: Any) -> None:
        self.surface, self.errors, self._sandwich, self._bar = surface, errors, sandwich, bar
        self.knots = {0.0: self._knot(surface.origin(), 0.0)}
        self.critical = math.inf

    @property
    def reach(self) -> float:
        """How far the path is known: to the critical tolerance, unless a fit failed before it."""
        return max(self.knots)

    def find_end(self) -> None:
        """Fit the model without the uncertain terms, or else get as near to it as can be."""
        certain = self.errors.widths == 0
        goal = Goal(Errors(self.errors.widths[certain], self.errors.box), certain)
        try:
            self._end_at(self.surface.maximum(goal, self.knots[0.0].optimum.params * certain))
        except EstimationError:
            self._follow()

    def _end_at(self, optimum: Optimum) -> None:
        """The critical tolerance is the least whose worst errors cancel the score at zero."""
        critical = self.errors.size(optimum.gradient[:-1]) / -optimum.gradient[-1]
        self.critical = max(float(critical), np.finfo(float).tiny)
        self.knots = {t: knot for t, knot in self.knots.items() if t < self.critical}
        self.knots[self.critical] = self._knot(optimum, self.critical)

    def _follow(self) -> None:
        """Double the tolerance, from one that moves the estimate by a standard error."""
        origin = self.knots[0.0]
        pull = origin.optimum.gradient[-1] * self.errors.slope(origin.optimum.params)
        for tolerance in 2.0 ** np.arange(40) / np.sqrt(pull @ origin.cov @ pull):
            try:
                knot = self.at(float(tolerance), rough=True)
            except EstimationError:
                if len(self.knots) == 1:
                    raise
                return
            if knot.zero[self.errors.widths > 0].all():
                self._end_at(knot.optimum)
                return

    def at(self, tolerance: float, rough: bool = False) -> Knot:
        tolerance = min(tolerance, self.critical)
        if tolerance not in self.knots:
            self._bar.update()
            goal = Goal(self.errors.scaled(tolerance), self.errors.widths >= 0, rough)
            try:
                optimum = self.surface.maximum(goal, self._guess(tolerance))
            except EstimationError as error:
                raise type(error)(
                    f"The ordinary fit converged, but not that at a tolerance of {tolerance:.3g}. "
                    f"{error} Use smaller tolerances, with fit(breakdown=False), or other terms=.",
                    partial=self.surface.nominal,
                ) from None
            self.knots[tolerance] = self._knot(optimum, tolerance)
        return self.knots[tolerance]

    def breakdown(self, significant: Mask, alpha: float) -> Array:
        """The least tolerance at which each ``significant`` term no longer is, with its sign.

        If the path stops short of the critical tolerance, a term that holds so far has ``reach``.
        """
        needed, signs = -NormalDist().inv_cdf(alpha / 2), np.sign(self.knots[0.0].optimum.params)
        resolution = self.surface.resolution

        def margins() -> tuple[Array, Array]:
            """The tolerances fitted so far, and how far each z value is from failing there."""
            tolerances = sorted(self.knots)
            z = np.array([self.knots[tolerance].z for tolerance in tolerances])
            return np.array(tolerances), z * signs - needed

        # A term may fail and recover, so the range is scanned before any crossing is refined.
        gap = self.reach / (8 if resolution <= 0.01 else 4)
        for tolerance in np.arange(gap, self.reach - gap / 2, gap):
            tolerances, values = margins()
            if (values[tolerances < tolerance] <= 0).any(axis=0)[significant].all():
                break
            if np.abs(tolerances - tolerance).min() > gap / 2:
                self.at(float(tolerance), rough=True)
        for k in np.flatnonzero(significant):
            for attempt in range(40):
                tolerances, values = margins()
                trial = _next_trial(tolerances, values[:, k], resolution, attempt)
                if trial is None:
                    break
                self.at(trial, rough=True)
        tolerances, values = margins()
        lost = np.where(significant, [_crossing(tolerances, column) for column in values.T], np.nan)
        return lost if math.isfinite(self.critical) else np.minimum(lost, self.reach)

    def _guess(self, tolerance: float) -> Array:
        """The polynomial through the nearest fits, but only between them."""
        known = sorted(self.knots)
        place = int(np.searchsorted(known, tolerance))
        if place == len(known):
            return self.knots[known[-1]].optimum.params
        rows = np.array([self.knots[t].optimum.params for t in known])
        ends = rows[place - 1 : place + 1]
        guess = _through_nearest(np.array(known), rows, place, tolerance)
        return np.clip(guess, ends.min(axis=0), ends.max(axis=0))

    def _knot(self, optimum: Optimum, tolerance: float) -> Knot:
        errors, params = self.errors.scaled(tolerance), optimum.params
        zero, slope = (errors.widths > 0) & (params == 0), errors.slope(params)
        block = np.ix_(~zero, ~zero)
        plain = along_radius(optimum.information, slope)[block]
        information = plain - optimum.gradient[-1] * errors.curvature(params)[block]
        cov, mc_se = np.full((len(params),) * 2, np.nan), np.full(len(params), np.nan)
        if self._sandwich:
            cov[block] = sandwich(information, along_radius(optimum.middle, slope)[block])
        else:
            cov[block] = covariance(information)
        if optimum.noise:
            mc_se[~zero] = optimum.noise * np.sqrt(np.diag(sandwich(information, plain)))
        return Knot(optimum, zero, cov, mc_se)


def _through_nearest(xs: Array, ys: Array, place: int, x: float) -> Any:
    """At x, Lagrange's polynomial through up to two points on either side of ``place``."""
    near = np.arange(max(place - 2, 0), min(place + 2, len(xs)))
    others = [xs[near[near != k]] for k in near]
    weights = [np.prod((x - rest) / (xs[k] - rest)) for k, rest in zip(near, others, strict=True)]
    return np.array(weights) @ ys[near]


def _crossing(tolerances: Array, margins: Array) -> float:
    """Where the line through the margins first reaches zero."""
    if (margins > 0).all():
        return math.inf
    last = int(np.argmax(margins <= 0))
    if last == 0:
        return 0.0
    share = margins[last - 1] / (margins[last - 1] - margins[last])
    return float(tolerances[last - 1] + share * (tolerances[last] - tolerances[last - 1]))


def _next_trial(tolerances: Array, margins: Array, resolution: float, attempt: int) -> float | None:
    """A tolerance that would narrow down the first crossing, or None if it is known well enough."""
    last = int(np.argmax(margins <= 0))
    if last == 0:
        return None
    low, high = tolerances[last - 1 : last + 1]
    close, trial = resolution * high / 5, _crossing(tolerances, margins)
    if np.abs(margins[last - 1 : last + 1]).min() < resolution or high - low < close:
        return None
    near = margins[max(last - 2, 0) : last + 2]
    if len(near) > 2 and (np.diff(near) < 0).all():
        curved = float(_through_nearest(-margins, tolerances, last, 0.0))
        if abs(curved - trial) < close / 4 and high - low < high / 10:
            return None  # The neighbours show that the line between these two is good enough.
        trial = curved if low < curved < high else trial
    # Where a coefficient reaches zero the others' standard errors jump, and only halving works.
    return trial if attempt < 2 or attempt % 3 == 0 else float(low + high) / 2
