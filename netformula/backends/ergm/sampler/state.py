"""The state of a chain, and what every move does with it."""

import numpy as np

from netformula.backends.ergm.dyad_values import find_dyad
from netformula.backends.ergm.evaluation import Kernels, add_tie, evaluate
from netformula.backends.ergm.graph import IN, OUT, Graph, degree, retag
from netformula.backends.ergm.sampler.agenda import Agenda
from netformula.backends.ergm.sampler.proposal import LEAST_WEIGHT, Proposal
from netformula.backends.ergm.sampler.rates import Rates
from netformula.backends.ergm.structs import Floats, IntMatrix, Ints, Struct, high_product
from netformula.compilation import helper

MOST_TOGGLES = 64  # in one compound move


class Mix(Struct):
    """The moves that a chain makes."""

    toggles: bool  # whether it sweeps over single dyads
    # Cumulative chances that a compound move's tie closes a triad or returns a tie. Where they
    # are zero, such dyads are not near.
    triadic: float
    reciprocal: float
    hub: int  # paths through a node of more ties are followed only in some sweeps; 0: never
    n_compound: int  # in each sweep
    compound_kernel: int
    elementary: Floats  # cumulative probabilities of the steps that make up a compound move


class Chain(Struct, forward=True):
    graph: Graph
    dependent: Kernels
    eta: Floats
    totals: Floats
    blank: Graph  # stays empty: dyad-independent statistics need no ties
    independent: Kernels
    independent_eta: Floats
    proposal: Proposal
    mix: Mix
    ties: IntMatrix  # those that may change; a tie's tag in the graph is its row here
    n_ties: int
    n_ahead: int  # ties that the sweep under way has yet to list again
    most_ties: int
    agenda: Agenda
    rates: Rates
    drawn: IntMatrix  # far dyads: the head, and the row of the next one with the same tail
    first_drawn: Ints
    random_state: int
    next_word: int
    toggled: IntMatrix  # by the compound move under way
    n_toggled: int
    pending: Floats  # and what it has changed of the dependent statistics


@helper
def _random_word(c: Chain) -> int:
    """SplitMix64. Each word is mixed a call ahead, so that no branch has to wait for it."""
    word = c.next_word
    z = np.uint64(c.random_state) + np.uint64(0x9E3779B97F4A7C15)
    c.random_state = np.int64(z)  # type: ignore[assignment]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    c.next_word = np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[assignment]
    return word


@helper
def uniform(c: Chain) -> float:
    return (_random_word(c) & (2**53 - 1)) * 2.0**-53


@helper
def below(c: Chain, count: int) -> int:
    return high_product(_random_word(c), count)


@helper
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@helper
def oriented(c: Chain, i: int, j: int) -> tuple[int, int]:
    return (i, j) if c.graph.directed else (min(i, j), max(i, j))


@helper
def ties_of(c: Chain, node: int) -> int:
    """How many ties a node has, on both sides."""
    return degree(c.graph, node, OUT) + c.graph.directed * degree(c.graph, node, IN)


@helper
def draw_dyad(c: Chain) -> tuple[int, int]:
    """Two nodes, maybe the same, in proportion to their weight."""
    return dyad_at(c, uniform(c))


@helper
def dyad_at(c: Chain, quantile: float) -> tuple[int, int]:
    """A random dyad of the cell that lies this far through the total weight."""
    proposal = c.proposal
    spot = quantile * len(proposal.thresholds)
    cell = min(int(spot), len(proposal.thresholds) - 1)
    cell += (spot - cell >= proposal.thresholds[cell]) * (proposal.aliases[cell] - cell)
    i = proposal.order[proposal.rectangles[cell, 0] + below(c, proposal.rectangles[cell, 2])]
    j = proposal.order[proposal.rectangles[cell, 1] + below(c, proposal.rectangles[cell, 3])]
    return i, j


@helper
def _listed_place(c: Chain, i: int, j: int) -> int:
    return find_dyad(c.proposal.listed, i, j) if len(c.proposal.listed_weights) else -1


@helper
def dyad_weight(c: Chain, i: int, j: int) -> float:
    """How often a dyad is drawn, out of the total weight."""
    proposal, place = c.proposal, _listed_place(c, i, j)
    if place >= 0:
        return proposal.listed_weights[place] + LEAST_WEIGHT
    return proposal.weights[proposal.strata[i], proposal.strata[j]] + LEAST_WEIGHT


@helper
def dyad_log_odds(c: Chain, i: int, j: int) -> float:
    """What the dyad-independent statistics and the offsets give."""
    proposal, place = c.proposal, _listed_place(c, i, j)
    if place >= 0:
        return proposal.listed.values[place]
    if proposal.tabulated:
        return proposal.log_odds[proposal.strata[i], proposal.strata[j]]
    return dot(evaluate(c.blank, c.independent, i, j), c.independent_eta)


@helper
def add_free_tie(c: Chain, i: int, j: int) -> None:
    add_tie(c.graph, c.dependent, i, j, c.n_ties)
    c.ties[c.n_ties, 0] = i
    c.ties[c.n_ties, 1] = j
    c.n_ties += 1


@helper
def forget_tie(c: Chain, row: int) -> None:
    """Take from the list a tie that has left the graph."""
    c.n_ties -= 1
    if row < c.n_ties:
        i, j = c.ties[c.n_ties, 0], c.ties[c.n_ties, 1]
        c.ties[row, 0] = i
        c.ties[row, 1] = j
        retag(c.graph, i, j, row)
