"""How fits to the samples of a design compare with the fit to the whole network."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.backends.ergm.mcmle import PRECISION
from netformula.backends.ergm.model import ERGM
from netformula.backends.ergm.results import ERGMResults
from netformula.errors import DataError, EstimationError, NetformulaError, listing
from netformula.estimation.arguments import require_count
from netformula.estimation.parallel import run_tasks, task_seeds
from netformula.estimation.seeds import Seed, generator, resolve_seed
from netformula.reports import Report, Summarised
from netformula.reports.grid import Number
from netformula.sampling.designs import MOST_SEED_SETS, LinkTracing, require_design
from netformula.sampling.divergence import divergence
from netformula.sampling.reweighting import can_reweight, reweighted_fit
from netformula.storage import StoredFields, save

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The complete fit's Monte Carlo error enters every bias, and does not average out.
_COMPLETE_PRECISION_SHARE = 1 / 5
# A sample too far away to reweight has a large error of its own, and is slow to fit.
_FAR_PRECISION_FACTOR = 3


class _Outcome(NamedTuple):
    dyads: int
    ties: int
    columns: np.ndarray  # rows of estimates and Monte Carlo errors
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
    not depend on it. ``precision`` is that of each sample's fit (see `ERGM.fit`), and up to three
    times as coarse for those far from the complete fit.
    """
    require_one_network(model, "A study")
    require_design(design)
    if model.parts[0].misreport:
        raise NetformulaError("A study samples the true network, so leave out misreport=.")
    population, seed = design.population(model.network), resolve_seed(seed)
    for_samples, for_complete, for_fits = task_seeds(seed, 3)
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
    task = partial(_fit_sample, design, complete, precision)
    fitted = run_tasks(task, distinct, for_fits, n_jobs, "Fitting samples", "sample")
    outcomes = pd.DataFrame(fitted).iloc[which].reset_index(drop=True).rename_axis("sample")
    columns = np.stack(outcomes.pop("columns").tolist(), axis=1)
    outcomes.insert(0, "seeds", [tuple(population.ids[seeds].tolist()) for seeds in starts])
    outcomes.insert(1, "respondents", [int.from_bytes(packed).bit_count() for packed in reached])
    return Study(complete, design, outcomes.assign(distinct=which), columns, seed)


def require_one_network(model: Any, what: str) -> None:
    if type(model) is not ERGM:
        raise NetformulaError(
            f"{what} takes a random graph model of one network, as from nf.ergm(formula, net), "
            f"not this {type(model).__name__}."
        )


def _columns(fit: ERGMResults) -> np.ndarray:
    return np.array([fit.params, fit.mc_se])


def _fit_sample(
    design: LinkTracing, complete: ERGMResults, precision: float, packed: bytes, seed: int
) -> _Outcome:
    network, names = complete.model.network, complete.params.index
    respondents = np.unpackbits(np.frombuffer(packed, np.uint8), count=network.n_nodes)
    # Not design.draw(): the model may read an attribute named respondent, which must not change.
    sample = network.with_unobserved(design.unreported(network, respondents > 0))
    size = sample.n_dyads - len(sample.unobserved), sample.n_edges
    if not len(sample.unobserved):
        return _Outcome(*size, _columns(complete), 0.0, "")
    try:
        model, columns = complete.model.with_data(sample), None
        if can_reweight(complete):
            columns = reweighted_fit(complete, model, seed, precision)
            precision = min(_FAR_PRECISION_FACTOR * precision, 0.25)
        if columns is None:
            columns = _columns(model.fit(seed=seed, precision=precision))
        if len(infinite := names[np.isinf(columns[0]) & np.isfinite(complete.theta)]):
            raise EstimationError(f"The estimate of {listing(infinite)} is infinite.")
    except (DataError, EstimationError) as error:
        return _Outcome(*size, np.full((2, len(names)), np.nan), np.nan, str(error))
    return _Outcome(*size, columns, divergence(complete, columns[0], seed), "")


class Study(StoredFields, Summarised):
    """What `study` returns.

    ``estimates`` has a row for each sample, of NaN where it has no finite estimate.
    ``samples`` has its seeds, its numbers of respondents and of observed dyads and ties, its
    Kullback-Leibler ``divergence`` from the ``complete`` fit, and the ``problem`` if there was one.
    """

    def __init__(
        self,
        complete: ERGMResults,
        design: LinkTracing,
        outcomes: pd.DataFrame,
        columns: np.ndarray,
        seed: int,
    ) -> None:
        self.complete, self.design, self.seed = complete, design, seed
        self._outcomes, self._columns = outcomes, columns
        self.samples = outcomes[["seeds", "respondents", "dyads", "ties", "divergence", "problem"]]
        self.estimates, self._mc_se = (
            pd.DataFrame(values, outcomes.index, complete.params.index) for values in columns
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
        return Study(
            self.complete, self.design, self._outcomes[keep], self._columns[:, keep], self.seed
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study, with its network, for `nf.load`."""
        save(self, path)

    def to_state(self) -> dict[str, Any]:
        return {
            "complete": self.complete,
            "design": self.design,
            "outcomes": self._outcomes,
            "columns": self._columns,
            "seed": self.seed,
        }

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
        percentages = {name: table[name].map(_percentage) for name in table.columns[2:]}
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


def _percentage(value: float) -> str:
    return "" if np.isnan(value) else Number(f"{round(value, 1) + 0:.1f}")


def _spread(values: pd.Series, style: str = ",.0f") -> str:
    if values.nunique() < 2:
        return f"{values.min():{style}}" if len(values) else "none"
    return f"{values.min():{style}} to {values.max():{style}}, median {values.median():{style}}"
