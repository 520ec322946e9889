"""Checks of the numbers that users pass: counts, sizes and coefficients."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ..errors import NetformulaError, did_you_mean, listing
from .newton import Array


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def require_positive(argument: str, value: Any) -> None:
    if not (is_number(value) and value > 0):
        raise NetformulaError(f"{argument} must be a positive number, not {value!r}.")


def require_count(argument: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise NetformulaError(f"{argument} must be a whole number from {least} up, not {value!r}.")


def coefficient_vector(params: Any, names: list[str], defaults: Mapping[str, float]) -> Array:
    """Coefficients given by name or in order. Those with ``defaults`` may be left out."""
    labelled = isinstance(params, pd.Series) and not isinstance(params.index, pd.RangeIndex)
    if labelled or isinstance(params, Mapping):
        given = {**defaults, **dict(params.items())}
    else:
        values = np.atleast_1d(np.asarray(params, object))
        needed = names if len(values) == len(names) else [n for n in names if n not in defaults]
        if len(values) != len(needed):
            raise _not_numbers(names)
        given = {**defaults, **dict(zip(needed, values, strict=True))}
    if unknown := [name for name in given if name not in names]:
        raise NetformulaError(
            f"params names {unknown[0]!r}, but the model has no such coefficient."
            + did_you_mean(unknown[0], names)
        )
    if lacking := [name for name in names if name not in given]:
        raise NetformulaError(
            f"params has no value for {listing(lacking)}. The model has {listing(names, 20)}."
        )
    try:
        vector = np.array([given[name] for name in names], float)
    except (TypeError, ValueError):
        raise _not_numbers(names) from None
    if vector.ndim != 1 or not np.isfinite(vector).all():
        raise _not_numbers(names)
    return vector


def _not_numbers(names: list[str]) -> NetformulaError:
    return NetformulaError(
        f"params must be {len(names)} finite numbers, in order or by name: {listing(names, 20)}."
    )
