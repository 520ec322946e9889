"""Read an adjacency matrix, and say what is wrong with it."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from netformula.data.covariates import (
    label_order,
    labelled_matrix,
    refuse_ambiguous_labels,
    shared_labels,
)
from netformula.data.dyads import among, canonical, cite_dyads
from netformula.data.ids import locate, unique_ids
from netformula.data.nodes import no_attributes, read_nodes
from netformula.data.parts import NO_COLUMNS, Parts, check_kind
from netformula.data.tables import quoted, reading_cure
from netformula.errors import DataError, listing, require_choice

WHAT = "adjacency matrix"


def adjacency_parts(
    values: Any, nodes: Any, node_id: Hashable, directed: bool, bipartite: bool, loops: str
) -> tuple[Parts, np.ndarray]:
    """A network's parts, and each node's row in the node table."""
    require_choice("bipartite", bipartite, [False, True])
    require_choice("loops", loops, ["error", "drop"])
    check_kind(directed, bipartite)
    matrix, row_labels, column_labels = labelled_matrix(values, WHAT)
    height, width = matrix.shape
    if not height or not width or (height != width and not bipartite):
        raise DataError(
            f"The {WHAT} is {height} x {width}, not square. For two modes pass bipartite=True; if "
            "its first column holds labels, use read_csv(..., index_col=0); for a list of ties, "
            "use nf.Network.from_edges."
        )
    n_first, n = (height, height + width) if bipartite else (0, height)
    if not bipartite:
        labels, column_labels = shared_labels(row_labels, column_labels)
        if labels is not None:
            matrix = matrix[:, label_order(column_labels, labels, f"header of the {WHAT}")]
    elif row_labels is None and column_labels is None:
        labels = None
    else:
        rows = range(height) if row_labels is None else row_labels
        columns = range(height, n) if column_labels is None else column_labels
        labels = unique_ids([*rows, *columns], WHAT)

    ids, attributes = _nodes(nodes, node_id, labels, n)
    refuse_ambiguous_labels(values, ids, WHAT)
    positions = np.arange(n) if labels is None else locate(labels, ids, WHAT)
    order = np.arange(n)
    if bipartite:
        order = np.concatenate([np.sort(positions[:n_first]), np.sort(positions[n_first:])])
        ids, attributes = ids[order], attributes.iloc[order].reset_index(drop=True)
        positions = np.argsort(order)[positions]

    entries = sparse.coo_array(matrix)
    entries.sum_duplicates()
    cells = np.column_stack([positions[entries.row], positions[entries.col + n_first]])
    is_loop = cells[:, 0] == cells[:, 1]
    is_tie, is_unknown = entries.data == 1, np.isnan(entries.data)
    if loops == "error" and (looped := is_loop & ~is_unknown & (entries.data != 0)).any():
        raise DataError(
            f"The diagonal of the {WHAT} is not zero for {quoted(ids[cells[looped, 0]])}. The "
            'models have no loops: pass loops="drop" to leave them out.'
        )
    if (odd := ~(is_tie | is_unknown | is_loop) & (entries.data != 0)).any():
        raise DataError(
            f"The {WHAT} must hold 0, 1 or NaN (unobserved), but it has "
            f"{listing(f'{value:g}' for value in np.unique(entries.data[odd]))}. Choose what "
            "counts as a tie, as in (matrix > 0), and make missing-value codes NaN."
        )
    ties, unknown = (canonical(cells[mask & ~is_loop], n, True) for mask in (is_tie, is_unknown))
    if not directed and not bipartite:
        _require_symmetry(ties, ids)
        _require_symmetry(unknown, ids)
    ties, unknown = canonical(ties, n, directed), canonical(unknown, n, directed)
    parts = Parts(ids, node_id, attributes, bool(directed), n_first, ties, unknown, NO_COLUMNS)
    return parts, order


def _nodes(
    nodes: Any, node_id: Hashable, labels: pd.Index | None, n: int
) -> tuple[pd.Index, pd.DataFrame]:
    if nodes is None:
        return (pd.Index(np.arange(n)) if labels is None else labels), no_attributes(n)
    if labels is None and node_id == "id" and _has_no_ids(nodes):
        nodes = nodes.assign(id=nodes.index)
    ids, attributes = read_nodes(nodes, node_id)
    if len(ids) != n:
        raise DataError(f"The {WHAT} has {n} nodes, but the node table has {len(ids)}.")
    return ids, attributes


def _has_no_ids(nodes: Any) -> bool:
    """Whether a table holds only attributes, which suffices beside a matrix without labels."""
    return (
        isinstance(nodes, pd.DataFrame)
        and "id" not in [str(name).strip() for name in nodes]
        and not reading_cure(nodes, "id")
    )


def _require_symmetry(dyads: np.ndarray, ids: pd.Index) -> None:
    lone = dyads[~among(dyads[:, ::-1], dyads, len(ids))]
    if len(lone):
        raise DataError(
            f"With directed=False the {WHAT} must be symmetric, but {len(lone):,} cells differ "
            f"from their mirror image: {cite_dyads(lone, ids)}. "
            "Pass directed=True, or numpy.fmax(matrix, matrix.T) for a tie that either end reports."
        )
