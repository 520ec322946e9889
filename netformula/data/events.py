"""A history of relational events: who acted on whom, and when."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from netformula.data.columns import as_numbers, checked_column
from netformula.data.dyads import dyad_keys
from netformula.data.events_actors import read_actors
from netformula.data.events_clock import Clock, read_times
from netformula.data.events_covariates import Columns, PairCovariate, read_covariate
from netformula.data.network import is_network
from netformula.data.tables import checked_table, quoted, rows
from netformula.errors import DataError, listing, require_choice
from netformula.reports import Report

WHAT = "event table"


class Events:
    """A history of events, put in order of time. Rows with the same time keep their order.

    ``table`` has a row for each event. Its times are numbers, datetimes or text; datetimes are
    counted in ``time_unit``. ``weight`` and ``type`` name further columns, and any other column
    can be read by ``event("name")``. ``start`` and ``end`` bound the observation.

    ``actors`` lists everyone who is at risk, with attributes. With a column named like ``time``,
    each row holds from that time on. Columns ``entry`` and ``exit`` say when an actor is at risk.
    With ``two_mode=True`` senders and receivers are different kinds of thing, and ``actors`` may be
    a pair of tables; ``two_mode`` may also name the column of ``actors`` that tells them apart.

    ``covariates`` maps names to values for pairs, for ``tie("name")``: a matrix, a labelled
    DataFrame, a network, or a table of senders, receivers, values and perhaps times.

    >>> log = pd.DataFrame({"time": [3, 1], "sender": ["Ann", "Bo"], "receiver": ["Bo", "Cy"]})
    >>> Events(log)
    Events(2 directed events among 3 actors, from 1 to 3)
    """

    def __init__(
        self,
        table: pd.DataFrame,
        *,
        time: Hashable = "time",
        sender: Hashable = "sender",
        receiver: Hashable = "receiver",
        weight: Hashable = None,
        type: Hashable = None,
        actors: Any = None,
        actor_id: Hashable = "id",
        directed: bool = True,
        two_mode: bool | str = False,
        covariates: Mapping[str, Any] | None = None,
        start: Any = None,
        end: Any = None,
        time_unit: str = "s",
        loops: str = "error",
    ) -> None:
        require_choice("directed", directed, [True, False])
        require_choice("loops", loops, ["error", "drop"])
        if not isinstance(two_mode, bool | str) or (isinstance(two_mode, str) and actors is None):
            raise DataError("two_mode must be True, False or a column of the actor table.")
        self.columns = Columns(time, sender, receiver)
        self.weight_column, self.type_column, self.actor_id = weight, type, actor_id
        # Between two modes an event has only one way to run.
        self.directed = directed or bool(two_mode)
        named = self.columns._asdict() | {"weight": weight, "type": type}
        named = {keyword: column for keyword, column in named.items() if column is not None}
        table = checked_table(table, named, WHAT)
        if len(set(self.columns)) < 3:
            raise DataError("time, sender and receiver must name three different columns.")
        if table.empty:
            raise DataError(f"The {WHAT} has no rows.")

        table[time] = read_times(table[time], WHAT)
        self.clock = Clock.of(table[time], time_unit)
        times = self.clock.numbers(table[time], WHAT)
        if (endless := ~np.isfinite(times)).any():
            raise DataError(f"The {WHAT} has an infinite time in {rows(table.index[endless])}.")
        ends = table[sender], table[receiver]
        self.roster = read_actors(actors, actor_id, two_mode, ends, time, self.clock)
        senders, receivers = self.roster.positions(*ends, WHAT)
        looped = senders == receivers
        if looped.any() and (loops == "error" or looped.all()):
            raise DataError(
                f"The {WHAT} has an actor as both sender and receiver in "
                f'{rows(table.index[looped])}. Pass loops="drop" to leave such events out, or '
                "two_mode=True if senders and receivers are numbered separately."
            )
        order = np.argsort(times, kind="stable")
        order = order[~looped[order]]
        self._set_events(table.iloc[order], times[order], senders[order], receivers[order])
        self.start = None if start is None else self.clock.instant(start, "start")
        self.end = None if end is None else self.clock.instant(end, "end")
        self._check_period()
        self._check_presence()
        self.covariates = self._read_covariates(covariates, ordered=actors is not None)

    def _set_events(
        self, table: pd.DataFrame, times: np.ndarray, senders: np.ndarray, receivers: np.ndarray
    ) -> None:
        self._table, self.times = table, times
        self.senders, self.receivers = senders.astype(np.int32), receivers.astype(np.int32)
        self.weights = np.ones(len(table))
        if self.weight_column is not None:
            self.weights = as_numbers(table[self.weight_column], WHAT).copy()
            if (odd := ~np.isfinite(self.weights) | (self.weights < 0)).any():
                raise DataError(
                    f"The {WHAT} has a negative or infinite weight in {rows(table.index[odd])}. "
                    "For signed events, give the size as the weight and the sign as the type."
                )
        self.types = None
        if self.type_column is not None:
            self.types = pd.Categorical(self.column(self.type_column))

    def _check_period(self) -> None:
        first = -np.inf if self.start is None else self.start
        last = np.inf if self.end is None else self.end
        for outside, where in (
            (self.times < first, "before start"),
            (self.times > last, "after end"),
        ):
            if outside.any():
                raise DataError(
                    f"The {WHAT} has events {where}, in {rows(self._table.index[outside])}. Widen "
                    "the period or remove them. Events that should only feed the history are "
                    "left out of the likelihood by nf.rem(..., skip=)."
                )

    def _check_presence(self) -> None:
        presence = self.roster.presence
        for actors in (self.senders, self.receivers) if presence.timed else ():
            if (absent := ~presence.cover(actors, self.times, self.times)).any():
                raise DataError(
                    f"The actors {quoted(self.ids[actors[absent]].unique())} have events before "
                    f"their entry or after their exit, in {rows(self._table.index[absent])} of the "
                    f"{WHAT}. Correct the times, or remove these events."
                )

    def _read_covariates(self, covariates: Any, ordered: bool) -> dict[str, PairCovariate]:
        if isinstance(covariates, pd.DataFrame):
            table = checked_table(covariates, self.columns[1:], "table of covariates")
            covariates = {name: table for name in table if name not in self.columns}
        covariates = {} if covariates is None else covariates
        if not isinstance(covariates, Mapping) or not all(isinstance(k, str) for k in covariates):
            raise DataError('covariates must map names to values, as in {"distance": matrix}.')
        for name, values in covariates.items():
            labelled = isinstance(values, pd.DataFrame) or is_network(values)
            if not (ordered or labelled or self.ids.dtype.kind == "i"):
                raise DataError(
                    f"The covariate {name!r} has no labels, and without actors= the actors have no "
                    "order. Pass actors=, or a DataFrame with the ids as its index and columns."
                )
        return {name: self.pair_covariate(values, name) for name, values in covariates.items()}

    def pair_covariate(self, values: Any, name: str) -> PairCovariate:
        """Values for pairs, in any form that ``covariates`` takes, matched to these actors."""
        return read_covariate(values, name, self.roster, self.columns, self.clock, self.directed)

    @property
    def table(self) -> pd.DataFrame:
        """The events in order of time. Row k is event k."""
        return self._table.reset_index(drop=True).copy()

    def to_frame(self) -> pd.DataFrame:
        """The same as ``table``."""
        return self.table

    @property
    def actors(self) -> pd.DataFrame:
        """The actor table; with a table for each mode, one after the other."""
        return pd.concat(self.roster.tables, ignore_index=True)

    @property
    def ids(self) -> pd.Index:
        """The actors, in the order that ``senders`` and ``receivers`` count in."""
        return self.roster.ids

    @property
    def n_events(self) -> int:
        return len(self.times)

    @property
    def n_actors(self) -> int:
        return len(self.roster)

    @property
    def two_mode(self) -> bool:
        return self.roster.n_first > 0

    @property
    def kind(self) -> str:
        return "two-mode" if self.two_mode else "directed" if self.directed else "undirected"

    @property
    def row_labels(self) -> pd.Index:
        """Each event's label in the table that the user gave."""
        return self._table.index

    @property
    def column_names(self) -> list[Hashable]:
        return list(self._table.columns)

    def pair_keys(self) -> np.ndarray:
        """``sender * n_actors + receiver`` for each event, the lower first if undirected."""
        pairs = np.column_stack([self.senders, self.receivers]).astype(np.int64)
        return dyad_keys(pairs, self.n_actors, self.directed)

    def column(self, name: Hashable) -> pd.Series:
        """One column of the table, with its levels checked."""
        return checked_column(self._table[name], WHAT)

    def resembling(
        self, source: np.ndarray, times: np.ndarray, senders: np.ndarray, receivers: np.ndarray
    ) -> Events:
        """Other events among these actors, with the further columns of the rows ``source``."""
        table = self._table.iloc[source].reset_index(drop=True)
        table[self.columns.time] = self.clock.labels(times)
        table[self.columns.sender], table[self.columns.receiver] = (
            self.ids[senders],
            self.ids[receivers],
        )
        other = copy.copy(self)
        other._set_events(table, times, senders, receivers)
        other.types = None if self.types is None else self.types[source]
        other.end = None
        return other

    def to_state(self) -> dict[str, Any]:
        def instant(time: float | None) -> Any:
            return None if time is None else self.clock.labels(np.array([time]))[0]

        tables = self.roster.tables
        return self.columns._asdict() | {
            "table": self._table,
            "weight": self.weight_column,
            "type": self.type_column,
            "actors": tables if self.two_mode else tables[0],
            "actor_id": self.actor_id,
            "directed": self.directed,
            "two_mode": self.two_mode,
            "covariates": {name: covariate.given for name, covariate in self.covariates.items()},
            "start": instant(self.start),
            "end": instant(self.end),
            "time_unit": self.clock.unit,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Events:
        return cls(**state)

    def summary(self) -> Report:
        """How many events, actors and pairs there are, and the attributes' values."""
        from netformula.data.display import describe_events

        return describe_events(self, *self._period())

    def _repr_html_(self) -> str:
        return self.summary().to_html()

    def _period(self) -> list[Any]:
        ends = self._table[self.columns.time].iloc[[0, -1]]
        return [f"{time:.10g}" if isinstance(time, float) else time for time in ends]

    def __len__(self) -> int:
        return self.n_events

    def __repr__(self) -> str:
        first, last = self._period()
        who = f"among {self.n_actors:,} actors"
        if self.two_mode:
            who = (
                f"from {len(self.roster.senders):,} senders to {len(self.roster.receivers):,} "
                "receivers"
            )
        lists = {"attributes": list(self.roster.attributes), "covariates": list(self.covariates)}
        extras = "".join(f"; {title}: {listing(names)}" for title, names in lists.items() if names)
        return f"Events({self.n_events:,} {self.kind} events {who}, from {first} to {last}{extras})"
