"""The syntax tree of an R expression, its text as R prints it, and errors that point into it."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from netformula.errors import FormulaError, NetformulaError

NAME = r"(?:[^\W\d_]|[_.])[\w.]*"
_UNSPACED = {"/", "^", ":", "$", "%%", "%/%"}
_SHOWN = 60  # characters of a long line kept on each side of the caret


@dataclass(frozen=True)
class Span:
    """A stretch of a formula's text."""

    text: str
    start: int
    end: int

    def __str__(self) -> str:
        return self.text[self.start : self.end]

    def to(self, other: "Span") -> "Span":
        return Span(self.text, self.start, other.end)

    def pointer(self) -> str:
        """The line that holds this stretch, with carets under it."""
        line_start = self.text.rfind("\n", 0, self.start) + 1
        before = re.sub(r"\s", " ", self.text[line_start : self.start])
        after = self.text[self.start :].partition("\n")[0].rstrip()
        if len(before) > _SHOWN:
            before = "..." + before[-_SHOWN:]
        if len(after) > _SHOWN:
            after = after[:_SHOWN] + "..."
        carets = "^" * max(1, min(self.end - self.start, len(after)))
        return f"\n    {before}{after}\n    {' ' * len(before)}{carets}"

    def error(self, message: str) -> FormulaError:
        return FormulaError(message + self.pointer())

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Point here from any of our errors that does not yet point somewhere."""
        try:
            yield
        except NetformulaError as error:
            if re.search(r"\n +\^+\Z", str(error)):
                raise
            kind = FormulaError if type(error) is NetformulaError else type(error)
            raise kind(str(error) + self.pointer()) from error.__cause__


@dataclass(frozen=True, eq=False)
class Node:
    """A constant, a name, a call or an operator. ``keywords`` names the arguments of a call."""

    kind: Literal["constant", "name", "call", "operator"]
    value: Any
    span: Span
    arguments: tuple["Node", ...] = ()
    keywords: tuple[str | None, ...] = ()

    def is_operator(self, *symbols: str) -> bool:
        return self.kind == "operator" and self.value in symbols

    def walk(self) -> Iterator["Node"]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    def substitute(self, values: Mapping[str, Any]) -> "Node":
        """The same expression with some names replaced by constants."""
        if self.kind == "name" and self.value in values:
            return Node("constant", values[self.value], self.span)
        return replace(self, arguments=tuple(each.substitute(values) for each in self.arguments))

    def __str__(self) -> str:
        if self.kind == "constant":
            quoted = isinstance(self.value, str)
            return json.dumps(self.value, ensure_ascii=False) if quoted else as_text(self.value)
        if self.kind == "name":
            return _symbol(self.value)
        parts = [str(argument) for argument in self.arguments]
        if self.kind == "call":
            named = (
                part if keyword is None else f"{_symbol(keyword)} = {part}"
                for keyword, part in zip(self.keywords, parts, strict=True)
            )
            return f"{_symbol(self.value)}({', '.join(named)})"
        if self.value == "(":
            return f"({parts[0]})"
        if self.value in ("[", "[["):
            return f"{parts[0]}{self.value}{', '.join(parts[1:])}{']' * len(self.value)}"
        if len(parts) == 1:
            return self.value + parts[0]
        return (self.value if self.value in _UNSPACED else f" {self.value} ").join(parts)


def _symbol(name: str) -> str:
    return name if re.fullmatch(NAME, name) else f"`{name}`"


def as_text(value: Any) -> str:
    """R's ``as.character`` of one value: how it appears in the name of a statistic."""
    if value is None:
        return "NULL"
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if not isinstance(value, float | np.floating):
        return str(value)
    if not math.isfinite(value):
        return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    rounded = float(f"{value:.15g}") + 0.0
    fixed = np.format_float_positional(rounded, trim="-")
    return min(fixed, np.format_float_scientific(rounded, trim="-"), key=len)
