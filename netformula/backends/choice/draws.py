"""Pool the fits to several draws of the same choices, by Rubin's rules."""

from collections.abc import Sequence

import numpy as np

from ...errors import EstimationError
from .context import LogitFit


def pool(fits: Sequence[LogitFit]) -> LogitFit:
    """The mean estimate. Its covariance is the mean one, plus (1 + 1/m) times that between draws.

    Each log-likelihood is the mean over the draws.
    """
    first, count = fits[0], len(fits)
    if count == 1:
        return first
    if any((fit.free != first.free).any() for fit in fits):
        raise EstimationError(
            "The draws do not all identify the same coefficients. Use fewer terms or more choices."
        )
    estimates = np.array([fit.params for fit in fits])
    within = np.mean([fit.covariance for fit in fits], axis=0)
    llf, llnull, llf_plain = np.mean([(f.llf, f.llnull, f.llf_plain) for f in fits], axis=0)
    return first._replace(
        params=estimates.mean(axis=0),
        covariance=within + (1 + 1 / count) * np.cov(estimates.T),
        llf=llf,
        llnull=llnull,
        llf_plain=llf_plain,
    )
