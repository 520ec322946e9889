"""Moves that toggle several dyads at once, for sample spaces that single toggles do not connect.

A compound move is a run of elementary steps, accepted or undone as a whole. Each step returns the
log of its proposal ratio plus its dyad-independent log-odds, or minus infinity if it is impossible.
Two networks with the same ties, degrees or degrees of one side differ by exchanges, cycles of heads
or rewirings, so runs of any length reach the whole space, whatever else is ruled out on the way.
"""

import math

import numpy as np

from netformula.backends.ergm.evaluation import evaluate, remove_tie
from netformula.backends.ergm.graph import IN, OUT, degree, has_edge, is_neighbor, neighbors
from netformula.backends.ergm.part import WALL
from netformula.backends.ergm.sampler.state import (
    MOST_TOGGLES,
    Chain,
    add_free_tie,
    below,
    dot,
    draw_dyad,
    dyad_log_odds,
    dyad_weight,
    forget_tie,
    oriented,
    ties_of,
    uniform,
)
from netformula.backends.ergm.statistic import kernel
from netformula.compilation import helper, subroutine

TOGGLE, EXCHANGE, NEW_HEAD, NEW_TAIL, CYCLE = range(5)
_FAILED = -math.inf
_LONGER = 0.2  # the chance that a run of steps, or a cycle, grows by one more


def elementary_steps(conserved: frozenset[str]) -> np.ndarray:
    """Cumulative probabilities of the steps that keep what is conserved."""
    if {"out", "in"} <= conserved:
        shares = {CYCLE: 1.0}
    elif "out" in conserved or "in" in conserved:
        shares = {NEW_HEAD if "out" in conserved else NEW_TAIL: 0.9, CYCLE: 0.1}
    elif conserved:
        shares = {EXCHANGE: 0.97, NEW_HEAD: 0.01, NEW_TAIL: 0.01, CYCLE: 0.01}
    else:
        shares = dict.fromkeys(range(5), 0.2)
    return np.cumsum([shares.get(step, 0.0) for step in range(5)])


@subroutine
def _flip(c: Chain, i: int, j: int, record: bool) -> None:
    present = has_edge(c.graph, i, j)
    if present:
        forget_tie(c, remove_tie(c.graph, c.dependent, i, j))
    if record:
        delta = evaluate(c.graph, c.dependent, i, j)
        for k in range(len(delta)):
            c.pending[k] += -delta[k] if present else delta[k]
    if not present:
        add_free_tie(c, i, j)


@subroutine
def _set(c: Chain, i: int, j: int, sign: int, weighted: bool) -> float:
    """Add (``sign`` 1) or remove (-1) a tie. ``weighted`` if new ties are drawn by their weight."""
    i, j = oriented(c, i, j)
    if i == j or c.n_toggled == MOST_TOGGLES or has_edge(c.graph, i, j) == (sign > 0):
        return _FAILED
    log_odds = dyad_log_odds(c, i, j)
    if abs(log_odds) > WALL**0.5:
        return _FAILED
    c.toggled[c.n_toggled, 0] = i
    c.toggled[c.n_toggled, 1] = j
    c.n_toggled += 1
    _flip(c, i, j, True)
    return sign * (log_odds - math.log(dyad_weight(c, i, j)) if weighted else log_odds)


@subroutine
def _any_tie(c: Chain, side: int) -> tuple[int, int]:
    """A tie, from its end on ``side``. In a one-mode undirected network that is either end."""
    pick = below(c, 2 * c.n_ties)
    if not c.graph.directed and not c.graph.n_first:
        side = pick & 1
    return c.ties[pick >> 1, side], c.ties[pick >> 1, 1 - side]


@helper
def _other_neighbor(c: Chain, node: int, excluded: int) -> int:
    """A neighbour on either side, by a tie other than one with ``excluded``; else ``excluded``."""
    g = c.graph
    sent = degree(g, node, OUT)
    if g.directed:
        pick = below(c, ties_of(c, node))
        side = IN if pick >= sent else OUT
        return neighbors(g, node, side)[pick - side * sent]
    others = neighbors(g, node, OUT)
    other = others[below(c, sent - 1)]
    return others[sent - 1] if other == excluded else other


@helper
def _closing_dyad(c: Chain) -> tuple[int, int]:
    """The ends of a path of two ties; else one node twice."""
    pick = below(c, 4 * c.n_ties)
    i = c.ties[pick >> 2, pick & 1]
    middle = c.ties[pick >> 2, 1 - (pick & 1)]
    j = _other_neighbor(c, middle, i)
    return (i, j) if pick & 2 else (j, i)


