"""The errors that a user can cause, and the wording that their messages share."""

import difflib
from collections.abc import Iterable
from typing import Any


class NetformulaError(ValueError):
    """Base class of every error that a user's input can cause."""


class FormulaError(NetformulaError):
    """A formula cannot be read, or does not suit the data."""


class DataError(NetformulaError):
    """The data are malformed or ambiguous."""


class EstimationError(NetformulaError):
    """No trustworthy estimate was found. ``partial`` holds what there is to inspect."""

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial


class DegeneracyError(EstimationError):
    """The model puts its weight on networks far from the observed one."""

    suggestion: str | None = None  # a formula to use instead, if one was found


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; or nothing."""
    spellings = {str(option).strip().casefold(): str(option) for option in known}
    nearest = difflib.get_close_matches(str(name).strip().casefold(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def require_choice(argument: str, value: object, allowed: Iterable[object]) -> None:
    """Refuse a value that is not one of an argument's options."""
    options = list(allowed)
    if not any(isinstance(value, type(option)) and value == option for option in options):
        raise NetformulaError(
            f"{argument} must be one of {listing(map(repr, options), most=20)}, not {value!r}."
            + did_you_mean(value, options)
        )
