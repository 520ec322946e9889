"""Design-based estimates, which weight what was observed by its chance of being observed."""

from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.observed import data_of
from netformula.backends.ergm.terms import Context
from netformula.data.network import as_network
from netformula.errors import DataError, did_you_mean, listing, require_choice
from netformula.formula import Scope, parse
from netformula.sampling.designs import LinkTracing
from netformula.sampling.inclusion import Inclusion, Units
from netformula.sampling.units import Blank, dependent_units, tie_units


def estimate(
    formula: str, sample: Any, design: LinkTracing, *, per: str | None = None
) -> pd.DataFrame:
    """Horvitz-Thompson estimates of the whole network's statistics, with standard errors.

    They are totals, or means ``per="node"`` or ``per="dyad"``. The terms may be dyad-independent,
    or count degrees, stars, mutual pairs or triangles. A standard error is the root of an unbiased
    estimate of the variance, and is NaN where the design allows none or it comes out negative.
    """
    require_choice("per", per, [None, "node", "dyad"])
    parsed, scope = parse(formula), Scope.of_caller()
    network = as_network(data_of(parsed, sample, scope))
    inclusion, context = Inclusion(network, design), Context(network, scope, counts=True)
    tables = []
    for term in parsed.terms:
        for statistic in context.build([term]):
            blank = Blank(statistic, network)
            if statistic.dyadic:
                units = tie_units(blank, inclusion)
            else:
                units = dependent_units(term.name, blank, inclusion)
            tables.append(_table(inclusion, units, statistic.names, blank.values))
    return pd.concat(tables) / {None: 1, "node": network.n_nodes, "dyad": network.n_dyads}[per]


def estimate_attributes(
    columns: str | list[str], sample: Any, design: LinkTracing, *, per: str | None = None
) -> pd.DataFrame:
    """Like `estimate`, for node attributes that need be known only for the respondents.

    A number gives its total, and anything else a count of each level. With ``per="node"`` these
    are the mean and the shares.
    """
    require_choice("per", per, [None, "node"])
    network = as_network(sample)
    inclusion = Inclusion(network, design)
    answers = network.nodes[inclusion.respondents]
    names: list[Any] = (
        list(dict.fromkeys(columns)) if isinstance(columns, list | tuple) else [columns]
    )
    for name in names or [None]:
        if not isinstance(name, str) or name not in answers:
            raise DataError(f"The nodes have no attribute {name!r}.{did_you_mean(name, answers)}")
        if (lacking := answers[name].isna()).any():
            raise DataError(
                f"The respondents {listing(answers[network.node_id][lacking])} have no {name!r}. "
                "Fill it in, or give the gaps a level of their own."
            )
    values = pd.concat([pd.get_dummies(answers[[name]], prefix_sep=".") for name in names], axis=1)
    units = Units(np.flatnonzero(inclusion.respondents)[:, None], values.to_numpy(float))
    return _table(inclusion, units, values.columns) / (network.n_nodes if per else 1)


def inclusion_probabilities(sample: Any, design: LinkTracing) -> pd.Series:
    """Each node's chance of being a respondent, by id; NaN where the sample does not show it."""
    network = as_network(sample)
    return pd.Series(Inclusion(network, design).probabilities(), network.ids, name="probability")


def _table(
    inclusion: Inclusion, units: Units, names: Any, constant: np.ndarray | float = 0.0
) -> pd.DataFrame:
    total, variance = inclusion.total(units)
    rounding = 1e-10 * np.abs(units.values).sum(axis=0) ** 2 / max(len(units.values), 1)
    se = np.sqrt(np.where(variance < -rounding, np.nan, np.maximum(variance, 0)))
    return pd.DataFrame({"estimate": constant + total, "se": se}, pd.Index(names))
