"""Sweeps over the dyads in a fixed order, and the loop that runs a chain.

Each dyad gets its own reversible update. A tie is always weighed, and an absent one with a chance
that does not depend on the dyad's own state, so a sweep costs a few evaluations for each tie.
*Near* dyads, which would close a triad or return a tie, are found from the neighbours' lists. Of
the many *far* ones, a Poisson sample is drawn by weight before the sweep.
"""

import math

import numpy as np

from netformula.backends.ergm.evaluation import evaluate, remove_tie
from netformula.backends.ergm.part import FIXED
from netformula.backends.ergm.sampler.agenda import note, take
from netformula.backends.ergm.sampler.nearness import (
    DRAWN,
    MOST_CACHED_NODES,
    PATH_BIT,
    RETURNS,
    TIED,
    look_ahead,
    note_near,
    note_paths,
    prefetch_node,
)
from netformula.backends.ergm.sampler.rates import FAR, MOST_PATHS, RETURNING, learn, tally
from netformula.backends.ergm.sampler.state import (
    Chain,
    add_free_tie,
    dot,
    draw_dyad,
    dyad_log_odds,
    dyad_weight,
    oriented,
    ties_of,
    uniform,
)
from netformula.backends.ergm.structs import invoke, prefetch
from netformula.compilation import helper, jit, subroutine


@helper
def _poisson(c: Chain, mean: float) -> int:
    count = 0
    while mean > 0:
        least, product = math.exp(-min(mean, 500.0)), uniform(c)
        while product > least:
            count += 1
            product *= uniform(c)
        mean -= 500.0
    return count


@helper
def _chance_of_any(mean: float) -> float:
    """That a Poisson count is not zero. The series is exact to rounding, and much the quicker."""
    if mean < 2e-3:
        return mean * (1 - mean * (1 / 2 - mean * (1 / 6 - mean * (1 / 24 - mean * (1 / 120)))))
    return -math.expm1(-mean)


@subroutine
def _draw_far(c: Chain, rate: float) -> None:
    """Draw dyads by their weight, and chain those of each tail together."""
    for row in range(min(_poisson(c, rate * c.proposal.total_weight), len(c.drawn))):
        i, j = draw_dyad(c)
        i, j = oriented(c, i, j)
        if i != j:
            c.drawn[row, 0], c.drawn[row, 1] = j, c.first_drawn[i]
            c.first_drawn[i] = row


@helper
def _note_drawn(c: Chain, i: int) -> None:
    if c.graph.n_nodes > MOST_CACHED_NODES and i + 2 < c.graph.n_nodes:
        look_ahead(c, i)
        prefetch(c.drawn, 2 * c.first_drawn[i + 2])
        row = c.first_drawn[i + 1]
        while row >= 0:
            prefetch_node(c, c.drawn[row, 0])
            row = c.drawn[row, 1]
    row, c.first_drawn[i] = c.first_drawn[i], -1
    while row >= 0:
        note(c.agenda, c.drawn[row, 0], DRAWN, c.agenda.marks[c.drawn[row, 0]] == 0)
        row = c.drawn[row, 1]


@helper
def _update(c: Chain, i: int, j: int, mark: int, far_rate: float) -> int:
    """One dyad's turn. Returns what it gained: a tie, none, or minus one."""
    g, present = c.graph, mark & TIED
    kind = min(mark >> PATH_BIT, MOST_PATHS) + RETURNING * (mark & RETURNS > 0)
    weight = dyad_weight(c, i, j)
    chance = min(c.rates.by_kind[kind] * weight, 1.0)
    if not (present or (mark & DRAWN if kind == FAR else uniform(c) < chance)):
        return 0
    log_odds = dyad_log_odds(c, i, j)
    if log_odds < FIXED / 2:
        return 0
    if kind == FAR:
        chance = _chance_of_any(far_rate * weight)
    if present:
        remove_tie(g, c.dependent, i, j)
    delta = evaluate(g, c.dependent, i, j)
    log_odds += dot(delta, c.eta)
    odds = math.exp(min(max(log_odds, -600.0), 600.0))
    # Between Metropolis' rule, which at even odds would only alternate, and Gibbs' slower one.
    acceptable = odds / (max(odds, 1.0) + min(odds, 1.0) / 2)
    share = odds / ((1 + odds) * (1.0 if present else chance))
    tally(c.rates, kind, share, acceptable, weight)
    flips = uniform(c) * (odds if present else chance) < min(chance, acceptable)
    if c.n_ties + c.n_ahead >= c.most_ties:
        flips = False
    sign = (1 - 2 * present) * (flips or math.isnan(log_odds))  # a failure must reach the totals
    for k in range(len(delta)):
        c.totals[k] += sign * delta[k]
    c.n_ahead -= present
    if present + sign:
        add_free_tie(c, i, j)
    return sign


@helper
def _sweep(c: Chain) -> None:
    g = c.graph
    # The room is so ample that no Poisson count will pass it.
    far_rate = min(c.rates.by_kind[FAR], (len(c.drawn) - 200) / 2 / c.proposal.total_weight)
    _draw_far(c, far_rate)
    c.n_ahead, c.n_ties = c.n_ties, 0
    most_degree = int(c.mix.hub / (uniform(c) + 1e-9))
    for i in range(g.n_first or g.n_nodes):
        _note_drawn(c, i)
        note_near(c, i, most_degree)
        j = 0 if g.directed else i
        while True:
            j, mark = take(c.agenda, j)
            if j < 0:
                break
            sign = _update(c, i, j, mark, far_rate) if i != j else 0
            if sign and ties_of(c, j) - (sign > 0) < most_degree:
                note_paths(c, j, j, sign)
    learn(c.rates)


@jit
def advance(
    c: Chain,
    n_sweeps: int,
    dependent: np.ndarray,
    independent: np.ndarray,
    stop: np.ndarray,
    recorder: int,
    record: int,
) -> int:
    """Fill the rows with statistics ``n_sweeps`` apart, and return how many were filled.

    ``independent`` gains the sums over the ties that may change. The run ends early when the ties
    outgrow their room, or when another thread sets ``stop``. A ``recorder`` other than zero is the
    address of a kernel that gets the chain and ``record`` at each draw.
    """
    for draw in range(len(dependent)):
        for _ in range(n_sweeps):
            if c.mix.toggles:
                _sweep(c)
            for _ in range(c.mix.n_compound):
                if c.n_ties < c.most_ties:
                    invoke(c.mix.compound_kernel, (c,))
            if c.n_ties >= c.most_ties or stop[0]:
                return draw
        for k in range(dependent.shape[1]):
            dependent[draw, k] = c.totals[k]
        for row in range(c.n_ties if independent.shape[1] else 0):
            delta = evaluate(c.blank, c.independent, c.ties[row, 0], c.ties[row, 1])
            for k in range(independent.shape[1]):
                independent[draw, k] += delta[k]
        if recorder:
            invoke(recorder, (c, record))
    return len(dependent)
