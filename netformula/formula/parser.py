"""Read the text of an R expression into a syntax tree. Python's spellings are read too."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from netformula.errors import FormulaError

from .syntax import NAME, Node, Span

MAX_DEPTH = 50
MAX_LENGTH = 100_000

_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#[^\n]*)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?P<name>{NAME}|`[^`\n]+`)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>%[^%\s]*%|\*\*|&&|\|\||\|>|[<>=!]=|[-+*/^:~!&|<>=$,()\[\]])""",
    re.VERBOSE | re.DOTALL,
)
_SPELLINGS = {"**": "^", "|>": "%>%", "&&": "&", "||": "|", "and": "&", "or": "|", "not": "!"}
_CONSTANTS = {
    "TRUE": True,
    "True": True,
    "FALSE": False,
    "False": False,
    "NULL": None,
    "None": None,
    "Inf": math.inf,
    "NA": math.nan,
    "NaN": math.nan,
}
# R's precedence: a higher number binds tighter.
_INFIX = {
    "~": 1,
    "|": 2,
    "&": 3,
    "+": 6,
    "-": 6,
    "*": 7,
    "/": 7,
    ":": 9,
    "^": 11,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 5),
}
_PREFIX = {"~": 1, "!": 4, "+": 10, "-": 10}
_PERCENT = 8
_NO_FUNCTIONS = "A formula cannot define a function. Define it in Python and write its name here."


class _Token(NamedTuple):
    kind: str
    value: Any
    span: Span


def read(text: str) -> Node:
    """The syntax tree of one expression."""
    if not isinstance(text, str):
        raise FormulaError(
            f'A formula is text, such as "edges + mutual", not a {type(text).__name__}.'
        )
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"A formula may have at most {MAX_LENGTH:,} characters.")
    parser = _Parser(text)
    if parser.next.kind == "end":
        raise FormulaError("The formula is empty. Name at least one term.")
    tree = parser.expression(0, 0)
    if parser.next.kind != "end":
        raise parser.unexpected("+ or the end of the formula")
    return tree


def _tokens(text: str) -> Iterator[_Token]:
    position = 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            raise Span(text, position, position + 1).error(_stray(text[position]))
        word, kind, span = match.group(), match.lastgroup, Span(text, *match.span())
        position = match.end()
        if kind == "number":
            digits = word.removesuffix("L")
            whole = digits.isdigit() and len(digits) < 16
            yield _Token("constant", int(digits) if whole else float(digits), span)
        elif kind == "string":
            yield _Token("constant", re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescape, word[1:-1]), span)
        elif word in _CONSTANTS:
            yield _Token("constant", _CONSTANTS[word], span)
        elif kind == "symbol" or word in _SPELLINGS:
            yield _Token("symbol", _SPELLINGS.get(word, word), span)
        elif kind == "name":
            yield _Token("name", word.strip("`"), span)
    end = len(text.rstrip())
    yield _Token("end", None, Span(text, end, end))


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t"}.get(code, code)


def _stray(character: str) -> str:
    if character in "\"'`":
        return "This quote is never closed."
    if character == "\\":
        return _NO_FUNCTIONS
    if character in "“”‘’":
        return "This is a typographic quote. Use a straight one: \" or '."
    if character in "−–—":
        return "This is a typographic dash. Use a plain minus: -."
    return f"The character {character!r} has no meaning in a formula."


