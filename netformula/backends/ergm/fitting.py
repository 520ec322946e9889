"""Fit a model's coefficients exactly, by pseudo-likelihood or by Monte Carlo."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.advice import explain
from netformula.backends.ergm.far_modes import check_far_modes
from netformula.backends.ergm.limits import held_by_constraints, with_extremes
from netformula.backends.ergm.mcmle import Estimate, Search, SearchFailed
from netformula.backends.ergm.regression import Regression
from netformula.backends.ergm.sampler.chains import Runaway
from netformula.backends.ergm.sampler.ensemble import Ensemble
from netformula.errors import EstimationError, NetformulaError, listing
from netformula.estimation.newton import Maximum, covariance
from netformula.estimation.progress import progress

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM
    from netformula.backends.ergm.results import ERGMResults

MOST_SAMPLED_COEFFICIENTS = 1_500
_BYTES_PER_PAIR = 2_000  # of coefficients: a sample has several draws for each, in a few copies


def fit_regression(model: ERGM, pseudo: bool) -> ERGMResults:
    """The exact fit of a dyad-independent model, or the maximum pseudo-likelihood estimate."""
    part = model.parts[0]
    if pseudo and (part.space.conserved or not all(p.is_complete for p in model.parts)):
        raise NetformulaError(
            "A pseudo-likelihood needs every dyad to be observed, and free to change by itself. "
            'With unobserved or misreported dyads, or fixed edges or degrees, use method="mcmle".'
        )
    theta, free = model.start, ~model.offsets
    regression = Regression(model.parts, pseudo=pseudo, sampled=True)
    if any(design.is_sampled for design in regression.designs(theta)):
        # A sample of the dyads saves most passes over all of them.
        whole = Regression(model.parts, pseudo=pseudo)
        theta = whole.with_infinite(theta, free & part.linear)
        theta, regression = _maximize_within_bounds(model, regression, theta, free)[0], whole
    else:
        theta = regression.with_infinite(theta, free & part.linear)
    theta, maximum, inside = _maximize_within_bounds(model, regression, theta, free)
    return results_at(
        model,
        theta,
        inside & np.isfinite(theta),
        maximum.information,
        bounded=free & ~inside,
        method="mple" if pseudo else "exact",
        llf=maximum.value,
        llf_kind="pseudo" if pseudo else "full",
    )


def _maximize_within_bounds(
    model: ERGM, regression: Regression, theta: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, Maximum, np.ndarray]:
    """The maximum may hold one coefficient on a bound. Also returns which are not held."""
    try:
        return *_maximize(model, regression, theta, free), free
    except EstimationError:
        for outward, bounds in zip((-1, 1), model.parts[0].bounds, strict=True):
            for place in np.flatnonzero(free & np.isfinite(bounds)):
                held = np.arange(len(theta)) == place
                with suppress(EstimationError):
                    start = np.where(held, bounds, theta)
                    found, maximum = _maximize(model, regression, start, free & ~held)
                    if outward * regression.evaluate(found)[1][place] > 0:
                        return found, maximum, free & ~held
        raise


def _maximize(
    model: ERGM, regression: Regression, theta: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, Maximum]:
    theta, free = theta.copy(), free & np.isfinite(theta)
    for stage in _stages(model, free):
        maximum = regression.maximum(theta, stage, model.exog_names)
        theta[stage] = maximum.params
    return theta, maximum


def _stages(model: ERGM, free: np.ndarray) -> list[np.ndarray]:
    """A decay has no effect while its term's coefficient is zero, so it is freed last."""
    first = free & ~model.parts[0].shapes
    return [first, free] if first.any() and (first != free).any() else [free]


def independent_start(model: ERGM) -> np.ndarray:
    """The fit of the dyad-independent terms alone. Unlike an MPLE, it is never degenerate."""
    part = model.parts[0]
    free = ~model.offsets & ~part.dependent_coefficients
    regression = Regression(model.parts, sampled=True)
    theta = regression.with_infinite(model.start, free & part.linear)
    return theta if part.space.conserved else _maximize(model, regression, theta, free)[0]


def _starts(model: ERGM, theta: np.ndarray, free: np.ndarray) -> Iterator[np.ndarray]:
    """Where the dependent terms set the density, as kstar(1) does, they need a start as well."""
    yield theta
    part, regression = model.parts[0], Regression(model.parts, pseudo=True, sampled=True)
    free = free & ~part.shapes
    first_dependent = np.cumsum(free & part.dependent_coefficients) <= 1
    for some in free & (first_dependent | ~part.dependent_coefficients), free:
        try:
            yield _maximize(model, regression, theta, some)[0]
        except EstimationError:
            continue


