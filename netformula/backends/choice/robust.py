"""The worst case of a choice model, for `nf.robust`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...data.ids import collect_ids
from ...errors import NetformulaError
from ...estimation.multipliers import checked_multipliers, multipliers
from ...estimation.newton import Array
from ...estimation.worst_case import ExactSurface, Mask, Problem

if TYPE_CHECKING:
    from .model import ChoiceModel


def problem(model: ChoiceModel, by_actor: Any) -> Problem:
    if model.context is not None:
        raise NetformulaError(
            "nf.robust does not take context effects: an error in one alternative also moves the "
            "set's means, and so every coefficient, which gives the worst case another form. Use "
            "the plain model, without context=."
        )
    if model.draws is not None:
        raise NetformulaError(
            "nf.robust needs one table of choices, but this model pools several draws, each with a "
            "worst case of its own. Use the rows of one draw, without draws=."
        )
    multiplier = None if by_actor is None else _multiplier(model, by_actor)
    fit = partial(ChoiceSurface, model, multiplier)
    return Problem(model.features, model.features, fit, ("cluster", "unidentified"), multiplier)


def _multiplier(model: ChoiceModel, by_actor: Any) -> Array:
    if isinstance(by_actor, str):
        return checked_multipliers(model.per_choice(by_actor))
    column = getattr(getattr(by_actor, "index", None), "name", None) or "chooser"
    if isinstance(by_actor, Mapping | pd.Series) and column not in model.table:
        raise NetformulaError(
            f"by_actor is by chooser, but the table has no column {column!r} that says who chose. "
            "Add it, or put the multipliers in a column and pass its name."
        )
    choosers = model.per_choice(column) if column in model.table else []
    return multipliers(by_actor, choosers, collect_ids([choosers], "choice table"))


class ChoiceSurface(ExactSurface):
    def __init__(
        self, model: ChoiceModel, multiplier: Array | None, seed: int, **options: Any
    ) -> None:
        nominal, cluster = model.fit(seed, **options), options.get("cluster")
        clusters = None if cluster is None else model.per_choice(cluster)
        super().__init__(nominal, model.sets, multiplier, clusters)
        self._sets = model.sets

    def spread(self) -> tuple[Array, str]:
        sets = self._sets
        centred = sets.features - np.repeat(sets.set_means(), sets.sizes, axis=0)
        variances = np.repeat(1 / sets.sizes, sets.sizes) @ centred**2 / len(sets.sizes)
        return np.sqrt(variances[self.free]), "within the choice sets"

    def magnitude(self) -> tuple[Array, str]:
        chosen = self._sets.features[self._sets.chosen]
        return np.abs(chosen).mean(axis=0)[self.free], "mean absolute value over the chosen rows"

    def _columns(self) -> Mask:
        return self.free
