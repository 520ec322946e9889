"""Partly observed and sampled networks: speed, the published study, coverage and scale.

BENCHMARK_CASES chooses among missing, study, coverage and scale, separated by semicolons.
"""

import contextlib
import os
from functools import partial

import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.ergm_cases import Case, fit_with
from benchmarks.harness import REFERENCE, measure, print_ratios
from tests.reference_networks import load_network

LAW_FIRM = (
    'edges + gwesp(0.7781, fixed=TRUE) + nodecov("seniority") + nodecov("practice")'
    ' + nodematch("practice") + nodematch("gender") + nodematch("office")'
)
# Handcock and Gile's, as percentages in the order of the formula.
PUBLISHED = {
    "bias_percent": [0.2, 0.8, 0.3, 0.4, 0.8, 0.9, 0.7],
    "rmse_percent": [1.2, 3.7, 3.1, 5.3, 4.3, 4.7, 2.9],
    "efficiency_loss_percent": [1.7, 5.1, 1.3, 3.5, 2.9, 1.7, 2.8],
}


def missing() -> None:
    formula = 'edges + nodematch("Grade") + nodematch("Sex") + gwesp(0.25, fixed=TRUE)'
    case = Case(load_network("faux.mesa.high.missing"), formula)
    for seed in range(1, 1 + int(os.environ.get("BENCHMARK_SEEDS", 3))):
        runs = {name: fit_with(name, case, seed, cap=900) for name in ("netformula", "ergmx")}
        print_ratios("Fit and log-likelihood", {f"mesa, unobserved dyads, seed {seed}": runs})
        print({name: run.value for name, run in runs.items() if run.status == "ok"})


def study() -> None:
    model = nf.ergm(LAW_FIRM, load_network("lazega"))
    model.fit(seed=0, precision=0.25)  # loads the compiled code
    run = measure(lambda: nf.sampling.study(model, nf.sampling.LinkTracing(2, waves=2), seed=1))
    larger = run.value.subset(run.value.samples["respondents"] > 5)
    tables = {
        "published": pd.DataFrame(PUBLISHED, model.exog_names),
        "all samples": run.value.table[list(PUBLISHED)].abs(),
        "of 6 nodes or more": larger.table[list(PUBLISHED)].abs(),
    }
    print(f"\n{run.value}\n{pd.concat(tables).round(1).to_string()}\n{run.seconds:.1f} CPU seconds")


def coverage(runs: int = 200, n: int = 60) -> None:
    """Of 95% intervals with a fifth not responding, whether they are kept or dropped."""
    formula = 'edges + nodematch("group") + mutual + gwesp(0.25, fixed=TRUE)'
    theta, rng = np.array([-4.0, 1.0, 2.0, 0.6]), np.random.default_rng(1)
    nodes = pd.DataFrame({"id": range(n), "group": np.arange(n) % 4})
    model = nf.ergm(formula, nf.Network.from_adjacency(np.zeros((n, n)), nodes, directed=True))
    rows = []
    for seed, network in enumerate(model.simulate(theta, runs, seed=1)):
        survey = network.with_nonrespondents(rng.choice(n, n // 5, replace=False))
        for way, data in {
            "unobserved": survey,
            "dropped": survey.subnetwork(survey.respondents()),
        }.items():
            with contextlib.suppress(nf.EstimationError):
                fit = model.with_data(data).fit(seed=seed, precision=0.2)
                error = fit.params - theta
                covered = error.abs() < 1.96 * fit.bse
                rows.append(
                    pd.DataFrame({"way": way, "covered": covered, "bias": error, "se": fit.bse})
                )
    table = pd.concat(rows).rename_axis("term").groupby(["way", "term"], sort=False)
    print(f"\n{table.mean().assign(fits=table.size()).round(3).to_string()}")


def scale() -> None:
    """Design-based estimates from a tenth of the nodes, with five ties a node."""
    formula = "edges + nodematch('group') + degree(0:3) + triangle"
    for n in (100, 10_000, 100_000):
        rng, design = np.random.default_rng(1), nf.sampling.Egocentric(n // 10)
        tails = rng.integers(n, size=5 * n)
        edges = pd.DataFrame({"source": tails, "target": (tails + rng.integers(1, 30, 5 * n)) % n})
        asked = rng.permutation(n) < n // 10
        nodes = pd.DataFrame({"id": range(n), "group": np.arange(n) % 4, "respondent": asked})
        sample = nf.Network.from_edges(edges, nodes, directed=False, repeated="merge")
        run = measure(partial(nf.sampling.estimate, formula, sample, design), repeat=2)
        print(f"Horvitz-Thompson, {n:,} nodes: {run.seconds:.3f} s, {run.peak_mb:.0f} MB")


def main() -> None:
    cases = {case.__name__: case for case in (missing, study, coverage, scale)}
    for name in os.environ.get("BENCHMARK_CASES", ";".join(cases)).split(";"):
        if name in ("missing", "study") and not REFERENCE.is_dir():
            print(f"\n{name}: skipped, as its network is not bundled")
        else:
            cases[name]()
