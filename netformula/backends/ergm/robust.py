"""The worst case of a random graph model, for `nf.robust`.

Each network is one observation. Its probability p is nearly always tiny, and then the worst case
takes 2 r from the log-likelihood. Where p is not tiny, `chances` supplies it for the full form.
"""

from __future__ import annotations

from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from netformula.backends.ergm.chances import (
    ExactChances,
    SimulatedChances,
    as_if_known,
    may_be_likely,
)
from netformula.backends.ergm.local_likelihood import LocalLikelihood
from netformula.backends.ergm.mcmle import PRECISION, Estimate, Search, SearchFailed
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.regression import Regression
from netformula.backends.ergm.sampler.chains import Runaway
from netformula.backends.ergm.sampler.ensemble import Ensemble
from netformula.errors import EstimationError, NetformulaError, listing
from netformula.estimation.newton import Array, Evaluation, Objective, covariance
from netformula.estimation.worst_case import (
    ExactSurface,
    Goal,
    Optimum,
    Problem,
    over_moving,
)

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM

# Multiples of the precision asked for, in fits that are reported and that only locate a breakdown.
# A sandwich has the simulated information in it twice, so it needs more draws than a nominal fit.
_FINE, _ROUGH = 0.75, 1.5


def problem(model: ERGM, by_actor: Any) -> Problem:
    part, names = model.parts[0], model.exog_names
    if not part.linear.all():
        curved = listing(compress(names, ~part.linear))
        raise NetformulaError(
            f"nf.robust does not take an estimated decay or a nonlinear Curve ({curved}): "
            "the statistic then changes with the coefficients, which gives the worst case another "
            "form. Fix the decay, for example at its estimate, with fixed=TRUE."
        )
    if part.target is not None:
        raise NetformulaError(
            "nf.robust weighs errors in an observed network, and a model with target_stats has "
            "none. To see how much the targets matter, fit it to others."
        )
    if by_actor is not None:
        raise NetformulaError(
            "by_actor needs a model of events or choices. A random graph model's statistics are "
            "of whole networks, so no error in them belongs to one actor."
        )
    default = list(compress(names, ~model.offsets & part.dependent_coefficients))
    surface = IndependentSurface if model.is_independent else SimulatedSurface
    return Problem(
        list(compress(names, ~model.offsets)), default, partial(surface, model), ("precision",)
    )


class _Units:
    """The sizes of the statistics. Those of a partly observed network are expected values."""

    def __init__(self, model: ERGM, seed: int, precision: float) -> None:
        self.nominal: Any = model.fit(seed=seed, precision=precision)
        self.free = (self.nominal.status == "free").to_numpy()
        self._seeds = np.random.SeedSequence(seed, spawn_key=[2**31 + 1])
        self._n_draws = int(np.ceil(0.5 / precision**2))  # of each chain, where no search sets it
        cov = self.nominal.cov_params().to_numpy()
        self._information = covariance(cov[np.ix_(self.free, self.free)])

    def spread(self) -> tuple[Array, str]:
        nominal, parts = self.nominal, self.nominal.model.parts
        if len(parts) == 1:
            return self._fitted_spread(), "under the fitted model"
        rows, words = self._observed(), f"across the {len(parts):,} networks"
        spread = rows.std(axis=0, ddof=1)
        if (same := spread <= 1e-9 * np.abs(rows).max(axis=0)).any():
            spread[same] = self._fitted_spread()[same] / np.sqrt(len(parts))
            names = listing(nominal.params.index[self.free][same])
            words += f" (but under the fitted model for {names}, on which they agree)"
        return spread, words

    def _fitted_spread(self) -> Array:
        """Of the statistics' totals over whole networks, unobserved dyads included."""
        nominal, parts = self.nominal, self.nominal.model.parts
        if all(part.is_complete for part in parts):
            return np.sqrt(np.diag(self._information))
        if nominal.estimate is not None:
            return np.sqrt(np.diag(nominal.estimate.spread))
        whole = Regression([as_if_known(part) for part in parts])
        return np.sqrt(np.diag(whole.evaluate(nominal.theta)[2])[self.free])

    def magnitude(self) -> tuple[Array, str]:
        rows = np.abs(self._observed())
        words = "observed value" if len(rows) == 1 else "mean absolute value over the networks"
        return rows.mean(axis=0), words

    def _observed(self) -> Array:
        return np.array([self._values(part)[self.free] for part in self.nominal.model.parts])

    def _values(self, part: Part) -> Array:
        theta, estimate = self.nominal.theta, self.nominal.estimate
        if part.is_complete:
            return part.observed_values(theta) @ part.jacobian(theta)
        spacing = estimate.wide_spacing if estimate else 2
        sample = Ensemble([part], self._seeds).draw(theta, self._n_draws, spacing, 12 * spacing)
        return sample.given.mean(axis=(0, 1))

    def _middle(self) -> Array:
        """The score varies as the data do, which only the nominal fit describes."""
        return np.pad(self._information, (0, 1))


class IndependentSurface(_Units, ExactSurface):
    def __init__(self, model: ERGM, seed: int, precision: float = PRECISION) -> None:
        _Units.__init__(self, model, seed, precision)
        chances = ExactChances(model.parts, self.nominal.theta, self.free)
        ExactSurface.__init__(self, self.nominal, chances)


