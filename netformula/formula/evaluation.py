"""Evaluate the arguments of terms, from a table of allowed functions and never with ``eval``."""

import inspect
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.errors import InvalidIndexError

from netformula.errors import FormulaError, NetformulaError, did_you_mean, listing

from .binding import bind, split_positional
from .functions import CONSTANTS, FUNCTIONS, bind_columns
from .scope import Scope
from .syntax import Node
from .terms import Term, parse, terms_of
from .values import AsIs, Function, limit_length, simplify, vector

Columns: TypeAlias = Mapping[str, Any] | pd.DataFrame

_ABBREVIATIONS = {"T": True, "F": False}
_MISUSE = (TypeError, ValueError, ArithmeticError, LookupError, AttributeError, InvalidIndexError)


@dataclass(frozen=True, eq=False)
class Quoted:
    """An expression that waits to be evaluated: ``~expr``, or an argument taken as it was typed.

    Of ``a ~ b`` this is ``b``, and ``left`` is ``a``.
    """

    node: Node
    scope: Scope
    left: "Quoted | None" = None

    @classmethod
    def of(cls, node: Node, scope: Scope) -> "Quoted":
        if not node.is_operator("~"):
            return cls(node, scope)
        *left, right = node.arguments
        return cls(right, scope, cls(left[0], scope) if left else None)

    @property
    def text(self) -> str:
        """The expression as it appears in the names of statistics: R's spelling, less spaces."""
        return "".join(str(self.node).split())

    def __repr__(self) -> str:
        return f"{self.left.node} ~ {self.node}" if self.left else f"~{self.node}"

    def terms(self) -> list[Term]:
        """The expression read as the right side of a formula."""
        if self.node.kind == "constant" and isinstance(self.node.value, str):
            return parse(self.node.value).terms
        return terms_of(self.node)

    def evaluate(self, columns: Columns | None = None) -> Any:
        """The expression's value. A name is first one of ``columns``."""
        return evaluate(self.node, self.scope, columns)

    def substitute(self, values: Mapping[str, Any]) -> "Quoted":
        return replace(self, node=self.node.substitute(values))

    def names(self) -> set[str]:
        """Every name that the expression holds: variables, functions and keywords."""
        nodes = list(self.node.walk())
        keywords = {keyword for node in nodes for keyword in node.keywords if keyword}
        return keywords | {node.value for node in nodes if node.kind in ("name", "call")}


def evaluate(node: Node, scope: Scope, columns: Columns | None = None) -> Any:
    """Scalars come back as Python scalars, vectors as numpy arrays, ``~expr`` as `Quoted`."""
    if node.kind == "constant":
        return node.value
    if node.kind == "name":
        return _look_up(node, scope, columns)
    if node.is_operator("~"):
        return Quoted.of(node, scope)
    if node.is_operator("("):
        return evaluate(node.arguments[0], scope, columns)
    with node.span.blamed(), np.errstate(all="ignore"), warnings.catch_warnings():
        # A result that is not a number is refused, with its nodes, by whoever reads it.
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            return _from_python(_call(node, scope, columns), str(node.value))
        except NetformulaError:
            raise
        except _MISUSE as error:
            raise FormulaError(f"{node.value} cannot take these values ({error}).") from error


def _call(node: Node, scope: Scope, columns: Columns | None) -> Any:
    held = 0

    def value(argument: Node) -> Any:
        nonlocal held
        result = evaluate(argument, scope, columns)
        if argument.kind != "name" and isinstance(result, np.ndarray):
            held += result.size
            limit_length(held / 100)
        return result

    if node.is_operator("$"):
        return FUNCTIONS["$"](value(node.arguments[0]), node.arguments[1].value)
    name = node.value.removeprefix("np.").removeprefix("math.")
    keywords = node.keywords or (None,) * len(node.arguments)
    pairs = list(zip(keywords, node.arguments, strict=True))
    if name == "cbind":
        labels = [key or (each.value if each.kind == "name" else "") for key, each in pairs]
        return bind_columns(labels, [value(each) for each in node.arguments])
    if name in FUNCTIONS:
        parameters = list(inspect.signature(FUNCTIONS[name]).parameters.values())
        bound, rest = bind(name, parameters, node.arguments, keywords)
        values = {parameter: value(each) for parameter, each in bound.items()}
        positional = split_positional(parameters, values, [value(each) for each in rest])
        return FUNCTIONS[name](*positional, **values)
    if name in scope and callable(scope[name]):
        return Function(name, scope[name])(
            *(value(each) for key, each in pairs if key is None),
            **{key: value(each) for key, each in pairs if key is not None},
        )
    raise FormulaError(
        f"A formula does not know the function {name}.{did_you_mean(name, [*FUNCTIONS, 'cbind'])}"
        " A Python function of your own can be called by its name."
    )


def _look_up(node: Node, scope: Scope, columns: Columns | None) -> Any:
    name = node.value
    if columns is not None and name in columns:
        column = columns[name]
        return _column(column) if isinstance(column, pd.Series) else column
    if name in _ABBREVIATIONS:
        return _ABBREVIATIONS[name]
    if name in scope:
        with node.span.blamed():
            return _from_python(scope[name], name)
    if name in CONSTANTS:
        return CONSTANTS[name]
    if columns is not None and len(known := list(columns)):
        raise node.span.error(
            f"{name} is neither an attribute nor a variable."
            f"{did_you_mean(name, known) or did_you_mean(name, scope)}"
            f" The attributes are {listing(known, most=20)}."
        )
    nearest = did_you_mean(name, [*scope, *CONSTANTS, "TRUE", "FALSE", "NULL"])
    raise node.span.error(
        f"{name} is neither a covariate nor a variable.{nearest}"
        f' The name of an attribute needs quotes: "{name}".'
    )


def _column(series: pd.Series) -> Any:
    return series.array if isinstance(series.dtype, pd.CategoricalDtype) else vector(series)


def _from_python(value: Any, name: str) -> Any:
    """A caller's list is a vector and a caller's function knows its name; the rest is as it is."""
    if isinstance(value, range):
        limit_length((value.stop - value.start) / value.step if value else 0)
        return simplify(np.arange(value.start, value.stop, value.step))
    if isinstance(value, list | tuple) and name != "list" and value:
        if all(isinstance(item, str | int | float | np.generic) for item in value):
            return simplify(vector(value))
        return list(value)
    if isinstance(value, AsIs) and isinstance(value.value, Quoted):
        return value.value
    if callable(value) and not isinstance(value, Function):
        return Function(name, value)
    return simplify(value)
