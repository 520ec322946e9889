"""Put a matrix of values for pairs of nodes into the order of the nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from netformula.data.columns import as_numbers
from netformula.data.dyads import cite_dyads
from netformula.data.ids import locate, numbered_out_of_order, unique_ids
from netformula.data.tables import SEPARATORS, holds_text, is_nameless, quoted, rows
from netformula.errors import DataError

if TYPE_CHECKING:
    from netformula.data.network import Network

Matrix: TypeAlias = np.ndarray | sparse.csr_array


def align_matrix(values: Any, ids: pd.Index, n_first: int, name: str) -> Matrix:
    """An n x n matrix of finite floats, from an array, a sparse matrix or a labelled DataFrame.

    With two modes it may be first mode by second, which fills both off-diagonal blocks. Gaps are
    allowed only where no tie can be, and become zeros.
    """
    what = f"covariate {name!r}"
    n = len(ids)
    matrix, row_labels, column_labels = labelled_matrix(values, what)
    refuse_ambiguous_labels(values, ids, what)
    block = (n_first, n - n_first)
    if matrix.shape != (n, n) and not (n_first and matrix.shape == block):
        either = f" or {block[0]} x {block[1]} (first mode by second)" if n_first else ""
        raise DataError(
            f"The {what} is {matrix.shape[0]} x {matrix.shape[1]}, but with {n} nodes it must be "
            f"{n} x {n}{either}.{_label_difference(row_labels, ids)}"
        )
    square = matrix.shape == (n, n)
    if square:
        row_labels, column_labels = shared_labels(row_labels, column_labels)
    matrix = matrix[label_order(row_labels, ids if square else ids[:n_first], what)]
    matrix = matrix[:, label_order(column_labels, ids if square else ids[n_first:], what)]
    if not square and sparse.issparse(matrix):
        matrix = sparse.block_array([[None, matrix], [matrix.T, None]], format="csr")
    elif not square:
        whole = np.zeros((n, n))
        whole[:n_first, n_first:], whole[n_first:, :n_first] = matrix, matrix.T
        matrix = whole
    return _without_gaps(matrix, ids, n_first, what)


def in_node_order(values: Any, order: np.ndarray | None, name: str) -> Any:
    """A matrix without labels follows the node table, in which ``order`` is each node's row."""
    if order is None:
        raise DataError(
            f"The covariate {name!r} has no labels, and without a node table the nodes have no "
            "order. Pass nodes=..., or a DataFrame labelled with the ids."
        )
    if (np.diff(order) >= 0).all() or np.shape(values) != (len(order),) * 2:
        return values
    matrix = sparse.csr_array(values) if sparse.issparse(values) else np.asarray(values)
    return matrix[order][:, order]


def ties_as_matrix(other: Network, ids: pd.Index, name: str, attribute: str | None) -> Matrix:
    """A network that serves as a covariate, in the order of ``ids``."""
    if len(other.unobserved):
        raise DataError(
            f"The covariate {name!r} has {len(other.unobserved):,} unobserved dyads, but every "
            "pair needs a value. To count them as absent, pass net.with_ties(net.ties)."
        )
    order = locate(other.ids, ids, f"covariate {name!r}")
    if len(order) < len(ids):
        raise DataError(
            f"The covariate {name!r} lacks the nodes {quoted(ids.delete(order))}. Build it with "
            "the same node table, so that it has the isolates too."
        )
    order = np.argsort(order)
    return other.adjacency(attribute)[order][:, order]


def labelled_matrix(values: Any, what: str) -> tuple[Matrix, pd.Index | None, pd.Index | None]:
    """A matrix of floats with its row and column labels, which are None if it has none."""
    if sparse.issparse(values) and values.ndim == 2:
        return sparse.csr_array(values, dtype=float), None, None
    if isinstance(values, pd.DataFrame):
        return _from_frame(values, what)
    try:
        matrix = np.ma.asarray(values, dtype=float).filled(np.nan).view(np.ndarray)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim != 2:
        raise DataError(
            f"The {what} must be a matrix of numbers: a two-dimensional array or a DataFrame."
        )
    return matrix, None, None


def refuse_ambiguous_labels(values: Any, ids: pd.Index, what: str) -> None:
    if not isinstance(values, pd.DataFrame) or not any(map(_is_default, values.axes)):
        return
    if any(numbered_out_of_order(ids if _is_default(axis) else axis) for axis in values.axes):
        raise DataError(
            f"The {what} is labelled 0, 1, 2, ..., which could be ids or positions. Pass "
            ".rename(index=str, columns=str) for ids, or .to_numpy() for the order of the nodes."
        )


