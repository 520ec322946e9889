"""A registry of terms: plain functions, called with a formula's arguments."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from netformula.errors import FormulaError, did_you_mean

from .binding import bind, signature_text, split_positional
from .evaluation import Quoted, evaluate
from .scope import Scope
from .syntax import Node
from .terms import Term

Builder = TypeVar("Builder", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    """What is known of a term before it is built."""

    name: str
    function: Callable[..., Any]
    aliases: tuple[str, ...]
    kinds: tuple[str, ...]
    quoted: tuple[str, ...]
    instead: str
    meaning: str

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[1:]

    @property
    def signature(self) -> str:
        return "a:b" if self.name == ":" else signature_text(self.name, self.parameters)


class OwnTerm(ABC):
    """As the ``own_term`` of a caller's function, it makes a term of that function."""

    @abstractmethod
    def entry(self, registry: "Registry", name: str, function: Callable[..., Any]) -> Entry:
        """The function as a term of this registry, under the name that the formula gave it."""


class Registry:
    """The terms of one kind of model.

    ``noun`` is what errors call an entry, and ``data`` what they call the thing that has a kind.
    """

    def __init__(self, noun: str = "term", data: str = "networks") -> None:
        self.noun = noun
        self.data = data
        self.entries: dict[str, Entry] = {}  # by name and by alias

    def term(
        self,
        name: str,
        aliases: Iterable[str] = (),
        kinds: Iterable[str] = (),
        *,
        quoted: Iterable[str] = (),
        instead: str = "",
        meaning: str | None = None,
    ) -> Callable[[Builder], Builder]:
        """Register ``function(context, ...)``.

        ``kinds`` are the kinds of data that it takes (all, if empty), and ``instead`` names what
        to use on the others. The parameters in ``quoted`` arrive unevaluated, as `Quoted`.
        ``meaning`` is by default the first paragraph of the docstring. An interaction goes to the
        entry ":", as ``function(context, *factors)`` with each factor a `Term`.
        """

        def register(function: Builder) -> Builder:
            summary = meaning or " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())
            entry = Entry(name, function, (*aliases,), (*kinds,), (*quoted,), instead, summary)
            self.entries.update(dict.fromkeys((name, *entry.aliases), entry))
            return function

        return register

    def alias(self, alias: str, name: str) -> None:
        """Give a registered term one more name."""
        entry = replace(self.entries[name], aliases=(*self.entries[name].aliases, alias))
        self.entries.update(dict.fromkeys((entry.name, *entry.aliases), entry))

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[Entry]:
        return (entry for name, entry in self.entries.items() if name == entry.name)

    def build(self, term: Term, context: Any, scope: Scope, kind: str | None = None) -> Any:
        """Call a term's function with its arguments. Any error of ours gains a caret."""
        with term.span.blamed():
            entry = self._entry(term, scope, kind)
            if term.factors:
                return entry.function(context, *term.factors)
            parameters = entry.parameters
            bound, rest = bind(term.name, parameters, term.arguments, term.keywords)
            defaults = {parameter.name: parameter.default for parameter in parameters}
            starred = next((p.name for p in parameters if p.kind == p.VAR_POSITIONAL), "")

            def value(parameter: str, node: Node) -> Any:
                if parameter in entry.quoted:
                    return Quoted.of(node, scope)
                result = evaluate(node, scope)
                if isinstance(defaults.get(parameter), bool | np.bool_) and parameter != "levels":
                    return _flag(parameter, result, node)
                if isinstance(defaults.get(parameter), str) and hasattr(result, "shape"):
                    raise node.span.error(f"{parameter} takes one value.")
                return result

            values = {parameter: value(parameter, node) for parameter, node in bound.items()}
            extra = [value(starred, node) for node in rest]
            return entry.function(context, *split_positional(parameters, values, extra), **values)

    def _entry(self, term: Term, scope: Scope, kind: str | None) -> Entry:
        variable = scope.variables.get(term.name)
        own = vars(variable).get("own_term") if inspect.isfunction(variable) else None
        if isinstance(own, OwnTerm):
            if term.name in self.entries:
                raise FormulaError(f"There is already a {self.noun} {term.name}. Rename your own.")
            entry = own.entry(self, term.name, scope.variable(term.name))
        elif term.name in self.entries:
            entry = self.entries[term.name]
        elif term.factors:
            raise FormulaError(f"An interaction is not a {self.noun}. Join them with +.")
        else:
            hint = did_you_mean(term.name, self.entries)
            if inspect.isfunction(variable):
                hint += " To make a term of your function, mark it with @nf.ergm_term."
            raise FormulaError(f"There is no {self.noun} {term.name!r}.{hint}")
        if kind is not None and entry.kinds and kind not in entry.kinds:
            raise FormulaError(
                f"{term.name} is for {' or '.join(entry.kinds)} {self.data}, not {kind} ones."
                + (f" Use {entry.instead}." if entry.instead else "")
            )
        return entry

    def table(self, search: str | None = None) -> pd.DataFrame:
        """The entries by name, or those whose row holds the text ``search``."""
        rows = [
            (e.name, e.signature, ", ".join(e.kinds) or "all", e.meaning, ", ".join(e.aliases))
            for e in sorted(self, key=lambda entry: entry.name.casefold())
        ]
        wanted = "" if search is None else str(search).casefold()
        rows = [row for row in rows if wanted in " ".join(row).casefold()]
        columns = ["term", "signature", "applies_to", "meaning", "aliases"]
        return pd.DataFrame(rows, columns=columns).set_index("term")


def _flag(parameter: str, value: Any, node: Node) -> bool:
    if not isinstance(value, int | float | np.bool_) or value not in (0, 1):
        raise node.span.error(f"{parameter} must be TRUE or FALSE.")
    return bool(value)
