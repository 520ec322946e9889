"""What a network is made of, and the changes that make another."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from netformula.data.dyads import among, canonical, dyad_keys
from netformula.data.ids import unique_ids
from netformula.errors import DataError, did_you_mean

# New names for edge attributes that are called like the ends of an edge.
DISPLACED = {"source": "source_attribute", "target": "target_attribute"}
NO_COLUMNS = pd.DataFrame()


class Parts(NamedTuple):
    """What a network is made of, already checked."""

    ids: pd.Index
    node_id: Hashable
    attributes: pd.DataFrame
    directed: bool
    n_first: int
    ties: np.ndarray
    unobserved: np.ndarray
    edge_attributes: pd.DataFrame

    def adjacency(self, attribute: str | None) -> sparse.csr_array:
        values = np.ones(len(self.ties))
        if attribute is not None:
            numeric = self.edge_attributes.select_dtypes(["number", "bool"])
            if attribute not in numeric:
                raise DataError(
                    f"The edges have no numeric column {attribute!r}."
                    + did_you_mean(attribute, numeric)
                )
            values = numeric[attribute].to_numpy(float, na_value=np.nan)
        matrix = sparse.csr_array((values, tuple(self.ties.T)), shape=(len(self.ids),) * 2)
        return matrix if self.directed else matrix + matrix.T

    def with_ties(
        self, ties: ArrayLike, unobserved: ArrayLike | None, directed: bool | None
    ) -> "Parts":
        n, directed = len(self.ids), self.directed if directed is None else directed
        return self._replace(
            directed=directed,
            ties=canonical(ties, n, directed),
            unobserved=canonical([] if unobserved is None else unobserved, n, directed),
            edge_attributes=NO_COLUMNS,
        )

    def hiding(self, dyads: np.ndarray) -> "Parts":
        """The same with more dyads unobserved."""
        n = len(self.ids)
        unobserved = canonical(np.concatenate([self.unobserved, dyads]), n, self.directed)
        return self.keeping(~among(self.ties, unobserved, n))._replace(unobserved=unobserved)

    def chosen(self, positions: ArrayLike) -> np.ndarray:
        """In order, the nodes that a user chose for a subnetwork by position or by a mask."""
        n = len(self.ids)
        try:
            kept = np.unique(np.arange(n)[np.asarray(positions)])
        except IndexError:
            raise DataError(
                f"subnetwork takes positions from 0 to {n - 1}, or True or False for "
                "each node. For ids, use net.subnetwork(net.positions(ids))."
            ) from None
        n_first = int((kept < self.n_first).sum())
        if not len(kept) or (self.n_first and n_first in (0, len(kept))):
            raise DataError("A subnetwork needs at least one node of each mode.")
        return kept

    def keeping(self, mask: np.ndarray) -> "Parts":
        """The same with only some of the ties."""
        columns = self.edge_attributes
        if columns.shape[1]:
            columns = columns[mask].reset_index(drop=True)
        ties = canonical(self.ties[mask], len(self.ids), True)
        return self._replace(ties=ties, edge_attributes=columns)

    def taking(self, kept: np.ndarray) -> "Parts":
        """The same among distinct positions in the order given, the first mode's leading."""
        n, renumbered = len(kept), np.full(len(self.ids), -1)
        renumbered[kept] = np.arange(n)
        parts = self.keeping((renumbered[self.ties] >= 0).all(axis=1))
        ties, unobserved = renumbered[parts.ties], renumbered[self.unobserved]
        columns = parts.edge_attributes
        if columns.shape[1]:
            order = np.argsort(dyad_keys(ties, n, self.directed))
            columns = columns.iloc[order].reset_index(drop=True)
        return parts._replace(
            ids=self.ids[kept],
            attributes=parts.attributes.iloc[kept].reset_index(drop=True),
            n_first=int((kept < self.n_first).sum()),
            ties=canonical(ties, n, self.directed),
            unobserved=canonical(unobserved[(unobserved >= 0).all(axis=1)], n, self.directed),
            edge_attributes=columns,
        )


def check_kind(directed: Any, two_mode: bool) -> None:
    if not isinstance(directed, bool | np.bool_):
        raise DataError(f"directed must be True or False, not {directed!r}.")
    if directed and two_mode:
        raise DataError("The ties of a two-mode network have no direction: use directed=False.")


def checked_parts(state: dict[str, Any]) -> Parts:
    """Parts from a saved file. Compiled code relies on these rules, and checks none of them."""
    parts = Parts(*(state[name] for name in Parts._fields))
    n, n_first = len(parts.ids), parts.n_first
    check_kind(parts.directed, bool(n_first))
    if not (isinstance(n_first, int) and 0 <= n_first < n):
        raise ValueError("a network lacks nodes")

    def as_dyads(pairs: np.ndarray) -> np.ndarray:
        dyads = canonical(pairs, n, parts.directed)
        tails, heads = dyads.T
        allowed = (tails < n_first) & (heads >= n_first) if n_first else tails != heads
        if not (np.array_equal(dyads, pairs) and (allowed & (tails >= 0) & (tails < n)).all()):
            raise ValueError("a network's dyads do not fit its nodes")
        return dyads

    ties, unobserved = as_dyads(parts.ties), as_dyads(parts.unobserved)
    columns = parts.edge_attributes
    if (
        parts.node_id in parts.attributes.columns
        or not parts.attributes.index.equals(pd.RangeIndex(n))
        or (columns.shape[1] and not columns.index.equals(pd.RangeIndex(len(ties))))
        or among(ties, unobserved, n).any()
    ):
        raise ValueError("a network's parts do not fit together")
    return parts._replace(
        ids=unique_ids(parts.ids, "saved network"), ties=ties, unobserved=unobserved
    )
