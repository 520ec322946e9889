"""Pooled and temporal fits with their log-likelihood, beside ergmx, and how their time grows.

BENCHMARK_CASES chooses among the cases and "growth", separated by semicolons.
"""

import os
from collections.abc import Callable

import pandas as pd

import netformula as nf
from benchmarks.equal_errors import compare
from benchmarks.ergm_cases import Case
from benchmarks.harness import measure
from tests.backends.ergm.multiple import examples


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


def growth() -> None:
    rows = {}
    for make, counts in (households, (100, 1000)), (classrooms, (20, 200)), (panel, (5, 41)):
        for count in counts:
            case = make(count)
            case._replace(network=case.network[:20]).model().fit(seed=0, precision=0.25)
            seconds = measure(lambda case=case: case.model().fit(seed=1)).seconds
            each = 1000 * seconds / (count - case.temporal)
            rows[make.__name__, count] = {"seconds": seconds, "ms a network": each}
    print(f"\nFit alone (CPU)\n{pd.DataFrame(rows).T.round(2).to_string()}", flush=True)


def main() -> None:
    for name in os.environ.get("BENCHMARK_CASES", ";".join([*CASES, "growth"])).split(";"):
        if name == "growth":
            growth()
        else:
            print(pd.Series(compare(name, CASES[name](), ["ergmx"])).round(1).to_string())
