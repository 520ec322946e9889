"""Sums with a known mean of zero, which explain most of the noise in a chain's statistics.

For any f that does not look at a dyad's own tie, f * (tie - P(tie | other dyads)) has mean zero.
It is summed exactly over the ties and the *near* dyads, which would close a triad or return a tie.
The far dyads are many and alike, so a systematic sample of proposals stands for them.
"""

import math

import numpy as np

from netformula.backends.ergm.evaluation import add_tie, evaluate, remove_tie
from netformula.backends.ergm.graph import has_edge, shared_partners
from netformula.backends.ergm.part import FIXED, Part
from netformula.backends.ergm.sampler.agenda import take
from netformula.backends.ergm.sampler.nearness import (
    MOST_CACHED_NODES,
    TIED,
    look_ahead,
    note_near,
    prefetch_node,
)
from netformula.backends.ergm.sampler.state import (
    Chain,
    dot,
    dyad_at,
    dyad_log_odds,
    dyad_weight,
    oriented,
    ties_of,
    uniform,
)
from netformula.backends.ergm.statistic import kernel
from netformula.backends.ergm.structs import Floats, IntMatrix, Matrix, Struct
from netformula.compilation import helper, subroutine

# Three choices of f on the near and on the far dyads, two more on all, and two sums of the
# sample's own error.
_NEAR, _FAR, _DEGREES, _RETURNING, _ERROR, N_RESIDUALS = 0, 3, 6, 7, 8, 10


class Residuals(Struct, forward=True):
    independent_slope: Floats
    dependent_slope: Floats
    waiting: IntMatrix  # far dyads, drawn in batches so that their nodes are fetched together
    n_extra: int  # far dyads beyond the total weight, as many as the near ones make cheap
    sums: Matrix  # by draw
    draw: int


def new_residuals(chain: Chain, part: Part, slope: np.ndarray, n_draws: int) -> Residuals:
    """Room for the sums that explain ``slope`` times the statistics."""

    def padded(values: np.ndarray, like: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros(len(like) - len(values))])

    return Residuals(
        independent_slope=padded(slope[part.independent], chain.independent_eta),
        dependent_slope=padded(slope[~part.independent], chain.eta),
        waiting=np.empty((16, 2), np.int32),
        n_extra=int(_near_dyads(part) / 3) + 2,
        sums=np.zeros((n_draws, N_RESIDUALS)),
        draw=0,
    )


def _near_dyads(part: Part) -> float:
    """About how many the data have."""
    network = part.network
    if not any("triadic" in statistic.moves for statistic in part.statistics):
        return 0.0
    degrees = np.bincount(network.ties.ravel())
    n_paths = float(degrees @ (degrees - 1.0)) / (1.5 if network.directed else 2)
    return min(n_paths, network.n_dyads)


def residual_cost(part: Part) -> float:
    """About how many ties a chain sweeps in the time of one draw's sums."""
    return _near_dyads(part) / 4 + part.network.n_edges


@subroutine
def _count(c: Chain, p: Residuals, i: int, j: int, near: bool, stands_for: float) -> None:
    """``stands_for`` is zero for a dyad that is counted exactly, else its share of the weight."""
    g, sums, row = c.graph, p.sums, p.draw
    log_odds, weight = dyad_log_odds(c, i, j), dyad_weight(c, i, j)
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
    sums[row, _DEGREES] += residual * (ties_of(c, i) + ties_of(c, j))
    if g.directed:
        sums[row, _RETURNING] += residual * has_edge(g, j, i)
    if present:
        add_tie(g, c.dependent, i, j, tag)


@helper
def _is_near(c: Chain, i: int, j: int) -> bool:
    g = c.graph
    if c.mix.reciprocal > 0 and g.directed and has_edge(g, j, i):
        return True
    n_sides = (1 + g.directed) * (c.mix.triadic > 0)
    for sides in range(n_sides * n_sides):
        if shared_partners(g, i, sides >> 1, j, sides & 1):
            return True
    return False


@subroutine
def _count_far(c: Chain, p: Residuals) -> None:
    """The size does not depend on the network, and one random start makes the sample unbiased."""
    total, start, waiting = c.proposal.total_weight, uniform(c), p.waiting
    size = int(total) + p.n_extra
    for first in range(0, size, len(waiting)):
        count = min(len(waiting), size - first)
        for k in range(count):
            waiting[k, 0], waiting[k, 1] = dyad_at(c, (first + k + start) / size)
            prefetch_node(c, waiting[k, 0])
            prefetch_node(c, waiting[k, 1])
        for k in range(count):
            i, j = oriented(c, waiting[k, 0], waiting[k, 1])
            if i != j:
                _count(c, p, i, j, _is_near(c, i, j), total / size)


@kernel
def record_residuals(c: Chain, p: Residuals) -> None:
    g = c.graph
    for i in range(g.n_nodes):
        if g.n_nodes > MOST_CACHED_NODES:
            look_ahead(c, i)
        note_near(c, i, 2 * g.n_nodes * (c.mix.triadic > 0))
        j = 0 if g.directed else i
        while True:
            j, mark = take(c.agenda, j)
            if j < 0:
                break
            if j != i:
                _count(c, p, i, j, mark != TIED, 0.0)
    _count_far(c, p)
    p.draw += 1
