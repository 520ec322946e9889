"""Sums, products, logarithms and exponentials of statistics."""

from typing import Any

import numpy as np
from scipy import sparse

from netformula.backends.ergm.evaluation import Evaluator, Kernels, evaluate, notify, stack
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.operators.inner import (
    as_formula,
    build_inner,
    joined,
    pass_update,
    prepare_plain,
    with_offset,
    without_offset,
)
from netformula.backends.ergm.statistic import Setup, Statistic, kernel, names_of
from netformula.backends.ergm.structs import Floats, Ints, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.compilation import helper
from netformula.errors import FormulaError, listing
from netformula.formula.values import AsIs, numbers, vector

LOG_ZERO = -(2.0**26)  # R's -1 / sqrt(.Machine$double.eps)
_ZERO = 1e-9  # what rounding may leave of a running total that has come back to zero


class Combination(Struct):
    """Each statistic is a weighted sum of the inner ones, with the weights in sparse rows."""

    inner: Kernels
    starts: Ints
    columns: Ints
    weights: Floats
    # Only where it is not linear: logarithms are taken before the sum, or exponentials after it.
    values: Floats  # the inner statistics on the graph as it is
    logarithm: bool
    exponential: bool
    log_zero: float


@kernel
def _linear_change(g: Graph, i: int, j: int, p: Combination, out: Floats) -> None:
    delta = evaluate(g, p.inner, i, j)
    for row in range(len(out)):
        for k in range(p.starts[row], p.starts[row + 1]):
            out[row] += p.weights[k] * delta[p.columns[k]]


@helper
def _value(p: Combination, row: int, delta: Floats, share: float) -> float:
    total = 0.0
    for k in range(p.starts[row], p.starts[row + 1]):
        value = p.values[p.columns[k]] + share * delta[p.columns[k]]
        if p.logarithm:
            value = np.log(value) if value > _ZERO else p.log_zero
        total += p.weights[k] * value
    return np.exp(total) if p.exponential else total


@kernel
def _nonlinear_change(g: Graph, i: int, j: int, p: Combination, out: Floats) -> None:
    delta = evaluate(g, p.inner, i, j)
    for row in range(len(out)):
        out[row] += _value(p, row, delta, 1.0) - _value(p, row, delta, 0.0)


@kernel
def _nonlinear_update(g: Graph, i: int, j: int, p: Combination, sign: int) -> None:
    if sign < 0:
        notify(g, p.inner, i, j, sign)
    delta = evaluate(g, p.inner, i, j)
    for k in range(len(delta)):
        p.values[k] += sign * delta[k]
    if sign > 0:
        notify(g, p.inner, i, j, sign)


def _plain(statistics: list[Statistic], operator: str) -> Statistic:
    if curved := [s for s in statistics if s.curve]:
        raise FormulaError(
            f"{operator} needs statistics that do not depend on coefficients, unlike "
            f"{listing(names_of(curved), most=3)}. Fix the decay, or put Curve or Offset "
            f"around {operator}."
        )
    return joined(statistics)


def _combined(
    context: Context,
    inner: Statistic,
    names: list[str],
    matrix: sparse.csr_array,
    logarithm: bool = False,
    exponential: bool = False,
    log_zero: float = LOG_ZERO,
) -> Statistic:
    """``matrix @ inner``, perhaps with logarithms before and exponentials after."""

    def parameters(setup: Setup) -> Combination:
        return Combination(
            inner=prepare_plain([inner], setup.max_ties),
            starts=matrix.indptr,
            columns=matrix.indices,
            weights=matrix.data,
            values=stack([inner], "empty"),
            logarithm=logarithm,
            exponential=exponential,
            log_zero=log_zero,
        )

    def before(field: str) -> np.ndarray:
        values = stack([inner], field)
        return np.where(values > _ZERO, np.log(values), log_zero) if logarithm else values

    with np.errstate(all="ignore"):
        # No zero may be stored in these, as zero times an infinite bound is NaN.
        rising, falling = matrix.multiply(matrix > 0), matrix.multiply(matrix < 0)
        least, most = before("lower"), before("upper")
        sums = (
            matrix @ before("empty"),
            rising @ least + falling @ most,
            rising @ most + falling @ least,
        )
        empty, lower, upper = np.exp(sums) if exponential else sums
    linear = not logarithm and not exponential
    if logarithm and log_zero > np.log(_ZERO):
        lower, upper = -np.inf, np.inf  # log0 may lie above the logarithms of small values
    statistic = Statistic(
        names,
        _linear_change if linear else _nonlinear_change,
        parameters,
        update=(inner.update and pass_update) if linear else _nonlinear_update,
        empty=empty,
        dyadic=inner.dyadic if linear else None,
        lower=lower,
        upper=upper,
        moves=inner.moves,
    )
    if not linear:
        _require_defined(context, inner, statistic, logarithm)
    if np.any(inner.offset) and not _only_scales(matrix):
        raise FormulaError(
            "An offset cannot be combined with other statistics. Put offset(...) around the whole."
        )
    return with_offset(statistic, inner.offset)


