"""Tie probabilities, for all pairs of nodes or for chosen ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.observation import given_data
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.postfit import simulation
from netformula.backends.ergm.postfit.pairs import Pairs, chosen_pairs
from netformula.backends.ergm.postfit.probabilities import Block, Listed, blocks
from netformula.data.network import Network
from netformula.errors import NetformulaError, require_choice
from netformula.estimation.arguments import require_count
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
    require_count("nsim", nsim)
    require_count("chunksize", 1 if chunksize is None else chunksize)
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
    if chunksize:
        return tables
    first_table, *others = tables
    return pd.concat([first_table, *others]).sort_index() if others else first_table


def _tables(
    fit: ERGMResults, chosen: list[Pairs], kind: str, nsim: int, seed: int, size: int
) -> Iterator[pd.DataFrame]:
    model, done = fit.model, 0
    for place, (part, own) in enumerate(zip(model.parts, chosen, strict=True)):
        networks, streams = [], np.random.SeedSequence([seed, place])
        if own.dyads is None or len(own.dyads):
            networks = simulation.plausible_ties(fit, part, nsim, streams, kind != "simulated")
        within = given_data(part) if kind == "imputed" else part
        for chunk, rows in _chunks(part.network, own, size):
            columns = dict(zip(["source", "target"], chunk.ends(part.network.ids), strict=True))
            columns["probability"] = _mean_probability(within, fit.theta, networks, chunk)
            if model.keys is not None:
                columns = {model.keys.name: model.keys[[place]].repeat(len(chunk))} | columns
            index = pd.RangeIndex(done, done + len(chunk)) if rows is None else rows
            done += len(chunk)
            yield pd.DataFrame(columns, index, copy=False)


def _chunks(
    network: Network, own: Pairs, size: int
) -> Iterator[tuple[Block | Listed, np.ndarray | None]]:
    if own.dyads is None:
        yield from ((block, None) for block in blocks(network, min(size, 2**22)))
        return
    for start in range(0, max(len(own.dyads), 1), size):
        block = slice(start, start + size)
        yield Listed(own.dyads[block]), None if own.rows is None else own.rows[block]


def _mean_probability(
    part: Part, theta: np.ndarray, networks: list[np.ndarray], chunk: Block | Listed
) -> np.ndarray:
    """Averaging each dyad's probability given the rest has less noise than counting its ties."""
    if len(networks) == 1:
        return chunk.probabilities(part, theta, networks[0])
    total = np.zeros(len(chunk))
    with progress(networks, "Predicting", unit=" networks") as bar:
        for ties in bar:
            total += chunk.probabilities(part, theta, ties)
    return total / max(len(networks), 1)
