"""From objects to JSON and raw arrays. Whatever is not a JSON scalar becomes ``[tag, ...]``."""

import datetime
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from netformula.errors import NetformulaError
from netformula.storage.registry import CLASSES
from netformula.storage.wrappers import Code, Deferred, Variables


class UnstorableError(NetformulaError):
    """A value is not data."""


class Encoder:
    """Collects the arrays and the objects' states. What occurs twice is written once."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.objects: list[Any] = []
        self._names = {place: name for name, place in CLASSES.items()}
        self._seen: dict[int, tuple[Any, Any]] = {}

    def encode(self, value: Any) -> Any:
        match value:
            case Code():
                return ["code", str(value)]
            case None | bool() | int() | str():
                return value
            case float():
                return float(value) if math.isfinite(value) else ["float", str(value)]
            case np.bool_() | np.integer() | np.floating() if not isinstance(value, np.timedelta64):
                return self.encode(value.item())
            case _ if value is pd.NA or value is pd.NaT:
                return [str(value)]
            case datetime.datetime() | np.datetime64():
                return ["scalar", self._column(pd.Index([value]))]
            case datetime.timedelta() | np.timedelta64():
                return ["scalar", self._column(pd.Index([value]))]
            case datetime.date():
                return ["date", value.isoformat()]
            case pd.Interval():
                return ["interval", *map(self.encode, (value.left, value.right, value.closed))]
            case Deferred():
                return ["deferred", self.encode(value.value)]
            case Variables():
                return ["variables", {name: self._variable(item) for name, item in value.items()}]
            case Mapping():
                return ["dict", self._each(value.keys()), self._each(value.values())]
            case list() | range():
                return ["list", self._each(value)]
            case tuple() if not hasattr(value, "to_state"):
                return ["tuple", self._each(value)]
            case set() | frozenset():
                return ["set", self._each(sorted(value, key=repr))]
        if id(value) not in self._seen:
            # Holding the value keeps its id from being used again.
            self._seen[id(value)] = value, self._compound(value)
        return self._seen[id(value)][1]

    def _compound(self, value: Any) -> Any:
        match value:
            case np.ndarray() if value.dtype.kind in "biufmM":
                self.arrays.append(value.astype(value.dtype.newbyteorder("<"), copy=False))
                return ["array", len(self.arrays) - 1, self.arrays[-1].dtype.str, value.shape]
            case np.ndarray() if value.dtype.kind in "OU":
                return ["objects", self._each(value.ravel().tolist()), value.shape]
            case _ if sparse.issparse(value):
                matrix = sparse.csr_array(value)
                parts = self._each([matrix.data, matrix.indices, matrix.indptr])
                return ["sparse", parts, list(map(int, matrix.shape))]
            case pd.RangeIndex() if value.start == 0 and value.step == 1 and value.name is None:
                return ["positions", len(value)]
            case pd.MultiIndex():
                levels = [value.get_level_values(level) for level in range(value.nlevels)]
                return ["multiindex", self._each(levels)]
            case pd.Index():
                return ["index", self._column(value), self.encode(value.name)]
            case pd.Categorical():
                return self._column(pd.Series(value))
            case pd.Series():
                return ["series", self._column(value), *self._each([value.index, value.name])]
            case pd.DataFrame():
                columns = [self._column(column) for _, column in value.items()]
                return ["frame", columns, *self._each([value.index, value.columns])]
        cls = type(value)
        name = self._names.get(f"{cls.__module__}:{cls.__qualname__}")
        if name is None:
            raise UnstorableError(
                f"Cannot save a {cls.__module__}.{cls.__qualname__}: a file holds only numbers, "
                "text, times and netformula's own classes."
            )
        state = {key: self.encode(item) for key, item in value.to_state().items()}
        self.objects.append({"class": name, "state": state})
        return ["object", len(self.objects) - 1]

    def _column(self, column: pd.Series | pd.Index) -> Any:
        dtype, values = column.dtype, column.array
        if isinstance(dtype, pd.CategoricalDtype):
            return ["categorical", *self._each([values.codes, dtype.categories, dtype.ordered])]
        if isinstance(dtype, pd.DatetimeTZDtype):
            instants = pd.DatetimeIndex(values)
            zone = getattr(dtype.tz, "key", None) or getattr(dtype.tz, "zone", None)
            offset = dtype.tz.utcoffset(None) or datetime.timedelta()
            utc = instants.tz_convert(None).to_numpy()
            return ["zoned", self.encode(utc), zone or offset.total_seconds()]
        if isinstance(dtype, np.dtype):
            return self.encode(column.to_numpy())
        try:
            items = self._each([None if item is pd.NA else item for item in column.tolist()])
        except UnstorableError as error:
            raise UnstorableError(f"{error} Convert or drop the column {column.name!r}.") from None
        return ["nullable", items, dtype.kind]

    def _each(self, values: Any) -> list[Any]:
        return [value if type(value) is str else self.encode(value) for value in values]

    def _variable(self, value: Any) -> Any:
        from netformula.data.network import as_network, is_network

        try:
            return self.encode(as_network(value) if is_network(value) else value)
        except UnstorableError:
            return ["absent"]
