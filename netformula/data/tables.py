"""The shape of a user's table: its columns are there and its rows are whole."""

import re
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import DataError, did_you_mean, listing

SEPARATORS = (";", "\t", "|", ",", " ")


def checked_table(
    table: Any, required: Mapping[str, Hashable] | Iterable[Hashable], what: str
) -> pd.DataFrame:
    """A copy without empty rows, in which the required columns exist and have no gaps.

    ``required`` lists the columns, or maps each keyword that names one to its value. ``what`` is
    the table's name in messages, as in "edge table". Blank text becomes missing, header cells lose
    their padding, and the row labels are kept so that later messages can cite them.
    """
    if not isinstance(table, pd.DataFrame):
        raise DataError(
            f"The {what} must be a pandas DataFrame, not {type(table).__name__}. Read a file with "
            "pandas.read_csv, read_excel, read_stata or read_spss, or use pandas.DataFrame(...)."
        )
    keywords = required if isinstance(required, Mapping) else {}
    columns = list(keywords.values() if keywords else required)
    as_asked = {_unpadded(name): name for name in columns if isinstance(name, str)}
    names = [as_asked.get(name, name) for name in map(_unpadded, table.columns)]
    table = table.copy()
    if names != table.columns.tolist():
        table.columns = names
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise DataError(f"The {what} has more than one column named {quoted(repeated)}.")
    for keyword, column in zip(keywords or [None] * len(columns), columns, strict=True):
        if not isinstance(column, Hashable):
            raise DataError(f"{keyword} must name a column of the {what}, not hold its values.")
        if column not in table.columns:
            raise DataError(_why_absent(table, column, keyword, what))

    # Each step in pandas costs as much as a thousand cells, so those with no effect are left out.
    for name, column in table.items():
        if holds_text(column) and (blanks := _blanks(column)):
            table[name] = column.mask([isinstance(x, str) and x in blanks for x in column])
    gaps = table.isna().to_numpy()
    if has_gaps := gaps.any():
        table = table[~gaps.all(axis=1)]
    # A trailing separator makes a nameless, empty column.
    if empty := [name for name in names if is_nameless(name) and table[name].isna().all()]:
        table = table.drop(columns=empty)
    _refuse_repeated_header(table, columns, what)
    for column in columns if has_gaps else ():
        require_complete(table[column], what)
    return table


def require_complete(column: pd.Series, what: str) -> None:
    """Refuse a column with gaps, citing their rows."""
    gaps = column.isna().to_numpy()
    if gaps.any():
        raise DataError(
            f"The {what} has no {column.name!r} in {rows(column.index[gaps])}. Fill in or remove "
            "such rows. If they are notes below the table, use read_csv(..., skipfooter=...); if a "
            "value is spelled like 'NA' or 'None', use keep_default_na=False."
        )


def rows(labels: Iterable[object]) -> str:
    """Cite rows by their index labels: "row 3", or "12 rows (3, 5, ...)"."""
    labels = list(labels)
    return f"row {labels[0]}" if len(labels) == 1 else f"{len(labels):,} rows ({listing(labels)})"


def quoted(values: Iterable[object]) -> str:
    """The first few values, with text in quotes so that stray spaces show."""
    return listing(repr(value) if isinstance(value, str) else value for value in values)


def holds_text(column: pd.Series) -> bool:
    """Whether a column's type can hold text. A categorical does not count."""
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype) or _arrow_text(column)


def cells_of(column: pd.Series) -> list[Any]:
    """A column's cells in order: each value once, unless a cell holds a list or the like."""
    cells = np.asarray(column.array, dtype=object).tolist()
    with suppress(TypeError):
        return list(dict.fromkeys(cells))
    return cells


def is_nameless(column: object) -> bool:
    """Whether pandas made this column's name up, for an empty header cell."""
    return isinstance(column, str) and re.fullmatch(r"Unnamed: \d+|", column) is not None


def _arrow_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.ArrowDtype) and column.dtype.type is str


def _unpadded(name: Any) -> Any:
    return name.strip().strip("\ufeff") if isinstance(name, str) else name


def _blanks(column: pd.Series) -> set[str]:
    return {cell for cell in cells_of(column) if isinstance(cell, str) and not cell.strip()}


def _refuse_repeated_header(table: pd.DataFrame, columns: list[Hashable], what: str) -> None:
    header = np.full(len(table), bool(columns))
    for name in columns:
        header &= header.any() and holds_text(table[name]) and table[name].isin([name]).to_numpy()
    if header.any():
        raise DataError(
            f"The {what} repeats its header in {rows(table.index[header])}, as happens when files "
            "are pasted together. Read each file by itself and join them with pandas.concat."
        )


def _why_absent(table: pd.DataFrame, column: Hashable, keyword: str | None, what: str) -> str:
    problem = f"The {what} has no column {column!r}; its columns are {quoted(table.columns)}."
    return f"{problem} {reading_cure(table, column) or _naming_cure(table, column, keyword)}"


def _naming_cure(table: pd.DataFrame, column: Hashable, keyword: str | None) -> str:
    if column in table.index.names:
        return "It is the index: use .reset_index()."
    cure = f"Name the right one with {keyword}=..." if keyword else "Check the spelling."
    if nearest := did_you_mean(column, table.columns):
        return cure + nearest
    if table.index.dtype.kind == "O" or table.index.name is not None:
        return f"{cure} If it is the index, use .rename_axis({column!r}).reset_index()."
    return f"{cure} If the file has no header row, use read_csv(..., header=None, names=[...])."


def reading_cure(table: pd.DataFrame, column: Hashable) -> str:
    """The read_csv argument that would bring a lost column back, in a sentence; or nothing."""
    wanted = str(column).casefold()

    def splits(text: str) -> list[str]:
        parts = {sep: [p.strip("\"' ") for p in text.casefold().split(sep)] for sep in SEPARATORS}
        return [sep for sep in SEPARATORS if wanted in parts[sep] and len(parts[sep]) > 1]

    def option(separator: str) -> str:
        return 'sep=r"\\s+"' if separator == " " else f"sep={separator!r}"

    # Under a title of one cell, pandas moves the leading columns into the index.
    head = table.head(20)
    for number, (label, cells) in enumerate(zip(head.index, head.to_numpy(object), strict=True), 1):
        texts = [
            str(c).strip() for c in (*(label if isinstance(label, tuple) else [label]), *cells)
        ]
        separators = [sep for text in texts for sep in splits(text) if sep != " "]
        if separators or wanted in map(str.casefold, texts):
            options = ", ".join([f"header={number}", *map(option, separators[:1])])
            return (
                "The header seems to be further down, below a title: "
                f"use read_csv(..., {options}), or skiprows=."
            )
    for name in table.columns:
        for separator in splits(str(name)):
            if separator != " " or table.shape[1] == 1:
                return f"The file uses another separator: use read_csv(..., {option(separator)})."
    if table.shape[1] == 1:
        for separator in SEPARATORS[:3]:
            if separator in str(table.columns[0]):
                return f"The file uses another separator: use read_csv(..., {option(separator)})."
    return ""
