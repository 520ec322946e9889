"""One network of a model, with its statistics and its sample space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from netformula.backends.ergm.evaluation import Evaluator, split_coefficients
from netformula.backends.ergm.statistic import Dyadic, Statistic
from netformula.data.network import Network

# Stands for an infinite coefficient. Unlike infinity it gives zero when nothing changes.
WALL = 1e100
# The log-odds that marks a dyad as kept at its observed state, whether that is a tie or not.
FIXED = -1e200


def is_fixed(log_odds: np.ndarray) -> np.ndarray:
    return log_odds < FIXED / 2


def is_certain(log_odds: np.ndarray) -> np.ndarray:
    """Whether an infinite coefficient or a constraint leaves nothing to chance."""
    return np.abs(log_odds) > WALL**0.5


@dataclass(frozen=True)
class Space:
    """The networks that a model ranges over. Its statistics have no coefficients to estimate."""

    offsets: tuple[Statistic, ...] = ()  # dyad-independent: added to the log-odds, maybe FIXED
    walls: tuple[Statistic, ...] = ()  # must stay at zero
    conserved: frozenset[str] = field(default_factory=frozenset)  # of "edges", "out" and "in"
    # Whether adding and removing single ties may fail to connect the networks within the walls.
    tight: bool = False

    def __add__(self, other: "Space") -> "Space":
        return Space(
            self.offsets + other.offsets,
            self.walls + other.walls,
            self.conserved | other.conserved,
            self.tight or other.tight,
        )

    @property
    def is_independent(self) -> bool:
        return not self.walls and not self.conserved


@dataclass(frozen=True)
class Part:
    """The parts of a model are independent, and their statistics have the same coefficients."""

    network: Network
    statistics: Sequence[Statistic]
    space: Space = field(default_factory=Space)
    misreport: tuple[float, float] | None = None
    target: np.ndarray | None = None  # stands for the data; the network is then only a start
    peer_ties: float = 0.0  # how many ties the model's other networks suggest for this one

    @property
    def is_complete(self) -> bool:
        """Whether the true network is known."""
        return not len(self.network.unobserved) and not self.misreport

    @property
    def is_independent(self) -> bool:
        """Whether neither a statistic nor a constraint links one dyad to another."""
        return bool(self.independent.all()) and self.space.is_independent

    @cached_property
    def independent(self) -> np.ndarray:
        """Which statistics are dyad-independent."""
        sizes = [len(statistic.names) for statistic in self.statistics]
        return np.repeat([s.dyadic is not None for s in self.statistics], sizes).astype(bool)

    @cached_property
    def dependent_coefficients(self) -> np.ndarray:
        """Which coefficients belong to dyad-dependent statistics."""
        sizes = [len(statistic.coefficient_names) for statistic in self.statistics]
        return np.repeat([s.dyadic is None for s in self.statistics], sizes).astype(bool)

    @cached_property
    def dyadic(self) -> Dyadic:
        """What the dyad-independent log-odds depend on."""
        everything = (*self.statistics, *self.space.offsets)
        return Dyadic.joint([statistic.dyadic for statistic in everything if statistic.dyadic])

    def observed_values(self, theta: np.ndarray) -> np.ndarray:
        """The statistics of the data, at the decays in theta."""
        if self.target is not None:
            return self.target
        return Evaluator(self.statistics, self.network, theta).values

    def within(self, space: Space) -> "Part":
        return replace(self, space=self.space + space)

    def select(
        self, keep: Callable[[Statistic], object], theta: np.ndarray
    ) -> tuple[list[Statistic], np.ndarray]:
        """Some of the statistics, and their coefficients."""
        pairs = zip(self.statistics, split_coefficients(self.statistics, theta), strict=True)
        kept = [(statistic, own) for statistic, own in pairs if keep(statistic)]
        return [pair[0] for pair in kept], np.concatenate([[], *(pair[1] for pair in kept)])

    def log_weights(self, theta: np.ndarray, ties: np.ndarray) -> tuple[Evaluator, np.ndarray]:
        """An evaluator of the statistics, then the offsets and walls; and the weight of each."""
        space = self.space
        hidden = np.repeat([1.0, -WALL], [len(space.offsets), len(space.walls)])
        statistics = [*self.statistics, *space.offsets, *space.walls]
        evaluator = Evaluator(statistics, self.network, np.append(theta, hidden), ties)
        return evaluator, np.append(self.eta(theta), hidden)

    def blank_evaluator(self, theta: np.ndarray) -> Evaluator:
        """For the dyad-independent statistics and then the offsets, which no other tie affects."""
        statistics, own = self.select(lambda statistic: statistic.dyadic, theta)
        own = np.concatenate([own, np.zeros(len(self.space.offsets))])
        return Evaluator([*statistics, *self.space.offsets], self.network, own, np.empty((0, 2)))

    def eta(self, theta: np.ndarray) -> np.ndarray:
        """The weight of each statistic."""
        theta = np.clip(theta, -WALL, WALL)
        if not any(statistic.curve for statistic in self.statistics):
            return theta
        pairs = zip(self.statistics, split_coefficients(self.statistics, theta), strict=True)
        return np.concatenate([s.curve.eta(own) if s.curve else own for s, own in pairs])

    def jacobian(self, theta: np.ndarray) -> np.ndarray:
        """The derivative of ``eta``: statistics by coefficients."""
        theta = np.clip(theta, -WALL, WALL)
        jacobian = np.zeros((len(self.independent), len(theta)))
        row = column = 0
        for s, own in zip(self.statistics, split_coefficients(self.statistics, theta), strict=True):
            block = s.curve.jacobian(own) if s.curve else np.eye(len(own))
            jacobian[row : row + len(s.names), column : column + len(own)] = block
            row, column = row + len(s.names), column + len(own)
        return jacobian

    def by_coefficient(self, field: str, default: float) -> np.ndarray:
        """A field of the statistics' curves as one array, with a default where there is none."""
        return np.concatenate(
            [
                np.full(len(s.coefficient_names), getattr(s.curve, field) if s.curve else default)
                for s in self.statistics
            ]
        )

    @cached_property
    def shapes(self) -> np.ndarray:
        """Which coefficients the kernels themselves depend on."""
        return self.by_coefficient("shape", False).astype(bool)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value of each coefficient."""
        return self.by_coefficient("lower", -np.inf), self.by_coefficient("upper", np.inf)

    @cached_property
    def linear(self) -> np.ndarray:
        """Which coefficients the weights are linear in."""
        return self.by_coefficient("linear", True).astype(bool)
