"""Pooled and temporal fits with their log-likelihood, beside ergmx, and how their time grows.

BENCHMARK_CASES chooses among the cases and "growth", separated by semicolons.
"""

import json
import os
import pickle
import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.harness import Measurement, measure, print_ratios, run_python
from tests.backends.ergm.multiple import examples


class Case(NamedTuple):
    networks: list[nf.Network]
    formula: str
    temporal: bool = False

    def model(self):
        return (nf.tergm if self.temporal else nf.ergm)(self.formula, self.networks)


def classrooms(count: int) -> Case:
    return Case(examples.classrooms(count, seed=1), examples.CLASSROOM)


def households(count: int) -> Case:
    return Case(examples.households(count, seed=1), examples.HOUSEHOLD)


def panel(waves: int, size: int = 60) -> Case:
    return Case(examples.panel(size, waves, seed=1), examples.PANEL, temporal=True)


CASES: dict[str, Callable[[], Case]] = {
    "monks, pooled": lambda: Case(
        nf.datasets.sampson_waves(), 'N(~edges + mutual + nodematch("group3"))'
    ),
    "20 classrooms": lambda: classrooms(20),
    "300 households": lambda: households(300),
    "monks, temporal": lambda: Case(
        nf.datasets.sampson_waves(),
        'Form(~edges + mutual + nodematch("group3")) + Persist(~edges + mutual)',
        temporal=True,
    ),
    "5 waves of 60": lambda: panel(5),
    "3 waves of 200": lambda: panel(3, 200),
}


def _report(start: float, numbers: list[float]) -> None:
    print(json.dumps({"seconds": time.process_time() - start, "numbers": numbers}))


def fit_here(case: Case, seed: int) -> None:
    # A rough fit loads the compiled code, which the peer's start-up is not charged for either.
    assert case._replace(networks=case.networks[:20]).model().fit(seed=0, precision=0.25).llf
    start = time.process_time()
    fit = case.model().fit(seed=seed)
    _report(start, [*fit.params, fit.llf, fit.llf_mc_se])


def fit_ergmx(case: Case, seed: int) -> None:
    import ergmx

    graphs, start = [network.to_networkx() for network in case.networks], time.process_time()
    if case.temporal:
        fit = ergmx.tergm(graphs, case.formula, seed=seed)
    else:
        fit = ergmx.ergm(ergmx.Networks(graphs), case.formula, seed=seed)
    if not fit.converged:
        raise RuntimeError("ergmx did not converge")
    _report(start, [*np.array(fit.params, dtype=float), fit.loglik, fit.loglik_se])


def _runs(function: str, package: str, case: Case, n_seeds: int) -> list[Measurement]:
    with tempfile.NamedTemporaryFile(suffix=".pickle") as file:
        pickle.dump(tuple(case), file)
        file.flush()
        code = (
            f"import pickle; from benchmarks.multiple import Case, {function}\n"
            f"{function}(Case(*pickle.load(open({file.name!r}, 'rb'))), "
        )
        return [run_python(f"{code}{seed})", 1800, package) for seed in range(1, n_seeds + 1)]


def growth() -> None:
    rows = {}
    for make, counts in (households, (100, 1000)), (classrooms, (20, 200)), (panel, (5, 41)):
        for count in counts:
            case = make(count)
            case._replace(networks=case.networks[:20]).model().fit(seed=0, precision=0.25)
            seconds = measure(lambda case=case: case.model().fit(seed=1)).seconds
            each = 1000 * seconds / (count - case.temporal)
            rows[make.__name__, count] = {"seconds": seconds, "ms a network": each}
    print(f"\nFit alone (CPU)\n{pd.DataFrame(rows).T.round(2).to_string()}", flush=True)


def main() -> None:
    n_seeds = int(os.environ.get("BENCHMARK_SEEDS", 3))
    for name in os.environ.get("BENCHMARK_CASES", ";".join([*CASES, "growth"])).split(";"):
        if name == "growth":
            growth()
            continue
        case = CASES[name]()
        runs = {
            package: _runs(function, package, case, n_seeds)
            for package, function in [("netformula", "fit_here"), ("ergmx", "fit_ergmx")]
        }
        medians = {
            p: sorted(own, key=lambda run: run.seconds)[n_seeds // 2] for p, own in runs.items()
        }
        print_ratios("Fit and log-likelihood", {name: medians})
        for package, own in runs.items():
            fits = [run.value["numbers"] for run in own if run.status == "ok"]
            print(f"{package}: coefficients, log-likelihood and its error, by seed")
            print(pd.DataFrame(fits).round(3).to_string(header=False), flush=True)
