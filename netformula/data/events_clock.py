"""Turn a history's times, whether numbers, datetimes or text, into numbers on one scale."""

import datetime
import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from netformula.data.columns import as_numbers
from netformula.data.tables import quoted, rows
from netformula.errors import DataError, require_choice

UNITS = {
    "ns": "nanoseconds",
    "us": "microseconds",
    "ms": "milliseconds",
    "s": "seconds",
    "min": "minutes",
    "h": "hours",
    "d": "days",
    "w": "weeks",
}
_NUMBER = re.compile(r"[-+]?[\d,]*\.?\d+([eE][-+]?\d+)?%?|[-+]?\d{1,3}(\.\d{3})*,\d+")
_CLOCK_READING = re.compile(r"\d+:\d\d:\d\d(\.\d+)?")
_NUMERIC_DATE = r"(?<![\d:])(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})(?!\d)"
_ZONE = r"\d:\d\d.*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"
_LENGTH = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-zA-Z]+)")


@dataclass(frozen=True)
class Clock:
    """Datetimes count in ``unit`` from ``origin``. Numbers, which have no origin, stay as given."""

    unit: str
    origin: pd.Timestamp | pd.Timedelta | None = None

    @classmethod
    def of(cls, times: pd.Series, unit: Any) -> "Clock":
        """The clock of a column that `read_times` returned."""
        name = _unit_named(unit)
        require_choice("time_unit", name or unit, UNITS)
        return cls(name or unit, times.min() if times.dtype.kind in "mM" else None)

    @property
    def tick(self) -> pd.Timedelta:
        return pd.Timedelta(**{UNITS[self.unit]: 1})

    def numbers(self, column: pd.Series, what: str) -> np.ndarray:
        """Times on this clock, with NaN for gaps."""
        if column.isna().all():
            return np.full(len(column), np.nan)
        times = read_times(column, what)
        if self.origin is None and times.dtype.kind not in "mM":
            return times.to_numpy(float)
        try:
            elapsed = times - self.origin
        except TypeError:
            elapsed = times
        if (
            self.origin is None
            or elapsed.dtype.kind != "m"
            or _kind(times.min()) != _kind(self.origin)
        ):
            raise DataError(
                f"{column.name!r} of the {what} is given as {_kind(times.min())}, but the events' "
                f"times are {_kind(self.origin)}. Give both in the same way."
            )
        return (elapsed / self.tick).to_numpy(float, na_value=np.nan)

    def instant(self, value: Any, name: str) -> float:
        """One time on this clock."""
        number = self.numbers(pd.Series([value], name=name), "arguments")[0]
        if not np.isfinite(number):
            raise DataError(f"{name} must be a time, not {value!r}.")
        return float(number)

    def labels(self, numbers: np.ndarray) -> Any:
        """Times as the user gave them."""
        return (
            numbers if self.origin is None else self.origin + pd.Series(numbers).array * self.tick
        )

    def length(self, value: Any, name: str) -> float:
        """A length of time on this clock, from a number, a timedelta or text such as "7d"."""
        match = _LENGTH.fullmatch(value.strip()) if isinstance(value, str) else None
        if match and (unit := _unit_named(match[2])):
            return float(match[1]) * (Clock(unit).tick / self.tick)
        if isinstance(value, datetime.timedelta | np.timedelta64):
            value = pd.Timedelta(value) / self.tick
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float | np.number)
            or not value >= 0
        ):
            raise DataError(
                f'{name} must be a length of time: a number from 0 up, or text such as "7d" with '
                f"one of the units {', '.join(UNITS)}. It is {value!r}."
            )
        return float(value)


def _unit_named(text: Any) -> str | None:
    spelled = str(text).lower()
    names = (u for u, word in UNITS.items() if spelled in (u, word, word[:-1], word[:3]))
    return "min" if spelled == "mins" else None if spelled in ("mil", "mic") else next(names, None)


def _kind(time: Any) -> str:
    if isinstance(time, pd.Timestamp):
        return "datetimes " + ("with" if time.tz else "without") + " a time zone"
    return "clock readings" if isinstance(time, pd.Timedelta) else "numbers"


def read_times(column: pd.Series, what: str) -> pd.Series:
    """A column as numbers, datetimes or timedeltas."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    if column.dtype.kind in "mM":
        return column
    if column.dtype.kind in "iuf":
        _refuse_dates_as_numbers(column, what)
        return pd.Series(as_numbers(column, what), column.index, name=column.name)
    codes, distinct = pd.factorize(column)
    texts = pd.Series([str(value).strip() for value in distinct], dtype=object)
    if texts.map(_NUMBER.fullmatch).astype(bool).mean() > 0.5:
        return pd.Series(as_numbers(column, what), column.index, name=column.name)

    def refusal(problem: str, culprits: Any) -> DataError:
        where = column.index[np.isin(codes, np.flatnonzero(culprits))]
        return DataError(
            f"Column {column.name!r} of the {what} {problem}: {quoted(texts[culprits])} in "
            f"{rows(where)}. Convert it first, as with pandas.to_datetime(column, "
            'format="%d/%m/%Y %H:%M").'
        )

    if texts.map(_CLOCK_READING.fullmatch).astype(bool).all():
        times = pd.to_timedelta(texts)
    else:
        zoned = texts.str.contains(_ZONE)
        if zoned.any() and not zoned.all():
            raise refusal("has times without a time zone among times with one", ~zoned)
        options = {"errors": "coerce", "utc": bool(zoned.any())}
        times = pd.to_datetime(texts, format="ISO8601", **options)
        if times.isna().any():
            # A date with no year, or a time with no date, would be completed by guesswork.
            dated = texts.str.contains(r"\d{4}|\d+[-/. ]\w+[-/., ]+\d\d(?![\d:])")
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)
                day_first = _day_first(texts, refusal)
                rest = pd.to_datetime(
                    texts.where(dated), format="mixed", dayfirst=day_first, **options
                )
            times = times.fillna(rest) if times.notna().any() else rest
        if times.isna().any():
            raise refusal("holds text that is not a time", times.isna())
    return pd.Series(times.array.take(codes, allow_fill=True), column.index, name=column.name)


def _refuse_dates_as_numbers(column: pd.Series, what: str) -> None:
    """As numbers, 20240131 and 20240201 would be 70 days apart."""
    known = column.dropna()
    if len(known) < 10 or not 19_000_101 <= known.min() < known.max() <= 21_000_101:
        return
    texts = pd.Series(known.unique()).map("{:.15g}".format)
    if pd.to_datetime(texts, format="%Y%m%d", errors="coerce").notna().all():
        raise DataError(
            f"Column {column.name!r} of the {what} seems to hold dates as numbers, such as "
            f'{texts[0]}. Convert it with pandas.to_datetime(column, format="%Y%m%d"). If these '
            "are plain numbers, subtract the first from them all."
        )


def _day_first(texts: pd.Series, refusal: Any) -> bool:
    parts = texts.str.extract(_NUMERIC_DATE)
    first, second = (pd.to_numeric(parts[k]) for k in (0, 1))
    days_lead, months_lead = first > 12, second > 12
    if days_lead.any() and months_lead.any():
        rarer = min(days_lead, months_lead, key=sum)
        raise refusal("has the day before the month in some rows and after it in others", rarer)
    if not months_lead.any() and (short := parts[2].str.len() == 2).any():
        raise refusal("is ambiguous, since the day, month and year could be in any order", short)
    if (
        not (days_lead.any() or months_lead.any())
        and (either := first.notna() & (first != second)).any()
    ):
        raise refusal("is ambiguous, since the day and the month could be either way round", either)
    return bool(days_lead.any())
