"""Split a term's statistics into what each observed tie, node, pair or triangle adds to them."""

import numpy as np
from scipy import sparse

from netformula.backends.ergm.evaluation import (
    Evaluator,
    Kernels,
    add_tie,
    evaluate,
    graph_for,
    prepare,
    remove_tie,
    starting_coefficients,
)
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.statistic import Setup, Statistic
from netformula.compilation import jit
from netformula.data.dyads import canonical, dyad_keys
from netformula.data.network import Network
from netformula.errors import NetformulaError
from netformula.sampling.inclusion import USE_LIKELIHOOD, Inclusion, Units

# Terms that sum a function of each node's own ties, and the ends of a tie at which it counts.
_STARS = {"isolates": [0, 1], "concurrent": [0, 1], "kstar": [0, 1]} | {
    name.format(prefix): ends
    for prefix, ends in {"": [0, 1], "o": [0], "i": [1], "b1": [0], "b2": [1]}.items()
    for name in ("{}degree", "{}degrange", "{}degree1.5", "gw{}degree", "{}star", "{}concurrent")
}
_PAIRS = {"mutual", "asymmetric"}
_TRIANGLES = {"triangle", "triangles", "ttriple", "ttriad", "ctriple", "ctriad"}


class Blank(Evaluator):
    """A statistic on a network with no ties, and room for all those of the sample."""

    def __init__(self, statistic: Statistic, sample: Network) -> None:
        super().__init__([statistic], sample, ties=sample.ties[:0])
        room = sample.n_edges + 1
        self.graph = graph_for(sample, room)
        self.kernels = prepare([statistic], Setup(room, starting_coefficients([statistic])))


def tie_units(blank: Blank, inclusion: Inclusion) -> Units:
    """Of dyad-independent statistics, which each tie adds to by itself."""
    ties = inclusion.sample.ties
    reporters = ties if inclusion.either_end else ties[:, :1]
    shown = inclusion.shown(reporters, 1)
    return _credited(Units(np.sort(reporters[shown]), blank.changes(ties[shown])), inclusion)


def _credited(dyads: Units, inclusion: Inclusion) -> Units:
    """After one wave only the respondents' chances are known, so each end gets half a dyad."""
    if inclusion.design.waves != 1:
        return dyads
    ends, halves = dyads.nodes.reshape(-1, 1), np.repeat(dyads.values / 2, 2, axis=0)
    shown = inclusion.shown(ends, 1)
    return Units(ends[shown], halves[shown])


def dependent_units(name: str, blank: Blank, inclusion: Inclusion) -> Units:
    """Of the term with this name, if the sample shows what each unit adds."""
    either_end, one_wave = inclusion.either_end, inclusion.design.waves == 1
    if name in _STARS and (either_end or _STARS[name] == [0]):
        return _star_units(_STARS[name], blank, inclusion)
    if name in _PAIRS:
        pairs = canonical(inclusion.sample.ties, inclusion.sample.n_nodes, directed=False)
        return _credited(_induced_units(pairs, 1 if either_end else 2, blank, inclusion), inclusion)
    if name in _TRIANGLES and not one_wave:
        return _induced_units(_triangles(inclusion), 2 if either_end else 3, blank, inclusion)
    raise NetformulaError(
        f"There is no Horvitz-Thompson estimate of {name} under {inclusion.design!r}: it is not a "
        "sum over ties, respondents' degrees, pairs or triangles whose inclusion probabilities "
        f"are known. {USE_LIKELIHOOD}"
    )


def _star_units(ends: list[int], blank: Blank, inclusion: Inclusion) -> Units:
    sample = inclusion.sample
    egos = np.concatenate([sample.ties[:, end] for end in ends])
    shown = inclusion.respondents[egos]
    egos, ties = egos[shown], np.tile(sample.ties, (len(ends), 1))[shown]
    nodes, which = np.unique(egos, return_inverse=True)
    values = _gains(blank, ties, which, len(nodes))
    if len(ends) == 2:
        # A star also gives each partner a first tie, and what that adds is not the ego's.
        partners = ties.sum(axis=1) - egos
        _, once, pairs = np.unique(egos * sample.n_nodes + partners, True, True)
        theirs = _gains(blank, ties, pairs, len(once)) / 2
        if sample.kind == "undirected":
            first = _first_tie_gains(blank, sample.n_nodes)
            theirs += (first[partners[once]] - first[egos[once]]) / 2
        np.subtract.at(values, which[once], theirs)
    return Units(nodes[:, None], values)


def _first_tie_gains(blank: Blank, n: int) -> np.ndarray:
    """What each node gains from its first tie, or zero where that depends on the partner.

    Any numbers here would leave the estimate unbiased; these spare it noise under ``by=``.
    """
    if n < 5:
        return np.zeros((n, len(blank.values)))

    def gains(step: int) -> np.ndarray:
        return blank.changes(np.sort(np.column_stack([range(n), (np.arange(n) + step) % n])))

    first = (gains(1) + gains(2) - np.roll(gains(1), -1, axis=0)) / 2
    return first * np.isclose(first + np.roll(first, -3, axis=0), gains(3)).all(axis=0)


def _triangles(inclusion: Inclusion) -> np.ndarray:
    """Each triple of nodes that are all tied in some direction."""
    n = inclusion.sample.n_nodes
    pairs = canonical(inclusion.sample.ties, n, directed=False)
    later = sparse.csr_array((np.ones(len(pairs), dtype=bool), tuple(pairs.T)), shape=(n, n))
    found = [np.empty((0, 3), dtype=int)]
    for block in np.split(pairs, range(2000, len(pairs), 2000)):
        rows, thirds = (later[block[:, 0]] * later[block[:, 1]]).nonzero()
        found.append(np.column_stack([block[rows], thirds]))
    return np.concatenate(found)


def _induced_units(nodes: np.ndarray, needed: int, blank: Blank, inclusion: Inclusion) -> Units:
    """What the ties within each set of nodes add."""
    sample, nodes = inclusion.sample, nodes[inclusion.shown(nodes, needed)]
    places = np.argwhere(~np.eye(nodes.shape[1], dtype=bool))
    dyads = nodes[:, places].reshape(-1, 2)
    tied = np.isin(dyad_keys(dyads, sample.n_nodes), dyad_keys(sample.ties, sample.n_nodes))
    which = np.flatnonzero(tied) // len(places)
    return Units(nodes, _gains(blank, dyads[tied], which, len(nodes)), needed)


def _gains(blank: Blank, ties: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """What each group's ties, alone in the network, add to the statistics."""
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(count + 1))
    gains = np.zeros((count, len(blank.values)))
    _fill_gains(
        blank.graph, blank.kernels, np.array(ties[order], np.int64, order="C"), starts, gains
    )
    return gains


@jit
def _fill_gains(
    g: Graph, kernels: Kernels, ties: np.ndarray, starts: np.ndarray, gains: np.ndarray
) -> None:
    for group in range(len(gains)):
        for row in range(starts[group], starts[group + 1]):
            delta = evaluate(g, kernels, ties[row, 0], ties[row, 1])
            for k in range(len(delta)):
                gains[group, k] += delta[k]
            add_tie(g, kernels, ties[row, 0], ties[row, 1], -1)
        for row in range(starts[group], starts[group + 1]):
            remove_tie(g, kernels, ties[row, 0], ties[row, 1])
