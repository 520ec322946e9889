"""Simulate a model's networks or statistics, freely or given what was observed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.advice import explain
from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.mcmle import SearchFailed
from netformula.backends.ergm.observation import given_data
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.postfit.draws import Draws
from netformula.backends.ergm.sampler.chains import Runaway
from netformula.backends.ergm.statistic import Statistic, names_of
from netformula.data.network import Network
from netformula.errors import NetformulaError, did_you_mean, listing, require_choice
from netformula.estimation.arguments import require_count
from netformula.estimation.progress import progress
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.formula import Scope

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM
    from netformula.backends.ergm.results import ERGMResults

MOST_KEPT_NUMBERS = 250_000_000  # 2 GB


def require_room(nsim: int, numbers_each: float) -> None:
    if nsim * numbers_each > MOST_KEPT_NUMBERS:
        raise NetformulaError(
            f"{nsim:,} draws would take {8e-9 * nsim * numbers_each:,.1f} GB, and the limit is "
            f"{8e-9 * MOST_KEPT_NUMBERS:g} GB. Ask for fewer at a time, with a seed for each batch."
        )


def named_values(model: ERGM, given: Any, argument: str, defaults: np.ndarray) -> np.ndarray:
    """A number for each coefficient, from a list in order or by name. Offsets may be left out."""
    names, typed = pd.Index(model.exog_names), given
    covered = np.ones(len(names), dtype=bool)
    if isinstance(given, pd.Series) and given.index.dtype.kind in "iu":
        given = given.to_numpy()
    if isinstance(given, Mapping | pd.Series):
        keys = pd.Index(list(given.keys()))
        if len(unknown := keys.difference(names, sort=False)):
            raise NetformulaError(
                f"The model has no coefficient {unknown[0]!r}.{did_you_mean(unknown[0], names)}"
            )
        covered = names.isin(keys)
        if len(lacking := names[~covered & ~model.offsets]):
            raise NetformulaError(f"{argument} lacks a value for {listing(lacking)}.")
        given = [given[name] for name in names[covered]]
    try:
        values = np.array(given, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        values = np.empty((0, 0))
    if covered.all() and values.shape != covered.shape:
        covered = ~model.offsets
    if values.shape != (covered.sum(),):
        raise NetformulaError(
            f"{argument} needs a number for each of {listing(names[covered])}, but got {typed!r}."
        )
    complete = defaults.copy()
    complete[covered] = values
    return complete


def coefficients(model: ERGM, params: Any) -> np.ndarray:
    """All the coefficients, checked."""
    names, theta = pd.Index(model.exog_names), named_values(model, params, "params", model.start)
    # A fit reports NaN for a statistic that its constraints hold still.
    if np.isnan(theta).any() and model.parts[0].space.is_independent:
        raise NetformulaError(f"params has no number for {listing(names[np.isnan(theta)])}.")
    theta = np.where(np.isnan(theta), model.start, theta)
    lower, upper = model.parts[0].bounds
    outside = (theta < lower) | (theta > upper) | (np.isinf(theta) & model.parts[0].shapes)
    if outside.any():
        k = int(np.argmax(outside))
        raise NetformulaError(
            f"{names[k]} must be finite, from {lower[k]:g} to {upper[k]:g}, not {theta[k]:g}."
        )
    return theta


@contextmanager
def simulating(model: ERGM, fit: ERGMResults | None, total: int | None = None) -> Iterator[Any]:
    """A progress bar; and a chain that leaves a fit's data far behind becomes an error."""
    with progress(description="Simulating", total=total, unit=" networks") as bar:
        try:
            yield bar
        except Runaway as runaway:
            suspects = model.parts[0].dependent_coefficients
            last = fit.estimate if fit else None
            failure = SearchFailed("runaway", last, suspects, runaway.n_ties)
            raise explain(model, failure, fit) from None


