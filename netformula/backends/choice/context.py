"""The linear context logit: coefficients ``theta + A @ (the set's mean features)``."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ...errors import EstimationError, NetformulaError, did_you_mean, listing
from ...estimation import identification, newton
from ...estimation.conditional_logit import ChoiceSets
from ...estimation.newton import Array

# A plain logit on so many rows is first fitted to every eighth set, which spares the long steps.
_PILOT_ROWS = 50_000
_PILOT_STRIDE = 8


def effect_names(features: Sequence[str], context_features: Sequence[str]) -> list[str]:
    """The names of the entries of A, row by row."""
    return [f"{row}:mean({column})" for row in features for column in context_features]


def checked_context_features(
    context: str | None, wanted: Any, features: list[str], columns: Iterable[Hashable] = ()
) -> list[str]:
    """The features, or other ``columns``, whose set means are the context."""
    if wanted is None:
        return features if context else []
    if context is None:
        raise NetformulaError('context_features needs context="linear" or "decomposed".')
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    names, known = list(wanted) if several else [wanted], [*features, *columns]
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise NetformulaError(
                f"The context feature {name!r} is not one of the model's features "
                f"({listing(features)}){', nor a column of the table' * (known != features)}."
                + did_you_mean(name, known)
            )
    if not names or len(set(names)) < len(names):
        raise NetformulaError("context_features must name at least one feature, and each once.")
    return names


def uncentring(width: int, centre: Array) -> Array:
    """The linear map from the parameters for a centred context to those for the raw one."""
    matrix = np.eye(width * (1 + len(centre)))
    matrix[:width, width:] = -np.kron(np.eye(width), centre)
    return matrix


class Scales(NamedTuple):
    """What standardises the features and the context: moments over all rows of the table."""

    features: Array
    context: Array
    centre: Array

    @classmethod
    def of(cls, features: Array, context_columns: Array) -> "Scales":
        return cls(spread(features), spread(context_columns), context_columns.mean(axis=0))


def spread(columns: Array) -> Array:
    """Each column's standard deviation, or 1 where it is constant."""
    varies = np.ptp(columns, axis=0) > 0
    return np.where(varies, columns.std(axis=0, ddof=int(len(columns) > 1)), 1.0)


def set_means(columns: Array, bounds: NDArray[np.int64]) -> Array:
    """Each set's mean of each column."""
    means = np.add.reduceat(columns, bounds[:-1]) / np.diff(bounds)[:, None]
    return without_noise(means, columns[bounds[:-1]])


def without_noise(means: Array, typical_rows: Array) -> Array:
    """Sets' means, made equal where they differ only by rounding."""
    # A column that was centred within sets has means of 1e-17 or so, which are not a signal.
    noise = 1e-13 * np.abs(typical_rows).max(axis=0)
    return np.where(np.ptp(means, axis=0) <= noise, means[0], means)


class LogitFit(NamedTuple):
    """Estimates on the columns' own scale. Those not ``free`` were fixed at zero."""

    params: Array
    covariance: Array
    free: NDArray[np.bool_]
    llf: float
    llnull: float
    llf_plain: float
    """The maximum without context effects."""
    df_plain: int


