"""From a formula's terms to named columns: interactions, transforms and offsets."""

import itertools
import operator
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ...errors import FormulaError, listing
from ...formula import Term, as_text
from ...formula.evaluation import evaluate
from ...formula.syntax import Node
from ...formula.terms import terms_of
from .scaling import standardized
from .statistic import Level, Statistic, constant, product, transformed
from .terms import EVENT_TERMS, Context
from .terms.custom import custom_term

# Only functions that work element by element: candidates come a chunk at a time.
TRANSFORMS: dict[str, Any] = {
    **{
        name: getattr(np, name)
        for name in ("log", "log1p", "log2", "log10", "sqrt", "exp", "abs", "sign", "tanh")
    },
    "I": np.positive,
    "(": np.positive,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "**": np.power,
    ">": np.greater,
    ">=": np.greater_equal,
    "<": np.less,
    "<=": np.less_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
_UNARY = {"-": np.negative, "+": np.positive, "!": np.logical_not}
MAX_COLUMNS = 1_000


class Column(NamedTuple):
    statistic: Statistic
    term: Term
    is_offset: bool


def build_columns(terms: Sequence[Term], context: Context) -> list[Column]:
    """The terms' columns in order, each with a name of its own."""
    builder, columns = _Builder(context), []
    for term in terms:
        is_offset = term.name == "offset"
        if is_offset and len(term.arguments) != 1:
            raise term.error("offset takes one term, as in offset(log1p(inertia)).")
        for inner in terms_of(term.arguments[0]) if is_offset else [term]:
            for statistic in builder.statistics(inner):
                if context.process == "sender" and Level.RECEIVER in statistic.level:
                    raise term.error(
                        f'{statistic.name} depends on the receiver, whom process="sender" leaves '
                        'out. Use it with process="receiver" or "tie".'
                    )
                name = f"offset({statistic.name})" if is_offset else statistic.name
                columns.append(Column(statistic.named(name), term, is_offset))
        if len(columns) > MAX_COLUMNS:
            raise term.error(f"The formula has more than {MAX_COLUMNS:,} columns.")
    return _told_apart(columns)


def _told_apart(columns: list[Column]) -> list[Column]:
    """Columns that share a name, as a term does with its scaled twin, take their term's text."""
    names, widths = Counter(c.statistic.name for c in columns), Counter(c.term for c in columns)
    renamed = []
    for column in columns:
        name = column.statistic.name
        if names[name] > 1:
            name = str(column.term) + (f"[{name}]" if widths[column.term] > 1 else "")
        renamed.append(column._replace(statistic=column.statistic.named(name)))
    return renamed


class _Builder:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._built: dict[str, list[Statistic]] = {}

    def statistics(self, term: Term) -> list[Statistic]:
        """A term's statistics. One that is named twice, as in ``a + a:b``, is computed once."""
        if str(term) not in self._built:
            with term.span.blamed():
                self._built[str(term)] = self._build(term)
        return self._built[str(term)]

    def _build(self, term: Term) -> list[Statistic]:
        context, scope = self.context, self.context.scope
        if term.factors:
            combinations = self._combinations([self.statistics(factor) for factor in term.factors])
            return [product(each).named(":".join(s.name for s in each)) for each in combinations]
        if term.name in EVENT_TERMS:
            return EVENT_TERMS.build(term, context, scope, context.events.kind)
        if term.name in ("offset", "baseline", "0", "1"):
            raise FormulaError(f"{term.name} must stand by itself in the formula.")
        if _plain(term.name) in TRANSFORMS or term.name in ("std", "scale"):
            return self._expression(
                Node("call", term.name, term.span, term.arguments, term.keywords)
            )
        if term.name in scope and callable(function := scope[term.name]):
            if hasattr(function, "own_term"):
                raise FormulaError(f"{term.name} is a term of random graph models, not of events.")
            if any(self._holds_term(argument) for argument in term.arguments):
                raise FormulaError(
                    f"{term.name} cannot transform a term. Use I(...) with arithmetic, or one of "
                    f"{listing((name for name in TRANSFORMS if name.isalnum()), 20)}, std."
                )
            return custom_term(context, term, function)
        if term.name in context.events.roster.attributes:
            raise FormulaError(
                f'{term.name} is an attribute. Write send("{term.name}") or same("{term.name}").'
            )
        if term.name in context.events.column_names:
            raise FormulaError(
                f'{term.name} is a column of the event table. Write event("{term.name}").'
            )
        return EVENT_TERMS.build(term, context, scope)

    def _holds_term(self, node: Node) -> bool:
        return any(
            each.kind in ("name", "call") and each.value in EVENT_TERMS for each in node.walk()
        )

    def _expression(self, node: Node) -> list[Statistic]:
        scope, name = self.context.scope, _plain(str(node.value))
        is_number = (
            node.kind == "name"
            and name not in EVENT_TERMS
            and name in scope
            and not callable(scope[name])
        )
        if node.kind == "constant" or is_number:
            value = evaluate(node, scope)
            if not isinstance(value, int | float):
                raise node.span.error("Only terms and single numbers can be transformed.")
            return [constant(value).named(as_text(value))]
        if node.kind != "operator" and name not in TRANSFORMS and name not in ("std", "scale"):
            return self.statistics(terms_of(node)[0])
        inputs = [self._expression(argument) for argument in node.arguments]
        if node.is_operator("+", ":") and len(inputs) > 1:
            join = operator.add if name == "+" else operator.mul
            return [
                reduce(join, each).named(name.join(s.name for s in each))
                for each in self._combinations(inputs)
            ]
        function = (
            _UNARY if node.kind == "operator" and len(inputs) == 1 and name != "(" else TRANSFORMS
        ).get(name)
        if name in ("std", "scale") and len(inputs) == 1:
            return [
                standardized(x, self.context.risk).named(f"{name}({x.name})") for x in inputs[0]
            ]
        if function is None or function.nin != len(inputs) or any(node.keywords):
            raise node.span.error(f"{name} cannot be applied to terms in this way.")
        return [
            transformed(function, *each).named(_written(node.kind, name, [s.name for s in each]))
            for each in self._combinations(inputs)
        ]

    def _combinations(self, groups: list[list[Statistic]]) -> list[tuple[Statistic, ...]]:
        if np.prod([float(len(group)) for group in groups]) > MAX_COLUMNS:
            raise FormulaError(f"This makes more than {MAX_COLUMNS:,} columns.")
        return list(itertools.product(*groups))


def _plain(name: str) -> str:
    return name.removeprefix("np.")


def _written(kind: str, name: str, arguments: list[str]) -> str:
    if kind == "call" or name == "(":
        return f"{name.strip('(')}({', '.join(arguments)})"
    return name + arguments[0] if len(arguments) == 1 else name.join(arguments)
