"""Terms of the actors' attributes, which may change over time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....data.columns import PLAIN
from ....data.tables import quoted
from ....errors import DataError, FormulaError
from ....formula import Attribute, as_text, node_attribute, node_numbers
from ..candidates import Candidates
from ..statistic import Level, Statistic, actor_at, at_times, constant, of_actor, transformed
from .context import EVENT_TERMS, WITH_ROLES, Context

ENDS = (Level.SENDER, Level.RECEIVER)


def indicators(attribute: Attribute, levels: Any = None) -> list[tuple[str, np.ndarray]]:
    """Numbers as they are; text, or anything with ``levels``, as a column for each level."""
    is_text = isinstance(attribute.values, pd.Categorical) or attribute.values.dtype == object
    if not is_text and levels is None:
        if np.isinf(values := attribute.values.astype(float)).any():
            raise DataError(f"{attribute.name} has infinite values. Replace them.")
        return [(attribute.name, values)]
    if levels is None and attribute.values.dtype == object:
        _refuse_spoilt_numbers(attribute)
    if levels is None and len(attribute.levels) == 1:
        raise FormulaError(f"{attribute.name} has only the one level {attribute.levels[0]!r}.")
    kept = attribute.levels[1:] if levels is None else attribute.select(levels)
    if len(kept) > 500:
        raise FormulaError(
            f"{attribute.name} has {len(kept):,} levels, and the limit is 500. Merge some."
        )
    codes = attribute.codes(kept)
    return [
        (f"{attribute.name}.{as_text(level)}", 1.0 * (codes == k)) for k, level in enumerate(kept)
    ]


def _refuse_spoilt_numbers(attribute: Attribute) -> None:
    """One bad cell makes pandas read a column as text, which would give a column per number."""
    levels = attribute.levels
    odd = [level for level in levels if not (str(level).isascii() and PLAIN.fullmatch(str(level)))]
    if odd and len(levels) >= 4 * len(odd):
        raise DataError(
            f"{attribute.name} holds numbers, but also {quoted(odd)}. Correct those cells. If it "
            "is meant as a set of labels, use .astype('category')."
        )


def require_known_in_time(
    context: Context, stamped: np.ndarray, needed: np.ndarray, who: Callable[[np.ndarray], str]
) -> None:
    if (late := stamped > np.maximum(needed, context.begins)).any():
        raise DataError(
            f"The first values for {who(late)} are dated after they are first at risk. Date them "
            "earlier, or say when they enter with a column 'entry'."
        )


class Reading:
    """The rows of the actor table that a term reads: those of the actors at risk at its ends."""

    def __init__(self, context: Context, attr_actors: Any, *ends: Level) -> None:
        if attr_actors is not None:
            raise FormulaError(
                "Give the attributes once, with the events: nf.Events(..., actors=)."
            )
        self.context, roster = context, context.events.roster
        firsts = [context.risk.first_at_risk(end == Level.RECEIVER) for end in ends]
        actors, needed = map(np.concatenate, zip(*firsts, strict=True))
        schedule = roster.schedule
        stamped = schedule.stamps[schedule.rows(actors, -np.inf)]
        require_known_in_time(
            context, stamped, needed, lambda late: quoted(roster.ids[actors[late]].unique())
        )
        self.rows = np.flatnonzero(np.isin(schedule.keys, actors))
        self.ids = roster.ids[schedule.keys]
        self.table = roster.attributes.assign(**{str(context.events.actor_id): self.ids})

    def attribute(self, variable: Any) -> Attribute:
        return node_attribute(self.table, variable, self.rows, ids=self.ids)

    def numbers(self, variable: Any) -> list[Attribute]:
        hint = "For text, use same(), send() or receive()."
        return node_numbers(self.table, variable, self.rows, ids=self.ids, hint=hint)

    def statistic(self, level: Level, values: np.ndarray) -> Statistic:
        schedule = self.context.events.roster.schedule
        by_row = np.full(len(schedule.keys), values[0], float)
        by_row[self.rows] = values
        stamps, actors = schedule.replacements()
        differs = (
            by_row[schedule.rows(actors, stamps)]
            != by_row[schedule.rows(actors, np.nextafter(stamps, -np.inf))]
        )
        stamps, actors = stamps[differs], actors[differs]
        self.context.stamps.append(stamps)
        fixed = by_row[schedule.rows(np.arange(self.context.events.n_actors), -np.inf)]

        def compute(at: Candidates) -> np.ndarray:
            if not len(stamps):
                return fixed[actor_at(level, at)]
            return by_row[schedule.rows(actor_at(level, at), at.timeline.as_of[at.moment])]

        changes = at_times(stamps, lambda moment, which: [of_actor(level, moment, actors[which])])
        return Statistic(level, compute, changes, from_history=False)

    def of_both(self, values: np.ndarray) -> list[Statistic]:
        return [self.statistic(end, values) for end in ENDS]


def _register_one_end(name: str, end: Level, meaning: str) -> None:
    @EVENT_TERMS.term(name, kinds=WITH_ROLES, meaning=meaning, instead="average")
    def term(
        context: Context,
        variable: Any,
        attr_actors: Any = None,
        scaling: Any = "none",
        *,
        levels: Any = None,
    ) -> list[Statistic]:
        reading = Reading(context, attr_actors, end)
        return [
            context.scaled(reading.statistic(end, values), f"{name}_{label}", scaling)
            for label, values in indicators(reading.attribute(variable), levels)
        ]


_FACTOR = "Text gives a column for each level but the first."
_register_one_end("send", Level.SENDER, f"The sender's attribute. {_FACTOR}")
_register_one_end("receive", Level.RECEIVER, f"The receiver's attribute. {_FACTOR}")


@EVENT_TERMS.term("same")
def same(
    context: Context, variable: Any, attr_actors: Any = None, scaling: Any = "none"
) -> list[Statistic]:
    """1 if the two actors have the same value."""
    reading = Reading(context, attr_actors, *ENDS)
    attribute = reading.attribute(variable)
    equal = transformed(np.equal, *reading.of_both(attribute.codes()))
    return [context.scaled(equal, f"same_{attribute.name}", scaling)]


@EVENT_TERMS.term("average")
def average(
    context: Context,
    variable: Any,
    attr_actors: Any = None,
    scaling: Any = "none",
    *,
    levels: Any = None,
) -> list[Statistic]:
    """The mean of the two actors' values. Text gives a column for each level but the first."""
    reading = Reading(context, attr_actors, *ENDS)
    return [
        context.scaled(Statistic.__add__(*reading.of_both(values / 2)), f"average_{label}", scaling)
        for label, values in indicators(reading.attribute(variable), levels)
    ]


