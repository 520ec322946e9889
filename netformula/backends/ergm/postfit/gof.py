"""Goodness of fit: count the same things in the data and in networks simulated from a model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.observation import given_data
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.postfit import distributions, simulation
from netformula.backends.ergm.postfit.distributions import DISTRIBUTIONS, Census
from netformula.backends.ergm.postfit.gof_results import GoodnessOfFit
from netformula.backends.ergm.statistic import Statistic, names_of
from netformula.data.dyads import among, canonical
from netformula.errors import FormulaError, NetformulaError, did_you_mean, require_choice
from netformula.estimation.arguments import require_count
from netformula.estimation.parallel import task_seeds
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.formula import Scope, parse

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM
    from netformula.backends.ergm.results import ERGMResults

_DEFAULTS = {
    "undirected": "degree + espartners + dspartners + distance + triadcensus + model",
    "directed": "idegree + odegree + espartners + dspartners + distance + triadcensus + model",
    "bipartite": "b1degree + b2degree + dspartners + distance + model",
}
_NOTES = {
    "impute": "The observed values are means over networks imputed from the model, given the data.",
    "mask": "The dyads that are unobserved count as absent, in the data and in every simulation.",
}
Statistics = str | Iterable[str] | None


class Counts(NamedTuple):
    """By table, a row for each network: the data or their imputations, and the simulations."""

    observed: dict[str, pd.DataFrame]
    simulated: dict[str, pd.DataFrame]


class _Table(NamedTuple):
    """``labels`` is None for a distribution, whose length differs between networks."""

    tally: Callable[[Census, np.ndarray, np.ndarray], np.ndarray]
    labels: Sequence[str] | None = None


def goodness_of_fit(
    model: ERGM,
    theta: np.ndarray,
    statistics: Statistics = None,
    nsim: int = 100,
    seed: Seed = None,
    *,
    unobserved: str = "impute",
    fit: ERGMResults | None = None,
) -> GoodnessOfFit:
    """The counts summed over the model's networks, as tables."""
    seed = resolve_seed(seed)
    by_part = counts_by_part(model, theta, statistics, nsim, seed, unobserved=unobserved, fit=fit)
    total = summed(by_part)
    notes = [] if all(part.is_complete for part in model.parts) else [_NOTES[unobserved]]
    networks = [part.network for part in model.parts]
    if "distance" in total.observed and any(map(distributions.has_sampled_distances, networks)):
        notes.append(
            f"Distances are estimated from the same {distributions.SAMPLED_SOURCES} nodes, drawn "
            "at random, in the data and in every simulation."
        )
    if len(networks) > 1:
        notes.append(f"The counts are summed over {len(networks):,} networks.")
    if fit is not None and not fit.converged:
        notes.insert(0, "The fit did not converge: these networks are from the last values tried.")
    return GoodnessOfFit(*total, {"Formula": model.formula, "Seed": str(seed)}, notes)


def summed(by_part: Iterable[Counts]) -> Counts:
    """Tables of several networks added up. One row of data goes with each row of imputations."""
    sides = zip(*by_part, strict=True)
    observed, simulated = (
        {name: _added([tables[name] for tables in side]) for name in side[0]} for side in sides
    )
    for name in observed:
        columns = _all_columns([observed[name], simulated[name]])
        for side in observed, simulated:
            side[name] = side[name].reindex(columns=columns, fill_value=0.0)
    return Counts(observed, simulated)


def counts_by_part(
    model: ERGM,
    theta: np.ndarray,
    statistics: Statistics,
    nsim: int,
    seed: Seed,
    *,
    unobserved: str = "impute",
    fit: ERGMResults | None = None,
) -> Iterator[Counts]:
    """The counts of each of the model's networks in turn."""
    require_count("nsim", nsim, least=2)
    require_choice("unobserved", unobserved, _NOTES)
    if unobserved == "mask" and any(part.misreport for part in model.parts):
        raise NetformulaError('With misreported ties there is no mask. Use unobserved="impute".')
    wanted = _tables(model, theta, statistics)
    simulation.require_room(nsim, 50 * len(model.parts) * len(wanted[0]))
    options: dict[str, Any] = {"theta": theta, "nsim": nsim, "guarded": fit is not None}
    free_seed, given_seed = task_seeds(seed, 2)
    incomplete = [p for p in model.parts if not p.is_complete and unobserved == "impute"]
    with simulation.simulating(model, fit, nsim * (len(model.parts) + len(incomplete))) as bar:
        free = simulation.draws_by_part(model.parts, seed=free_seed, bar=bar, **options)
        given = simulation.draws_by_part(
            list(map(given_data, incomplete)), seed=given_seed, bar=bar, **options
        )
        for part, tables, draws in zip(model.parts, wanted, free, strict=True):
            counter = _Counter(part, theta, tables, masked=unobserved == "mask")
            if part.is_complete or unobserved == "mask":
                observed = [counter(part.network.ties, part.target)]
            else:
                observed = next(given).measured(nsim, counter)
            yield Counts(counter.frames(observed), counter.frames(draws.measured(nsim, counter)))


