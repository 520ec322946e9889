"""The values in a user's columns: numbers are numbers, and each level has one spelling."""

import re
import unicodedata

import numpy as np
import pandas as pd

from netformula.data.ids import look_alikes, tidy_text
from netformula.data.tables import cells_of, holds_text, quoted, rows
from netformula.errors import DataError, listing

PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
# Number spellings that pandas leaves as text, with the arguments that read them.
SPELLINGS = {
    'decimal=","': re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?"),
    'thousands=","': re.compile(r"[-+]?\d{1,3}(,\d{3})*(\.\d+)?"),
    'decimal=",", thousands="."': re.compile(r"[-+]?\d{1,3}(\.\d{3})*(,\d+)?"),
}


class AmbiguousLevelsError(DataError):
    """A text column would be taken as it is, if it were categorical."""


def checked_attributes(table: pd.DataFrame, what: str) -> pd.DataFrame:
    """A table whose every column has passed `checked_column`."""
    columns = {name: checked_column(table[name], what) for name in table.columns}
    return pd.DataFrame(columns, index=table.index)


def checked_column(column: pd.Series, what: str) -> pd.Series:
    """A column in a plain type, with text levels that cannot be mistaken. Gaps are kept.

    Nullable numbers become NumPy's (floats if they have gaps), and a categorical is left alone.
    """
    if holds_text(column):
        kind = pd.api.types.infer_dtype(column, skipna=True)
        if kind == "boolean":
            column = column.astype("boolean")
        elif kind in ("integer", "floating", "mixed-integer-float", "decimal"):
            column = pd.to_numeric(column.where(column.notna(), np.nan))
        elif kind in ("string", "mixed", "mixed-integer"):
            return _checked_text(column, what)
    if column.dtype in (np.int64, np.float64):
        return column
    if column.dtype.kind == "b":
        return column.astype("boolean" if column.hasnans else bool)
    if column.dtype.kind in "iuf":
        # Stata's bytes would overflow in a formula's arithmetic.
        whole = column.dtype.kind != "f" and not column.hasnans and not (column >= 2**63).any()
        values = column.to_numpy(np.int64) if whole else column.to_numpy(float, na_value=np.nan)
        return pd.Series(values, index=column.index, name=column.name)
    return column


def as_numbers(column: pd.Series, what: str) -> np.ndarray:
    """A column as floats, with NaN for gaps. Text is an error that says how to read it."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    known = column.dropna().astype(object)
    is_number = known.map(lambda value: isinstance(value, int | float | np.number)).astype(bool)
    if is_number.all():
        return column.astype(object).where(column.notna(), np.nan).to_numpy(float)
    texts = known.astype(str).str.strip()
    odd = texts[~texts.map(PLAIN.fullmatch).astype(bool)]
    if odd.empty:
        cure = "They are stored as text: convert them with pandas.to_numeric."
    else:
        cure = f"It has {quoted(odd.unique())} in {rows(odd.index)}. " + (
            _spelling_cure(texts.unique().tolist())
            or "If these mark missing values, use read_csv(..., na_values=[...]); units and "
            "signs such as % must go."
        )
    raise DataError(f"Column {column.name!r} of the {what} must hold numbers. {cure}")


def _refuse_look_alikes(labels: list[object], name: object, what: str) -> None:
    composed = (unicodedata.normalize("NFC", x) if isinstance(x, str) else x for x in labels)
    if alike := look_alikes(dict.fromkeys(composed)):
        raise AmbiguousLevelsError(
            f"Column {name!r} of the {what} has levels that differ only in case or spaces: "
            f"{listing(' / '.join(map(repr, group)) for group in alike)}. Spell each one way, as "
            "with .str.strip(' .').str.lower(). If they really differ, use .astype('category')."
        )


def _distinct_labels(column: pd.Series) -> list[object]:
    cells = cells_of(column)
    labels = (cell for cell in cells if isinstance(cell, str | int | float) and not pd.isna(cell))
    return list(dict.fromkeys(labels))


def _checked_text(column: pd.Series, what: str) -> pd.Series:
    labels = _distinct_labels(column)
    _refuse_look_alikes(labels, column.name, what)
    levels = [level for level in labels if isinstance(level, str)]
    tidied = [tidy_text(level) for level in levels]
    if any("," in level for level in tidied) and (cure := _spelling_cure(tidied)):
        examples = quoted(level for level in tidied if "," in level)
        raise AmbiguousLevelsError(
            f"Column {column.name!r} of the {what} holds numbers as text: {examples}. {cure} "
            "If they are labels, use .astype('category')."
        )
    if tidied == levels:
        return column
    if len(levels) == len(labels) and {level.upper() for level in tidied} <= {"TRUE", "FALSE"}:
        # Only the padding kept pandas from reading these as truth values.
        return checked_column(column.map({v: "T" in v.upper() for v in levels}), what)
    return column.map(lambda value: tidy_text(value) if isinstance(value, str) else value)


def _spelling_cure(texts: list[str]) -> str:
    fitting = [option for option, form in SPELLINGS.items() if all(map(form.fullmatch, texts))]
    calls = [f"read_csv(..., {option})" for option in fitting[:2]]
    if len(calls) == 2 and "thousands" in fitting[1] and "decimal" in fitting[1]:
        del calls[1]
    return f"Read the file with {' or '.join(calls)}." if calls else ""