def shared_labels(
    down: pd.Index | None, across: pd.Index | None
) -> tuple[pd.Index | None, pd.Index | None]:
    """A square matrix that is labelled along one side has the same order along the other."""
    return (across if down is None else down), (down if across is None else across)


def label_order(labels: pd.Index | None, ids: pd.Index, what: str) -> np.ndarray:
    """Where each id is among as many labels. Without labels, the order is already right."""
    if labels is None:
        return np.arange(len(ids))
    try:
        return np.argsort(locate(labels, ids, what))
    except DataError as error:
        raise DataError(f"{error} To go by position and ignore labels, pass .to_numpy().") from None


def _from_frame(
    frame: pd.DataFrame, what: str
) -> tuple[np.ndarray, pd.Index | None, pd.Index | None]:
    frame = _without_margins(frame, what)
    if frame.shape[1] and _is_default(frame.index):
        first = frame.iloc[:, 0]
        if is_nameless(first.name) or (holds_text(first) and first.is_unique and len(first) > 2):
            raise DataError(
                f"The first column of the {what} seems to hold the labels of its rows: use "
                "read_csv(..., index_col=0), with sep=... if the file is not separated by commas."
            )
    labels = [
        None if _is_default(axis) else unique_ids(axis, f"{side} index of the {what}")
        for side, axis in (("row", frame.index), ("column", frame.columns))
    ]
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        matrix = frame.to_numpy(float, na_value=np.nan)
    else:
        matrix = np.column_stack([as_numbers(column, what) for _, column in frame.items()])
    return matrix, labels[0], labels[1]


def _without_margins(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """Without the empty rows and columns that a spreadsheet saves around a matrix."""
    if frame.shape[1] <= 1 and len(frame) > 1:
        line = " ".join(map(str, [*frame.index.names, *frame.columns]))
        for separator in SEPARATORS[:4]:
            if line.count(separator) > 1:
                raise DataError(
                    f"The file of the {what} uses another separator: "
                    f"use read_csv(..., sep={separator!r}, index_col=0)."
                )
    nameless = np.array([is_nameless(name) for name in frame.columns], dtype=bool)
    if nameless.any():
        empty = nameless & frame.isna().all().to_numpy()
        frame, nameless = frame.loc[:, ~empty], nameless[~empty]
    # Unless it is a title, the header of a labelled matrix does not recur in its first rows.
    texts = frame.head(5).select_dtypes(exclude=["number", "bool"])
    labels = [label for label in frame.index if isinstance(label, str) and label.strip("01. ")]
    if nameless[1:].any() or (texts.isin(labels).sum(axis=1) > max(frame.shape[1] / 2, 1)).any():
        raise DataError(
            f"The first line of the {what} does not label every column. If it is a title, use "
            "read_csv(..., skiprows=..., index_col=0); if there is no header, header=None."
        )
    if frame.index.nlevels == 1 and frame.index.hasnans:
        frame = frame[frame.index.notna() | frame.notna().any(axis=1).to_numpy()]
        if len(lacking := np.flatnonzero(frame.index.isna())):
            raise DataError(
                f"The {what} has values but no label in {rows(lacking)}, counting from 0. Give "
                "each row its node's id, and remove any row of units or notes."
            )
    return frame


def _is_default(axis: pd.Index) -> bool:
    return isinstance(axis, pd.RangeIndex) and axis.start == 0 and axis.step == 1


def _label_difference(labels: pd.Index | None, ids: pd.Index) -> str:
    if labels is None:
        return ""
    given, wanted = labels.astype(str), ids.astype(str)
    lacking, extra = wanted.difference(given), given.difference(wanted)
    return (f" It lacks {quoted(lacking)}." if len(lacking) else "") + (
        f" It also has {quoted(extra)}: select with .loc[ids, ids]." if len(extra) else ""
    )


def _without_gaps(matrix: Any, ids: pd.Index, n_first: int, what: str) -> Matrix:
    entries = matrix.data if sparse.issparse(matrix) else matrix
    gaps = ~np.isfinite(entries)
    if gaps.any():
        if sparse.issparse(matrix):
            tails, heads = (axis[gaps] for axis in matrix.tocoo().coords)
        else:
            tails, heads = np.nonzero(gaps)
        read = (tails < n_first) & (heads >= n_first) if n_first else tails != heads
        if read.any():
            pairs = np.column_stack([tails[read], heads[read]])
            raise DataError(
                f"The {what} is missing (NaN) or infinite for {read.sum():,} pairs, such as "
                f"{cite_dyads(pairs, ids)}. Every pair needs a value, as from .fillna(0)."
            )
        entries[gaps] = 0
    if sparse.issparse(matrix):
        matrix.sum_duplicates()
        return matrix
    matrix = np.ascontiguousarray(matrix)
    matrix.flags.writeable = False
    return matrix
