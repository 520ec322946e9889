"""Metropolis-Hastings steps that toggle one dyad, and the loop that runs a chain.

Births and deaths are each other's reverse. A local move reaches its dyad from a tie drawn
uniformly, along a path that does not use the dyad, so it is its own reverse and only the number of
ties enters its ratio.
"""

import math

import numpy as np

from netformula.backends.ergm.evaluation import add_tie, evaluate, remove_tie
from netformula.backends.ergm.graph import IN, OUT, degree, has_edge, neighbors
from netformula.backends.ergm.part import FIXED
from netformula.backends.ergm.sampler.state import (
    Chain,
    add_free_tie,
    below,
    dot,
    draw_dyad,
    dyad_odds,
    forget_tie,
    oriented,
    uniform,
)
from netformula.backends.ergm.structs import invoke
from netformula.compilation import helper, jit


@helper
def _other_neighbor(c: Chain, node: int, excluded: int) -> int:
    """A neighbour on either side, by a tie other than one with ``excluded``; else ``excluded``."""
    g = c.graph
    sent = degree(g, node, OUT)
    if g.directed:
        pick = below(c, sent + degree(g, node, IN))
        side = IN if pick >= sent else OUT
        return neighbors(g, node, side)[pick - side * sent]
    others = neighbors(g, node, OUT)
    other = others[below(c, sent - 1)]
    return others[sent - 1] if other == excluded else other


@helper
def closing_dyad(c: Chain) -> tuple[int, int]:
    """The ends of a path of two ties, or of three between the modes; else one node twice."""
    pick = below(c, 4 * c.n_ties)
    i = c.ties[pick >> 2, pick & 1]
    middle = c.ties[pick >> 2, 1 - (pick & 1)]
    j = _other_neighbor(c, middle, i)
    if c.graph.n_first and j != i:
        i = _other_neighbor(c, i, middle)
        if i == middle:
            return j, j
    return (i, j) if pick & 2 else (j, i)


@helper
def _step(c: Chain) -> None:
    mix, g = c.mix, c.graph
    move = uniform(c)
    local = move < mix.reciprocal
    birth = not local and move < mix.birth
    if birth:
        i, j = draw_dyad(c)
    elif c.n_ties == 0:
        return
    elif move < mix.triadic:
        i, j = closing_dyad(c)
    else:
        row = below(c, c.n_ties)
        i, j = c.ties[row, int(local)], c.ties[row, 1 - int(local)]
    if i == j:
        return
    i, j = oriented(c, i, j)
    present = has_edge(g, i, j)
    log_odds, weight = dyad_odds(c, i, j)
    if (birth and present) or log_odds < FIXED / 2:
        return
    tag = remove_tie(g, c.dependent, i, j) if present else 0
    delta = evaluate(g, c.dependent, i, j)
    others = c.n_ties - present
    log_odds += dot(delta, c.eta)
    ratio = math.exp(log_odds) / (others + 1)
    ratio *= others if local else mix.birth_scale / weight
    threshold = uniform(c)
    if present and threshold * ratio >= 1:
        add_tie(g, c.dependent, i, j, tag)
    elif present or threshold < ratio or math.isnan(log_odds):  # a failure must reach the totals
        sign = -1.0 if present else 1.0
        for k in range(len(delta)):
            c.totals[k] += sign * delta[k]
        if present:
            forget_tie(c, tag)
        else:
            add_free_tie(c, i, j)


@jit
def advance(
    c: Chain,
    interval: int,
    dependent: np.ndarray,
    independent: np.ndarray,
    stop: np.ndarray,
    recorder: int,
    record: int,
) -> int:
    """Fill the rows with statistics ``interval`` steps apart, and return how many were filled.

    ``independent`` gains the sums over the ties that may change. The run ends early when the ties
    outgrow their room, or when another thread sets ``stop``. A ``recorder`` other than zero is the
    address of a kernel that gets the chain and ``record`` at each draw.
    """
    for draw in range(len(dependent)):
        for _ in range(interval):
            if c.n_ties >= c.most_ties or stop[0]:
                return draw
            if c.mix.compound and uniform(c) < c.mix.compound:
                invoke(c.mix.compound_kernel, (c,))
            else:
                _step(c)
        for k in range(dependent.shape[1]):
            dependent[draw, k] = c.totals[k]
        for row in range(c.n_ties if independent.shape[1] else 0):
            delta = evaluate(c.blank, c.independent, c.ties[row, 0], c.ties[row, 1])
            for k in range(independent.shape[1]):
                independent[draw, k] += delta[k]
        if recorder:
            invoke(recorder, (c, record))
    return len(dependent)
