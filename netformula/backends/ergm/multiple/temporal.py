"""A model of each wave of a network, given the waves before it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.dyad_values import listed_statistic
from netformula.backends.ergm.multiple.builder import build_with_history
from netformula.backends.ergm.multiple.forecast import forecast
from netformula.backends.ergm.multiple.group import Group
from netformula.backends.ergm.multiple.pooled import (
    PooledERGM,
    names_in,
    observed_table,
)
from netformula.backends.ergm.multiple.results import TemporalERGMResults
from netformula.backends.ergm.multiple.series import Series
from netformula.backends.ergm.observed import data_of
from netformula.backends.ergm.part import FIXED, Part, Space
from netformula.backends.ergm.postfit.simulation import coefficients
from netformula.errors import NetformulaError
from netformula.estimation.seeds import Seed
from netformula.formula import Scope, parse

_TEMPORAL = {"Form", "Persist", "Diss", "Cross", "Change", "memory", "delrecip"}


def tergm(
    formula: str,
    waves: Any = None,
    constraints: str | None = None,
    offset: Sequence[float] | float | None = None,
    *,
    times: Sequence[float] | None = None,
    na_impute: str | Sequence[str] | None = None,
) -> "TemporalERGM":
    """A temporal random graph model of a list or dict of waves, fitted by conditional MLE.

    Nodes are matched by id, and a transition covers those present at both its ends. It reads the
    attributes and covariates of its later wave. ``times`` are when the waves were observed, for
    ``.Time`` and ``.TimeDelta`` in an operator's ``lm``. ``na_impute`` fills in the unobserved
    dyads of a wave where it is the past of another: "previous", "next", "majority", "0", "1", or
    a list of these to try in turn. The other arguments are those of `nf.ergm`.
    """
    scope = Scope.of_caller()
    data = data_of(parse(formula), waves, scope)
    return TemporalERGM(formula, data, scope, constraints, offset, times=times, na_impute=na_impute)


class TemporalERGM(PooledERGM):
    """`nf.tergm` builds one. There is a part for each transition, under its later wave's key."""

    results_class = TemporalERGMResults
    key_name = "wave"
    _counted = "Transitions"
    group: Series

    def __init__(
        self, *arguments: Any, times: Any = None, na_impute: Any = None, **options: Any
    ) -> None:
        self._options = times, na_impute
        super().__init__(*arguments, **options)

    def _group(self, data: Any) -> Series:
        if self.misreport is not None and np.any(self.misreport):
            raise NetformulaError(
                "A temporal model takes the earlier waves as known, so it cannot correct for "
                "misreported ties. Use nf.robust to see how much errors would matter."
            )
        return Series(data, *self._options)

    def acting_on(self) -> list[tuple[np.ndarray, list[Part]]]:
        """Form acts on the dyads that had no tie, and Persist and Diss on those that had."""
        operators = pd.Index(self.exog_names).str.extract(r"^(Form|Persist|Diss)[(~]")[0]
        groups = [(operators.isna().to_numpy(), self.parts)]
        for names, had, lacked in (["Form"], FIXED, 0.0), (["Persist", "Diss"], 0.0, FIXED):
            parts = []
            for part, member in zip(self.parts, self.group.members, strict=True):
                past = listed_statistic([""], member.earlier[0], part.network.n_nodes, had, lacked)
                parts.append(part.within(Space(offsets=(past,))))
            groups.append((operators.isin(names).to_numpy(), parts))
        return [group for group in groups if group[0].any()]

    def forecast(
        self,
        params: Any,
        steps: int = 1,
        nsim: int = 1,
        seed: Seed = None,
        output: str = "networks",
        *,
        like: Any = None,
    ) -> Any:
        """Continue the series: a list of ``nsim`` lists of ``steps`` waves, each given the last.

        With ``output="statistics"`` it is a DataFrame, by draw and step. The new waves keep the
        nodes, attributes and covariates of the last one, or take those of the network ``like``.
        """
        return forecast(self, coefficients(self, params), steps, nsim, seed, output, like)

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {
            "times": None if self._options[0] is None else self.group.times,
            "na_impute": self.group.imputers,
        }


def summed_statistics(formula: str, data: Any, scope: Scope) -> pd.Series:
    """`nf.statistics` of several networks: of their transitions, if the formula is temporal."""
    terms = parse(formula).terms
    group = Series(data) if _TEMPORAL & names_in(terms) else Group(data)
    _, built = build_with_history(group, scope, lambda c: c.build(terms), formula, counts=True)
    return observed_table([member.network for member in group.members], built).sum()
