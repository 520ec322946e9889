"""Operators that leave their terms as they are: they name, repeat or paste them."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.operators.inner import (
    as_formula,
    build_inner,
    coefficient_names,
    completed,
    limit_statistics,
    renamed,
    with_offset,
    without_offset,
)
from netformula.backends.ergm.statistic import Statistic, names_of
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.errors import FormulaError, listing
from netformula.formula import Quoted, as_text
from netformula.formula.values import simplify, vector

_PATTERNS = {"(": "{0}({1})", "prepend": "{0}{1}", "append": "{1}{0}", "replace": "{0}"}


def _labelled(names: list[str], label: Any, pattern: str) -> list[str]:
    if isinstance(label, Quoted):
        return _labelled(names, label.evaluate(dict.fromkeys([".", ".x"], vector(names))), "{0}")
    if callable(label):
        label, pattern = [label(name) for name in names], "{0}"
    if label is None:
        return names
    labels = vector(label).ravel()
    if len(labels) not in (1, len(names)):
        raise FormulaError(f"Give one label, or one for each of {listing(names)}.")
    return [
        name if pd.isna(text) else pattern.format(as_text(text), name)
        for text, name in zip(np.resize(labels, len(names)), names, strict=True)
    ]


@TERMS.term("Label")
def labelled(context: Context, formula: Any, label: Any, pos: str = "(") -> list[Statistic]:
    """Terms under other names: label(name), or with pos "prepend", "append" or "replace". The
    label may be a function of a name."""
    pos = completed("pos", pos, _PATTERNS)
    statistics = build_inner(context, formula)
    bare = [without_offset(statistic) for statistic in statistics]
    own, counted = coefficient_names(bare), names_of(bare)
    if isinstance(label, list) and len(label) == 2:
        for_coefficients, for_statistics = label
    else:
        # Labels that are counted out for a curve's coefficients need not fit its statistics.
        fits = len(own) == len(counted) or not isinstance(label, np.ndarray)
        for_coefficients, for_statistics = label, label if fits else None
    if context.counts and isinstance(label, list):
        for_coefficients = None  # an estimated decay has been replaced by its counts
    new_own = iter(_labelled(own, for_coefficients, _PATTERNS[pos]))
    new_counted = iter(_labelled(counted, for_statistics, _PATTERNS[pos]))
    result = []
    for statistic, plain in zip(statistics, bare, strict=True):
        coefficients = list(itertools.islice(new_own, len(plain.coefficient_names)))
        names = list(itertools.islice(new_counted, len(plain.names)))
        if plain.curve:
            plain = replace(plain, names=names, curve=replace(plain.curve, names=coefficients))
        else:
            plain = replace(plain, names=names if for_coefficients is None else coefficients)
        result.append(with_offset(plain, statistic.offset))
    return result


@TERMS.term("I")
def pasted(context: Context, formula: Any) -> list[Statistic]:
    """The terms of a formula that was written elsewhere, as text or a list of texts."""
    return build_inner(context, formula)


@TERMS.term("Passthrough")
def passthrough(context: Context, formula: Any, label: bool = False) -> list[Statistic]:
    """The terms as they are."""
    prefix = "Passthrough~" if label else ""
    return [renamed(s, lambda name: prefix + name) for s in build_inner(context, formula)]


def _sequence(context: Context, values: Any) -> list[Any]:
    if isinstance(values, Quoted):
        values = values.evaluate(dict.fromkeys([".", ".nw"], context.network))
    elif callable(values):
        values = values(context.network)
    items = values.values() if isinstance(values, dict) else values
    several = isinstance(values, list | dict)
    return [simplify(item) for item in (items if several else vector(values).ravel())]


@TERMS.term("For")
def repeated(context: Context, /, *formula: Any, **loops: Any) -> list[Statistic]:
    """A formula once for each value of a placeholder, as in For(~kstar(k), k=2:4)."""
    sequences = [_sequence(context, values) for values in loops.values()]
    if len(formula) != 1 or not sequences or not all(sequences):
        raise FormulaError("For takes one formula and named values, as in For(~kstar(k), k=2:4).")
    template = as_formula(context, formula[0])
    statistics: list[Statistic] = []
    limit_statistics(math.prod(map(len, sequences)))
    count = 0
    for values in itertools.product(*sequences):
        built = build_inner(context, template.substitute(dict(zip(loops, values, strict=True))))
        limit_statistics(count := count + len(names_of(built)))
        statistics += built
    return statistics