def fit_monte_carlo(
    model: ERGM,
    seed: int,
    precision: float,
    origin: np.ndarray | None = None,
    chains: type[Ensemble] = Ensemble,
) -> ERGMResults:
    """The maximum likelihood estimate, to within ``precision`` standard errors."""
    part, size = model.parts[0], len(model.exog_names)
    if size > MOST_SAMPLED_COEFFICIENTS:
        raise NetformulaError(
            f"A Monte Carlo fit of {size:,} coefficients would need about "
            f"{_BYTES_PER_PAIR * size**2 / 1e9:.0f} GB, and the limit is "
            f'{MOST_SAMPLED_COEFFICIENTS:,}. Use method="mple", or hold the degrees with a '
            "constraint in place of a term for each node."
        )
    origin = independent_start(model) if origin is None else origin
    theta = with_extremes(model.parts, origin, ~model.offsets, model.exog_names)
    free = ~model.offsets & np.isfinite(theta)
    options: dict[str, Any] = {
        "method": "mcmle",
        "seed": seed,
        "llf_kind": "full" if part.space.is_independent else "relative",
        "settings": {"precision": precision},
        "origin": origin,
    }
    with progress(description="Fitting", unit=" networks") as bar:
        ensemble = chains(model.parts, np.random.SeedSequence(seed), bar=bar)
        if not part.space.is_independent:
            held = free & _held(ensemble, theta)
            theta, free = np.where(held, model.start, theta), free & ~held
            options["status"] = dict.fromkeys(np.array(model.exog_names)[held], "constrained")
        if not free.any():
            return results_at(model, theta, free, np.empty((0, 0)), **options)
        try:
            estimate = _search(model, ensemble, theta, free, precision)
            check_far_modes(ensemble, estimate)
        except SearchFailed as failure:
            last, partial = failure.last, None
            if last is not None:
                options |= {"estimate": last, "converged": False}
                partial = results_at(model, last.theta, last.free, last.information, **options)
            raise explain(model, failure, partial) from None
    options["bounded"] = free & ~estimate.free
    return results_at(
        model, estimate.theta, estimate.free, estimate.information, estimate=estimate, **options
    )


def _held(ensemble: Ensemble, theta: np.ndarray) -> np.ndarray:
    states = ensemble.states()
    try:
        return held_by_constraints(ensemble, theta)
    except Runaway:
        return np.zeros(len(theta), dtype=bool)  # the search will start elsewhere
    finally:
        ensemble.restore(states)


def _search(
    model: ERGM,
    ensemble: Ensemble,
    theta: np.ndarray,
    free: np.ndarray,
    precision: float,
    cautious: bool = False,
) -> Estimate:
    observed = ensemble.states()
    for start in _starts(model, theta, free):
        search = Search(ensemble, cautious=cautious)
        try:
            *early, last = _stages(model, free)
            for stage in early:
                start = search.run(start, stage, precision=None).theta
            return search.run(start, last, precision)
        except SearchFailed as failed:
            failure = failed
            if failure.last is not None:
                break
        ensemble.restore(observed)
    if failure.trouble in ("runaway", "stuck") and not cautious:
        # One long step past the edge of a sound region must not pass for degeneracy.
        ensemble.restore(observed)
        return _search(model, ensemble, theta, free, precision, cautious=True)
    raise failure


def results_at(
    model: ERGM, theta: np.ndarray, free: np.ndarray, information: np.ndarray, **options: Any
) -> ERGMResults:
    names = pd.Index(model.exog_names)
    cov = np.full((len(theta),) * 2, np.nan)
    cov[np.ix_(free, free)] = covariance(information)
    status = dict.fromkeys(names[model.offsets], "offset") | options.pop("status", {})
    bounded = names[options.pop("bounded", [])]
    status |= dict.fromkeys(bounded, "bound")
    params = pd.Series(theta, names)
    params[[name for name in status if status[name] == "constrained"]] = np.nan
    if estimate := options.get("estimate"):
        options["mc_se"] = np.full(len(theta), np.nan)
        options["mc_se"][free] = estimate.mc_se
    notes = [*model.notes, *options.pop("notes", [])]
    if len(bounded):
        notes.append(f"The other standard errors take {listing(bounded)} as known.")
    return model.results_class(
        model,
        params,
        cov,
        nobs=model.nobs,
        status=status,
        facts=model.facts,
        notes=notes,
        **options,
    )
