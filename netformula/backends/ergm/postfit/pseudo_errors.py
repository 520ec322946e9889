"""Standard errors for a pseudo-likelihood estimate that allow for dependence between dyads."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from netformula.backends.ergm.postfit import simulation
from netformula.backends.ergm.regression import Regression
from netformula.errors import EstimationError
from netformula.estimation.arguments import require_count
from netformula.estimation.newton import sandwich
from netformula.estimation.parallel import run_tasks

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM
    from netformula.backends.ergm.results import ERGMResults

COV_TYPES = ["naive", "sandwich", "bootstrap"]
_BATCH = 100  # simulations that share a burn-in
_MOST_FAILED = 0.2


def with_errors(
    fit: ERGMResults, cov_type: str, nsim: int, seed: int, n_jobs: int | None
) -> ERGMResults:
    """The same estimate, with errors from ``nsim`` networks simulated at it."""
    model, free = fit.model, (fit.status == "free").to_numpy()
    if cov_type == "naive" or not free.any():
        fit.notes.append(
            "These standard errors treat the dyads as independent, and are often too small. For "
            'valid ones use fit("mple", cov_type="sandwich"), or the default Monte Carlo fit.'
        )
        return fit
    require_count("nsim", nsim, least=max(20, 2 * int(free.sum())))
    sizes = [min(_BATCH, nsim - done) for done in range(0, nsim, _BATCH)]
    task = partial(_batch, model, fit.theta, free, cov_type)
    with simulation.simulating(model, fit):
        batches = run_tasks(task, sizes, seed, n_jobs, "Standard errors", unit=" batches")
    outcomes = [outcome for batch in batches for outcome in batch if outcome is not None]
    note = (
        f"Standard errors: {cov_type}, from {len(outcomes):,} networks simulated at the estimate."
    )
    if cov_type == "sandwich":
        scores, informations = map(np.array, zip(*outcomes, strict=True))
        # The pseudo-likelihood's score has mean zero at the coefficients simulated from.
        block = sandwich(informations.mean(axis=0), scores.T @ scores / nsim)
    else:
        if (failed := nsim - len(outcomes)) > _MOST_FAILED * nsim:
            raise EstimationError(
                f"{failed:,} of {nsim:,} simulated networks have no finite estimate, so the rest "
                'would understate the errors. Use cov_type="sandwich", or fewer terms.',
                fit,
            )
        note += f" Another {failed:,} had no finite estimate and were left out." * bool(failed)
        block = np.atleast_2d(np.cov(outcomes, rowvar=False))
    fit._cov[np.ix_(free, free)] = block
    fit.seed, fit.settings = seed, {"cov_type": cov_type, "nsim": nsim}
    fit.notes.append(note)
    return fit


def _batch(
    model: ERGM, theta: np.ndarray, free: np.ndarray, cov_type: str, size: int, seed: int
) -> list[Any]:
    """For each simulation its score and information, or its own estimate: None if it has none."""
    chains = simulation.draws_by_part(model.parts, theta, seed, size, guarded=True)
    by_part = [draws.measured(size, lambda ties, _: ties) for draws in chains]
    outcomes: list[Any] = []
    for draw in zip(*by_part, strict=True):
        parts = [
            replace(part, network=part.network.with_ties(ties))
            for part, ties in zip(model.parts, draw, strict=True)
        ]
        regression = Regression(parts, pseudo=True)
        if cov_type == "sandwich":
            outcomes.append(regression.objective(theta, free)(theta[free])[1:])
            continue
        try:
            outcomes.append(regression.maximum(theta, free, model.exog_names).params)
        except EstimationError:
            outcomes.append(None)
    return outcomes
