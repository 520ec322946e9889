"""Read a table of edges, and say what is wrong with it."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.data.columns import as_numbers
from netformula.data.dyads import among, among_sorted, canonical, cite_dyads, dyad_keys
from netformula.data.ids import collect_ids, locate
from netformula.data.nodes import first_mode, no_attributes, read_nodes
from netformula.data.parts import DISPLACED, NO_COLUMNS, Parts, check_kind
from netformula.data.tables import checked_table, is_nameless, quoted, rows
from netformula.errors import DataError, listing, require_choice


class EdgeRules(NamedTuple):
    """The columns of an edge table, and what to do with rows that are not plain ties."""

    source: Hashable
    target: Hashable
    repeated: str
    loops: str
    weight: Hashable

    @property
    def ends(self) -> list[Hashable]:
        return [self.source, self.target]


def edge_parts(
    edges: Any,
    nodes: Any,
    node_id: Hashable,
    directed: bool,
    bipartite: Any,
    missing: Any,
    rules: EdgeRules,
) -> tuple[Parts, np.ndarray | None]:
    """A network's parts, and each node's row in the node table (None if they have no order)."""
    two_mode = bipartite is not None and bipartite is not False
    check_kind(directed, two_mode)
    require_choice("repeated", rules.repeated, ["error", "merge"])
    require_choice("loops", rules.loops, ["error", "drop"])
    _refuse_matrix(edges, rules)
    tables = {"edge table": _ends(edges, rules, "edge table")}
    if missing is not None:
        tables["table of missing dyads"] = _ends(missing, rules, "table of missing dyads")
    if nodes is not None:
        ids, attributes = read_nodes(nodes, node_id)
    elif two_mode and bipartite is not True:
        raise DataError(
            f"bipartite={bipartite!r} refers to a node table, and there is none. Pass nodes=..., "
            "or bipartite=True if the sources are one mode and the targets the other."
        )
    else:
        columns = [table[end] for table in tables.values() for end in rules.ends]
        ids = collect_ids(columns, "edge table")
        attributes = no_attributes(len(ids))
    n = len(ids)
    if n == 0:
        raise DataError("The network has no nodes: its tables have no rows.")
    pairs = {
        what: np.column_stack([locate(table[end], ids, what) for end in rules.ends])
        for what, table in tables.items()
    }

    order, n_first = np.arange(n), 0
    if two_mode:
        listed = np.concatenate(list(pairs.values()))
        if bipartite is True:
            first = _sources(listed, ids)
        else:
            first = first_mode(bipartite, attributes, listed[:, 0])
        for what, table in tables.items():
            _refuse_within_mode(first[pairs[what]], table, rules, what)
        order, n_first = np.argsort(~first, kind="stable"), int(first.sum())
        ids, attributes = ids[order], attributes.iloc[order].reset_index(drop=True)
        pairs = {what: np.argsort(order)[positions] for what, positions in pairs.items()}

    table, listed = tables["edge table"], pairs.pop("edge table")
    state = _states(table, rules)
    unknown = np.concatenate([listed[np.isnan(state)], *pairs.values()])
    unobserved = canonical(unknown[unknown[:, 0] != unknown[:, 1]], n, directed)
    kept = _tie_rows(table, listed, state, n, directed, rules)
    ties = canonical(listed[kept], n, directed)
    if len(both := ties[among(ties, unobserved, n)]):
        raise DataError(
            f"{len(both):,} dyads are listed both as ties and as missing: "
            f"{cite_dyads(both, ids)}. Remove one listing."
        )
    others = NO_COLUMNS
    if table.shape[1] > 2:
        others = table.drop(columns=rules.ends).rename(columns=DISPLACED)
        others = others.iloc[kept].reset_index(drop=True)
    parts = Parts(ids, node_id, attributes, bool(directed), n_first, ties, unobserved, others)
    return parts, order if nodes is not None or (ids.dtype.kind == "i" and not two_mode) else None


def _ends(table: Any, rules: EdgeRules, what: str) -> pd.DataFrame:
    if rules.source == rules.target:
        raise DataError(f"source and target both name the column {rules.source!r}.")
    if isinstance(table, pd.DataFrame) and table.shape == (0, 0):
        table = pd.DataFrame(columns=rules.ends)
    return checked_table(table, {"source": rules.source, "target": rules.target}, what)


def _refuse_matrix(edges: Any, rules: EdgeRules) -> None:
    if not isinstance(edges, pd.DataFrame | np.ndarray) or edges.ndim != 2 or len(edges) < 3:
        return
    n, width = edges.shape
    if width not in (n, n + 1):
        return
    cells = pd.DataFrame(edges).iloc[:, -n:]
    if (cells.isin([0, 1]) | cells.isna()).all(axis=None) and not (
        rules.source in cells and rules.target in cells and isinstance(rules.source, str)
    ):
        raise DataError(
            f"This is a {n} x {n} table of zeros and ones, so it seems to be an adjacency matrix: "
            "use nf.Network.from_adjacency(matrix, directed=...)."
        )


def _sources(pairs: np.ndarray, ids: pd.Index) -> np.ndarray:
    """The first mode, where the columns of the edge table tell the modes apart."""
    is_source, is_target = (np.bincount(end, minlength=len(ids)) > 0 for end in pairs.T)
    if (is_source & is_target).any():
        raise DataError(
            f"With bipartite=True no id can be both a source and a target, but "
            f"{quoted(ids[is_source & is_target])} are. If the modes are numbered separately, "
            "give one a prefix: 'event ' + edges['target'].astype(str)."
        )
    if not (is_source | is_target).all():
        raise DataError(
            f"{quoted(ids[~(is_source | is_target)])} have no ties, so their mode is unknown. Give "
            "bipartite the size of the first mode, or the name of a column of the node table."
        )
    return is_source


def _refuse_within_mode(
    modes: np.ndarray, table: pd.DataFrame, rules: EdgeRules, what: str
) -> None:
    within = modes[:, 0] == modes[:, 1]
    if within.any():
        raise DataError(
            f"The {what} joins two nodes of the same mode in {_cite(table, within, rules)}. "
            "Check bipartite=..., and that the first mode's nodes lead the node table."
        )


def _cite(table: pd.DataFrame, mask: np.ndarray, rules: EdgeRules) -> str:
    first = table[rules.ends][mask].head(3)
    return f"{rows(table.index[mask])}, such as {listing(first.itertuples(False, None))}"


def _states(table: pd.DataFrame, rules: EdgeRules) -> np.ndarray:
    """For each row: 1 for a tie, 0 for none, NaN if unobserved."""
    if rules.weight is None:
        _refuse_doubtful_weights(table, rules)
    if rules.weight is None or rules.weight is False:
        return np.ones(len(table))
    if rules.weight not in table:
        raise DataError(
            f"weight={rules.weight!r} is not a column of the edge table: {quoted(table)}."
        )
    weights = as_numbers(table[rules.weight], "edge table")
    if (weights < 0).any():
        raise DataError(
            f"Column {rules.weight!r} is negative in {_cite(table, weights < 0, rules)}. Ties are "
            "binary: keep the rows that are ties, and make missing-value codes NaN."
        )
    return np.sign(weights)


def _refuse_doubtful_weights(table: pd.DataFrame, rules: EdgeRules) -> None:
    for name in [name for name in table.columns if name not in rules.ends]:
        column = table[name]
        called_weight = str(name).casefold() in ("weight", "weights", "value", "tie", "sign")
        is_counter = is_nameless(name) or str(name).casefold() in ("id", "index", "key")
        if is_counter or not (called_weight or column.dtype.kind in "biuf"):
            continue
        if column.dtype.kind not in "biuf":
            column = pd.to_numeric(column.astype(str).str.replace(",", "."), errors="coerce").mask(
                lambda numbers, given=column: numbers.isna() & given.notna(), 1
            )
        values = column.to_numpy(float, na_value=np.nan)
        doubtful = ~(values > 0) if called_weight else values == 0
        if doubtful.any():
            raise DataError(
                f"Column {name!r} of the edge table is "
                f"{'zero, negative or empty' if called_weight else 'zero'} in "
                f"{_cite(table, doubtful, rules)}. If zero means no tie (and empty unobserved), "
                f"pass weight={name!r}. If every row is a tie, pass weight=False."
            )


def _tie_rows(
    table: pd.DataFrame,
    pairs: np.ndarray,
    state: np.ndarray,
    n: int,
    directed: bool,
    rules: EdgeRules,
) -> np.ndarray:
    """The first row of each tie, in the order of the dyads."""
    is_tie = state == 1
    loops = is_tie & (pairs[:, 0] == pairs[:, 1])
    if loops.any() and rules.loops == "error":
        raise DataError(
            f"The edge table ties a node to itself in {_cite(table, loops, rules)}. The models "
            'have no loops: pass loops="drop" to leave them out.'
        )
    is_tie &= ~loops
    keys = dyad_keys(pairs, n, directed)
    if rules.repeated == "error":
        again = np.zeros(len(table), dtype=bool)
        again[is_tie] = pd.Index(dyad_keys(pairs[is_tie], n)).duplicated()
        if again.any():
            raise DataError(
                f"The edge table repeats an earlier tie in {_cite(table, again, rules)}. Ties are "
                'binary: pass repeated="merge" to count each once, or use nf.Events for a history.'
            )
        denied = state == 0
        denied[denied] = among_sorted(keys[denied], np.sort(keys[is_tie]))
        if denied.any():
            raise DataError(
                f"The edge table gives weight 0 to a dyad that is a tie elsewhere, in "
                f'{_cite(table, denied, rules)}. Pass repeated="merge" to count it as a tie.'
            )
    return np.flatnonzero(is_tie)[np.unique(keys[is_tie], return_index=True)[1]]
