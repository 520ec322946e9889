"""The results of a choice model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...errors import NetformulaError, listing
from ...estimation.conditional_logit import ChoiceSets
from ...estimation.seeds import Seed
from ...results.imputations import ImputationResults, pool
from .context import LogitFit
from .decomposed import MixtureFit
from .effects import ContextResults, describe_logit

if TYPE_CHECKING:
    from .model import ChoiceModel


class ChoiceResults(ContextResults):
    """A fitted choice model. Without a table, each method uses the one that was fitted."""

    observations = "Choices"

    def __init__(self, model: ChoiceModel, settings: Mapping[str, Any], **arguments: Any) -> None:
        sizes = model.sets.sizes
        facts = {"Alternatives": f"{sizes.mean():.1f} a set, from {sizes.min()} to {sizes.max():,}"}
        if (cluster := settings["cluster"]) is not None:
            count = model.per_choice(cluster).nunique()
            facts["Standard errors"] = f"clustered by {cluster} ({count:,} clusters)"
        super().__init__(model, nobs=model.n_choices, settings=settings, facts=facts, **arguments)
        self.features, self.context_features = model.features, model.context_features

    def predict(self, table: pd.DataFrame | None = None) -> pd.Series:
        """Each row's probability of being chosen from its set, with the table's index."""
        return self.model.predict(self.params, table)

    def score(self, table: pd.DataFrame | None = None) -> pd.Series:
        """The mean relative rank (0 is perfect, 0.5 chance), accuracy and log-likelihood."""
        return self.model.score(self.params, table)

    def simulate(self, seed: Seed = None, table: pd.DataFrame | None = None) -> pd.DataFrame:
        """The table with its choices drawn afresh from the fitted model."""
        return self.model.simulate(self.params, seed, table)

    def _sample(self) -> Mapping[str, Any]:
        return {"choice sets": self.model.sets.bounds, "choices": self.model.sets.chosen}

    @property
    def _is_one_logit(self) -> bool:
        return self.model.context != "decomposed" and self.model.draws is None

    @property
    def _has_ratio_test(self) -> bool:
        # Chi-squared is not the law of a mixture's likelihood ratio, nor of a mean over draws.
        return super()._has_ratio_test and self._is_one_logit and self.settings["cluster"] is None

    def _binnable_sets(self) -> ChoiceSets:
        if not self._is_one_logit:
            raise NetformulaError("Bins need a plain or linear context fit to a single draw.")
        return super()._binnable_sets()


class LogitResults(ChoiceResults):
    """A plain or linear context logit."""

    def __init__(self, model: ChoiceModel, fit: LogitFit, settings: Mapping[str, Any]) -> None:
        arguments = describe_logit(fit, model.exog_names, test=settings["cluster"] is None)
        super().__init__(model, settings, method="maximum likelihood", **arguments)
        self.title = "Linear context logit" if model.context else "Multinomial logit"

    def _extends(self, smaller: Any) -> bool:
        """A ratio test assumes that a name means the same in both."""
        if not set(smaller.params.index) <= set(self.params.index):
            return False
        mine, theirs = self.model.sets, smaller.model.sets
        features = pd.Index(self.features).get_indexer(smaller.features)
        means = pd.Index(self.context_features).get_indexer(smaller.context_features)
        return (
            np.array_equal(mine.offset, theirs.offset)
            and np.array_equal(mine.features[:, features], theirs.features)
            and np.array_equal(mine.context[:, means], theirs.context)
        )


class PooledResults(ChoiceResults, ImputationResults):
    """Logits on several draws, pooled by Rubin's rules. ``estimates`` has a row for each draw."""

    stored = ChoiceResults.stored + ImputationResults.stored  # type: ignore[assignment]

    def __init__(
        self, model: ChoiceModel, fits: Sequence[LogitFit], settings: Mapping[str, Any]
    ) -> None:
        each = [LogitResults(model, fit, settings) for fit in fits]
        pooled = pool(each)
        arguments = describe_logit(fits[0], model.exog_names, test=False)
        llfs = pd.Series([fit.llf for fit in fits])
        arguments |= {"params": pooled.params, "cov": pooled.cov_params(), "llf": llfs.mean()}
        arguments |= {"llf_mc_se": llfs.sem(), "llnull": np.mean([fit.llnull for fit in fits])}
        arguments["notes"].append(
            f"Estimates and log-likelihoods are means over {len(fits)} draws. The standard errors "
            "include the spread between draws (Rubin's rules), and FMI is about its share."
        )
        method = f"maximum likelihood, {len(fits)} draws"
        super().__init__(model, settings, method=method, **arguments)
        self.title, self.estimates, self.within = each[0].title, pooled.estimates, pooled.within


class DecomposedResults(ChoiceResults):
    """A decomposed context logit. ``start_llfs`` is where each start ended."""

    title = "Decomposed context logit"
    stored = (*ChoiceResults.stored, "start_llfs")

    def __init__(
        self, model: ChoiceModel, fit: MixtureFit, settings: Mapping[str, Any], seed: int
    ) -> None:
        self.start_llfs = fit.start_llfs
        params = pd.Series(fit.params, model.exog_names)
        held = fit.held_by_prior
        ends = listing(f"{llf:.2f}" for llf in fit.start_llfs)
        notes = [
            "[y] marks the component that reacts to the set's mean y. Its log-odds are against "
            "the first component.",
            f"The starts ended at log-likelihoods of {ends}. "
            "Where they differ, there are several maxima and a higher one may exist; the standard "
            "errors describe only this one.",
            f"Each standardised coefficient has a normal prior with SD {settings['prior_sd']:g}, "
            "which the log-likelihood leaves out.",
        ]
        if held.any():
            notes.append(
                "The data say too little for a standard error, and the estimate depends on the "
                f"prior: {listing(params.index[held])}."
            )
        super().__init__(
            model,
            settings,
            params=params,
            cov=np.where(held | held[:, None], np.nan, fit.covariance),
            method="EM and Newton steps, weakly penalised",
            llf=fit.llf,
            llnull=fit.llnull,
            seed=seed,
            notes=notes,
        )

    @property
    def base_coefficients(self) -> pd.DataFrame:
        """B: each component's coefficients (a column) where its set mean is zero."""
        features, means = self.features, self.context_features
        values = [[self.params[f"[{mean}] {feature}"] for mean in means] for feature in features]
        return pd.DataFrame(values, features, means)

    @property
    def shares(self) -> pd.Series:
        """The probability of each component."""
        means = self.context_features
        odds = np.array([self.params.get(f"[{mean}] log-odds", 0.0) for mean in means])
        return pd.Series(np.exp(odds - np.logaddexp.reduce(odds)), means)

    def _effect_names(self) -> list[str]:
        means = self.context_features
        return [f"[{y}] {x}:mean({y})" for x in self.features for y in means]
