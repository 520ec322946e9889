"""Formulas as lists of terms: the algebra of ``+``, ``:``, ``*`` and parentheses."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from netformula.errors import FormulaError, did_you_mean

from .parser import read
from .syntax import Node, Span

MAX_TERMS = 5_000


@dataclass(frozen=True, eq=False)
class Term:
    """One term as it was typed, its arguments unevaluated.

    An interaction is named ":" and has ``factors``. An intercept is named "1", and its removal
    (``0`` or ``-1``) is named "0".
    """

    name: str
    span: Span
    arguments: tuple[Node, ...] = ()
    keywords: tuple[str | None, ...] = ()
    factors: tuple["Term", ...] = ()
    implied: bool = field(default=False)  # comes from expanding a * b

    def __str__(self) -> str:
        if self.factors:
            return ":".join(map(str, self.factors))
        if not self.arguments:
            return self.name
        return str(Node("call", self.name, self.span, self.arguments, self.keywords))

    def __repr__(self) -> str:
        return f"Term({self})"

    def _identity(self) -> tuple[str, ...]:
        return tuple(sorted(map(str, self.factors or [self])))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def error(self, message: str) -> FormulaError:
        """An error with a caret under this term."""
        return self.span.error(message)


@dataclass(frozen=True)
class Formula:
    """A parsed formula. ``label`` is its left side, if it has one."""

    text: str
    label: str | None
    terms: list[Term]

    def __str__(self) -> str:
        return _formula_text(self.label, self.terms)


def parse(text: str) -> Formula:
    """Read a formula.

    >>> parse("net ~ edges + nodematch('Sex') * absdiff('Grade')").terms[-1]
    Term(nodematch("Sex"):absdiff("Grade"))
    """
    label, right = _sides(read(text))
    return Formula(text, label, terms_of(right))


def terms_of(node: Node) -> list[Term]:
    """The terms of a right side. A term typed twice is an error; ``a*b + a*c`` holds one ``a``."""
    terms: dict[Term, Term] = {}
    for term in _expand(node):
        if term in terms and not (term.implied or terms[term].implied):
            raise term.error(f"The term {term} is given twice. Remove one.")
        terms.setdefault(term, term)
    return list(terms)


def update(text: str, change: str) -> str:
    """A formula's text after R's ``update``, where a dot stands for what was there.

    >>> update("net ~ edges + mutual", "- mutual + triangle")
    'net ~ edges + triangle'
    """
    formula = parse(text)
    label, right = _sides(read(change))
    terms = list(formula.terms) if str(right).startswith(("+", "-")) else []
    for sign, node in _signed(right):
        for term in _expand(node, dot=formula.terms):
            if sign == "+":
                if term in terms and not term.implied:
                    raise term.error(f"The formula already has the term {term}.")
                terms += [term] * (term not in terms)
            elif term in terms:
                terms.remove(term)
            else:
                raise term.error(f"The formula has no term {term}.{did_you_mean(term, terms)}")
    if not terms:
        raise right.span.error("No term would be left in the formula.")
    return _formula_text(formula.label if label in (None, ".") else label, terms)


def _formula_text(label: str | None, terms: Iterable[Term]) -> str:
    return ("" if label is None else f"{label} ~ ") + " + ".join(map(str, terms))


def _sides(tree: Node) -> tuple[str | None, Node]:
    if not tree.is_operator("~"):
        return None, tree
    *left, right = tree.arguments
    if left and left[0].is_operator("~"):
        raise right.span.error("A formula has only one ~.")
    return (str(left[0]) if left else None), right


def _signed(node: Node) -> list[tuple[str, Node]]:
    if not node.is_operator("+", "-"):
        return [("+", node)]
    if node.value == "+":
        return [part for argument in node.arguments for part in _signed(argument)]
    *kept, removed = node.arguments
    return [*(_signed(kept[0]) if kept else []), ("-", removed)]


def _expand(node: Node, dot: list[Term] | None = None) -> list[Term]:
    if node.kind == "name" and node.value == "." and dot is not None:
        return dot
    if node.kind in ("name", "call"):
        return [Term(node.value, node.span, node.arguments, node.keywords)]
    if str(node.span) in ("0", "1"):
        return [Term(str(node.span), node.span)]
    if node.is_operator("(", "+"):
        terms: list[Term] = []
        for argument in node.arguments:
            terms += _expand(argument, dot)
            _limit_terms(len(terms), node)
        return terms
    if node.is_operator(":", "*"):
        left, right = (_expand(argument, dot) for argument in node.arguments)
        _limit_terms(len(left) * len(right), node)
        products = [
            Term(":", node.span, factors=(a.factors or (a,)) + (b.factors or (b,)))
            for b in right
            for a in left
        ]
        if node.value == ":":
            return products
        return [
            Term(term.name, term.span, term.arguments, term.keywords, term.factors, implied=True)
            for term in left + right + products
        ]
    if node.is_operator("-"):
        *kept, removed = node.arguments
        if str(removed) == "1":
            return [*(_expand(kept[0], dot) if kept else []), Term("0", removed.span)]
        raise removed.span.error("A term cannot be subtracted. Leave it out of the formula.")
    hint = " Write it without quotes." if isinstance(node.value, str) and not node.arguments else ""
    raise node.span.error(f"This is not a term. Terms are joined by +, : or *.{hint}")


def _limit_terms(count: int, node: Node) -> None:
    if count > MAX_TERMS:
        raise node.span.error(f"This expands to more than {MAX_TERMS:,} terms.")
