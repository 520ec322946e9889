"""Operators that fix coefficients, or make them functions of fewer ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from netformula.backends.ergm.evaluation import split_coefficients
from netformula.backends.ergm.operators.inner import (
    build_inner,
    coefficient_names,
    curve_of,
    joined,
    limit_statistics,
    offset_flags,
    with_offset,
    without_offset,
)
from netformula.backends.ergm.part import WALL
from netformula.backends.ergm.statistic import Curve, Setup, Statistic
from netformula.backends.ergm.structs import Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.errors import FormulaError, listing
from netformula.formula import Quoted, as_text, select
from netformula.formula.values import numbers, vector

Map = Callable[[np.ndarray], np.ndarray]


def _with_coefficients(context: Context, formula: Any, which: Any) -> tuple[list[Any], list[int]]:
    """The statistics as a model has them, and the positions of the chosen coefficients."""
    statistics = build_inner(replace(context, counts=False), formula)
    names = coefficient_names([without_offset(statistic) for statistic in statistics])
    limit_statistics(len(names))
    return statistics, select(names, which, "coefficient")


@TERMS.term("offset", quoted=["term"])
def offset(context: Context, term: Quoted, which: Any = None) -> list[Statistic]:
    """A term whose coefficients, or those in which, are given by offset= and not estimated. -Inf
    forbids what the term counts."""
    if context.counts and which is None:
        return [with_offset(statistic, True) for statistic in build_inner(context, term)]
    statistics, chosen = _with_coefficients(context, term, which)
    flags = offset_flags(statistics)
    flags[chosen] = True
    owns = split_coefficients(statistics, flags)
    if context.counts and any(statistic.curve for statistic in statistics):
        return build_inner(context, term)
    return [with_offset(s, own) for s, own in zip(statistics, owns, strict=True)]


def _reparametrized(inner: Statistic, outer: Curve) -> Statistic:
    """The statistic with ``outer.eta`` of new coefficients in place of its own."""
    own, parameters = curve_of(inner), inner.parameters

    def mapped(setup: Setup) -> Struct:
        assert not isinstance(parameters, Struct)
        return parameters(Setup(setup.max_ties, outer.eta(setup.theta)))

    curve = replace(
        outer,
        eta=lambda theta: own.eta(outer.eta(theta)),
        jacobian=lambda theta: own.jacobian(outer.eta(theta)) @ outer.jacobian(theta),
        linear=outer.linear and own.linear,
    )
    parameters_now = parameters if isinstance(parameters, Struct) else mapped
    return replace(inner, parameters=parameters_now, curve=curve)


def _fixed(statistic: Statistic, values: np.ndarray) -> Statistic:
    """The statistic with only the coefficients whose value is NaN left."""
    free, own = np.isnan(values), curve_of(statistic)
    if free.all():
        return statistic
    if ((values < own.lower) | (values > own.upper)).any():
        raise FormulaError(f"coef is outside the values that {listing(own.names)} can take.")
    selection, constant = np.eye(len(free))[:, free], np.nan_to_num(values.clip(-WALL, WALL))

    def kept(field: Any) -> np.ndarray:
        return np.full(len(free), field)[free]

    outer = Curve(
        [name for name, is_free in zip(own.names, free, strict=True) if is_free],
        eta=lambda theta: constant + selection @ theta,
        jacobian=lambda _: selection,
        start=kept(own.start),
        lower=kept(own.lower),
        upper=kept(own.upper),
        shape=kept(own.shape),
        linear=True,
    )
    return replace(_reparametrized(statistic, outer), offset=kept(statistic.offset))


@TERMS.term("Offset")
def fixed(context: Context, formula: Any, coef: Any = 0, which: Any = None) -> list[Statistic]:
    """Terms whose coefficients, or those in which, are fixed at coef and not reported."""
    statistics, chosen = _with_coefficients(context, formula, which)
    names, given = coefficient_names(statistics), numbers(coef).ravel()
    if len(given) not in (1, len(chosen)) or np.isnan(given).any():
        wanted = listing(names[k] for k in sorted(chosen))
        raise FormulaError(f"coef needs one number, or one for each of {wanted}.")
    if len(set(given)) > 1 and chosen != sorted(chosen):
        raise FormulaError("List which, and so coef, in the order of the formula's coefficients.")
    values = np.full(len(names), np.nan)
    values[chosen] = given
    if context.counts:
        return build_inner(context, formula)
    pairs = zip(statistics, split_coefficients(statistics, values), strict=True)
    return [_fixed(statistic, own) for statistic, own in pairs]


def _called(function: Any, shape: tuple[int, ...], what: str, cov: Any) -> Map:
    """R's ``function(x, n, ...)``, with its result checked."""
    extra = () if cov is None else (cov,)

    def call(theta: np.ndarray) -> np.ndarray:
        return _shaped(function(theta.copy(), shape[-1], *extra), shape, what)

    return call


