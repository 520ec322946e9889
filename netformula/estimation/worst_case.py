"""What a back end offers the robust wrapper: its log-likelihood in the worst case.

In the worst case the utility of what happened falls by r, and that of every alternative rises by r.
A back end gives the log-likelihood as a function of the free coefficients and r, with the
derivatives in r last. How r follows from the coefficients is the wrapper's business.
"""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .conditional_logit import ConditionalLogit
from .newton import Array, Evaluation, summed_squares

Mask = NDArray[np.bool_]
WorstCase = Callable[[Array, float], Evaluation]


class Goal(Protocol):
    """One tolerance. Its methods take the ``moving`` coefficients; the others are zero."""

    @property
    def moving(self) -> Mask: ...

    @property
    def rough(self) -> bool:
        """Whether the maximum is wanted only to see which terms are significant."""

    def radius(self, params: Array) -> float: ...

    def maximize(self, objective: WorstCase, start: Array) -> Array: ...


class Optimum(NamedTuple):
    """A maximum. The gradient and the matrices cover all free coefficients and r."""

    params: Array
    value: float | None
    """None if it is costly, and the results work it out from their ``settings``."""
    gradient: Array
    information: Array
    middle: Array
    """The covariance of the gradient between repeated studies."""
    noise: float = 0.0
    """The Monte Carlo error, in the standard errors that ``information`` implies."""
    settings: Mapping[str, Any] = {}
    own: Mapping[str, Any] = {}
    """Attributes of the back end's results that differ from the nominal fit's."""


class Surface(Protocol):
    """A fitted model's worst case. Arrays cover the coefficients that are free in ``nominal``."""

    nominal: Any
    resolution: float
    """The least difference in a z value that a rough maximum can tell."""

    def spread(self) -> tuple[Array, str]:
        """Each statistic's standard deviation, and words that say over what."""

    def magnitude(self) -> tuple[Array, str]:
        """Each statistic's observed size, and words for it."""

    def origin(self) -> Optimum:
        """The nominal fit, as the maximum at r = 0."""

    def maximum(self, goal: Goal, start: Array) -> Optimum: ...


class Problem(NamedTuple):
    """What a model's ``worst_case(by_actor)`` returns, or else it says why it has none."""

    candidates: list[str]
    """The coefficients whose statistics can be in error."""
    default: list[str]
    fit: Callable[..., Surface]
    """Takes a seed, and the keywords of the model's own ``fit`` that are named in ``options``."""
    options: tuple[str, ...] = ()
    multiplier: Array | None = None
    """What each observation's tolerance is multiplied by."""


def embedded(params: Array, moving: Mask) -> Array:
    theta = np.zeros(len(moving))
    theta[moving] = params
    return theta


def over_moving(objective: WorstCase, moving: Mask) -> WorstCase:
    """The objective as a function of some coefficients, with the others at zero."""
    kept = np.append(moving, True)

    def part(params: Array, r: float) -> Evaluation:
        value, gradient, information = objective(embedded(params, moving), r)
        return value, gradient[kept], information[np.ix_(kept, kept)]

    return part


class ExactSurface:
    """The worst case of a likelihood with ``worst_case`` and ``worst_case_scores``.

    A subclass adds ``spread`` and ``magnitude``. ``clusters`` has a label per observation.
    """

    resolution = 0.01

    def __init__(
        self, nominal: Any, likelihood: Any, multiplier: Array | None = None, clusters: Any = None
    ) -> None:
        self.nominal, self.free = nominal, (nominal.status == "free").to_numpy()
        self._likelihood, self._clusters = _remembering(likelihood), clusters
        self._multiplier = 1.0 if multiplier is None else multiplier

    def origin(self) -> Optimum:
        params = self.nominal.params.to_numpy()[self.free]
        return Optimum(params, *self._evaluate(params, 0.0), self._middle())

    def maximum(self, goal: Goal, start: Array) -> Optimum:
        params = goal.maximize(over_moving(self._evaluate, goal.moving), start[goal.moving])
        # The last step is too short to change the derivatives, so they are not worked out again.
        return Optimum(embedded(params, goal.moving), *self._evaluation, self._middle())

    def _evaluate(self, params: Array, r: float) -> Evaluation:
        self._point = embedded(params, self._columns()), r, self._multiplier
        whole = partial(self._likelihood.worst_case, multiplier=self._multiplier)
        self._evaluation = over_moving(whole, self._columns())(params, r)
        return self._evaluation

    def _columns(self) -> Mask:
        """Which of the likelihood's coefficients are free. The others are zero."""
        return np.ones(self.free.sum(), dtype=bool)

    def _middle(self) -> Array:
        scores = self._likelihood.worst_case_scores(*self._point)
        kept = np.append(self._columns(), True)
        return summed_squares(scores[:, kept], self._clusters, self.free.sum())


def _remembering(likelihood: Any) -> Any:
    """A copy whose scores reuse the pass over the data that its value has just made."""
    if not isinstance(likelihood, ConditionalLogit):
        return likelihood
    latest: dict[bytes, Any] = {}

    def moments(theta: Array) -> Any:
        if (key := theta.tobytes()) not in latest:
            latest.clear()
            latest[key] = likelihood.moments(theta)
        return latest[key]

    other = copy.copy(likelihood)
    other.moments = moments  # type: ignore[method-assign]
    return other
