"""A model of each wave of a network, given the waves before it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from netformula.backends.ergm.multiple.group import Group, build_with_history
from netformula.backends.ergm.multiple.pooled import (
    PooledERGM,
    names_in,
    observed_table,
)
from netformula.backends.ergm.multiple.results import TemporalERGMResults
from netformula.backends.ergm.multiple.series import Series
from netformula.backends.ergm.observed import data_of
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
        return Series(data, *self._options)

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
