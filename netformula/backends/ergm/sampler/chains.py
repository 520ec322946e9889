"""Chains on one network: their memory, their moves, and running them at given coefficients."""

from collections.abc import Sequence

import numpy as np

from netformula.backends.ergm.evaluation import (
    drain,
    fill,
    graph_for,
    prepare,
    require_numbers,
    stack,
)
from netformula.backends.ergm.part import WALL, Part, is_certain, is_fixed
from netformula.backends.ergm.sampler.agenda import empty_agenda
from netformula.backends.ergm.sampler.compound import compound_move, elementary_steps
from netformula.backends.ergm.sampler.proposal import Strata, independent_log_odds
from netformula.backends.ergm.sampler.rates import FIRST_WINDOW, first_rates
from netformula.backends.ergm.sampler.residuals import new_residuals, record_residuals
from netformula.backends.ergm.sampler.state import MOST_TOGGLES, Chain, Mix
from netformula.backends.ergm.sampler.sweeps import advance
from netformula.backends.ergm.statistic import Setup
from netformula.errors import NetformulaError

MOST_TIES = 20_000_000
HUB_DEGREE = 32  # a hub has the square of its degree in paths, too many to follow in each sweep
_DENSE = 0.2  # from this density on, drawing among all dyads is quicker than following paths


class Runaway(Exception):
    """A chain reached many times the number of ties that the data suggest."""

    def __init__(self, n_ties: int) -> None:
        self.n_ties = n_ties


def _require_room(n_ties: float) -> None:
    if n_ties >= MOST_TIES:
        raise NetformulaError(
            f"A simulated network would have at least {n_ties:,.0f} ties, which take about "
            f"{n_ties / 1e7:,.0f} GB a chain. The limit is {MOST_TIES:,}. Lower the coefficient "
            "of edges, or use fewer nodes."
        )


