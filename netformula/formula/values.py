"""The values of expressions: Python scalars, numpy vectors, and a few markers of R's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import FormulaError

MAX_LENGTH = 1_000_000


@dataclass(frozen=True)
class AsIs:
    """``I(...)``: levels by value, not by position."""

    value: Any


@dataclass(frozen=True)
class Extreme:
    """``LARGEST`` or ``SMALLEST``: the most or least frequent levels, or all but those."""

    largest: bool
    count: int = 1
    excluded: bool = False

    def __neg__(self) -> "Extreme":
        return replace(self, excluded=not self.excluded)


@dataclass(frozen=True)
class Collapsed:
    """``COLLAPSE_SMALLEST``: an attribute whose ``count`` rarest levels become one."""

    attribute: Any
    count: int
    into: Any


@dataclass(frozen=True)
class Function:
    """A Python callable, with the name that the formula gave it."""

    name: str
    function: Callable[..., Any]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return self.function(*arguments, **keywords)
        except Exception as error:
            raise FormulaError(f"{self.name} raised {type(error).__name__}: {error}") from error


def vector(value: Any) -> np.ndarray:
    """A value as an array of at least one dimension: numbers, booleans, or objects for text."""
    if isinstance(value, AsIs):
        return vector(value.value)
    if isinstance(value, dict):
        value = list(value.values())
    if (
        isinstance(value, pd.Series)
        and isinstance(value.dtype, np.dtype)
        and value.dtype.kind in "bif"
    ):
        value = value.to_numpy(copy=True)
    if isinstance(value, pd.Series | pd.Categorical | pd.Index | list | tuple):
        value = np.asarray(value, dtype=object)
    array = np.atleast_1d([] if value is None else value)
    if array.dtype.kind in "biuf":
        return array.astype({"b": bool, "f": float}.get(array.dtype.kind, np.int64), copy=False)
    array = array.astype(object)
    kind, absent = pd.api.types.infer_dtype(array.ravel()), pd.isna(array)
    if kind in ("integer", "boolean") and not absent.any():
        return array.astype(bool if kind == "boolean" else np.int64)
    if kind in ("integer", "floating", "mixed-integer-float", "integer-na", "decimal", "empty"):
        return np.where(absent, np.nan, array).astype(float)
    return array


def numbers(value: Any) -> np.ndarray:
    """A value as an array of floats. Booleans count as 0 and 1; text is refused."""
    array = vector(value)
    if array.dtype != object:
        return array.astype(float)
    absent = pd.isna(array)
    for item in array[~absent]:
        if not isinstance(item, int | float | np.number | np.bool_):
            raise FormulaError(f"Expected a number, not {item!r}.")
    return np.where(absent, np.nan, array).astype(float)


def simplify(value: Any) -> Any:
    """R has no scalars: a vector of one element becomes a Python scalar."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.ndim <= 1 and value.size == 1:
        return simplify(value.item())
    return value


def limit_length(length: float) -> int:
    if not 0 <= length < MAX_LENGTH + 1:
        raise FormulaError(f"A vector's length must lie between 0 and {MAX_LENGTH:,}.")
    return int(length)
