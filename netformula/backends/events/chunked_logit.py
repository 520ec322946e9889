"""The conditional logit on listed sets, a chunk at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...estimation.conditional_logit import ChoiceSets
from ...estimation.conditional_logit.spells import sums_by
from ...estimation.newton import Array, Evaluation, added
from .design import Design
from .listed_sets import listed_sets
from .shelf import Shelf


class Part(NamedTuple):
    events: slice
    sets: ChoiceSets
    senders: np.ndarray


class ChunkedLogit:
    """The interface of ``ConditionalLogit`` over sets that need not fit in memory together."""

    def __init__(self, parts: Iterable[Part], n_actors: int) -> None:
        self.parts, self.n_actors = parts, n_actors

    @classmethod
    def of(cls, design: Design, controls: int | None, seed: int) -> "ChunkedLogit":
        shelf: Shelf[Part] = Shelf()
        for listed in listed_sets(design, controls, seed):
            part = Part(
                listed.events, listed.choice_sets(design), listed.at.sender.astype(np.int32)
            )
            n_bytes = part.sets.features.nbytes + 12 * len(part.senders) + 56 * len(listed.chosen)
            shelf.append(part, n_bytes)
        return cls(shelf, design.events.n_actors)

    def __call__(self, theta: Array) -> Evaluation:
        return added(part.sets(theta) for part in self.parts)

    def scores(self, theta: Array) -> Array:
        return np.concatenate([part.sets.scores(theta) for part in self.parts])

    def worst_case(self, theta: Array, r: float, multiplier: Array | float = 1.0) -> Evaluation:
        return added(p.sets.worst_case(theta, r, _of_part(multiplier, p)) for p in self.parts)

    def worst_case_scores(self, theta: Array, r: float, multiplier: Array | float = 1.0) -> Array:
        scores = [p.sets.worst_case_scores(theta, r, _of_part(multiplier, p)) for p in self.parts]
        return np.concatenate(scores)

    def sender_scores(self, theta: Array, senders: np.ndarray) -> Array:
        """Each sender's observed less expected centred columns."""
        total = np.zeros((self.n_actors, len(theta)))
        for _, sets, row_senders in self.parts:
            residuals = -sets.probabilities(theta)
            means = np.add.reduceat(-residuals[:, None] * sets.features, sets.bounds[:-1])
            residuals[sets.chosen] += 1
            centred = sets.features - np.repeat(means, sets.sizes, axis=0)
            total += sums_by(row_senders, residuals[:, None] * centred, self.n_actors)
        return total


def _of_part(multiplier: Array | float, part: Part) -> Array | float:
    return np.asarray(multiplier)[part.events] if np.ndim(multiplier) else multiplier
