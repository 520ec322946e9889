"""The actors of a history: their ids, modes, attributes over time, and entries and exits."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from netformula.data.columns import checked_attributes
from netformula.data.events_clock import Clock
from netformula.data.events_schedules import Schedule, Spans
from netformula.data.ids import collect_ids, locate, unique_ids
from netformula.data.nodes import first_mode, refuse_footer
from netformula.data.tables import checked_table, quoted, rows
from netformula.errors import DataError

WHAT = "actor table"
ENTRY, EXIT = "entry", "exit"


@dataclass(frozen=True, eq=False)
class Actors:
    """Actors by position. With two modes the ``n_first`` senders lead, and ids may recur."""

    ids: pd.Index
    n_first: int
    attributes: pd.DataFrame
    schedule: Schedule  # which row of the attributes holds for an actor, when
    presence: Spans
    tables: list[pd.DataFrame]  # as given, one for each mode

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def senders(self) -> range:
        return range(self.n_first or len(self))

    @property
    def receivers(self) -> range:
        return range(self.n_first, len(self))

    def positions(self, senders: Any, receivers: Any, what: str) -> tuple[np.ndarray, np.ndarray]:
        """The positions of two columns of ids."""

        def find(column: Any, pool: range, role: str) -> np.ndarray:
            among = f"the {role if self.n_first else 'actors'}"
            return pool.start + locate(column, self.ids[pool.start : pool.stop], what, among)

        return find(senders, self.senders, "senders"), find(receivers, self.receivers, "receivers")


def read_actors(
    table: Any,
    actor_id: Hashable,
    two_mode: Any,
    ends: tuple[pd.Series, pd.Series],
    time: Hashable,
    clock: Clock,
) -> Actors:
    """The actors of one table, of a table for each mode, or else of the events' ``ends``."""
    if isinstance(table, tuple | list) and len(table) == 2 and two_mode is True:
        modes = [(each, [end]) for each, end in zip(table, ends, strict=True)]
    elif two_mode is False:
        modes = [(table, list(ends))]
    elif table is None and two_mode is True:
        modes = [(None, [end]) for end in ends]
    else:
        table = _checked(table, actor_id)
        first = _first_mode(table, actor_id, two_mode, ends)
        modes = [(table[first], []), (table[~first], [])]
    tables = [
        pd.DataFrame({actor_id: collect_ids(columns, "event table")})
        if each is None
        else _checked(each, actor_id)
        for each, columns in modes
    ]
    ids = [_listed_ids(each, actor_id, time) for each in tables]
    for (given, _), each, own in zip(modes, tables, ids, strict=True):
        if given is not None:
            refuse_footer(own, each.drop(columns=actor_id), WHAT)
    n_first = len(ids[0]) if len(ids) == 2 else 0
    owners = [locate(t[actor_id], own, WHAT) for t, own in zip(tables, ids, strict=True)]
    owner = np.concatenate([own + mode * n_first for mode, own in enumerate(owners)])
    table = pd.concat(tables)

    entry, exit = read_spans(table, clock, WHAT)
    if time in table:
        stamps = np.nan_to_num(clock.numbers(table[time], WHAT), nan=-np.inf, neginf=-np.inf)
    else:
        stamps = entry
    schedule = Schedule(owner, stamps)
    if len(again := schedule.repeated()):
        raise DataError(
            f"The {WHAT} has more than one row for {quoted(table[actor_id].iloc[again].unique())} "
            f"at the same time, in {rows(table.index[again])}. Keep one."
        )
    attributes = table.drop(columns=[actor_id, time, ENTRY, EXIT], errors="ignore")
    attributes = checked_attributes(attributes, WHAT).reset_index(drop=True)
    presence = _presence(owner, entry, exit)
    return Actors(ids[0].append(ids[1:]), n_first, attributes, schedule, presence, tables)


def read_spans(table: pd.DataFrame, clock: Clock, what: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's entry and exit. A gap, or an absent column, means no limit."""
    for name in table:
        if name not in (ENTRY, EXIT) and str(name).casefold() in (ENTRY, EXIT):
            raise DataError(
                f"The {what} has a column {name!r}. Rename it {name.casefold()!r} if it says when "
                "each row is at risk, and to something else if it does not."
            )
    limits = []
    for name, none in ((ENTRY, -np.inf), (EXIT, np.inf)):
        times = clock.numbers(table[name], what) if name in table else np.full(len(table), none)
        limits.append(np.where(np.isnan(times), none, times))
    if (backwards := limits[0] > limits[1]).any():
        raise DataError(
            f"The {what} has an exit before its entry in {rows(table.index[backwards])}."
        )
    return limits[0], limits[1]


def _presence(owner: np.ndarray, entry: np.ndarray, exit: np.ndarray) -> Spans:
    # A row that only updates attributes does not undo the limits in the actor's other rows.
    limited = np.isfinite(entry) | np.isfinite(exit)
    kept = limited | ~np.isin(owner, owner[limited])
    return Spans(owner[kept], entry[kept], exit[kept])


def _checked(table: Any, actor_id: Hashable) -> pd.DataFrame:
    if isinstance(table, list | range | np.ndarray | pd.Index | pd.Series):
        table = pd.DataFrame({actor_id: list(table)})
    if isinstance(table, pd.DataFrame) and actor_id in table.index.names and actor_id not in table:
        table = table.reset_index()
    return checked_table(table, {"actor_id": actor_id}, WHAT)


def _listed_ids(table: pd.DataFrame, actor_id: Hashable, time: Hashable) -> pd.Index:
    column = table[actor_id]
    if column.empty:
        raise DataError(f"The {WHAT} has no rows.")
    if time in table or ENTRY in table:
        column = column.drop_duplicates()
    elif column.duplicated().any():
        raise DataError(
            f"The {WHAT} lists {quoted(column[column.duplicated()].unique())} more than once. For "
            f"attributes that change, add a column {time!r} that says from when each row holds. "
            "For two modes that share ids, pass actors=(senders, receivers)."
        )
    return unique_ids(column, WHAT)


def _first_mode(
    table: pd.DataFrame, actor_id: Hashable, two_mode: Any, ends: tuple[pd.Series, pd.Series]
) -> np.ndarray:
    """Which rows of a table of both modes are the senders'."""
    ids = unique_ids(table[actor_id].drop_duplicates(), WHAT)
    owner = locate(table[actor_id], ids, WHAT)
    sends, receives = (np.isin(owner, locate(e, ids, "event table", "the actors")) for e in ends)
    cure = (
        "Pass a table for each mode, as actors=(senders, receivers), or name the column that holds "
        'the modes, as two_mode="kind".'
    )
    if (both := sends & receives).any():
        raise DataError(f"The actors {quoted(ids[owner[both]].unique())} are in both modes. {cure}")
    if two_mode is not True:
        first = first_mode(two_mode, table, np.flatnonzero(sends))
        return first if first[sends].any() else ~first
    if (idle := ~(sends | receives)).any():
        raise DataError(
            f"The actors {quoted(ids[owner[idle]].unique())} have no events, so their mode is "
            f"unknown. {cure}"
        )
    return sends
