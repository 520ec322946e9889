"""The conditional logit on sets whose alternatives are listed row by row."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...compilation import helper, jit
from ..newton import Array
from .likelihood import ConditionalLogit, Moments
from .vectorised import weighted_dot

Indices = NDArray[np.int64]
Unsigned = NDArray[np.uint64]

# How many numbers a block of per-set matrices may hold.
_BLOCK = 2**18
# How many rows are turned into columns at a time. A power of two would clash in the cache.
_TILE = 288


class ChoiceSets(ConditionalLogit):
    """Sets of any size. Set ``s`` is the rows ``bounds[s]:bounds[s + 1]`` of ``features``.

    ``chosen`` holds a row number per event; a set may have several events, or none. ``offset``
    has a value per row, and ``inflation`` one per set. With ``context`` (sets by
    q), the coefficients of set s are ``theta + A @ context[s]``, and the parameters are theta
    followed by A row by row. The caller has checked the data: no set is empty.
    """

    def __init__(
        self,
        features: ArrayLike,
        bounds: ArrayLike,
        chosen: ArrayLike,
        *,
        offset: ArrayLike | None = None,
        context: ArrayLike | None = None,
        inflation: ArrayLike | None = None,
    ) -> None:
        self.features: Array = _plain(features, float)
        self.bounds: Indices = _plain(bounds, np.int64)
        self.chosen: Indices = _plain(chosen, np.int64)
        self.offset: Array = _plain(() if offset is None else offset, float)
        self.sizes = np.diff(self.bounds)
        self.event_sets = np.searchsorted(self.bounds, self.chosen, side="right") - 1
        self.context: Array = _plain(
            np.empty((len(self.sizes), 0)) if context is None else context, float
        )
        self.weights = np.ones(len(self.chosen))
        if inflation is not None:
            self.inflation = np.asarray(inflation, dtype=float)[self.event_sets]
        # Features are measured from a chosen row of their set. That keeps the digits of a
        # column with a large mean, and of a score whose event is all but certain.
        self._bounds = self.bounds.view(np.uint64)
        self._anchors = self._bounds[:-1].copy()
        self._anchors[self.event_sets] = self.chosen
        self._chosen_from_anchor = self._from_anchor()

    @property
    def n_params(self) -> int:
        return int(self.features.shape[1] * (1 + self.context.shape[1]))

    def with_context(self, context: ArrayLike) -> "ChoiceSets":
        """The same sets, sharing their memory, with another context."""
        other = copy.copy(self)
        other.context = _plain(context, float)
        return other

    def without_context(self) -> "ChoiceSets":
        return self.with_context(self.context[:, :0])

    def by_context(self) -> list["ChoiceSets"]:
        """The same sets once for each context feature, with that alone."""
        return [self.with_context(column[:, None]) for column in self.context.T]

    def rescaled(self, spread: Array, centre: Array, context_spread: Array) -> "ChoiceSets":
        """The same sets with the features divided by ``spread``, and the context standardised."""
        other = self.with_context((self.context - centre) / context_spread)
        other.features = self.features / spread
        other._chosen_from_anchor = other._from_anchor()
        return other

    def subset(self, sets: Indices) -> "ChoiceSets":
        """Some of the sets, in their present order, with their events."""
        kept = np.zeros(len(self.sizes), bool)
        kept[sets] = True
        rows, events = np.flatnonzero(kept.repeat(self.sizes)), kept[self.event_sets]
        other = ChoiceSets(
            self.features.take(rows, axis=0),
            np.append(0, self.sizes[kept].cumsum()),
            rows.searchsorted(self.chosen[events]),
            offset=self.offset[rows] if self.offset.size else None,
            context=self.context[kept],
        )
        other.weights = self.weights[events]
        other.inflation = np.broadcast_to(self.inflation, events.shape)[events]
        return other

    def set_means(self) -> Array:
        """The plain mean of each feature over each set's listed rows."""
        return np.add.reduceat(self.features, self.bounds[:-1]) / self.sizes[:, None]

    def magnitudes(self) -> Array:
        """The uncentred size of each parameter's column, for ``identification.constant_terms``."""
        return self.weights @ self._expand(self.features[self.chosen]) ** 2

    def probabilities(self, theta: Array) -> Array:
        """Each row's probability within its set."""
        return self._normalize(self._coefficients(theta))[0]

    def standing(self, probabilities: Array) -> tuple[Indices, Indices]:
        """How many rows are likelier than each set's one chosen row, and how many others tie."""
        own = np.repeat(probabilities[self.chosen], self.sizes)
        level = np.abs(probabilities - own) <= 1e-12 * own
        above, tied = (
            np.add.reduceat(flags, self.bounds[:-1], dtype=np.int64)
            for flags in ((probabilities > own) & ~level, level)
        )
        return above, tied - 1

    def log_probabilities(self, theta: Array) -> Array:
        """The log-probability of each event."""
        return self.moments(theta).log_probability

    def moments(self, theta: Array) -> Moments:
        coefficients = self._coefficients(theta)
        probabilities, log_totals, means = self._normalize(coefficients)
        log_probability = -log_totals[self.event_sets]
        scores = -means.take(self.event_sets, axis=0)
        if self._chosen_from_anchor is not None:
            scores += self._chosen_from_anchor
            log_probability += (self._chosen_from_anchor * coefficients[self.event_sets]).sum(1)
        if self.offset.size:
            log_probability += self.offset[self.chosen]
        return Moments(
            log_probability,
            self._expand(scores),
            lambda weights: self._spread(probabilities, means, weights),
        )

    def _from_anchor(self) -> Array | None:
        """Each chosen row less its set's anchor; None if they are the same rows."""
        anchors = self._anchors[self.event_sets]
        if np.array_equal(anchors, self.chosen):
            return None
        return self.features[self.chosen] - self.features[anchors]

    def _coefficients(self, theta: Array) -> Array:
        width = self.features.shape[1]
        theta = np.asarray(theta, dtype=float)
        if not self.context.size:
            return np.tile(theta, (len(self.sizes), 1))
        return theta[:width] + self.context @ theta[width:].reshape(width, self.context.shape[1]).T

    def _expand(self, values: Array) -> Array:
        """A row of features per event, followed by its products with the context."""
        if not self.context.size:
            return values
        products = values[:, :, None] * self.context[self.event_sets, None, :]
        return np.hstack([values, products.reshape(len(values), -1)])

    def _normalize(self, coefficients: Array) -> tuple[Array, Array, Array]:
        sets = self.features, self._bounds, self._anchors
        rows, means = np.empty(len(self.features)), np.zeros(coefficients.shape)
        largest, totals = np.empty((2, len(self.sizes)))
        _utilities(*sets, self.offset, coefficients, rows, largest)
        np.exp(rows, out=rows)  # several times as fast as in compiled code
        _probabilities(*sets, rows, totals, means)
        return rows, largest + np.log(totals), means

    def _spread(self, probabilities: Array, means: Array, event_weights: Array) -> Array:
        weights = np.bincount(self.event_sets, event_weights, len(means)).astype(float)
        if self.context.size:
            return self._spread_in_context(probabilities, means, weights)
        width, sets = means.shape[1], (self.features, self._bounds, self._anchors)
        total, room = np.zeros((width, width)), np.empty((width + 1, _TILE))
        _pooled_covariance(*sets, probabilities, means, weights, room, total)
        return total

    def _spread_in_context(self, probabilities: Array, means: Array, weights: Array) -> Array:
        """The sum over sets of weight * covariance (x) c c', with c = (1, context)."""
        count, width = means.shape
        depth = 1 + self.context.shape[1]
        total = np.zeros((width * width, depth * depth))
        step = max(1, _BLOCK // max(width, depth) ** 2)
        for first in range(0, count, step):
            block = slice(first, first + step)
            c = np.ones((depth, len(weights[block])))
            c[1:] = self.context[block].T
            covariances = np.zeros((c.shape[1], width, width))
            _lower_covariances(
                self.features,
                self._bounds[first:],
                self._anchors[block],
                probabilities,
                means[block],
                np.empty((width, 4)),
                covariances,
            )
            outer = ((weights[block] * c)[:, None] * c).reshape(depth * depth, -1)
            total += (outer @ covariances.reshape(c.shape[1], -1)).T
        blocks = total.reshape(width, width, depth, depth)
        upper = np.triu_indices(width, 1)
        blocks[upper] = blocks[upper[::-1]]
        matrix = blocks.transpose(0, 2, 1, 3).reshape(width * depth, width * depth)
        positions = np.arange(width * depth).reshape(width, depth)
        order = np.concatenate([positions[:, 0], positions[:, 1:].ravel()])
        return matrix[np.ix_(order, order)]


def _plain(values: ArrayLike, dtype: type) -> Any:
    """The one kind of array that the kernels are compiled for."""
    return np.require(values, dtype, ["C", "W", "E"])


# The kernels index with unsigned numbers, which spares the test for a negative index. Rows go
# four at a time, so that each sum is loaded and stored a quarter as often.


@helper
def _next_three(row: Any, last: np.uint64) -> tuple[np.uint64, np.uint64, np.uint64]:
    """The following rows. Past the end of the set, its last row stands in."""
    one = np.uint64(1)
    return min(row + one, last), min(row + one + one, last), min(row + one + one + one, last)


@jit
def _utilities(
    features: Array,
    bounds: Unsigned,
    anchors: Unsigned,
    offset: Array,
    coefficients: Array,
    utilities: Array,
    largest: Array,
) -> None:
    """Each row's utility less the largest of its set."""
    for s in range(len(anchors)):
        anchor, last, top = anchors[s], bounds[s + 1] - np.uint64(1), -np.inf
        for a in range(bounds[s], bounds[s + 1], np.uint64(4)):
            b, c, d = _next_three(a, last)
            ua = ub = uc = ud = 0.0
            if len(offset):
                ua, ub, uc, ud = offset[a], offset[b], offset[c], offset[d]
            for k in range(features.shape[1]):
                origin, slope = features[anchor, k], coefficients[s, k]
                ua += slope * (features[a, k] - origin)
                ub += slope * (features[b, k] - origin)
                uc += slope * (features[c, k] - origin)
                ud += slope * (features[d, k] - origin)
            utilities[a], utilities[b], utilities[c], utilities[d] = ua, ub, uc, ud
            top = max(top, max(max(ua, ub), max(uc, ud)))
        largest[s] = top
        for row in range(bounds[s], bounds[s + 1]):
            utilities[row] -= top


@jit
def _probabilities(
    features: Array,
    bounds: Unsigned,
    anchors: Unsigned,
    weights: Array,
    totals: Array,
    means: Array,
) -> None:
    """Turn the weights into probabilities, and average the features by them."""
    for s in range(len(anchors)):
        anchor, last, total = anchors[s], bounds[s + 1] - np.uint64(1), 0.0
        for a in range(bounds[s], bounds[s + 1], np.uint64(4)):
            b, c, d = _next_three(a, last)
            wa, wb = weights[a], weights[b] * (b > a)
            wc, wd = weights[c] * (c > b), weights[d] * (d > c)
            total += (wa + wb) + (wc + wd)
            for k in range(features.shape[1]):
                origin = features[anchor, k]
                means[s, k] += (wa * (features[a, k] - origin) + wb * (features[b, k] - origin)) + (
                    wc * (features[c, k] - origin) + wd * (features[d, k] - origin)
                )
        totals[s] = total
        for k in range(features.shape[1]):
            means[s, k] /= total
        for row in range(bounds[s], bounds[s + 1]):
            weights[row] /= total


@jit
def _pooled_covariance(
    features: Array,
    bounds: Unsigned,
    anchors: Unsigned,
    probabilities: Array,
    means: Array,
    weights: Array,
    room: Array,
    total: Array,
) -> None:
    """The weighted sum of the sets' covariances, by long products that span the sets."""
    width, tile, s = features.shape[1], np.uint64(_TILE), 0
    for first in range(np.uint64(0), bounds[-1], tile):
        row, end = first, min(first + tile, bounds[-1])
        while row < end:
            stop, anchor = min(bounds[s + 1], end), anchors[s]
            for other in range(row, stop):
                room[width, other - first] = weights[s] * probabilities[other]
                for k in range(width):
                    room[k, other - first] = features[other, k] - features[anchor, k] - means[s, k]
            row = stop  # type: ignore[assignment]
            s += 1 if stop == bounds[s + 1] else 0
        shares = room[width, : end - first]
        for j in range(width):
            for k in range(j + 1):
                total[j, k] += weighted_dot(shares, room[j], room[k])
                total[k, j] = total[j, k]


@jit
def _lower_covariances(
    features: Array,
    bounds: Unsigned,
    anchors: Unsigned,
    probabilities: Array,
    means: Array,
    centred: Array,
    covariances: Array,
) -> None:
    width = features.shape[1]
    for s in range(len(anchors)):
        anchor, last = anchors[s], bounds[s + 1] - np.uint64(1)
        for a in range(bounds[s], bounds[s + 1], np.uint64(4)):
            b, c, d = _next_three(a, last)
            pa, pb = probabilities[a], probabilities[b] * (b > a)
            pc, pd = probabilities[c] * (c > b), probabilities[d] * (d > c)
            for j in range(width):
                origin, mean = features[anchor, j], means[s, j]
                xa, xb = features[a, j] - origin - mean, features[b, j] - origin - mean
                xc, xd = features[c, j] - origin - mean, features[d, j] - origin - mean
                centred[j, 0], centred[j, 1], centred[j, 2], centred[j, 3] = xa, xb, xc, xd
                for k in range(j + 1):
                    covariances[s, j, k] += (pa * xa * centred[k, 0] + pb * xb * centred[k, 1]) + (
                        pc * xc * centred[k, 2] + pd * xd * centred[k, 3]
                    )
