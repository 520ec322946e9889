"""The caller's variables as one of several networks sees them: matrices cut to its own nodes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from netformula.backends.ergm.terms.membership import Member
from netformula.data.ids import match_ids
from netformula.data.network import Network, as_network, is_network
from netformula.errors import DataError
from netformula.formula import Scope


def _is_matrix(value: Any) -> bool:
    return is_network(value) or (hasattr(value, "shape") and len(value.shape) == 2)


class OwnVariables(Mapping[str, Any]):
    """A list or dict of matrices has one for each network, and any may cover more nodes.

    Waves may be cut and reordered. There a listed matrix without labels is in the order of its own
    wave, and a single one in that of ``in_order_of``.
    """

    def __init__(
        self,
        scope: Scope,
        member: Member,
        given: Sequence[Network],
        names: list[Any] | None,
        in_order_of: Network | None,
    ) -> None:
        self._scope, self._member, self._given = scope, member, given
        self._names, self._in_order_of = names, in_order_of

    def __iter__(self) -> Iterator[str]:
        return iter(self._scope.variables)

    def __len__(self) -> int:
        return len(self._scope.variables)

    def __contains__(self, name: object) -> bool:
        return name in self._scope

    def __getitem__(self, name: str) -> Any:
        value, order = self._scope[name], self._in_order_of
        items = list(value.values()) if isinstance(value, Mapping) else value
        if isinstance(items, list | tuple) and items and all(map(_is_matrix, items)):
            place = min(self._member.place, len(self._given) - 1)
            value, order = self._pick(name, value, place), order and self._given[place]
        network = self._member.network
        sized = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
        if order and sized and len(value) == network.n_nodes and not order.ids.equals(network.ids):
            raise DataError(
                f"{name} has a value for each node, but the waves do not all have the same nodes. "
                "Make it an attribute of each wave, with with_nodes()."
            )
        return self._cut(name, value, order) if _is_matrix(value) else value

    def _pick(self, name: str, matrices: Any, place: int) -> Any:
        if isinstance(matrices, Mapping):
            if self._names is None or self._names[place] not in matrices:
                raise DataError(f"{name} has no matrix under this network's name.")
            return matrices[self._names[place]]
        if len(matrices) != len(self._given):
            raise DataError(
                f"{name} lists {len(matrices)} matrices for {len(self._given)} networks. "
                "Give one for each, the first wave of a series included."
            )
        return matrices[place]

    def _cut(self, name: str, value: Any, order: Network | None) -> Any:
        network = self._member.network
        if is_network(value):
            other = as_network(value)
            places = match_ids(network.ids, other.ids)
            return other.subnetwork(places) if (places >= 0).all() else other
        if isinstance(value, pd.DataFrame) and not isinstance(value.columns, pd.RangeIndex):
            ends = _ends(network, square=value.index.isin(value.columns).all())
            if all(axis.is_unique for axis in value.axes):
                rows, columns = map(match_ids, ends, value.axes)
                if min(rows.min(), columns.min()) >= 0:
                    return value.iloc[rows, columns]
            return value
        if order is None or order.ids.equals(network.ids):
            return value
        return _reordered(name, value, order, network)


def _ends(network: Network, square: bool) -> tuple[pd.Index, pd.Index]:
    """The ids of a covariate's rows and of its columns."""
    ids, n_first = network.ids, network.n_first
    return (ids, ids) if square or not n_first else (ids[:n_first], ids[n_first:])


def _reordered(name: str, value: Any, order: Network, network: Network) -> Any:
    shapes = [tuple(map(len, _ends(order, square))) for square in (True, False)]
    places = match_ids(network.ids, order.ids)
    if value.shape in shapes and (places >= 0).all():
        matrix = order.align(value, name)[places][:, places]
        return sparse.csr_array(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
    if value.shape in [*shapes, *(tuple(map(len, _ends(network, s))) for s in (True, False))]:
        raise DataError(
            f"{name} has no labels, and the waves do not all have the same nodes. Give a DataFrame "
            "labelled with the ids, or a list with a matrix for each wave."
        )
    return value
