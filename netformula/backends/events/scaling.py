"""Standardise a statistic within each moment's set."""

import numpy as np

from . import limits
from .candidates import Candidates
from .risk_sets import RiskSet
from .spell_sets import SpellSets
from .statistic import Statistic, constant, finite, of_moment
from .timeline import Timeline

CURE = (
    'scaling="std" needs the whole risk set, even when the non-events are sampled. Use log1p() or '
    'scaling="prop" in its place, with controls=.'
)


def standardized(statistic: Statistic, risk: RiskSet) -> Statistic:
    """Less the set's mean, over its sample standard deviation; 0 where it is constant."""

    def line(at: Candidates) -> np.ndarray:
        """Each candidate's slope and intercept."""
        if at.whole_sets:
            if line not in at.known:
                sets = at.moment - at.moment[0]
                at.known[line] = _line_of_sets(statistic, at, sets)[:, sets]
            return at.known[line]
        if line not in at.timeline.cache:
            at.timeline.cache[line] = _line_of_moments(statistic, at.timeline, risk)
        return at.timeline.cache[line][:, at.moment]

    slope = of_moment(lambda at: line(at)[0], statistic.from_history)
    intercept = of_moment(lambda at: line(at)[1], statistic.from_history)
    return statistic * slope + intercept


def _line(means: np.ndarray, variances: np.ndarray, sizes: np.ndarray, noise: float) -> np.ndarray:
    varies = (variances > noise * means**2) & (variances > 1e-290) & (sizes > 1)
    slope = np.zeros(len(means))
    slope[varies] = np.sqrt((1 - 1 / sizes[varies]) / variances[varies])
    return np.stack([slope, -slope * means])


def _line_of_sets(statistic: Statistic, at: Candidates, sets: np.ndarray) -> np.ndarray:
    values, sizes = finite(statistic(at), statistic.name), np.maximum(np.bincount(sets), 1)
    means = np.bincount(sets, values) / sizes
    return _line(means, np.bincount(sets, (values - means[sets]) ** 2) / sizes, sizes, 1e-22)


def _line_of_moments(statistic: Statistic, timeline: Timeline, risk: RiskSet) -> np.ndarray:
    moments = np.arange(len(timeline))
    sizes, lines = risk.sizes(timeline, moments), []
    if risk.by_sender:
        limits.require_room("Standardising", 8 * sizes.sum(), limits.MAX_STORED_BYTES, CURE)
        for part in limits.chunks(moments, sizes):
            at = Candidates(timeline, *risk.listed(timeline, part), whole_sets=True)
            lines.append(_line_of_sets(statistic, at, at.moment - part[0]))
    else:
        spells = SpellSets([statistic, constant(0)], timeline, risk, CURE).computed()
        for batch in spells.batches(np.zeros(1)):
            means, variances = batch.means[:, 0], batch.variances()[:, 0]
            # A statistic that is far from zero was centred, so its rounding error is not larger.
            lines.append(_line(means, variances, sizes[batch.steps], 1e-13))
    return np.hstack(lines)
