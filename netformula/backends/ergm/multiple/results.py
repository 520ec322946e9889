"""Fitted models of several networks, and of waves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from netformula.backends.ergm.multiple.residuals import FitByNetwork
from netformula.backends.ergm.postfit.gof import Statistics, counts_by_part
from netformula.backends.ergm.postfit.simulation import require_count
from netformula.backends.ergm.results import ERGMResults
from netformula.estimation.seeds import Seed, resolve_seed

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
