"""From the arguments of `nf.robust` to a width for each statistic, and a list of tolerances."""

import math
from collections.abc import Iterable, Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from netformula.errors import NetformulaError, did_you_mean, listing
from netformula.estimation.arguments import is_number
from netformula.estimation.worst_case import Problem, Surface
from netformula.results.selection import of_term

UNITS = {"sd": " SD", "percent": "%", "absolute": ""}


def checked_tolerances(tolerance: Any) -> list[float]:
    several = isinstance(tolerance, Iterable) and not isinstance(tolerance, str | Mapping)
    values = np.ravel(tolerance).tolist() if isinstance(tolerance, np.ndarray) else None
    values = values or (list(tolerance) if several else [tolerance])
    if not values or not all(is_number(value) and value >= 0 for value in values):
        hint = " Sizes by statistic go in terms=." * isinstance(tolerance, Mapping)
        raise NetformulaError(
            f"tolerance must be a number from 0 up, or several, not {tolerance!r:.80}.{hint}"
        )
    return sorted(set(map(float, values)))


def from_confidence(confidence: float, count: int, box: bool) -> float:
    """The tolerance that holds ``count`` independent standard normal errors with this chance."""
    from scipy.special import chdtri

    if box:
        return NormalDist().inv_cdf((1 + confidence ** (1 / count)) / 2)
    return math.sqrt(chdtri(count, 1 - confidence))


def default_tolerances(critical: float) -> list[float]:
    return sorted({float(f"{critical * share:.2g}") for share in (0.25, 0.5, 0.75)})


def relative_sizes(terms: Any, problem: Problem, names: list[str]) -> dict[str, float]:
    """The uncertain coefficients among the model's ``names``, each with its relative size."""
    if terms is None or (isinstance(terms, str) and terms == "all"):
        sizes = dict.fromkeys(problem.candidates if terms else problem.default, 1.0)
        if not sizes:
            raise NetformulaError(
                "No statistic of this model is uncertain by default, since none depends on other "
                'ties or on past events. Name the uncertain ones in terms=, or pass terms="all".'
            )
        return sizes
    if isinstance(terms, Mapping | pd.Series):
        pairs = list(terms.items())
    else:
        several = isinstance(terms, Iterable) and not isinstance(terms, str)
        pairs = [(term, 1.0) for term in (terms if several else [terms])]
    sizes = {}
    # A coefficient's own name overrides that of its term.
    for term, size in sorted(pairs, key=lambda pair: str(pair[0]) in names):
        if not (is_number(size) and size >= 0):
            raise NetformulaError(
                f"The relative size of {term} in terms must be a number from 0 up, not {size!r}."
            )
        sizes |= dict.fromkeys(_coefficients(str(term), problem.candidates, names), float(size))
    if not any(sizes.values()):
        raise NetformulaError("terms must name at least one statistic, with a size above 0.")
    return {name: size for name, size in sizes.items() if size}


def _coefficients(term: str, candidates: list[str], names: list[str]) -> list[str]:
    found = [term] if term in names else of_term(term, names)
    if not found:
        raise NetformulaError(
            f"terms names {term!r}, which is not a coefficient of this model."
            f"{did_you_mean(term, names)} They are {listing(names, 20)}."
        )
    if not set(found) & set(candidates):
        raise NetformulaError(
            f"{term} cannot be uncertain: an offset is not estimated, and a baseline has no "
            f"statistic to be in error. Choose among {listing(candidates, 20)}."
        )
    return [name for name in found if name in candidates]


def widths(surface: Surface, sizes: Mapping[str, float], unit: str) -> tuple[pd.Series, str]:
    """Each free coefficient's error at a tolerance of 1, and what that unit is."""
    status = surface.nominal.status
    relative = pd.Series(sizes).reindex(status.index[status == "free"], fill_value=0.0)
    if not relative.any():
        raise NetformulaError(
            f"No uncertain statistic has a finite estimate ({listing(sizes)}), so there is nothing "
            "that an error could change. Name others in terms=."
        )
    if unit == "absolute":
        return relative, "each statistic's own units"
    if unit == "sd":
        units, words = surface.spread()
        words = f"standard deviations of each statistic {words}"
    else:
        units, words = surface.magnitude()
        units, words = units / 100, f"percent of each statistic's {words}"
    if len(flat := relative.index[(relative > 0) & ~(units > 0)]):
        raise NetformulaError(
            f"Tolerances are in {words}, which is zero for {listing(flat)}. Use another unit=, or "
            "leave it out of terms=."
        )
    return (relative * units).where(relative > 0, 0.0), words
