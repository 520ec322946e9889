"""The network that models are fitted to."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from netformula.data import graphs, nonresponse
from netformula.data.adjacency import adjacency_parts
from netformula.data.columns import AmbiguousLevelsError
from netformula.data.covariates import Matrix, align_matrix, in_node_order, ties_as_matrix
from netformula.data.dyads import dyad_keys
from netformula.data.edges import EdgeRules, edge_parts
from netformula.data.ids import locate
from netformula.data.nodes import with_attributes
from netformula.data.parts import Parts, checked_parts
from netformula.data.tables import quoted
from netformula.errors import DataError

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

    from netformula.reports import Report


class Network:
    """A binary network with node attributes, dyadic covariates and perhaps unobserved dyads.

    Build one with `from_edges`, `from_adjacency` or `from_networkx`. It never changes: the
    ``with_...`` methods return a new one.
    """

    def __init__(self, parts: Parts, covariates: Mapping[str, Matrix] | None = None) -> None:
        self._parts = parts
        self._covariates = dict(covariates or {})

    @classmethod
    def from_edges(
        cls,
        edges: pd.DataFrame,
        nodes: pd.DataFrame | None = None,
        *,
        directed: bool,
        source: Hashable = "source",
        target: Hashable = "target",
        node_id: Hashable = "id",
        bipartite: int | str | None = None,
        missing: pd.DataFrame | None = None,
        covariates: Mapping[str, Any] | None = None,
        repeated: str = "error",
        loops: str = "error",
        weight: Hashable = None,
    ) -> Network:
        """A network from a table with a row for each tie.

        ``nodes`` fixes the order and brings attributes and isolates; without it the ids are
        sorted. ``bipartite`` is the number of leading nodes in the first mode, the name of a
        two-valued column, or True if the sources are one mode and the targets the other.
        ``missing`` lists unobserved dyads in the same two columns as ``edges``.

        ``repeated="merge"`` counts repeated rows once, and ``loops="drop"`` leaves out ties from
        a node to itself. ``weight`` names a column in which 0 means no tie and a gap means
        unobserved; ``weight=False`` says that every row is a tie, whatever else it holds.
        """
        rules = EdgeRules(source, target, repeated, loops, weight)
        parts, order = edge_parts(edges, nodes, node_id, directed, bipartite, missing, rules)
        return cls(parts)._with_covariates(covariates, order)

    @classmethod
    def from_adjacency(
        cls,
        matrix: Any,
        nodes: pd.DataFrame | None = None,
        *,
        directed: bool,
        bipartite: bool = False,
        node_id: Hashable = "id",
        covariates: Mapping[str, Any] | None = None,
        loops: str = "error",
    ) -> Network:
        """A network from an array, sparse matrix or DataFrame of 0, 1 and NaN (unobserved).

        With ``bipartite=True`` the rows are the first mode and the columns the second.
        """
        parts, order = adjacency_parts(matrix, nodes, node_id, directed, bipartite, loops)
        return cls(parts)._with_covariates(covariates, order)

    @classmethod
    def from_networkx(cls, graph: nx.Graph, **options: Any) -> Network:
        """A network from a networkx graph: two-mode if its nodes have ``bipartite`` set.

        The options are those of `from_edges`, such as ``loops`` and ``covariates``, and
        ``categorical``: a list of attributes whose levels are to be taken as they are.
        """
        return from_arguments(graphs.networkx_arguments(graph), **options)

    @classmethod
    def from_igraph(cls, graph: Any, **options: Any) -> Network:
        """A network from an igraph graph: two-mode if its vertices have a Boolean ``type``."""
        return from_arguments(graphs.igraph_arguments(graph), **options)

    @property
    def ids(self) -> pd.Index:
        """The nodes' ids, in order."""
        return self._parts.ids

    @property
    def ties(self) -> np.ndarray:
        """The observed ties as sorted pairs of node positions; tail < head unless directed."""
        return self._parts.ties

    @property
    def unobserved(self) -> np.ndarray:
        """The dyads whose state is unknown, in the same form as `ties`."""
        return self._parts.unobserved

    @property
    def directed(self) -> bool:
        return self._parts.directed

    @property
    def n_first(self) -> int:
        """The size of the first mode, whose nodes lead; 0 if there is only one mode."""
        return self._parts.n_first

    @property
    def kind(self) -> str:
        """One of "undirected", "directed" and "bipartite"."""
        return "bipartite" if self.n_first else "directed" if self.directed else "undirected"

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        return len(self.ties)

    @property
    def n_dyads(self) -> int:
        """How many ties there could be, observed or not."""
        n = self.n_nodes
        if self.n_first:
            return self.n_first * (n - self.n_first)
        return n * (n - 1) // (1 if self.directed else 2)

    @property
    def node_id(self) -> Hashable:
        """The name of the column of `nodes` that holds the ids."""
        return self._parts.node_id

    @property
    def nodes(self) -> pd.DataFrame:
        """The ids and attributes, with a row for each node position."""
        return self._nodes.copy()

    @cached_property
    def _nodes(self) -> pd.DataFrame:
        table = self._parts.attributes.copy()
        table.insert(0, self.node_id, self.ids)
        return table

    @property
    def edges(self) -> pd.DataFrame:
        """The observed ties by id, with any other columns that they came with."""
        return self._by_id(self.ties).join(self._parts.edge_attributes)

    @property
    def missing(self) -> pd.DataFrame:
        """The unobserved dyads by id."""
        return self._by_id(self.unobserved)

    @property
    def covariates(self) -> Mapping[str, Matrix]:
        """The dyadic covariates by name, each n x n in the order of the nodes."""
        return MappingProxyType(self._covariates)

    def positions(self, ids: Any) -> np.ndarray:
        """The positions of the nodes with these ids."""
        several = isinstance(ids, Iterable) and not isinstance(ids, str)
        return locate(ids if several else [ids], self.ids, "list of nodes")

    def adjacency(self, attribute: str | None = None) -> sparse.csr_array:
        """The sparse n x n matrix of observed ties: ones, or a numeric column of `edges`."""
        return self._parts.adjacency(attribute)

    def align(self, x: Any, name: str, attribute: str | None = None) -> Matrix:
        """A dyadic covariate in the order of the nodes; sparse if it was sparse or a network.

        ``attribute`` takes a network's values from a column of its edges.
        """
        return align_covariate(x, self.ids, self.n_first, name, attribute)

    def with_ties(
        self, ties: ArrayLike, unobserved: ArrayLike | None = None, directed: bool | None = None
    ) -> Network:
        """The same nodes and covariates with other ties: unchecked pairs of positions."""
        return Network(self._parts.with_ties(ties, unobserved, directed), self._covariates)

    def with_nodes(self, table: pd.DataFrame | None = None, /, **columns: Any) -> Network:
        """The same network with node attributes added or replaced.

        A table is matched by its id column, and a dict or Series by its keys. Anything else is in
        the order of the nodes.
        """
        attributes = with_attributes(self._parts, table, columns)
        return Network(self._parts._replace(attributes=attributes), self._covariates)

    def with_covariates(self, covariates: Mapping[str, Any]) -> Network:
        """The same network with dyadic covariates added or replaced."""
        return self._with_covariates(covariates, np.arange(self.n_nodes))

    def with_nonrespondents(self, ids: Any, partners_report: bool = False) -> Network:
        """The same network, with what these nodes would report unobserved.

        That is their outgoing dyads or, without direction, all their dyads. If one end's report
        settles an undirected dyad, pass ``partners_report=True``: then only those between two
        non-respondents are lost. The node attribute ``respondent`` becomes False for these nodes.
        """
        silent = nonresponse.silent_nodes(self, ids)
        lost = nonresponse.lost_dyads(self, silent, partners_report)
        return self.with_unobserved(lost).with_nodes(respondent=~silent)

    def with_unobserved(self, dyads: np.ndarray) -> Network:
        """The same network with more dyads unobserved: unchecked pairs of positions."""
        return Network(self._parts.hiding(dyads), self._covariates)

    def respondents(self) -> np.ndarray | None:
        """The node attribute ``respondent``, or None if there is none."""
        return nonresponse.respondents(self._parts.attributes)

    def subnetwork(self, positions: ArrayLike) -> Network:
        """The network among some nodes, given by position or by a mask. Their order is kept."""
        return self._take(self._parts.chosen(positions))

    def _take(self, kept: np.ndarray) -> Network:
        """The network among distinct positions in the order given, the first mode's leading."""
        covariates = {name: x[kept][:, kept] for name, x in self._covariates.items()}
        return Network(self._parts.taking(kept)).with_covariates(covariates)

    def to_networkx(self) -> nx.Graph:
        """A networkx graph. Unobserved dyads and covariates travel in ``graph.graph``."""
        return graphs.to_networkx(self)

    def plot(
        self,
        color: Any = None,
        size: Any = None,
        labels: Any = None,
        positions: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the network.

        ``color``, ``size`` and ``labels`` each name a node attribute or give a value for each
        node. ``labels`` may also be True for the ids or False; by default small networks show
        them. ``positions`` takes a `layout`, so that several networks can share one.
        """
        from netformula.data.display import plot_network

        return plot_network(self, color, size, labels, positions, ax)

    def layout(self) -> dict[Hashable, np.ndarray]:
        """Where `plot` puts each node, by id, in the form that networkx's layouts have."""
        from netformula.data.layout import layout

        return dict(zip(self.ids.tolist(), layout(self.adjacency()), strict=True))

    def summary(self) -> Report:
        """The network's size and density, and its attributes' values."""
        from netformula.data.display import describe_network

        return describe_network(self)

    def _repr_html_(self) -> str:
        return self.summary().to_html()

    def to_state(self) -> dict[str, Any]:
        return self._parts._asdict() | {"covariates": self._covariates}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Network:
        return cls(checked_parts(state)).with_covariates(state["covariates"])

    def __eq__(self, other: object) -> bool:
        """Whether two networks have the same nodes in the same order, ties and unobserved dyads."""
        return (
            isinstance(other, Network)
            and (self.directed, self.n_first) == (other.directed, other.n_first)
            and self.ids.equals(other.ids)
            and np.array_equal(self.ties, other.ties)
            and np.array_equal(self.unobserved, other.unobserved)
        )

    def __hash__(self) -> int:
        return hash((self.kind, self.n_nodes, dyad_keys(self.ties, self.n_nodes).tobytes()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickling forgets that an array was read-only.
        vars(self).update(state)
        for array in (self.ties, self.unobserved, *self._covariates.values()):
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def __repr__(self) -> str:
        facts = [self.kind, f"{self.n_nodes:,} nodes", f"{self.n_edges:,} edges"]
        if len(self.unobserved):
            facts.append(f"{len(self.unobserved):,} unobserved dyads")
        lists = {"attributes": list(self._parts.attributes), "covariates": list(self._covariates)}
        names = "".join(f"; {title} {quoted(items)}" for title, items in lists.items() if items)
        return f"<Network: {', '.join(facts)}{names}>"

    def _by_id(self, dyads: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"source": self.ids[dyads[:, 0]], "target": self.ids[dyads[:, 1]]})

    def _with_covariates(self, covariates: Any, order: np.ndarray | None) -> Network:
        """``order`` is each node's row in the user's node table, or None if there was none."""
        if covariates is None:
            return self
        if not isinstance(covariates, Mapping) or not all(isinstance(k, str) for k in covariates):
            raise DataError('covariates must map names to matrices, as in {"distance": matrix}.')
        aligned = {}
        for name, x in covariates.items():
            if not isinstance(x, pd.DataFrame) and not is_network(x):
                x = in_node_order(x, order, name)
            aligned[name] = self.align(x, name)
        return Network(self._parts, self._covariates | aligned)


def from_arguments(arguments: dict[str, Any], **options: Any) -> Network:
    """`Network.from_edges` on tables that were made from a graph, so the user cannot edit them."""
    try:
        return Network.from_edges(**graphs.with_options(arguments, **options))
    except AmbiguousLevelsError as error:
        raise DataError(f"{error} For a graph or a file, that is categorical=[name].") from None


def is_network(candidate: object) -> bool:
    """Whether `as_network` takes this."""
    return isinstance(candidate, Network) or graphs.library_of(candidate) is not None


def as_network(candidate: object) -> Network:
    """A Network from a Network, a networkx graph or an igraph graph."""
    if isinstance(candidate, Network):
        return candidate
    library = graphs.library_of(candidate)
    if library is None:
        raise DataError(
            f"Expected a Network or a networkx or igraph graph, not {type(candidate).__name__}. "
            "Build one with nf.Network.from_edges(edges, nodes, directed=...) or "
            "nf.Network.from_adjacency(matrix, directed=...)."
        )
    return (Network.from_networkx if library == "networkx" else Network.from_igraph)(candidate)


def align_covariate(
    x: Any, ids: pd.Index, n_first: int, name: str, attribute: str | None = None
) -> Matrix:
    """Any matrix or network as an n x n matrix in the order of ``ids``."""
    if not is_network(x):
        if attribute is not None:
            raise DataError(f"The covariate {name!r} is a matrix, so it has no {attribute!r}.")
        return align_matrix(x, ids, n_first, name)
    return align_matrix(ties_as_matrix(as_network(x), ids, name, attribute), ids, n_first, name)
