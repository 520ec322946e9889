"""Tie probabilities, for all pairs of nodes or for chosen ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit

from netformula.backends.ergm.dyad_classes import DyadClasses
from netformula.backends.ergm.observation import given_data
from netformula.backends.ergm.part import Part, is_fixed
from netformula.backends.ergm.postfit import simulation
from netformula.backends.ergm.postfit.pairs import Pairs, chosen_pairs
from netformula.backends.ergm.sampler.proposal import independent_log_odds
from netformula.data.dyads import dyad_keys
from netformula.errors import NetformulaError, require_choice
from netformula.estimation.progress import progress
from netformula.estimation.seeds import Seed, resolve_seed

if TYPE_CHECKING:
    from netformula.backends.ergm.results import ERGMResults

MOST_PAIRS = 30_000_000  # in one table, of about 1 GB


def predict(
    fit: ERGMResults, pairs: Any, kind: str, nsim: int, seed: Seed, chunksize: int | None
) -> pd.DataFrame | Iterator[pd.DataFrame]:
    """One table, or with ``chunksize`` an iterator of tables of about so many rows."""
    model = fit.model
    require_choice("kind", kind, ["auto", "conditional", "simulated", "imputed"])
    simulation.require_count("nsim", nsim)
    simulation.require_count("chunksize", 1 if chunksize is None else chunksize)
    first = model.parts[0]
    if kind == "auto":
        kind = "simulated" if first.space.conserved or first.target is not None else "conditional"
        kind = "imputed" if isinstance(pairs, str) and pairs == "unobserved" else kind
    if kind != "simulated" and first.target is not None:
        raise NetformulaError('No network was observed to condition on. Use kind="simulated".')
    if kind == "conditional" and first.space.conserved:
        raise NetformulaError(
            f"Under the constraints {model.constraints!r} the other dyads decide each one, so "
            'there is no conditional probability. Use kind="simulated".'
        )
    chosen = chosen_pairs(model, pairs)
    sizes = [
        part.network.n_dyads if own.dyads is None else len(own.dyads)
        for part, own in zip(model.parts, chosen, strict=True)
    ]
    if min(sum(sizes), chunksize or sum(sizes)) > MOST_PAIRS:
        raise NetformulaError(
            f"One table holds at most {MOST_PAIRS:,} pairs, and there are {sum(sizes):,}. Choose "
            "some with pairs=, or iterate over predict(chunksize=1_000_000)."
        )
    tables = _tables(fit, chosen, kind, nsim, resolve_seed(seed), chunksize or MOST_PAIRS)
    return tables if chunksize else pd.concat(tables).sort_index()


def _tables(
    fit: ERGMResults, chosen: list[Pairs], kind: str, nsim: int, seed: int, size: int
) -> Iterator[pd.DataFrame]:
    model, done = fit.model, 0
    for place, (part, own) in enumerate(zip(model.parts, chosen, strict=True)):
        ids = part.network.ids
        if own.dyads is not None and not len(own.dyads):
            networks = []
        else:
            networks = _networks(fit, part, kind, nsim, np.random.SeedSequence([seed, place]))
        for dyads, rows in _chunks(part, own, size):
            within = given_data(part) if kind == "imputed" else part
            columns = {"source": ids[dyads[:, 0]], "target": ids[dyads[:, 1]]}
            columns["probability"] = _mean_probability(within, fit.theta, networks, dyads)
            if model.keys is not None:
                columns = {model.keys.name: model.keys[np.full(len(dyads), place)]} | columns
            index = pd.RangeIndex(done, done + len(dyads)) if rows is None else rows
            done += len(dyads)
            yield pd.DataFrame(columns, index)


def _chunks(part: Part, own: Pairs, size: int) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    if own.dyads is None:
        everyone = DyadClasses(part.network, np.arange(part.network.n_nodes), [])
        blocks = everyone.blocks(min(size, 2**22))
        yield from ((cells.dyads, None) for cells in blocks if len(cells.dyads))
        return
    for start in range(0, max(len(own.dyads), 1), size):
        block = slice(start, start + size)
        yield own.dyads[block], None if own.rows is None else own.rows[block]


def _networks(
    fit: ERGMResults, part: Part, kind: str, nsim: int, seed: np.random.SeedSequence
) -> list[np.ndarray]:
    """The ties of the networks that the probabilities are averaged over."""
    if part.independent.all() and part.space.is_independent:
        return [part.network.ties]
    return simulation.plausible_ties(fit, part, nsim, seed, given=kind != "simulated")


def _mean_probability(
    part: Part, theta: np.ndarray, networks: list[np.ndarray], pairs: np.ndarray
) -> np.ndarray:
    """Averaging each dyad's probability given the rest has less noise than counting its ties."""
    network, space, total = part.network, part.space, np.zeros(len(pairs))
    lesser_first = network.directed or (pairs[:, 0] < pairs[:, 1]).all()
    dyads = pairs if lesser_first else np.sort(pairs, axis=1)
    with progress(networks, "Predicting", unit=" networks") as bar:
        for ties in bar:
            log_odds = np.full(len(dyads), -np.inf)
            if not space.conserved:
                log_odds = independent_log_odds(*part.log_weights(theta, ties), dyads)
            probability, fixed = expit(log_odds), is_fixed(log_odds)
            tied = dyad_keys(ties.astype(np.int64), network.n_nodes)
            probability[fixed] = np.isin(dyad_keys(dyads[fixed], network.n_nodes), tied)
            total += probability
    return total / max(len(networks), 1)
