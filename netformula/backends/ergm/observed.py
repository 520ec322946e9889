"""The statistics of a network as it was observed."""

from typing import Any

import pandas as pd

from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.multiple.group import is_several
from netformula.backends.ergm.statistic import names_of
from netformula.backends.ergm.terms import Context
from netformula.data.network import as_network
from netformula.errors import FormulaError, did_you_mean
from netformula.formula import Formula, Scope, parse


def data_of(formula: Formula, data: Any, scope: Scope) -> Any:
    """The data, or without them the caller's variable that the left side names."""
    if data is not None:
        return data
    if formula.label is None or formula.label not in scope.variables:
        unknown = f" There is no variable {formula.label!r}." if formula.label else ""
        raise FormulaError(
            "Give the network as the second argument, or name a variable that holds it on the "
            f"left side of the formula.{unknown}{did_you_mean(formula.label, scope)}"
        )
    return scope.variables[formula.label]


def statistics(formula: str, net: Any = None) -> pd.Series:
    """The formula's statistics on a network: R's ``summary(net ~ ...)``.

    As in R, unobserved dyads count as having no tie. Of a list of networks they are summed.
    """
    parsed, scope = parse(formula), Scope.of_caller()
    data = data_of(parsed, net, scope)
    if is_several(data):
        from netformula.backends.ergm.multiple.temporal import summed_statistics

        return summed_statistics(formula, data, scope)
    network = as_network(data)
    built = Context(network, scope, counts=True).build(parsed.terms)
    names = names_of(built)
    return pd.Series(Evaluator(built, network).values, index=names)