def _compared(
    context: Context,
    name: str,
    combine: Callable[..., Statistic],
    variable: Any,
    attr_actors: Any,
    scaling: Any,
) -> list[Statistic]:
    reading = Reading(context, attr_actors, *ENDS)
    return [
        context.scaled(
            combine(*reading.of_both(attribute.values)), f"{name}_{attribute.name}", scaling
        )
        for attribute in reading.numbers(variable)
    ]


@EVENT_TERMS.term("difference")
def difference(
    context: Context,
    variable: Any,
    attr_actors: Any = None,
    scaling: Any = "none",
    absolute: bool = True,
) -> list[Statistic]:
    """The absolute difference of the two values, or else the sender's less the receiver's."""
    if not absolute and not context.events.directed:
        raise FormulaError("Undirected events have no sender, so the difference must be absolute.")

    def combine(sender: Statistic, receiver: Statistic) -> Statistic:
        signed = sender + receiver * constant(-1)
        return transformed(np.abs, signed) if absolute else signed

    return _compared(context, "difference", combine, variable, attr_actors, scaling)


def _register_extreme(name: str, function: np.ufunc, meaning: str) -> None:
    @EVENT_TERMS.term(name, meaning=meaning)
    def term(
        context: Context, variable: Any, attr_actors: Any = None, scaling: Any = "none"
    ) -> list[Statistic]:
        return _compared(
            context, name, partial(transformed, function), variable, attr_actors, scaling
        )


_register_extreme("minimum", np.minimum, "The smaller of the two actors' values.")
_register_extreme("maximum", np.maximum, "The larger of the two actors' values.")
