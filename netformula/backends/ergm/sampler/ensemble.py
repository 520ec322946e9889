"""Draw the statistics of a whole model: of all its networks, freely and given the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from netformula.backends.ergm.observation import given_data
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.sampler.chains import Sampler
from netformula.backends.ergm.sampler.residuals import N_RESIDUALS
from netformula.backends.ergm.sampler.threads import run_on_threads
from netformula.storage import StoredFields

N_CHAINS = 4
# Parts are dealt into a fixed number of tasks, so that sums do not depend on the number of cores.
_GROUPS = 4
# From so many parts on, each has one chain, and stretches of it stand for the several chains.
_MANY_PARTS = 16


@dataclass(frozen=True)
class Sample(StoredFields):
    """Statistics by chain, draw and column, summed over the parts.

    ``free`` is drawn from the model. ``given`` is drawn from the model given the data, so where all
    is observed it is one draw of one chain: the observed statistics.
    """

    free: np.ndarray
    given: np.ndarray

    @property
    def is_complete(self) -> bool:
        return self.given.shape[1] == 1

    def extended(self, more: "Sample") -> "Sample":
        given = self.given if self.is_complete else np.hstack([self.given, more.given])
        return Sample(np.hstack([self.free, more.free]), given)

    def thinned(self) -> "Sample":
        return Sample(self.free[:, ::2], self.given[:, ::2])

    def columns(self, which: np.ndarray) -> "Sample":
        return Sample(self.free[..., which], self.given[..., which])


def likely_ties(part: Part) -> float:
    """Roughly how many ties the true network has."""
    network = part.network
    observed = max(network.n_dyads - len(network.unobserved), 1)
    found = 1 - part.misreport[1] if part.misreport else 1
    ties = max(network.n_edges * network.n_dyads / observed, part.peer_ties)
    return min(ties / found, network.n_dyads)


class Ensemble:
    """The chains of a model. ``guarded`` chains raise `Runaway` far above the observed density.

    Time is counted in sweeps. ``sweep`` is about how many ties one weighs, over all the parts.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        seeds: np.random.SeedSequence,
        *,
        guarded: bool = True,
        n_chains: int = N_CHAINS,
        bar: Any = None,
    ) -> None:
        self.parts, self.n_chains, self.bar = parts, n_chains, bar
        self._runs: list[tuple[bool, int, Sampler]] = []
        self.sweep = 0.0
        self._observed: tuple[bytes, dict[int, np.ndarray]] | None = None
        self._stretches = n_chains if len(parts) >= _MANY_PARTS else 1
        n_chains //= self._stretches
        for index, part in enumerate(parts):
            ties = likely_ties(part)
            limit = int(6 * ties + 200) if guarded else None
            sampler = Sampler(part, seeds.spawn(1)[0], n_chains, limit)
            self._runs.append((False, index, sampler))
            self.sweep += max(ties, min(part.network.n_dyads, 16))
            if not part.is_complete:
                sampler = Sampler(given_data(part), seeds.spawn(1)[0], n_chains, limit)
                self._runs.append((True, index, sampler))
                self.sweep += max(ties if part.misreport else ties - part.network.n_edges, 8)

    def completed_parts(self) -> list[Part]:
        """The parts, with what is not known of them as one chain has it now."""
        parts = list(self.parts)
        for given, index, sampler in self._runs:
            if given:
                network = parts[index].network.with_ties(sampler.ties(0))
                parts[index] = replace(parts[index], network=network, misreport=None)
        return parts

    def states(self) -> list[list[np.ndarray]]:
        return [sampler.states() for _, _, sampler in self._runs]

    def restore(self, states: list[list[np.ndarray]]) -> None:
        for (_, _, sampler), state in zip(self._runs, states, strict=True):
            sampler.restore(state)

    def _observed_values(self, theta: np.ndarray) -> dict[int, np.ndarray]:
        """The statistics of each complete part, which move only with the decays."""
        key = theta[self.parts[0].shapes].tobytes()
        if self._observed is None or self._observed[0] != key:
            complete = ((index, part) for index, part in enumerate(self.parts) if part.is_complete)
            values = {k: p.observed_values(theta) for k, p in complete}
            self._observed = key, values
        return self._observed[1]

    def draw(
        self,
        theta: np.ndarray,
        n_draws: int,
        spacing: float,
        burn_in: float = 0.0,
        *,
        etas: Sequence[np.ndarray] | None = None,
        projections: Sequence[np.ndarray] | None = None,
        residuals: bool = False,
    ) -> Sample:
        """After ``burn_in`` sweeps, draws ``spacing`` sweeps apart, with a column a coefficient.

        ``etas`` replaces each part's weights, and ``projections`` the matrices that take its
        statistics to the columns. With ``residuals`` there is one column, and those of
        `record_residuals` come after it.
        """
        projections = projections or [part.jacobian(theta) for part in self.parts]
        for _, index, sampler in self._runs:
            sampler.tune(theta, etas[index] if etas else None)
        if residuals:
            projections = [np.pad(column, [(0, 0), (0, N_RESIDUALS)]) for column in projections]

        length, chains = n_draws * self._stretches, range(self.n_chains // self._stretches)

        def run(runs: list[Any], chain: int, stop: np.ndarray) -> np.ndarray:
            draws = np.zeros((2, length, projections[0].shape[1]))
            for given, index, sampler in runs:
                if burn_in:
                    sampler.run(chain, 1, math.ceil(burn_in), stop)
                arguments = chain, length, round(spacing), stop
                if residuals:
                    slope = projections[index][:, 0]
                    draws[int(given)] += sampler.run_with_residuals(*arguments, slope)
                else:
                    draws[int(given)] += sampler.run(*arguments) @ projections[index]
            return draws

        groups = [self._runs[k::_GROUPS] for k in range(min(_GROUPS, len(self._runs)))]
        tasks = [partial(run, runs, chain) for runs in groups for chain in chains]
        results = np.array(run_on_threads(tasks, self.bar))
        totals = results.reshape(len(groups), len(chains), *results.shape[1:]).sum(axis=0)
        totals = totals.swapaxes(0, 1).reshape(2, self.n_chains, n_draws, -1).swapaxes(0, 1)
        if self.bar is not None:
            self.bar.update(self.n_chains * n_draws)
        observed = self._observed_values(theta)
        given = totals[:1, 1, :1] if len(observed) == len(self.parts) else totals[:, 1]
        return Sample(totals[:, 0], given + sum(observed[k] @ projections[k] for k in observed))