def draws_by_part(
    parts: Sequence[Part],
    theta: np.ndarray,
    seed: Seed,
    nsim: int,
    guarded: bool = False,
    **options: Any,
) -> Iterator[Draws]:
    """Each part's chains in turn, so that only one part's are in memory."""
    # The key keeps these streams apart from those of a fit with the same seed.
    streams = np.random.SeedSequence(resolve_seed(seed), spawn_key=[2**30]).spawn(len(parts))
    for part, seeds in zip(parts, streams, strict=True):
        # Independent dyads cannot run away, however dense their coefficients make them.
        guard = guarded and not part.independent.all()
        n_chains = 2 if nsim < 400 else 4
        yield Draws(part, theta, seeds, n_chains=n_chains, nsim=nsim, guarded=guard, **options)


def plausible_ties(
    fit: ERGMResults, part: Part, nsim: int, seed: Seed, given: bool = True
) -> list[np.ndarray]:
    """The ties of the networks that a dyad's probability given the rest is averaged over.

    They are drawn from the fit, ``given`` the data or not. Where the rest is known, or does not
    matter, the data's ties are the only ones.
    """
    if part.is_independent:
        return [part.network.ties]
    if given and part.target is None:
        if part.is_complete:
            return [part.network.ties]
        part = given_data(part)
    with simulating(fit.model, fit, nsim) as bar:
        (draws,) = draws_by_part([part], fit.theta, seed, nsim, guarded=True, bar=bar)
        require_room(nsim, draws.n_ties)
        return draws.measured(nsim, lambda ties, _: ties)


def statistic_columns(model: ERGM, theta: np.ndarray) -> tuple[list[str], list[np.ndarray]]:
    """The names of the model's statistics, and the matrix that takes each part's to them."""
    if model.keys is not None:
        return model.exog_names, [part.jacobian(theta) for part in model.parts]
    names = names_of(model.parts[0].statistics)
    return names, [np.eye(len(names))]


def simulate(
    model: ERGM,
    theta: np.ndarray,
    nsim: int,
    seed: Seed,
    output: str,
    *,
    monitor: str | None = None,
    burn_in: int | None = None,
    interval: int | None = None,
    fit: ERGMResults | None = None,
    impute: bool = False,
) -> Any:
    """A list with an item for each draw, or a table with a row for each."""
    require_choice("output", output, ["networks", "statistics"])
    require_count("nsim", nsim)
    require_count("burn_in", 0 if burn_in is None else burn_in, least=0)
    require_count("interval", 1 if interval is None else interval)
    if monitor is not None and output == "networks":
        raise NetformulaError('monitor adds columns to a table: use it with output="statistics".')
    if impute and model.parts[0].target is not None:
        raise NetformulaError("No network was observed, so none can be imputed. Use simulate().")
    parts = [given_data(part) for part in model.parts] if impute else model.parts
    with simulating(model, fit, nsim * len(parts)) as bar:
        chains = draws_by_part(
            parts, theta, seed, nsim, fit is not None, bar=bar, burn_in=burn_in, interval=interval
        )
        if output == "networks":
            by_part = [_networks(draws, nsim, len(parts)) for draws in chains]
            return [model.assemble(list(networks)) for networks in zip(*by_part, strict=True)]
        names, projections = statistic_columns(model, theta)
        require_room(nsim, len(names))
        watched = model.monitored(monitor, Scope.of_caller()) if monitor else [[]] * len(parts)
        total = pd.DataFrame(0.0, range(nsim), names)
        for draws, projection, extra in zip(chains, projections, watched, strict=True):
            table = _statistics(draws, nsim, extra)
            own, others = np.split(table, [len(projection)], axis=1)
            total[names] += own @ projection
            for name, column in dict(zip(names_of(extra), others.T, strict=True)).items():
                if name not in names:
                    total[name] = total.get(name, 0.0) + column
        return total


def _networks(draws: Draws, nsim: int, n_parts: int) -> list[Network]:
    network = draws.part.network
    require_room(nsim, n_parts * (2 * draws.n_ties + 100))
    return draws.measured(nsim, lambda ties, _: network.with_ties(ties))


def _statistics(draws: Draws, nsim: int, extra: list[Statistic]) -> np.ndarray:
    if not extra:
        return draws.statistics(nsim)

    def measure(ties: np.ndarray, statistics: np.ndarray) -> np.ndarray:
        return np.append(statistics, Evaluator(extra, draws.part.network, ties=ties).values)

    return np.array(draws.measured(nsim, measure))
