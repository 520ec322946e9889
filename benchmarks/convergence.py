"""How many of 100 varied, non-degenerate models each package fits rightly with its defaults.

An answer is right if networks simulated at it have the observed statistics on average.
BENCHMARK_MODELS sets how many models are drawn, BENCHMARK_CAP the seconds after which a peer is
stopped, and BENCHMARK_PEERS how many of the models the peers are given.
"""

import os
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.ergm_cases import Case, fit_with
from netformula.backends.ergm.mixing import correlation_time
from netformula.backends.ergm.sampler.chains import Runaway, Sampler
from netformula.backends.ergm.sampler.ensemble import Ensemble

# Each term with the range that its coefficient is drawn from.
TERMS = {
    "undirected": {
        'nodematch("group")': (0.3, 2),
        'nodecov("x")': (-0.6, 0.6),
        'absdiff("x")': (-0.8, 0),
        "gwesp(0.25, fixed=TRUE)": (0.2, 1.3),
        "gwesp(0.7, fixed=TRUE)": (0.1, 0.7),
        "gwdegree(0.5, fixed=TRUE)": (-1.5, 1.5),
        "gwdsp(0.5, fixed=TRUE)": (-0.15, 0.03),
        "degree(1)": (-0.8, 0.8),
        "kstar(2)": (-0.15, 0),
    },
    "directed": {
        'nodematch("group")': (0.3, 2),
        'nodeicov("x")': (-0.8, 0.8),
        'nodeocov("x")': (-0.5, 0.5),
        "mutual": (0.5, 3.5),
        "gwesp(0.3, fixed=TRUE)": (0.2, 1.1),
        "gwidegree(0.5, fixed=TRUE)": (-1.5, 1),
        "gwodegree(0.5, fixed=TRUE)": (-1, 1.5),
        "twopath": (-0.2, 0),
    },
    "bipartite": {
        'b1cov("x")': (-0.6, 0.6),
        'nodematch("group")': (0.3, 1.5),
        "gwb1degree(0.5, fixed=TRUE)": (-1, 1.5),
        "gwb2degree(0.7, fixed=TRUE)": (-1.5, 1),
        "gwb1dsp(0.5, fixed=TRUE)": (-0.2, 0.05),
    },
}


def empty_network(kind: str, n_nodes: int, rng: np.random.Generator) -> nf.Network:
    groups = rng.choice([*"abcd"], n_nodes)
    nodes = pd.DataFrame({"id": range(n_nodes), "group": groups, "x": rng.normal(size=n_nodes)})
    return nf.Network.from_edges(
        pd.DataFrame(columns=["source", "target"]),
        nodes,
        directed=kind == "directed",
        bipartite=int(0.6 * n_nodes) if kind == "bipartite" else None,
    )


def _draw_case(rng: np.random.Generator) -> Case | None:
    """None where the model that was drawn does not hold a steady, moderate density."""
    kind = str(rng.choice(list(TERMS), p=[0.45, 0.4, 0.15]))
    network = empty_network(kind, int(np.exp(rng.uniform(np.log(25), np.log(300)))), rng)
    terms = [str(term) for term in rng.choice(list(TERMS[kind]), rng.integers(2, 6), replace=False)]
    if sum(term.startswith("gwesp") for term in terms) > 1:
        return None
    formula, wanted = " + ".join(["edges", *terms]), network.n_nodes * rng.uniform(1.2, 3.5)
    model = nf.ergm(formula, network)
    theta = np.array(
        [np.log(wanted / network.n_dyads) - 3, *(rng.uniform(*TERMS[kind][t]) for t in terms)]
    )
    sampler = Sampler(
        model.parts[0], np.random.SeedSequence(rng.integers(2**32)), 1, int(4 * wanted)
    )
    stop = np.zeros(1, dtype=int)
    try:
        for _ in range(40):
            sampler.tune(theta)
            ties = sampler.run(0, 10, 3, stop)[5:, 0].mean()
            theta[0] += np.clip(0.3 * np.log(wanted / (ties + 1)), -0.3, 0.3)
        ties = sampler.run(0, 300, 6, stop)[:, 0]
    except Runaway:
        return None
    if model.is_independent or ties.min() < ties.max() / 3:
        return None
    drawn = network.with_ties(sampler.ties(0))
    return Case(drawn, formula) if nf.statistics(formula, drawn).abs().min() > 2 else None


def draw_cases(count: int, seed: int = 2026) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for _ in range(count):
        while (case := _draw_case(rng)) is None:
            pass
        yield case


def verdict(case: Case, coef: list[float]) -> str:
    """Whether the simulated means lie within a third of a standard deviation, beyond noise."""
    parts, theta = nf.ergm(case.formula, case.network).parts, np.array(coef, dtype=float)
    try:
        sample = Ensemble(parts, np.random.SeedSequence(0)).draw(theta, 400, 2, burn_in=50)
    except Runaway:
        return "wrong"
    draws = sample.free.reshape(-1, len(theta))
    gap = np.abs(draws.mean(axis=0) - sample.given[0, 0]) / draws.std(axis=0)
    noise = np.sqrt(correlation_time(sample.free) / len(draws))
    return "right" if gap.max() < 1 / 3 + 3 * noise else "wrong"


def main() -> None:
    cap = float(os.environ.get("BENCHMARK_CAP", 60))
    n_models = int(os.environ.get("BENCHMARK_MODELS", 100))
    n_shared = int(os.environ.get("BENCHMARK_PEERS", n_models))
    outcomes: dict[str, Counter[str]] = {p: Counter() for p in ("netformula", "ergmx", "R ergm")}
    ratios: dict[str, list[float]] = {"ergmx": [], "R ergm": []}
    for number, case in enumerate(draw_cases(n_models)):
        start = time.process_time()
        try:
            fit = nf.ergm(case.formula, case.network).fit(seed=1)
            _, seconds = fit.llf, time.process_time() - start
            outcome = verdict(case, [*fit.params])
        except nf.EstimationError as error:
            outcome, seconds = type(error).__name__, np.nan
        outcomes["netformula"][outcome] += 1
        print(
            f"{number:3} {outcome:16} {seconds:6.2f} s {case.network.n_nodes:4} {case.formula}",
            flush=True,
        )
        for peer in ratios if number < n_shared else ():
            run = fit_with(peer, case, 1, cap)
            outcomes[peer][
                verdict(case, run.value["coef"]) if run.status == "ok" else run.status
            ] += 1
            ratios[peer] += [run.seconds / seconds] if run.status == "ok" else []
    print(pd.DataFrame(outcomes).fillna(0).astype(int).to_string())
    for peer, values in ratios.items():
        if values:
            print(
                f"{peer} takes {np.exp(np.nanmean(np.log(values))):.1f} times our CPU time "
                f"(geometric mean; least {np.nanmin(values):.1f})"
            )
