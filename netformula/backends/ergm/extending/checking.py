"""Check a term's change statistic against its definition, by brute force."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.observed import data_of
from netformula.backends.ergm.statistic import names_of
from netformula.backends.ergm.terms import Context
from netformula.data.dyads import cite_dyads
from netformula.data.network import Network, as_network
from netformula.errors import NetformulaError
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.formula import Scope, parse

MOST_NODES = 500
_DENSITIES = (0.05, 0.2, 0.5, 0.9)
_TOGGLES = 20  # ties removed, and ties added, on each network


def check_term(
    formula: str, net: Any, definition: Callable[[np.ndarray], Any], seed: Seed = 0
) -> pd.DataFrame:
    """Compare a formula's statistics with ``definition(y)`` of the n x n adjacency matrix.

    It compares the values on the empty network, on ``net`` and on random networks on its nodes,
    and on each the changes from adding and from removing ties. A difference raises an error that
    shows it. The table says how many changes were compared, and how many were not zero.
    """
    parsed, scope = parse(formula), Scope.of_caller()
    network = as_network(data_of(parsed, net, scope))
    if network.n_nodes > MOST_NODES:
        raise NetformulaError(
            f"Brute force is for at most {MOST_NODES} nodes. Pass net.subnetwork(range(30))."
        )
    statistics = Context(network, scope).build(parsed.terms)
    names = names_of(statistics)
    rng = np.random.default_rng(resolve_seed(seed))
    possible = np.ones((network.n_nodes,) * 2, dtype=bool)
    if network.n_first:
        possible[network.n_first :] = possible[:, : network.n_first] = False
    possible = np.triu(possible, 1) | (np.tril(possible, -1) & network.directed)

    def defined(tied: np.ndarray) -> np.ndarray:
        y = tied if network.directed else tied | tied.T
        values = np.ravel(definition(y.astype(float))).astype(float)
        if len(values) != len(names):
            raise NetformulaError(
                f"The definition gives {len(values)} numbers, and the formula {len(names)}."
            )
        return values

    def require(found: np.ndarray, expected: np.ndarray, size: np.ndarray, what: str) -> None:
        for k in np.flatnonzero(~(np.abs(found - expected) <= 1e-7 * (1 + np.abs(size)))):
            raise NetformulaError(
                f"{names[k]} disagrees with the definition: {what} is {found[k]:.10g}, where the "
                f"definition gives {expected[k]:.10g}."
            )

    changes, observed = [], Evaluator(statistics, network).values
    for label, tied in _networks(network, possible, rng):
        evaluator, value = Evaluator(statistics, network, ties=np.argwhere(tied)), defined(tied)
        pools = (rng.permutation(np.argwhere(pool))[:_TOGGLES] for pool in (tied, possible & ~tied))
        dyads = rng.permutation(np.concatenate(list(pools)))
        for (i, j), found in zip(dyads, evaluator.changes(dyads), strict=True):
            other = tied.copy()
            other[i, j] ^= True
            changes.append((defined(other) - value) * (-1 if tied[i, j] else 1))
            tie = cite_dyads(np.array([[i, j]]), network.ids)
            what = f"on {label}, the change from the tie {tie} (i={i}, j={j})"
            require(found, changes[-1], np.abs(value) + np.abs(changes[-1]), what)
        hint = "" if tied.any() else " (the term's empty=)"
        require(evaluator.values, value, value, f"its value on {label}{hint}")
    nonzero = np.count_nonzero(np.reshape(changes, (-1, len(names))), axis=0)
    return pd.DataFrame({"observed": observed, "changes": len(changes), "nonzero": nonzero}, names)


def _networks(
    network: Network, possible: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    yield "the empty network", np.zeros_like(possible)
    yield "the observed network", possible & (network.adjacency().toarray() > 0)
    for density in _DENSITIES:
        tied = possible & (rng.random(possible.shape) < density)
        yield f"a random network of density {density}", tied
