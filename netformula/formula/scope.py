"""Where the names in a formula's arguments are looked up."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any


class Scope:
    """The data's covariates, then the caller's variables.

    ``used`` records the variables that were read, so that ``Scope(scope.used)`` builds the same
    model again without holding on to the rest of the caller's namespace.
    """

    def __init__(
        self,
        variables: Mapping[str, Any] | None = None,
        covariates: Mapping[str, Any] | None = None,
    ) -> None:
        self.variables = variables or {}
        self.covariates = covariates or {}
        self.used: dict[str, Any] = {}
        self._convert: Callable[[Any], Any] | None = None

    @classmethod
    def of_caller(cls, covariates: Mapping[str, Any] | None = None) -> "Scope":
        """The variables of the first frame outside this package."""
        frame = inspect.currentframe()
        while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "netformula":
            frame = frame.f_back
        variables: dict[str, Any] = {}
        # Before Python 3.12 a comprehension has a frame of its own, which hides its function's.
        while frame:
            variables = {**frame.f_locals, **variables}
            if frame.f_code.co_name not in ("<listcomp>", "<dictcomp>", "<setcomp>"):
                return cls({**frame.f_globals, **variables}, covariates)
            frame = frame.f_back
        return cls(variables, covariates)

    def with_covariates(self, covariates: Mapping[str, Any] | None) -> "Scope":
        """The same variables behind other covariates. Both scopes share one ``used``."""
        scope = Scope(self.variables, covariates)
        scope.used = self.used
        return scope

    def converting(self, convert: Callable[[Any], Any]) -> "Scope":
        """The same scope, which gives ``convert`` of each of the caller's variables."""
        scope = self.with_covariates(self.covariates)
        scope._convert = convert
        return scope

    def __contains__(self, name: object) -> bool:
        return name in self.covariates or name in self.variables

    def __iter__(self) -> Iterator[str]:
        yield from self.covariates
        yield from (name for name in self.variables if not name.startswith("_"))

    def __getitem__(self, name: str) -> Any:
        return self.covariates[name] if name in self.covariates else self.variable(name)

    def variable(self, name: str) -> Any:
        """One of the caller's variables, which is recorded as used."""
        value = self.used[name] = self.variables[name]
        return self._convert(value) if self._convert else value
