"""Random graph fits with their log-likelihood, beside ergmx and R's ergm.

BENCHMARK_CASES chooses among the cases, separated by semicolons. See also equal_errors.py.
"""

import os
import tempfile
from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.convergence import empty_network
from benchmarks.equal_errors import compare
from benchmarks.ergm_cases import Case
from benchmarks.harness import REFERENCE, run_python
from netformula.data.dyads import among
from tests.reference_networks import load_network

PEERS = ["ergmx", "R ergm"]
SCHOOL = 'edges + nodematch("Grade") + nodematch("Race") + nodematch("Sex")'
TAILORS = "edges + gwesp(0.25, fixed=TRUE) + gwdsp(0.25, fixed=TRUE)"
EXAMPLE = (
    "import netformula as nf\n"
    "print(nf.ergm('edge ~ edges + mutual + gwesp', nf.datasets.sampson()).fit(seed=1).summary())"
)


def _reference(name: str, *arguments: str) -> Callable[[], Case | None]:
    return lambda: Case(load_network(name), *arguments) if REFERENCE.is_dir() else None


def _simulated(kind: str, n_nodes: int, formula: str, params: list[float]) -> Callable[[], Case]:
    def case() -> Case:
        rng = np.random.default_rng(n_nodes)
        nodes = empty_network(kind, n_nodes, rng).with_nodes(
            team=rng.integers(10, size=n_nodes), z=rng.normal(size=n_nodes)
        )
        return Case(nf.ergm(formula, nodes).simulate(params, seed=1)[0], formula)

    return case


def _heavy_tails() -> Case:
    graph = nx.powerlaw_cluster_graph(300, 2, 0.2, seed=1)
    formula = "edges + gwdegree(1.5, fixed=TRUE) + gwesp(0.1, fixed=TRUE)"
    return Case(nf.Network.from_networkx(graph), formula)


def _partly_observed() -> Case:
    """The tailors, with a tenth of the dyads unobserved."""
    network = nf.datasets.kapferer()
    dyads = np.column_stack(np.triu_indices(network.n_nodes, 1))
    hidden = dyads[np.random.default_rng(1).random(len(dyads)) < 0.1]
    ties = network.ties[~among(network.ties, hidden, network.n_nodes)]
    return Case(network.with_ties(ties, hidden), TAILORS)


CASES: dict[str, Callable[[], Case | None]] = {
    "monks": lambda: Case(nf.datasets.sampson(), "edges + mutual + gwesp(0.5, fixed=TRUE)"),
    "tailors": lambda: Case(nf.datasets.kapferer(), TAILORS),
    "mesa": _reference(
        "faux.mesa.high",
        'edges + nodefactor("Sex") + nodematch("Grade") + nodematch("Race")'
        " + gwesp(0.5, fixed=TRUE)",
    ),
    "magnolia": _reference("faux.magnolia.high", f"{SCHOOL} + gwesp(0.25, fixed=TRUE)"),
    "dixon": _reference(
        "faux.dixon.high",
        'edges + mutual + absdiff("grade") + nodematch("grade") + nodematch("race")'
        ' + nodematch("sex") + gwesp(0.1, fixed=TRUE)',
    ),
    "curved": _reference("faux.mesa.high", f"{SCHOOL} + gwesp(0.25, fixed=FALSE)"),
    "constrained": _reference(
        "lazega", 'nodematch("office") + nodematch("practice") + gwesp(0.5, fixed=TRUE)', "edges"
    ),
    "two-mode": lambda: Case(nf.datasets.davis(), "edges + gwb1dsp(0.5, fixed=TRUE)"),
    "dense": _simulated(
        "undirected", 60, 'edges + nodematch("group") + triangle + kstar(2)', [0.5, 1, 0.06, -0.04]
    ),
    "reciprocal": _simulated(
        "directed", 300, "edges + mutual + gwesp(0.25, fixed=TRUE)", [-5.9, 5, 0.5]
    ),
    "partly observed": _partly_observed,
    "heavy tails": _heavy_tails,
    "continuous": _simulated(
        "undirected",
        400,
        'edges + nodecov("x") + absdiff("z") + gwesp(0.25, fixed=TRUE)',
        [-4.4, 0.4, -0.7, 0.9],
    ),
    "30 terms": _simulated(
        "directed",
        150,
        'edges + nodeifactor("team") + nodeofactor("team") + nodematch("group", diff=TRUE)'
        ' + nodeicov("x") + nodeocov("x") + absdiff("z") + nodematch("team") + mutual'
        " + gwidegree(0.5, fixed=TRUE) + gwesp(0.25, fixed=TRUE)",
        [-4, *[0] * 18, *[0.7] * 4, 0.2, -0.2, -0.3, 0.8, 1.5, -0.5, 0.4],
    ),
    "exact": _reference("faux.magnolia.high", SCHOOL),
    "mple": _reference("faux.magnolia.high", f"{SCHOOL} + gwesp(0.25, fixed=TRUE)", "", "mple"),
}


def start_up() -> None:
    with tempfile.TemporaryDirectory() as cache:
        first, later = (run_python(EXAMPLE, env={"NUMBA_CACHE_DIR": cache}) for _ in range(2))
    print(f"\nThe README's example: {first.seconds:.1f} s at first, {later.seconds:.1f} s later")


def main() -> None:
    start_up()
    ratios = {}
    for name in os.environ.get("BENCHMARK_CASES", ";".join(CASES)).split(";"):
        if (case := CASES[name]()) is None:
            print(f"\n{name}: skipped, as its network is not bundled")
        else:
            ratios[name] = compare(name, case, PEERS)
    table = pd.DataFrame(ratios).T
    sampled = table.drop(["exact", "mple"], errors="ignore")
    table.loc["geometric mean of Monte Carlo fits"] = np.exp(np.log(sampled).mean())
    print(f"\nThe peers' CPU time over ours\n{table.round(1).to_string()}")
