"""The worst case of a random graph model, for `nf.robust`.

Each network is one observation. Its probability p is nearly always tiny, and then the worst case
takes 2 r from the log-likelihood. Where p is not tiny, `chances` supplies it for the full form.
"""

from __future__ import annotations

from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from netformula.backends.ergm.advice import explain
from netformula.backends.ergm.chances import ExactChances, SimulatedChances, may_be_likely
from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.local_likelihood import LocalLikelihood
from netformula.backends.ergm.mcmle import PRECISION, Estimate, Search, SearchFailed
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.results import ERGMResults
from netformula.backends.ergm.sampler.ensemble import Ensemble, Sample
from netformula.errors import NetformulaError, listing
from netformula.estimation.conditional_logit import ConditionalLogit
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

_ROUGH = 2.0  # times the precision, for fits that only locate a breakdown
_DRAWS = 400  # of each chain, where no search sets their number


def problem(model: ERGM, by_actor: Any) -> Problem:
    part, names = model.parts[0], model.exog_names
    if not part.linear.all():
        curved = listing(compress(names, ~part.linear))
        raise NetformulaError(
            f"nf.robust does not take an estimated decay ({curved}): "
            "the statistic then changes with the coefficients, which gives the worst case another "
            "form. Fix the decay, for example at its estimate, with fixed=TRUE."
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

    def __init__(self, nominal: ERGMResults, seed: int) -> None:
        self.nominal, self.free = nominal, (nominal.status == "free").to_numpy()
        self._seeds = np.random.SeedSequence(seed, spawn_key=[2**31 + 1])
        self._information = covariance(nominal.cov_params().to_numpy()[self.free][:, self.free])

    def spread(self) -> tuple[Array, str]:
        parts, estimate = self.nominal.model.parts, self.nominal.estimate
        if len(parts) > 1:
            rows = self._observed()
            varies = np.ptp(rows, axis=0) > 1e-9 * np.abs(rows).max(axis=0)
            return rows.std(axis=0, ddof=1) * varies, f"across the {len(parts):,} networks"
        if parts[0].is_complete:
            variances = np.diag(self._information)
        elif estimate is not None:
            variances = np.diag(estimate.spread)
        else:
            variances = self._draw(parts[0]).free.var(axis=(0, 1))
        return np.sqrt(variances), "under the fitted model"

    def magnitude(self) -> tuple[Array, str]:
        rows = np.abs(self._observed())
        words = "observed value" if len(rows) == 1 else "mean absolute value over the networks"
        return rows.mean(axis=0), words

    def _observed(self) -> Array:
        theta = self.nominal.theta
        return np.array(
            [
                (Evaluator(part.statistics, part.network).values @ part.jacobian(theta))[self.free]
                if part.is_complete
                else self._draw(part).given.mean(axis=(0, 1))
                for part in self.nominal.model.parts
            ]
        )

    def _draw(self, part: Part) -> Sample:
        spacing = self.nominal.estimate.spacing if self.nominal.estimate else 4
        ensemble = Ensemble([part], self._seeds, guarded=False)
        return ensemble.draw(self.nominal.theta, _DRAWS, spacing, 12 * spacing).columns(self.free)

    def _middle(self) -> Array:
        """The score varies as the data do, which only the nominal fit describes."""
        return np.pad(self._information, (0, 1))


class IndependentSurface(_Units, ExactSurface):
    def __init__(self, model: ERGM, seed: int, precision: float = PRECISION) -> None:
        _Units.__init__(self, model.fit(seed=seed, precision=precision), seed)
        chances = ExactChances(model.parts, self.nominal.theta, self.free)
        ExactSurface.__init__(self, self.nominal, chances)


class SimulatedSurface(_Units):
    """Runs the nominal fit's search with the wrapper's maximiser, on chains that keep running."""

    def __init__(self, model: ERGM, seed: int, precision: float = PRECISION) -> None:
        super().__init__(model.fit(seed=seed, precision=precision), seed)
        self._model, self._precision = model, precision
        self.resolution = 2 * _ROUGH * precision
        self._likely = [part for part in model.parts if may_be_likely(part, self.nominal.origin)]
        self._chances: ConditionalLogit | None = None
        self._spacing = self.nominal.estimate.spacing if self.nominal.estimate else 1.0
        self._ensemble: Ensemble | None = None

    def origin(self) -> Optimum:
        params = self.nominal.theta[self.free]
        self._estimate_chances(params)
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
        free, nominal = self.free.copy(), self.nominal.theta[self.free]
        free[free] = goal.moving
        if not goal.moving.all() and self.nominal.origin is not None:
            # What is left of a model can be degenerate at its old coefficients.
            nominal, start = (
                start,
                np.nan_to_num(self.nominal.origin[self.free], posinf=0, neginf=0),
            )

        def maximiser(local: Objective, params: Array) -> Array:
            loss = over_moving(self._loss, goal.moving)
            return goal.maximize(lambda params, r: _added(local(params), loss(params, r)), params)

        for attempt, params in enumerate([start, nominal]):
            if attempt or self._ensemble is None:
                # Errors in what sets the density lead to dense networks by design.
                guarded = not (goal.uncertain & ~self._holds_no_density()).any()
                self._ensemble = Ensemble(self._model.parts, self._seeds, guarded=guarded)
            search, theta = Search(self._ensemble, self._spacing), self.nominal.theta
            theta[self.free] = params * goal.moving
            try:
                if not free.any():
                    return self._unsearched(self._ensemble, theta)
                if self._likely:
                    self._estimate_chances(theta[self.free])
                    theta = search.run(theta, free, None, maximiser).theta
                    self._estimate_chances(theta[self.free])
                precision = self._precision * (_ROUGH if goal.rough else 1)
                estimate = search.run(theta, free, precision, maximiser)
            except SearchFailed as failed:
                failure = failed
            else:
                self._spacing = search.spacing
                return estimate
        raise explain(self._model, failure, None)

    def _holds_no_density(self) -> Array:
        part = self._model.parts[0]
        return part.dependent_coefficients[self.free] & part.independent.any()

    def _unsearched(self, ensemble: Ensemble, theta: Array) -> Estimate:
        """With every coefficient at zero there is nothing to search for, only a sample to draw."""
        self._estimate_chances(theta[self.free])
        spacing = 1 + max(
            part.network.n_dyads / max(part.network.n_edges, 16) for part in ensemble.parts
        )
        sample = ensemble.draw(theta, _DRAWS // 2, spacing, 12 * spacing)
        none, empty = np.zeros(len(theta), bool), np.empty((0, 0))
        return Estimate(theta, none, empty, empty, np.empty(0), sample, spacing, theta[None])

    def _estimate_chances(self, params: Array) -> None:
        if self._likely:
            theta = self.nominal.theta
            theta[self.free] = params
            self._chances = SimulatedChances(self._likely, theta, self.free, self._seeds)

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
