"""``nf.rem(..., context="linear")``: the choice of a receiver as a linear context logit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...data.events import Events
from ...errors import require_choice
from ...estimation.conditional_logit import ChoiceSets
from ...estimation.seeds import Seed, resolve_seed
from ...formula import Scope
from ..choice.context import Logit, Scales, without_noise
from ..choice.effects import ContextResults, describe_logit
from ..choice.limits import FEWER_MEANS, require_size
from ..choice.path import RegularizationPath
from . import fitting, limits
from .design import Options
from .listed_sets import listed_sets, listed_sizes
from .model import EventModel
from .results import EventResults


class ContextEventModel(EventModel):
    """A model of receivers whose coefficients move with the means of the sender's whole set."""

    def __init__(self, formula: str, events: Events, options: Options, scope: Scope) -> None:
        super().__init__(formula, events, options, scope)
        effects, design = self.design.effects, self.design
        assert effects is not None
        self._effects = effects
        self.features, self.context_features = effects.feature_names, effects.names
        self._sizes = listed_sizes(design, options.controls)
        require_size(len(self.free_names), len(self._sizes), "events", FEWER_MEANS)
        effects.require_affordable(design.sizes.sum())
        limits.require_room(
            f"Context effects on {self._sizes.sum():,} rows",
            8 * self._sizes.sum() * (len(self.features) + 2),
            limits.MAX_MEMORY_BYTES,
            limits.fewer_rows(options.controls),
        )
        self._sets: tuple[int, ChoiceSets] | None = None

    def fit(
        self, seed: Seed = None, *, cluster: str | None = None, unidentified: str = "raise"
    ) -> ContextEventResults:
        """Estimate the model by maximum likelihood.

        ``seed`` and ``cluster`` are as for any event model. ``unidentified="drop"`` fixes at zero
        the coefficients that `identification` lists, and counts the degrees of freedom by rank.
        """
        cluster = fitting.checked_cluster(self, cluster)
        require_choice("unidentified", unidentified, ["raise", "drop"])
        design, seed = self.design, resolve_seed(seed)
        senders = self.events.senders[design.first_row :] if cluster else None
        fit = self._logit(seed).fit(unidentified == "drop", senders)
        n_clusters = None if senders is None else len(set(senders))
        logit = describe_logit(fit, self.free_names, test=cluster is None)
        arguments = fitting.result_arguments(self, fit.params, fit.covariance, seed, n_clusters)
        arguments["status"] |= logit["status"]
        arguments["notes"] = logit["notes"] + arguments["notes"]
        settings = {"cluster": cluster, "unidentified": unidentified}
        results = ContextEventResults(self, settings=settings, **logit | arguments)
        results.features, results.context_features = self.features, self.context_features
        return results

    def identification(self, seed: Seed = None) -> pd.DataFrame:
        """For each coefficient, whether the data identify it, and if not, why."""
        return self._logit(resolve_seed(seed)).identification()

    def regularization_path(
        self,
        penalties: ArrayLike | None = None,
        *,
        holdout: float = 0.2,
        ridge: float = 0.0,
        seed: Seed = None,
    ) -> RegularizationPath:
        """Fits under a falling L1 penalty on A. The last ``holdout`` of the events picks one."""
        seed = resolve_seed(seed)
        data = self.choice_sets(seed), self.features, self.context_features, self.scales(seed)
        return RegularizationPath(*data, np.arange(len(self._sizes)), holdout, penalties, ridge)

    def coefficients(self, params: Any) -> np.ndarray:
        """As for any event model. Context effects that a dict or Series does not name are zero."""
        if isinstance(params, pd.Series) and not isinstance(params.index, pd.RangeIndex):
            params = params.to_dict()
        if isinstance(params, Mapping):
            params = {column.name: 0.0 for column in self._effects.columns} | dict(params)
        return super().coefficients(params)

    def choice_sets(self, seed: int = 0) -> ChoiceSets:
        """The scored events' sets, sampled under ``controls``. The latest are kept for reuse."""
        seed = seed if self.is_sampled else 0
        if self._sets is None or self._sets[0] != seed:
            self._sets = None
            self._sets = seed, self._listed(seed)
        return self._sets[1]

    def scales(self, seed: int = 0) -> Scales:
        """The terms' moments over the whole sets, which a sampled non-event stands in for."""
        sets = self.choice_sets(seed)
        weights = np.repeat(np.broadcast_to(sets.inflation, sets.sizes.shape), sets.sizes)
        weights[sets.chosen] = 1.0
        count = weights.sum()
        means = weights @ sets.features / count
        squares = [
            weights @ (x - mean) ** 2 for x, mean in zip(sets.features.T, means, strict=True)
        ]
        spread = np.where(np.ptp(sets.features, axis=0) > 0, np.sqrt(squares / (count - 1)), 1.0)
        return Scales(spread, spread[self._effects.positions], means[self._effects.positions])

    def _logit(self, seed: int) -> Logit:
        return Logit(self.choice_sets(seed), self.features, self.context_features)

    def _listed(self, seed: int) -> ChoiceSets:
        design, count, bounds = self.design, len(self._sizes), np.append(0, self._sizes.cumsum())
        features = np.empty((bounds[-1], len(self.features)))
        offset = np.empty(0 if design.free.all() else bounds[-1])
        context = np.empty((count, len(self.context_features)))
        chosen, inflation = np.empty(count, np.int64), np.empty(count)
        for listed in listed_sets(design, self.options.controls, seed):
            part, events = listed.choice_sets(design), listed.events
            rows = slice(bounds[events.start], bounds[events.stop])
            features[rows], offset[rows], context[events] = part.features, part.offset, part.context
            chosen[events], inflation[events] = rows.start + part.chosen, listed.inflation
        context = without_noise(context, features[chosen][:, self._effects.positions])
        return ChoiceSets(
            features, bounds, chosen, offset=offset, context=context, inflation=inflation
        )


class ContextEventResults(ContextResults, EventResults):
    """A fitted model of receivers with linear context effects."""

    title = "Relational event model with context effects"

    def _binnable_sets(self) -> ChoiceSets:
        sets: ChoiceSets = self.model.choice_sets(self.seed or 0)
        return sets

    def _scales(self) -> Scales:
        scales: Scales = self.model.scales(self.seed or 0)
        return scales
