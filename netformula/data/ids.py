"""Ids of nodes and actors. ``1``, ``1.0``, ``"1"`` and ``" 1"`` are the same id."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from netformula.data.tables import quoted
from netformula.errors import DataError, did_you_mean, listing

WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
# Placeholders, and what a spreadsheet shows for a formula that failed.
NO_ID = re.compile(r"[-.?]+|#(N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!)")
# What a word processor makes of apostrophes, quotes and hyphens.
TYPOGRAPHIC = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")


def tidy_text(text: str) -> str:
    """Text without padding, and with one encoding for a space and for each accented letter."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u200b", "")
    return text.strip()


def look_alikes(values: Iterable[object]) -> list[list[object]]:
    """The groups of distinct values that differ only in letter case, spaces or a final dot."""
    groups: dict[str, list[object]] = {}
    for value in values:
        plain = unicodedata.normalize("NFKC", tidy_text(str(value))).casefold()
        plain = plain.translate(TYPOGRAPHIC)
        groups.setdefault("".join(plain.split()).rstrip("."), []).append(value)
    return [group for group in groups.values() if len(group) > 1]


def unique_ids(values: Any, what: str) -> pd.Index:
    """The ids of a table with one row each, in its order. ``what`` is as in "node table"."""
    codes, distinct = _factorize(values, what)
    keys = _keys(distinct)
    if len(distinct) < len(codes) or not keys.is_unique:
        repeated = distinct[codes[keys[codes].duplicated()]].unique()
        raise DataError(
            f"The {what} lists {quoted(repeated)} more than once. Each id needs "
            "exactly one entry, and the two modes of a two-mode network need different ids."
        )
    return distinct


def collect_ids(columns: Iterable[Any], what: str) -> pd.Index:
    """The sorted ids that occur in some columns, for when no table lists them."""
    found: dict[object, object] = {}
    for column in columns:
        distinct = _factorize(column, what)[1]
        keys = _keys(distinct).tolist()
        if distinct.dtype.kind != "i":
            _refuse_strays(keys, what)
        found.update(zip(keys, distinct.tolist(), strict=True))
    has_text = any(isinstance(key, str) for key in found)
    if has_text and (alike := look_alikes(found.values()) or _padded_numbers(found)):
        raise DataError(
            f"The {what} has ids that differ only in case, spaces or leading zeros: "
            f"{listing(' and '.join(map(repr, group)) for group in alike)}. Spell each one way, "
            "or list them all in a table of their own if they really are different."
        )
    return _index([found[key] for key in sorted(found, key=_sort_key)])


def match_ids(others: pd.Index, ids: pd.Index) -> np.ndarray:
    """The position in ``ids`` of each of some other ids, or -1."""
    if ids.dtype.kind == others.dtype.kind == "i":
        return ids.get_indexer(others)
    if _is_text(ids) and _is_text(others) and ((positions := ids.get_indexer(others)) >= 0).all():
        return positions
    return _keys(ids).astype(str).get_indexer(_keys(others).astype(str))


def locate(values: Any, ids: pd.Index, what: str, among: str = "the nodes") -> np.ndarray:
    """The position in ``ids`` of each value. An unknown one is an error, with the nearest match."""
    if (positions := _as_spelled(values, ids)) is not None and (positions >= 0).all():
        return positions.astype(np.int64)
    codes, distinct = _factorize(values, what)
    positions = match_ids(distinct, ids)
    unknown = distinct[positions < 0]
    if len(unknown):
        nearest = did_you_mean(unknown[0], ids[:20_000]) if isinstance(unknown[0], str) else ""
        raise DataError(
            f"The {what} names {len(unknown):,} id{'s' * (len(unknown) > 1)} not among {among}: "
            f"{quoted(unknown)}.{nearest} The known ids are {quoted(ids)}. Correct the spelling, "
            "or add what is lacking. Ids with leading zeros need read_csv(..., dtype=str)."
        )
    return positions[codes].astype(np.int64)


