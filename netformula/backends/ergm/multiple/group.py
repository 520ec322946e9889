"""Networks that share a model: checked, named, and described to linear models."""

from collections.abc import Iterator, Mapping, Sequence, ValuesView
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.multiple.variables import OwnVariables
from netformula.backends.ergm.terms.membership import (
    Member,
)
from netformula.data.network import Network, as_network
from netformula.errors import DataError, listing
from netformula.formula import Scope
from netformula.formula.values import vector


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
