"""Checks of numeric keywords."""

from numbers import Integral
from typing import Any

import numpy as np

from ...errors import NetformulaError


def positive(name: str, value: Any, kind: type) -> Any:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_number and 0 < value < np.inf):
        noun = "whole number" if kind is Integral else "number"
        raise NetformulaError(f"{name} must be a positive {noun}, not {value!r}.")
    return value
