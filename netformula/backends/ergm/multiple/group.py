"""Networks that share a model, and building its terms on each with the levels of all."""

from collections.abc import Callable, Iterator, Mapping, Sequence, ValuesView
from numbers import Number
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from netformula.backends.ergm.multiple.predictors import Predictors
from netformula.backends.ergm.multiple.variables import OwnVariables
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.terms.membership import (
    Member,
    MemberContext,
    NeedsEarlierWaves,
    Reading,
)
from netformula.data.ids import look_alikes
from netformula.data.network import Network, as_network
from netformula.errors import DataError, FormulaError, NetformulaError, listing
from netformula.formula import Attribute, Scope
from netformula.formula.values import vector

Built = TypeVar("Built")

# Where a formula has these, how common a level is matters as well as whether it occurs.
_BY_FREQUENCY = ("LARGEST", "SMALLEST", ".attr")


def is_several(data: object) -> bool:
    """Whether the data are a collection of networks rather than one."""
    return isinstance(data, list | tuple | Mapping | pd.Series | ValuesView | Iterator)


def titled(noun: str, name: Any, place: int) -> str:
    """How a message names a network: by its key, or counting from 1."""
    return f"{noun} {place + 1}" if name is None else f"{noun} {name!r}"


def checked_networks(data: Any, noun: str) -> tuple[list[Network], list[Any] | None]:
    """Networks of one kind, and their keys if they came with any."""
    data = list(data) if isinstance(data, ValuesView | Iterator) else data
    if not is_several(data) or not len(data):
        raise DataError(f"Expected a list or a dict of networks, not {data!r:.80}.")
    names = None if isinstance(data, list | tuple) else list(data.keys())
    if names is not None and len(set(names)) < len(names):
        raise DataError(f"Each {noun.lower()} needs a name of its own.")
    networks, kinds = [], dict[str, list[str]]()
    for place, (name, item) in enumerate(
        ((None, item) for item in data) if names is None else data.items()
    ):
        label = titled(noun, name, place)
        try:
            networks.append(_with_graph_attributes(as_network(item), item))
        except DataError as error:
            raise DataError(f"{label}: {error}") from None
        kinds.setdefault(networks[-1].kind, []).append(label[0].lower() + label[1:])
    if len(kinds) > 1:
        found = "; ".join(f"{kind}: {listing(labels, 5)}" for kind, labels in kinds.items())
        raise DataError(
            f"One model needs networks of one kind, but these differ in direction or modes "
            f"({found}). Build them all with the same directed= and bipartite=."
        )
    return networks, names


def _with_graph_attributes(network: Network, source: Any) -> Network:
    """What a networkx graph says of itself becomes an attribute that all its nodes share."""
    own = getattr(source, "graph", {})
    scalars = {k: v for k, v in own.items() if isinstance(k, str) and isinstance(v, str | Number)}
    added = {k: [v] * network.n_nodes for k, v in scalars.items() if k not in network.nodes}
    return network.with_nodes(**added) if added else network


class Group:
    """The ``members`` of a model, which stand for some or all of the ``given`` networks."""

    noun = "Network"

    def __init__(self, data: Any) -> None:
        self.given, self.names = checked_networks(data, self.noun)
        self.members = [Member(net, self.label(k), k) for k, net in enumerate(self.given)]

    @property
    def data(self) -> list[Network] | dict[Any, Network]:
        return self.given if self.names is None else dict(zip(self.names, self.given, strict=True))

    @property
    def keys(self) -> list[Any]:
        """The members' names, or their places from 0 in the list that was given."""
        return [m.place if self.names is None else self.names[m.place] for m in self.members]

    def label(self, place: int) -> str:
        return titled(self.noun, self.names and self.names[place], place)

    def columns(self, members: Sequence[Member]) -> dict[str, Any]:
        """What a linear model may read of the networks, besides their attributes."""
        places = np.array([member.place for member in members])
        names = (
            places + 1 if self.names is None else np.take(vector(self.names), places, mode="clip")
        )
        sizes = np.array([member.network.n_nodes for member in members])
        return {"n": sizes, ".NetworkID": places + 1, ".NetworkName": names}

    def notes(self) -> list[str]:
        """Lines for a summary."""
        return []

    def look_further_back(self) -> bool:
        """Give the members one more wave of history, if there is one to spare."""
        return False

    def own_variables(self, scope: Scope, member: Member) -> Mapping[str, Any]:
        return OwnVariables(scope, member, self.given, self.names, in_order_of=None)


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
    ours, theirs = ([n for s in p.statistics for n in s.coefficient_names] for p in (first, other))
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