class _Parser:
    """Precedence climbing. ``depth`` bounds the tree's height, and so all recursion over it."""

    def __init__(self, text: str) -> None:
        self.tokens = _tokens(text)
        self.next = next(self.tokens)
        self.heights: dict[Node, int] = {}

    def take(self) -> _Token:
        token = self.next
        self.next = next(self.tokens, token)
        return token

    def at(self, symbol: str) -> bool:
        return self.next.kind == "symbol" and self.next.value == symbol

    def unexpected(self, wanted: str) -> FormulaError:
        found = "the formula ends" if self.next.kind == "end" else f"found {self.next.span}"
        hint = " To compare, write ==." if self.at("=") else ""
        return self.next.span.error(f"Expected {wanted}, but {found}.{hint}")

    def branch(
        self, kind: Any, value: str, span: Span, arguments: list[Node], keywords: Any = ()
    ) -> Node:
        node = Node(kind, value, span, tuple(arguments), tuple(keywords))
        self.heights[node] = 1 + max((self.heights.get(each, 0) for each in arguments), default=0)
        _limit_depth(self.heights[node], span)
        return node

    def expression(self, floor: int, depth: int) -> Node:
        _limit_depth(depth, self.next.span)
        left = self.operand(depth)
        while self.next.kind == "symbol":
            symbol = self.next.value
            power = _PERCENT if symbol.startswith("%") else _INFIX.get(symbol, 0)
            if power <= floor:
                break
            if (
                power == _INFIX["=="]
                and left.kind == "operator"
                and _INFIX.get(left.value) == power
            ):
                raise self.next.span.error("Comparisons cannot be chained. Join two with &.")
            operands = [left]
            # A long sum is one wide node, not a deep tree.
            while len(operands) == 1 or (symbol == "+" and self.at("+")):
                self.take()
                operands.append(self.expression(power - (symbol == "^"), depth + 1))
            span = left.span.to(operands[-1].span)
            if symbol == "%>%":
                left = self.piped(left, operands[1], span)
            else:
                left = self.branch("operator", symbol, span, operands)
        return left

    def piped(self, value: Node, call: Node, span: Span) -> Node:
        if call.kind not in ("call", "name"):
            raise call.span.error("A pipe must lead into a function.")
        return self.branch(
            "call", call.value, span, [value, *call.arguments], [None, *call.keywords]
        )

    def operand(self, depth: int) -> Node:
        if self.next.kind == "symbol" and self.next.value in _PREFIX:
            sign = self.take()
            inner = self.expression(_PREFIX[sign.value], depth + 1)
            return self.branch("operator", sign.value, sign.span.to(inner.span), [inner])
        node = self.atom(depth)
        while self.at("[") or self.at("$"):
            node = self.subscript(node, depth)
        return node

    def atom(self, depth: int) -> Node:
        if self.at("(") or self.at("["):
            bracket = self.next.value
            arguments, keywords, span = self.bracketed(depth)
            if bracket == "(" and keywords == [None]:
                return self.branch("operator", "(", span, arguments)
            return self.branch("call", "c", span, arguments, keywords)
        if self.next.kind not in ("constant", "name"):
            raise self.unexpected("a term or a value")
        token = self.take()
        if token.kind == "constant":
            return Node("constant", token.value, token.span)
        inline_lambda = token.value == "lambda" and (self.next.kind == "name" or self.at(":"))
        if inline_lambda or (token.value == "function" and self.at("(")):
            raise token.span.error(_NO_FUNCTIONS)
        if not self.at("("):
            return Node("name", token.value, token.span)
        arguments, keywords, span = self.bracketed(depth)
        return self.branch("call", token.value, token.span.to(span), arguments, keywords)

    def subscript(self, owner: Node, depth: int) -> Node:
        if self.at("$"):
            self.take()
            if self.next.kind != "name":
                raise self.unexpected("a name after $")
            token = self.take()
            field = Node("name", token.value, token.span)
            return self.branch("operator", "$", owner.span.to(token.span), [owner, field])
        indices, _, span = self.bracketed(depth)
        double = len(indices) == 1 and str(indices[0].span).startswith("[")
        if double and indices[0].kind == "call" and len(indices[0].arguments) == 1:
            return self.branch(
                "operator", "[[", owner.span.to(span), [owner, *indices[0].arguments]
            )
        return self.branch("operator", "[", owner.span.to(span), [owner, *indices])

    def bracketed(self, depth: int) -> tuple[list[Node], list[str | None], Span]:
        opening = self.take()
        closing = ")" if opening.value == "(" else "]"
        arguments: list[Node] = []
        keywords: list[str | None] = []
        while not self.at(closing):
            if self.next.kind == "end":
                raise opening.span.error(f"This {opening.value} is never closed.")
            argument, keyword = self.expression(0, depth + 1), None
            if self.at("=") and not argument.arguments and isinstance(argument.value, str):
                self.take()
                argument, keyword = self.expression(0, depth + 1), argument.value
            arguments.append(argument)
            keywords.append(keyword)
            if self.at(","):
                self.take()
            elif not self.at(closing) and self.next.kind != "end":
                raise self.unexpected(f"a comma or {closing}")
        return arguments, keywords, opening.span.to(self.take().span)


def _limit_depth(depth: int, span: Span) -> None:
    if depth > MAX_DEPTH:
        raise span.error(f"The formula is nested more than {MAX_DEPTH} levels deep.")
