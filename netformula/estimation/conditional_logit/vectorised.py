"""Loops that the compiler turns into vector instructions."""

import math
from typing import Any

import numba
import numpy as np

from ...compilation import OPTIONS, holds_compiled_code

holds_compiled_code(__name__)

# The options of a function that only compiled code calls, for one that needs `fastmath` too.
_INNER: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}

_TAYLOR = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
# Adding this rounds to a whole number, and leaves a float's biased exponent in the low bits.
_ROUNDER = 1.5 * 2**52 + 1023
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_UNDERFLOW = -708.0


@numba.njit(fastmath={"contract"}, **_INNER)
def exponentiate(values: np.ndarray, largest: float) -> None:
    """Replace each value by exp(value - largest), to within a rounding or two.

    numba's own exp calls the C library for each, which is five times as slow.
    """
    for index in range(len(values)):
        exponent = values[index] - largest
        rounded = exponent * (1 / math.log(2)) + _ROUNDER
        doublings = rounded - _ROUNDER
        rest = exponent - doublings * _LOG_2_HIGH - doublings * _LOG_2_LOW
        series = 0.0
        for coefficient in _TAYLOR:
            series = series * rest + coefficient
        power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
        values[index] = 0.0 if exponent < _UNDERFLOW else series * power


@numba.njit(fastmath={"reassoc", "contract"}, **_INNER)
def weighted_dot(weights: np.ndarray, left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k] * left[k] * right[k]
    return total
