"""Simulation, goodness of fit and predictions beside ergmx, and how they grow with the network.

Each package fits the model itself and then runs at its defaults. Draws that are correlated are
worth less, so times are also given per effective draw of the slowest statistic.
"""

from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.ergm import CASES
from benchmarks.everyday import best
from benchmarks.harness import Measurement, has_module, measure, print_ratios
from netformula.backends.ergm.mixing import effective_size

TABLES = ["degree", "espartners", "distance", "model"]  # ergmx's default
NSIM = {"netformula": 2_000, "ergmx": 30_000}  # enough to measure how many are effective


def _timed(simulate: Any, gof: Any, predict: Any) -> tuple[dict[str, Measurement], float]:
    gof(seed=0)  # loads the compiled code
    drawn = measure(simulate)
    share = effective_size(np.asarray(drawn.value)[None]).min() / len(drawn.value)
    checked = np.mean([measure(partial(gof, seed=seed)).seconds for seed in range(1, 4)])
    seconds = {
        "1,000 effective draws": drawn.seconds * 1000 / (share * len(drawn.value)),
        "gof, 100 networks": checked,
        "gof, 100 effective networks": checked / share,
        "predict, all pairs": best(predict).seconds,
    }
    return {task: Measurement(float(value)) for task, value in seconds.items()}, share


def beside_ergmx(name: str) -> None:
    if (case := CASES[name]()) is None:
        print(f"\n{name}: skipped, as its network is not bundled")
        return
    fit = nf.ergm(case.formula, case.network).fit(seed=1)
    simulate = partial(fit.simulate, NSIM["netformula"], seed=1, output="statistics")
    runs = {"netformula": _timed(simulate, partial(fit.gof, statistics=TABLES), fit.predict)}
    if has_module("ergmx"):
        import ergmx

        peer = ergmx.ergm(case.network.to_networkx(), case.formula, seed=1, eval_loglik=False)
        simulate = partial(peer.simulate, NSIM["ergmx"], seed=1, output="stats")
        runs["ergmx"] = _timed(simulate, peer.gof, peer.predict)
    tasks = runs["netformula"][0]
    print_ratios(name, {task: {k: run[0][task] for k, run in runs.items()} for task in tasks})
    print("Effective share of the draws:", {k: round(float(run[1]), 3) for k, run in runs.items()})


def growth() -> None:
    rows = {}
    for n in (2_000, 20_000):
        network = nf.Network.from_networkx(nx.gnm_random_graph(n, 2 * n, seed=n))
        fit = nf.ergm("edges", network).fit()
        clustered = partial(fit.model.update("+ gwesp(0.25)").simulate, [fit.params.iloc[0], 1.0])
        rows[f"{n:,} nodes"] = {
            "simulate 10, with gwesp": measure(partial(clustered, 10, 1, "statistics")).seconds,
            "gof": (gof := measure(partial(fit.gof, seed=1))).seconds,
            "peak MB so far": gof.peak_mb,
        }
    print(f"\nTwo ties a node (CPU seconds)\n{pd.DataFrame(rows).T.round(2).to_string()}")


def main() -> None:
    for name in "mesa", "magnolia":
        beside_ergmx(name)
    growth()