class SimulatedSurface(_Units):
    """Runs the nominal fit's search with the wrapper's maximiser, on chains that keep running."""

    def __init__(self, model: ERGM, seed: int, precision: float = PRECISION) -> None:
        super().__init__(model, seed, precision)
        self._model, self._precision = model, precision
        self.resolution = 2 * _ROUGH * precision
        self._likely = [part for part in model.parts if may_be_likely(part, self.nominal.origin)]
        self._chances: SimulatedChances | None = None
        if self._likely:
            arguments = self.nominal.theta, self.free, self._seeds, 3 * self._n_draws
            self._chances = SimulatedChances(self._likely, *arguments)
        self._spacing = self.nominal.estimate.wide_spacing if self.nominal.estimate else 1.0
        self._ensemble = Ensemble(model.parts, self._seeds)
        self._observed_states = self._ensemble.states()

    def origin(self) -> Optimum:
        params = self.nominal.theta[self.free]
        at_maximum = 0.0, np.zeros(len(params)), self._information
        _, gradient, information = self._worst_case(lambda _: at_maximum, params, 0.0)
        return Optimum(params, None, gradient, information, self._middle())

    def maximum(self, goal: Goal, start: Array) -> Optimum:
        estimate = self._search(goal, start)
        params = estimate.theta[self.free]
        drawn_at, sample = estimate.trace[-1][self.free], estimate.sample.columns(self.free)
        nominal = LocalLikelihood(drawn_at, sample, np.ones(len(params))).reweighted(params)
        r = goal.radius(params[goal.moving])
        value, gradient, information = self._worst_case(lambda _: nominal, params, r)
        errors = np.sqrt(np.diag(covariance(estimate.information)))
        return Optimum(
            params,
            None,
            gradient,
            information,
            self._middle(),
            noise=float(np.max(estimate.mc_se / errors, initial=0.0)),
            settings={"worst-case loss": float(nominal[0] - value)},
            own={"estimate": estimate},
        )

    def _search(self, goal: Goal, start: Array) -> Estimate:
        """From the start given if the chains allow, and else in damped steps from a sound one."""
        starts = [start, self.nominal.theta[self.free]]
        if not goal.moving.all() and self.nominal.origin is not None:
            # What is left of a model can be degenerate at its old coefficients.
            starts = [np.nan_to_num(self.nominal.origin[self.free], posinf=0, neginf=0), start]
        for params in starts:
            try:
                return self._search_from(goal, params * goal.moving)
            except SearchFailed as failed:
                failure = failed
            except Runaway as runaway:
                failure = SearchFailed("runaway", None, self.free, runaway.n_ties)
            self._ensemble.restore(self._observed_states)
        if failure.trouble == "runaway":
            raise EstimationError(
                f"A simulated network ran away to {failure.n_ties:,} ties. The model is degenerate "
                "there, or errors in a term that sets the density take it far from the data."
            )
        suspects = listing(compress(self._model.exog_names, failure.suspects))
        raise EstimationError(f"The simulated networks did not settle there, in {suspects}.")

    def _search_from(self, goal: Goal, params: Array) -> Estimate:
        theta, free = self._theta(params), self.free.copy()
        free[self.free] = goal.moving
        if self._chances:
            self._chances.move_to(theta)
        if not free.any():
            return self._unsearched(theta)
        search, loss = Search(self._ensemble, self._spacing), over_moving(self._loss, goal.moving)

        def maximiser(local: Objective, start: Array) -> Array:
            return goal.maximize(lambda params, r: _added(local(params), loss(params, r)), start)

        precision = self._precision * (_ROUGH if goal.rough else _FINE)
        estimate = search.run(theta, free, precision, maximiser)
        if self._chances and self._chances.move_to(estimate.theta):
            estimate = search.run(estimate.theta, free, precision, maximiser)
        self._spacing = search.spacing
        return estimate

    def _unsearched(self, theta: Array) -> Estimate:
        """With every coefficient at zero there is nothing to search for, only a sample to draw."""
        spacing = 2
        sample = self._ensemble.draw(theta, self._n_draws, spacing, 12 * spacing)
        none, empty = np.zeros(len(theta), bool), np.empty((0, 0))
        return Estimate(theta, none, empty, empty, np.empty(0), sample, spacing, theta[None])

    def _theta(self, params: Array) -> Array:
        theta = self.nominal.theta
        theta[self.free] = params
        return theta

    def _loss(self, params: Array, r: float) -> Evaluation:
        """What the worst case adds to the log-likelihood."""
        gradient, information = np.zeros(len(params) + 1), np.zeros((len(params) + 1,) * 2)
        gradient[-1] = -2.0 * (len(self._model.parts) - len(self._likely))
        tiny = gradient[-1] * r, gradient, information
        if self._chances is None:
            return tiny
        full, plain = self._chances.worst_case(params, r), self._chances(params)
        value, gradient, information = _added((-plain[0], -plain[1], -plain[2]), full)
        return value + tiny[0], gradient + tiny[1], information

    def _worst_case(self, nominal: Objective, params: Array, r: float) -> Evaluation:
        return _added(nominal(params), self._loss(params, r))


def _added(plain: Evaluation, with_r: Evaluation) -> Evaluation:
    """The sum of a function of the coefficients, and one of the coefficients and r."""
    return (
        plain[0] + with_r[0],
        np.pad(plain[1], (0, 1)) + with_r[1],
        np.pad(plain[2], (0, 1)) + with_r[2],
    )
