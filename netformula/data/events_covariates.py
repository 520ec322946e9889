"""Covariates of pairs of actors: a matrix, or a table of pairs whose values may change."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netformula.data.columns import checked_column
from netformula.data.covariates import Matrix, label_order, labelled_matrix
from netformula.data.dyads import dyad_keys
from netformula.data.events_actors import Actors
from netformula.data.events_clock import Clock
from netformula.data.events_schedules import Schedule
from netformula.data.network import align_covariate, is_network
from netformula.data.tables import checked_table, quoted, require_complete, rows
from netformula.errors import DataError


class Columns(NamedTuple):
    """The names of the event table's columns, which tables of pairs share."""

    time: Hashable
    sender: Hashable
    receiver: Hashable


@dataclass(frozen=True, eq=False)
class PairMatrix:
    """Senders by receivers."""

    matrix: Matrix

    @property
    def given(self) -> Matrix:
        return self.matrix


@dataclass(frozen=True, eq=False)
class PairTable:
    """A value for each row of a schedule whose keys are ``sender * n_actors + receiver``."""

    values: pd.Series
    schedule: Schedule
    given: pd.DataFrame


PairCovariate = PairMatrix | PairTable


def pair_keys(
    table: pd.DataFrame, actors: Actors, columns: Columns, directed: bool, what: str
) -> np.ndarray:
    """``sender * n_actors + receiver`` for each row, the lower position first if undirected."""
    ends = actors.positions(table[columns.sender], table[columns.receiver], what)
    return dyad_keys(np.column_stack(ends), len(actors), directed)


def read_covariate(
    values: Any, name: str, actors: Actors, columns: Columns, clock: Clock, directed: bool
) -> PairCovariate:
    if isinstance(values, pd.DataFrame) and _lists_pairs(values, columns):
        return _pair_table(values, name, actors, columns, clock, directed)
    what, n_first = f"covariate {name!r}", actors.n_first
    block = (len(actors.senders), len(actors.receivers))
    if n_first and not is_network(values) and np.shape(values) == block:
        # Kept as it is: the two modes may share ids, and a square of both could be huge.
        matrix, senders, receivers = labelled_matrix(values, what)
        matrix = matrix[label_order(senders, actors.ids[:n_first], what)]
        matrix = matrix[:, label_order(receivers, actors.ids[n_first:], what)]
        if not np.isfinite(matrix.sum()):
            raise DataError(f"The {what} has missing (NaN) or infinite values. Fill them in.")
        return PairMatrix(matrix)
    labelled = is_network(values) or isinstance(values, pd.DataFrame)
    if n_first and not (labelled and actors.ids.is_unique):
        raise DataError(f"The {what} must be {block[0]} x {block[1]}: senders by receivers.")
    matrix = align_covariate(values, actors.ids, n_first, name, None)
    if not directed and abs(matrix - matrix.T).max() > 1e-12 * abs(matrix).max():
        raise DataError(f"The events are undirected, so the {what} must be symmetric.")
    return PairMatrix(matrix[:n_first, n_first:] if n_first else matrix)


def _lists_pairs(table: pd.DataFrame, columns: Columns) -> bool:
    header = " ".join(map(str, table.columns)).casefold()
    return any(str(column).casefold() in header for column in columns[1:]) or (
        table.shape[1] <= 4 < len(table) and isinstance(table.index, pd.RangeIndex)
    )


def _pair_table(
    table: pd.DataFrame, name: str, actors: Actors, columns: Columns, clock: Clock, directed: bool
) -> PairTable:
    what = f"table of the covariate {name!r}"
    table = checked_table(table, columns[1:], what)
    if table.empty:
        raise DataError(f"The {what} has no rows.")
    others = [column for column in table if column not in columns]
    if name not in others and len(others) != 1:
        raise DataError(
            f"The {what} needs a column of values named {name!r}. It has {quoted(table.columns)}."
        )
    values = checked_column(table[name if name in others else others[0]], what)
    require_complete(values, what)
    stamps = np.full(len(table), -np.inf)
    if columns.time in table:
        stamps = np.fmax(stamps, clock.numbers(table[columns.time], what))
    keys = pair_keys(table, actors, columns, directed, what)
    distinct = ~pd.DataFrame({"key": keys, "stamp": stamps, "value": values.array}).duplicated()
    values, schedule = values[distinct.to_numpy()], Schedule(keys[distinct], stamps[distinct])
    if len(again := schedule.repeated()):
        raise DataError(
            f"The {what} gives a second value to a pair in {rows(values.index[again])}. Keep one, "
            f"or add a column {columns.time!r} that says from when each holds."
        )
    return PairTable(values.reset_index(drop=True), schedule, table)
