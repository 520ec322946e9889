"""Build a model's terms on each of several networks, with the levels of all."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from netformula.backends.ergm.multiple.group import Group
from netformula.backends.ergm.multiple.predictors import Predictors
from netformula.backends.ergm.operators.inner import coefficient_names
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.terms.membership import (
    Member,
    MemberContext,
    NeedsEarlierWaves,
    Reading,
)
from netformula.data.ids import look_alikes
from netformula.errors import DataError, FormulaError, NetformulaError, listing
from netformula.formula import Attribute, Scope
from netformula.formula.values import vector

Built = TypeVar("Built")

# Where a formula has these, how common a level is matters as well as whether it occurs.
_BY_FREQUENCY = ("LARGEST", "SMALLEST", ".attr")


class Builder:
    """Builds terms on a group's members. It keeps the levels and the linear models it found."""

    def __init__(self, group: Group, scope: Scope, counts: bool = False) -> None:
        self.group, self.scope, self.counts = group, scope, counts
        self.predictors = self.predictors_of(group.members)
        self.pooled: dict[Reading, Attribute] = {}
        self.notes: list[str] = []

    def predictors_of(self, members: Sequence[Member]) -> Predictors:
        group = self.group
        return Predictors(
            members, group.columns(members), self.scope, group.names, len(group.given)
        )

    def context(self, member: Member, predictors: Predictors | None = None) -> MemberContext:
        return MemberContext(
            member.network,
            Scope(self.group.own_variables(self.scope, member)),
            counts=self.counts,
            member=member,
            predictors=predictors or self.predictors,
            pooled=self.pooled,
        )

    def each(self, build: Callable[[MemberContext], Built], text: str) -> list[Built]:
        """``build`` on every member. ``text`` is all that it reads: formula and constraints.

        The levels are not known until every network has been read, so those that lacked some are
        built again. A failure may be for want of a level, and counts only once they are settled.
        """
        members, always = self.group.members, any(word in text for word in _BY_FREQUENCY)
        contexts: dict[int, MemberContext] = {}
        outcomes: dict[int, Any] = {}
        stale = list(range(len(members)))
        while stale:
            for k in stale:
                contexts[k] = self.context(members[k])
                try:
                    outcomes[k] = build(contexts[k])
                except NeedsEarlierWaves:
                    raise
                except NetformulaError as error:
                    outcomes[k] = error
            before, self.pooled = self.pooled, _pool(members, list(contexts.values()))
            changed = {
                reading
                for reading, now in self.pooled.items()
                if reading not in before or not _same(before[reading], now)
            }
            stale = [
                k
                for k, context in contexts.items()
                for view in [context.pooled]
                if any(
                    always or (view.get(r) or context.readings[r]).levels != self.pooled[r].levels
                    for r in changed.intersection(context.readings)
                )
            ]
        _raise_failures(members, list(outcomes.values()))
        self.notes += dict.fromkeys(note for each in contexts.values() for note in each.notes)
        return list(outcomes.values())


def build_with_history(
    group: Group,
    scope: Scope,
    build: Callable[[MemberContext], Built],
    text: str,
    counts: bool = False,
) -> tuple[Builder, list[Built]]:
    """`Builder.each`, after making history of as many waves as the terms look back."""
    while True:
        builder = Builder(group, scope, counts)
        try:
            return builder, builder.each(build, text)
        except NeedsEarlierWaves as error:
            if not group.look_further_back():
                raise FormulaError(str(error)) from None


def require_same_coefficients(first: Part, other: Part, first_label: str, label: str) -> None:
    ours, theirs = coefficient_names(first.statistics), coefficient_names(other.statistics)
    if ours != theirs:
        odd = [name for name in ours + theirs if (name in ours) != (name in theirs)]
        raise FormulaError(
            f"{first_label} and {label} do not give the same statistics: they differ in "
            f"{listing(odd, most=4) or 'their order'}. Name the levels or values in the term, so "
            "that they do not depend on the network."
        )


def _same(first: Attribute, second: Attribute) -> bool:
    return np.array_equal(vector(first.values), vector(second.values))


def _pool(members: Sequence[Member], contexts: list[MemberContext]) -> dict[Reading, Attribute]:
    found: dict[Reading, dict[str, Attribute]] = {}
    for member, context in zip(members, contexts, strict=True):
        for reading, attribute in context.readings.items():
            found.setdefault(reading, {})[member.label] = attribute
    return {reading: _joined(reading[1], by_label) for reading, by_label in found.items()}


def _joined(name: str, attributes: dict[str, Attribute]) -> Attribute:
    """One attribute over all the networks."""
    arrays = {label: vector(attribute.values) for label, attribute in attributes.items()}
    by_type = {_type_of(array): label for label, array in reversed(arrays.items()) if len(array)}
    if len(by_type) > 1:
        raise DataError(
            f"The attribute {name} holds "
            + " and ".join(f"{kind} in {label}" for kind, label in by_type.items())
            + ". Code it the same way in all."
        )
    values = np.concatenate([array for array in arrays.values() if len(array)] or [np.empty(0)])
    orders = [
        list(attribute.values.categories)
        for attribute in attributes.values()
        if isinstance(attribute.values, pd.Categorical)
    ]
    fullest, joined = max(orders, key=len, default=[]), Attribute(name, values)
    if orders and set(fullest) >= set(joined.levels):
        return Attribute(name, pd.Categorical(values, fullest))
    if values.dtype == object and (alike := look_alikes(joined.levels)):
        places = (
            f"{level!r} in {next(k for k, array in arrays.items() if level in array)}"
            for level in alike[0]
        )
        raise DataError(
            f"The attribute {name} has levels that differ only in case or spaces: "
            f"{listing(places)}. Spell them one way, or if they really differ make the column a "
            "categorical with the same categories everywhere."
        )
    return joined


def _type_of(values: np.ndarray) -> str:
    return {"O": "text", "b": "True or False"}.get(values.dtype.kind, "numbers")


def _raise_failures(members: Sequence[Member], outcomes: list[Any]) -> None:
    failed = {
        member.label: outcome
        for member, outcome in zip(members, outcomes, strict=True)
        if isinstance(outcome, NetformulaError)
    }
    if not failed:
        return
    label, error = next(iter(failed.items()))
    alike = [other for other in failed if str(failed[other]) == str(error)]
    if len(alike) == len(members) > 1:
        raise error
    raise type(error)(f"{listing(alike, most=5)}: {error}") from error.__cause__