class Logit:
    """A logit with or without linear context effects.

    It is fitted with the context centred: a set mean far from zero would otherwise make each
    column of A all but collinear with theta.
    """

    def __init__(
        self, sets: ChoiceSets, features: Sequence[str], context_features: Sequence[str] = ()
    ) -> None:
        self.features, self.context_features = list(features), list(context_features)
        self.names = self.features + effect_names(features, context_features)
        self.centre = np.median(sets.context, axis=0)
        self.sets = sets.with_context(sets.context - self.centre)
        self.at_zero = newton.evaluate_start(self.sets, np.zeros(len(self.names)))

    def identification(self) -> pd.DataFrame:
        """For each coefficient, whether the data identify it given those before, or why not."""
        reasons = self._reasons()
        return pd.DataFrame(
            {"identified": [not reason for reason in reasons], "reason": reasons}, index=self.names
        )

    def _reasons(self) -> list[str]:
        information = self.at_zero[2].copy()
        width = len(self.features)
        constant = identification.constant_terms(information, self.sets.magnitudes())
        constant[width:] |= np.repeat(constant[:width], len(self.context_features))
        information[constant] = information[:, constant] = 0.0
        reasons = [""] * len(self.names)
        for column, others in identification.dependencies(information).items():
            if others:
                reasons[column] = "determined by " + ", ".join(self.names[k] for k in others)
                continue
            row, mean = (column, 0) if column < width else divmod(column - width, len(self.centre))
            if constant[row]:
                reasons[column] = f"{self.features[row]} does not vary within any choice set"
            else:
                reasons[column] = (
                    f"the mean of {self.context_features[mean]} is the same in every set"
                    + (f" in which {self.features[row]} varies" if self._varies(mean) else "")
                )
        return reasons

    def free(self, drop: bool | None) -> NDArray[np.bool_]:
        """Which coefficients can be estimated.

        Unless ``drop``, any other is an error; None means that dropping is not on offer.
        """
        free = np.array([not reason for reason in self._reasons()])
        if free.all() or (drop and free.any()):
            return free
        table = self.identification()
        lost = table["reason"][~free]
        lines = [f"  {name}: {reason}" for name, reason in lost.head(12).items()]
        if len(lost) > 12:
            lines.append(f"  and {len(lost) - 12:,} more")
        cure = "Remove constant and collinear terms from the formula"
        if free[: len(self.features)].all():
            cure = "Use fewer context features, or sets whose means vary more"
        on_offer = drop is not None and free.any()
        raise EstimationError(
            f"The data identify only {free.sum()} of the {len(free)} coefficients:\n"
            + "\n".join(lines)
            + f"\n{cure}"
            + ('; or fit(unidentified="drop") fixes these at zero.' if on_offer else "."),
            partial=table,
        )

    def fit(self, drop: bool | None = None, clusters: ArrayLike | None = None) -> LogitFit:
        """The exact maximum. ``clusters`` has a label per choice."""
        free = self.free(drop)
        width = len(self.features)
        end = plain = self._maximum(self.sets.without_context(), free[:width])
        if free[width:].any():
            end = self._maximum(self.sets, free, plain)
        params = np.zeros(len(free))
        params[free] = end.params
        if clusters is None:
            inner = newton.covariance(end.information)
        else:
            inner = newton.clustered(end.information, self.sets.scores(params)[:, free], clusters)
        uncentre = uncentring(width, self.centre)[:, free]
        return LogitFit(
            uncentre @ end.params,
            uncentre @ inner @ uncentre.T,
            free,
            end.value,
            self.at_zero[0],
            plain.value,
            len(plain.params),
        )

    def _maximum(
        self, sets: ChoiceSets, free: NDArray[np.bool_], plain: newton.Maximum | None = None
    ) -> newton.Maximum:
        """From zero, or from the ``plain`` maximum without context effects."""
        kept, objective = np.flatnonzero(free), newton.restricted(sets, free)
        value, gradient, information = self.at_zero
        reference, start = information[np.ix_(kept, kept)], np.zeros(len(kept))
        known = value, gradient[kept], reference
        if plain is not None:
            start[: len(plain.params)] = plain.params
            known = newton.evaluate_start(objective, start)
        elif len(sets.features) >= _PILOT_ROWS:
            some = newton.restricted(sets.subset(np.arange(len(sets.sizes))[::_PILOT_STRIDE]), free)
            start, known = newton.head_start(objective, some, start, known, len(sets.chosen))
        names = [self.names[k] for k in kept]
        return identification.finite_maximum(objective, start, reference, names, known)

    def _varies(self, context_feature: int) -> bool:
        return bool(self.sets.context[:, context_feature].any())
