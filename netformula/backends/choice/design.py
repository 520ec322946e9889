"""From a patsy formula and a long table to columns of numbers."""

import ast
import builtins
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...data.columns import PLAIN, as_numbers
from ...data.tables import holds_text, quoted
from ...errors import DataError, FormulaError, did_you_mean
from ...estimation.newton import Array
from ...formula import sort_levels
from . import limits
from .table import WHAT, LongTable

_FUNCTIONS = {
    "np": np,
    "log": np.log,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "offset": np.asarray,
}
_DECORATION = re.compile(r"[\s$€£%,'\u2212]")


class Design:
    """A formula, with the levels and centring that it learnt from the table it was built on.

    Terms that only name a column are looked up. patsy evaluates any other as Python, which is
    refused unless the formula is ``trusted``.
    """

    def __init__(
        self, formula: str, table: LongTable, variables: Mapping[str, Any], trusted: bool = True
    ) -> None:
        self.formula, self._table = formula, table
        left, right = _parse(formula)
        # A column may be named like an expression, as those made from event terms are.
        odd = [name for name in table.frame if isinstance(name, str) and not name.isidentifier()]
        self._whole = {_squeezed(name): name for name in odd}
        self.response = left.code if left else "chosen"
        self.response_column = _plain_column(self.response)
        factors = [factor for term in right for factor in term.factors]
        names = [name for factor in factors for name in self._reads(factor.code)]
        self.columns = [name for name in dict.fromkeys(names) if name in table.frame.columns]
        self.has_code = self.response_column is None or not all(map(self._lookup, factors))
        if self.has_code and not trusted:
            raise DataError(f"The formula {formula!r} has Python expressions, and was not run.")
        self.variables = _caller_variables(
            formula, [*(_names(left.code) if left else ()), *names], table, variables
        )
        self.levels = {}
        for name in self.columns:
            column = table.column(name)
            if holds_text(column) and not any(self._declares(f.code, name) for f in factors):
                _refuse_numbers_as_text(column)
            if holds_text(column) or isinstance(column.dtype, pd.CategoricalDtype):
                self.levels[name] = sort_levels(column.drop_duplicates())
        # patsy builds a matrix of levels by levels for each factor, so count the levels first.
        for term in right:
            least = math.prod(self._least_columns(factor.code) for factor in term.factors)
            limits.require_size(least, len(table.frame), "rows", limits.FEWER_LEVELS)
        # Columns of numbers that stand alone are their own design, and patsy would only copy them.
        alone = [self._as_it_stands(term) for term in right]
        self._numbers = [factor for factor in alone if factor] if all(alone) else []
        self.names: list[str] = [f.code for f in self._numbers] or self._info.column_names[1:]
        limits.require_size(len(self.names), len(table.frame), "rows", limits.FEWER_LEVELS)

    def __getstate__(self) -> dict[str, Any]:
        # patsy's objects refuse to be pickled, so a worker process builds them again.
        return {key: value for key, value in vars(self).items() if key != "_info"}

    def matrix(self, table: LongTable) -> Array:
        """The columns called ``names``, in the table's row order."""
        import patsy

        if self._numbers:
            columns = [table.column(factor.column) for factor in self._numbers]
            return np.column_stack([as_numbers(column, WHAT) for column in columns])
        data, keep_gaps = self._data(table), patsy.NAAction(NA_types=[])
        try:
            with _as_formula_errors(), np.errstate(all="ignore"):
                [matrix] = patsy.build_design_matrices([self._info], data, NA_action=keep_gaps)
        except TypeError as error:
            raise DataError(
                f"The terms of {self.formula!r} must give real numbers or labels. Turn a duration "
                "into a number, as with column.dt.total_seconds()."
            ) from error
        if len(matrix) != len(table.frame):
            raise FormulaError(f"The terms of {self.formula!r} need a value for each row.")
        return np.asarray(matrix)[:, 1:]

    def answers(self, table: LongTable) -> pd.Series:
        """The left side of the formula, which marks the chosen rows."""
        import patsy

        if self.response_column is not None:
            return table.column(self.response_column)
        data = {n: table.column(n) for n in _names(self.response) if n in self._table.frame}
        factor = patsy.EvalFactor(self.response)
        state: dict[str, Any] = {}
        with _as_formula_errors():
            factor.memorize_passes_needed(state, self._environment())
            values = np.ravel(factor.eval(state, data))
        if len(values) != len(table.frame):
            raise FormulaError(f"{self.response} needs a value for each row.")
        return pd.Series(values, name=self.response)

    @cached_property
    def _info(self) -> Any:
        import patsy

        # With an intercept, each factor leaves out a reference level, as it must within a set.
        terms = [patsy.INTERCEPT] + [
            patsy.Term([self._lookup(factor) or factor for factor in term.factors])
            for term in _parse(self.formula)[1]
        ]
        data = self._data(self._table)
        with _as_formula_errors(), np.errstate(all="ignore"):
            return patsy.design_matrix_builders(
                [terms], lambda: iter([data]), self._environment(), patsy.NAAction(NA_types=[])
            )[0]

    def _lookup(self, factor: Any) -> "_Column | None":
        if name := self._named(factor.code):
            return _Column(name, name)
        name = _plain_column(factor.code, wrappers=("C", "offset"))
        return _Column(factor.code, name) if name is not None and name in self.columns else None

    def _as_it_stands(self, term: Any) -> "_Column | None":
        """A term's only factor, if that is a column of numbers."""
        factor = self._lookup(term.factors[0]) if len(term.factors) == 1 else None
        if factor is None or factor.code.startswith("C("):
            return None
        return factor if self._table.column(factor.column).dtype.kind in "iuf" else None

    def _least_columns(self, code: str) -> int:
        """The levels but one of a factor that is a column, or ``C(column, ...)``; else 1."""
        name = self._named(code)
        if name is None:
            match _tree(code):
                case ast.Call(ast.Name("C"), [first, *_]) if (
                    name := _column_of(first, ())
                ) in self.columns:
                    return max(int(self._table.frame[name].nunique()) - 1, 1)
                case node:
                    name = _column_of(node, ())
        return max(len(self.levels[name]) - 1, 1) if name in self.levels else 1

    def _named(self, code: str) -> str | None:
        """The column whose name is this whole expression."""
        return None if code.isidentifier() else self._whole.get(_squeezed(code))

    def _reads(self, code: str) -> list[str]:
        return [name] if (name := self._named(code)) else _names(code)

    def _declares(self, code: str, name: str) -> bool:
        """Whether a factor does something with a column, rather than take it as it is."""
        return not self._named(code) and name in _names(code) and _plain_column(code) is None

    def _environment(self) -> Any:
        import patsy

        return patsy.EvalEnvironment([self.variables, _FUNCTIONS])

    def _data(self, table: LongTable) -> dict[str, pd.Series]:
        data = {name: table.column(name) for name in self.columns}
        for name, column in data.items():
            if name in self.levels:
                codes = _level_codes(column, self.levels[name])
                values = pd.Categorical.from_codes(codes, self.levels[name])
                data[name] = pd.Series(values, index=column.index, name=name)
            elif holds_text(column):
                data[name] = pd.Series(as_numbers(column, WHAT), index=column.index, name=name)
        return data


