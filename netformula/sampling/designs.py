"""How a survey reaches its respondents, and which dyads their answers reveal."""

import itertools
import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from netformula.data.dyads import between, canonical
from netformula.data.network import Network, as_network
from netformula.errors import DataError, NetformulaError, require_choice
from netformula.estimation.arguments import require_count
from netformula.estimation.seeds import Seed, generator
from netformula.storage import StoredFields

MOST_SEED_SETS = 1_000_000


class LinkTracing(StoredFields):
    """Seeds are drawn at random, and each wave adds those whom the last one named.

    Give the number of ``seeds``, or the ``probability`` with which each node is one, independently.
    ``waves=None`` goes on until nobody new is named. Each link is followed with probability
    ``follow``. The seeds and all waves are the respondents, and report all their ties: if
    directed, those that they send or, with ``direction="both"``, those that they receive as well.
    """

    _count_name = "seeds"

    def __init__(
        self,
        seeds: int | None = None,
        waves: int | None = 1,
        *,
        probability: float | None = None,
        follow: float = 1.0,
        direction: str = "out",
    ) -> None:
        if (seeds is None) == (probability is None) or (isinstance(seeds, float) and seeds < 1):
            raise NetformulaError(
                f"Give either {self._count_name}=, a number of nodes, or probability=, each "
                "node's chance of being drawn."
            )
        if probability is None:
            require_count(self._count_name, seeds)
        else:
            _require_probability("probability", probability)
        waves = None if waves == math.inf else waves
        if waves is not None:
            require_count("waves", waves, least=0)
        _require_probability("follow", follow)
        if waves == 0 and follow < 1:
            raise NetformulaError("With waves=0 no link is followed, so leave out follow=.")
        require_choice("direction", direction, ["out", "both"])
        self.seeds, self.waves = seeds and int(seeds), waves and int(waves)
        self.probability = probability and float(probability)
        self.follow, self.direction = float(follow), direction

    def draw(self, net: Any, seed: Seed = None, *, start: Any = None) -> Network:
        """One sample: the network with unobserved dyads, and the node attribute ``respondent``.

        ``start`` gives the seeds' ids, which are otherwise drawn.
        """
        population, rng = self.population(net), generator(seed)
        if start is None:
            seeds = self.draw_seeds(population.n_nodes, rng)
        else:
            seeds = np.unique(population.positions(start))
            if self.seeds not in (None, len(seeds)):
                raise DataError(f"start names {len(seeds)} nodes, but {self!r} draws {self.seeds}.")
        return self._sample(population, self.trace(self.links(population), seeds, rng))

    def all_samples(self, net: Any, seed: Seed = None) -> Iterator[Network]:
        """The sample from each set of seeds, all equally likely, as in ``itertools.combinations``.

        ``seed`` decides which links are followed, where not all are.
        """
        population, rng = self.population(net), generator(seed)
        links = self.links(population)
        return (
            self._sample(population, self.trace(links, seeds, rng))
            for seeds in self.seed_sets(population.n_nodes)
        )

    def population(self, net: Any) -> Network:
        """The network, if it can be sampled."""
        network = as_network(net)
        if len(network.unobserved):
            raise DataError(
                f"The network has {len(network.unobserved):,} unobserved dyads, so what a "
                "respondent would report is not known. Sample a complete network, such as one "
                "from fit.impute()."
            )
        if (self.seeds or 0) > network.n_nodes:
            raise DataError(f"{self!r} draws more nodes than the network's {network.n_nodes:,}.")
        return network

    def draw_seeds(self, n_nodes: int, rng: np.random.Generator) -> np.ndarray:
        if self.seeds is None:
            assert self.probability is not None
            return np.flatnonzero(rng.random(n_nodes) < self.probability)
        return np.sort(rng.choice(n_nodes, self.seeds, replace=False))

    def seed_sets(self, n_nodes: int) -> Iterator[np.ndarray]:
        instead = "Draw some at random: design.draw(net), or nsamples= in a study."
        if self.seeds is None:
            raise NetformulaError(
                f"Seeds drawn by probability come in sets that are not equally likely. {instead}"
            )
        if math.comb(n_nodes, self.seeds) > MOST_SEED_SETS:
            raise NetformulaError(
                f"There are more than {MOST_SEED_SETS:,} sets of {self.seeds:,} among "
                f"{n_nodes:,} nodes. {instead}"
            )
        return map(np.array, itertools.combinations(range(n_nodes), self.seeds))

    def either_end_reports(self, network: Network) -> bool:
        return not network.directed or self.direction == "both"

    def links(self, network: Network) -> sparse.csr_array:
        """Ones in the row of each node, for those whom it would name."""
        named = network.adjacency()
        return (named + named.T).sign() if self.either_end_reports(network) else named

    def trace(
        self, links: sparse.csr_array, seeds: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Which nodes are reached from the seeds."""
        reached, latest = np.zeros(links.shape[0], dtype=bool), seeds
        reached[seeds] = True
        for _ in range(len(reached) if self.waves is None else self.waves):
            named = links[latest].indices
            if self.follow < 1:
                named = named[rng.random(len(named)) < self.follow]
            latest = np.unique(named[~reached[named]])
            if not len(latest):
                break
            reached[latest] = True
        return reached

    def unreported(self, network: Network, respondents: np.ndarray) -> np.ndarray:
        """The dyads that no respondent reports."""
        silent, first = np.flatnonzero(~respondents), network.n_first
        if first:
            dyads = between(silent[silent < first], silent[silent >= first])
        elif self.either_end_reports(network):
            dyads = between(silent, silent)
        else:
            dyads = between(silent, np.arange(network.n_nodes))
        return canonical(dyads, network.n_nodes, network.directed)

    def _sample(self, population: Network, respondents: np.ndarray) -> Network:
        population.respondents()  # refuses a column of that name with another meaning
        sample = population.with_unobserved(self.unreported(population, respondents))
        return sample.with_nodes(respondent=respondents)

    def to_state(self) -> dict[str, Any]:
        start = {self._count_name: self.seeds} if self.seeds else {"probability": self.probability}
        follow = {"follow": self.follow} if self.follow < 1 else {}
        direction = {"direction": self.direction} if self.direction != "out" else {}
        return start | {"waves": self.waves} | follow | direction

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.to_state().items())
        return f"{type(self).__name__}({arguments})"


class Egocentric(LinkTracing):
    """``size`` nodes drawn at random, or each node with a ``probability``, report their ties.

    They name their partners, so a dyad is observed if either end is sampled. In a directed network
    it is observed if its sender is, unless ``direction="both"``.
    """

    _count_name = "size"

    def __init__(
        self, size: int | None = None, *, probability: float | None = None, direction: str = "out"
    ) -> None:
        super().__init__(size, 0, probability=probability, direction=direction)
        self.size = size

    def to_state(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_state().items() if name != "waves"}


def require_design(design: Any) -> None:
    if not isinstance(design, LinkTracing):
        raise NetformulaError(
            "design must be nf.sampling.Egocentric(...) or nf.sampling.LinkTracing(...), not "
            f"{type(design).__name__}."
        )


def _require_probability(argument: str, value: Any) -> None:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) <= 1):
        raise NetformulaError(f"{argument} must be above 0 and at most 1, not {value!r}.")