class Sampler:
    """Chains on one part, which start from its network and keep their states between runs.

    With ``most_ties`` a chain that gets so many raises `Runaway`; without, it is given more room.
    """

    def __init__(
        self, part: Part, seeds: np.random.SeedSequence, n_chains: int, most_ties: int | None = None
    ) -> None:
        self.part = part
        self._seeds = seeds
        self._limit = most_ties
        self._strata = Strata(part)
        self._theta = part.by_coefficient("start", 0.0)
        self._blank = part.blank_evaluator(self._theta)
        self._eta = np.zeros(np.sum(~part.independent) + len(part.space.walls))
        self._eta[np.sum(~part.independent) :] = -WALL
        self._independent_eta = np.ones(len(self._blank.values))
        self._independent_eta[: part.independent.sum()] = 0
        ties = part.network.ties
        fixed = is_fixed(independent_log_odds(self._blank, self._independent_eta, ties))
        self._fixed_ties = ties[fixed]
        # Of the independent statistics, what the empty network and the fixed ties give.
        self._constant = self._blank.values + self._blank.changes(self._fixed_ties).sum(axis=0)
        self._mix = self._choose_moves()
        self._rates = [first_rates() for _ in range(n_chains)]
        self._n_free_ties = max(np.sum(~fixed), 16)
        self._chains: list[Chain] = []
        self.restore([ties[~fixed]] * n_chains)

    def _choose_moves(self) -> Mix:
        network = self.part.network
        moves = frozenset().union(*(statistic.moves for statistic in self.part.statistics))
        triadic = 0.4 * ("triadic" in moves and not network.n_first)
        reciprocal = ("reciprocal" in moves and network.directed) * (0.3 - triadic / 2)
        return Mix(
            toggles=not self.part.space.conserved,
            triadic=triadic,
            reciprocal=triadic + reciprocal,
            hub=HUB_DEGREE * (triadic > 0 and network.n_edges < _DENSE * network.n_dyads),
            n_compound=0,
            compound_kernel=0,
            elementary=elementary_steps(self.part.space.conserved),
        )

    def states(self) -> list[np.ndarray]:
        """Each chain's ties, but for those that cannot change."""
        return self._waiting or [chain.ties[: chain.n_ties].copy() for chain in self._chains]

    def restore(self, states: Sequence[np.ndarray]) -> None:
        """Put the chains in these states at the next `tune`, with fresh random streams."""
        self._waiting = list(states)

    def ties(self, chain: int) -> np.ndarray:
        """All the ties of one chain's network."""
        return np.concatenate([self._fixed_ties, self.states()[chain]])

    def tune(self, theta: np.ndarray, eta: np.ndarray | None = None) -> None:
        """Aim at these coefficients, or at their decays with the weights ``eta``."""
        part, mix = self.part, self._mix
        if (theta != self._theta)[part.shapes].any():
            self._theta, self._waiting, self._chains = theta.copy(), self.states(), []
        eta = part.eta(theta) if eta is None else eta
        dependent = eta[~part.independent]
        if (dependent != self._eta[: len(dependent)]).any():
            for rates in self._rates:
                rates.window = FIRST_WINDOW
        self._eta[: len(dependent)] = dependent
        self._independent_eta[: part.independent.sum()] = eta[part.independent]
        self._strata.tune(self._blank, self._independent_eta, dependent)

        weight = self._strata.proposal.total_weight
        if not (self._limit or part.space.conserved or (self._eta < 0).any()):
            _require_room(weight / 2)  # a dyad's probability is at least half its weight
        walled = 0.5 if part.space.tight else 0.1 * is_certain(dependent).any()
        mix.n_compound = int(self._n_free_ties * (1 if part.space.conserved else 4 * walled))
        if mix.n_compound:
            mix.compound_kernel = compound_move.address
        if self._waiting:
            self._start_chains()
        n_ties = sum(chain.n_ties for chain in self._chains)
        # With no dyad to toggle there is nothing to draw from.
        self._is_frozen = not len(self._strata.proposal.thresholds) or not n_ties + weight > 1e-100

    def _start_chains(self) -> None:
        states, self._waiting = self._waiting, []
        if not self._chains or any(
            len(ties) >= chain.most_ties for ties, chain in zip(states, self._chains, strict=True)
        ):
            self._chains = [self._new_chain(k, len(ties)) for k, ties in enumerate(states)]
        streams = self._seeds.spawn(1)[0].generate_state(len(states), np.uint64).view(np.int64)
        for chain, ties, stream in zip(self._chains, states, streams, strict=True):
            self._load(chain, ties, stream)

    def _load(self, chain: Chain, ties: np.ndarray, stream: int) -> None:
        if chain.n_ties:
            drain(chain.graph, chain.dependent, chain.ties[: chain.n_ties])
        gained = fill(chain.graph, chain.dependent, ties, np.arange(len(ties)))
        chain.totals[:] = self._fixed_totals + gained
        chain.ties[: len(ties)], chain.n_ties = ties, len(ties)
        chain.random_state = chain.next_word = stream  # as random a word as any other

    def _new_chain(self, number: int, n_ties: int) -> Chain:
        """One with only the fixed ties, and room for several times ``n_ties`` more."""
        part = self.part
        room = self._limit or 4 * n_ties + 1000
        _require_room(n_ties)
        n_drawn = 2 * min(room, 3 * part.network.n_dyads, MOST_TIES) + 200
        room = min(room, part.network.n_dyads + 1, MOST_TIES)
        capacity = len(self._fixed_ties) + max(room, n_ties) + MOST_TOGGLES
        statistics, theta = part.select(lambda statistic: not statistic.dyadic, self._theta)
        statistics += part.space.walls
        theta = np.concatenate([theta, np.zeros(len(part.space.walls))])
        graph, kernels = (
            graph_for(part.network, capacity),
            prepare(statistics, Setup(capacity, theta)),
        )
        self._fixed_totals = stack(statistics, "empty") + fill(graph, kernels, self._fixed_ties)
        blank = part.blank_evaluator(self._theta) if number else self._blank
        return Chain(
            graph=graph,
            dependent=kernels,
            eta=self._eta,
            totals=self._fixed_totals.copy(),
            blank=blank.graph,
            independent=blank.kernels,
            independent_eta=self._independent_eta,
            proposal=self._strata.proposal,
            mix=self._mix,
            ties=np.empty((capacity, 2), np.int32),
            n_ties=0,
            n_ahead=0,
            most_ties=room,
            agenda=empty_agenda(part.network.n_nodes),
            rates=self._rates[number],
            drawn=np.empty((n_drawn, 2), np.int32),
            first_drawn=np.full(part.network.n_nodes, -1),
            random_state=0,
            next_word=0,
            toggled=np.zeros((MOST_TOGGLES, 2), np.int32),
            n_toggled=0,
            pending=np.zeros(len(self._fixed_totals)),
        )

    def run_with_residuals(
        self, chain: int, n_draws: int, n_sweeps: int, stop: np.ndarray, slope: np.ndarray
    ) -> np.ndarray:
        """``slope`` times the statistics, and then sums of mean zero that explain its noise."""
        residuals = new_residuals(self._chains[chain], self.part, slope, n_draws)
        recorder = (0, 0) if self._is_frozen else (record_residuals.address, residuals.address)
        draws = self.run(chain, n_draws, n_sweeps, stop, recorder)
        return np.column_stack([draws @ slope, residuals.sums])

    def run(
        self,
        chain: int,
        n_draws: int,
        n_sweeps: int,
        stop: np.ndarray,
        recorder: tuple[int, int] = (0, 0),
    ) -> np.ndarray:
        """One chain's next statistics, ``n_sweeps`` apart. Chains can run on threads."""
        assert not self._waiting, "tune() comes first"
        independent = self.part.independent
        dependent_draws = np.zeros((n_draws, np.sum(~independent)))
        independent_draws = np.tile(self._constant[: independent.sum()], (n_draws, 1))
        done, n_sweeps = 0, 0 if self._is_frozen else n_sweeps
        while done < n_draws and not stop[0]:
            state = self._chains[chain]
            rows = dependent_draws[done:], independent_draws[done:]
            done += advance(state, n_sweeps, *rows, stop, *recorder)
            if state.n_ties >= state.most_ties:
                if self._limit:
                    raise Runaway(state.n_ties)
                self._chains[chain] = self._new_chain(chain, state.n_ties)
                self._load(self._chains[chain], state.ties[: state.n_ties], state.random_state)
        draws = np.empty((n_draws, len(independent)))
        draws[:, independent], draws[:, ~independent] = independent_draws, dependent_draws
        require_numbers(self.part.statistics, draws)
        return draws
