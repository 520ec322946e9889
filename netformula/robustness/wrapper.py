"""`nf.robust`: one wrapper over every model that offers its worst case."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import NetformulaError, listing, require_choice
from netformula.estimation.arguments import is_number
from netformula.estimation.progress import progress
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.estimation.worst_case import Problem
from netformula.results import Results
from netformula.robustness import tolerances
from netformula.robustness.fits import robust_fit
from netformula.robustness.optimiser import Errors
from netformula.robustness.path import Path
from netformula.robustness.report import RobustReport


def robust(
    model: Any,
    tolerance: Any = None,
    terms: Any = None,
    unit: str = "sd",
    norm: str = "l2",
    by_actor: Any = None,
    *,
    confidence: float | None = None,
) -> "RobustModel":
    """Ask how much error in a model's statistics its findings survive.

    The robust estimate maximises the likelihood under the worst errors within a tolerance. It is a
    stress test, and does not correct bias.

    Parameters
    ----------
    model
        What `nf.ergm`, `nf.tergm`, `nf.rem` or `nf.choice` returned.
    tolerance
        A number or several. By default 1/4, 1/2 and 3/4 of the critical tolerance, at which every
        uncertain coefficient is zero.
    terms
        The uncertain statistics: a list, a dict of relative sizes, or "all". By default those that
        depend on other ties or on past events, and all of a choice model's.
    unit
        "sd" (the statistic's standard deviation), "percent" (of its observed size) or "absolute".
    norm
        "l2" lets the statistics share the tolerance, in an ellipsoid. "box" lets each be off by
        all of it at once.
    by_actor
        Multipliers of the tolerance for each sender or chooser: a dict, a Series or a column's
        name. Those left out have 1.
    confidence
        In place of ``tolerance``: the one that holds, with this probability, independent normal
        errors whose standard deviation is one unit times the statistic's relative size.
    """
    return RobustModel(model, tolerance, terms, unit, norm, by_actor, confidence)


class RobustModel:
    """A checked request for robust fits, made by `nf.robust`."""

    def __init__(
        self,
        model: Any,
        tolerance: Any,
        terms: Any,
        unit: str,
        norm: str,
        by_actor: Any,
        confidence: float | None,
    ) -> None:
        if not hasattr(model, "worst_case"):
            raise NetformulaError(
                f"nf.robust takes a model, as nf.ergm, nf.tergm, nf.rem and nf.choice return, not "
                f"{type(model).__name__}." + " Pass fit.model." * isinstance(model, Results)
            )
        require_choice("unit", unit, tolerances.UNITS)
        require_choice("norm", norm, ["l2", "box"])
        if confidence is not None and tolerance is not None:
            raise NetformulaError("confidence sets the tolerance, so give only one of the two.")
        if confidence is not None and not (is_number(confidence) and 0 < confidence < 1):
            raise NetformulaError(
                f"confidence must be between 0 and 1 (0.95 for 95%), not {confidence!r}."
            )
        self.model, self.unit, self.norm, self.confidence = model, unit, norm, confidence
        self.tolerances = None if tolerance is None else tolerances.checked_tolerances(tolerance)
        self._problem: Problem = model.worst_case(by_actor)
        self.terms = tolerances.relative_sizes(terms, self._problem, list(model.exog_names))
        if self._problem.multiplier is not None and not self._problem.multiplier.any():
            raise NetformulaError("by_actor is zero for everyone who acts, which leaves no error.")

    def fit(
        self,
        seed: Seed = None,
        *,
        cov_type: str = "sandwich",
        alpha: float = 0.05,
        breakdown: bool = True,
        **options: Any,
    ) -> RobustReport:
        """Fit the ordinary model, and the robust one at each tolerance.

        ``cov_type`` is "sandwich" or "hessian" (the inverse Hessian). ``alpha`` is the level of the
        verdicts and the breakdown. ``breakdown=False`` fits only the tolerances asked for. Other
        keywords go to the model's own ``fit``: ``precision`` for a random graph model, ``cluster``
        and ``unidentified`` for a choice model.
        """
        self._check(cov_type, alpha, breakdown, options)
        surface = self._problem.fit(resolve_seed(seed), **options)
        nominal, box = surface.nominal, self.norm == "box"
        widths, unit_words = tolerances.widths(surface, self.terms, self.unit)
        levels, lost = self.tolerances, None
        if self.confidence is not None:
            levels = [tolerances.from_confidence(self.confidence, int((widths > 0).sum()), box)]
        with progress(description="Robust fits", unit=" fits") as bar:
            path = Path(surface, Errors(widths.to_numpy(), box), cov_type == "sandwich", bar)
            if breakdown or levels is None:
                path.find_end()
            levels = levels or tolerances.default_tolerances(path.reach)
            knots = {level: path.at(level) for level in levels}
            if breakdown:
                significant = (nominal.pvalues[widths.index] < alpha).to_numpy()
                lost = pd.Series(path.breakdown(significant, alpha), widths.index, name="breakdown")
        settings = {"unit": self.unit, "norm": self.norm, "cov_type": cov_type, "alpha": alpha}
        facts = self._facts(unit_words, cov_type, options)
        return RobustReport(
            nominal,
            [
                robust_fit(nominal, knot, widths * level, settings | {"tolerance": level}, facts)
                if level
                else nominal
                for level, knot in knots.items()
            ],
            levels,
            widths[widths > 0],
            path.critical if math.isfinite(path.critical) else math.nan,
            lost,
            _path_table(path, widths.index, levels),
            settings,
            facts,
        )

    def _check(
        self, cov_type: str, alpha: float, breakdown: bool, options: Mapping[str, Any]
    ) -> None:
        require_choice("cov_type", cov_type, ["sandwich", "hessian"])
        require_choice("breakdown", breakdown, [True, False])
        if not (is_number(alpha) and 0 < alpha < 1):
            raise NetformulaError(f"alpha must be between 0 and 1 (0.05 for 5%), not {alpha!r}.")
        if unknown := [name for name in options if name not in self._problem.options]:
            known = ["seed", "cov_type", "alpha", "breakdown", *self._problem.options]
            raise NetformulaError(
                f"A robust fit of this model does not take {listing(unknown)}. It takes "
                f"{listing(known)}."
            )
        if cov_type == "hessian" and options.get("cluster") is not None:
            raise NetformulaError('Clustered standard errors need cov_type="sandwich".')

    def _facts(self, unit_words: str, cov_type: str, options: Mapping[str, Any]) -> dict[str, str]:
        shape = {
            "l2": "the uncertain statistics share the tolerance (ellipsoid)",
            "box": "each uncertain statistic may be off by the whole tolerance (box)",
        }
        facts = {"Tolerance unit": unit_words, "Errors": shape[self.norm]}
        if self.confidence is not None:
            facts["Confidence"] = f"{self.confidence:.4g}, for normal errors of one unit"
        if (multiplier := self._problem.multiplier) is not None:
            facts["By actor"] = (
                f"times {multiplier.min():.3g} to {multiplier.max():.3g}, and "
                f"{multiplier.mean():.3g} for the average observation"
            )
        facts["Standard errors"] = "sandwich" if cov_type == "sandwich" else "inverse Hessian"
        if options.get("cluster") is not None:
            facts["Standard errors"] += f", clustered by {options['cluster']}"
        return facts

    def __repr__(self) -> str:
        return f"<Robust wrapper, with {listing(self.terms)} uncertain: {self.model.formula}>"


def _path_table(path: Path, names: pd.Index, levels: list[float]) -> pd.DataFrame:
    """A row for each term at each tolerance that was fitted."""
    tolerances = sorted({*path.knots, *levels})
    knots = [path.at(tolerance) for tolerance in tolerances]
    return pd.DataFrame(
        {
            "tolerance": np.repeat(tolerances, len(names)),
            "term": np.tile(names, len(knots)),
            "coef": np.concatenate([knot.optimum.params for knot in knots]),
            "se": np.concatenate([knot.bse for knot in knots]),
        }
    )