def _only_scales(matrix: sparse.csr_array) -> bool:
    rows, columns = matrix.nonzero()
    return matrix.shape[0] == matrix.shape[1] and np.array_equal(rows, columns)


def _require_defined(context: Context, inner: Statistic, outer: Statistic, logarithm: bool) -> None:
    with np.errstate(invalid="ignore"):
        values = Evaluator([inner, outer], context.network).values
    before, after = np.split(values, [len(inner.names)])
    if logarithm and (negative := before < -_ZERO).any():
        raise FormulaError(
            f"{listing(np.array(inner.names)[negative])} is negative on this network, and so has "
            "no logarithm or power."
        )
    if (infinite := ~np.isfinite(after)).any():
        raise FormulaError(
            f"{listing(np.array(outer.names)[infinite])} is too large for a number, or divides by "
            "zero, on this network or a part of it."
        )


def _elementwise(context: Context, formula: Any, operator: str, **options: Any) -> Statistic:
    inner = _plain(build_inner(context, formula), operator)
    names = [f"{operator}~{name}" for name in without_offset(inner).names]
    return _combined(context, inner, names, sparse.eye_array(len(names), format="csr"), **options)


@TERMS.term("Log")
def logarithms(context: Context, formula: Any, log0: float = LOG_ZERO) -> Statistic:
    """The natural logarithm of each statistic, and log0 where it is zero."""
    if not isinstance(log0, int | float) or not np.isfinite(log0):
        raise FormulaError("log0 must be one finite number.")
    return _elementwise(context, formula, "Log", logarithm=True, log_zero=log0)


@TERMS.term("Exp")
def exponentials(context: Context, formula: Any) -> Statistic:
    """The exponential of each statistic."""
    return _elementwise(context, formula, "Exp", exponential=True)


def _weights(left: Any, size: int, presets: tuple[str, str]) -> sparse.csr_array:
    """What a formula's left side does to its statistics, as a matrix."""
    if isinstance(left, str) and left in presets:
        return sparse.csr_array(
            np.full((1, size), 1 if left == presets[0] else 1 / size), dtype=float
        )
    given = vector(left)
    if given.dtype != object and np.isfinite(given).all():
        if given.ndim == 1 and len(given) in (1, size):
            return sparse.csr_array(sparse.diags_array(np.resize(numbers(given), size)))
        if given.ndim == 2 and given.shape[1] == size:
            return sparse.csr_array(numbers(given))
    raise FormulaError(
        f'The left side of a formula with {size} statistics is "{presets[0]}", "{presets[1]}", one '
        f"number, {size} numbers, or a matrix with {size} columns."
    )


def _labels(label: Any, inner_names: list[list[str]], size: int, operator: str) -> list[str]:
    if callable(label):
        label = label(inner_names)
    prefix = "" if isinstance(label, AsIs) else f"{operator}~"
    labels = vector(label).ravel()
    if len(labels) not in (1, size) or not all(isinstance(text, str) for text in labels):
        raise FormulaError(f"label must be one text, or one for each of the {size} statistics.")
    if len(labels) < size:
        return [f"{prefix}{labels[0]}{k + 1}" for k in range(size)]
    return [prefix + text for text in labels]


def _across_formulas(
    context: Context,
    formulas: Any,
    label: Any,
    operator: str,
    presets: tuple[str, str],
    **options: Any,
) -> Statistic:
    several = isinstance(formulas, list | np.ndarray | dict)
    listed = (
        list(formulas.values() if isinstance(formulas, dict) else formulas)
        if several
        else [formulas]
    )
    if not listed:
        raise FormulaError(f"{operator} needs at least one formula.")
    parts, blocks = [], []
    for formula in (as_formula(context, each) for each in listed):
        parts.append(_plain(build_inner(context, formula), operator))
        with (formula.left or formula).node.span.blamed():
            left = formula.left.evaluate() if formula.left else 1
            blocks.append(_weights(left, len(parts[-1].names), presets))
    if len(sizes := {block.shape[0] for block in blocks}) > 1:
        raise FormulaError(
            f"The formulas must give equally many statistics, not {listing(sorted(sizes))}. "
            f'"{presets[0]}" ~ terms makes one of several.'
        )
    names = _labels(label, [list(part.names) for part in parts], sizes.pop(), operator)
    matrix = sparse.hstack(blocks, format="csr")
    return _combined(context, joined(parts), names, matrix, **options)


@TERMS.term("Sum")
def sums(context: Context, formulas: Any, label: Any) -> Statistic:
    """The sum of a list of formulas, statistic by statistic. A formula's left side is its weights,
    a matrix, "sum" or "mean"."""
    return _across_formulas(context, formulas, label, "Sum", ("sum", "mean"))


@TERMS.term("Prod")
def products(context: Context, formulas: Any, label: Any) -> Statistic:
    """The product of a list of formulas, statistic by statistic. A formula's left side is its
    powers, a matrix, "prod" or "geomean"."""
    options = {"logarithm": True, "exponential": True}
    return _across_formulas(context, formulas, label, "Prod", ("prod", "geomean"), **options)
