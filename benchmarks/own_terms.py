"""Terms written by a user, and terms inside operators, beside the built-in ones."""

from functools import partial
from typing import Any

import networkx as nx
import numpy as np

import netformula as nf
from benchmarks.harness import measure, print_ratios

STEPS = 2_000_000
DECAY = 0.5


@nf.ergm_term(moves="triadic")
def my_triangle(g: Any, i: int, j: int) -> int:
    return g.shared_partners(i, j)


@nf.ergm_term(moves="triadic")
def my_gwesp(g: Any, i: int, j: int, weights: np.ndarray) -> float:
    change = weights[g.shared_partners(i, j)]
    for k in g.neighbors(i):
        if g.has_edge(j, k):
            for count in g.shared_partners(i, k), g.shared_partners(j, k):
                change += weights[count + 1] - weights[count]
    return change


@nf.ergm_term
def my_kstar(g: Any, i: int, j: int) -> int:
    return g.degree(i) + g.degree(j)


def main() -> None:
    cases = {}
    for n in (200, 10_000):
        net = nf.Network.from_networkx(nx.gnm_random_graph(n, 3 * n, seed=1))
        weights = np.exp(DECAY) * (1 - (1 - np.exp(-DECAY)) ** np.arange(n))  # noqa: F841
        for ours, own, coefficient in [
            ("kstar(2)", "my_kstar", -0.01),
            ("triangle", "my_triangle", 0.1),
            (f"gwesp({DECAY})", "my_gwesp(weights)", 0.8),
        ]:
            row = {}
            for name, term in {"built-in": ours, "own": own, "in F": f"F(~{ours}, ~edges)"}.items():
                model, params = nf.ergm(f"edges + {term}", net), [np.log(5 / n), coefficient]
                run = partial(model.simulate, params, seed=1, output="statistics", interval=1)
                run(burn_in=1)
                row[name] = measure(partial(run, burn_in=STEPS), 5)
            values = [one.value.to_numpy() for one in row.values()]
            assert np.allclose(values, values[0]), "the chains should take the same steps"
            cases[f"{ours}, {n:,} nodes"] = row
    print_ratios(f"{STEPS:,} steps of the sampler", cases, ours="built-in")