@dataclass(frozen=True)
class _Column:
    """A patsy factor that reads a column, and evaluates nothing."""

    code: str
    column: str
    origin = None

    def name(self) -> str:
        return self.code

    def memorize_passes_needed(self, state: Any, environment: Any) -> int:
        return 0

    def eval(self, state: Any, data: Mapping[str, pd.Series]) -> Any:
        from patsy.builtins import C

        column = data[self.column]
        if self.code.startswith("offset("):
            return as_numbers(column, WHAT)
        return C(column) if self.code.startswith("C(") else column


def _level_codes(column: pd.Series, levels: list[Any]) -> Any:
    """The position of each value among the levels that a model knows."""
    codes = pd.Index(levels, dtype=object).get_indexer(column.astype(object))
    if (codes < 0).any():
        raise DataError(
            f"Column {column.name!r} holds {quoted(column[codes < 0].unique())}, but the model "
            f"knows only the levels {quoted(levels)}."
        )
    return codes


@contextmanager
def _as_formula_errors() -> Iterator[None]:
    import patsy

    try:
        yield
    except patsy.PatsyError as error:
        raise FormulaError(str(error)) from None
    except SyntaxError as error:
        raise FormulaError(
            f"{error.text!r} is not a Python expression. Write an unusual column name as Q('name')."
        ) from None


