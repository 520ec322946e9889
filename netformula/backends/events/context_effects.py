"""Linear context effects in the choice of a receiver: each term times each whole-set mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import DataError, FormulaError
from ...estimation.progress import progress
from ..choice.context import checked_context_features, effect_names
from . import limits
from .candidates import Candidates
from .columns import MAX_COLUMNS
from .risk_sets import RiskSet
from .statistic import Statistic, columns_at, of_moment
from .timeline import Timeline

# Values of statistics, at some 50 ns each.
MAX_VALUES = 10**10


class LinearContext:
    """``columns`` are the products, for whatever lists or simulates sets. A fit needs only `means`.

    The mean is always that of the whole set. A sample's would include the event itself, and its
    error would pull the effects towards zero.
    """

    def __init__(self, features: Sequence[Statistic], wanted: Any, risk: RiskSet) -> None:
        self.features, self._risk = list(features), risk
        self.feature_names = [feature.name for feature in features]
        if not features:
            raise FormulaError("Context effects need a term that is not an offset.")
        self.names = checked_context_features("linear", wanted, self.feature_names)
        self.positions = [self.feature_names.index(name) for name in self.names]
        if len(features) * (1 + len(self.names)) > MAX_COLUMNS:
            raise FormulaError(
                f"With context effects the model has more than {MAX_COLUMNS:,} coefficients. Name "
                "the few terms whose means matter with context_features=."
            )
        means = [self._mean(k) for k in range(len(self.names))]
        products = [feature * mean for feature in features for mean in means]
        names = effect_names(self.feature_names, self.names)
        self.columns = [column.named(name) for column, name in zip(products, names, strict=True)]

    def means(self, at: Candidates) -> np.ndarray:
        """A row for each moment from the candidates' first to their last."""
        if at.whole_sets:
            if self not in at.known:
                at.known[self] = self._of_whole_sets(at)
            return at.known[self]
        if self not in at.timeline.cache:
            at.timeline.cache[self] = self._of_moments(at.timeline)
        return at.timeline.cache[self][at.moment[0] : at.moment[-1] + 1]

    def require_affordable(self, n_rows: int) -> None:
        if n_rows * len(self.names) > MAX_VALUES:
            raise DataError(
                f"Context effects need the means of the whole sets even when the non-events are "
                f"sampled: {n_rows * len(self.names):.0e} values, and the limit is "
                f'{MAX_VALUES:.0e}. Use fewer context_features, or risk_set="active".'
            )

    def _mean(self, k: int) -> Statistic:
        from_history = self.features[self.positions[k]].from_history
        return of_moment(lambda at: self.means(at)[at.moment - at.moment[0], k], from_history)

    def _of_whole_sets(self, at: Candidates) -> np.ndarray:
        sets = at.moment - at.moment[0]
        sums = [np.bincount(sets, columns_at([self.features[k]], at)[:, 0]) for k in self.positions]
        return np.column_stack(sums) / np.maximum(np.bincount(sets), 1)[:, None]

    def _of_moments(self, timeline: Timeline) -> np.ndarray:
        moments = np.arange(len(timeline))
        parts = limits.chunks(moments, self._risk.sizes(timeline, moments), len(self.names))
        means = []
        for part in progress(parts, "Set means", unit="chunk"):
            moment, senders, receivers = self._risk.listed(timeline, part)
            at = Candidates(timeline, moment, senders, receivers, whole_sets=True)
            means.append(self._of_whole_sets(at))
        return np.vstack(means)
