"""R's operators on vectors: arithmetic, comparisons, logic and indexing, with missing values."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import FormulaError, did_you_mean

from .levels import collation_key, select
from .syntax import as_text
from .values import Extreme, limit_length, numbers, vector


def whole(array: np.ndarray) -> np.ndarray:
    """Floats as integers where they all are, so that they can serve as counts and indices."""
    exact = (np.abs(array) < 2**53).all() and (array == np.round(array)).all()
    return array.astype(np.int64) if exact else array


def aligned(*values: Any) -> tuple[np.ndarray, ...]:
    arrays = [vector(value) for value in values]
    shapes = {array.shape for array in arrays if array.size != 1}
    if len(shapes) > 1:
        raise FormulaError(f"These have different lengths: {sorted(map(math.prod, shapes))}.")
    return tuple(np.broadcast_arrays(*arrays))


def with_missing(result: np.ndarray, absent: np.ndarray) -> np.ndarray:
    return np.where(absent, np.array(None), result) if absent.any() else result


def arithmetic(operation: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        if len(operands) == 1 and operation is np.subtract:
            if isinstance(operands[0], Extreme):
                return -operands[0]
            operands = 0, *operands
        arrays = aligned(*operands)
        result = reduce(operation, map(numbers, arrays))
        return whole(result) if all(array.dtype.kind in "bi" for array in arrays) else result

    return apply


def _comparison(operation: Callable[..., Any]) -> Callable[..., Any]:
    def apply(left: Any, right: Any) -> np.ndarray:
        a, b = aligned(left, right)
        absent = pd.isna(a) | pd.isna(b)
        if not any(isinstance(item, str) for x in (a, b) if x.dtype == object for item in x.flat):
            return with_missing(operation(numbers(a), numbers(b)), absent)
        ordered = [x for x in (left, right) if isinstance(x, pd.Categorical) and x.ordered]
        key: Callable[[str], Any] = collation_key
        if operation in (operator.eq, operator.ne):
            key = str
        elif ordered:
            key = {as_text(x): k for k, x in enumerate(ordered[0].categories)}.__getitem__
        result = [
            not gap and operation(key(as_text(x)), key(as_text(y)))
            for x, y, gap in zip(a.flat, b.flat, absent.flat, strict=True)
        ]
        return with_missing(np.reshape(result, a.shape), absent)

    return apply


def _logic(decisive: bool) -> Callable[..., Any]:
    """``|`` or ``&``: one decisive operand settles it, even if the other is missing."""

    def apply(left: Any, right: Any) -> np.ndarray:
        a, b = map(numbers, aligned(left, right))
        settled = (np.abs(a) > 0) | (np.abs(b) > 0) if decisive else (a == 0) | (b == 0)
        return with_missing(settled == decisive, ~settled & np.isnan(a + b))

    return apply


def negation(x: Any) -> np.ndarray:
    return with_missing(numbers(x) == 0, np.isnan(numbers(x)))


def member(x: Any, table: Any) -> np.ndarray:
    a, b = vector(x), vector(table)
    return np.isin(a, b) if object not in (a.dtype, b.dtype) else pd.Index(texts(a)).isin(texts(b))


def texts(x: Any) -> np.ndarray:
    return np.array([as_text(item) for item in vector(x)], dtype=object)


def index(x: Any, *indices: Any) -> Any:
    if isinstance(x, Mapping | pd.DataFrame) and len(indices) == 1 and isinstance(indices[0], str):
        if indices[0] not in x:
            raise FormulaError(f"There is no {indices[0]!r} here.{did_you_mean(indices[0], x)}")
        return x[indices[0]]
    if isinstance(x, list) and len(indices) == 1:
        chosen = [x[k] for k in select(range(len(x)), indices[0], "element")]
        return chosen[0] if len(chosen) == 1 else chosen
    array = vector(x)
    if len(indices) != array.ndim:
        raise FormulaError(f"This needs {array.ndim} indices, not {len(indices)}.")
    positions = [
        select(range(size), chosen, "element", repeats=True)
        for size, chosen in zip(array.shape, indices, strict=True)
    ]
    limit_length(math.prod(map(len, positions)))
    return array[np.ix_(*positions)].squeeze()


_ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

OPERATORS: dict[str, Callable[..., Any]] = {
    **{symbol: arithmetic(operation) for symbol, operation in _ARITHMETIC.items()},
    **{symbol: _comparison(operation) for symbol, operation in _COMPARISONS.items()},
    **dict.fromkeys(("[", "[[", "$"), index),
    "|": _logic(decisive=True),
    "&": _logic(decisive=False),
    "!": negation,
    "%in%": member,
}
