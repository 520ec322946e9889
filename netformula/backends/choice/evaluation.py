"""Judge and draw choices, given each row's probability."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...estimation.conditional_logit import ChoiceSets
from ...estimation.newton import Array


def score(sets: ChoiceSets, probabilities: Array, llf: float) -> pd.Series:
    """Mean relative rank, accuracy and log-likelihood. Tied alternatives share their ranks.

    A set of one alternative holds no choice, and is left out of the rank and the accuracy.
    """
    real = sets.sizes > 1
    above, rivals = (pd.Series(counts[real]) for counts in sets.standing(probabilities))
    return pd.Series(
        {
            "mean_relative_rank": ((above + rivals / 2) / (sets.sizes[real] - 1)).mean(),
            "accuracy": ((above == 0) / (rivals + 1)).mean(),
            "log_likelihood": llf,
        }
    )


def draw(sets: ChoiceSets, probabilities: Array, rng: np.random.Generator) -> NDArray[np.int64]:
    """A 0/1 column with one row of each set drawn: the winner of a race of exponential times."""
    speeds = probabilities / rng.exponential(size=len(probabilities))
    winners = pd.Series(speeds).groupby(np.repeat(np.arange(len(sets.sizes)), sets.sizes)).idxmax()
    return np.bincount(winners, minlength=len(probabilities))
