"""Sort the levels of an attribute as R does, and choose among them as R's ``levels=`` does."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import FormulaError, did_you_mean, listing

from .syntax import as_text
from .values import AsIs, Extreme, Function, numbers, vector

# The Unicode collation order: spaces and punctuation, digits, then letters.
_PUNCTUATION = "\t\n\r _-–—,;:!?.'‘’\"“”()[]{}@*/\\&#%`^+<=>|~$"
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_UNDECOMPOSED = str.maketrans(
    {"ø": "o\u0338", "ł": "l\u0335", "đ": "d\u0335", "æ": "a\u0335e", "œ": "o\u0335e"}
)


def collation_key(text: str) -> tuple[Any, ...]:
    """Letters decide first, then accents, then case, lower before upper: a, A, b, É, Z."""
    letters: list[tuple[int, int]] = []
    accents: list[int] = []
    for character in unicodedata.normalize("NFD", text.casefold()).translate(_UNDECOMPOSED):
        if unicodedata.combining(character):
            accents.append(_ACCENTS.find(character) + 1 or ord(character))
            continue
        accents.append(0)
        if character in _PUNCTUATION:
            letters.append((0, _PUNCTUATION.index(character)))
        else:
            letters.append((1 + character.isalnum() + character.isalpha(), ord(character)))
    return letters, accents, [character.isupper() for character in text], text


def sort_levels(values: Any) -> list[Any]:
    """The distinct values in R's order. A categorical keeps its own order."""
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return list(pd.Categorical(values).remove_unused_categories().categories.tolist())
    array = vector(values)
    distinct = vector(pd.unique(array[~pd.isna(array)]))
    if distinct.dtype != object:
        return list(np.sort(distinct).tolist())
    return sorted(distinct, key=lambda level: collation_key(as_text(level)))


def select(
    options: Sequence[Any],
    selection: Any,
    noun: str = "level",
    *,
    values: Any = None,
    repeats: bool = False,
) -> list[int]:
    """Positions, from 0, of the chosen options.

    Numbers count from 1 and leave out when negative, booleans mask, and text or ``I(...)`` names
    the options themselves. ``LARGEST`` and ``SMALLEST`` go by frequency in ``values``.
    """
    if selection is None:
        return list(range(len(options)))
    if isinstance(selection, Function):
        selection = selection(list(options))
    elif hasattr(selection, "evaluate"):
        known = {".": vector(list(options)), ".levels": vector(list(options)), ".attr": values}
        selection = selection.evaluate(known)
    if isinstance(selection, Extreme):
        return _by_frequency(options, selection, values)
    try:
        chosen = vector(selection).ravel(order="F")
    except (ValueError, OverflowError) as error:
        raise FormulaError(
            f"Choose {noun}s by position, by name or with TRUE and FALSE."
        ) from error
    if pd.isna(chosen).any():
        raise FormulaError(f"A choice of {noun}s cannot hold NA.")
    if isinstance(selection, AsIs) or chosen.dtype == object:
        positions = _by_value(options, chosen, noun)
    elif chosen.dtype == bool:
        if not len(chosen) or len(options) % len(chosen):
            raise FormulaError(
                f"There are {len(options)} {noun}s, but {len(chosen)} TRUE or FALSE."
            )
        positions = np.flatnonzero(np.resize(chosen, len(options))).tolist()
    else:
        positions = _by_position(options, numbers(chosen), noun)
    if not repeats and len(set(positions)) < len(positions):
        twice = Counter(positions).most_common(1)[0][0]
        raise FormulaError(f"The {noun} {as_text(options[twice])} is chosen twice.")
    return positions


def _by_value(options: Sequence[Any], chosen: np.ndarray, noun: str) -> list[int]:
    def spelling(value: Any) -> str:
        return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)

    known = {spelling(option): k for k, option in enumerate(options)}
    for name in map(spelling, chosen):
        if name not in known:
            raise FormulaError(
                f"There is no {noun} {name!r}.{did_you_mean(name, known)}"
                f" The {noun}s are {listing(known, most=20)}."
            )
    return [known[spelling(value)] for value in chosen]


def _by_position(options: Sequence[Any], chosen: np.ndarray, noun: str) -> list[int]:
    wrong = chosen[(np.abs(chosen) > len(options)) | (chosen != np.round(chosen)) | (chosen == 0)]
    if len(wrong):
        by_value = not isinstance(options, range) and wrong[0] in options
        raise FormulaError(
            f"There is no {noun} number {as_text(abs(wrong[0]))}: positions run from 1 to"
            f" {len(options)}."
            + (f" To choose by value, write I({as_text(wrong[0])}) or I(c(...))." * by_value)
        )
    if (chosen > 0).all():
        return list((chosen.astype(int) - 1).tolist())
    if (chosen > 0).any():
        raise FormulaError("Positive and negative positions cannot be mixed. Is -(1:2) meant?")
    return list(np.setdiff1d(np.arange(len(options)), -chosen.astype(int) - 1).tolist())


def _by_frequency(options: Sequence[Any], extreme: Extreme, values: Any) -> list[int]:
    if values is None or not 1 <= extreme.count <= len(options):
        raise FormulaError(
            f"LARGEST and SMALLEST choose from 1 to {len(options)} levels of a node attribute."
        )
    counts = Counter(vector(values).tolist())
    sign = -1 if extreme.largest else 1
    ranked = sorted(range(len(options)), key=lambda k: sign * counts[options[k]])
    return sorted(ranked[extreme.count :]) if extreme.excluded else ranked[: extreme.count]
