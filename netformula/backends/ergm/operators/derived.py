"""Evaluate terms on a second network, which follows the modelled one tie by tie."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from netformula.backends.ergm.evaluation import (
    Kernels,
    add_tie,
    evaluate,
    graph_for,
    prepare,
    remove_tie,
)
from netformula.backends.ergm.graph import Graph
from netformula.backends.ergm.operators.inner import joined, renamed
from netformula.backends.ergm.statistic import Dyadic, Setup, Statistic, kernel
from netformula.backends.ergm.structs import Floats, Struct
from netformula.compilation import helper
from netformula.data.dyads import canonical
from netformula.data.network import Network
from netformula.data.parts import Parts


class Derived(Struct):
    graph: Graph
    kernels: Kernels


class Link(NamedTuple):
    """How the second network follows the modelled one.

    The kernels pass on, to the ``Derived`` in their ``parameters``, each tie that the second
    network gains or loses. ``dyadic`` says what becomes of dyad-independence.
    """

    change: kernel
    update: kernel
    parameters: Callable[[Derived], Struct]
    dyadic: Callable[[Dyadic], Dyadic | None]


@helper
def derived_change(derived: Derived, i: int, j: int, out: Floats) -> None:
    delta = evaluate(derived.graph, derived.kernels, i, j)
    for k in range(len(out)):
        out[k] += delta[k]


@helper
def derived_update(derived: Derived, i: int, j: int, sign: int) -> None:
    if sign > 0:
        add_tie(derived.graph, derived.kernels, i, j, 0)
    else:
        remove_tie(derived.graph, derived.kernels, i, j)


def linked(inner: Statistic, network: Network, link: Link) -> Statistic:
    """A statistic that was built on ``network``, as one of the modelled network."""

    def parameters(setup: Setup) -> Struct:
        graph = graph_for(network, setup.max_ties)
        return link.parameters(Derived(graph=graph, kernels=prepare([inner], setup)))

    return replace(
        inner,
        change=link.change,
        update=link.update if inner.update or not inner.dyadic else None,
        parameters=parameters,
        dyadic=inner.dyadic and link.dyadic(inner.dyadic),
    )


def on_derived(
    statistics: Sequence[Statistic], network: Network, prefix: str, link: Link
) -> list[Statistic]:
    """An operator's statistics, `linked` and named ``prefix~name``."""
    # Neighbouring dyad-dependent terms share one copy of the second network.
    runs = groupby(statistics, lambda statistic: not statistic.dyadic and not statistic.curve)
    return [
        linked(renamed(inner, lambda name: f"{prefix}~{name}"), network, link)
        for shared, run in runs
        for inner in ([joined(list(run))] if shared else run)
    ]


def derived_network(network: Network, nodes: np.ndarray, n_first: int, ties: np.ndarray) -> Network:
    """An undirected network on some of the nodes, in the order given, with their covariates.

    ``ties`` are positions among ``nodes``.
    """
    parts = Parts(
        ids=network.ids[nodes],
        node_id=network.node_id,
        attributes=network.nodes.iloc[nodes, 1:].reset_index(drop=True),
        directed=False,
        n_first=n_first,
        ties=canonical(ties, len(nodes), False),
        unobserved=canonical([], len(nodes), False),
        edge_attributes=pd.DataFrame(),
    )
    covariates = {}
    for name, x in network.covariates.items():
        # Without direction, an upper triangle may stand for the whole, but not in another order.
        if network.kind == "undirected" and not sparse.tril(x, -1).count_nonzero():
            x = x + x.T
        covariates[name] = x[nodes][:, nodes]
    return Network(parts).with_covariates(covariates)
