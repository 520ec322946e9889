"""The log-likelihood of a dyad-dependent model, by integrating the score along a path.

The path starts where the likelihood is known: at a dyad-independent model, or under constraints
that cannot be counted at the null model. A straight line from the best independent model keeps the
simulated networks close to the data, which makes the integrand small and steady.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from netformula.backends.ergm.mixing import variance_of_mean
from netformula.backends.ergm.part import Part, is_certain
from netformula.backends.ergm.regression import Regression
from netformula.backends.ergm.sampler.ensemble import Ensemble, Sample

# From a position in (0, 1) to each part's weights, and their derivatives.
Path = Callable[[float], tuple[list[np.ndarray], list[np.ndarray]]]

_FEWEST_NODES, _MOST_NODES = 8, 64
_PILOT_DRAWS = 48
# The error aimed at is this share of the path's length in standard deviations, so that the work
# grows only in step with the network. Short paths stop at a fixed error.
_RELATIVE_ERROR = 1 / 4
_LEAST_ERROR = 2.0


@dataclass
class _Node:
    position: float
    weight: float
    sample: Sample
    states: list[list[np.ndarray]]

    @property
    def mean(self) -> float:
        return float(self.sample.given.mean() - self.sample.free.mean())

    @property
    def variance(self) -> float:
        return float(variance_of_mean(self.sample.given)[0] + variance_of_mean(self.sample.free)[0])


def log_likelihood(
    ensemble: Ensemble, theta: np.ndarray, origin: np.ndarray, spacing: float, precision: float
) -> tuple[float, float]:
    """The log-likelihood at theta and its Monte Carlo error.

    The path starts from the dyad-independent coefficients in ``origin``. Where the sample space is
    not dyad-independent it starts from all of them, and the result is relative to that model.
    """
    parts = ensemble.parts
    ends, starts = [part.eta(theta) for part in parts], [part.eta(origin) for part in parts]
    value, paths = 0.0, [_line(starts, ends)]
    if parts[0].space.is_independent:
        value = Regression(parts).evaluate(origin)[0]
        for part, start, end in zip(parts, starts, ends, strict=True):
            start[~part.independent] = np.where(is_certain(end), end, 0)[~part.independent]
        if any(
            is_certain(start[~p.independent]).any() for p, start in zip(parts, starts, strict=True)
        ):
            paths.append(_closing(parts, starts))
    integrals = np.array([_integrate(ensemble, theta, path, spacing, precision) for path in paths])
    return value + integrals[:, 0].sum(), float(np.sqrt(integrals[:, 1].sum()))


def _line(starts: list[np.ndarray], ends: list[np.ndarray]) -> Path:
    """It slows towards its end, where the integrand is steepest."""

    def path(position: float) -> tuple[list[np.ndarray], list[np.ndarray]]:
        gaps = [end - start for start, end in zip(starts, ends, strict=True)]
        etas = [end - (1 - position) ** 2 * gap for end, gap in zip(ends, gaps, strict=True)]
        return etas, [2 * (1 - position) * gap for gap in gaps]

    return path


def _closing(parts: Sequence[Part], ends: list[np.ndarray]) -> Path:
    """Takes the infinite dyad-dependent weights there from zero, linearly in the odds."""
    signs = [np.sign(end) * ~part.independent for part, end in zip(parts, ends, strict=True)]

    def path(position: float) -> tuple[list[np.ndarray], list[np.ndarray]]:
        pairs = zip(signs, ends, strict=True)
        etas = [np.where(sign, -sign * np.log1p(-position), end) for sign, end in pairs]
        return etas, [sign / (1 - position) for sign in signs]

    return path


def _integrate(
    ensemble: Ensemble, theta: np.ndarray, path: Path, spacing: float, precision: float
) -> tuple[float, float]:
    """The change in the log-likelihood along a path, and its variance, by Gauss-Legendre."""

    def draw(position: float, n_draws: int, burn_in: float = 0.0) -> Sample:
        etas, slopes = path(position)
        columns = [slope[:, None] for slope in slopes]
        return ensemble.draw(theta, n_draws, spacing, burn_in, etas=etas, projections=columns)

    if not any(slope.any() for slope in path(0.5)[1]):
        return 0.0, 0.0
    first_states, n_nodes = ensemble.states(), _FEWEST_NODES
    while True:
        ensemble.restore(first_states)
        nodes = []
        # From the fitted end, whose networks are like the observed one that the chains start at.
        for point, weight in reversed(list(zip(*legendre.leggauss(n_nodes), strict=True))):
            sample = draw((1 + point) / 2, _PILOT_DRAWS, 16 * spacing)
            nodes.append(_Node((1 + point) / 2, weight / 2, sample, ensemble.states()))
        length = sum(node.weight * node.sample.free.std() for node in nodes)
        target = precision * max(_LEAST_ERROR, _RELATIVE_ERROR * length)
        if n_nodes == _MOST_NODES or _quadrature_error(nodes) < target / 2:
            break
        n_nodes *= 2

    for _ in range(8):
        shares = np.array([node.weight**2 * node.variance for node in nodes])
        if shares.sum() <= target**2:
            break
        # Neyman's allocation: draws in proportion to what one draw leaves uncertain.
        drawn = np.array([node.sample.free.shape[1] for node in nodes])
        spreads = np.sqrt(shares * drawn)
        wanted = np.minimum(1.05 * spreads * spreads.sum() / target**2, 5 * drawn).astype(int)
        for node, more in zip(nodes, wanted - drawn, strict=True):
            if more > 0:
                ensemble.restore(node.states)
                node.sample = node.sample.extended(draw(node.position, more))
                node.states = ensemble.states()
    variance = sum(node.weight**2 * node.variance for node in nodes)
    return sum(node.weight * node.mean for node in nodes), variance + _quadrature_error(nodes) ** 2


def _quadrature_error(nodes: list[_Node]) -> float:
    """Extrapolates the decay of the integrand's Legendre coefficients to the first that is missed."""
    positions, weights, means, variances = np.array(
        [(node.position, node.weight, node.mean, node.variance) for node in nodes]
    ).T
    degrees = np.arange(len(nodes))
    basis = legendre.legvander(2 * positions - 1, degrees[-1]).T * np.outer(
        2 * degrees + 1, weights
    )
    sizes = np.maximum(np.abs(basis @ means) - 3 * np.sqrt(basis**2 @ variances), 0)
    return float(sizes[-2:].max() ** 2 / sizes.max() / len(nodes)) if sizes.any() else 0.0
