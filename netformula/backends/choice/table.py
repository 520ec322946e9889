"""A long choice table: which rows make up each set, which were chosen, and in what order."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...data.columns import checked_column
from ...data.tables import checked_table, quoted, rows
from ...errors import DataError, NetformulaError, did_you_mean, listing

WHAT = "choice table"
_ANSWERS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}


class LongTable:
    """A table with a row for each alternative of each set. A set's rows need not be adjacent.

    Sets are in the order of their ids if those are numbers or dates, and otherwise as they first
    appear. ``frame.iloc[order]`` has set s in the rows ``bounds[s]:bounds[s + 1]``. If a column
    tells ``draws`` of the same choices apart, all the sets of one draw come before the next's.
    """

    def __init__(self, table: Any, choice_id: Hashable, draws: Hashable | None = None) -> None:
        self.frame = checked_table(table, {"choice_id": choice_id}, WHAT)
        if self.frame.empty:
            raise DataError(f"The {WHAT} has no rows.")
        self.choice_id = choice_id
        self._columns: dict[Hashable, pd.Series] = {}
        ids = checked_column(self.frame[choice_id], WHAT)
        self.codes, self.ids = pd.factorize(ids, sort=ids.dtype.kind in "iufMm")
        self.n_choices, self.n_draws = len(self.ids), 1
        if draws is not None:
            self._separate(draws)
        self.order = np.argsort(self.codes, kind="stable")
        self.bounds = np.append(0, np.bincount(self.codes).cumsum())

    def _separate(self, draws: Hashable) -> None:
        numbers, labels = pd.factorize(self.column(draws))
        self.n_draws = len(labels)
        self.codes = numbers * self.n_choices + self.codes
        if len(pd.unique(self.codes)) != self.n_draws * self.n_choices:
            raise DataError(
                f"Each value of {draws!r} must mark one draw of the same choices, but some draws "
                f"lack some values of {self.choice_id!r}."
            )
        self.ids = self.ids[np.tile(np.arange(self.n_choices), self.n_draws)]

    def cite(self, flagged_rows: Any) -> str:
        """Name the sets that hold some rows."""
        return self.cite_sets(np.unique(self.codes[flagged_rows]))

    def cite_sets(self, sets: NDArray[np.intp]) -> str:
        count = "set" if len(sets) == 1 else f"{len(sets):,} sets"
        return f"{count} ({self.choice_id} = {listing(self.ids[sets])})"

    def column(self, name: Hashable) -> pd.Series:
        """A column that has to be there, without gaps."""
        if not isinstance(name, Hashable):
            raise DataError(f"Give the name of a column of the {WHAT}, not its values.")
        if name not in self._columns:
            self._columns[name] = self._checked(name)
        return self._columns[name]

    def _checked(self, name: Hashable) -> pd.Series:
        if name not in self.frame.columns:
            raise DataError(
                f"The {WHAT} has no column {name!r}; its columns are {quoted(self.frame.columns)}."
                + did_you_mean(name, self.frame.columns)
            )
        column = checked_column(self.frame[name], WHAT)
        gaps = column.isna().to_numpy()
        if gaps.any():
            raise DataError(
                f"Column {name!r} of the {WHAT} is missing in {rows(column.index[gaps])}, in "
                f"{self.cite(gaps)}. Fill in the values, or remove those sets whole."
            )
        return column

    def per_set(self, name: Hashable) -> pd.Series:
        """Each set's value of a column that describes whole sets."""
        column = self.column(name)
        codes = pd.factorize(column)[0]
        first = self.order[self.bounds[:-1]]
        differs = codes != codes[first][self.codes]
        if differs.any():
            raise DataError(
                f"Column {name!r} must have one value for each choice set, but it varies within "
                f"{self.cite(differs)}."
            )
        return column.iloc[first]

    def chosen_rows(self, answers: pd.Series) -> NDArray[np.intp]:
        """The position of each set's one chosen row, among the rows in ``order``."""
        codes, distinct = pd.factorize(answers, use_na_sentinel=False)
        meanings = [_ANSWERS.get(str(answer).strip().lower()) for answer in distinct]
        if None in meanings:
            odd = [a for a, meaning in zip(distinct, meanings, strict=True) if meaning is None]
            raise DataError(
                f"{answers.name!r} must mark the chosen rows with 1/0, True/False or yes/no, but "
                f"it holds {quoted(odd)}. If it names the chosen alternative, compare the two "
                "columns on the left of the formula, as in 'I(choice == alternative) ~ ...'."
            )
        chosen = np.array(meanings, dtype=bool)[codes]
        counts = np.bincount(self.codes[chosen], minlength=len(self.ids))
        problems = [
            f"{problem} in {self.cite_sets(np.flatnonzero(sets))}"
            for problem, sets in (("no row", counts == 0), ("more than one row", counts > 1))
            if sets.any()
        ]
        if problems:
            stacked = self.n_draws == 1 and counts.min() > 1 and "draw" in self.frame.columns
            raise DataError(
                f"Each choice set needs exactly one chosen row, but {answers.name!r} marks "
                f"{' and '.join(problems)}. Give every choice an id of its own, and remove sets "
                "from which nothing was chosen."
                + (' If the table holds several draws, pass draws="draw".' if stacked else "")
            )
        return np.flatnonzero(chosen[self.order])

    def time_order(self, time: Hashable | None) -> NDArray[np.intp]:
        """The sets from first to last: by a column of times, or else in their own order."""
        if time is None:
            return np.arange(len(self.ids))
        times = self.per_set(time)
        if times.dtype.kind not in "iufMm":
            raise DataError(
                f"Column {time!r} must hold numbers or dates to put the choices in order. "
                "Convert text with pandas.to_datetime."
            )
        return times.argsort(kind="stable").to_numpy()

    def in_table_order(self, values: NDArray[Any], name: str) -> pd.Series:
        """Values for the rows in ``order``, labelled and arranged like the user's table."""
        restored = np.empty_like(values)
        restored[self.order] = values
        return pd.Series(restored, index=self.frame.index, name=name)


def split_choices(
    table: pd.DataFrame,
    fractions: float | Sequence[float] = 0.8,
    *,
    choice_id: Hashable = "choice_id",
    time: Hashable | None = None,
) -> list[pd.DataFrame]:
    """Cut a choice table in time order, keeping each set whole.

    ``fractions`` are the shares of the leading parts, and the last part is the rest: 0.8 gives
    a training and a test table, and ``(0.6, 0.2)`` a validation table between them. The order is
    that of the column ``time``; without one, that of numeric ids, or else of the rows.
    """
    long = LongTable(table, choice_id)
    parts = np.empty(len(long.ids), dtype=int)
    for number, sets in enumerate(cut(long.time_order(time), fractions)):
        parts[sets] = number
    return [long.frame[parts[long.codes] == number] for number in range(parts.max() + 1)]


def cut(order: NDArray[np.intp], fractions: float | Sequence[float]) -> list[NDArray[np.intp]]:
    """Leading shares of the sets, and the rest. No part may be empty."""
    shares = np.atleast_1d(fractions)
    if shares.dtype.kind in "if" and shares.size and (shares > 0).all() and shares.sum() < 1:
        # 0.29 * 100 falls just short of 29.
        parts = np.split(order, np.floor(shares * len(order) + 1e-9).astype(int).cumsum())
        if all(map(len, parts)):
            return parts
    raise NetformulaError(
        f"{len(order):,} choices cannot be split by {fractions!r}. The fractions must be positive, "
        "sum to less than 1, and leave at least one choice in each part."
    )
