"""What a term becomes on a network: named statistics, and the kernel that says how they change.

The change statistic is the only code that a term needs. Observed values, exact fits, the
pseudo-likelihood, predictions and the sampler all come from it.
"""

import inspect
import threading
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numba
import numpy as np

from netformula.backends.ergm.structs import Struct, numba_type
from netformula.compilation import OPTIONS, prepare_cache

Move = Literal["triadic", "reciprocal"]
TRIADIC: frozenset[Move] = frozenset({"triadic"})
RECIPROCAL: frozenset[Move] = frozenset({"reciprocal"})

_compiling = threading.Lock()


class kernel:
    """Mark a function as a kernel. It is compiled from its annotations when first used.

    A change kernel is ``(g: Graph, i: int, j: int, p: SomeStruct, out: Floats) -> None``. It adds
    to ``out``, which starts at zero, what its statistics gain from the tie i -> j. That tie is
    always absent from ``g``, and i < j in an undirected network.

    An update kernel is ``(g: Graph, i: int, j: int, p: SomeStruct, sign: int) -> None``. It keeps
    state in ``p`` current, and runs just before the tie is added (``sign`` 1) or just after it is
    removed (-1), so again the tie is absent. A kernel may not allocate arrays.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self._cached = prepare_cache(function)
        self._compiled: Any = None

    @property
    def address(self) -> int:
        with _compiling:
            if self._compiled is None:
                hints = typing.get_type_hints(self.function, include_extras=True)
                names = inspect.signature(self.function).parameters
                signature = numba.void(*(numba_type(hints[name]) for name in names))
                compiler = numba.cfunc(signature, cache=self._cached, _nrt=False, **OPTIONS)
                self._compiled = compiler(self.function)
        return self._compiled.address


@dataclass(frozen=True)
class Setup:
    """What a statistic may need to know to make its kernel's parameters."""

    max_ties: int  # the most ties that the graph will hold, for sizing an auxiliary graph
    theta: np.ndarray  # the statistic's own coefficients, for an estimated decay


@dataclass(frozen=True)
class Dyadic:
    """What a dyad-independent statistic depends on, so that classes can stand for dyads.

    Apart from the ``listed`` dyads, the value of (i, j) is decided by the ``attributes`` of i and
    of j, each an array of a number per node. Where nothing less than the two nodes decides it, say
    ``by_dyad``. In a one-mode undirected network the value may not depend on which end is first,
    unless ``by_dyad``.
    """

    attributes: tuple[np.ndarray, ...] = ()
    listed: tuple[np.ndarray, ...] = ()  # (m, 2) arrays of node positions
    by_dyad: bool = False

    @staticmethod
    def joint(parts: Sequence["Dyadic"]) -> "Dyadic":
        """What any function of several dyad-independent statistics depends on."""
        return Dyadic(
            tuple(attribute for part in parts for attribute in part.attributes),
            tuple(dyads for part in parts for dyads in part.listed),
            any(part.by_dyad for part in parts),
        )


@dataclass(frozen=True)
class Far:
    """What decides a dependent change where two nodes share no tie and no neighbour.

    It holds for the kernel ``change`` only, so an operator that wraps the statistic voids it.
    """

    change: kernel
    attributes: tuple[np.ndarray, ...] = ()
    by_degree: bool = False


@dataclass(frozen=True)
class Curve:
    """Coefficients theta that are not simply the weights eta of the statistics.

    An estimated decay needs no count of each number of partners, and so no cutoff: its two
    statistics are the weighted sum at the current decay and the sum's derivative, with
    ``eta = (theta[0], 0)`` and ``jacobian = diag(1, theta[0])``.
    """

    names: Sequence[str]
    eta: Callable[[np.ndarray], np.ndarray]
    jacobian: Callable[[np.ndarray], np.ndarray]  # statistics by coefficients
    start: np.ndarray
    lower: np.ndarray | float = -np.inf
    upper: np.ndarray | float = np.inf
    # Decays: the only coefficients that a kernel may depend on. They are estimated last.
    shape: np.ndarray | bool = False
    linear: bool = False  # eta is a fixed matrix times theta, plus a constant


@dataclass(frozen=True)
class Statistic:
    """One or more statistics that one kernel computes."""

    names: Sequence[str]
    change: kernel
    # A function where the struct holds state or scratch space, of which each chain needs its own,
    # or depends on the coefficients.
    parameters: Struct | Callable[[Setup], Struct]
    update: kernel | None = None
    empty: np.ndarray | float = 0.0  # the values on the network with no ties
    dyadic: Dyadic | None = None  # given if and only if the statistic is dyad-independent
    # Values that no network passes. An observed dyad-dependent statistic at one of them has an
    # infinite coefficient; if the two are equal it has none.
    lower: np.ndarray | float = -np.inf
    upper: np.ndarray | float = np.inf
    moves: frozenset[Move] = field(default_factory=frozenset)  # proposals that help it to mix
    # Dyads that it makes likely even in an empty network, so that they are proposed as often.
    favoured: np.ndarray | None = None
    far: Far | None = None  # optional: it saves a pseudo-likelihood a pass over all dyads
    curve: Curve | None = None
    offset: np.ndarray | bool = False  # by coefficient: given by the user, not estimated

    @property
    def coefficient_names(self) -> Sequence[str]:
        return self.curve.names if self.curve else self.names


def names_of(statistics: Sequence[Statistic]) -> list[str]:
    return [name for statistic in statistics for name in statistic.names]
