"""Combine fits of multiply imputed data by Rubin's rules."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import EstimationError, NetformulaError, listing
from netformula.results.comparison import named_fits
from netformula.results.hypotheses import linear_hypotheses, wald_statistic
from netformula.results.results import Results
from netformula.results.student import StudentResults


class ImputationResults(StudentResults):
    """Pooled estimates. Tests and intervals use t distributions, and there is no likelihood.

    ``estimates`` has a row for each imputation, and ``within`` is their mean covariance.
    """

    stored = ("estimates", "within")
    estimates: pd.DataFrame
    within: np.ndarray

    @property
    def df(self) -> pd.Series:
        """Each coefficient's degrees of freedom: infinite where the imputations agree."""
        return self._labelled(self._degrees(self._share()))

    @property
    def fraction_missing(self) -> pd.Series:
        """The fraction of the information on each coefficient that the gaps have cost."""
        share = self._share()
        return share + (1 - share) * 2 / (self.df + 3)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        return super().summary_frame(alpha).assign(FMI=self.fraction_missing)

    def wald_test(self, r_matrix: Any, scalar: bool = True) -> Any:
        """The F test of Li, Raghunathan and Rubin (1991), known as D1."""
        from statsmodels.stats.contrast import ContrastResults

        effect, null, within, between = self._contrasts(r_matrix)
        statistic, k = wald_statistic(effect - null, within)
        scale = np.sqrt(np.outer(np.diag(within), np.diag(within)))
        ratios = np.linalg.pinv(within / scale, rcond=1e-12) @ (between / scale)
        # The floor keeps the degrees of freedom finite where the imputations agree.
        increase, t = max(np.trace(ratios) / k, 1e-5), k * (len(self.estimates) - 1)
        if t > 4:
            df = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2
        else:
            df = t * (1 + 1 / k) * (1 + 1 / increase) ** 2 / 2
        f = statistic / (k * (1 + increase))
        return ContrastResults(F=f if scalar else np.array([[f]]), df_num=k, df_denom=df)

    def _degrees_of(self, r_matrix: Any) -> np.ndarray:
        _, _, within, between = self._contrasts(r_matrix)
        return self._degrees(np.diag(between) / np.diag(within + between))

    def _share(self) -> pd.Series:
        """The share of each variance that lies between the imputations."""
        return (1 - self._labelled(np.diag(self.within) / np.diag(self._cov))).clip(0)

    def _degrees(self, share: Any) -> Any:
        with np.errstate(divide="ignore"):
            return (len(self.estimates) - 1) / np.asarray(share) ** 2

    def _contrasts(self, hypotheses: Any) -> tuple[np.ndarray, ...]:
        matrix, null = linear_hypotheses(self, hypotheses)
        within, total = (matrix @ np.nan_to_num(cov) @ matrix.T for cov in (self.within, self._cov))
        return matrix @ np.where(self._free, self.params, 0), null, within, total - within


def pool(fits: Iterable[Results]) -> ImputationResults:
    """Combine fits of one model to several imputations of the data, by Rubin's rules.

    The estimate is their mean. Its variance is their mean variance plus (1 + 1/m) times the
    variance between the m estimates.
    """
    each = list(named_fits(fits).values())
    first, m = each[0], len(each)
    if m < 2:
        raise NetformulaError("Pooling needs the fits of at least two imputations.")
    for number, fit in enumerate(each, 1):
        fit._require_convergence("pool")
        _require_same_model(first, fit, number)
    names, free = first.params.index, first.status == "free"
    estimates = pd.DataFrame([fit.params[names] for fit in each])
    within = np.mean([fit.cov_params().loc[names, names] for fit in each], axis=0)
    between = estimates.loc[:, free].cov().reindex(index=names, columns=names).to_numpy()
    mc_se = np.sqrt(sum(fit.mc_se[names] ** 2 for fit in each)) / m
    pooled = ImputationResults(
        None,
        estimates.mean().where(free, first.params),
        within + (1 + 1 / m) * between,
        nobs=first.nobs,
        method=f"{first._method_label}, {m} imputations",
        llf=np.nan,
        llnull=np.nan,
        llf_kind=first.llf_kind,
        mc_se=mc_se if (mc_se > 0).any() else None,
        status=first.status.to_dict(),
        settings=first.settings | {"seeds": [fit.seed for fit in each]},
        caveats={name: why for fit in each for name, why in fit.caveats.items()},
        notes=[
            *(note for note in first.notes if all(note in fit.notes for fit in each)),
            "Pooled by Rubin's rules. FMI is the fraction of missing information.",
        ],
    )
    pooled._model, pooled._formula = first._model, first.formula
    pooled.title, pooled.observations = first.title, first.observations
    pooled.estimates, pooled.within = estimates, within
    return pooled


def _require_same_model(first: Results, fit: Results, number: int) -> None:
    if odd := first.params.index.symmetric_difference(fit.params.index).tolist():
        raise NetformulaError(
            f"Fits 1 and {number} have different coefficients: {listing(odd)}. Use one formula "
            "for all, and give imputed categories the same levels."
        )
    for what in ("title", "llf_kind", "nobs"):
        if getattr(first, what) != getattr(fit, what):
            raise NetformulaError(
                f"Fits 1 and {number} are not of one model and sample: their {what} is "
                f"{getattr(first, what)!r} and {getattr(fit, what)!r}."
            )
    params, status = fit.params[first.params.index], fit.status[first.params.index]
    agree = (params == first.params) | params.isna() | (status == "free")
    if len(odd := params.index[(status != first.status) | ~agree]):
        raise EstimationError(
            f"{listing(odd)} is infinite, zero or fixed in only some imputations, or at different "
            f"values (see fits 1 and {number}), so it has no pooled estimate. Merge its rare "
            "levels, or leave the term out."
        )
