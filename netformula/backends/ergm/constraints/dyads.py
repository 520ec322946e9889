"""Constraints that keep some dyads as they were observed."""

from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.constraints.registry import CONSTRAINTS
from netformula.backends.ergm.dyad_values import listed_statistic
from netformula.backends.ergm.evaluation import Kernels, evaluate
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.operators.inner import prepare_plain
from netformula.backends.ergm.part import FIXED, Space
from netformula.backends.ergm.statistic import Dyadic, Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.backends.ergm.terms import Context
from netformula.backends.ergm.terms.mixing import matching, nodemix
from netformula.backends.ergm.terms.roles import Classes
from netformula.data.dyads import among, canonical
from netformula.data.ids import match_ids
from netformula.data.network import Network, is_network
from netformula.errors import DataError, FormulaError, listing, require_choice
from netformula.formula import Quoted


class Mask(Struct):
    fix: Kernels
    vary: Kernels
    has_fix: bool


@kernel
def _mask_change(g: Graph, i: int, j: int, p: Mask, out: Floats) -> None:
    free = p.has_fix != 0
    for change in evaluate(g, p.fix, i, j):
        free &= change == 0
    for change in evaluate(g, p.vary, i, j):
        free |= change != 0
    out[0] += 0.0 if free else FIXED


def _mask(fix: list[Statistic] | None, vary: list[Statistic]) -> Space:
    """Free are the dyads that change none of ``fix``, and those that change one of ``vary``."""
    everything = [*(fix or []), *vary]
    if dependent := [name for s in everything if s.dyadic is None or s.curve for name in s.names]:
        raise FormulaError(
            f"Only dyad-independent terms can choose dyads, not {listing(dependent)}."
        )

    def parameters(setup: Setup) -> Mask:
        return Mask(fix=prepare_plain(fix or []), vary=prepare_plain(vary), has_fix=fix is not None)

    dyadic = Dyadic.joint([statistic.dyadic for statistic in everything if statistic.dyadic])
    return Space(offsets=(Statistic(["fixed"], _mask_change, parameters, dyadic=dyadic),))


@CONSTRAINTS.term("Dyads")
def by_terms(context: Context, fix: Quoted | None = None, vary: Quoted | None = None) -> Space:
    """Fix the dyads that change a term of ``fix``, or all but those that change one of ``vary``."""
    if not all(f is None or isinstance(f, Quoted) for f in (fix, vary)) or not any((fix, vary)):
        raise FormulaError('Dyads needs a formula, as in Dyads(fix=~nodematch("group")).')
    fixed = context.build(fix.terms()) if fix else None
    return _mask(fixed, context.build(vary.terms()) if vary else [])


@CONSTRAINTS.term("blocks")
def blocks(
    context: Context,
    attr: Any,
    levels: Any = None,
    levels2: Any = None,
    b1levels: Any = None,
    b2levels: Any = None,
) -> Space:
    """Fix the dyads that ``nodemix`` with the same arguments counts; without ``levels2``, none."""
    if levels2 is None or levels2 is False:
        context.attribute(attr)
        return Space()
    selection = {"levels": levels, "levels2": levels2, "b1levels": b1levels, "b2levels": b2levels}
    return _mask([nodemix(context, attr, **selection)], [])


@CONSTRAINTS.term("blockdiag")
def blockdiag(context: Context, attr: Any, noncontig: str = "merge") -> Space:
    """Allow ties only between nodes that share a level."""
    require_choice("noncontig", noncontig, ["merge", "split"])
    network, codes = context.network, context.attribute(attr).codes()
    if noncontig == "split":
        if network.n_first:
            raise FormulaError('noncontig="split" is for networks with one mode.')
        codes = np.cumsum(np.diff(codes, prepend=-1) != 0)
    tails, heads = codes[network.ties].T
    _refuse(network, network.ties[tails != heads], "blockdiag allows no tie between blocks")
    return _mask(None, [matching(Classes("", [""], codes))])


