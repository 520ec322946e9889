"""Random-effects meta-analysis of the coefficients of independent fits."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import NetformulaError, listing
from netformula.reports.grid import Grid, number, p_value
from netformula.reports.report import Report
from netformula.results import Results
from netformula.results.hypotheses import contrasts, linear_hypotheses, wald_statistic
from netformula.results.student import StudentResults
from netformula.storage import StoredFields


@dataclass(frozen=True)
class Labels(StoredFields):
    """Stands for the model, of which tables of fits need only the names."""

    formula: str
    exog_names: list[str]
    endog_names: str


class MetaAnalysis(StudentResults):
    """The coefficients' means. Tests and intervals use t distributions; there is no likelihood.

    ``heterogeneity`` has, for each coefficient, the number ``k`` of estimates, the standard
    deviation ``tau`` of the true coefficients, ``I2``, and Cochran's ``Q`` with its p-value.
    ``weights`` has each model's share in each mean.
    """

    title = "Random-effects meta-analysis"
    observations = "Fits"
    stored = ("heterogeneity", "weights")
    heterogeneity: pd.DataFrame
    weights: pd.DataFrame

    @property
    def df(self) -> pd.Series:
        """Each mean's degrees of freedom."""
        return (self.heterogeneity["k"] - 1).where(self.heterogeneity["k"] > 1).rename(None)

    def summary(self, alpha: float = 0.05, digits: int = 3) -> Report:
        means = super().summary(alpha, digits)
        rows = [
            [str(name), number(k, 0), number(tau, digits), number(i2, 2), number(q, 1)]
            + [p_value(pvalue, digits)]
            for name, k, tau, i2, q, pvalue in self.heterogeneity.itertuples()
        ]
        tables = {
            "Mean coefficients": means._grids[""],
            "Heterogeneity": Grid(["", "k", "tau", "I2", "Q", "P>Q"], rows),
        }
        return Report(means.title, tables, means.notes, means.facts)

    def wald_test(self, r_matrix: Any, scalar: bool = True) -> Any:
        """An F test on Hotelling's degrees of freedom, as the covariance comes from the fits."""
        from statsmodels.stats.contrast import ContrastResults

        (effect, cov, null), df = contrasts(self, r_matrix), self._degrees_of(r_matrix)
        if (left := df.min() - np.linalg.matrix_rank(linear_hypotheses(self, r_matrix)[0]) + 1) < 1:
            raise NetformulaError("A joint test needs more fits than hypotheses.")
        statistic, count = wald_statistic(effect - null, cov)
        f = statistic * left / (count * df.min())
        return ContrastResults(F=f if scalar else np.array([[f]]), df_num=count, df_denom=left)

    def _degrees_of(self, r_matrix: Any) -> np.ndarray:
        """For each hypothesis, the fewest degrees of freedom among its coefficients."""
        matrix, _ = linear_hypotheses(self, r_matrix)
        return np.where(matrix != 0, self.df, np.inf).min(axis=1)

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def meta_analysis(
    params: pd.DataFrame,
    bse: pd.DataFrame,
    fits: Mapping[Hashable, Results],
    notes: Sequence[str],
    seed: int,
) -> MetaAnalysis:
    """Combine each column of estimates. The frames have a row for every model, fitted or not."""
    usable = np.isfinite(params) & (bse > 0)
    combined = {name: _combine(params[name][use], bse[name][use]) for name, use in usable.items()}
    table = pd.DataFrame(combined).T
    weights = (1 / (bse**2 + table["tau"] ** 2)).where(usable)
    weights /= weights.sum()
    # Two means are correlated as their weighted deviations are, within networks and between.
    deviations = (weights * (params - table["mean"])).fillna(0).to_numpy()
    lengths = np.linalg.norm(deviations, axis=0)
    deviations = deviations / np.where(lengths > 0, lengths, 1)
    correlation = deviations.T @ deviations
    np.fill_diagonal(correlation, 1)

    statuses = pd.DataFrame([fit.status.to_dict() for fit in fits.values()], columns=params.columns)
    fixed = (statuses == "offset").all() & (params.nunique() == 1)
    first, formulas = next(iter(fits.values())), {fit.formula for fit in fits.values()}
    methods = dict.fromkeys(fit._method_label for fit in fits.values())
    meta = MetaAnalysis(
        Labels(first.formula, list(params.columns), "coefficient"),
        table["mean"].where(~fixed, params.max()),
        correlation * np.outer(table["se"], table["se"]),
        nobs=len(fits),
        method=f"Meta-analysis of {' and '.join(methods)}",
        llf=np.nan,
        llnull=np.nan,
        status=dict.fromkeys(params.columns[fixed], "offset"),
        seed=seed,
        facts={"Models": f"{len(params):,}"},
        notes=[
            "tau is the standard deviation of the true coefficients (Paule-Mandel), I2 the share "
            "of the estimates' variance that it accounts for, and Q tests that it is zero. Means "
            "are tested by t on k - 1 degrees of freedom.",
            *["The models do not all have the same formula."] * (len(formulas) > 1),
            *_omissions(params, usable, statuses, fixed),
            *notes,
        ],
    )
    meta.heterogeneity = table.drop(columns=["mean", "se"]).astype({"k": int})
    meta.weights = weights
    return meta


def _combine(estimates: pd.Series, errors: pd.Series) -> dict[str, float]:
    from scipy.special import chdtrc
    from statsmodels.stats.meta_analysis import combine_effects

    k = len(estimates)
    if k < 2:
        return {"k": k} | dict.fromkeys(["mean", "se", "tau", "I2", "Q", "pvalue"], np.nan)
    # About their median, since statsmodels' Q subtracts one sum of squares from another.
    centre = estimates.median()
    with np.errstate(divide="ignore"):
        found = combine_effects(
            (estimates - centre).to_numpy(), errors.to_numpy() ** 2, "iterated", maxiter=500
        )
    q = max(found.q, 0.0)
    return {
        "k": k,
        "mean": centre + found.mean_effect_re,
        "se": found.sd_eff_w_re,
        "tau": np.sqrt(found.tau2),
        "I2": 1 - (k - 1) / max(q, k - 1),
        "Q": q,
        "pvalue": chdtrc(k - 1, q),
    }


def _omissions(
    params: pd.DataFrame, usable: pd.DataFrame, statuses: pd.DataFrame, fixed: pd.Series
) -> list[str]:
    notes = [
        f"{name} is infinite for {listing(column.index[column])}, left out of its mean, which "
        "may therefore be biased."
        for name, column in np.isinf(params.loc[:, ~fixed]).items()
        if column.any()
    ]
    if len(uneven := params.columns[statuses.isna().any()]):
        notes.append(
            f"Not every model has {listing(uneven)}. Check that the coefficients mean the same in "
            "all: a network that lacks a reference level takes another."
        )
    if len(few := params.columns[(usable.sum() < 2) & ~fixed]):
        notes.append(f"Fewer than two finite estimates, and so no mean: {listing(few)}.")
    return notes
