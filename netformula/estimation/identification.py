"""Name the terms that the data cannot estimate: constant, collinear and separating ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import EstimationError, listing
from .newton import (
    Array,
    Evaluation,
    Maximum,
    Objective,
    evaluate,
    evaluate_start,
    maximize,
    newton_step,
    rounding_error,
    standardized,
)

# The share of a column's variance that the others must leave unexplained.
_COLLINEAR = 1e-11
# The share of its information below which a direction may be running off to infinity.
_COLLAPSED = 1e-6


def constant_terms(information: Array, magnitudes: ArrayLike = 0.0) -> NDArray[np.bool_]:
    """Which columns do not vary.

    ``magnitudes`` is what the diagonal would be without centring. With it, a variance that is
    only rounding error counts as none.
    """
    return np.diag(information) <= 1e-28 * np.asarray(magnitudes)


def dependencies(information: Array) -> dict[int, list[int]]:
    """Each column that earlier ones determine, with those columns (none if it is constant)."""
    matrix, _ = standardized(information)
    # The inverse of the kept columns' Cholesky factor, which grows by a row for each.
    root = np.zeros_like(matrix)
    found = {}
    for column in range(len(matrix)):
        earlier = root[:column, :column]
        projection = earlier @ matrix[column, :column]
        weights, residual = projection @ earlier, matrix[column, column] - projection @ projection
        # Large weights magnify the rounding error in what is left of the column.
        if residual > max(_COLLINEAR, 1e-14 * weights @ weights):
            root[column, : column + 1] = np.append(-weights, 1) / np.sqrt(residual)
        else:
            found[column] = np.flatnonzero(np.abs(weights) > 1e-5).tolist()
    return found


def require_identified(
    information: Array,
    names: Sequence[str],
    *,
    magnitudes: ArrayLike = 0.0,
    where: str = "in these data",
) -> None:
    """Refuse constant and collinear terms. ``where`` ends the phrase "does not vary ..."."""
    constant = [names[int(k)] for k in np.flatnonzero(constant_terms(information, magnitudes))]
    if constant:
        verb, pronoun = ("does", "it") if len(constant) == 1 else ("do", "them")
        raise EstimationError(
            f"{listing(constant)} {verb} not vary {where}, so no coefficient can be estimated "
            f"for {pronoun}. Remove {pronoun} from the formula."
        )
    if found := dependencies(information):
        relations = [
            f"{names[column]} is determined by {listing(names[k] for k in others)}"
            for column, others in found.items()
        ]
        more = f"; and {len(found) - 5} more" if len(found) > 5 else ""
        raise EstimationError(
            f"Some terms are collinear, so their effects cannot be told apart: "
            f"{'; '.join(relations[:5])}{more}. Only {len(names) - len(found)} of the "
            f"{len(names)} coefficients are identified. Remove one term of each group."
        )


def separating_direction(objective: Objective, end: Maximum, reference: Array) -> Array | None:
    """A direction, over few terms, in which a concave objective rises for ever; or None.

    ``end`` is where ``maximize`` stopped, and ``reference`` the information at a harmless point
    such as zero. On the way to infinity the information collapses. Where it has not, the answer
    costs no evaluation; where it has, the objective is probed far along the collapsed direction.
    """
    matrix, scale = standardized(reference)
    spreads, axes = np.linalg.eigh(matrix)
    whiten = axes / np.sqrt(np.maximum(spreads, 1e-14)) / scale[:, None]
    shares, axes = np.linalg.eigh(whiten.T @ end.information @ whiten)
    collapsed = whiten @ axes[:, shares < _COLLAPSED]
    if not collapsed.size:
        return None

    sizes = np.maximum(np.abs(end.params), 1 / scale)

    def endless(direction: Array) -> bool:
        if not direction.any():
            return False
        stride = direction / np.abs(direction / sizes).max()
        for reach in (1000.0, 30.0, 1.0):
            far = evaluate(objective, end.params + reach * stride)
            if far is not None:
                return far[0] >= end.value - 1e-6 - reach * rounding_error(end.value)
        return False

    # At a finite maximum the next step is negligible. One that would still move the coefficients,
    # for no gain, points to infinity. Failing that, as rounding may have wiped out the gradient,
    # try the path so far within the collapsed directions.
    direction = newton_step(end.information, end.gradient)
    drifting = direction @ end.gradient < 1e-9 and np.abs(direction / sizes).max() > 1e-3
    if not drifting and not endless(direction):
        direction = collapsed @ (collapsed.T @ reference @ end.params)
        if not endless(direction):
            return None
    parts = np.abs(direction / sizes)
    direction[parts < 1e-9 * parts.max()] = 0.0
    terms = [k for k in np.argsort(np.abs(direction * scale)) if direction[k]]
    alone = [k for k in terms if endless(direction * (np.arange(len(scale)) == k))]
    if alone:
        return direction * np.isin(np.arange(len(scale)), alone)
    for term in terms:
        without = direction * (np.arange(len(scale)) != term)
        if endless(without):
            direction = without
    return direction


def require_finite_maximum(
    objective: Objective, end: Maximum, reference: Array, names: Sequence[str]
) -> None:
    """Refuse complete and quasi-complete separation, naming the terms."""
    direction = separating_direction(objective, end, reference)
    if direction is not None:
        limits = [
            f"{names[int(k)]} (to {'+' if direction[k] > 0 else '-'}inf)"
            for k in np.flatnonzero(direction)
        ]
        raise EstimationError(
            f"There is no finite estimate, because of separation: the likelihood keeps rising "
            f"with the coefficients of {listing(limits)}, which predict some outcomes perfectly. "
            "Remove such a term, merge rare categories, or use more data.",
            partial=end,
        )


def finite_maximum(
    objective: Objective,
    start: Array,
    reference: Array,
    names: Sequence[str],
    at_start: Evaluation | None = None,
) -> Maximum:
    """``maximize`` from any start, with separation refused. The terms must be identified."""
    at_start = at_start or evaluate_start(objective, start)
    try:
        end = maximize(objective, start, at_start=at_start)
    except EstimationError as error:
        require_finite_maximum(objective, error.partial, reference, names)
        raise
    require_finite_maximum(objective, end, reference, names)
    return end


def checked_maximum(
    objective: Objective,
    names: Sequence[str],
    start: ArrayLike | None = None,
    *,
    magnitudes: ArrayLike = 0.0,
    where: str = "in these data",
) -> Maximum:
    """The finite, unique maximum of a concave log-likelihood, or an error that names the terms.

    ``start`` (zero by default) must be a point where no outcome is all but certain.
    """
    origin = np.zeros(len(names)) if start is None else np.array(start, dtype=float)
    first = evaluate_start(objective, origin)
    require_identified(first[2], names, magnitudes=magnitudes, where=where)
    return finite_maximum(objective, origin, first[2], names, first)
