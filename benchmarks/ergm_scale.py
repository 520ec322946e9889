"""A sparse network of 1,000 to 100,000 nodes: time and memory, and the gain from a second core.

BENCHMARK_NODES lists the sizes.
"""

import json
import os
import time

import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.harness import run_python

FORMULA = 'edges + nodematch("group") + gwesp(0.25, fixed=TRUE)'


def clustered_network(n_nodes: int) -> nf.Network:
    """A mean degree of about three, mostly within ten groups; a fifth of the ties in triangles."""
    rng = np.random.default_rng(n_nodes)

    def beside(nodes: np.ndarray) -> np.ndarray:
        others = rng.integers(n_nodes, size=len(nodes))
        return np.where(rng.random(len(nodes)) < 0.6, others - others % 10 + nodes % 10, others)

    ends, first = rng.integers(n_nodes, size=6 * n_nodes // 5), rng.permutation(n_nodes)[::10]
    second, third = beside(first), beside(first)
    pairs = np.hstack([(ends, beside(ends)), (first, second), (first, third), (second, third)]).T
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0)
    nodes = pd.DataFrame({"id": range(n_nodes), "group": np.arange(n_nodes) % 10})
    edges = pd.DataFrame(pairs, columns=["source", "target"])
    return nf.Network.from_edges(edges, nodes, directed=False)


def fit(n_nodes: int, cores: int | None) -> None:
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    _ = nf.ergm(FORMULA, clustered_network(300)).fit(seed=1).llf
    network = clustered_network(n_nodes)
    cpu, wall = time.process_time(), time.perf_counter()
    result = nf.ergm(FORMULA, network).fit(seed=1)
    _ = result.llf
    times = {"seconds": time.process_time() - cpu, "wall": time.perf_counter() - wall}
    print(json.dumps(times | {"error": result.llf_mc_se}))


def _run(n_nodes: int, cores: int | None = None):
    return run_python(f"from benchmarks.ergm_scale import fit; fit({n_nodes}, {cores})", cap=3000)


def main() -> None:
    print("\nFit and log-likelihood of", FORMULA)
    for n_nodes in map(int, os.environ.get("BENCHMARK_NODES", "1000 10000 100000").split()):
        run = _run(n_nodes)
        print(
            f"{n_nodes:>8,} nodes: {run.seconds:6.1f} CPU s, {run.peak_mb:.0f} MB, "
            f"error of the log-likelihood {run.value['error']:.2f}",
            flush=True,
        )
    if hasattr(os, "sched_setaffinity"):
        one, two = (_run(10_000, cores).value["wall"] for cores in (1, 2))
        print(f"10,000 nodes on one core {one:.1f} s, on two {two:.1f} s: {one / two:.2f} times")
