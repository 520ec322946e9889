"""The results of a fit, which every back end subclasses."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from netformula.errors import DataError, EstimationError, NetformulaError, listing, require_choice
from netformula.reports.report import Report
from netformula.results import hypotheses, summaries
from netformula.storage import Deferred, installed_version, save

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ARGUMENTS = [
    *("nobs", "method", "llf", "llnull", "llf_kind", "llf_mc_se"),
    *("converged", "seed", "settings", "facts", "notes", "caveats"),
]
_LABELS = ["formula", "title", "observations", "version"]


class Results:
    """Estimates and their uncertainty, under statsmodels' names and with pandas labels.

    For a back end:

    - ``model`` has ``formula`` (text), ``exog_names`` and ``endog_names``; statsmodels'
      ``summary_col`` reads the last two.
    - ``cov`` and ``mc_se`` cover all of ``params``. Entries of coefficients that are not free are
      ignored.
    - ``status`` names the coefficients that are not free: "offset" (fixed by the user),
      "constrained" (not estimable under a constraint), "bound" (at the end of its range) or "zero"
      (driven there by a penalty or a tolerance). Any other infinite one is "infinite".
    - ``llf=None`` defers to `_log_likelihood`, and ``llnull=None`` to `_null_log_likelihood`.
    - ``facts`` and ``notes`` go into the summary, above and below the table.
    - ``caveats`` names the coefficients that get no stars whatever their p-value, and says why.
    - `_sample` says which fits can be compared, and `_extends` which can be tested.
    - ``stored`` names the subclass's own attributes that a saved fit keeps (see `storage`).
    """

    title = "Model"
    observations = "Observations"
    method_labels: Mapping[str, str] = {}
    stored: tuple[str, ...] = ()

    def __init__(
        self,
        model: Any,
        params: pd.Series,
        cov: ArrayLike,
        *,
        nobs: int,
        method: str,
        llf: float | None = None,
        llnull: float | None = None,
        llf_kind: str = "full",
        llf_mc_se: float = 0.0,
        mc_se: ArrayLike | None = None,
        status: Mapping[str, str] | None = None,
        converged: bool = True,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
        facts: Mapping[str, object] | None = None,
        notes: Iterable[str] = (),
        caveats: Mapping[str, str] | None = None,
    ) -> None:
        require_choice("llf_kind", llf_kind, summaries.LIKELIHOODS)
        self._model = Deferred(model)
        self._formula: str | None = None
        self.version = installed_version()
        self.nobs = int(nobs)
        self.method = str(method)
        self.llf_kind = llf_kind
        self.converged = bool(converged)
        self.seed = seed
        self.settings = dict(settings or {})
        self.facts = {str(name): value for name, value in dict(facts or {}).items()}
        self.notes = [str(note) for note in notes]
        self.caveats = {str(name): str(why) for name, why in dict(caveats or {}).items()}
        self._params = pd.Series(params, dtype=float, copy=True).rename(None)
        names = self._params.index
        self._status = pd.Series(
            np.where(np.isinf(self._params), "infinite", "free"), names, object
        )
        for name, value in (status or {}).items():
            require_choice("status", value, ["free", *summaries.STATUS_NOTES])
            self._status.iloc[names.get_loc(name)] = value
        free = self._free
        self._cov = np.where(np.outer(free, free), np.asarray(cov, dtype=float), np.nan)
        self._mc_se = None if mc_se is None else np.where(free, np.asarray(mc_se, float), np.nan)
        self._llf = None if llf is None else (float(llf), float(llf_mc_se))
        self._llnull = None if llnull is None else float(llnull)

    def _log_likelihood(self) -> tuple[float, float]:
        """The log-likelihood and its Monte Carlo error. Called once, on first use."""
        return math.nan, 0.0

    def _null_log_likelihood(self) -> float:
        return math.nan

    def _sample(self) -> Mapping[str, Any]:
        """What the likelihood is of, by name: values that `nf.compare` requires to be equal.

        For example ``{"networks": [net], "constraints": text}``. Arrays and frames will do.
        """
        return {}

    @property
    def _has_ratio_test(self) -> bool:
        """Whether chi-squared is the law of this fit's likelihood ratio to a nested one."""
        return self.llf_kind not in ("pseudo", "worst-case") and "zero" not in set(self._status)

    def _extends(self, smaller: Any) -> bool:
        """Whether a fit whose coefficient names are among these is a special case of this one.

        Not if a name means something else there, or if it lies on this model's boundary.
        """
        return True

    @property
    def model(self) -> Any:
        """The model. A loaded fit rebuilds it on first use."""
        return self._model.value

    @property
    def formula(self) -> str:
        return str(self.model.formula) if self._formula is None else self._formula

    @property
    def params(self) -> pd.Series:
        return self._params.copy()

    @property
    def status(self) -> pd.Series:
        """For each coefficient: "free", or why it has no standard error."""
        return self._status.copy()

    @property
    def bse(self) -> pd.Series:
        variances = np.diag(self._cov)
        return self._labelled(np.sqrt(np.where(variances > 0, variances, np.nan)))

    @property
    def mc_se(self) -> pd.Series:
        """The Monte Carlo error of each estimate; zero if the fit is exact."""
        return self._labelled(
            np.where(self._free, 0, np.nan) if self._mc_se is None else self._mc_se
        )

    @property
    def tvalues(self) -> pd.Series:
        """Estimate over standard error. NaN throughout if the fit did not converge."""
        return self.params / self._trusted_bse

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided, from the normal distribution."""
        return self.tvalues.map(lambda z: math.erfc(abs(z) / math.sqrt(2)))

    @property
    def llf(self) -> float:
        """The log-likelihood, of the kind that ``llf_kind`` names."""
        return self._evaluated()[0]

    @property
    def llf_mc_se(self) -> float:
        return self._evaluated()[1]

    @property
    def llnull(self) -> float:
        """The log-likelihood with all free coefficients at zero, but for a baseline rate."""
        if self._llnull is None:
            self._llnull = float(self._null_log_likelihood())
        return self._llnull

    @property
    def df_model(self) -> int:
        """How many coefficients were estimated, also as infinite or at a bound."""
        return int(self._estimated.sum())

    @property
    def df_resid(self) -> int:
        return self.nobs - self.df_model

    @property
    def aic(self) -> float:
        """NaN for a pseudo- or worst-case likelihood, which has no such criterion."""
        return self._criterion(2.0)

    @property
    def bic(self) -> float:
        return self._criterion(math.log(max(self.nobs, 1)))

    def cov_params(self) -> pd.DataFrame:
        return pd.DataFrame(self._cov.copy(), self._params.index, self._params.index)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals, with the lower ends in column 0 and the upper in column 1."""
        if not (isinstance(alpha, Real) and 0 < alpha < 1):
            raise NetformulaError(f"alpha must be between 0 and 1 (0.05 for 95%), not {alpha}.")
        margin = self._critical_value(alpha) * self._trusted_bse
        return pd.DataFrame({0: self.params - margin, 1: self.params + margin})

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The table of coefficients, unrounded."""
        lower, upper = self.conf_int(alpha).T.to_numpy()
        columns = {"coef": self.params, "std err": self.bse, "z": self.tvalues}
        columns |= {"P>|z|": self.pvalues, f"[{alpha / 2:g}": lower, f"{1 - alpha / 2:g}]": upper}
        return pd.DataFrame(columns | ({} if self._mc_se is None else {"MC err": self.mc_se}))

    def odds_ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Exponentiated coefficients and intervals. For an event model they are rate ratios."""
        lower, upper = self.conf_int(alpha).T.to_numpy()
        with np.errstate(over="ignore"):
            table = np.exp(
                pd.DataFrame({"odds_ratio": self.params, "lower": lower, "upper": upper})
            )
        return table.assign(pvalue=self.pvalues)

    def summary(self, alpha: float = 0.05, digits: int = 3) -> Report:
        """The fit as text, HTML or LaTeX."""
        return summaries.summary(self, alpha, digits)

    def t_test(self, r_matrix: Any) -> Any:
        """Test each of some linear hypotheses, such as ``"mutual = 0, edges + mutual = 1"``.

        Takes and returns what statsmodels' method does.
        """
        self._require_convergence("test a hypothesis on")
        return hypotheses.t_test(self, r_matrix)

    def wald_test(self, r_matrix: Any, scalar: bool = True) -> Any:
        """Test some linear hypotheses jointly, by chi-squared."""
        self._require_convergence("test a hypothesis on")
        return hypotheses.wald_test(self, r_matrix, scalar)

    def plot(self, ax: Axes | None = None, **options: Any) -> Axes:
        """The estimates with their intervals. The options are those of `nf.coefplot`."""
        from netformula.results.coefplot import coefplot

        return coefplot([self], ax=ax, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit, with its data, formula, seed, settings and version, for `nf.load`."""
        save(self, path)

    def to_state(self) -> dict[str, Any]:
        arguments = {
            "params": self._params,
            "cov": self._cov,
            "mc_se": self._mc_se,
            "status": self._status.to_dict(),
            **{name: getattr(self, name) for name in _ARGUMENTS},
        }
        return {
            "model": self._model,
            "arguments": arguments,
            "labels": {name: getattr(self, name) for name in _LABELS},
            "own": {name: getattr(self, name) for name in self.stored},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        fit = cls.__new__(cls)
        Results.__init__(fit, None, **state["arguments"])
        if not isinstance(state["model"], Deferred) or fit._params.index.inferred_type != "string":
            raise TypeError("the model or a coefficient's name is lacking")
        fit._model = Deferred(build=partial(_rebuilt, state["model"], list(fit._params.index)))
        fit._formula = str(state["labels"]["formula"])
        # A subclass's property takes precedence over these.
        vars(fit).update({name: str(state["labels"][name]) for name in _LABELS[1:]})
        for name in cls.stored:
            setattr(fit, name, state["own"][name])
        fit.summary_frame()  # Parts that do not fit together fail now, and not in later use.
        return fit

    def __repr__(self) -> str:
        state = self._method_label + ("" if self.converged else ", NOT CONVERGED")
        return f"<{self.title} ({state}): {self.formula}>\n{self._params.to_string()}"

    def _repr_html_(self) -> str:
        # Showing a fit must not start a long computation.
        return summaries.summary(self, 0.05, 3, likelihood=self._llf is not None).to_html()

    @property
    def _free(self) -> np.ndarray:
        return (self._status == "free").to_numpy()

    @property
    def _estimated(self) -> pd.Series:
        return self._status.isin(["free", "infinite", "bound"])

    @property
    def _method_label(self) -> str:
        return self.method_labels.get(self.method, self.method)

    @property
    def _starred_pvalues(self) -> pd.Series:
        return self.pvalues.mask(self._params.index.isin(self.caveats))

    @property
    def _trusted_bse(self) -> pd.Series:
        return self.bse if self.converged else self.bse * np.nan

    def _critical_value(self, alpha: float) -> Any:
        return -NormalDist().inv_cdf(alpha / 2)

    def _labelled(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values, self._params.index.copy(), copy=True)

    def _evaluated(self) -> tuple[float, float]:
        if self._llf is None:
            value, error = self._log_likelihood() if self.converged else (math.nan, math.nan)
            self._llf = float(value), float(error)
        return self._llf

    def _criterion(self, penalty: float) -> float:
        if self.llf_kind in ("pseudo", "worst-case") or not self.converged:
            return math.nan
        return -2 * self.llf + penalty * self.df_model

    def _require_convergence(self, action: str) -> None:
        if not self.converged:
            raise EstimationError(
                f"Cannot {action} a fit that did not converge ({self.formula}).", partial=self
            )


def _rebuilt(stored: Deferred, names: list[str]) -> Any:
    found = list(getattr(stored.value, "exog_names", ()))
    if found != names:
        raise DataError(
            f"The saved model now has the coefficients {listing(found)}, but the fit has "
            f"{listing(names)}. Give nf.load the same variables that the fit was made with."
        )
    return stored.value
