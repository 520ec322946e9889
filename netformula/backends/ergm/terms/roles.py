"""The end of a tie that a family of terms looks at: either, the sender, the receiver or a mode."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netformula.backends.ergm.terms.arguments import chosen_levels
from netformula.backends.ergm.terms.context import Context
from netformula.data.network import Network

UNDIRECTED = ("undirected", "bipartite")
DIRECTED = ("directed",)
TWO_MODE = ("bipartite",)


@dataclass(frozen=True)
class Role:
    """A tie's tail is its sender, or its node of the first mode."""

    prefix: str
    kinds: tuple[str, ...]
    tail: bool
    head: bool
    nodes: str  # in words, for the term index
    degree: str

    def rows(self, network: Network) -> slice:
        """The nodes that can have the role."""
        if self.kinds != TWO_MODE:
            return slice(0, network.n_nodes)
        return slice(0, network.n_first) if self.tail else slice(network.n_first, network.n_nodes)

    def count(self, network: Network) -> int:
        rows = self.rows(network)
        return rows.stop - rows.start

    def most_ties(self, network: Network) -> int:
        return self.other.count(network) - (self.kinds != TWO_MODE)

    @property
    def other(self) -> "Role":
        """The role at the tie's other end."""
        return {"o": RECEIVER, "i": SENDER, "b1": SECOND, "b2": FIRST}.get(self.prefix, self)

    def spread(self, network: Network, values: Any, elsewhere: float) -> np.ndarray:
        """A value for every node, from those of the nodes that can have the role."""
        everyone = np.full(network.n_nodes, elsewhere)
        everyone[self.rows(network)] = values
        return everyone

    def classes(self, context: Context, attr: Any, levels: Any = None) -> "Classes":
        """The role's nodes by the chosen levels of an attribute, or without one as one class."""
        network = context.network
        if attr is None:
            return Classes("", [""], self.spread(network, 0, -1))
        attribute = context.attribute(attr, self.rows(network))
        labels, codes = chosen_levels(attribute, levels)
        return Classes(attribute.name, labels, self.spread(network, codes, -1))


@dataclass(frozen=True)
class Classes:
    name: str
    labels: list[str]
    codes: np.ndarray  # for every node; -1 where it is in no class

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.labels))

    def merged(self) -> "Classes":
        return Classes(self.name, [""], np.minimum(self.codes, 0))

    def only(self, place: int) -> "Classes":
        return Classes(self.name, [self.labels[place]], np.where(self.codes == place, 0, -1))

    def named(self, stem: str) -> list[str]:
        """``stem.attribute.level`` for each class, less the parts that it lacks."""
        return [".".join(filter(None, [stem, self.name, label])) for label in self.labels]


EITHER = Role("", UNDIRECTED, True, True, "nodes", "degree")
SENDER = Role("o", DIRECTED, True, False, "senders", "out-degree")
RECEIVER = Role("i", DIRECTED, False, True, "receivers", "in-degree")
FIRST = Role("b1", TWO_MODE, True, False, "first-mode nodes", "degree")
SECOND = Role("b2", TWO_MODE, False, True, "second-mode nodes", "degree")
ROLES = (EITHER, SENDER, RECEIVER, FIRST, SECOND)


def node_term(role: Role, stem: str) -> tuple[str, dict[str, Any]]:
    """The name of a term such as nodecov, nodeocov or b1cov, and the networks that it takes."""
    name = f"{role.prefix}{stem}" if role.kinds == TWO_MODE else f"node{role.prefix}{stem}"
    if role is EITHER:
        return name, {}
    return name, {"kinds": role.kinds, "instead": f"node{stem}"}
