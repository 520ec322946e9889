"""What all operators do with the terms inside them: read, build, rename and join them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from netformula.backends.ergm.evaluation import (
    Kernels,
    evaluate,
    notify,
    prepare,
    split_coefficients,
    stack,
    starting_coefficients,
)
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.statistic import Curve, Dyadic, Setup, Statistic, kernel, names_of
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms.context import Context
from netformula.errors import FormulaError, require_choice
from netformula.formula import Quoted
from netformula.formula.parser import read
from netformula.formula.terms import MAX_TERMS


def as_formula(context: Context, value: Any) -> Quoted:
    """A formula given as ``~terms``, as text, or as several texts to be joined by +."""
    if isinstance(value, Quoted):
        return value
    texts = list(value) if isinstance(value, np.ndarray) and value.ndim == 1 else [value]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise FormulaError("Expected a formula here, such as ~edges + triangle.")
    text = " + ".join([texts[0], *(text.lstrip("~ ") for text in texts[1:])])
    return Quoted.of(read(text), context.scope.with_covariates(context.network.covariates))


def build_inner(context: Context, formula: Any) -> list[Statistic]:
    """The statistics of an operator's formula: at least one."""
    try:
        statistics = context.build(as_formula(context, formula).terms())
    except RecursionError:
        raise FormulaError("This formula holds itself, or is nested too deeply.") from None
    if not names_of(statistics):
        raise FormulaError("The formula inside this operator gives no statistic.")
    return statistics


def completed(argument: str, value: Any, options: Collection[str]) -> str:
    """The option that a text is, or is the start of, as with R's ``match.arg``."""
    matches = [option for option in options if isinstance(value, str) and option.startswith(value)]
    value = matches[0] if len(matches) == 1 else value
    require_choice(argument, value, options)
    return value


def limit_statistics(count: int) -> None:
    if count > MAX_TERMS:
        raise FormulaError(f"This gives more than {MAX_TERMS:,} statistics, which is the limit.")


def coefficient_names(statistics: Sequence[Statistic]) -> list[str]:
    return [name for statistic in statistics for name in statistic.coefficient_names]


def offset_flags(statistics: Sequence[Statistic]) -> np.ndarray:
    """For each coefficient, whether it is an offset."""
    return np.concatenate([np.full(len(s.coefficient_names), s.offset) for s in statistics])


def curve_of(statistic: Statistic) -> Curve:
    """A statistic's curve, or the identity where it has none."""
    size = len(statistic.names)
    return statistic.curve or Curve(
        statistic.names, lambda theta: theta, lambda _: np.eye(size), np.zeros(size), linear=True
    )


def without_offset(statistic: Statistic) -> Statistic:
    """The statistic as it was before `with_offset`."""

    def bare(names: Sequence[str]) -> list[str]:
        return [name[7:-1] if name.startswith("offset(") else name for name in names]

    if not np.any(statistic.offset):
        return statistic
    curve = statistic.curve and replace(statistic.curve, names=bare(statistic.curve.names))
    return replace(statistic, names=bare(statistic.names), curve=curve, offset=False)


def with_offset(statistic: Statistic, flags: np.ndarray | bool) -> Statistic:
    """The statistic with these coefficients given by the user, and named ``offset(...)``."""

    def marked(names: Sequence[str], marks: Any) -> list[str]:
        pairs = zip(names, np.full(len(names), marks), strict=True)
        return [f"offset({name})" if mark else name for name, mark in pairs]

    if not np.any(flags):
        return statistic
    bare = without_offset(statistic)
    curve = bare.curve and replace(bare.curve, names=marked(bare.curve.names, flags))
    names = marked(bare.names, np.all(flags) if curve else flags)
    return replace(bare, names=names, curve=curve, offset=flags)


def renamed(statistic: Statistic, rename: Callable[[str], str]) -> Statistic:
    """The statistic and its coefficients under other names. As in R, ``offset(`` stays in front."""
    bare = without_offset(statistic)
    curve = bare.curve and replace(bare.curve, names=[*map(rename, bare.curve.names)])
    named = replace(bare, names=[*map(rename, bare.names)], curve=curve)
    return with_offset(named, statistic.offset)


def prepare_plain(statistics: Sequence[Statistic], max_ties: int = 1) -> Kernels:
    """Kernels of statistics that have no curve. Dyad-independent ones need no room for ties."""
    return prepare(statistics, Setup(max_ties, np.zeros(len(names_of(statistics)))))


def joint_dyadic(statistics: Sequence[Statistic]) -> Dyadic | None:
    """What a function of these statistics' changes depends on, if all are dyad-independent."""
    parts = [statistic.dyadic for statistic in statistics if statistic.dyadic]
    return Dyadic.joint(parts) if len(parts) == len(statistics) else None


class Nested(Struct):
    inner: Kernels


@kernel
def _joined_change(g: Graph, i: int, j: int, p: Nested, out: Floats) -> None:
    delta = evaluate(g, p.inner, i, j)
    for k in range(len(out)):
        out[k] += delta[k]


@kernel
def pass_update(g: Graph, i: int, j: int, p: Nested, sign: int) -> None:
    """Keeps the inner terms' state. It suits any struct whose first field is ``inner``."""
    notify(g, p.inner, i, j, sign)


def joined(statistics: Sequence[Statistic]) -> Statistic:
    """Several statistics as one, which is dyad-independent only if they all are."""
    if len(statistics) == 1:
        return statistics[0]
    return Statistic(
        names_of(statistics),
        _joined_change,
        lambda setup: Nested(inner=prepare(statistics, setup)),
        update=pass_update if any(statistic.update for statistic in statistics) else None,
        empty=stack(statistics, "empty"),
        dyadic=joint_dyadic(statistics),
        lower=stack(statistics, "lower"),
        upper=stack(statistics, "upper"),
        moves=reduce(frozenset.union, (statistic.moves for statistic in statistics)),
        curve=_joint_curve(statistics) if any(s.curve for s in statistics) else None,
        offset=offset_flags(statistics),
    )


def _joint_curve(statistics: Sequence[Statistic]) -> Curve:
    curves = [curve_of(statistic) for statistic in statistics]

    def each(theta: np.ndarray, field: str) -> list[np.ndarray]:
        pairs = zip(curves, split_coefficients(statistics, theta), strict=True)
        return [getattr(curve, field)(own) for curve, own in pairs]

    def gathered(field: str) -> np.ndarray:
        return np.concatenate([np.full(len(c.names), getattr(c, field)) for c in curves])

    return Curve(
        coefficient_names(statistics),
        eta=lambda theta: np.concatenate(each(theta, "eta")),
        jacobian=lambda theta: block_diag(*each(theta, "jacobian")),
        start=starting_coefficients(statistics),
        lower=gathered("lower"),
        upper=gathered("upper"),
        shape=gathered("shape"),
        linear=all(curve.linear for curve in curves),
    )
