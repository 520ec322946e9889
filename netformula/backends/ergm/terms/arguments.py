"""Check the arguments that many terms share."""

from typing import Any

import numpy as np

from netformula.errors import FormulaError
from netformula.formula import Attribute, as_text
from netformula.formula.values import numbers

MOST_STATISTICS = 1_000_000

# Defaults that are told from the same value typed by the user, as R's missing() does.
BUT_FIRST: Any = np.int64(-1)
UNSTATED: Any = np.True_


def number(name: str, value: Any, least: float = -np.inf, most: float = np.inf) -> float:
    array = numbers(value).ravel()
    if len(array) != 1 or not (np.isfinite(array[0]) and least <= array[0] <= most):
        limits = f" from {least:.3g}" * (least > -np.inf) + f" to {most:.3g}" * (most < np.inf)
        raise FormulaError(f"{name} must be one finite number{limits}.")
    return float(array[0])


def counts(name: str, value: Any, least: int = 0, infinite: bool = False) -> np.ndarray:
    """One or more whole numbers, as floats."""
    array = numbers(value).ravel()
    allowed = (array >= least) & (array == np.round(array)) & (infinite | np.isfinite(array))
    if not len(array) or not allowed.all():
        raise FormulaError(f"{name} must be one or more whole numbers from {least} up.")
    return array


def selection(levels: Any, base: Any = None, keep: Any = None) -> Any:
    """``levels`` if it was typed, or else what R's older ``base`` or ``keep`` says."""
    if levels is not None and levels is not BUT_FIRST:
        return levels
    if keep is not None:
        return keep
    if base is None:
        return levels
    return -counts("base", base) if np.any(counts("base", base)) else None


def chosen_levels(attribute: Attribute, levels: Any) -> tuple[list[str], np.ndarray]:
    """The chosen levels as text, and each node's place among them or -1."""
    chosen = attribute.select(levels)
    if not chosen:
        raise FormulaError(
            f"No level of {attribute.name} is left: it has {len(attribute.levels)}. "
            "Choose other levels, or remove the term."
        )
    return [as_text(level) for level in chosen], attribute.codes(chosen)


def require_few(count: float, cure: str) -> None:
    if count > MOST_STATISTICS:
        raise FormulaError(
            f"This term needs {count:,.0f} cells, and the limit is {MOST_STATISTICS:,}. {cure}"
        )


def require_unused(unless: str, **arguments: Any) -> None:
    """No option is ignored."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise FormulaError(f"{name} has no effect {unless}.")
