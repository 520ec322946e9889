"""The chance that a design shows some nodes, and the totals and variances that follow from it."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from netformula.data.dyads import cite_dyads
from netformula.data.network import Network
from netformula.errors import DataError, NetformulaError, listing
from netformula.sampling.designs import LinkTracing, require_design

_BLOCK = 500  # rows at a time, as all the neighbours of a hub have a source in common
USE_LIKELIHOOD = (
    "Fit a model by the likelihood of what was observed, nf.ergm(formula, sample).fit(), which "
    "needs no inclusion probabilities; fit.impute() then gives whole networks to count in."
)


class Units(NamedTuple):
    """Sets of nodes, each with values that show if at least ``needed`` of its nodes respond."""

    nodes: np.ndarray  # a sorted row for each set
    values: np.ndarray
    needed: int = 1


class Inclusion:
    """A sample with its design, which is one that makes the inclusion probabilities known."""

    def __init__(self, sample: Network, design: LinkTracing) -> None:
        require_design(design)
        self.sample, self.design = sample, design
        self.either_end = design.either_end_reports(sample)
        if reason := self._why_unknown():
            raise NetformulaError(
                f"There is no Horvitz-Thompson estimate under {design!r}: {reason}. "
                + USE_LIKELIHOOD
            )
        self.respondents = self._checked_respondents()

    def _why_unknown(self) -> str:
        if self.design.waves == 0:
            return ""
        chance = "a node's inclusion probability depends on"
        if not self.either_end:
            return f"{chance} who would name it, and the ties of non-respondents are unobserved"
        if self.design.waves not in (1, None):
            return (
                f"{chance} how many nodes lie within {self.design.waves} steps of it, which is "
                "unobserved for those in the last wave"
            )
        if self.design.follow < 1:
            return "inclusion probabilities are worked out only where all links are followed"
        return ""

    def _checked_respondents(self) -> np.ndarray:
        sample, design = self.sample, self.design
        reporters = sample.unobserved if self.either_end else sample.unobserved[:, :1]
        respondents = sample.respondents()
        if respondents is None:
            if not len(reporters) and design.seeds != sample.n_nodes:
                raise DataError(
                    "The network has no unobserved dyads and does not say who was sampled. Add "
                    "that with net.with_nodes(respondent=...), or sample it with design.draw(net)."
                )
            respondents = np.bincount(reporters.ravel(), minlength=sample.n_nodes) == 0
        if (lacking := respondents[reporters].any(axis=1)).any():
            raise DataError(
                f"Under {design!r} respondents report all their dyads, but {lacking.sum():,} are "
                f"unobserved: {cite_dyads(sample.unobserved[lacking], sample.ids)}. If one end's "
                "report settles a dyad, use with_nonrespondents(ids, partners_report=True). "
                f"Otherwise: {USE_LIKELIHOOD}"
            )
        count, seeds = int(respondents.sum()), design.seeds
        if seeds and (count != seeds if design.waves == 0 else count < seeds):
            raise DataError(
                f"The sample has {count:,} respondents, which {design!r} cannot give. Pass the "
                "design that it was drawn with."
            )
        named = design.links(sample) @ respondents > 0
        if design.waves is None and (skipped := named & ~respondents).any():
            raise DataError(
                f"{design!r} goes on until nobody new is named, but {listing(sample.ids[skipped])} "
                f"were named and did not respond. {USE_LIKELIHOOD}"
            )
        return respondents

    def shown(self, nodes: np.ndarray, needed: int) -> np.ndarray:
        return self.respondents[nodes].sum(axis=1) >= needed

    def probabilities(self) -> np.ndarray:
        """Of each node: NaN where the sample does not show it."""
        if self.design.waves == 0:
            return np.full(self.sample.n_nodes, self._hit(np.ones(1, dtype=int))[0])
        groups, sources = self._sources()
        return np.where(self.respondents, self._hit(sources.sum(axis=1))[groups], np.nan)

    def total(self, units: Units) -> tuple[np.ndarray, np.ndarray]:
        """Unbiased estimates of each column's total and of that estimate's variance.

        The units are those shown. After tracing links, all of a unit's nodes must come together.
        """
        if self.design.waves == 0:
            return self._total_among_seeds(units)
        groups, sources = self._sources()
        present, which = np.unique(groups[units.nodes[:, 0]], return_inverse=True)
        return self._total_by_sources(sources[present], _sums(which, units.values))

    def _total_among_seeds(self, units: Units) -> tuple[np.ndarray, np.ndarray]:
        size, needed = units.nodes.shape[1], units.needed
        joint = np.array([self._both(size, needed, shared) for shared in range(size + 1)])
        if not joint[-1]:
            raise NetformulaError(
                f"This shows only where {needed} of its nodes respond, which under "
                f"{self.design!r} never happens. {USE_LIKELIHOOD}"
            )
        # The products of pairs of units, each as often as the two share a set of so many nodes...
        products = np.array([_shared_products(units, count) for count in range(size + 1)])
        # ...and so by how many nodes they share.
        choose = [[math.comb(shared, k) for shared in range(size + 1)] for k in range(size + 1)]
        products = np.linalg.solve(choose, products)
        possible = 2 * size - np.arange(size + 1) <= self.sample.n_nodes
        total = units.values.sum(axis=0) / joint[-1]
        if not joint[possible].all():
            return total, np.full(len(total), np.nan)
        return total, (1 / joint[-1] ** 2 - 1 / joint[possible]) @ products[possible]

    def _both(self, size: int, needed: int, shared: int) -> float:
        """The chance that two units with ``shared`` nodes in common both show."""
        n, seeds, count = self.sample.n_nodes, self.design.seeds, 2 * size - shared
        chance = 0.0
        for drawn in itertools.product([0, 1], repeat=count):
            if count > n or min(sum(drawn[:size]), sum(drawn[-size:])) < needed:
                continue
            hits, misses = sum(drawn), count - sum(drawn)
            if seeds:
                chance += (
                    math.perm(seeds, hits) * math.perm(n - seeds, misses) / math.perm(n, count)
                )
            elif probability := self.design.probability:
                chance += probability**hits * (1 - probability) ** misses
        return chance

    def _sources(self) -> tuple[np.ndarray, sparse.csr_array]:
        """Groups of nodes that respond together, and the seeds that would bring in each group."""
        links, n = self.design.links(self.sample), self.sample.n_nodes
        if self.design.waves == 1:
            return np.arange(n), (links + sparse.eye_array(n)).astype(int).tocsr()
        groups = csgraph.connected_components(links, directed=False)[1]
        return groups, sparse.csr_array((np.ones(n, dtype=int), (groups, np.arange(n))))

    def _hit(self, sizes: np.ndarray) -> np.ndarray:
        """The chance of a seed among so many nodes."""
        n, seeds = self.sample.n_nodes, self.design.seeds
        each = (
            np.minimum(seeds / np.arange(n, 0, -1), 1) if seeds else [self.design.probability] * n
        )
        with np.errstate(divide="ignore"):
            missed = np.append(0, np.cumsum(np.log1p(-np.array(each))))
        return -np.expm1(missed.take(sizes, mode="clip"))

    def _total_by_sources(
        self, sources: sparse.csr_array, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        def weight(first: np.ndarray, second: np.ndarray, shared: np.ndarray | int) -> np.ndarray:
            one, other = self._hit(first), self._hit(second)
            return 1 / (one * other) - 1 / (one + other - self._hit(first + second - shared))

        sizes = sources.sum(axis=1)
        total = (1 / self._hit(sizes)) @ values
        if self.design.seeds == 1:
            return total, np.full(len(total), np.nan)
        # First as if no two groups had a source in common, where only their sizes matter.
        distinct, which = np.unique(sizes, return_inverse=True)
        by_size = _sums(which, values)
        variance = np.sum(by_size * (weight(distinct[:, None], distinct, 0) @ by_size), axis=0)
        for start in range(0, len(sizes), _BLOCK):
            common = (sources[start : start + _BLOCK] @ sources.T).tocoo()
            pair = sizes[start + common.row], sizes[common.col]
            common.data = weight(*pair, common.data) - weight(*pair, 0)
            variance += np.sum(values[start : start + _BLOCK] * (common @ values), axis=0)
        return total, variance


def _sums(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros((groups.max(initial=-1) + 1, values.shape[1]))
    np.add.at(sums, groups, values)
    return sums


def _shared_products(units: Units, count: int) -> np.ndarray:
    """Over all sets of ``count`` nodes, the squared total of the units that contain the set."""
    if not count:
        return units.values.sum(axis=0) ** 2
    places = list(itertools.combinations(range(units.nodes.shape[1]), count))
    subsets = np.concatenate([units.nodes[:, list(place)] for place in places])
    groups = np.zeros(len(subsets), dtype=int)
    for column in subsets.T:
        groups = pd.factorize(groups * (column.max(initial=0) + 1) + column)[0]
    return np.sum(_sums(groups, np.tile(units.values, (len(places), 1))) ** 2, axis=0)
