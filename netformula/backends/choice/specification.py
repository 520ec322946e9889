"""What a choice model does with any table: make its sets, and give their probabilities."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...data.columns import as_numbers
from ...errors import DataError, FormulaError
from ...estimation.arguments import coefficient_vector
from ...estimation.conditional_logit import ChoiceSets
from ...estimation.newton import Array
from ...estimation.seeds import Seed, generator
from . import evaluation
from .context import effect_names, set_means
from .decomposed import component_names
from .design import Design
from .mixture import Mixture
from .table import WHAT, LongTable


class Prepared(NamedTuple):
    """A table and its sets. ``context_columns`` are the columns whose set means are the context."""

    table: LongTable
    sets: ChoiceSets
    context_columns: Array


@dataclass(frozen=True)
class Specification:
    """A choice model without its data."""

    design: Design
    choice_id: Hashable
    draws: Hashable | None
    context: str | None
    context_features: Sequence[str]

    @property
    def features(self) -> list[str]:
        return features_of(self.design)

    @property
    def names(self) -> list[str]:
        if self.context == "decomposed":
            return component_names(self.features, self.context_features)
        return self.features + effect_names(self.features, self.context_features)

    def read(self, table: Any) -> LongTable:
        """Another table than the model's own, which need not come in several draws."""
        has_draws = isinstance(table, pd.DataFrame) and self.draws in table.columns
        return LongTable(table, self.choice_id, self.draws if has_draws else None)

    def prepare(self, table: LongTable, observed: bool = True) -> Prepared:
        """The table's sets. Unless ``observed``, it need not say what was chosen."""
        chosen = table.chosen_rows(self.design.answers(table)) if observed else ()
        matrix, names = self.design.matrix(table), self.design.names
        extra = [name for name in self.context_features if name not in names]
        if extra:
            matrix = np.column_stack([matrix, *(as_numbers(table.column(n), WHAT) for n in extra)])
            names = names + extra
        _require_finite(matrix, names, table)
        if (np.diff(table.codes) < 0).any():
            matrix = matrix[table.order]

        def columns(wanted: Sequence[str]) -> Array:
            if list(wanted) == names:
                return np.ascontiguousarray(matrix)
            if not wanted:
                return np.empty((len(matrix), 0))
            return matrix.take([names.index(name) for name in wanted], axis=1)

        features = columns(self.features)
        same = list(self.context_features) == self.features
        context_columns = features if same else columns(self.context_features)
        offsets = [name for name in self.design.names if name not in self.features]
        sets = ChoiceSets(
            features,
            table.bounds,
            chosen,
            offset=columns(offsets).sum(axis=1) if offsets else None,
            context=set_means(context_columns, table.bounds),
        )
        return Prepared(table, sets, context_columns)

    def predict(self, params: Any, data: Prepared) -> pd.Series:
        probabilities = self._likelihood(data).probabilities(self._vector(params))
        return data.table.in_table_order(probabilities, "probability")

    def score(self, params: Any, data: Prepared) -> pd.Series:
        likelihood, vector = self._likelihood(data), self._vector(params)
        llf = likelihood.log_probabilities(vector).sum() / data.table.n_draws
        return evaluation.score(data.sets, likelihood.probabilities(vector), llf)

    def simulate(self, params: Any, data: Prepared, seed: Seed) -> pd.DataFrame:
        probabilities = self._likelihood(data).probabilities(self._vector(params))
        drawn = evaluation.draw(data.sets, probabilities, generator(seed))
        name = self.design.response_column or "chosen"
        return data.table.frame.assign(**{name: data.table.in_table_order(drawn, name).to_numpy()})

    def _likelihood(self, data: Prepared) -> ChoiceSets | Mixture:
        return Mixture(data.sets) if self.context == "decomposed" else data.sets

    def _vector(self, params: Any) -> Array:
        linear = self.context == "linear"
        effects = effect_names(self.features, self.context_features) if linear else []
        return coefficient_vector(params, self.names, dict.fromkeys(effects, 0.0))


def features_of(design: Design) -> list[str]:
    """The columns that have a coefficient."""
    features = [name for name in design.names if not name.startswith("offset(")]
    if not features:
        raise FormulaError(f"{design.formula!r} needs a feature that is not an offset.")
    return features


def _require_finite(matrix: Array, names: list[str], table: LongTable) -> None:
    finite = np.isfinite(matrix)
    if not finite.all():
        column = int(finite.all(axis=0).argmin())
        raise DataError(
            f"{names[column]} is not a finite number in {table.cite(~finite[:, column])}. "
            "Correct the values; for the logarithm of a count that can be 0, use log1p()."
        )
