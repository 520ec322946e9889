"""The registry of terms, and what a term's function is given to build itself with."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from netformula.backends.ergm.statistic import Statistic
from netformula.data.network import Network
from netformula.errors import FormulaError
from netformula.formula import Attribute, Registry, Scope, Term, node_attribute, node_numbers

TERMS = Registry()


@dataclass(frozen=True)
class Context:
    """The network that terms are built on."""

    network: Network
    scope: Scope
    # Only values are wanted, so a term with an estimated decay gives R's underlying counts.
    counts: bool = False
    notes: list[str] = field(default_factory=list)  # lines for the summary

    def build(self, terms: Iterable[Term]) -> list[Statistic]:
        """The statistics of several terms, in order. A term gives one Statistic or a list."""
        scope = self.scope.with_covariates(self.network.covariates)
        statistics: list[Statistic] = []
        for term in terms:
            built = TERMS.build(term, self, scope, self.network.kind)
            built = [built] if isinstance(built, Statistic) else built
            if not all(statistic.names for statistic in built):
                raise term.span.error("This choice of levels or nodes leaves no statistic.")
            statistics += built
        return statistics

    def attribute(self, spec: Any, rows: Any = None) -> Attribute:
        return node_attribute(self.network.nodes, spec, rows, ids=self.network.ids)

    def numbers(self, spec: Any, rows: Any = None, hint: str = "") -> list[Attribute]:
        return node_numbers(self.network.nodes, spec, rows, ids=self.network.ids, hint=hint)

    def one_number(self, spec: Any, hint: str = "", rows: Any = None) -> Attribute:
        first, *others = self.numbers(spec, rows, hint)
        if others:
            raise FormulaError("This term takes one attribute. Write it once for each.")
        return first

    def require_attribute(self, spec: Any) -> None:
        if spec is None:
            raise FormulaError("This term needs an attribute, not NULL.")

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)
