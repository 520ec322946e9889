"""Terms that read a matrix of values for the dyads."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from netformula.backends.ergm.dyad_values import listed_statistic
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.statistic import Dyadic, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Matrix, Struct
from netformula.backends.ergm.terms.context import TERMS, Context
from netformula.data.dyads import cite_dyads
from netformula.data.network import Network
from netformula.errors import DataError, FormulaError, did_you_mean, listing
from netformula.formula import Quoted


class Dense(Struct, forward=True):
    values: Matrix


@kernel
def _dense_change(g: Graph, i: int, j: int, p: Dense, out: Floats) -> None:
    out[0] += p.values[i, j]


def read_covariate(context: Context, x: Quoted, attrname: str | None = None) -> tuple[str, Any]:
    """Its name in statistics, and its n x n matrix. Without direction, i < j has the values."""
    network, given = context.network, x.evaluate()
    name = given if isinstance(given, str) else str(x.node)
    if isinstance(given, str):
        if given not in network.covariates:
            raise FormulaError(
                f"The network has no covariate {given!r}.{did_you_mean(given, network.covariates)} "
                f"Its covariates are {listing(network.covariates) or 'none'}. Add one with "
                "covariates={...}, or name a variable of yours without quotes."
            )
        given = network.covariates[given]
    if attrname is not None and not isinstance(attrname, str):
        raise FormulaError("attrname must be the name of a column of the edges, in quotes.")
    is_aligned = attrname is None and given is network.covariates.get(name, ...)
    matrix: Any = given if is_aligned else network.align(given, name, attrname)
    if network.kind == "undirected":
        _require_symmetric(network, matrix, name)
    return attrname or name, matrix


def _require_symmetric(network: Network, matrix: Any, name: str) -> None:
    unequal = abs(matrix - matrix.T) > 1e-9 * abs(matrix).max()
    if unequal.sum() and sparse.tril(matrix, -1).count_nonzero():
        pairs = np.column_stack(sparse.triu(unequal).nonzero())
        raise DataError(
            f"The network is undirected, but the covariate {name!r} differs between the two "
            f"directions of {cite_dyads(pairs, network.ids)}. Make it symmetric, or fill only its "
            "upper triangle."
        )


def _entries(network: Network, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """The dyads whose value is not zero, and their values."""
    entries = sparse.coo_array(matrix)
    tails, heads = (axis.astype(np.int64) for axis in entries.coords)
    if network.n_first:
        kept = (tails < network.n_first) & (heads >= network.n_first)
    else:
        kept = tails != heads if network.directed else tails < heads
    kept &= entries.data != 0
    return np.column_stack([tails[kept], heads[kept]]), entries.data[kept].astype(float)


def over_ties(network: Network, name: str, matrix: Any) -> Statistic:
    """The sum of a matrix over the ties."""
    if sparse.issparse(matrix):
        dyads, values = _entries(network, matrix)
        return listed_statistic([name], dyads, network.n_nodes, values)
    is_mostly_zero = np.count_nonzero(matrix) < 0.1 * matrix.size
    listed = (_entries(network, matrix)[0],) if is_mostly_zero else ()
    dyadic = Dyadic(listed=listed, by_dyad=not is_mostly_zero)
    return Statistic([name], _dense_change, Dense(values=matrix), dyadic=dyadic)


@TERMS.term("edgecov", quoted=["x"])
def edgecov(context: Context, x: Quoted, attrname: str | None = None) -> Statistic:
    """The sum over ties of a dyadic covariate: a matrix, or another network."""
    name, matrix = read_covariate(context, x, attrname)
    return over_ties(context.network, f"edgecov.{name}", matrix)


@TERMS.term("hamming", quoted=["x", "cov"])
def hamming(
    context: Context, x: Quoted | None = None, cov: Quoted | None = None, attrname: Any = None
) -> Statistic:
    """The number, or weight, of the dyads that differ from ``x``: by default, from the data."""
    network = context.network
    if x is None:
        name, other = "hamming", network.adjacency()
    else:
        name, other = read_covariate(context, x, None if cov else attrname)
        name = f"hamming.{name}"
    dyads = _entries(network, other)[0]
    if cov is None:
        return replace(listed_statistic([name], dyads, network.n_nodes, -1, 1), empty=len(dyads))
    weight_name, weights = read_covariate(context, cov, attrname)
    shared = sparse.csr_array(sparse.csr_array(other != 0).multiply(weights))
    statistic = over_ties(network, f"{name}.wt.{weight_name}", weights - 2 * shared)
    return replace(statistic, empty=_entries(network, shared)[1].sum())
