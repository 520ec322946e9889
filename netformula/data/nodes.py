"""Read a table of nodes: their ids, attributes and modes."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from netformula.data.columns import checked_attributes
from netformula.data.ids import locate, numbered_out_of_order, unique_ids
from netformula.data.parts import Parts
from netformula.data.tables import checked_table, quoted, require_complete
from netformula.errors import DataError, did_you_mean

TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
NOTE = re.compile(r"(sources?|notes?)\b.*\s|\*+\s*\w|(grand )?total\b", re.IGNORECASE)


def read_nodes(
    table: Any, node_id: Hashable, what: str = "node table", keyword: str = "node_id"
) -> tuple[pd.Index, pd.DataFrame]:
    """The ids and the checked attributes. The ids may also be an index named ``node_id``."""
    if isinstance(table, pd.DataFrame) and table.index.name == node_id and node_id not in table:
        table = table.reset_index()
    table = checked_table(table, {keyword: node_id}, what)
    ids = unique_ids(table.pop(node_id), what)
    refuse_footer(ids, table, what)
    return ids, checked_attributes(table, what).reset_index(drop=True)


def refuse_footer(ids: pd.Index, attributes: pd.DataFrame, what: str) -> None:
    """A total or a note below the table would become an isolate, and lower the density."""
    if len(ids) < 3 or not isinstance(last := ids[-1], str):
        return
    row = attributes.iloc[-1]
    is_total = TOTAL.fullmatch(last) and row.isna().any()
    is_note = NOTE.match(last) and row.isna().all() and not NOTE.match(str(ids[0]))
    if is_total or is_note:
        raise DataError(
            f"The last row of the {what}, {last!r}, seems to be a total or a note: use "
            "read_csv(..., skipfooter=1). If it is a real id, move its row up."
        )


def no_attributes(n: int) -> pd.DataFrame:
    return pd.DataFrame(index=pd.RangeIndex(n))


def first_mode(bipartite: Any, attributes: pd.DataFrame, sources: np.ndarray) -> np.ndarray:
    """Which nodes are in the first mode, given their number or a two-valued column."""
    n = len(attributes)
    if isinstance(bipartite, int | np.integer):
        if not 0 < bipartite < n:
            raise DataError(
                f"bipartite={bipartite} is the size of the first mode, so with {n} nodes it must "
                f"be from 1 to {n - 1}. Leave it out for a network with one mode."
            )
        return np.arange(n) < bipartite
    if not isinstance(bipartite, str) or bipartite not in attributes:
        raise DataError(
            "bipartite must be the size of the first mode or a column of the node table, "
            f"not {bipartite!r}.{did_you_mean(bipartite, attributes)}"
        )
    column = attributes[bipartite]
    require_complete(column, "node table")
    if column.nunique() != 2:
        raise DataError(
            f"Column {bipartite!r} must have two values, one for each mode, but it has "
            f"{quoted(column.unique())}."
        )
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "iuf":
        return (column == column.sort_values().iloc[0]).to_numpy()
    # Labels have no order: the mode listed first leads, or else that of the sources.
    leading = (column == column.iloc[0]).to_numpy(bool)
    interleaved = np.count_nonzero(np.diff(leading)) > 1
    return ~leading if interleaved and len(sources) and not leading[sources].any() else leading


def with_attributes(
    parts: Parts, table: pd.DataFrame | None, columns: Mapping[str, Any]
) -> pd.DataFrame:
    """A network's attributes, with others added or replaced."""
    added = _aligned_attributes(table, columns, parts.ids, parts.node_id)
    attributes = parts.attributes.copy()
    for name, column in checked_attributes(added, "node table").items():
        attributes[name] = column
    return attributes


def _aligned_attributes(
    table: pd.DataFrame | None, columns: Mapping[str, Any], ids: pd.Index, node_id: Hashable
) -> pd.DataFrame:
    """New attributes in the order of ``ids``, with gaps for the nodes that they leave out."""
    every = pd.RangeIndex(len(ids))
    added = no_attributes(len(ids))
    if table is not None:
        listed, added = read_nodes(table, node_id)
        added = added.set_axis(locate(listed, ids, "node table")).reindex(every)
    for name, values in columns.items():
        what = f"attribute {name!r}"
        if name == node_id:
            raise DataError(f"{name!r} holds the ids, which cannot be replaced.")
        # A Series with the index of net.nodes was computed from it, and is in the nodes' order.
        if isinstance(values, pd.Series) and values.index.equals(every):
            if numbered_out_of_order(ids):
                raise DataError(
                    f"The {what} is indexed 0, 1, 2, ..., which could be ids or positions. Pass "
                    ".to_dict() for ids, or .to_numpy() for the order of the nodes."
                )
            added[name] = values
        elif isinstance(values, Mapping | pd.Series):
            positions = locate(unique_ids(values.keys(), what), ids, what)
            added[name] = pd.Series(values).set_axis(positions).reindex(every)
        elif np.ndim(values) == 0 or np.shape(values) == (len(ids),):
            added[name] = values
        else:
            raise DataError(f"The {what} has shape {np.shape(values)}, for {len(ids)} nodes.")
    return added
