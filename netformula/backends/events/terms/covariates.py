"""Terms of given values: for each pair of actors, and for each event."""

from typing import Any

import numpy as np
import pandas as pd

from ....data.events_covariates import PairMatrix, PairTable
from ....data.tables import require_complete
from ....errors import DataError, FormulaError, did_you_mean, listing
from ....formula import Attribute, Quoted, as_text, node_attribute
from ..candidates import Candidates
from ..risk_sets import AllPairs
from ..statistic import Cells, Level, Statistic, at_times, of_moment
from .attributes import indicators, require_known_in_time
from .context import EVENT_TERMS, Context


@EVENT_TERMS.term("tie", aliases=["dyad"], quoted=["variable"])
def tie(
    context: Context,
    variable: Quoted,
    attr_dyads: Any = None,
    scaling: Any = "none",
    *,
    default: Any = None,
    levels: Any = None,
) -> list[Statistic]:
    """A covariate of the pair. ``default`` is its value for pairs that a table does not list."""
    events = context.events
    given = variable.text if variable.text in events.covariates else variable.evaluate()
    name = given if isinstance(given, str) else variable.text
    if attr_dyads is not None or not isinstance(given, str):
        covariate = events.pair_covariate(given if attr_dyads is None else attr_dyads, name)
    elif name in events.covariates:
        covariate = events.covariates[name]
    else:
        raise FormulaError(
            f"There is no covariate {name!r}.{did_you_mean(name, events.covariates)} "
            f'Give it with the events: nf.Events(..., covariates={{"{name}": values}}).'
        )
    if isinstance(covariate, PairTable):
        columns = _from_table(context, covariate, name, default, levels)
    elif default is not None or levels is not None:
        raise FormulaError(f"{name} is a matrix of numbers, so it takes no default or levels.")
    else:
        columns = [(name, _from_matrix(covariate, events.roster.n_first))]
    return [context.scaled(statistic, f"tie_{label}", scaling) for label, statistic in columns]


def _from_matrix(covariate: PairMatrix, n_first: int) -> Statistic:
    def compute(at: Candidates) -> np.ndarray:
        return covariate.matrix[at.sender, at.receiver - n_first]

    return Statistic(Level.DYAD, compute, lambda timeline, moments: [], from_history=False)


def _from_table(
    context: Context, covariate: PairTable, name: str, default: Any, levels: Any
) -> list[tuple[str, Statistic]]:
    schedule, values, n = covariate.schedule, covariate.values, context.events.n_actors
    if default is None:
        _require_every_pair(context, covariate, name)
    elif isinstance(default, str) == (values.dtype.kind in "biuf") or np.ndim(default):
        raise FormulaError(f"default must be one value of the same kind as those of {name}.")
    # The last row stands for every pair that has no value yet.
    filler = values.iloc[:1] if default is None else pd.Series([default])
    table = pd.DataFrame({name: pd.concat([values, filler], ignore_index=True)})
    order = np.argsort(schedule.stamps, kind="stable")
    order = order[np.isfinite(schedule.stamps[order])]
    context.stamps.append(schedule.stamps[order])
    changes = at_times(
        schedule.stamps[order],
        lambda moment, which: [Cells(moment, *np.divmod(schedule.keys[order[which]], n))],
    )

    def statistic(by_row: np.ndarray) -> Statistic:
        def compute(at: Candidates) -> np.ndarray:
            now = at.timeline.as_of[at.moment]
            rows = schedule.rows(at.timeline.history.dyad_keys(at.sender, at.receiver), now)
            return by_row[np.where(schedule.stamps[rows] <= now, rows, -1)]

        return Statistic(Level.DYAD, compute, changes, from_history=False)

    return [(label, statistic(x)) for label, x in indicators(node_attribute(table, name), levels)]


def _require_every_pair(context: Context, covariate: PairTable, name: str) -> None:
    risk, schedule, ids = context.risk, covariate.schedule, context.events.ids
    cure = f'List every pair, or give the value of the others: tie("{name}", default=0).'
    if risk.n_pairs > 2 * len(schedule.keys) + 1000:
        raise DataError(
            f"The covariate {name!r} has {len(schedule.keys):,} rows for {risk.n_pairs:,} pairs. "
            f"{cure}"
        )
    if isinstance(risk, AllPairs):
        senders, receivers = risk.pairs()
        (sending, begins), (receiving, since) = map(risk.first_at_risk, (False, True))
        needed = np.maximum(
            begins[sending.searchsorted(senders)], since[receiving.searchsorted(receivers)]
        )
    else:
        (senders, receivers), needed = np.divmod(risk.spans.keys, len(ids)), risk.spans.entry

    def pairs(mask: np.ndarray) -> str:
        return listing(zip(ids[senders[mask]], ids[receivers[mask]], strict=True), 4)

    rows = schedule.rows(senders * len(ids) + receivers, -np.inf)
    if (rows < 0).any() and context.process != "sender":
        raise DataError(
            f"The covariate {name!r} has no value for the pairs {pairs(rows < 0)}. {cure}"
        )
    require_known_in_time(
        context, schedule.stamps[rows], needed, lambda late: f"{name!r}, {pairs(late)},"
    )


@EVENT_TERMS.term("event")
def event(
    context: Context, x: Any, variableName: Any = None, *, levels: Any = None
) -> list[Statistic]:
    """A column of the event table, the same for every pair. Text gives a column for each level."""
    attribute = _of_events(context, x)
    if variableName is not None:
        attribute = Attribute(as_text(variableName), attribute.values)

    def statistic(label: str, values: np.ndarray) -> Statistic:
        context.event_values[label] = values
        by_moment = of_moment(
            lambda at: values[at.timeline.row[at.moment] % len(values)], from_history=False
        )
        return by_moment.named(f"event_{label}")

    return [statistic(*column) for column in indicators(attribute, levels)]


def _of_events(context: Context, x: Any) -> Attribute:
    events = context.events
    if not isinstance(x, str | Quoted):
        raise FormulaError(
            'Name a column of the event table, as in event("weekend"), or give an expression of '
            "its columns, as in event(~ hour > 17). A separate vector would not follow the rows "
            "when they are put in order."
        )
    wanted = {x} if isinstance(x, str) else x.names()
    table = pd.DataFrame(
        {name: events.column(name) for name in events.column_names if name in wanted}
    )
    if isinstance(x, str) and x not in table:
        if events.types is not None and x in events.types.categories:
            return Attribute(x, np.asarray(events.types == x))
        raise FormulaError(
            f"The event table has no column {x!r}.{did_you_mean(x, events.column_names)}"
        )
    for name, column in table.items():
        require_complete(column, "event table")
        if column.dtype.kind in "mM":
            table[name] = events.clock.numbers(column, "event table")
    attribute = node_attribute(table.reset_index(drop=True), x, ids=events.row_labels)
    if not len(attribute.values):
        raise FormulaError(f"{x} uses no column of the event table.")
    return attribute
