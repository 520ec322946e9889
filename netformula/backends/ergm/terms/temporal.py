"""Terms that compare a wave with the waves before it."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse

from netformula.backends.ergm.dyad_values import listed_statistic
from netformula.backends.ergm.evaluation import (
    Evaluator,
    Kernels,
    add_tie,
    evaluate,
    fill,
    graph_for,
    prepare,
    remove_tie,
    stack,
)
from netformula.backends.ergm.graph import Graph, has_edge
from netformula.backends.ergm.operators.inner import joined
from netformula.backends.ergm.statistic import Dyadic, Move, Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.backends.ergm.terms.membership import MemberContext, NeedsEarlierWaves, as_member
from netformula.backends.ergm.terms.several import varying_operator
from netformula.data.dyads import among, canonical
from netformula.data.network import Network
from netformula.errors import FormulaError, require_choice

_MOST_PATHS = 2_000_000  # that are listed to guide the proposals


class Transition(Struct):
    before: Graph  # the previous wave
    derived: Graph  # what the terms are evaluated on
    inner: Kernels
    # What a tie does to the derived network, if the dyad was and was not tied before:
    # 1 adds it there, -1 removes it, 0 leaves it as it is.
    if_old: int
    if_new: int
    sign: float
    tracked: bool  # dyad-independent terms need no derived network


@kernel
def _transition_change(g: Graph, i: int, j: int, p: Transition, out: Floats) -> None:
    effect = p.if_old if has_edge(p.before, i, j) else p.if_new
    if effect:
        lifted = p.tracked and effect < 0
        if lifted:
            remove_tie(p.derived, p.inner, i, j)
        delta = evaluate(p.derived, p.inner, i, j)
        for k in range(len(out)):
            out[k] += p.sign * effect * delta[k]
        if lifted:
            add_tie(p.derived, p.inner, i, j, 0)


@kernel
def _transition_update(g: Graph, i: int, j: int, p: Transition, sign: int) -> None:
    effect = sign * (p.if_old if has_edge(p.before, i, j) else p.if_new)
    if effect > 0:
        add_tie(p.derived, p.inner, i, j, 0)
    elif effect < 0:
        remove_tie(p.derived, p.inner, i, j)


def _on_transition(
    if_old: int, if_new: int, sign: int, context: MemberContext, statistics: list[Statistic]
) -> list[Statistic]:
    network, ties = context.network, context.member.earlier[0]
    before, blank = Evaluator([], network, ties=ties).graph, graph_for(network, 1)
    base = ties[:0] if if_old == 1 else ties  # the derived network of a wave with no ties

    def wrap(inner: Statistic) -> Statistic:
        tracked = inner.dyadic is None

        def parameters(setup: Setup) -> Transition:
            room = setup.max_ties + len(base)
            derived = graph_for(network, room) if tracked else blank
            kernels = prepare([inner], Setup(room, setup.theta))
            if tracked:
                fill(derived, kernels, base)
            return Transition(
                before=before,
                derived=derived,
                inner=kernels,
                if_old=if_old,
                if_new=if_new,
                sign=sign,
                tracked=tracked,
            )

        start = Evaluator([inner], network, ties=base)
        near = _near(network, ties, inner.moves) if tracked and if_old == 0 else ties[:0]
        near = near[start.changes(near).any(axis=1)]
        lower, upper = (sign * stack([inner], bound) for bound in ("lower", "upper")[::sign])
        return replace(
            inner,
            change=_transition_change,
            parameters=parameters,
            update=_transition_update if tracked else None,
            # This stays at an estimated decay's start, but cancels from every likelihood.
            empty=sign * start.values,
            dyadic=inner.dyadic and Dyadic.joint([inner.dyadic, Dyadic(listed=(ties,))]),
            lower=lower,
            upper=upper,
            favoured=near if len(near) else None,
        )

    # Neighbouring terms share one derived network.
    runs = groupby(statistics, lambda each: id(each) if each.curve else each.dyadic is None)
    return [wrap(joined(list(run))) for _, run in runs]


def _near(network: Network, ties: np.ndarray, moves: frozenset[Move]) -> np.ndarray:
    """The dyads where a new tie would return an old one, or close a path of old ones."""
    n_nodes, ends = network.n_nodes, np.concatenate([ties, ties[:, ::-1]])
    found = [ends if "reciprocal" in moves and network.directed else ties[:0]]
    n_paths = np.sum(np.bincount(ties.ravel()) ** 2)
    if "triadic" in moves and not network.n_first and n_paths <= _MOST_PATHS:
        matrix = sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(n_nodes, n_nodes))
        found.append(np.column_stack((matrix @ matrix).nonzero()))
    dyads = canonical(np.concatenate(found), n_nodes, network.directed)
    return dyads[(dyads[:, 0] != dyads[:, 1]) & ~among(dyads, ties, n_nodes)]


varying_operator(
    "Form",
    partial(_on_transition, 0, 1, 1),
    "Terms on the ties of this wave or the one before: a model of the ties that form.",
)
varying_operator(
    "Persist",
    partial(_on_transition, 1, 0, 1),
    "Terms on the ties of both this wave and the one before: a model of the ties that last.",
)
varying_operator(
    "Diss",
    partial(_on_transition, 1, 0, -1),
    "Persist with the signs reversed, so that a positive coefficient means more dissolution.",
)
varying_operator(
    "Change",
    partial(_on_transition, -1, 1, 1),
    "Terms on the dyads that differ between this wave and the one before.",
)
varying_operator(
    "Cross", lambda context, statistics: statistics, "Terms on this wave, whatever came before."
)

# The weight of a tie whose dyad was, and was not, tied earlier.
_MEMORY = {"stability": (1, -1), "autoregression": (1, 0), "innovation": (0, 1), "loss": (-1, 0)}


@TERMS.term("memory")
def memory(context: Context, type: str = "stability", lag: Any = 1) -> Statistic:
    """Ties weighted by their own state ``lag`` waves earlier, as in btergm.

    An old and a new tie count 1 and -1 for "stability", 1 and 0 for "autoregression", 0 and 1 for
    "innovation", and -1 and 0 for "loss".
    """
    require_choice("type", type, _MEMORY)
    ties, suffix = _lagged(context, "memory", lag)
    n_nodes = context.network.n_nodes
    return listed_statistic([f"memory.{type}{suffix}"], ties, n_nodes, *map(float, _MEMORY[type]))


@TERMS.term("delrecip", kinds=["directed"], instead="memory")
def delrecip(context: Context, mutuality: bool = False, lag: Any = 1) -> Statistic:
    """Ties that return one sent ``lag`` waves earlier; with ``mutuality``, less the rest."""
    ties, suffix = _lagged(context, "delrecip", lag)
    n_nodes, name = context.network.n_nodes, "delrecip" + ".mutuality" * mutuality + suffix
    returned = canonical(ties[:, ::-1], n_nodes, True)
    return listed_statistic([name], returned, n_nodes, default=-1.0 if mutuality else 0.0)


def _lagged(context: Context, term: str, lag: Any) -> tuple[np.ndarray, str]:
    """The ties of an earlier wave, and what its lag adds to a statistic's name."""
    earlier = as_member(context, term, temporal=True).member.earlier
    if isinstance(lag, bool) or not isinstance(lag, int | float) or not lag >= 1 or lag % 1:
        raise FormulaError(f"lag must be a whole number of waves from 1 up, not {lag!r}.")
    if lag > len(earlier):
        raise NeedsEarlierWaves(f"A lag of {lag:g} needs at least {lag + 1:g} waves.")
    return earlier[int(lag) - 1], f".lag{int(lag)}" * (lag > 1)
