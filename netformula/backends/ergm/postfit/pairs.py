"""The pairs of nodes that a user asks about, as positions in each of a model's networks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.data.dyads import cite_dyads
from netformula.data.ids import locate
from netformula.data.network import Network
from netformula.data.tables import checked_table
from netformula.errors import DataError, require_choice

if TYPE_CHECKING:
    from netformula.backends.ergm.model import ERGM

_WHAT = "table of pairs"


class Pairs(NamedTuple):
    """``dyads`` is None for all of them. ``rows`` are their places in the user's table."""

    dyads: np.ndarray | None
    rows: np.ndarray | None = None


def chosen_pairs(model: ERGM, pairs: Any) -> list[Pairs]:
    """For each part, from None, "ties", "unobserved", a table or a list of tuples."""
    networks = [part.network for part in model.parts]
    if pairs is None:
        return [Pairs(None)] * len(networks)
    if isinstance(pairs, str):
        require_choice("pairs", pairs, ["ties", "unobserved"])
        return [Pairs(getattr(network, pairs)) for network in networks]
    keys = model.keys
    columns = ["source", "target"] if keys is None else [str(keys.name), "source", "target"]
    table = checked_table(_as_table(pairs, columns), columns, _WHAT)
    places = np.zeros(len(table), int)
    if keys is not None:
        places = locate(table[keys.name], keys, _WHAT, among=f"the model's {keys.name}s")
    by_place = pd.Series(places).groupby(places).indices
    rows = (by_place.get(place, places[:0]) for place in range(len(networks)))
    return [
        Pairs(_positions(network, table.iloc[own]), own)
        for network, own in zip(networks, rows, strict=True)
    ]


def _as_table(pairs: Any, columns: list[str]) -> pd.DataFrame:
    if isinstance(pairs, pd.DataFrame):
        return pairs
    try:
        rows = list(pairs)
        if not any(isinstance(row, str) or len(row) != len(columns) for row in rows):
            return pd.DataFrame(rows, columns=columns)
    except TypeError:
        pass
    raise DataError(
        f"pairs must be a DataFrame or a list of ({', '.join(columns)}) tuples, not {pairs!r:.80}."
    )


def _positions(network: Network, table: pd.DataFrame) -> np.ndarray:
    ends = [locate(table[end], network.ids, _WHAT) for end in ("source", "target")]
    dyads = np.column_stack(ends)
    groups = dyads >= network.n_first if network.n_first else dyads
    if (impossible := groups[:, 0] == groups[:, 1]).any():
        reason = "lie within one mode" if network.n_first else "join a node to itself"
        raise DataError(
            f"No tie can {reason}, as these pairs do: {cite_dyads(dyads[impossible], network.ids)}."
            " Remove them."
        )
    return dyads
