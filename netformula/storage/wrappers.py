"""Parts of a state that are not simply read back."""

from collections.abc import Callable
from typing import Any, Self


class Variables(dict[str, Any]):
    """The caller's variables that a formula read.

    Those that are data are saved. The others, such as functions, must be given again in
    ``nf.load(path, variables=...)``. It is read back as a plain dict.
    """


class Code(str):
    """A formula that Python would evaluate.

    It is read back only if the caller repeats it in ``nf.load(path, formula=...)``. Text of any
    other type in a state has not been repeated, and must not be evaluated.
    """


class StoredFields:
    """Gives a dataclass of plain data its two methods. Its fields' names become the format."""

    def to_state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


class Deferred:
    """A part that is rebuilt on first use, so that the rest is at hand quickly and without code."""

    def __init__(self, value: Any = None, build: Callable[[], Any] | None = None) -> None:
        self._value, self._build = value, build

    @property
    def value(self) -> Any:
        if self._build is not None:
            self._value, self._build = self._build(), None
        return self._value
