"""Maximise the worst-case log-likelihood at one tolerance, with exact zeros.

The objective is W(theta, r) with r = ||tolerances * theta||. Each step maximises a quadratic model
of W with the norm kept as it is (proximal Newton), so a coefficient that belongs at the kink lands
exactly there.
"""

from dataclasses import dataclass

import numpy as np

from netformula.errors import EstimationError
from netformula.estimation.newton import Array, Evaluation, evaluate, rounding_error, standardized
from netformula.estimation.worst_case import Mask, WorstCase

# Squared lengths of a step, in standard errors, below which it is the last.
_PRECISE, _ROUGH = 1e-12, 1e-3
_MOST_EVALUATIONS = 200


@dataclass(frozen=True)
class Errors:
    """The errors that are allowed: an ellipsoid or a box, with a half-width for each statistic."""

    widths: Array
    box: bool

    def scaled(self, tolerance: float) -> "Errors":
        return Errors(tolerance * self.widths, self.box)

    def radius(self, theta: Array) -> float:
        """The most that an allowed error can change a utility."""
        return float(np.linalg.norm(self.widths * theta, 1 if self.box else 2))

    def size(self, error: Array) -> float:
        """The least tolerance that allows this error in the uncertain statistics."""
        uncertain = self.widths > 0
        relative = error[uncertain] / self.widths[uncertain]
        return float(np.linalg.norm(relative, np.inf if self.box else 2))

    def slope(self, theta: Array) -> Array:
        """The gradient of the radius, which is the worst error. At a kink it is taken as zero."""
        if self.box:
            return self.widths * np.sign(theta)
        return self.widths * (self.widths * theta / (self.radius(theta) or 1.0))

    def curvature(self, theta: Array) -> Array:
        """The Hessian of the radius, over the coefficients that are not at a kink."""
        radius, slope = self.radius(theta), self.slope(theta)
        if self.box or not radius:
            return np.zeros((len(theta),) * 2)
        return (np.diag(self.widths**2) - np.outer(slope, slope)) / radius

    def shrunk(self, information: Array, pull: Array, price: float) -> Array:
        """The maximiser of ``pull @ x - x @ information @ x / 2 - price * radius(x)``."""
        uncertain, certain = self.widths * price > 0, self.widths * price == 0
        widths = price * self.widths[uncertain]
        # Given the uncertain coefficients, the best certain ones are linear in them.
        coupling = information[np.ix_(certain, uncertain)]
        given = np.linalg.solve(
            information[np.ix_(certain, certain)], np.column_stack([pull[certain], coupling])
        )
        x = np.zeros(len(pull))
        if uncertain.any():
            matrix = information[np.ix_(uncertain, uncertain)] - coupling.T @ given[:, 1:]
            left = pull[uncertain] - coupling.T @ given[:, 0]
            x[uncertain] = (_within_box if self.box else _within_ellipsoid)(matrix, left, widths)
        x[certain] = given[:, 0] - given[:, 1:] @ x[uncertain]
        return x


def _within_ellipsoid(matrix: Array, pull: Array, widths: Array) -> Array:
    """The solution is a ridge estimate, whose penalty is the root of one monotone equation."""
    if np.linalg.norm(pull / widths) <= 1:
        return np.zeros(len(pull))
    root = np.linalg.inv(np.linalg.cholesky(matrix))
    # In these axes the matrix is the identity and the ellipsoid is diagonal.
    axes, lengths, _ = np.linalg.svd(root * widths)
    squares, plain = lengths**2, axes.T @ root @ pull
    radius = 0.0
    for _ in range(100):
        # Newton steps on the reciprocal of the error's size, which rise to the root from below.
        errors = lengths * plain / (radius + squares)
        size = np.linalg.norm(errors)
        rise = (size - 1) * size**2 / np.sum(errors**2 / (radius + squares))
        radius += rise
        if rise <= 1e-15 * radius:
            break
    return root.T @ axes @ (plain * radius / (radius + squares))


