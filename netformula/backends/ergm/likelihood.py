"""The log-likelihood of a dyad-dependent model, by integrating the score along a path.

The path starts where the likelihood is known: at a dyad-independent model, or under constraints
that cannot be counted at the null model. A straight line from the best independent model keeps the
simulated networks close to the data, which makes the integrand small and steady.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre

from netformula.backends.ergm.mixing import correlation_time, variance_of_mean, varies
from netformula.backends.ergm.part import Part, is_certain
from netformula.backends.ergm.regression import Regression
from netformula.backends.ergm.sampler.ensemble import Ensemble, Sample
from netformula.backends.ergm.sampler.residuals import residual_cost

# From a position in (0, 1) to each part's weights, and their derivatives.
Path = Callable[[float], tuple[list[np.ndarray], list[np.ndarray]]]

_FEWEST_NODES, _MOST_NODES = 8, 64
_MOST_TIES_FOR_FEWEST = 15_000
_PILOT_DRAWS = 12  # of each chain
_PILOT_WORTH = 400  # independent draws, about, over all its nodes
_FEWEST_TIES, _MOST_RESIDUAL_COST = 100, 10
# The error aimed at is this share of the path's length in standard deviations, so that the work
# grows only in step with the network. Short paths stop at a fixed error.
_RELATIVE_ERROR = 1 / 4
_LEAST_ERROR = 2.0


@dataclass(frozen=True)
class _Node:
    position: float
    weight: float
    spacing: float
    sample: Sample
    states: list[list[np.ndarray]]

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray]:
        return self.sample.given[..., :1], less_residuals(self.sample.free)

    @property
    def mean(self) -> float:
        return float(self._terms[0].mean() - self._terms[1].mean())

    @cached_property
    def variance(self) -> float:
        return sum(float(variance_of_mean(draws)[0]) for draws in self._terms)

    @property
    def correlation_times(self) -> tuple[float, float]:
        """In sweeps: the likely one, and a safe one where draws too far apart cannot show it."""
        time = max(correlation_time(d[..., :1]) for d in (self.sample.free, self.sample.given))
        # Chains mix ever faster towards the independent end, so a rise is mostly noise.
        time = min(time, 3 if time < 6 else 6)
        # Independent draws measure a little over 1, and at 3 the two agree.
        return self.spacing * 1.35 * (time - 0.8), self.spacing * time


def less_residuals(draws: np.ndarray) -> np.ndarray:
    """The first column, less what the others, whose means are zero, explain of it.

    Each chain gets its coefficients from the other chains, so that the mean stays unbiased.
    """
    result, used = draws[..., :1].copy(), varies(draws)[1:]
    residuals = draws[..., 1:][..., used] / draws[..., 1:][..., used].std(axis=(0, 1))
    for chain in range(len(draws) if used.any() else 0):
        others = np.delete(np.dstack([draws[..., :1], residuals]), chain, axis=0)
        moments = np.cov(others.reshape(-1, others.shape[2]).T)
        ridge = 1e-6 * np.eye(len(moments) - 1)
        result[chain] -= residuals[chain] @ np.linalg.solve(
            moments[1:, 1:] + ridge, moments[1:, :1]
        )
    return result


def _residual_cost(parts: Sequence[Part]) -> float:
    """In sweeps; zero where they cannot be had, or would cost more than they save."""
    n_ties = sum(part.network.n_edges for part in parts)
    if n_ties < _FEWEST_TIES or any(part.space.conserved for part in parts):
        return 0.0
    cost = sum(map(residual_cost, parts)) / n_ties
    return cost if cost < _MOST_RESIDUAL_COST else 0.0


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


def _speed(path: Path, position: float) -> float:
    return max(np.abs(slope).max() for slope in path(position)[1])


def _integrate(
    ensemble: Ensemble, theta: np.ndarray, path: Path, spacing: float, precision: float
) -> tuple[float, float]:
    """The change in the log-likelihood along a path, and its variance, by Gauss-Legendre."""
    if not any(slope.any() for slope in path(0.5)[1]):
        return 0.0, 0.0

    def draw(
        position: float, n_draws: int, spacing: float, burn_in: float = 0.0, *, residuals: bool
    ) -> Sample:
        etas, slopes = path(position)
        columns = [slope[:, None] for slope in slopes]
        return ensemble.draw(
            theta, n_draws, spacing, burn_in, etas=etas, projections=columns, residuals=residuals
        )

    def aim(length: float) -> float:
        return precision * max(_LEAST_ERROR, _RELATIVE_ERROR * length)

    # The chains settle near the fitted end, whose networks are like the observed one that they
    # start at. That shows roughly how long the path is, and so if residuals will repay their cost.
    position = 0.98
    opening = draw(position, _PILOT_DRAWS, max(spacing // 2, 1), residuals=False)
    length = opening.free.std() * _speed(path, 0.5) / _speed(path, position)
    extra = _residual_cost(ensemble.parts)
    if (length / aim(length)) ** 2 < (1 + extra) * _PILOT_WORTH:
        extra = 0.0

    # On a large network the nodes are many standard deviations apart.
    settling = 3 + np.log(ensemble.sweep) / 2
    # The quadrature's error grows faster with the network than the error aimed at.
    n_nodes = _FEWEST_NODES + round(3 * np.log10(max(ensemble.sweep / _MOST_TIES_FOR_FEWEST, 1)))
    first_states = ensemble.states()
    while True:
        nodes: list[_Node] = []
        for point, weight in reversed(list(zip(*legendre.leggauss(n_nodes), strict=True))):
            time, longest = nodes[-1].correlation_times if nodes else (3 * spacing, 0)
            # Dear draws repay a wider spacing: the optimum where correlation fades geometrically.
            own = max(round(time / 3), round(np.cbrt(0.8 * extra * time**2)), 1)
            burn_in = settling * max(longest / 3, 1) if nodes else 0
            sample = draw((1 + point) / 2, _PILOT_DRAWS, own, burn_in, residuals=extra > 0)
            nodes.append(_Node((1 + point) / 2, weight / 2, own, sample, ensemble.states()))
        target = aim(sum(node.weight * node.sample.free[..., 0].std() for node in nodes))
        if n_nodes >= _MOST_NODES or _quadrature_error(nodes) < target / 2:
            break
        ensemble.restore(first_states)
        n_nodes *= 2

    for _ in range(8):
        shares = np.array([node.weight**2 * node.variance for node in nodes])
        if shares.sum() <= target**2:
            break
        # Neyman's allocation: most draws where one leaves most uncertain, and costs least.
        drawn = np.array([node.sample.free.shape[1] for node in nodes])
        spreads = np.sqrt(shares * drawn)
        costs = np.sqrt([node.spacing + 0.1 + extra for node in nodes])
        wanted = 1.05 * spreads / costs * (spreads @ costs) / target**2
        wanted = np.minimum(wanted, 5 * drawn).astype(int)
        for place, (node, more) in enumerate(zip(nodes, wanted - drawn, strict=True)):
            if more > 0:
                ensemble.restore(node.states)
                added = draw(node.position, more, node.spacing, residuals=extra > 0)
                sample = node.sample.extended(added)
                nodes[place] = replace(node, sample=sample, states=ensemble.states())
    variance = sum(node.weight**2 * node.variance for node in nodes)
    return sum(node.weight * node.mean for node in nodes), variance + _quadrature_error(nodes) ** 2


def _quadrature_error(nodes: list[_Node]) -> float:
    """Extrapolates the decay of the integrand's Legendre coefficients to the first one missed."""
    positions, weights, means, variances = np.array(
        [(node.position, node.weight, node.mean, node.variance) for node in nodes]
    ).T
    degrees = np.arange(len(nodes))
    basis = legendre.legvander(2 * positions - 1, degrees[-1]).T * np.outer(
        2 * degrees + 1, weights
    )
    sizes = np.maximum(np.abs(basis @ means) - 3 * np.sqrt(basis**2 @ variances), 0)
    return float(sizes[-2:].max() ** 2 / sizes.max() / len(nodes)) if sizes.any() else 0.0
