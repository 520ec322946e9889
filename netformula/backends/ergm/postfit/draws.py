"""Nearly independent draws of one network, with burn-in and spacing found by measurement."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from netformula.backends.ergm.mixing import correlation_time
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.sampler.chains import Sampler
from netformula.backends.ergm.sampler.ensemble import likely_ties
from netformula.backends.ergm.sampler.threads import run_on_threads
from netformula.data.dyads import dyad_keys
from netformula.errors import DegeneracyError

Measured = TypeVar("Measured")

_PILOT_DRAWS = 48  # of each chain
_OPENING_SWEEPS = 20  # on a large network, even a short drift would pass for a long correlation
_TRUSTED_TIME = 4.0  # a longer correlation time, in draws, is underestimated by so short a run
_LEFT_CORRELATION = 0.05  # between neighbouring draws
_PILOT_SHARE, _LONGEST_PILOT = 0.5, 4_000  # many draws repay a surer measurement
_LONGEST_SWEEPS, _LONGEST_STEPS = 500, 300_000
# Users count in steps, as in R. A sweep weighs about this many dyads for each tie.
STEPS_PER_TIE = 3


def _draws_apart(time: float) -> float:
    """The lag that leaves little correlation, if it fades geometrically with this total time."""
    lag_one = max((time - 1) / (time + 1), _LEFT_CORRELATION)
    return math.log(_LEFT_CORRELATION) / math.log(lag_one)


class Draws:
    """Chains on one part that have forgotten their start, and run ``spacing`` sweeps a draw.

    ``guarded`` chains raise `Runaway` far above the observed density. ``nsim`` is how many
    draws will be asked for. ``burn_in`` and ``interval`` are in steps.
    """

    def __init__(
        self,
        part: Part,
        theta: np.ndarray,
        seeds: np.random.SeedSequence,
        *,
        n_chains: int = 2,
        nsim: int = 1,
        guarded: bool = False,
        burn_in: int | None = None,
        interval: int | None = None,
        bar: Any = None,
    ) -> None:
        self.part, self.n_chains, self._bar = part, n_chains, bar
        limit = int(6 * likely_ties(part) + 200) if guarded else None
        self._sampler = Sampler(part, seeds, n_chains, limit)
        self._sampler.tune(theta)
        self._burn_in(burn_in or 0)
        if burn_in is None or interval is None:
            self.spacing = self._settle(nsim)
        if interval:
            self.spacing = math.ceil(interval / self._sweep())

    @property
    def interval(self) -> int:
        """The spacing in steps."""
        return self.spacing * self._sweep()

    @property
    def n_ties(self) -> int:
        """How many ties the first chain has now."""
        return len(self._sampler.ties(0))

    def statistics(self, count: int) -> np.ndarray:
        """The part's statistics, with a row for each draw and one chain after another."""
        shares = self._shares(count)

        def run(chain: int, stop: np.ndarray) -> np.ndarray:
            return self._sampler.run(chain, shares[chain], self.spacing, stop)

        return np.concatenate(self._on_chains(run))

    def measured(
        self, count: int, measure: Callable[[np.ndarray, np.ndarray], Measured]
    ) -> list[Measured]:
        """``measure(ties, statistics)`` of each draw. It is called on several threads."""
        chains = self._measure(self._shares(count), self.spacing, measure, counted=True)
        return [value for chain in chains for value in chain]

    def _shares(self, count: int) -> list[int]:
        return [len(range(chain, count, self.n_chains)) for chain in range(self.n_chains)]

    def _on_chains(self, task: Callable[[int, np.ndarray], Measured]) -> list[Measured]:
        return run_on_threads([partial(task, chain) for chain in range(self.n_chains)], self._bar)

    def _measure(
        self,
        shares: list[int],
        spacing: int,
        measure: Callable[[np.ndarray, np.ndarray], Measured],
        counted: bool = False,
    ) -> list[list[Measured]]:
        def run(chain: int, stop: np.ndarray) -> list[Measured]:
            values: list[Measured] = []
            while len(values) < shares[chain] and not stop[0]:
                statistics = self._sampler.run(chain, 1, spacing, stop)[0]
                values.append(measure(self._sampler.ties(chain), statistics))
                if counted and self._bar is not None:
                    self._bar.update(1)
            return values

        return self._on_chains(run)

    def _sweep(self) -> int:
        """How many steps a sweep counts for."""
        n_ties = max(*map(len, self._sampler.states()), 8)
        if self.part.space.conserved:
            return n_ties
        return STEPS_PER_TIE * max(n_ties, self.part.network.n_nodes // 2)

    def _burn_in(self, steps: int) -> None:
        """In pieces, since a sweep gets longer as a network fills."""
        piece = 1
        while steps > 0:
            sweep = self._sweep()
            piece = min(2 * piece, math.ceil(steps / sweep))
            steps -= piece * sweep
            self._on_chains(partial(self._skip, piece))

    def _skip(self, n_sweeps: int, chain: int, stop: np.ndarray) -> None:
        self._sampler.run(chain, 1, n_sweeps, stop)

    def _settle(self, nsim: int) -> int:
        """Run ever longer pilots until one spans many correlation times, and return the spacing.

        A drift away from the start counts as correlation, so the pilots are also the burn-in.
        """
        # At even odds, one sweep may leave a negative correlation that two would not.
        spacing = least = 1 if self.part.is_independent else 2
        self._on_chains(partial(self._skip, _OPENING_SWEEPS))
        while True:
            pilot = self._measure([_PILOT_DRAWS] * self.n_chains, spacing, self._probe)
            time = correlation_time(np.array(pilot))
            if time <= _TRUSTED_TIME:
                wanted = int(min(_PILOT_SHARE * nsim, _LONGEST_PILOT)) // self.n_chains
                if wanted >= 2 * _PILOT_DRAWS:
                    # Closer draws resolve the time, where distant ones measure mostly noise.
                    spacing = max(int(time * spacing / (_TRUSTED_TIME + 1)), 1)
                    pilot = self._measure([wanted] * self.n_chains, spacing, self._probe)
                    time = correlation_time(np.array(pilot))
                return max(math.ceil(_draws_apart(time) * spacing), least)
            longest = max(_LONGEST_SWEEPS, _LONGEST_STEPS // self._sweep())
            if spacing >= longest:
                raise DegeneracyError(
                    f"Networks simulated {spacing * self._sweep():,} steps apart are still alike, "
                    "so at these coefficients the chains stay for long among networks of one kind "
                    "and miss others. To see such draws anyway, give simulate() burn_in= and "
                    "interval=."
                )
            spacing = min(math.ceil(spacing * max(time / 3, 1.5)), longest)

    def _probe(self, ties: np.ndarray, statistics: np.ndarray) -> np.ndarray:
        """The statistics, and a sum of arbitrary signs that changes only as fast as the ties do."""
        keys = dyad_keys(ties.astype(np.int64), self.part.network.n_nodes).view(np.uint64)
        mixed = (keys + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        signs = 2 * int(np.count_nonzero(mixed >> np.uint64(63))) - len(ties)
        return np.append(statistics, [len(ties), signs])
