"""Sums with a known mean of zero, which explain most of the noise in a chain's statistics.

For any f that does not look at a dyad's own tie, f * (tie - P(tie | other dyads)) has mean zero.
It is summed exactly over the ties and the *near* dyads, which would close a triad or return a tie.
The far dyads are many and alike, so a systematic sample of proposals stands for them.
"""

import math

import numpy as np

from netformula.backends.ergm.evaluation import add_tie, evaluate, remove_tie
from netformula.backends.ergm.graph import OUT, has_edge, neighbors
from netformula.backends.ergm.part import FIXED, Part
from netformula.backends.ergm.sampler.state import Chain, dot, dyad_at, dyad_odds, oriented, uniform
from netformula.backends.ergm.statistic import kernel
from netformula.backends.ergm.structs import Floats, Ints, Matrix, Struct
from netformula.compilation import subroutine

# Three choices of f on the near and on the far dyads, and two sums of the sample's own error.
N_RESIDUALS = 8
_NEAR, _FAR, _ERROR = 0, 3, 6


class Residuals(Struct, forward=True):
    independent_slope: Floats
    dependent_slope: Floats
    marks: Ints  # for each node, the last one that it was found near to
    found: Ints
    sums: Matrix  # by draw
    draw: int


def new_residuals(chain: Chain, part: Part, slope: np.ndarray, n_draws: int) -> Residuals:
    """Room for the sums that explain ``slope`` times the statistics."""

    def padded(values: np.ndarray, like: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros(len(like) - len(values))])

    return Residuals(
        independent_slope=padded(slope[part.independent], chain.independent_eta),
        dependent_slope=padded(slope[~part.independent], chain.eta),
        marks=np.empty(part.network.n_nodes, np.int32),
        found=np.empty(part.network.n_nodes, np.int32),
        sums=np.zeros((n_draws, N_RESIDUALS)),
        draw=0,
    )


def residual_cost(part: Part) -> float:
    """About how many steps of a chain take as long as one draw's sums."""
    network, near = part.network, 0.0
    if any("triadic" in statistic.moves for statistic in part.statistics):
        near = np.sum(np.bincount(network.ties.ravel()) ** 2.0) / (1.5 if network.directed else 2)
    return min(near, network.n_dyads) + (3 + network.directed) * network.n_edges


@subroutine
def _count(c: Chain, p: Residuals, i: int, j: int, near: bool, stands_for: float) -> None:
    """``stands_for`` is zero for a dyad that is counted exactly, else its share of the weight."""
    g, sums, row = c.graph, p.sums, p.draw
    log_odds, weight = dyad_odds(c, i, j)
    if log_odds < FIXED / 2:
        return
    present = has_edge(g, i, j)
    independent = dot(evaluate(c.blank, c.independent, i, j), p.independent_slope)
    if near or present:
        error = -stands_for if stands_for else weight
        sums[row, _ERROR] += error
        sums[row, _ERROR + 1] += error * independent
        if stands_for:
            return
    tag = remove_tie(g, c.dependent, i, j) if present else 0
    delta = evaluate(g, c.dependent, i, j)
    residual = present - 1 / (1 + math.exp(-log_odds - dot(delta, c.eta)))
    if stands_for:
        residual *= stands_for / weight
    first = _NEAR if near else _FAR
    sums[row, first] += residual
    sums[row, first + 1] += residual * independent
    sums[row, first + 2] += residual * dot(delta, p.dependent_slope)
    if present:
        add_tie(g, c.dependent, i, j, tag)


@subroutine
def _list_counted(c: Chain, p: Residuals, i: int) -> tuple[int, int]:
    """Mark and list the nodes near to i, then its other ties. Returns where each list ends."""
    g, count = c.graph, 0
    p.marks[i] = i
    for side in range(1 + g.directed):
        for middle in neighbors(g, i, side):
            if side != OUT and p.marks[middle] != i:
                p.marks[middle], p.found[count] = i, middle
                count += 1
            for onward in range((1 + g.directed) * (c.mix.triadic > 0 and not g.n_first)):
                for j in neighbors(g, middle, onward):
                    if p.marks[j] != i:
                        p.marks[j], p.found[count] = i, j
                        count += 1
    n_near = count
    for j in neighbors(g, i, OUT):
        if p.marks[j] != i:
            p.found[count] = j
            count += 1
    return n_near, count


@subroutine
def _is_near(c: Chain, i: int, j: int) -> bool:
    g = c.graph
    if g.directed and has_edge(g, j, i):
        return True
    for side in range((1 + g.directed) * (c.mix.triadic > 0 and not g.n_first)):
        for middle in neighbors(g, i, side):
            if has_edge(g, j, middle) or (g.directed != 0 and has_edge(g, middle, j)):
                return True
    return False


@kernel
def record_residuals(c: Chain, p: Residuals) -> None:
    g = c.graph
    for i in range(g.n_nodes):
        p.marks[i] = -1
    for i in range(g.n_nodes):
        n_near, count = _list_counted(c, p, i)
        for place in range(count):
            if g.directed or i < p.found[place]:
                _count(c, p, i, p.found[place], place < n_near, 0.0)
    # The size does not depend on the network, and one random start makes the sample unbiased.
    total, start = c.proposal.total_weight, uniform(c)
    size = int(total) + 2
    for place in range(size):
        i, j = dyad_at(c, (place + start) / size)
        if i != j:
            i, j = oriented(c, i, j)
            _count(c, p, i, j, _is_near(c, i, j), total / size)
    p.draw += 1