def _parse(formula: str) -> tuple[Any, list[Any]]:
    """The left side's factor, if any, and the right side's terms without the intercept."""
    import patsy

    if not isinstance(formula, str):
        raise FormulaError(
            f"The formula must be text such as 'chosen ~ price', not {type(formula).__name__}."
        )
    with _as_formula_errors():
        description = patsy.ModelDesc.from_formula(formula)
    left = [factor for term in description.lhs_termlist for factor in term.factors]
    right = [term for term in description.rhs_termlist if term.factors]
    if len(left) > 1 or not right:
        raise FormulaError(
            f"{formula!r} needs the column that marks the chosen rows on the left of ~, and at "
            "least one feature on the right. An intercept cancels within each set."
        )
    for term in right:
        if len(term.factors) > 1 and any(f.code.startswith("offset(") for f in term.factors):
            raise FormulaError(
                f"{term.name()}: an offset cannot be part of an interaction. Multiply inside it, "
                "as in offset(a * b)."
            )
    return (left[0] if left else None), right


def _tree(code: str) -> ast.expr:
    with _as_formula_errors():
        return ast.parse(code, mode="eval").body


def _names(code: str) -> list[str]:
    """The columns, variables and functions that an expression reads."""
    nodes = list(ast.walk(_tree(code)))
    if any(isinstance(node, ast.BitXor) for node in nodes):
        raise FormulaError(f"In {code}, write a power with ** rather than ^.")
    local = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    names = [_column_of(node, ()) for node in nodes if isinstance(node, ast.expr)]
    return [name for name in names if name is not None and name not in local]


def _plain_column(code: str, wrappers: tuple[str, ...] = ()) -> str | None:
    """The column that an expression merely names, perhaps inside one of some functions."""
    return _column_of(_tree(code), wrappers)


def _column_of(node: ast.expr, wrappers: tuple[str, ...]) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
            return name
        case ast.Call(ast.Name(function), [first], []) if function in wrappers:
            return _column_of(first, ())
    return None


def _squeezed(code: str) -> str:
    """Without spaces, which patsy adds and removes."""
    return "".join(code.split())


def _caller_variables(
    formula: str, names: list[str], table: LongTable, variables: Mapping[str, Any]
) -> dict[str, Any]:
    import patsy.builtins

    found = {}
    for name in names:
        if name in table.frame.columns or name in patsy.builtins.__all__:
            continue
        if name in _FUNCTIONS and variables.get(name) is _FUNCTIONS[name]:
            continue  # the usual `np` need not be saved with a fit
        if name in variables:
            found[name] = variables[name]
        elif name not in _FUNCTIONS and not hasattr(builtins, name):
            raise FormulaError(
                f"{formula!r} uses {name!r}, which is not a column of the {WHAT}. Its columns are "
                f"{quoted(table.frame.columns)}." + did_you_mean(name, table.frame.columns)
            )
    return found


def _refuse_numbers_as_text(column: pd.Series) -> None:
    """Text that is mostly numbers would otherwise become a factor with a level for each."""
    levels = column.unique()
    numeric = sum(bool(PLAIN.fullmatch(_DECORATION.sub("", str(level)))) for level in levels)
    if 2 * numeric > len(levels):
        try:
            as_numbers(column, WHAT)
        except DataError as error:
            raise DataError(f"{error} If they are labels, write C({column.name}).") from None
