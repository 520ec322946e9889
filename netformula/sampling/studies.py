"""How fits to the samples of a design compare with the fit to the whole network."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.backends.ergm.mcmle import PRECISION
from netformula.backends.ergm.model import ERGM
from netformula.backends.ergm.postfit.simulation import require_count
from netformula.backends.ergm.results import ERGMResults
from netformula.errors import DataError, EstimationError, NetformulaError, listing
from netformula.estimation.parallel import run_tasks, task_seeds
from netformula.estimation.seeds import Seed, generator, resolve_seed
from netformula.reports import Report
from netformula.reports.grid import number
from netformula.sampling.designs import MOST_SEED_SETS, LinkTracing, require_design
from netformula.sampling.divergence import Divergence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The complete fit's Monte Carlo error enters every bias, and does not average out.
_COMPLETE_PRECISION_SHARE = 1 / 5


class _Outcome(NamedTuple):
    dyads: int
    ties: int
    params: np.ndarray
    bse: np.ndarray
    mc_se: np.ndarray
    divergence: float
    problem: str


def study(
    model: ERGM,
    design: LinkTracing,
    nsamples: int | None = None,
    seed: Seed = None,
    *,
    n_jobs: int | None = None,
    precision: float = PRECISION,
) -> Study:
    """Fit a model of a complete network to ``nsamples`` samples of it: if None, every one.

    Samples with the same respondents are fitted once. ``n_jobs`` is joblib's, and the result does
    not depend on it. ``precision`` is that of each sample's fit: see `ERGM.fit`.
    """
    require_one_network(model, "A study")
    require_design(design)
    population, seed = design.population(model.network), resolve_seed(seed)
    for_samples, for_complete, for_divergence, for_fits = task_seeds(seed, 4)
    rng, links = generator(for_samples), design.links(population)
    if nsamples is None:
        starts = list(design.seed_sets(population.n_nodes))
    else:
        require_count("nsamples", nsamples)
        if nsamples > MOST_SEED_SETS:
            raise NetformulaError(f"nsamples can be at most {MOST_SEED_SETS:,}.")
        starts = [design.draw_seeds(population.n_nodes, rng) for _ in range(nsamples)]
    reached = [np.packbits(design.trace(links, seeds, rng)).tobytes() for seeds in starts]
    which, distinct = pd.factorize(np.array(reached, dtype=object))

    complete = model.fit(seed=for_complete, precision=precision)
    if complete.estimate is not None:
        finer = max(precision * _COMPLETE_PRECISION_SHARE, 0.001)
        complete = model.fit(seed=for_complete, precision=finer)
    task = partial(_fit_sample, design, Divergence(complete, for_divergence), precision)
    fitted = run_tasks(task, distinct, for_fits, n_jobs, "Fitting samples", "sample")
    whole = _Outcome(population.n_dyads, population.n_edges, *_columns(complete), 0.0, "")
    outcomes = pd.DataFrame([outcome or whole for outcome in fitted]).iloc[which]
    outcomes = outcomes.reset_index(drop=True).rename_axis("sample")
    outcomes.insert(0, "seeds", [tuple(population.ids[seeds].tolist()) for seeds in starts])
    outcomes.insert(1, "respondents", [int.from_bytes(packed).bit_count() for packed in reached])
    return Study(complete, design, outcomes.assign(distinct=which), seed)


def require_one_network(model: Any, what: str) -> None:
    if not isinstance(model, ERGM) or len(model.parts) > 1 or not hasattr(model, "network"):
        raise NetformulaError(
            f"{what} takes a random graph model of one network, as from nf.ergm(formula, net), "
            f"not this {type(model).__name__}."
        )


def _columns(fit: ERGMResults) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return fit.params.to_numpy(), fit.bse.to_numpy(), fit.mc_se.to_numpy()


def _fit_sample(
    design: LinkTracing, divergence: Divergence, precision: float, packed: bytes, seed: int
) -> _Outcome | None:
    """None stands for a sample that shows the whole network."""
    model = divergence.model
    respondents = np.unpackbits(np.frombuffer(packed, np.uint8), count=model.network.n_nodes)
    # Not design.draw(): the model may read an attribute named respondent, which must not change.
    sample = model.network.with_unobserved(design.unreported(model.network, respondents > 0))
    if not len(sample.unobserved):
        return None
    size = sample.n_dyads - len(sample.unobserved), sample.n_edges
    try:
        fit = model.with_data(sample).fit(seed=seed, precision=precision)
    except (DataError, EstimationError) as error:
        problem = str(error)
    else:
        infinite = fit.params.index[np.isinf(fit.params) & np.isfinite(divergence.theta)]
        if not len(infinite):
            return _Outcome(*size, *_columns(fit), divergence.of(fit.theta, seed), "")
        problem = f"The estimate of {listing(infinite)} is infinite."
    blank = np.full(len(model.exog_names), np.nan)
    return _Outcome(*size, blank, blank, blank, np.nan, problem)


class Study:
    """What `study` returns.

    ``estimates`` and ``bse`` have a row for each sample, of NaN where it has no finite estimate.
    ``samples`` has its seeds, its numbers of respondents and of observed dyads and ties, its
    Kullback-Leibler ``divergence`` from the ``complete`` fit, and the ``problem`` if there was one.
    """

    def __init__(
        self, complete: ERGMResults, design: LinkTracing, outcomes: pd.DataFrame, seed: int
    ) -> None:
        self.complete, self.design, self.seed, self._outcomes = complete, design, seed, outcomes
        self.samples = outcomes[["seeds", "respondents", "dyads", "ties", "divergence", "problem"]]
        self.estimates, self.bse, self._mc_se = (
            pd.DataFrame(outcomes[column].tolist(), outcomes.index, complete.params.index)
            for column in ("params", "bse", "mc_se")
        )

    @property
    def n_failed(self) -> int:
        """How many samples have no finite estimate."""
        return int((self.samples["problem"] != "").sum())

    @property
    def table(self) -> pd.DataFrame:
        """For each estimated coefficient, the errors of the samples that have an estimate.

        Percentages are of the complete-data estimate's size; the efficiency loss is the mean
        squared error as a percentage of the complete-data variance.
        """
        se = self.complete.bse.dropna()
        complete = self.complete.params[se.index]
        errors = self.estimates[se.index] - complete
        bias, rmse = errors.mean(), (errors**2).mean() ** 0.5
        return pd.DataFrame(
            {
                "complete": complete,
                "se": se,
                "bias": bias,
                "rmse": rmse,
                "bias_percent": 100 * bias / complete.abs(),
                "rmse_percent": 100 * rmse / complete.abs(),
                "efficiency_loss_percent": 100 * (rmse / se) ** 2,
            }
        )

    def subset(self, keep: Any) -> Study:
        """The study of some samples, such as ``study.samples["respondents"] > 5``."""
        keep = keep.reindex(self.samples.index) if isinstance(keep, pd.Series) else np.asarray(keep)
        if keep.dtype != bool or keep.shape != (len(self.samples),) or not keep.any():
            raise NetformulaError("subset takes True or False for each sample, and one True.")
        return Study(self.complete, self.design, self._outcomes[keep], self.seed)

    def summary(self, digits: int = 3) -> Report:
        samples, network = self.samples, self.complete.model.network
        facts = {
            "Formula": self.complete.formula,
            "Design": repr(self.design),
            "Samples": f"{len(samples):,}, {self._outcomes['distinct'].nunique():,} distinct",
            "No estimate": f"{self.n_failed:,}",
            "Respondents": f"{_spread(samples['respondents'])}, of {network.n_nodes:,}",
            "Observed dyads": f"{_spread(samples['dyads'])}, of {network.n_dyads:,}",
            "Divergence": _spread(samples["divergence"].dropna(), f",.{digits}f"),
            "Seed": str(self.seed),
        }
        table = self.table.drop(columns=["bias", "rmse"])
        table.columns = ["Complete", "Std. error", "Bias %", "RMSE %", "Efficiency loss %"]
        percentages = {name: table[name].map(lambda x: number(x, 1)) for name in table.columns[2:]}
        return Report(
            "Fits to samples of a network",
            table.assign(**percentages),
            self._notes(),
            facts,
            digits,
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each sample's divergence from the complete fit, by how many dyads it observed."""
        from netformula.plots.sampling import draw_divergences

        return draw_divergences(self.samples["dyads"], self.samples["divergence"], ax)

    def _notes(self) -> list[str]:
        notes = [
            "Bias and RMSE are percentages of the complete-data estimate's size. Efficiency loss "
            "is the mean squared error as a percentage of the complete-data variance."
        ]
        if (noise := ((self._mc_se / self.complete.bse) ** 2).mean().max()) > 0:
            notes.append(f"Monte Carlo error adds up to {100 * noise:.1f} to an efficiency loss.")
        if self.n_failed:
            failed = self.samples[self.samples["problem"] != ""]
            notes.append(
                f"The table leaves out the {self.n_failed:,} of {len(self.samples):,} samples with "
                f"no finite estimate, and so flatters the design. Respondents in those: "
                f"{_spread(failed['respondents'])}. The most common cause (samples['problem'] has "
                f"each): {failed['problem'].mode()[0]}"
            )
        return notes

    def __repr__(self) -> str:
        return self.summary().to_text()

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def _spread(values: pd.Series, style: str = ",.0f") -> str:
    if values.nunique() < 2:
        return f"{values.min():{style}}" if len(values) else "none"
    return f"{values.min():{style}} to {values.max():{style}}, median {values.median():{style}}"
