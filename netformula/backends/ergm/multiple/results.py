"""Fitted models of several networks, and of waves."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any

from netformula.backends.ergm.multiple.forecast import NextWave
from netformula.backends.ergm.multiple.residuals import FitByNetwork
from netformula.backends.ergm.postfit.gof import Statistics, counts_by_part
from netformula.backends.ergm.results import ERGMResults
from netformula.estimation.arguments import require_count
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.storage import Deferred

if TYPE_CHECKING:
    from netformula.backends.ergm.multiple.pooled import PooledERGM
    from netformula.backends.ergm.multiple.temporal import TemporalERGM


class PooledERGMResults(ERGMResults):
    title = "Pooled exponential-family random graph model"
    model: PooledERGM

    def gof_by_network(
        self, seed: Seed = None, *, statistics: Statistics = "model", nsim: int = 200
    ) -> FitByNetwork:
        """Compare each network with ``nsim`` simulations of it, and name those that fit badly.

        ``statistics`` is as in `gof`, such as ``"model + kstar(2) + degree"``.
        """
        require_count("nsim", nsim, least=19)
        model, seed = self.model, resolve_seed(seed)
        counts = counts_by_part(model, self.theta, statistics, nsim, seed, fit=self)
        facts = {"Formula": self.formula, "Seed": str(seed), "Simulations": f"{nsim:,} of each"}
        notes = ["The fit did not converge: these are of the last values tried."]
        return FitByNetwork(model.keys, counts, facts, notes * (not self.converged))


class TemporalERGMResults(PooledERGMResults):
    title = "Temporal exponential-family random graph model"
    method_labels = {"exact": "CMLE", "mcmle": "MCMC-CMLE", "mple": "CMPLE"}
    model: TemporalERGM

    def forecast(
        self,
        steps: int = 1,
        nsim: int = 1,
        seed: Seed = None,
        output: str = "networks",
        *,
        like: Any = None,
    ) -> Any:
        """Waves after the last one, drawn from the fitted model: see `TemporalERGM.forecast`."""
        self._require_convergence("forecast from")
        return self.model.forecast(self.theta, steps, nsim, seed, output, like=like)

    def predict_next(
        self,
        pairs: Any = None,
        *,
        like: Any = None,
        nsim: int = 500,
        seed: Seed = None,
        chunksize: int | None = None,
    ) -> Any:
        """Each pair's probability of a tie in the wave after the last, given only the past.

        It is exact if the dyads are independent, and else averaged over ``nsim`` draws. ``like``
        is as in `forecast`, and the rest as in `predict`.
        """
        following = copy(self)
        following._model = Deferred(NextWave.of(self.model, like))
        return following.predict(pairs, "simulated", nsim=nsim, seed=seed, chunksize=chunksize)
