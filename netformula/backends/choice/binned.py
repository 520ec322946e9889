"""A check of linearity: the plain logit, fitted apart to sets of similar context."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from ...errors import EstimationError, NetformulaError
from ...estimation.conditional_logit import ChoiceSets
from ...estimation.newton import Array
from .context import Logit


def binned_coefficients(
    sets: ChoiceSets, features: Sequence[str], row: int, means: Array, fitted: Array, bins: int
) -> pd.DataFrame:
    """Coefficient ``row`` in each quantile bin of ``means``, beside the mean of ``fitted``.

    Sets with equal means stay together, so there may be fewer bins. Where a bin has no finite
    estimate, the coefficient is NaN.
    """
    if not isinstance(bins, Integral) or not 2 <= bins <= len(means):
        raise NetformulaError(
            f"bins must be a whole number from 2 to {len(means):,}, not {bins!r}."
        )
    edges = np.quantile(means, np.arange(1, bins) / bins)
    labels = np.searchsorted(edges, means)
    plain = sets.without_context()
    records = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        part = plain.subset(members)
        estimate = _estimate(part, features, row)
        records.append([means[members].mean(), len(part.chosen), *estimate, fitted[members].mean()])
    return pd.DataFrame(records, columns=["mean", "choices", "coef", "std err", "fitted"])


def _estimate(sets: ChoiceSets, features: Sequence[str], row: int) -> tuple[float, float]:
    try:
        fit = Logit(sets, features).fit(drop=True)
    except EstimationError:
        return np.nan, np.nan
    if not fit.free[row]:
        return np.nan, np.nan
    return fit.params[row], np.sqrt(fit.covariance[row, row])
