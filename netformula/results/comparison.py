"""Compare fits of the same data by their likelihoods."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import NetformulaError, listing, require_choice
from netformula.results.results import Results
from netformula.results.selection import listed


def compare(
    *fits: Any, names: Sequence[str] | None = None, nested: bool | None = None
) -> pd.DataFrame:
    """Log-likelihood, AIC and BIC of some fits, and likelihood-ratio tests where they are nested.

    A fit is tested ``against`` the largest other one whose coefficients are all among its own.
    ``nested=True`` tests each against the one before, for nesting that names do not show, as of
    ``nodematch("x")`` in ``nodematch("x", diff=TRUE)``; ``nested=False`` tests nothing.

    Monte Carlo fits add ``llf_mc_se`` and ``lr_mc_se``. The error of AIC and BIC is twice the
    first. Fits of different data, or with different kinds of likelihood, are refused.
    """
    if nested is not None:
        require_choice("nested", nested, [True, False])
    named = named_fits(fits[0] if len(fits) == 1 else fits, names)
    _require_comparable(named)
    rows = {}
    for position, (name, fit) in enumerate(named.items()):
        row = {"llf": fit.llf, "llf_mc_se": fit.llf_mc_se, "df_model": fit.df_model}
        rows[name] = row | {"aic": fit.aic, "bic": fit.bic}
        if nested is None:
            inside = [other for other in named if _is_nested(named[other], fit)]
        else:
            inside = list(named)[max(position - 1, 0) : position] if nested else []
        if inside:
            against = max(reversed(inside), key=lambda other: named[other].df_model)
            rows[name] |= _test(named, against, name, declared=bool(nested))
    columns = ["llf", "llf_mc_se", "df_model", "aic", "bic", "lr", "lr_mc_se", "df", "pvalue"]
    table = pd.DataFrame(list(rows.values()), list(rows), [*columns, "against"])
    table["against"] = table["against"].astype(object).where(table["against"].notna(), "")
    if not (table["llf_mc_se"] > 0).any():
        table = table.drop(columns=["llf_mc_se", "lr_mc_se"])
    kind = next(iter(named.values())).llf_kind
    return table.rename_axis(columns=None if kind == "full" else f"{kind} likelihood")


def named_fits(fits: Any, names: Sequence[str] | None = None) -> dict[str, Results]:
    """One fit, a list or a dict of them, by name."""
    if isinstance(fits, Mapping):
        fits, names = fits.values(), list(fits) if names is None else names
    several = isinstance(fits, Iterable) and not isinstance(fits, str)
    fits = list(fits) if several else [fits]
    for fit in fits or [None]:
        if not isinstance(fit, Results):
            raise NetformulaError(
                f"Expected one or more fits, not {type(fit).__name__}. Call .fit() on a model; "
                "from a robustness report take report.nominal or report[tolerance]."
            )
    if names is None:
        names = [f"Model {number}" for number in range(1, len(fits) + 1)]
    if isinstance(names, Results):
        raise NetformulaError("Give several fits as one list: [fit1, fit2].")
    labels = [str(name) for name in listed(names)]
    if len(labels) != len(fits) or len(set(labels)) != len(labels):
        raise NetformulaError(f"names must be {len(fits)} different names, not {labels}.")
    return dict(zip(labels, fits, strict=True))


def same_values(first: Any, second: Any) -> bool:
    """Equality that looks inside containers, arrays and frames."""
    if first is second:
        return True
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(
            same_values(value, second[key]) for key, value in first.items()
        )
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(same_values, first, second))
    arrays = np.ndarray | pd.Index | pd.Series | pd.DataFrame
    if isinstance(first, arrays) or isinstance(second, arrays):
        first, second = np.asarray(first), np.asarray(second)
        gaps = pd.isna(first)
        return np.array_equal(gaps, pd.isna(second)) and np.array_equal(first[~gaps], second[~gaps])
    return bool(first == second)


def _require_comparable(named: dict[str, Results]) -> None:
    for fit in named.values():
        fit._require_convergence("compare")
        if fit._llf is not None and math.isnan(fit.llf):
            raise NetformulaError(f"The fit of {fit.formula} has no likelihood. Use its wald_test.")
    if len({fit.llf_kind for fit in named.values()}) > 1:
        kinds = listing(f"{name} is {fit.llf_kind}" for name, fit in named.items())
        raise NetformulaError(
            f"These fits have different kinds of likelihood, which cannot be compared: {kinds}. "
            "Fit them all in the same way."
        )
    (first_name, first), *others = named.items()
    mine = _basis(first) if others else {}
    for name, fit in others:
        theirs = _basis(fit)
        if differing := [k for k in mine | theirs if not same_values(mine.get(k), theirs.get(k))]:
            raise NetformulaError(
                f"{first_name} and {name} are not fits of the same data, so their likelihoods "
                f"cannot be compared. They differ in: {listing(differing)}. nf.table shows any "
                "fits side by side."
            )


def _basis(fit: Results) -> dict[str, Any]:
    basis = {"number of observations": fit.nobs, **fit._sample()}
    if fit.llf_kind == "relative":
        basis["offsets, which the null model includes"] = _offsets(fit)
    return basis


def _offsets(fit: Results) -> dict[str, float]:
    return fit.params[(fit.status == "offset") & (fit.params != 0)].to_dict()


def _estimated(fit: Results) -> set[str]:
    return set(fit.params.index[fit._estimated])


def _is_nested(small: Results, large: Results) -> bool:
    free = _estimated(large)
    still_fixed = {name: value for name, value in _offsets(small).items() if name not in free}
    return (
        small._has_ratio_test
        and large._has_ratio_test
        and _estimated(small) <= free
        and small.df_model < large.df_model
        and still_fixed == _offsets(large)
        and large._extends(small)
    )


def _test(named: dict[str, Results], against: str, name: str, declared: bool) -> dict[str, Any]:
    from scipy.special import chdtrc

    small, large = named[against], named[name]
    if not (small._has_ratio_test and large._has_ratio_test):
        raise NetformulaError(
            "These fits have no likelihood-ratio test: it does not hold for a pseudo-, worst-case, "
            "penalised, clustered or mixture likelihood. Use wald_test on the larger fit."
        )
    lr, df = 2 * (large.llf - small.llf), large.df_model - small.df_model
    error = 2 * math.hypot(small.llf_mc_se, large.llf_mc_se)
    if df < 1 or lr < -5 * error - 1e-8 * (1 + abs(small.llf)):
        if declared:
            raise NetformulaError(
                f"{against} is not nested in {name}, which has no more coefficients or a lower "
                "likelihood. With nested=True, list the fits from the smallest to the largest."
            )
        return {}
    pvalue = chdtrc(df, max(lr, 0))
    return {"lr": lr, "lr_mc_se": error, "df": df, "pvalue": pvalue, "against": against}
