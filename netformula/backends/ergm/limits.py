"""Coefficients that need no search: infinite ones, and those that a constraint makes idle."""

from collections.abc import Sequence

import numpy as np

from netformula.backends.ergm.evaluation import stack
from netformula.backends.ergm.mixing import varies
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.sampler.ensemble import Ensemble
from netformula.errors import EstimationError, listing


def with_extremes(
    parts: Sequence[Part], theta: np.ndarray, free: np.ndarray, names: Sequence[str]
) -> np.ndarray:
    """Theta, with the limit of each dependent coefficient whose statistic is at a bound."""
    least = free & parts[0].dependent_coefficients & parts[0].linear
    most = least.copy()
    for part in parts:
        lower, upper = stack(part.statistics, "lower"), stack(part.statistics, "upper")
        values = part.observed_values(theta)
        at_lower, at_upper = (
            (lower == upper) | (np.isclose(values, bound, rtol=1e-12) & part.is_complete)
            for bound in (lower, upper)
        )
        jacobian = part.jacobian(theta).T
        least &= np.all((jacobian == 0) | np.where(jacobian > 0, at_lower, at_upper), axis=1)
        most &= np.all((jacobian == 0) | np.where(jacobian > 0, at_upper, at_lower), axis=1)
    if (least & most).any():
        raise EstimationError(
            f"{listing(np.array(names)[least & most])} never varies: no network on these nodes has "
            "another value, so there is no coefficient to estimate. Remove it from the formula."
        )
    return np.where(least, -np.inf, np.where(most, np.inf, theta))


def held_by_constraints(ensemble: Ensemble, theta: np.ndarray) -> np.ndarray:
    """Which coefficients' statistics stay at their observed value while the chains move."""
    sample = ensemble.draw(theta, 100, spacing=2)
    observed = np.broadcast_to(sample.given[:1, :1], (len(sample.free), 1, len(theta)))
    return ~varies(np.hstack([sample.free, observed])) & ~ensemble.parts[0].shapes
