"""Whether chains at a fit's coefficients mix, agree and centre on the data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.backends.ergm import mixing
from netformula.backends.ergm.sampler.chains import Runaway
from netformula.backends.ergm.sampler.ensemble import Ensemble, Sample
from netformula.errors import NetformulaError, listing
from netformula.estimation.progress import progress
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.reports import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from netformula.backends.ergm.results import ERGMResults

_LEAST_DRAWS, _PIECES = 240, 12  # of each chain
_MOST_RHAT, _LEAST_SIZE = 1.1, 50
_MOST_ERRORS = 4.0  # Monte Carlo errors between the simulated and the observed mean
_LAGS, _MOST_PLOTTED = 30, 12


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics:
    """What ``fit.diagnostics()`` returns.

    ``table`` has a row for each estimated coefficient's statistic. ``draws`` holds the simulated
    less the observed statistics, by chain and draw. ``ok`` is the ``verdict`` as True or False.
    """

    table: pd.DataFrame
    draws: pd.DataFrame
    autocorrelation: pd.DataFrame
    ok: bool
    verdict: str
    facts: Mapping[str, object]

    def summary(self, digits: int = 3) -> Report:
        legend = (
            "t_ratio: the simulated mean less the observed value, in standard deviations. lag1: "
            "the correlation of successive draws. ess: how many independent draws they are worth. "
            "rhat: 1 if the chains and their halves agree."
        )
        table = self.table.round({"ess": 0}).astype({"ess": "Int64"})
        return Report("Chain diagnostics", table, [self.verdict, legend], self.facts, digits)

    def plot(self, ax: Any = None) -> Figure:
        """Traces, histograms and autocorrelations: a row for each of the 12 slowest statistics."""
        from netformula.plots.diagnostics import plot_chains

        shown = self.table["ess"].rank(method="first", na_option="top") <= _MOST_PLOTTED
        return plot_chains(self.draws.loc[:, shown], self.autocorrelation.loc[:, shown], ax)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def split_rhat(draws: np.ndarray) -> np.ndarray:
    """Gelman and Rubin's ratio over the halves of the chains; NaN for a column that is constant."""
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    within, between = halves.var(axis=1, ddof=1).mean(axis=0), halves.mean(axis=1).var(0, ddof=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(mixing.varies(draws), np.sqrt(1 - 1 / half + between / within), np.nan)


def diagnose(fit: ERGMResults, seed: Seed) -> Diagnostics:
    """New chains check the estimate itself, which the search's last sample only came near."""
    estimate, free = fit.estimate, (fit.status == "free").to_numpy()
    if not free.any():
        raise NetformulaError("No finite coefficient was estimated, so no chain needs checking.")
    seed = resolve_seed((fit.seed or 0) if seed is None else seed)
    if estimate is not None and not fit.converged:
        sample, spacing, escape = estimate.sample, estimate.spacing, None
    else:
        sample, spacing, escape = _new_sample(fit, seed)
    sample, names = sample.columns(free), fit.params.index[free]
    draws, observed = sample.free, sample.given.mean(axis=(0, 1))
    spread = np.where(mixing.varies(draws), draws.std(axis=(0, 1)), np.nan)
    rho = mixing.autocorrelation(draws)
    table = pd.DataFrame(
        {
            "observed": observed,
            "mean": draws.mean(axis=(0, 1)),
            "sd": spread,
            "t_ratio": (draws.mean(axis=(0, 1)) - observed) / spread,
            "lag1": rho[1],
            "ess": mixing.effective_size(draws),
            "rhat": split_rhat(draws),
        },
        names,
    )
    samples = [sample] if estimate is None else [sample, estimate.sample.columns(free)]
    variance = sum(mixing.variance_of_mean(d) for s in samples for d in (s.free, s.given))
    # A penalty holds the simulated means away from the data on purpose.
    off = (abs(table["mean"] - observed) > _MOST_ERRORS * np.sqrt(variance)) & (
        fit.llf_kind != "worst-case"
    )
    ok, verdict = _verdict(fit, table, off, escape)
    index = pd.MultiIndex.from_product(map(range, draws.shape[:2]), names=["chain", "draw"])
    facts = {
        "Formula": fit.formula,
        "Chains": f"{len(draws)} of {draws.shape[1]:,} draws, {spacing:.3g} sweeps apart",
    }
    return Diagnostics(
        table,
        pd.DataFrame((draws - observed).reshape(len(index), len(names)), index, names),
        pd.DataFrame(rho[: _LAGS + 1], columns=names).rename_axis("lag"),
        ok,
        verdict,
        facts,
    )


def _new_sample(fit: ERGMResults, seed: int) -> tuple[Sample, float, Runaway | None]:
    """As many draws as the fit ended with, or those before a chain ran away."""
    estimate, model = fit.estimate, fit.model
    spacing = estimate.spacing if estimate else 2
    n_draws = max(estimate.sample.free.shape[1] if estimate else 0, _LEAST_DRAWS)
    with progress(description="Simulating", unit=" networks") as bar:
        seeds = np.random.SeedSequence(seed, spawn_key=[2**29])
        ensemble = Ensemble(model.parts, seeds, guarded=not model.is_independent, bar=bar)
        # A few draws from the very start leave something to show however soon a chain runs away.
        sample = opening = ensemble.draw(fit.theta, 4, 0)
        try:
            for piece in range(_PIECES + 1):
                more = ensemble.draw(fit.theta, -(-n_draws // _PIECES), spacing)
                if piece:
                    sample = more if sample is opening else sample.extended(more)
        except Runaway as runaway:
            return sample, spacing, runaway
    return sample, spacing, None


def _verdict(
    fit: ERGMResults, table: pd.DataFrame, off: pd.Series, escape: Runaway | None
) -> tuple[bool, str]:
    findings = {
        "These never changed": table["sd"].isna(),
        "The chains disagree or drift on": table["rhat"] > _MOST_RHAT,
        "The chains move too slowly in": table["ess"] < _LEAST_SIZE,
        "The simulated networks are not centred on the data in": off,
    }
    seen = [
        f"{text}: {listing(table.index[rows])}." for text, rows in findings.items() if any(rows)
    ]
    if escape is not None:
        return False, (
            f"A chain ran away to {escape.n_ties:,} ties, so the model is degenerate at these "
            "coefficients. Do not report them. The draws shown are those before it left."
        )
    if not fit.converged:
        return False, " ".join(["The fit did not converge. This is its last sound sample.", *seen])
    if fit.estimate is None and fit.model.is_independent:
        return True, "The fit is exact, so it does not depend on these or any chains."
    if not seen:
        centred = "" if fit.llf_kind == "worst-case" else ", and are centred on the data"
        return True, f"No sign of trouble: the chains mix and agree{centred}."
    cure = "Fit again with a smaller precision=, or with smaller decays if this stays so."
    if fit.method == "mple":
        cure = 'A pseudo-likelihood estimate need not reproduce the data: use method="mcmle".'
    return False, " ".join([*seen, cure])
