"""How often a chain proposes an absent tie: its weight, times a rate for its kind of dyad.

Any rates give the right distribution. The best propose a tie about as often as it would be
accepted, so a chain learns them from the dyads that it weighs, over windows that double in length.
"""

import numpy as np

from netformula.backends.ergm.structs import Floats, Struct
from netformula.compilation import helper

# A dyad's kind is its number of two-paths, up to MOST_PATHS, and more if it would return a tie.
FAR, MOST_PATHS = 0, 7
RETURNING = MOST_PATHS + 1
FIRST_WINDOW = 256
_LEAST_RATE, _ALWAYS = 0.01, 1e100
_NEAR_MARGIN = 1.3  # their odds vary more, and the likeliest mix slowest


class Rates(Struct, forward=True):
    by_kind: Floats
    # Sums over the dyads of each kind, in proportion to their chance of a tie.
    accepted: Floats
    weights: Floats
    window: int
    seen: int


def first_rates() -> Rates:
    by_kind = np.full(2 * RETURNING, _ALWAYS)
    by_kind[FAR] = 1.0
    accepted, weights = np.zeros((2, len(by_kind)))
    return Rates(by_kind=by_kind, accepted=accepted, weights=weights, window=FIRST_WINDOW, seen=0)


@helper
def tally(r: Rates, kind: int, share: float, acceptable: float, weight: float) -> None:
    r.accepted[kind] += share * acceptable
    r.weights[kind] += share * weight
    r.seen += 1


@helper
def learn(r: Rates) -> None:
    """After each sweep."""
    r.seen += 1
    if r.seen < r.window:
        return
    for kind in range(len(r.by_kind)):
        if r.accepted[kind] > 0 and r.weights[kind] > 0:
            margin = 1.0 if kind == FAR else _NEAR_MARGIN
            r.by_kind[kind] = max(margin * r.accepted[kind] / r.weights[kind], _LEAST_RATE)
        else:  # a rate that shows nothing may be why
            r.by_kind[kind] = max(r.by_kind[kind], 1.0 if kind == FAR else _ALWAYS)
        r.accepted[kind] = r.weights[kind] = 0.0
    r.window, r.seen = 2 * r.seen, 0
