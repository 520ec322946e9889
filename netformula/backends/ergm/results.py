"""A fitted random graph model."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.advice import explain
from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.likelihood import log_likelihood
from netformula.backends.ergm.mcmle import PRECISION, Estimate, SearchFailed
from netformula.backends.ergm.nesting import reproduces
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.postfit import simulation
from netformula.backends.ergm.postfit.diagnostics import Diagnostics, diagnose
from netformula.backends.ergm.postfit.gof import Statistics, goodness_of_fit
from netformula.backends.ergm.postfit.gof_results import GoodnessOfFit
from netformula.backends.ergm.postfit.margins import MarginalEffects, marginal_effects
from netformula.backends.ergm.postfit.prediction import predict
from netformula.backends.ergm.regression import Regression
from netformula.backends.ergm.sampler.chains import Runaway
from netformula.backends.ergm.sampler.ensemble import Ensemble
from netformula.backends.ergm.statistic import names_of
from netformula.estimation.progress import progress
from netformula.estimation.seeds import Seed
from netformula.results import Results

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM


class ERGMResults(Results):
    """A Monte Carlo fit keeps its search's ``estimate``, and in ``origin`` where it started."""

    title = "Exponential-family random graph model"
    observations = "Dyads"
    method_labels = {"exact": "MLE", "mcmle": "MCMC-MLE", "mple": "MPLE"}
    stored = ("estimate", "origin")
    model: ERGM

    def __init__(
        self,
        *arguments: Any,
        estimate: Estimate | None = None,
        origin: np.ndarray | None = None,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self.estimate, self.origin = estimate, origin

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Any:
        if not isinstance(state["own"]["estimate"], Estimate | None):
            raise TypeError("the fit's sample is lacking")
        return super().from_state(state)

    @property
    def theta(self) -> np.ndarray:
        """The coefficients to simulate with. One that a constraint makes idle has its start."""
        return np.where(self.params.isna(), self.model.start, self.params)

    def simulate(
        self,
        nsim: int = 1,
        seed: Seed = None,
        output: str = "networks",
        *,
        monitor: str | None = None,
        burn_in: int | None = None,
        interval: int | None = None,
    ) -> Any:
        """Draws from the fitted model: see `ERGM.simulate`."""
        return simulation.simulate(
            self.model,
            self.theta,
            nsim,
            seed,
            output,
            monitor=monitor,
            burn_in=burn_in,
            interval=interval,
            fit=self,
        )

    def impute(self, nsim: int = 1, seed: Seed = None) -> list[Any]:
        """A list of networks whose unobserved or misreported dyads are drawn given the data."""
        self._require_convergence("impute from")
        return simulation.simulate(
            self.model, self.theta, nsim, seed, "networks", fit=self, impute=True
        )

    def gof(
        self,
        seed: Seed = None,
        *,
        statistics: Statistics = None,
        nsim: int = 100,
        unobserved: str = "impute",
    ) -> GoodnessOfFit:
        """Compare the data with ``nsim`` networks simulated from the fit.

        ``statistics`` is a list or a formula of R's tables (degree, idegree, odegree, b1degree,
        b2degree, espartners, dspartners, distance, triadcensus, model) and of any terms, as in
        ``"degree + kstar(2:3)"``. ``unobserved`` dyads are drawn from the fit given the data
        ("impute"), or left out of the simulations as well ("mask").
        """
        return goodness_of_fit(
            self.model, self.theta, statistics, nsim, seed, unobserved=unobserved, fit=self
        )

    @property
    def _is_relative(self) -> bool:
        return self.llf_kind != "pseudo" and not self.model.parts[0].space.is_independent

    def diagnostics(self, seed: Seed = None) -> Diagnostics:
        """Run new chains at the estimate, and say whether they mix and centre on the data."""
        return diagnose(self, seed)

    def predict(
        self,
        pairs: Any = None,
        kind: str = "auto",
        *,
        nsim: int = 100,
        seed: Seed = None,
        chunksize: int | None = None,
    ) -> Any:
        """The probability of a tie for each pair: a DataFrame of source, target and probability.

        ``pairs`` is a table or a list of pairs of ids, "ties" or "unobserved"; by default all.
        ``kind`` is "conditional" on the rest of the network (the default, where constraints allow
        it), "simulated" (under the model alone) or "imputed" (given all the data). What is not
        known is averaged over ``nsim`` draws. With ``chunksize`` it is an iterator of tables.
        """
        self._require_convergence("predict from")
        return predict(self, pairs, kind, nsim, seed, chunksize)

    def get_margeff(
        self, *, dummy: bool = False, nsim: int = 20, seed: Seed = None
    ) -> MarginalEffects:
        """Each term's average effect on the probability of a tie, given the rest of the network.

        With ``dummy``, a change statistic that is 0 or 1 gets the difference between the two in
        place of the derivative. A network that is not wholly known is imputed ``nsim`` times.
        """
        self._require_convergence("take marginal effects from")
        return marginal_effects(self, dummy, nsim, seed)

    def odds_ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Exponentiated coefficients and intervals. A decay is no log-odds, and is left blank."""
        table = super().odds_ratios(alpha)
        table.loc[self.params.index.str.endswith(".decay")] = np.nan
        return table

    def _log_likelihood(self) -> tuple[float, float]:
        null = np.where(self.model.offsets, self.theta, self.model.start)
        origin = null if self._is_relative else self.origin
        assert origin is not None
        value, error = self._along_path(origin, self.theta)
        return value - self.settings.get("worst-case loss", 0.0), error

    def _null_log_likelihood(self) -> float:
        model, null = self.model, self.model.start
        if self._is_relative:
            return 0.0
        if self.llf_kind == "pseudo":
            return Regression(model.parts, pseudo=True).evaluate(null)[0]
        if not any(part.misreport or part.eta(null).any() for part in model.parts):
            return -self.nobs * math.log(2)
        return self._along_path(null, null, guarded=False)[0]

    def _along_path(
        self, origin: np.ndarray, theta: np.ndarray, guarded: bool = True
    ) -> tuple[float, float]:
        model, relative = self.model, self._is_relative
        if model.is_independent:
            return Regression(model.parts).evaluate(theta)[0], 0.0
        spacing = self.estimate.wide_spacing if self.estimate else 1
        with progress(description="Log-likelihood", unit=" networks") as bar:
            seeds = np.random.SeedSequence(self.seed, spawn_key=[2**31])
            ensemble = Ensemble(model.parts, seeds, guarded=guarded and not relative, bar=bar)
            try:
                precision = self.settings.get("precision", PRECISION)
                return log_likelihood(ensemble, theta, origin, spacing, precision)
            except Runaway as runaway:
                suspects = model.parts[0].dependent_coefficients
                failure = SearchFailed("runaway", self.estimate, suspects, runaway.n_ties)
                self.converged = False
                raise explain(model, failure, self) from None

    def _extends(self, smaller: Any) -> bool:
        known = set(smaller.params.index)
        # A decay means nothing where its term's coefficient is zero, so chi-squared fails there.
        for part, other in zip(self.model.parts, smaller.model.parts, strict=True):
            new = [s for s in part.statistics if not known.intersection(s.coefficient_names)]
            mine, theirs = _observed(part), _observed(other)
            if any(s.curve and np.any(s.curve.shape) for s in new) or not all(
                math.isclose(mine[name], theirs[name]) for name in mine.keys() & theirs.keys()
            ):
                return False
        return reproduces(self.model, smaller.model, smaller.theta)

    def _sample(self) -> Mapping[str, Any]:
        return {
            "networks": [part.network for part in self.model.parts],
            "constraints": self.model.constraints,
            "rates of misreporting": self.model.misreport,
        }


def _observed(part: Part) -> dict[str, float]:
    """The statistics by name, which show whether a name means the same in two models."""
    names = names_of(part.statistics)
    return dict(zip(names, Evaluator(part.statistics, part.network).values, strict=True))
