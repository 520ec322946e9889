"""Maximise a concave likelihood less an L1 penalty, with exact zeros."""

import numpy as np

from ...compilation import jit
from ...errors import EstimationError
from ...estimation.newton import Array, Objective, evaluate, evaluate_start, rounding_error


def lasso_maximum(objective: Objective, start: Array, penalties: Array) -> Array:
    """The maximiser of ``objective - penalties @ abs(params)``, by proximal Newton steps."""
    params = start
    value, gradient, information = evaluate_start(objective, params)
    for _ in range(200):
        target = params.copy()
        _descend(information, gradient.copy(), penalties, target)
        step = target - params
        if step @ information @ step < 1e-12:
            return target
        gain = step @ gradient - penalties @ (np.abs(target) - np.abs(params))
        current = value - penalties @ np.abs(params) - rounding_error(value)
        for length in 0.5 ** np.arange(60):
            moved = params + length * step
            trial = evaluate(objective, moved)
            if trial and trial[0] - penalties @ np.abs(moved) >= current + 1e-4 * length * gain:
                params, (value, gradient, information) = moved, trial
                break
        else:
            break
    raise EstimationError(
        "The penalised fit did not converge. Use larger penalties, or add a ridge.", partial=params
    )


@jit
def _descend(information: Array, slope: Array, penalties: Array, params: Array) -> None:
    """Coordinate ascent on the penalised quadratic that has this slope at ``params``."""
    for _ in range(20_000):
        largest = 0.0
        for j in range(len(params)):
            curvature = information[j, j]
            if curvature <= 0:
                continue
            pull = slope[j] + curvature * params[j]
            best = (pull - min(max(pull, -penalties[j]), penalties[j])) / curvature
            change = best - params[j]
            if change != 0:
                params[j] = best
                for k in range(len(params)):
                    slope[k] -= information[j, k] * change
                largest = max(largest, curvature * change * change)
        if largest < 1e-20:
            break
