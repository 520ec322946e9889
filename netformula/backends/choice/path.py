"""The L1 path of the context effects, and the penalty that predicts later choices best."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ...errors import EstimationError, NetformulaError, listing
from ...estimation.arguments import is_number, require_positive
from ...estimation.conditional_logit import ChoiceSets
from ...estimation.newton import Array, maximize, with_ridge
from ...estimation.progress import progress
from ...results import Report
from .context import Logit, Scales, effect_names, uncentring
from .lasso import lasso_maximum
from .table import cut

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RegularizationPath:
    """Fits that minimise ``-llf / n + penalty * sum(abs(A))`` on standardised features.

    ``table`` has a row for each penalty, from the largest: the number of nonzero entries of A and
    the log-likelihood of the fit to all choices, and the log-likelihood of the held-out choices
    under a fit to the earlier ones. ``best_penalty`` has the highest of the latter. ``params``
    holds the fits to all choices on the columns' own scale, and ``standardized`` as penalised.
    """

    def __init__(
        self,
        sets: ChoiceSets,
        features: Sequence[str],
        context_features: Sequence[str],
        scales: Scales,
        time_order: NDArray[np.intp],
        holdout: float,
        penalties: ArrayLike | None,
        ridge: float,
    ) -> None:
        if not isinstance(holdout, float | np.floating) or not 0 < holdout < 1:
            raise NetformulaError(f"holdout must be a share between 0 and 1, not {holdout!r}.")
        split = cut(time_order, 1 - holdout)
        if not is_number(ridge) or ridge:
            require_positive("ridge", ridge)
        self._features, self._context_features = list(features), list(context_features)
        width = len(features)
        standard = sets.rescaled(scales.features, scales.centre, scales.context)
        start = self._plain_fit(standard, ridge)
        grid = _grid(penalties, np.abs(standard(start)[1][width:]).max() / len(sets.chosen))
        fits = self._trace(standard, start, grid, ridge)
        training, held_out = (standard.subset(part) for part in split)
        try:
            trained = self._trace(training, self._plain_fit(training, ridge), grid, ridge)
        except EstimationError as error:
            raise EstimationError(
                f"Among the {len(training.chosen):,} choices that are not held out: {error}"
            ) from None

        index = pd.Index(grid, name="penalty")
        names = self._features + effect_names(features, context_features)
        self.table = pd.DataFrame(
            {
                "penalty": grid,
                "nonzero": np.count_nonzero(fits[:, width:], axis=1),
                "llf": [standard.log_probabilities(fit).sum() for fit in fits],
                "heldout_llf": [held_out.log_probabilities(fit).sum() for fit in trained],
            }
        )
        self.best_penalty = float(grid[self.table["heldout_llf"].argmax()])
        self.standardized = pd.DataFrame(fits, index, names)
        units = np.append(scales.features, np.outer(scales.features, scales.context))
        self.params = pd.DataFrame(fits / units @ uncentring(width, scales.centre).T, index, names)

    def context_effects(self, penalty: float | None = None) -> pd.DataFrame:
        """A, on the columns' own scale, at one of the path's penalties (by default the best)."""
        grid = self.params.index
        wanted = self.best_penalty if penalty is None else penalty
        if not is_number(wanted) or not np.isclose(grid, wanted, rtol=1e-3, atol=0).any():
            raise NetformulaError(
                f"The path has no penalty {penalty!r}; it has {listing(f'{p:.4g}' for p in grid)}. "
                "Ask for others with regularization_path(penalties=[...])."
            )
        entries = self.params.to_numpy()[np.abs(grid - wanted).argmin(), len(self._features) :]
        return pd.DataFrame(
            entries.reshape(len(self._features), -1), self._features, self._context_features
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each standardised entry of A against the penalty, with the best penalty marked."""
        from ...plots.choice import plot_path

        return plot_path(self.standardized.iloc[:, len(self._features) :], self.best_penalty, ax)

    def summary(self, digits: int = 2) -> Report:
        table = self.table.drop(columns="penalty").set_axis(
            self.table["penalty"].map("{:.4g}".format)
        )
        facts = {"Best penalty": f"{self.best_penalty:.4g}, by the held-out log-likelihood"}
        return Report("L1 path of the context effects", {"": table}, [], facts, digits)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()

    def _plain_fit(self, sets: ChoiceSets, ridge: float) -> Array:
        plain = sets.without_context()
        theta = Logit(plain, self._features).fit(drop=None).params
        precision = np.full(len(theta), 2 * ridge * len(sets.chosen))
        theta = maximize(with_ridge(plain, precision), theta).params
        return np.append(theta, np.zeros(sets.n_params - len(theta)))

    def _trace(self, sets: ChoiceSets, params: Array, grid: Array, ridge: float) -> Array:
        count = len(sets.chosen)
        objective = with_ridge(sets, np.full(len(params), 2 * ridge * count))
        penalised = np.arange(len(params)) >= len(self._features)
        fits = []
        for penalty in progress(grid, "Path", unit="penalty"):
            if penalty == ridge == 0:
                params = Logit(sets, self._features, self._context_features).fit(drop=None).params
            else:
                params = lasso_maximum(objective, params, count * penalty * penalised)
            fits.append(params)
        return np.array(fits)


def _grid(penalties: ArrayLike | None, critical: float) -> Array:
    """Penalties in falling order. By default they start just where all of A is zero."""
    if penalties is None:
        if critical < 1e-12:
            raise EstimationError("The sets' means do not vary, so there are no context effects.")
        return critical * (1 + 1e-6) * np.geomspace(1, 1e-3, 25)
    grid = np.ravel(penalties)
    if grid.dtype.kind not in "if" or not grid.size or not (np.isfinite(grid) & (grid >= 0)).all():
        raise NetformulaError(f"penalties must be numbers from 0 up, not {penalties!r}.")
    return np.unique(grid.astype(float))[::-1]
