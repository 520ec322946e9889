"""Fit the decomposed context logit: EM from several starts, each finished by Newton steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import EstimationError
from ...estimation import newton
from ...estimation.conditional_logit import ChoiceSets
from ...estimation.newton import Array
from ...estimation.progress import progress
from .context import Logit
from .mixture import Mixture

# EM finds a basin in a few steps, and would then need hundreds where Newton needs tens.
_EM_STEPS = 3
# The share of the prior's variance that the data must remove for a standard error to be theirs.
_INFORMED = 0.95


def component_names(features: Sequence[str], context_features: Sequence[str]) -> list[str]:
    """The parameters' names, in the order of `Mixture`."""
    names = []
    for mean in context_features:
        names += [f"[{mean}] {feature}" for feature in features]
        names += [f"[{mean}] {feature}:mean({mean})" for feature in features]
    return names + [f"[{mean}] log-odds" for mean in context_features[1:]]


class MixtureFit(NamedTuple):
    """The best of the starts, on the columns' own scale."""

    params: Array
    covariance: Array
    held_by_prior: NDArray[np.bool_]
    llf: float
    llnull: float
    start_llfs: list[float]
    """Where each start ended; NaN if it did not converge."""


def fit_decomposed(
    sets: ChoiceSets,
    features: Sequence[str],
    context_features: Sequence[str],
    *,
    rng: np.random.Generator,
    starts: int,
    prior_sd: float,
    clusters: ArrayLike | None,
) -> MixtureFit:
    """The highest maximum found, under a weak normal prior on the standardised parameters.

    Without the prior there is seldom a maximum: some component explains a few choices perfectly,
    and its coefficients run off to infinity.
    """
    for component, name in zip(sets.by_context(), context_features, strict=True):
        Logit(component, features, [name]).free(drop=None)
    logit = Logit(sets.without_context(), features)
    plain = logit.fit()
    spread = np.sqrt(np.diag(logit.at_zero[2]) / len(sets.chosen))
    centre, context_spread = sets.context.mean(axis=0), sets.context.std(axis=0)
    mixture = Mixture(sets.rescaled(spread, centre, context_spread))
    precision = np.full(mixture.n_params, prior_sd**-2.0)
    ends = [
        _climb(mixture, _start(mixture, plain.params * spread, rng), precision)
        for _ in progress(range(starts), "Starts", unit="start")
    ]
    best = max(filter(None, ends), key=lambda end: end.value, default=None)
    if best is None:
        raise EstimationError(
            f"None of the {starts} starts of the decomposed model converged. Try more starts, a "
            "smaller prior_sd, or fewer context features."
        )
    covariance = newton.covariance(best.information)
    held = np.diag(covariance) * precision > 1 - _INFORMED
    if clusters is not None:
        covariance = newton.clustered(best.information, mixture.scores(best.params), clusters)
    rescale = _to_own_scale(spread, centre, context_spread)
    llfs = [np.nan if e is None else mixture.log_probabilities(e.params).sum() for e in ends]
    return MixtureFit(
        rescale @ best.params,
        rescale @ covariance @ rescale.T,
        (rescale != 0) @ held,
        float(mixture.log_probabilities(best.params).sum()),
        plain.llnull,
        [float(llf) for llf in llfs],
    )


def _start(mixture: Mixture, plain: Array, rng: np.random.Generator) -> Array:
    """Equal shares of components scattered around the plain logit, without context effects."""
    base = plain + rng.normal(scale=0.5, size=(len(mixture.components), len(plain)))
    return np.append(np.hstack([base, 0 * base]), np.zeros(len(base) - 1))


def _climb(mixture: Mixture, params: Array, precision: Array) -> newton.Maximum | None:
    try:
        for _ in range(_EM_STEPS):
            params = mixture.em_step(params, precision)
        end = newton.maximize(newton.with_ridge(mixture, precision), params, max_iterations=500)
        newton.covariance(end.information)  # refuses a saddle point
    except EstimationError:
        return None
    return end


def _to_own_scale(spread: Array, centre: Array, context_spread: Array) -> Array:
    """The linear map from standardised parameters to those of the user's columns."""
    size = 2 * len(spread)
    rescale = np.eye(len(centre) * (size + 1) - 1)
    for k, (mean, sd) in enumerate(zip(centre, context_spread, strict=True)):
        own = slice(k * size, (k + 1) * size)
        rescale[own, own] = np.kron([[1, -mean / sd], [0, 1 / sd]], np.diag(1 / spread))
    return rescale
