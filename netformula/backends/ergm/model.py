"""Random graph models: from a formula and a network to something that can be fitted."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from netformula.backends.ergm import robust
from netformula.backends.ergm.constraints import sample_space
from netformula.backends.ergm.design import count_free_dyads
from netformula.backends.ergm.fitting import fit_monte_carlo, fit_regression
from netformula.backends.ergm.mcmle import PRECISION
from netformula.backends.ergm.multiple.group import is_several
from netformula.backends.ergm.observation import (
    checked_constraints,
    checked_rates,
    describe_observation,
)
from netformula.backends.ergm.observed import data_of
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.postfit import simulation
from netformula.backends.ergm.postfit.pseudo_errors import COV_TYPES, with_errors
from netformula.backends.ergm.results import ERGMResults
from netformula.backends.ergm.statistic import Statistic
from netformula.backends.ergm.terms import Context
from netformula.data.network import Network, as_network
from netformula.errors import DataError, FormulaError, NetformulaError, listing, require_choice
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.estimation.worst_case import Problem
from netformula.formula import Scope, parse, update
from netformula.results.summaries import model_html
from netformula.storage import Variables

MOST_COEFFICIENTS = 10_000  # a matrix of them takes 800 MB


def ergm(
    formula: str,
    net: Any = None,
    constraints: str | None = None,
    offset: Sequence[float] | float | None = None,
    misreport: tuple[float, float] | None = None,
    *,
    target_stats: Any = None,
) -> "ERGM":
    """An exponential-family random graph model of a network, or of a list or dict of networks.

    ``constraints`` is R's text, such as ``"bd(maxout=5)"``. ``offset`` lists the coefficients of
    the ``offset(...)`` terms in order. ``misreport`` is the pair of known false-positive and
    false-negative rates with which ties were reported. With ``target_stats``, in order or by name,
    the model is fitted to these statistics, and the network gives only the nodes.
    """
    scope = Scope.of_caller()
    data = data_of(parse(formula), net, scope)
    if target_stats is not None:
        from netformula.backends.ergm.targets import TargetERGM

        arguments = constraints, offset, misreport
        return TargetERGM(formula, data, scope, *arguments, target_stats=target_stats)
    if is_several(data):
        from netformula.backends.ergm.multiple.pooled import PooledERGM

        return PooledERGM(formula, data, scope, constraints, offset, misreport)
    return ERGM(formula, data, scope, constraints, offset, misreport)


class ERGM:
    """A checked model. `nf.ergm` builds one; fitting does not change it."""

    results_class = ERGMResults

    def __init__(
        self,
        formula: str,
        data: Any,
        scope: Scope,
        constraints: str | None = None,
        offset: Sequence[float] | float | None = None,
        misreport: tuple[float, float] | None = None,
    ) -> None:
        parsed = parse(formula)
        self.formula, self.terms, self.endog_names = formula, parsed.terms, parsed.label or "edge"
        self.constraints, self.misreport = constraints, misreport
        self.notes: list[str] = []
        self.parts = self._build_parts(data, scope)
        self.notes += checked_constraints(self.parts, constraints)
        self.variables = dict(scope.used)
        statistics = self.parts[0].statistics
        self.exog_names = [name for s in statistics for name in s.coefficient_names]
        if not self.exog_names:
            raise FormulaError("The formula gives no statistic. Add a term, such as edges.")
        if len(self.exog_names) > MOST_COEFFICIENTS:
            raise FormulaError(
                f"The formula gives {len(self.exog_names):,} coefficients, and the limit is "
                f"{MOST_COEFFICIENTS:,}. Choose fewer levels, degrees or nodes."
            )
        if repeated := [*pd.Index(self.exog_names)[pd.Index(self.exog_names).duplicated()]]:
            raise FormulaError(
                f"The formula gives {listing(repeated)} more than once. Remove the repeat, or if "
                'they differ, rename one with Label(~term, "prefix.", "prepend").'
            )
        self.offsets = np.concatenate(
            [np.full(len(s.coefficient_names), s.offset, dtype=bool) for s in statistics]
        )
        self.offset = _offset_values(offset, np.array(self.exog_names)[self.offsets])
        if not self.nobs:
            raise DataError(
                "No dyad is both observed and free to change, so nothing can be fitted."
            )

    def _build_parts(self, data: Any, scope: Scope) -> list[Part]:
        self.network = as_network(data)
        context = Context(self.network, scope, notes=self.notes)
        statistics = context.build(self.terms)
        rates = checked_rates(self.misreport, self.network)
        self.notes += describe_observation([self.network], rates)
        return [Part(self.network, statistics, sample_space(self.constraints, context), rates)]

    @property
    def start(self) -> np.ndarray:
        """The null model's coefficients: zero, but for offsets and decays."""
        theta = self.parts[0].by_coefficient("start", 0.0)
        theta[self.offsets] = self.offset
        return theta

    @property
    def is_independent(self) -> bool:
        """Whether the dyads are independent, so that the likelihood is known exactly."""
        return all(part.is_independent for part in self.parts)

    @cached_property
    def nobs(self) -> int:
        """How many dyads are observed and free to change."""
        return sum(map(count_free_dyads, self.parts))

    @property
    def facts(self) -> dict[str, object]:
        """What a summary says of the data."""
        net = self.network
        facts = {"Network": f"{net.kind}, {net.n_nodes:,} nodes, {net.n_edges:,} ties"}
        return facts | ({"Constraints": self.constraints} if self.constraints else {})

    def fit(
        self,
        method: str = "auto",
        seed: Seed = None,
        precision: float = PRECISION,
        *,
        cov_type: str = "naive",
        nsim: int = 500,
        n_jobs: int | None = None,
    ) -> ERGMResults:
        """Estimate the coefficients, or raise an `EstimationError` that says why not.

        ``method`` is "auto" (exact if the dyads are independent, else "mcmle"), "exact", "mcmle"
        or "mple". A Monte Carlo fit runs until no coefficient's Monte Carlo error passes
        ``precision`` standard errors; halving it takes four times as long.

        An MPLE's standard errors are those of a logistic regression, unless ``cov_type`` is
        "sandwich" or "bootstrap". These simulate ``nsim`` networks, in ``n_jobs`` processes.
        """
        require_choice("method", method, ["auto", "exact", "mcmle", "mple"])
        if not (isinstance(precision, Real) and 0.001 <= precision <= 0.25):
            raise NetformulaError(f"precision must be from 0.001 to 0.25, not {precision!r}.")
        seed = resolve_seed(seed)
        if method == "exact" and not self.is_independent:
            raise NetformulaError(
                'Only a dyad-independent model has an exact fit. Use method="mcmle".'
            )
        require_choice("cov_type", cov_type, COV_TYPES)
        if cov_type != "naive" and method != "mple":
            raise NetformulaError(
                'cov_type corrects a pseudo-likelihood: use it with method="mple".'
            )
        if method == "auto":
            method = "exact" if self.is_independent else "mcmle"
        fit = self._fit(method, seed, precision)
        if fit.method == "mple" or cov_type != "naive":
            return with_errors(fit, cov_type, nsim, seed, n_jobs)
        return fit

    def _fit(self, method: str, seed: int, precision: float) -> ERGMResults:
        if method == "mcmle":
            return fit_monte_carlo(self, seed, precision)
        return fit_regression(self, pseudo=not self.is_independent)

    def simulate(
        self,
        params: Any,
        nsim: int = 1,
        seed: Seed = None,
        output: str = "networks",
        *,
        monitor: str | None = None,
        burn_in: int | None = None,
        interval: int | None = None,
    ) -> Any:
        """A list of nearly independent networks, or with ``output="statistics"`` a DataFrame.

        ``params`` are in order or by name. ``monitor`` is a formula of more statistics to record.
        ``burn_in`` and ``interval`` count steps, and are measured unless they are given.
        """
        return simulation.simulate(
            self,
            simulation.coefficients(self, params),
            nsim,
            seed,
            output,
            monitor=monitor,
            burn_in=burn_in,
            interval=interval,
        )

    def monitored(self, formula: str, scope: Scope) -> list[list[Statistic]]:
        """For each part, the statistics of a formula that is watched but has no coefficients."""
        terms = parse(formula).terms
        return [Context(part.network, scope, counts=True).build(terms) for part in self.parts]

    @property
    def keys(self) -> pd.Index | None:
        """The names of the parts, if the model is of a collection of networks."""
        return None

    def acting_on(self) -> list[tuple[np.ndarray, list[Part]]]:
        """Masks of coefficients, each with parts whose free dyads are those that they act on."""
        return [(np.ones(len(self.exog_names), dtype=bool), self.parts)]

    def update(self, change: str = ".", **options: Any) -> Self:
        """The model with other terms, as in ``"+ triangle"`` or ``"- mutual + gwesp"``.

        ``options`` replace the arguments that it was built with, such as ``constraints``.
        """
        state = self.to_state()
        for name in options:
            require_choice(
                "An option", name, [k for k in state if k not in ("formula", "variables")]
            )
        state |= {"formula": update(self.formula, change), **options}
        state["variables"] = {**Scope.of_caller().variables, **state["variables"]}
        return self.from_state(state)

    def assemble(self, networks: list[Network]) -> Any:
        """One draw as users get it, from a network for each part."""
        return networks[0] if len(networks) == 1 else networks

    def _data(self) -> Any:
        return self.network

    def worst_case(self, by_actor: Any = None) -> Problem:
        """What `nf.robust` needs of this model."""
        return robust.problem(self, by_actor)

    def to_state(self) -> dict[str, Any]:
        return {
            "formula": self.formula,
            "data": self._data(),
            "variables": Variables(self.variables),
            "constraints": self.constraints,
            "offset": self.offset,
            "misreport": self.misreport,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(scope=Scope(state.pop("variables")), **state)

    def with_data(self, data: Any) -> Self:
        """The same model of other data."""
        return self.from_state(self.to_state() | {"data": data})

    def __reduce__(self) -> tuple[Any, ...]:
        # Compiled code is held by address, so another process builds the model again.
        return self.from_state, (self.to_state(),)

    def _repr_html_(self) -> str:
        return model_html(self.results_class.title, self, {**self.facts, "Dyads": f"{self.nobs:,}"})

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.formula}>"


def _offset_values(offset: Any, names: np.ndarray) -> np.ndarray:
    try:
        values = np.array([] if offset is None else offset, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if values.shape != names.shape or np.isnan(values).any():
        wanted = f"a number for each of {listing(names)}" if len(names) else "offset(...) terms"
        raise FormulaError(f"offset= needs {wanted}, but got {offset!r}.")
    return values
