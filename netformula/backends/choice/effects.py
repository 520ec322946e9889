"""What a fit with context effects can show, whichever back end made its sets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...errors import NetformulaError, require_choice
from ...estimation.conditional_logit import ChoiceSets
from ...results import Results
from .binned import binned_coefficients
from .context import LogitFit, Scales, effect_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ContextResults(Results):
    """Results whose model has ``sets`` and ``scales()``."""

    stored: tuple[str, ...] = ("features", "context_features")
    features: list[str]
    context_features: list[str]

    @property
    def context_effects(self) -> pd.DataFrame:
        """A: how far the row's coefficient moves for each unit of the column's set mean."""
        return self._as_matrix(self.params)

    @property
    def context_effects_se(self) -> pd.DataFrame:
        return self._as_matrix(self.bse)

    @property
    def standardized_context_effects(self) -> pd.DataFrame:
        """A for features in standard deviations, which makes its entries comparable."""
        effects, scales = self.context_effects, self._scales()
        return effects * np.outer(scales.features, scales.context)

    def context_test(self) -> Any:
        """The Wald test that A is zero. Unlike a ratio test, it allows for clusters and draws."""
        tested = self.context_effects_se.notna().to_numpy().ravel()
        positions = self.params.index.get_indexer(self._effect_names())[tested]
        return self.wald_test(np.eye(len(self.params))[positions])

    def plot_context_effects(self, ax: Axes | None = None, standardized: bool = True) -> Axes:
        """The heat map of A. An asterisk marks p < 0.05, without regard to the number of tests."""
        from ...plots.choice import plot_context_effects

        effects = self.standardized_context_effects if standardized else self.context_effects
        return plot_context_effects(effects, self._as_matrix(self.pvalues) < 0.05, standardized, ax)

    def binned(self, feature: str, against: str, bins: int = 10) -> pd.DataFrame:
        """A feature's coefficient in plain logits fitted to bins of the set mean of ``against``.

        ``fitted`` is this model's mean coefficient over the same sets.
        """
        features, sets = self.features, self._binnable_sets()
        require_choice("feature", feature, features)
        require_choice("against", against, self.context_features or features)
        fitted = np.full(len(sets.sizes), self.params[feature])
        if self.context_features:
            fitted += sets.context @ self.context_effects.loc[feature].to_numpy()
            means = sets.context[:, self.context_features.index(against)]
        else:
            means = sets.set_means()[:, features.index(against)]
        return binned_coefficients(sets, features, features.index(feature), means, fitted, bins)

    def plot_binned(
        self, feature: str, against: str, bins: int = 10, ax: Axes | None = None
    ) -> Axes:
        """`binned`, with 95% intervals. Points off the line suggest an effect that it misses."""
        from ...plots.choice import plot_binned

        return plot_binned(self.binned(feature, against, bins), feature, against, ax)

    def _binnable_sets(self) -> ChoiceSets:
        sets: ChoiceSets = self.model.sets
        return sets

    def _scales(self) -> Scales:
        scales: Scales = self.model.scales()
        return scales

    def _effect_names(self) -> list[str]:
        return effect_names(self.features, self.context_features)

    def _as_matrix(self, values: pd.Series) -> pd.DataFrame:
        rows, columns = self.features, self.context_features
        if not columns:
            raise NetformulaError('This model has no context effects: use context="linear".')
        return pd.DataFrame(
            values[self._effect_names()].to_numpy().reshape(len(rows), -1), rows, columns
        )


def describe_logit(fit: LogitFit, names: Sequence[str], test: bool) -> dict[str, Any]:
    """The arguments of `Results` for a logit fit. ``test`` adds the test against no context."""
    from scipy.special import chdtrc

    dropped = [name for name, free in zip(names, fit.free, strict=True) if not free]
    notes = []
    if dropped:
        notes.append(
            "The coefficients marked as fixed are not identified, and were set to zero. Others may "
            "include their effects: see model.identification()."
        )
    df = int(fit.free.sum()) - fit.df_plain
    if df:
        notes.append(
            "x:mean(y) is the change in the coefficient of x per unit of the set's mean y."
        )
    if df and test:
        ratio = max(2 * (fit.llf - fit.llf_plain), 0.0)
        notes.append(
            f"Likelihood-ratio test against the plain logit: {ratio:.2f} on {df} degrees of "
            f"freedom, p = {chdtrc(df, ratio):.3g}."
        )
    return {
        "params": pd.Series(fit.params, list(names)),
        "cov": fit.covariance,
        "llf": fit.llf,
        "llnull": fit.llnull,
        "status": dict.fromkeys(dropped, "offset"),
        "notes": notes,
    }