class _Counter:
    """Every table's counts in one network on a part's nodes."""

    def __init__(
        self, part: Part, theta: np.ndarray, tables: dict[str, _Table], masked: bool
    ) -> None:
        self._part, self._theta, self._tables = part, theta, tables
        self._masked = masked and not part.is_complete

    def __call__(self, ties: np.ndarray, own: np.ndarray | None = None) -> list[np.ndarray]:
        network = self._part.network
        if self._masked:
            ties = canonical(ties, network.n_nodes, network.directed)
            ties, own = ties[~among(ties, network.unobserved, network.n_nodes)], None
        if own is None:
            own = Evaluator(self._part.statistics, network, self._theta, ties).values
        census = Census(network, ties)
        return [table.tally(census, ties, own) for table in self._tables.values()]

    def frames(self, networks: list[list[np.ndarray]]) -> dict[str, pd.DataFrame]:
        by_table = zip(self._tables.items(), zip(*networks, strict=True), strict=True)
        return {name: _frame(name, table.labels, rows) for (name, table), rows in by_table}


def _frame(name: str, labels: Sequence[str] | None, rows: Sequence[np.ndarray]) -> pd.DataFrame:
    counts = np.zeros((len(rows), max(map(len, rows))))
    for padded, row in zip(counts, rows, strict=True):
        padded[: len(row)] = row
    if labels is not None:
        return pd.DataFrame(counts, columns=pd.Index(labels))
    counts = counts[:, : np.flatnonzero(counts.any(axis=0)).max(initial=0) + 1]
    if name == "distance":
        return pd.DataFrame(np.roll(counts, -1, 1), columns=[*range(1, counts.shape[1]), np.inf])
    return pd.DataFrame(counts)


def _all_columns(frames: Sequence[pd.DataFrame]) -> pd.Index:
    columns = frames[0].columns.append([frame.columns for frame in frames[1:]]).unique()
    return columns.sort_values() if columns.dtype.kind in "if" else columns


def _added(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    columns = _all_columns(frames)
    total = np.zeros((max(map(len, frames)), len(columns)))
    for frame in frames:
        total[:, columns.get_indexer(frame.columns)] += frame.to_numpy()
    return pd.DataFrame(total, columns=columns)


def _tables(model: ERGM, theta: np.ndarray, statistics: Statistics) -> list[dict[str, _Table]]:
    """For each part, what the names and terms in ``statistics`` ask for."""
    network, scope = model.parts[0].network, Scope.of_caller()
    text: Any = _DEFAULTS[network.kind] if statistics is None else statistics
    targeted = model.parts[0].target is not None
    if targeted and statistics is None:
        text = "model"
    if isinstance(text, Iterable) and not isinstance(text, str):
        text = " + ".join(map(str, text))
    by_name: dict[str, list[_Table]] = {}
    for term in parse(text).terms:
        if (name := str(term)) == "model":
            names, projections = simulation.statistic_columns(model, theta)
            by_name[name] = [_projected(names, projection) for projection in projections]
        elif targeted:
            raise term.error(
                f"No network was observed to compare {name} with. To see what the fit implies, "
                'use simulate(output="statistics", monitor=...).'
            )
        elif name in DISTRIBUTIONS:
            if network.kind not in DISTRIBUTIONS[name].kinds:
                raise term.error(
                    f"{name} does not apply to this {network.kind} network. Its usual tables are "
                    f"{_DEFAULTS[network.kind]}."
                )
            by_name[name] = [_distribution(name, network.directed)] * len(model.parts)
        else:
            try:
                watched = model.monitored(name, scope)
            except FormulaError as error:
                hint = "" if term.arguments else did_you_mean(name, [*DISTRIBUTIONS, "model"])
                raise (term.error(f"There is no table {name}.{hint}") if hint else error) from None
            by_name[name] = list(map(_evaluated, model.parts, watched))
    return [dict(zip(by_name, row, strict=True)) for row in zip(*by_name.values(), strict=True)]


def _projected(names: list[str], projection: np.ndarray) -> _Table:
    return _Table(lambda census, ties, own: own @ projection, names)


def _distribution(name: str, directed: bool) -> _Table:
    labels = None
    if name == "triadcensus":
        from networkx.algorithms.triads import TRIAD_NAMES

        labels = TRIAD_NAMES if directed else ["0", "1", "2", "3"]
    return _Table(lambda census, ties, own: DISTRIBUTIONS[name].tally(census), labels)


def _evaluated(part: Part, statistics: list[Statistic]) -> _Table:
    return _Table(
        lambda census, ties, own: Evaluator(statistics, part.network, ties=ties).values,
        names_of(statistics),
    )
