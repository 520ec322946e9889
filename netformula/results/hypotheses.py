"""Tests of linear hypotheses, returned as statsmodels returns them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from netformula.errors import NetformulaError, listing

if TYPE_CHECKING:
    from netformula.results.results import Results


def t_test(fit: Results, hypotheses: Any) -> Any:
    from statsmodels.stats.contrast import ContrastResults

    effect, cov, null = contrasts(fit, hypotheses)
    sd = np.sqrt(np.diag(cov))
    return ContrastResults(
        effect=effect, statistic=(effect - null) / sd, sd=sd, distribution="norm"
    )


def wald_test(fit: Results, hypotheses: Any, scalar: bool) -> Any:
    from statsmodels.stats.contrast import ContrastResults

    effect, cov, null = contrasts(fit, hypotheses)
    statistic, rank = wald_statistic(effect - null, cov)
    return ContrastResults(
        chi2=statistic,
        statistic=statistic if scalar else np.array([[statistic]]),
        df_denom=rank,
        distribution="chi2",
        distargs=(rank,),
    )


def wald_statistic(difference: np.ndarray, cov: np.ndarray) -> tuple[float, int]:
    """The quadratic form and its degrees of freedom, whatever the coefficients' scales."""
    sd = np.sqrt(np.diag(cov))
    z, correlation = difference / sd, cov / np.outer(sd, sd)
    solution, _, rank, _ = np.linalg.lstsq(correlation, z, rcond=1e-12)
    if rank < len(z) and not np.allclose(correlation @ solution, z, atol=1e-6):
        raise NetformulaError("These hypotheses contradict each other.")
    return float(z @ solution), int(rank)


def contrasts(fit: Results, hypotheses: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The estimates of some linear combinations, their covariance and their null values."""
    matrix, null = linear_hypotheses(fit, hypotheses)
    used = matrix.any(axis=0)
    matrix, cov = matrix[:, used], fit.cov_params().to_numpy()[np.ix_(used, used)]
    return matrix @ fit.params.to_numpy()[used], matrix @ cov @ matrix.T, null


def linear_hypotheses(fit: Results, hypotheses: Any) -> tuple[np.ndarray, np.ndarray]:
    """R and q of "R params = q", from text, a matrix or a pair of both."""
    import patsy

    names = [str(name) for name in fit.params.index]
    try:
        constraint = patsy.DesignInfo(names).linear_constraint(hypotheses)
    except (patsy.PatsyError, ValueError, TypeError, ZeroDivisionError) as error:
        raise NetformulaError(
            f"Cannot read the hypothesis: {error}\nThe coefficients are {listing(names, 30)}."
        ) from None
    untestable = constraint.coefs.any(axis=0) & fit.bse.isna().to_numpy()
    if untestable.any():
        raise NetformulaError(
            f"Cannot test {listing(np.array(names)[untestable])}, which has no standard error. "
            "For an infinite coefficient, use nf.compare on fits with and without its term."
        )
    if not constraint.coefs.any(axis=1).all():
        raise NetformulaError("Each hypothesis must involve a coefficient.")
    return constraint.coefs, constraint.constants.ravel()
