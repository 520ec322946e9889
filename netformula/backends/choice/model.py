"""`nf.choice`: a formula and a long table become a model."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...errors import DataError, NetformulaError, listing, require_choice
from ...estimation.arguments import require_count, require_positive
from ...estimation.conditional_logit import ChoiceSets
from ...estimation.seeds import Seed, resolve_seed
from ...estimation.worst_case import Problem
from ...formula import Scope
from ...results.summaries import model_html
from ...storage import Code, Variables
from . import limits, robust
from .context import Logit, Scales, checked_context_features
from .decomposed import fit_decomposed
from .design import Design
from .path import RegularizationPath
from .results import ChoiceResults, DecomposedResults, LogitResults, PooledResults
from .specification import Prepared, Specification, features_of
from .table import LongTable


def choice(
    formula: str,
    table: pd.DataFrame,
    choice_id: Hashable = "choice_id",
    context: str | None = None,
    *,
    context_features: str | Sequence[str] | None = None,
    draws: Hashable | None = None,
) -> "ChoiceModel":
    """A logit model of which alternative is chosen from each set.

    Parameters
    ----------
    formula
        A patsy formula, such as ``"chosen ~ price + C(brand)"``. There is no intercept, and
        ``offset(x)`` has the coefficient 1.
    table
        A row for each alternative of each set.
    choice_id
        The column that says which set a row belongs to.
    context
        "linear" lets every coefficient move with the set's mean of every feature. "decomposed" is
        a mixture in which each component moves with the mean of one.
    context_features
        The features or other columns whose set means are the context. By default, all features.
    draws
        The column that numbers several draws of the same choices, as made by
        ``nf.triadic_closures(events, draws=...)``. Their fits are pooled by Rubin's rules.
    """
    variables = Scope.of_caller().variables
    return ChoiceModel(formula, table, choice_id, context, context_features, draws, variables)


class ChoiceModel:
    """A checked choice model, made by `nf.choice`. ``sets`` is its plain or linear likelihood."""

    def __init__(
        self,
        formula: str,
        table: pd.DataFrame,
        choice_id: Hashable,
        context: str | None,
        context_features: str | Sequence[str] | None,
        draws: Hashable | None,
        variables: Mapping[str, Any],
        trusted: bool = True,
    ) -> None:
        require_choice("context", context, [None, "linear", "decomposed"])
        long = LongTable(table, choice_id, draws)
        if draws is not None and (long.n_draws < 2 or context == "decomposed"):
            raise NetformulaError(
                "draws= needs at least two draws, and a plain or linear context model: the "
                "components of decomposed fits to different draws do not correspond."
            )
        design = Design(formula, long, variables, trusted)
        self.formula, self.context, self.draws = str(formula), context, draws
        self.features = features_of(design)
        self.context_features = checked_context_features(
            context, context_features, self.features, long.frame.columns
        )
        width, depth = len(self.features), len(self.context_features)
        size = (2 * width + 1) * depth - 1 if context == "decomposed" else width * (1 + depth)
        limits.require_size(size, len(long.ids), "choices", limits.FEWER_MEANS)
        self.specification = Specification(design, choice_id, draws, context, self.context_features)
        self.exog_names, self.endog_names = self.specification.names, design.response
        self._data = self.specification.prepare(long)
        self.sets = self._data.sets
        _require_variation(self.sets, self.features, choice_id)

    def worst_case(self, by_actor: Any = None) -> Problem:
        """What `nf.robust` needs of this model."""
        return robust.problem(self, by_actor)

    def to_state(self) -> dict[str, Any]:
        design = self.specification.design
        return {
            "formula": Code(self.formula) if design.has_code else self.formula,
            "table": self._data.table.frame,
            "choice_id": self.specification.choice_id,
            "context": self.context,
            "context_features": self.context_features or None,
            "draws": self.draws,
            "variables": Variables(design.variables),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state, trusted=isinstance(state["formula"], Code))

    @property
    def table(self) -> pd.DataFrame:
        return self._data.table.frame.copy()

    @property
    def n_choices(self) -> int:
        return self._data.table.n_choices

    def fit(
        self,
        seed: Seed = None,
        *,
        cluster: Hashable | None = None,
        unidentified: str = "raise",
        starts: int | None = None,
        prior_sd: float | None = None,
    ) -> ChoiceResults:
        """Estimate the model.

        Parameters
        ----------
        seed
            For the decomposed model's starting values. The other fits are exact.
        cluster
            A column, such as "chooser", within whose values the choices may be dependent.
        unidentified
            "drop" fixes at zero the coefficients that `identification` lists, and counts the
            degrees of freedom by rank.
        starts, prior_sd
            For the decomposed model: how many starts (4), and the standard deviation of the normal
            prior that keeps its standardised coefficients finite (10).
        """
        require_choice("unidentified", unidentified, ["raise", "drop"])
        seed = resolve_seed(seed)
        clusters = None if cluster is None else self.per_choice(cluster).to_numpy()
        if self.context == "decomposed":
            if unidentified == "drop":
                raise NetformulaError(
                    "The decomposed model cannot drop coefficients: use context_features= instead."
                )
            starts = 4 if starts is None else starts
            prior_sd = 10.0 if prior_sd is None else prior_sd
            require_count("starts", starts)
            require_positive("prior_sd", prior_sd)
            mixture = fit_decomposed(
                self.sets,
                self.features,
                self.context_features,
                rng=np.random.default_rng(seed),
                starts=starts,
                prior_sd=prior_sd,
                clusters=clusters,
            )
            settings = {"cluster": cluster, "starts": starts, "prior_sd": prior_sd}
            return DecomposedResults(self, mixture, settings, seed)
        if starts is not None or prior_sd is not None:
            raise NetformulaError('starts and prior_sd apply only to context="decomposed".')
        fits = [
            self._logit(sets).fit(unidentified == "drop", labels)
            for sets, labels in self._each_draw(clusters)
        ]
        settings = {"cluster": cluster, "unidentified": unidentified}
        if self.draws is None:
            return LogitResults(self, fits[0], settings)
        return PooledResults(self, fits, settings)

    def identification(self) -> pd.DataFrame:
        """For each coefficient, whether the data identify it, and if not, why.

        The decomposed model is identified only if each of its components is, and the table covers
        those. With several draws it describes the first.
        """
        sets = self._each_draw(None)[0][0]
        if self.context != "decomposed":
            return self._logit(sets).identification()
        tables = [
            Logit(component, self.features, [mean])
            .identification()
            .add_prefix(f"[{mean}] ", axis=0)
            for component, mean in zip(sets.by_context(), self.context_features, strict=True)
        ]
        return pd.concat(tables)

    def regularization_path(
        self,
        penalties: ArrayLike | None = None,
        *,
        holdout: float = 0.2,
        time: Hashable | None = None,
        ridge: float = 0.0,
    ) -> RegularizationPath:
        """Fit the linear context logit under a falling L1 penalty on A.

        The last ``holdout`` share of the choices, in the order of the column ``time`` or else of
        the sets, picks the best penalty. ``ridge`` adds that multiple of the sum of all squared
        standardised coefficients to the objective.
        """
        if self.context != "linear" or self.draws is not None:
            raise NetformulaError(
                'The path is of the linear context effects: use context="linear", on one draw.'
            )
        return RegularizationPath(
            self.sets,
            self.features,
            self.context_features,
            self.scales(),
            self._data.table.time_order(time),
            holdout,
            penalties,
            ridge,
        )

    def predict(self, params: Any, table: pd.DataFrame | None = None) -> pd.Series:
        """Each row's probability, at coefficients given in order or by name."""
        return self.specification.predict(params, self._prepared(table, observed=False))

    def score(self, params: Any, table: pd.DataFrame | None = None) -> pd.Series:
        """The mean relative rank, the accuracy and the log-likelihood of the observed choices."""
        return self.specification.score(params, self._prepared(table, observed=True))

    def simulate(
        self, params: Any, seed: Seed = None, table: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """The table with its choices drawn afresh. Context effects left out are zero."""
        return self.specification.simulate(params, self._prepared(table, observed=False), seed)

    def per_choice(self, column: Hashable) -> pd.Series:
        """The value for each set, in the order of ``sets``, of a column such as the chooser."""
        return self._data.table.per_set(column)

    def scales(self) -> Scales:
        """What standardises the features and the context."""
        return Scales.of(self.sets.features, self._data.context_columns)

    def _repr_html_(self) -> str:
        facts = {"Choices": f"{self.n_choices:,}", "Context effects": self.context or "none"}
        return model_html("Choice model", self, facts)

    def __repr__(self) -> str:
        context = f", {self.context} context effects" if self.context else ""
        return f"<Choice model: {self.formula} ({self.n_choices:,} choices{context})>"

    def _prepared(self, table: pd.DataFrame | None, observed: bool) -> Prepared:
        if table is None:
            return self._data
        return self.specification.prepare(self.specification.read(table), observed)

    def _logit(self, sets: ChoiceSets) -> Logit:
        return Logit(sets, self.features, self.context_features)

    def _each_draw(self, clusters: Any) -> list[tuple[ChoiceSets, Any]]:
        if self.draws is None:
            return [(self.sets, clusters)]
        parts = np.arange(len(self.sets.sizes)).reshape(-1, self.n_choices)
        return [(self.sets.subset(p), None if clusters is None else clusters[p]) for p in parts]


def _require_variation(sets: ChoiceSets, features: list[str], choice_id: Hashable) -> None:
    if sets.sizes.max() == 1:
        raise DataError(
            "Every choice set has a single row. The table must be long, with a row for each "
            f"alternative, and the rows of one choice must share their {choice_id!r}."
        )
    # A feature that varies nearly always does so in the first sets.
    for bounds in (sets.bounds[:100], sets.bounds):
        changes = np.diff(sets.features[: bounds[-1]], axis=0) != 0
        changes[bounds[1:-1] - 1] = False
        if (varies := changes.any(axis=0)).all():
            return
    constant = [name for name, seen in zip(features, varies, strict=True) if not seen]
    raise DataError(
        f"{listing(constant)}: constant within every choice set, so it cancels from the "
        "probabilities and has no coefficient. Remove it, or let it change the coefficient of "
        "a feature that varies: through an interaction (a:b), or context_features=."
    )
