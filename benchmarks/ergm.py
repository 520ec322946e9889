"""Random graph fits with their log-likelihood, beside ergmx and R's ergm.

BENCHMARK_SEEDS sets how many seeds the spreads are taken over, BENCHMARK_CAP the seconds after
which a fit is stopped, and BENCHMARK_CASES which cases are run.
"""

import os
import tempfile
from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.convergence import empty_network
from benchmarks.ergm_cases import Case, fit_with
from benchmarks.harness import REFERENCE, Measurement, print_ratios, run_python
from tests.reference_networks import load_network

PACKAGES = ["netformula", "ergmx", "R ergm"]
SCHOOL = 'edges + nodematch("Grade") + nodematch("Race") + nodematch("Sex")'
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


CASES: dict[str, Callable[[], Case | None]] = {
    "monks": lambda: Case(nf.datasets.sampson(), "edges + mutual + gwesp(0.5, fixed=TRUE)"),
    "tailors": lambda: Case(
        nf.datasets.kapferer(), "edges + gwesp(0.25, fixed=TRUE) + gwdsp(0.25, fixed=TRUE)"
    ),
    "mesa": _reference(
        "faux.mesa.high",
        'edges + nodefactor("Sex") + nodematch("Grade") + nodematch("Race")'
        " + gwesp(0.5, fixed=TRUE)",
    ),
    "mesa, decay 0.25": _reference("faux.mesa.high", f"{SCHOOL} + gwesp(0.25, fixed=TRUE)"),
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


def _spreads(runs: list[Measurement]) -> dict[str, float]:
    fits = pd.DataFrame([run.value for run in runs if run.status == "ok"])
    if len(fits) < 3:
        return {}
    relative = np.std([*fits["coef"]], axis=0, ddof=1) / np.mean([*fits["se"]], axis=0)
    return {
        "fits": len(fits),
        "coefficients / se": np.sqrt(np.mean(relative**2)),
        "log-likelihood": fits["llf"].astype(float).std(),
    }


def _mean(runs: list[Measurement]) -> Measurement:
    finished = [run for run in runs if run.status == "ok"] or runs
    return finished[0]._replace(seconds=float(np.mean([run.seconds for run in finished])))


def start_up() -> None:
    with tempfile.TemporaryDirectory() as cache:
        first, later = (run_python(EXAMPLE, env={"NUMBA_CACHE_DIR": cache}) for _ in range(2))
    print(f"\nThe README's example: {first.seconds:.1f} s at first, {later.seconds:.1f} s later")


def main() -> None:
    n_seeds = int(os.environ.get("BENCHMARK_SEEDS", 5))
    cap = float(os.environ.get("BENCHMARK_CAP", 300))
    chosen = os.environ.get("BENCHMARK_CASES", ";".join(CASES)).split(";")
    start_up()
    for name in chosen:
        if (case := CASES[name]()) is None:
            print(f"\n{name}: skipped, as its network is not bundled")
            continue
        runs: dict[str, list[Measurement]] = {package: [] for package in PACKAGES}
        for package, done in runs.items():
            while len(done) < n_seeds and all(run.status in ("ok", "failed") for run in done):
                done.append(fit_with(package, case, len(done) + 1, cap))
        print_ratios("Fit and log-likelihood", {name: {p: _mean(runs[p]) for p in PACKAGES}})
        spreads = pd.DataFrame({package: _spreads(runs[package]) for package in PACKAGES})
        print(f"Spread over seeds\n{spreads.round(3).to_string()}")
        print(f"Peak memory of netformula: {runs['netformula'][0].peak_mb:.0f} MB", flush=True)
