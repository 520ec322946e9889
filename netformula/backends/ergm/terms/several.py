"""N(): terms whose coefficients depend on what differs between the networks of a model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from netformula.backends.ergm.operators.inner import (
    build_inner,
    curve_of,
    limit_statistics,
    with_offset,
    without_offset,
)
from netformula.backends.ergm.statistic import Curve, Setup, Statistic
from netformula.backends.ergm.structs import Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.membership import LinearModel, MemberContext, as_member
from netformula.errors import FormulaError
from netformula.formula import Quoted

# From an operator's terms, built on the network, to the statistics that it stands for.
Transform = Callable[[MemberContext, list[Statistic]], list[Statistic]]


def varying_operator(name: str, transform: Transform, meaning: str) -> None:
    """Register an operator that takes N()'s arguments."""

    @TERMS.term(name, quoted=["lm", "subset", "offset"], meaning=meaning)
    def operator(
        context: Context,
        formula: Any,
        lm: Quoted | None = None,
        subset: Quoted | None = None,
        weights: Any = 1,
        contrasts: Any = None,
        offset: Quoted | None = None,
        label: Any = None,
    ) -> list[Statistic]:
        own = as_member(context, name, temporal=name != "N")
        if contrasts is not None or np.any(np.asarray(weights, dtype=object) != 1):
            raise FormulaError(f"{name} takes no weights or contrasts. Code the predictors in lm.")
        if not (label is None or isinstance(label, str) or callable(label)):
            raise FormulaError("label must be text, or a function of a term and a predictor.")
        model = own.predictors.model(lm, subset, offset)

        def named(term: str, predictor: str) -> str:
            if callable(label):
                return str(label(term, predictor))
            prefix = "" if label is None else f"{label},"
            return f"{name}({prefix}{predictor})~{term}"

        row = own.predictors.row(own.member)
        statistics = transform(own, build_inner(own, formula))
        width = len(model.names)
        limit_statistics(width * sum(len(each.coefficient_names) for each in statistics))
        return [
            with_offset(
                _varying(without_offset(each), model, row, named),
                np.full(len(each.coefficient_names), each.offset).repeat(width),
            )
            for each in statistics
        ]


def _varying(
    inner: Statistic, model: LinearModel, row: int, named: Callable[[str, str], str]
) -> Statistic:
    """The statistic with a coefficient for each of its own and each predictor."""
    names = [
        named(term, predictor) for term in inner.coefficient_names for predictor in model.names
    ]
    plain = [named(term, "+".join(model.names) or "0") for term in inner.names]
    if model.is_constant:
        return replace(inner, names=plain, curve=inner.curve and replace(inner.curve, names=names))
    size, width = len(inner.coefficient_names), len(model.names)
    matrix = (np.eye(size)[:, :, None] * model.matrix[row]).reshape(size, size * width)
    shift = 0.0 if model.offset is None else model.offset[row]

    def inward(theta: np.ndarray) -> np.ndarray:
        return matrix @ theta + shift

    def repeated(values: Any) -> np.ndarray:
        return np.full(size, values).repeat(width)

    varied, own = replace(inner, names=plain), curve_of(inner)
    unbounded = own.linear and np.isinf(own.lower).all() and np.isinf(own.upper).all()
    if not (unbounded or model.is_grouping):
        raise FormulaError(
            "An estimated decay can differ between groups of networks, as with lm=~0+group, but "
            "cannot follow a linear model or take an offset. Fix the decay with fixed=TRUE."
        )
    curve = Curve(
        names,
        lambda theta: own.eta(inward(theta)),
        lambda theta: own.jacobian(inward(theta)) @ matrix if inner.curve else matrix,
        repeated(own.start) * model.is_grouping,
        lower=repeated(own.lower),
        upper=repeated(own.upper),
        shape=repeated(own.shape),
        linear=own.linear,
    )
    make = inner.parameters
    if isinstance(make, Struct):
        return replace(varied, curve=curve)
    # A network in no group has no weight, but its kernels still need a decay that makes sense.
    idle = own.start * (not matrix.any())

    def parameters(setup: Setup) -> Struct:
        return make(replace(setup, theta=inward(setup.theta) + idle))

    return replace(varied, curve=curve, parameters=parameters)


varying_operator(
    "N",
    lambda context, statistics: statistics,
    "Terms summed over several networks, with coefficients that follow a linear model of them.",
)