def _shaped(value: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = numbers(value)
    if array.squeeze().shape != tuple(size for size in shape if size != 1):
        sizes = (" by ".join(map(str, each)) for each in (shape, array.shape))
        raise FormulaError("{} must give {} numbers, not {}.".format(what, *sizes))
    return array.reshape(shape)


def _differences(eta: Map, theta: np.ndarray, step: float) -> np.ndarray:
    steps = np.diag(step * np.maximum(np.abs(theta), 1))
    return np.column_stack([(eta(theta + h) - eta(theta - h)) / (2 * h.sum()) for h in steps])


def _map_and_jacobian(
    map: Any, gradient: Any, cov: Any, start: np.ndarray, size: int
) -> tuple[Map, Map, bool]:
    """Also whether the map is linear."""
    if isinstance(map, str) and map == "rep":
        matrix = np.eye(len(start))[np.arange(size) % len(start)]
        return lambda theta: matrix @ theta, lambda _: matrix, True
    if not callable(map):
        raise FormulaError(
            'map is "rep", or the name of a Python function (x, n) that returns n coefficients. '
            "To fix coefficients at given numbers, use Offset(formula, coef)."
        )
    eta = _called(map, (size,), "map", cov)
    if not np.isfinite(eta(start)).all():
        raise FormulaError("map is not finite at the starting values. Give others in params.")
    if gradient is None:
        return eta, lambda theta: _differences(eta, theta, 1e-6), False
    linear = not callable(gradient)
    if not linear:
        transposed = _called(gradient, (len(start), size), "gradient", cov)
    elif isinstance(gradient, str) and gradient == "linear":
        constant = _differences(eta, start, 1.0).T
    else:
        constant = _shaped(gradient, (len(start), size), "gradient")

    def jacobian(theta: np.ndarray) -> np.ndarray:
        return (constant if linear else transposed(theta)).T

    # A wrong gradient would give wrong estimates without any sign of it.
    for point in start, start + np.linspace(0.1, 0.2, len(start)):
        expected = _differences(eta, point, 1e-6)
        if (np.abs(jacobian(point) - expected) > 1e-4 * (1 + np.abs(expected))).any():
            raise FormulaError("gradient is not the derivative of map. Correct it or leave it out.")
    return eta, jacobian, linear


@TERMS.term("Curve", aliases=["Parametrise", "Parametrize"])
def curved(
    context: Context,
    formula: Any,
    params: Any,
    map: Any,
    gradient: Any = None,
    minpar: Any = -np.inf,
    maxpar: Any = np.inf,
    cov: Any = None,
) -> Statistic | list[Statistic]:
    """Terms whose coefficients are a function of fewer ones: map is "rep" or a Python function
    (x, n). params names them, and as list(a=1) gives starting values."""
    inner = joined(build_inner(replace(context, counts=False), formula))
    limit_statistics(len(inner.names))
    if np.any(curve_of(inner).shape) or np.any(inner.offset):
        raise FormulaError(
            "Curve cannot hold an offset or an estimated decay. Move it out, or fix the decay."
        )
    names = [as_text(name) for name in (params if isinstance(params, dict) else vector(params))]
    starts = [0 if x is None else x for x in params.values()] if isinstance(params, dict) else 0
    size = len(inner.coefficient_names)
    limits = [numbers(values).ravel() for values in (starts, minpar, maxpar)]
    if not 0 < len(names) <= size:
        raise FormulaError(f"params must name from 1 to {size} coefficients.")
    if any(len(values) not in (1, len(names)) or np.isnan(values).any() for values in limits):
        raise FormulaError("params, minpar and maxpar take one number for each coefficient.")
    start, lower, upper = (np.resize(values, len(names)) for values in limits)
    if (lower >= upper).any() or not np.isfinite(start).all():
        raise FormulaError("minpar must be below maxpar, and the starting values finite.")
    start = start.clip(lower, upper)
    eta, jacobian, linear = _map_and_jacobian(map, gradient, cov, start, size)
    # An infinite estimate is looked for only in a linear coefficient, which must then be unbounded.
    linear &= bool(np.isinf([lower, upper]).all())
    curve = Curve(names, eta, jacobian, start, lower, upper, linear=linear)
    return replace(_reparametrized(inner, curve), offset=False)
