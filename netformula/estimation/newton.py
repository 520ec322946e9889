"""Maximise by damped Newton steps, and turn an information matrix into a covariance.

Every test and solve is in units that the information sets, so rescaling a column changes only
its own coefficient.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..errors import EstimationError

Array = NDArray[np.float64]
Evaluation = tuple[float, Array, Array]
"""A value, its gradient and the information (minus the Hessian)."""
Objective = Callable[[Array], Evaluation]

# Squared lengths of a Newton step, in standard errors.
_CLOSE = 1e-10
_NEGLIGIBLE = 1e-18


class Maximum(NamedTuple):
    """Where the search ended, and the objective there."""

    params: Array
    value: float
    gradient: Array
    information: Array
    iterations: int


def standardized(information: Array) -> tuple[Array, Array]:
    """The matrix with a unit diagonal, and each column's scale (1 for a column of zeros)."""
    scale = np.sqrt(np.abs(np.diag(information)))
    scale[scale == 0] = 1.0
    return information / scale / scale[:, None], scale


def newton_step(information: Array, gradient: Array) -> Array:
    """The Newton step. It leads uphill even where the information is not positive definite."""
    matrix, scale = standardized(information)
    curvatures, axes = np.linalg.eigh(matrix)
    return axes @ (axes.T @ (gradient / scale) / np.maximum(np.abs(curvatures), 1e-14)) / scale


def rounding_error(value: float) -> float:
    """How far two evaluations of a log-likelihood may differ and still count as equal."""
    return 1e-12 * (1 + abs(value))


def evaluate(objective: Objective, params: Array) -> Evaluation | None:
    """The objective, or None where it overflows."""
    with np.errstate(all="ignore"):
        evaluation = objective(params)
    return evaluation if all(np.isfinite(part).all() for part in evaluation) else None


def evaluate_start(objective: Objective, start: Array) -> Evaluation:
    """The objective at the starting values, where it has to be finite."""
    evaluation = evaluate(objective, start)
    if evaluation is None:
        raise EstimationError(
            "The log-likelihood is not finite at the starting values. Look for an offset that "
            "rules out what was observed, or a covariate too large to square."
        )
    return evaluation


def added(parts: Iterable[Evaluation]) -> Evaluation:
    values, gradients, informations = zip(*parts, strict=True)
    return float(np.sum(values)), np.sum(gradients, axis=0), np.sum(informations, axis=0)


def with_ridge(objective: Objective, precision: Array) -> Objective:
    """The objective less ``sum(precision * params**2) / 2``."""

    def penalised(params: Array) -> Evaluation:
        value, gradient, information = objective(params)
        pull = precision * params
        return value - float(pull @ params) / 2, gradient - pull, information + np.diag(precision)

    return penalised


def restricted(objective: Objective, free: NDArray[np.bool_]) -> Objective:
    """The objective as a function of the ``free`` parameters, with the others at zero."""

    def part(values: Array) -> Evaluation:
        params = np.zeros(len(free))
        params[free] = values
        value, gradient, information = objective(params)
        return value, gradient[free], information[np.ix_(free, free)]

    return part


def maximize(
    objective: Objective,
    start: ArrayLike,
    *,
    max_iterations: int = 200,
    at_start: Evaluation | None = None,
) -> Maximum:
    """The maximum of ``objective``, or an EstimationError with the last point as ``partial``.

    ``at_start`` saves an evaluation that the caller already has. The search also ends where the
    objective levels off towards infinity; ``identification.checked_maximum`` tells the two apart.
    """
    params = np.array(start, dtype=float)
    point = Maximum(params, *(at_start or evaluate_start(objective, params)), 0)
    while point.iterations < max_iterations:
        step = newton_step(point.information, point.gradient)
        remaining = float(step @ point.gradient)
        if remaining < _NEGLIGIBLE:
            return point
        better = _line_search(objective, point, step, remaining)
        if remaining < _CLOSE:
            return better or point
        if better is None:
            break
        point = better
    raise EstimationError(
        f"The fit did not converge in {point.iterations} Newton steps. Look for terms that nearly "
        "repeat each other, and transform those with extreme values, for example with log1p().",
        partial=point,
    )


def _line_search(objective: Objective, point: Maximum, step: Array, slope: float) -> Maximum | None:
    length = 1.0
    for attempt in range(40):
        params = point.params + length * step
        trial = evaluate(objective, params)
        needed = point.value + 1e-4 * length * slope - rounding_error(point.value)
        if trial is not None and trial[0] >= needed:
            return Maximum(params, *trial, point.iterations + 1)
        # A step from a flat region can be too long by many orders of magnitude.
        length /= 2 if attempt < 2 else 4 if attempt < 10 else 64
    return None


def head_start(
    objective: Objective, cheap: Objective, start: Array, at_start: Evaluation, nobs: int
) -> tuple[Array, Evaluation]:
    """A better start, evaluated: on the way to the maximum of a ``cheap`` stand-in.

    A prior worth one of the ``nobs`` observations keeps it finite where a sample separates.
    """
    try:
        guess = maximize(with_ridge(cheap, np.diag(at_start[2]) / nobs), start).params
    except EstimationError:
        return start, at_start
    point, slope = Maximum(start, *at_start, 0), float(at_start[1] @ (guess - start))
    if slope > 0:
        point = _line_search(objective, point, guess - start, slope) or point
    return point.params, (point.value, point.gradient, point.information)


def covariance(information: Array) -> Array:
    """The inverse of an information matrix."""
    matrix, scale = standardized(information)
    try:
        root = np.linalg.inv(np.linalg.cholesky(matrix))
    except np.linalg.LinAlgError:
        raise EstimationError(
            "There are no standard errors: the information matrix is not positive definite. "
            "Remove terms that nearly repeat each other.",
            partial=information,
        ) from None
    return root.T @ root / scale / scale[:, None]


def sandwich(information: Array, middle: Array) -> Array:
    """The covariance of an estimate whose total score has the covariance ``middle``."""
    bread = covariance(information)
    product = bread @ middle @ bread
    return (product + product.T) / 2


def clustered(information: Array, scores: Array, clusters: ArrayLike | None = None) -> Array:
    """The sandwich covariance from a row of scores per observation.

    Scores are summed within ``clusters`` (a label per row; by default each row is its own), with
    Stata's factor G / (G - 1) for G clusters. They are centred, which matters only at a penalised
    maximum, where they do not sum to zero.
    """
    return sandwich(information, summed_squares(scores, clusters, len(information)))


def summed_squares(scores: Array, clusters: ArrayLike | None, size: int) -> Array:
    """The middle of `clustered`, for an estimate of ``size`` coefficients."""
    if clusters is not None:
        scores = pd.DataFrame(scores).groupby(np.asarray(clusters), dropna=False).sum().to_numpy()
    count = len(scores)
    if count <= size:
        raise EstimationError(
            f"Sandwich standard errors need more clusters than coefficients, but there are "
            f"{count} for {size}. Use the ordinary standard errors, or fewer terms."
        )
    centred = scores - scores.mean(axis=0)
    return centred.T @ centred * (count / (count - 1))
