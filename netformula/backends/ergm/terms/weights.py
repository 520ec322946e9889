"""Tables of what a node or a pair adds to some statistics, by its number of ties or of partners."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netformula.backends.ergm.statistic import Curve, Setup
from netformula.backends.ergm.structs import Struct
from netformula.backends.ergm.terms.arguments import UNSTATED, number
from netformula.backends.ergm.terms.context import Context
from netformula.errors import FormulaError
from netformula.formula import as_text

_MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class Weights:
    """``table`` has a row for each count from 0. With a ``curve``, ``at`` gives it for a decay."""

    names: Sequence[str]
    table: np.ndarray
    curve: Curve | None = None
    at: Callable[[float], np.ndarray] | None = None

    def parameters(
        self, build: Callable[[np.ndarray], Struct]
    ) -> Struct | Callable[[Setup], Struct]:
        at = self.at
        return (lambda setup: build(at(setup.theta[1]))) if at else build(self.table)

    def over(self, sizes: Any) -> dict[str, Any]:
        """The fields of a Statistic that sums the weights of so many things, for each class."""
        if self.curve:
            return {"curve": self.curve}
        rows = {"empty": self.table[0], "lower": self.table.min(0), "upper": self.table.max(0)}
        return {field: np.outer(sizes, row).ravel() for field, row in rows.items()}


def tabulate(names: Sequence[str], most: int, weight: Callable[[np.ndarray], Any]) -> Weights:
    """``weight`` gets a column of the counts from 0 to ``most``."""
    if len(names) * (most + 1) > _MOST_CELLS:
        raise FormulaError(f"{len(names):,} statistics are too many at this size. Ask for fewer.")
    table = np.asarray(weight(np.arange(max(most, 1) + 1.0)[:, None]), dtype=float)
    # No kernel reads a row that overflows before the network is far beyond any fit.
    return Weights(names, np.nan_to_num(table, posinf=1e280))


def exactly(stem: str, values: np.ndarray, most: int) -> Weights:
    """An indicator of each of some counts."""
    return tabulate([f"{stem}{value:.0f}" for value in values], most, lambda count: count == values)


def _running_total(steps: np.ndarray) -> np.ndarray:
    return np.pad(np.cumsum(steps, axis=0), [(1, 0), (0, 0)])


def _series(ratio: float, slope: float, most: int) -> np.ndarray:
    """1 + ratio + ratio^2 + ..., and its derivative where that of the ratio is ``slope``."""
    powers = np.arange(max(most, 1))
    steps = [ratio**powers, slope * powers * ratio ** np.maximum(powers - 1, 0)]
    return _running_total(np.column_stack(steps))


@dataclass(frozen=True)
class Decay:
    """The arguments of a geometrically weighted term."""

    value: float
    fixed: bool
    cutoff: int
    name: str = "decay"

    @classmethod
    def read(cls, context: Context, term: str, decay: Any, fixed: Any, cutoff: Any) -> "Decay":
        value = number("decay", decay, -math.log(2) if fixed else 0)
        return cls(value, bool(fixed), int(number("cutoff", cutoff, 1))).noted(context, term, fixed)

    @classmethod
    def of_lambda(cls, context: Context, value: Any, fixed: Any) -> "Decay":
        value = number("lambda", value, 0.5 if fixed else 1)
        decay = cls(value, bool(fixed), context.network.n_nodes, "lambda")
        return decay.noted(context, "altkstar", fixed)

    def noted(self, context: Context, term: str, fixed: Any) -> "Decay":
        if fixed is UNSTATED:
            context.note(
                f"The {self.name} of {term} is fixed at {self.text}. "
                "To estimate it, as R would, write fixed=FALSE."
            )
        return self

    @property
    def text(self) -> str:
        return as_text(self.value)

    def weights(
        self, context: Context, most: int, fixed: str, estimated: str, counts: str
    ) -> Weights:
        """The last three are the names with a fixed decay, with an estimated one, and of counts."""

        def at(value: float) -> np.ndarray:
            if self.name == "decay":
                return _series(-np.expm1(-value), np.exp(-value), most)
            return _running_total(_series(1 - 1 / value, value**-2, most)[:-1])

        if self.fixed:
            return Weights([fixed], at(self.value)[:, :1])
        if context.counts:
            return exactly(f"{counts}#", np.arange(1, min(self.cutoff, most) + 1), most)
        names = [estimated, f"{estimated}.{self.name}"]
        curve = Curve(
            names,
            eta=lambda theta: np.array([theta[0], 0.0]),
            jacobian=lambda theta: np.diag([1.0, theta[0]]),
            start=np.array([0.0, self.value]),
            lower=np.array([-np.inf, 0.0 if self.name == "decay" else 1.0]),
            shape=np.array([False, True]),
        )
        return Weights(names, at(self.value), curve, at)
