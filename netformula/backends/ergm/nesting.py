"""Whether one random graph model is a special case of another, whatever their names say."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from netformula.backends.ergm.dyad_classes import random_pairs
from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.part import Part

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM

_PROBES = 2_000  # ties, and as many random dyads, of each network
_LARGE = 1e3  # stands for an infinite coefficient


def reproduces(large: ERGM, small: ERGM, theta: np.ndarray) -> bool:
    """Whether the large model has coefficients that give dyads the small one's log-odds at theta.

    Names do not show what ``Offset`` fixes, nor the ``offset`` and ``subset`` of ``N``.
    """
    theta = np.clip(theta, -_LARGE, _LARGE)
    known = dict(zip(small.exog_names, theta, strict=True))
    own = np.array([known.get(*pair) for pair in zip(large.exog_names, large.start, strict=True)])
    own[large.offsets] = large.offset
    slopes, gaps = [], []
    for part, other in zip(large.parts, small.parts, strict=True):
        dyads = _probes(part)
        changes, log_odds = _log_odds(part, own, dyads)
        slopes.append(changes @ part.jacobian(own)[:, ~large.offsets])
        gaps.append(_log_odds(other, theta, dyads)[1] - log_odds)
    slope, gap = np.vstack(slopes), np.concatenate(gaps)
    slope /= np.maximum(np.abs(slope).max(axis=0), 1e-300)
    left = gap - slope @ np.linalg.lstsq(slope, gap)[0]
    return bool(np.abs(left).max() <= 1e-6 * (1 + np.abs(gap).max()))


def _log_odds(part: Part, theta: np.ndarray, dyads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dyads' change statistics, and their log-odds."""
    changes = Evaluator(part.statistics, part.network, theta).changes(dyads)
    return changes, changes @ np.clip(part.eta(theta), -_LARGE, _LARGE)


def _probes(part: Part) -> np.ndarray:
    network, rng = part.network, np.random.default_rng(0)
    pairs = random_pairs(network, min(_PROBES, 4 * network.n_dyads), rng)
    ties = rng.permutation(network.ties)[:_PROBES]
    return np.vstack([ties, pairs if network.directed else np.sort(pairs)])