@CONSTRAINTS.term("fixedas")
def fixedas(
    context: Context, fixed_dyads: Any = None, present: Any = None, absent: Any = None
) -> Space:
    """Fix some dyads as observed; ``present`` and ``absent`` also check what they are. Dyads
    are a network, a DataFrame of ids, or as in R a matrix of positions from 1."""
    network = context.network
    if fixed_dyads is None and present is None and absent is None:
        raise FormulaError("fixedas needs fixed.dyads, present or absent.")
    listed, tied, untied = (_dyads(network, x) for x in (fixed_dyads, present, absent))
    _refuse(network, tied[~among(tied, network.ties, network.n_nodes)], "present lists only ties")
    _refuse(network, untied[among(untied, network.ties, network.n_nodes)], "absent lists no tie")
    dyads = canonical(np.concatenate([listed, tied, untied]), network.n_nodes, network.directed)
    return Space(offsets=(listed_statistic(["fixed"], dyads, network.n_nodes, FIXED),))


@CONSTRAINTS.term("fixallbut")
def fixallbut(context: Context, free_dyads: Any) -> Space:
    """Fix all dyads as observed but these, which are given as for ``fixedas``."""
    dyads, n_nodes = _dyads(context.network, free_dyads), context.network.n_nodes
    return Space(offsets=(listed_statistic(["fixed"], dyads, n_nodes, 0.0, default=FIXED),))


def _dyads(network: Network, given: Any) -> np.ndarray:
    """From a network, a table of ids, or as in R a matrix or cbind() of positions from 1."""
    pairs = np.empty((0, 2), dtype=int)
    if isinstance(given, list) and len({np.array(row, dtype=object).shape for row in given}) > 1:
        raise DataError("Each dyad in the list must be a pair of nodes.")
    is_table = isinstance(given, pd.DataFrame) and "cbind" not in given.attrs
    if is_network(given) or np.shape(given) == (network.n_nodes,) * 2 != (2, 2):
        pairs = np.column_stack(network.align(given, "dyads").nonzero())
    elif is_table and given.shape[1] >= 2 and given.columns.is_unique:
        ends = ["source", "target"] if {"source", "target"} <= {*given} else given.columns[:2]
        pairs = np.column_stack([network.positions(given[end]) for end in ends])
    elif given is not None:
        table = np.asarray(given)
        if table.ndim != 2 or table.shape[1] != 2:
            raise DataError("Give dyads as a network, or as a table with two columns.")
        if table.dtype.kind not in "iuf":
            pairs = network.positions(table.ravel()).reshape(-1, 2)
        elif np.isin(table, np.arange(1, network.n_nodes + 1)).all():
            pairs = table.astype(int) - 1
            if isinstance(given, list) and _are_other_ids(network, pairs):
                raise DataError(
                    "The numbers in this list of dyads could be ids or positions. Pass a DataFrame "
                    "for ids, or a numpy array for positions from 1, as in R."
                )
        else:
            raise DataError(
                f"An array of dyads holds positions from 1 to {network.n_nodes}, as in R. To name "
                "nodes by their ids, pass a DataFrame."
            )
    pairs = canonical(pairs, network.n_nodes, network.directed)
    first, second = (pairs < network.n_first).T if network.n_first else pairs.T
    _refuse(network, pairs[first == second], "A dyad joins two nodes, of different modes if any")
    return pairs


def _are_other_ids(network: Network, pairs: np.ndarray) -> bool:
    """Whether the numbers that gave these positions are all ids, and not of the same nodes."""
    by_id = match_ids(pd.Index(pairs.ravel() + 1), network.ids)
    return bool((by_id >= 0).all() and (by_id != pairs.ravel()).any())


def _refuse(network: Network, dyads: np.ndarray, rule: str) -> None:
    if len(dyads):
        pairs = (f"{network.ids[i]} - {network.ids[j]}" for i, j in dyads)
        raise DataError(f"{rule}, which is not true of {listing(pairs, most=4)}.")
