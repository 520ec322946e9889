"""The dyad-independent part of a model, arranged for proposing ties where they are likely.

A new tie is drawn with a probability in proportion to its weight: its dyad-independent odds, up to
one. Nodes fall into strata. Where these decide the log-odds exactly, a table holds them; where they
are too coarse, the kernels are asked for each proposed dyad.
"""

import numpy as np

from netformula.backends.ergm.dyad_classes import DyadClasses, class_codes, coarse_codes
from netformula.backends.ergm.dyad_values import DyadValues, dyad_values
from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.structs import Floats, IntMatrix, Ints, Matrix, Struct
from netformula.compilation import jit
from netformula.data.network import Network

LEAST_WEIGHT = 1e-200
_PROBES = 4  # dyads that estimate the weight of a cell of coarse strata
_SPREAD = 0.05  # the share of the weight spread evenly, in case the probes missed something


class Proposal(Struct, forward=True):
    strata: Ints
    order: Ints  # the nodes by stratum, and then all nodes again by position
    tabulated: bool
    log_odds: Matrix  # by pair of strata
    weights: Matrix
    listed: DyadValues  # log-odds of the dyads that the strata say nothing of
    listed_weights: Floats
    # Walker's alias table over rectangles of dyads: start and size in ``order`` of tails and heads.
    rectangles: IntMatrix
    thresholds: Floats
    aliases: Ints
    total_weight: float


@jit
def _pair_aliases(thresholds: np.ndarray, aliases: np.ndarray) -> None:
    """Turn masses with a mean of one into an alias table."""
    size, donor = len(thresholds), 0
    for start in range(size):
        aliases[start] = start
    for start in range(size):
        short = start
        while thresholds[short] < 1 and aliases[short] == short:
            while donor < size and thresholds[donor] < 1:
                donor += 1
            if donor == size:
                return
            aliases[short] = donor
            thresholds[donor] -= 1 - thresholds[short]
            short = donor


def independent_log_odds(evaluator: Evaluator, eta: np.ndarray, dyads: np.ndarray) -> np.ndarray:
    step = max(2**20 // max(len(eta), 1), 1)
    chunks = (evaluator.changes(dyads[k : k + step]) @ eta for k in range(0, len(dyads), step))
    return np.concatenate([[], *chunks])


def most_strata(network: Network) -> int:
    """The table is refilled for each run, which should cost little beside the run."""
    return int(np.clip(np.sqrt(30 * network.n_edges), 128, 1500))


class Strata:
    """Keeps a part's ``proposal`` in step with its coefficients."""

    def __init__(self, part: Part) -> None:
        network, dyadic, n_nodes = part.network, part.dyadic, part.network.n_nodes
        most = most_strata(network)
        codes = class_codes(network, dyadic)
        tabulated = codes.max() < most
        if not tabulated:
            codes = coarse_codes(network, dyadic.attributes, max(most // 3, 3))
        favoured = [s.favoured for s in part.statistics if s.favoured is not None]
        classes = DyadClasses(network, codes, [*dyadic.listed, *favoured])
        self._lifts = np.zeros((len(classes.listed), 0))
        if favoured:
            dependent = [statistic for statistic in part.statistics if not statistic.dyadic]
            empty = Evaluator(dependent, network, ties=network.ties[:0])
            self._lifts = empty.changes(classes.listed)
        (cells,) = classes.blocks(most**2)
        rng = np.random.default_rng(0)
        probes = [cells.dyads]
        if not tabulated:
            probes = [classes.representatives(cells.pairs, rng) for _ in range(_PROBES)]
        self._probes = np.stack(probes)
        self._pairs, self._listed, self._directed = cells.pairs, classes.listed, network.directed
        self._listed_cells = tuple(codes[classes.listed].T)
        self._ties = network.ties[: 0 if tabulated else None]
        self._tie_cells = np.divmod(classes.cell_keys(self._ties), len(classes.sizes))
        rows, columns = cells.pairs.T
        # An undirected dyad within a stratum can be drawn from either end.
        halved = (rows == columns) & (not network.directed)
        self._areas = classes.sizes[rows] * classes.sizes[columns] / (1 + halved)
        starts = np.concatenate([classes.starts[cells.pairs], n_nodes + classes.listed])
        sizes = np.concatenate([classes.sizes[cells.pairs], np.ones_like(classes.listed)])
        self.proposal = Proposal(
            strata=codes,
            order=np.concatenate([classes.order, np.arange(n_nodes)]),
            tabulated=tabulated,
            log_odds=np.zeros((len(classes.sizes),) * 2),
            weights=np.zeros((len(classes.sizes),) * 2),
            listed=dyad_values(classes.listed, n_nodes),
            listed_weights=np.zeros(len(classes.listed)),
            rectangles=np.column_stack([starts, sizes]),
            thresholds=np.zeros(len(starts)),
            aliases=np.zeros(len(starts), np.int32),
            total_weight=0.0,
        )

    def tune(self, evaluator: Evaluator, eta: np.ndarray, dependent: np.ndarray) -> None:
        """Refill the tables for the weights of the evaluator's and the dependent statistics."""
        proposal = self.proposal
        dyads = np.concatenate([self._probes.reshape(-1, 2), self._listed])
        log_odds = independent_log_odds(evaluator, eta, dyads)
        odds = np.exp(np.minimum(log_odds, 0))
        n_probed = len(dyads) - len(self._listed)
        if self._lifts.size:
            lifts = np.maximum(self._lifts @ dependent, 0)
            odds[n_probed:] = np.exp(np.minimum(log_odds[n_probed:] + lifts, 0))
        weights = odds[:n_probed].reshape(self._probes.shape[:2]).mean(axis=0)
        if not proposal.tabulated:
            # The ties show where the probes missed a cell's few likely dyads, as in small blocks.
            found = np.zeros(proposal.weights.shape)
            tie_odds = np.exp(np.minimum(independent_log_odds(evaluator, eta, self._ties), 0))
            np.add.at(found, self._tie_cells, tie_odds)
            weights = np.maximum(weights, found[*self._pairs.T] / self._areas)
            weights += _SPREAD * max(weights @ self._areas, 1) / max(self._areas.sum(), 1)
        for ends in (self._pairs.T,) if self._directed else (self._pairs.T, self._pairs.T[::-1]):
            proposal.log_odds[*ends] = log_odds[: len(self._pairs)]
            proposal.weights[*ends] = weights
        proposal.listed.values[:] = log_odds[n_probed:]
        proposal.listed_weights[:] = odds[n_probed:] + proposal.weights[self._listed_cells]
        masses = np.concatenate([weights * self._areas, odds[n_probed:]])
        proposal.total_weight = max(masses.sum(), LEAST_WEIGHT)
        proposal.thresholds[:] = masses * (len(masses) / proposal.total_weight)
        _pair_aliases(proposal.thresholds, proposal.aliases)