def _within_box(matrix: Array, pull: Array, widths: Array) -> Array:
    """Through the dual, a least-squares problem in the error, whose bounds give the signs."""
    from scipy.optimize import lsq_linear

    root = np.linalg.inv(np.linalg.cholesky(matrix))
    signs = lsq_linear(root, root @ pull, (-widths, widths), method="bvls", tol=1e-14).active_mask
    x, active = np.zeros(len(pull)), signs != 0
    x[active] = np.linalg.solve(matrix[np.ix_(active, active)], (pull - signs * widths)[active])
    return np.where(x * signs > 0, x, 0.0)


def along_radius(matrix: Array, slope: Array) -> Array:
    """A matrix over (theta, r) as one over theta, where r changes with theta by ``slope``."""
    jacobian = np.vstack([np.eye(len(slope)), slope])
    return jacobian.T @ matrix @ jacobian


@dataclass(frozen=True)
class Goal:
    """The maximum under some ``errors`` of the ``moving`` coefficients' statistics."""

    errors: Errors
    moving: Mask
    rough: bool = False

    def radius(self, params: Array) -> float:
        return self.errors.radius(params)

    def maximize(self, objective: WorstCase, start: Array) -> Array:
        """The maximiser. The objective was last evaluated a negligible step away from it."""
        params, point = start, self._evaluated(objective, start)
        if point is None:
            raise EstimationError("The worst-case log-likelihood overflows at this tolerance.")
        if not len(params):
            return params
        # Curvature that rejected steps have revealed, as at the kinks that exact timing adds.
        extra, at_point = np.zeros((len(params),) * 2), True
        for _ in range(_MOST_EVALUATIONS):
            target, information, gain = self._step(params, point, extra)
            step = target - params
            length = float(step @ information @ step)
            if length < (_ROUGH if self.rough else _PRECISE):
                if not at_point:
                    objective(params, self.radius(params))
                return target
            trial = self._evaluated(objective, target)
            needed = point[0] + 0.1 * gain - rounding_error(point[0])
            at_point = trial is not None and trial[0] >= needed
            if trial is not None and at_point:
                params, point, extra = target, trial, extra / 16
            else:
                extra = extra + self._stiffening(params, point, step, trial, information)
        raise EstimationError(
            "The worst-case fit did not converge. Look for terms that nearly repeat each other, "
            "and transform those with extreme values, for example with log1p().",
            partial=params,
        )

    def _evaluated(self, objective: WorstCase, params: Array) -> Evaluation | None:
        return evaluate(lambda theta: objective(theta, self.radius(theta)), params)

    def _step(self, params: Array, point: Evaluation, extra: Array) -> tuple[Array, Array, float]:
        """The maximum of the local model, the model's information, and its first-order gain."""
        _, gradient, information = point
        matrix, scale = standardized(along_radius(information, self.errors.slope(params)) + extra)
        curvatures, axes = np.linalg.eigh(matrix)
        matrix = (axes * np.maximum(np.abs(curvatures), 1e-13)) @ axes.T
        price, scaled = max(-gradient[-1], 0.0), Errors(self.errors.widths / scale, self.errors.box)
        pull = gradient[:-1] / scale + matrix @ (params * scale)
        target = scaled.shrunk(matrix, pull, price) / scale
        rise = self.radius(target) - self.radius(params)
        gain = float(gradient[:-1] @ (target - params) - price * rise)
        return target, matrix * scale * scale[:, None], gain

    def _stiffening(
        self, params: Array, point: Evaluation, step: Array, trial: Evaluation | None, used: Array
    ) -> Array:
        """What to add to the information after a step that went too far."""
        if trial is not None:
            slope = self.errors.slope(params)
            fall = point[1] - trial[1]
            surprise = fall[:-1] + fall[-1] * slope - along_radius(point[2], slope) @ step
            length = step @ used @ step
            if length < 1 and surprise @ step > length / 2:
                return np.outer(surprise, surprise) / (surprise @ step)
        return 2 * used
