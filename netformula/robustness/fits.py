"""The results at one tolerance, of the same class as the ordinary fit's, and their verdicts."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import listing
from netformula.results import Results
from netformula.results.summaries import R_LEVELS
from netformula.robustness.path import Knot
from netformula.robustness.tolerances import UNITS


def label(tolerance: float, unit: str) -> str:
    return f"{tolerance:.4g}{UNITS[unit]}"


def verdicts(nominal: Results, fit: Results, alpha: float) -> pd.Series:
    """For each coefficient that the ordinary fit estimates. A reversed sign is a lost effect."""
    before, after = nominal.pvalues < alpha, fit.pvalues < alpha
    kept = after & (np.sign(fit.params) == np.sign(nominal.params))
    words = np.select(
        [before & kept, before, after], ["resilient", "sensitive", "robust only"], "absent"
    )
    return pd.Series(words, before.index, object)[nominal.status == "free"]


def robust_fit(
    nominal: Results,
    knot: Knot,
    widths: pd.Series,
    settings: Mapping[str, Any],
    facts: Mapping[str, str],
) -> Results:
    """``widths`` are the absolute tolerances of the free coefficients' statistics."""
    optimum, free = knot.optimum, (nominal.status == "free").to_numpy()
    params, status = nominal.params, nominal.status
    cov, mc_se = np.full((len(free),) * 2, np.nan), np.full(len(free), np.nan)
    params[free], cov[np.ix_(free, free)], mc_se[free] = optimum.params, knot.cov, knot.mc_se
    status[widths.index[knot.zero]] = "zero"
    tolerance = label(settings["tolerance"], settings["unit"])
    absolute = listing((f"{name} {width:.3g}" for name, width in widths[widths > 0].items()), 20)
    # A copy keeps what the back end's class adds, so that it predicts and simulates like any fit.
    fit = copy.copy(nominal)
    Results.__init__(
        fit,
        nominal.model,
        params,
        cov,
        nobs=nominal.nobs,
        method=f"robust at {tolerance}",
        llf=optimum.value,
        llnull=nominal._llnull,
        llf_kind="worst-case",
        mc_se=mc_se if optimum.noise else None,
        status=status.to_dict(),
        seed=nominal.seed,
        settings={**nominal.settings, **settings, **optimum.settings},
        facts={**nominal.facts, **facts, "Absolute tolerances": absolute},
        notes=[
            *nominal.notes,
            "These estimates assume the worst errors within the tolerance. They test the ordinary "
            "fit's findings, and do not correct them.",
        ],
    )
    vars(fit).update(optimum.own)
    # Shrinking one term can hand its effect to a correlated one, which must not earn stars by it.
    alpha = settings["alpha"]
    starred = fit.pvalues < max(alpha, *R_LEVELS)
    new = (nominal.pvalues >= alpha) & starred
    reversed_ = (fit.params * nominal.params < 0) & starred
    fit.caveats = {
        **dict.fromkeys(params.index[reversed_], "of the opposite sign in the ordinary fit"),
        **dict.fromkeys(params.index[new], "not significant in the ordinary fit"),
    }
    return fit
