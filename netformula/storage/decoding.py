"""From JSON and raw arrays back to objects. Nothing in the file is trusted."""

import datetime
import pkgutil
import re
import zoneinfo
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from netformula import files
from netformula.errors import DataError, listing
from netformula.storage.registry import CLASSES
from netformula.storage.wrappers import Code, Deferred

ARRAY_TYPE = re.compile(r"\|[biu]1|<[iuf][248]|<[mM]8\[(D|h|m|s|ms|us|ns)\]")
NULLABLE_TYPES = {"b": "boolean", "i": "Int64", "u": "UInt64", "f": "Float64"}


def reading(path: str) -> AbstractContextManager[None]:
    return files.reading(f"{path} is damaged, and cannot be read", "Copy or save it again.")


@dataclass
class Decoder:
    """``size`` is the file's. ``formula`` and ``variables`` are code from the caller."""

    path: str
    size: int
    arrays: list[bytes]
    objects: list[Any]
    formula: str | None
    variables: Mapping[str, Any]
    _built: dict[int, Any] = field(default_factory=dict)
    _copied: int = 0

    def read(self, node: Any) -> Any:
        with reading(self.path):
            return self._decode(node)

    def _decode(self, node: Any) -> Any:
        match node:
            case None | bool() | int() | float() | str():
                return node
            case ["float", str(text)]:
                return float(text)
            case ["<NA>"]:
                return pd.NA
            case ["NaT"]:
                return pd.NaT
            case ["scalar", column]:
                return pd.Index(self._decode(column))[0]
            case ["date", str(text)]:
                return datetime.date.fromisoformat(text)
            case ["interval", *parts]:
                return pd.Interval(*self._each(parts))
            case ["list", items]:
                return self._each(items)
            case ["tuple", items]:
                return tuple(self._each(items))
            case ["set", items]:
                return set(self._each(items))
            case ["dict", keys, values]:
                return dict(zip(self._each(keys), self._each(values), strict=True))
            case ["array", int(number), str(dtype), list(shape)] if ARRAY_TYPE.fullmatch(dtype):
                self._copied += len(self.arrays[number])
                if self._copied > 10**8 + 100 * self.size:
                    raise ValueError("it repeats its arrays too often")
                return np.frombuffer(self.arrays[number], dtype).reshape(self._shape(shape)).copy()
            case ["objects", items, list(shape)]:
                return np.fromiter(self._each(items), object).reshape(self._shape(shape))
            case ["sparse", parts, list(shape)]:
                data, indices, starts = self._each(parts)
                matrix = sparse.csr_array((data, indices, starts), shape=self._shape(shape))
                matrix.check_format()
                return matrix
            case ["object", int(number)] if number >= 0:
                return self._object(number)
            case ["deferred", inner]:
                return Deferred(build=partial(self.read, inner))
            case ["variables", dict(entries)]:
                return self._variables(entries)
            case ["code", str(text)]:
                return self._code(text)
        return self._pandas(node)

    def _pandas(self, node: Any) -> Any:
        match node:
            case ["positions", int(length)]:
                return pd.RangeIndex(*self._shape([length]))
            case ["index", column, name]:
                values = self._column(column)
                return pd.Index(values, values.dtype, name=self._decode(name), tupleize_cols=False)
            case ["multiindex", levels]:
                return pd.MultiIndex.from_arrays([self._column(level) for level in levels])
            case ["series", column, index, name]:
                return self._series(column).set_axis(self._decode(index)).rename(self._decode(name))
            case ["frame", list(columns), index, labels]:
                rows = self._decode(index)
                data = {i: self._series(column).set_axis(rows) for i, column in enumerate(columns)}
                return pd.DataFrame(data, rows).set_axis(self._decode(labels), axis=1)
            case ["categorical", codes, categories, bool(ordered)]:
                return pd.Categorical.from_codes(
                    self._column(codes), self._column(categories), ordered
                )
            case ["zoned", instants, zone]:
                return (
                    pd.DatetimeIndex(self._column(instants), tz="UTC")
                    .tz_convert(
                        zoneinfo.ZoneInfo(zone)
                        if isinstance(zone, str)
                        else datetime.timezone(datetime.timedelta(seconds=zone))
                    )
                    .array
                )
            case ["nullable", items, str(kind)] if kind in NULLABLE_TYPES:
                return pd.array(self._each(items), dtype=NULLABLE_TYPES[kind])
            case ["nullable", items, str()]:
                return pd.Series(self._each(items), dtype=object).infer_objects().array
        raise ValueError(f"unknown entry {node!r:.60}")

    def _each(self, nodes: list[Any]) -> list[Any]:
        return [node if type(node) is str else self._decode(node) for node in nodes]

    def _shape(self, lengths: list[int]) -> tuple[int, ...]:
        """Every row takes a byte somewhere, so a longer axis would only exhaust the memory."""
        if not all(0 <= length <= self.size for length in lengths):
            raise ValueError("an array is longer than the file")
        return tuple(lengths)

    def _column(self, node: Any) -> Any:
        values = self._decode(node)
        if values.ndim != 1:
            raise ValueError("a column is not a list of values")
        return values

    def _series(self, node: Any) -> pd.Series:
        values = self._column(node)
        return pd.Series(values, dtype=values.dtype)

    def _object(self, number: int) -> Any:
        if number not in self._built:
            entry = self.objects[number]
            if entry["class"] not in CLASSES:
                raise DataError(
                    f"{self.path} holds a {entry['class']!r:.60}, which this version of netformula "
                    "does not know. If a later version wrote it, upgrade."
                )
            state = {key: self._decode(node) for key, node in entry["state"].items()}
            self._built[number] = pkgutil.resolve_name(CLASSES[entry["class"]]).from_state(state)
        return self._built[number]

    def _variables(self, entries: dict[str, Any]) -> dict[str, Any]:
        absent = [name for name, node in entries.items() if node == ["absent"]]
        if lacking := [name for name in absent if name not in self.variables]:
            raise DataError(
                f"The model in {self.path} uses {listing(lacking)}, and a file holds no code. Pass "
                f"it again: nf.load(path, variables={{{lacking[0]!r}: ...}})."
            )
        return {
            name: self.variables[name] if name in absent else self._decode(node)
            for name, node in entries.items()
        }

    def _code(self, text: str) -> str:
        if self.formula is None or self.formula.split() != text.split():
            raise DataError(
                f"The formula in {self.path} has Python expressions, which are never run from a "
                f"file. If you trust it, repeat it: nf.load(path, formula={text!r})."
            )
        return Code(self.formula)
