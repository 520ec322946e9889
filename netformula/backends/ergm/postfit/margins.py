"""Average marginal effects on the probability of a tie, with delta-method standard errors."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from netformula.backends.ergm.postfit import simulation
from netformula.backends.ergm.regression import Regression
from netformula.errors import NetformulaError, listing, require_choice
from netformula.estimation.arguments import require_count
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.reports import Report
from netformula.results import Results

if TYPE_CHECKING:
    from netformula.backends.ergm.results import ERGMResults


class MarginalEffects:
    """What ``fit.get_margeff()`` returns, under statsmodels' names."""

    def __init__(self, effects: Results) -> None:
        self._effects = effects
        self.margeff, self.margeff_se = effects.params, effects.bse
        self.margeff_cov, self.conf_int = effects.cov_params(), effects.conf_int
        self.tvalues, self.pvalues = effects.tvalues, effects.pvalues

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        return self._effects.summary_frame(alpha).rename(columns={"coef": "dy/dx"})

    def summary(self, alpha: float = 0.05, digits: int = 3) -> Report:
        effects = self._effects
        table = self.summary_frame(alpha)
        return Report("Average marginal effects", table, effects.notes, effects.facts, digits)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def marginal_effects(fit: ERGMResults, dummy: bool, nsim: int, seed: Seed) -> MarginalEffects:
    model, names, seed = fit.model, fit.params.index, resolve_seed(seed)
    require_choice("dummy", dummy, [False, True])
    require_count("nsim", nsim)
    if model.parts[0].space.conserved:
        raise NetformulaError(
            f"The constraints {model.constraints!r} fix the number of ties, so no term changes "
            "their average probability. Use odds_ratios(), or compare the pairs of predict()."
        )
    free = (fit.status == "free").to_numpy()
    effects, binary = np.zeros((len(names), 1 + len(names))), np.zeros(len(names), bool)
    for wanted, parts in model.acting_on():
        sums = _Sums(np.where(free, fit.theta, 0), dummy)
        for place, part in enumerate(parts):
            independent = part.is_independent
            streams = np.random.SeedSequence([seed, place])
            networks = simulation.plausible_ties(fit, model.parts[place], nsim, streams)
            for ties in networks:
                known = replace(part, network=part.network.with_ties(ties))
                regression = Regression([known], pseudo=not independent)
                for _, rows, log_odds, jacobian in regression.rows(fit.theta):
                    sums.add(rows.changes @ jacobian, log_odds, rows.counts / len(networks))
        effects[wanted], binary[wanted] = sums.means()[wanted], sums.binary[wanted]

    shown = free & ~model.parts[0].shapes & (names != "edges")
    gradient = effects[shown, 1:][:, free]
    cov = gradient @ fit.cov_params().to_numpy()[np.ix_(free, free)] @ gradient.T
    notes = [
        "The change in a tie's probability, given the rest of the network, for one more unit of a "
        "term's change statistic, averaged over the dyads that the term acts on."
    ]
    if (binary & shown).any():
        notes.append(f"For the change from 0 to 1: {listing(names[binary & shown])}.")
    return MarginalEffects(
        Results(
            model,
            pd.Series(effects[shown, 0], names[shown]),
            cov,
            nobs=fit.nobs,
            method=fit.method,
            facts={"Formula": fit.formula},
            notes=notes,
            caveats={name: why for name, why in fit.caveats.items() if name in names[shown]},
        )
    )


class _Sums:
    """Over dyads, a row for each coefficient: its effect, and then the effect's gradient."""

    def __init__(self, theta: np.ndarray, dummy: bool) -> None:
        self._theta, self._count = theta, 0.0
        self._slopes, self._steps = np.zeros((2, len(theta), 1 + len(theta)))
        self.binary = np.full(len(theta), dummy)  # whether all changes so far were 0 or 1

    def add(self, changes: np.ndarray, log_odds: np.ndarray, counts: np.ndarray) -> None:
        theta, probability = self._theta, expit(log_odds)
        slope = counts * probability * (1 - probability)
        self._count += counts.sum()
        self._slopes += np.outer(
            theta, np.append(slope.sum(), (slope * (1 - 2 * probability)) @ changes)
        )
        self._slopes[:, 1:] += slope.sum() * np.eye(len(theta))
        self.binary &= ((changes == 0) | (changes == 1)).all(axis=0)
        for k in np.flatnonzero(self.binary):
            off, on = expit(log_odds + theta[k] * (np.array([[0], [1]]) - changes[:, k]))
            gradient = (counts * (on * (1 - on) - off * (1 - off))) @ changes
            gradient[k] = counts @ (on * (1 - on))
            self._steps[k] += np.append(counts @ (on - off), gradient)

    def means(self) -> np.ndarray:
        return np.where(self.binary[:, None], self._steps, self._slopes) / (self._count or np.nan)