def numbered_out_of_order(ids: pd.Index) -> bool:
    """Whether the ids are 0 to n - 1 in another order, which makes default labels ambiguous."""
    keys, positions = _keys(ids).tolist(), list(range(len(ids)))
    return keys != positions and set(keys) == set(positions)


def _factorize(values: Any, what: str) -> tuple[np.ndarray, pd.Index]:
    """Codes and tidied distinct values, so that the work in Python is once an id, not a row."""
    if not isinstance(values, pd.Series | pd.Index | np.ndarray):
        values = _index(list(values))
    try:
        codes, distinct = pd.factorize(values if isinstance(values, np.ndarray) else values.array)
    except TypeError:
        raise DataError(f"The ids in the {what} must be numbers or text, one to a cell.") from None
    if (codes < 0).any():
        raise DataError(f"The {what} has a missing id.")
    if distinct.dtype.kind == "i":
        return codes, pd.Index(np.asarray(distinct, dtype=np.int64))
    cells = np.asarray(distinct, dtype=object).tolist()
    if set(map(type, cells)) == {str} and "".join(cells).isascii():
        return codes, pd.Index(list(map(str.strip, cells)))
    return codes, _index([_tidy(value, what) for value in cells])


def _as_spelled(values: Any, ids: pd.Index) -> np.ndarray | None:
    """Most columns spell each id as ``ids`` does, and need no tidying."""
    if not isinstance(values, pd.Series):
        return None
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array.codes if values.dtype.categories.equals(ids) else None
    return ids.get_indexer(values) if _is_text(ids) and _is_text(values) else None


def _is_text(values: pd.Series | pd.Index) -> bool:
    return pd.api.types.infer_dtype(values) == "string"


def _tidy(value: Any, what: str) -> Any:
    if isinstance(value, str):
        return tidy_text(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        if abs(value) >= 2**53:
            raise DataError(
                f"The {what} holds long ids as floating-point numbers ({value!r}), which lose "
                "their last digits. Read them as text: read_csv(..., dtype=str)."
            )
        return int(value)
    return value


def _index(values: list[Any]) -> pd.Index:
    mixed = len(set(map(type, values))) > 1
    return pd.Index(values, dtype=object if mixed else None, tupleize_cols=False)


def _keys(ids: pd.Index) -> pd.Index:
    """What two ids share if they are the same."""
    if ids.dtype.kind == "i":
        return ids
    # Text that cannot be a number is its own key.
    keys = [x if type(x) is str and x[:1] > "9" else _key(x) for x in ids.to_numpy(object).tolist()]
    return pd.Index(keys, dtype=object, tupleize_cols=False)


def _key(value: object) -> object:
    text = str(value)
    if not text[-1:].isdigit() or text[0] not in "-0123456789":
        return text
    if "." in text and (match := WHOLE_NUMBER.fullmatch(text)):
        text = match[1]
    is_integer = text.isascii() and text.removeprefix("-").isdigit() and len(text) < 100
    return int(text) if is_integer and str(int(text)) == text else text


def _sort_key(key: object) -> tuple[bool, object]:
    return isinstance(key, str), key


def _refuse_strays(keys: list[object], what: str) -> None:
    """With no table to check against, a cell that is not an id would become a node."""
    words = [key for key in keys if isinstance(key, str) and not key.isdigit()]
    few = len(keys) - len(words) >= 3 * len(words)
    if strays := words if few else [word for word in words if NO_ID.fullmatch(word)]:
        raise DataError(
            f"The {what} has {quoted(strays)} among its ids, unlike the others. Correct those "
            "cells, or list all ids in a table of their own if these are real."
        )


def _padded_numbers(found: dict[object, object]) -> list[list[object]]:
    """Pairs such as "007" and 7, which arise when only one of two columns is read as numbers."""
    padded = (key for key in found if isinstance(key, str) and key.startswith("0"))
    plain = {key: _key(key.lstrip("0") or "0") for key in padded}
    return [[key, found[n]] for key, n in plain.items() if isinstance(n, int) and n in found]