@subroutine
def _birth_or_death(c: Chain, sign: int, triadic: bool) -> float:
    others = c.n_ties - (sign < 0)
    if triadic:
        if others < 1:
            return _FAILED
        i, j = _closing_dyad(c)
        scale = float(others)
    else:
        if others < 0:
            return _FAILED
        i, j = draw_dyad(c) if sign > 0 else _any_tie(c, OUT)
        scale = c.proposal.total_weight
    return _set(c, i, j, sign, not triadic) + sign * math.log(scale / (others + 1))


@helper
def _partner_range(c: Chain, side: int) -> tuple[int, int]:
    g = c.graph
    if g.n_first and side == IN:
        return 0, g.n_first
    return g.n_first, g.n_nodes - g.n_first


@subroutine
def _partner_chance(c: Chain, node: int, side: int, partner: int) -> float:
    """The probability that ``_new_partner`` draws this one."""
    g, mix = c.graph, c.mix
    chance = (1 - mix.reciprocal) / _partner_range(c, side)[1]
    if g.n_first:
        return chance
    for middle in neighbors(g, node, side):
        if is_neighbor(g, partner, 1 - side, middle):
            chance += mix.triadic / degree(g, node, side) / degree(g, middle, side)
    if is_neighbor(g, node, 1 - side, partner):
        chance += (mix.reciprocal - mix.triadic) / degree(g, node, 1 - side)
    return chance


@helper
def _new_partner(c: Chain, node: int, side: int) -> int:
    """Any node, a neighbour's neighbour, or a neighbour on the other side; else ``node``."""
    g, move = c.graph, uniform(c)
    if g.n_first or move >= c.mix.reciprocal:
        first, count = _partner_range(c, side)
        return first + below(c, count)
    triadic, reached = move < c.mix.triadic, node
    for _ in range(1 + triadic):
        around = neighbors(g, reached, side if triadic else 1 - side)
        if not len(around):
            return node
        reached = around[below(c, len(around))]
    return reached


@helper
def _rewire(c: Chain, side: int) -> float:
    """Keep the end of a tie whose degree on ``side`` is to stay, and move the other."""
    node, old = _any_tie(c, side)
    i, j = (node, old) if side == OUT else (old, node)
    gain = _set(c, i, j, -1, False)
    new = _new_partner(c, node, side)
    gain += math.log(_partner_chance(c, node, side, old) / _partner_chance(c, node, side, new))
    i, j = (node, new) if side == OUT else (new, node)
    return gain + _set(c, i, j, 1, False)


@helper
def _cycle(c: Chain) -> float:
    """Take out some ties, and give each tail the next tie's head. All degrees stay."""
    length = 2
    while uniform(c) < _LONGER:
        length += 1
    if length > c.n_ties or c.n_toggled + 2 * length > MOST_TOGGLES:
        return _FAILED
    gain, first = 0.0, c.n_toggled
    flipped = 0  # a bit for each undirected tie whose tail is its greater end
    for k in range(length):
        i, j = _any_tie(c, OUT)
        flipped |= (i > j and not c.graph.directed) << k
        gain += _set(c, i, j, -1, False)
        if gain == _FAILED:
            return _FAILED
    for k in range(length):
        after = (k + 1) % length
        i = c.toggled[first + k, (flipped >> k) & 1]
        j = c.toggled[first + after, 1 - ((flipped >> after) & 1)]
        gain += _set(c, i, j, 1, False)
        if gain == _FAILED:
            return _FAILED
    return gain


@helper
def _elementary(c: Chain) -> float:
    pick, step = uniform(c), 0
    while step < CYCLE and pick >= c.mix.elementary[step]:
        step += 1
    if step == TOGGLE:
        return _birth_or_death(c, 1 if uniform(c) < 0.5 else -1, False)
    if c.n_ties == 0:
        return _FAILED
    if step == EXCHANGE:
        gain = _birth_or_death(c, -1, uniform(c) < c.mix.triadic)
        if gain == _FAILED:
            return gain
        return gain + _birth_or_death(c, 1, uniform(c) < c.mix.triadic)
    return _cycle(c) if step == CYCLE else _rewire(c, step - NEW_HEAD)


@kernel
def compound_move(c: Chain) -> None:
    c.n_toggled = 0
    for k in range(len(c.pending)):
        c.pending[k] = 0.0
    gain, longer = 0.0, True
    while longer and gain != _FAILED:
        gain += _elementary(c)
        longer = uniform(c) < _LONGER
    change = dot(c.pending, c.eta)
    if math.isnan(change) or (gain != _FAILED and uniform(c) < math.exp(gain + change)):
        for k in range(len(c.pending)):
            c.totals[k] += c.pending[k]
    else:
        for k in range(c.n_toggled - 1, -1, -1):
            _flip(c, c.toggled[k, 0], c.toggled[k, 1], False)
