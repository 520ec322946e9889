"""Time a random graph fit beside its peers, at each package's defaults and at equal errors.

The peers run with their defaults. netformula runs with its own, and again at each peer's Monte
Carlo errors. BENCHMARK_SEEDS sets how many seeds are averaged, and BENCHMARK_CAP the seconds after
which a fit is stopped. A package that has used half as many gets no more seeds.
"""

import os
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.ergm_cases import DEFAULT, Case, Errors, fit_with
from benchmarks.harness import Measurement

N_SEEDS = int(os.environ.get("BENCHMARK_SEEDS", 5))
CAP = float(os.environ.get("BENCHMARK_CAP", 400))


def _summary(runs: list[Measurement]) -> dict[str, Any]:
    """Means over the seeds of the time and the stated errors, and the spreads that check those."""
    done = [run for run in runs if run.status == "ok"]
    if not done:
        return {"status": runs[-1].status, "seconds": runs[-1].seconds}
    fits = pd.DataFrame([run.value for run in done])
    errors = np.sqrt(np.mean(np.nan_to_num([*fits["errors"]]) ** 2, axis=0))
    summary = {"status": f"{len(done)} of {len(runs)}", "seconds": fits["seconds"].mean()}
    summary |= {"error / se": errors[0], "llf": fits["llf"].mean(), "llf error": errors[1]}
    if len(done) > 2:
        relative = np.std([*fits["coef"]], axis=0, ddof=1) / np.mean([*fits["se"]], axis=0)
        summary |= {"spread / se": np.mean(relative**2) ** 0.5, "llf spread": fits["llf"].std()}
    return summary | {"MB": done[0].peak_mb}


def _fits(package: str, case: Case, precisions: Errors = DEFAULT) -> dict[str, Any]:
    runs: list[Measurement] = []
    while len(runs) < N_SEEDS and sum(run.seconds for run in runs) < CAP / 2:
        runs.append(fit_with(package, case, len(runs) + 1, CAP, precisions))
    return _summary(runs)


def _matched(case: Case, ours: dict[str, Any], peer: dict[str, Any]) -> dict[str, Any]:
    """Our fits, tightened until neither error is more than a tenth above the peer's."""
    wanted = np.array([peer["error / se"], peer["llf error"]])
    precisions = np.array([wanted[0], DEFAULT.llf * wanted[1] / ours["llf error"]])
    while True:
        summary = _fits("netformula", case, Errors(*np.clip(precisions, 0.001, [0.25, 1])))
        excess = np.array([summary["error / se"], summary["llf error"]]) / wanted
        if excess.max() <= 1.1:
            return summary
        precisions /= np.maximum(excess, 1)


def compare(name: str, case: Case, peers: list[str]) -> dict[tuple[str, str], float]:
    """Print a case's table, and return each peer's time as a multiple of ours."""
    rows, ratios = {"netformula": (ours := _fits("netformula", case))}, {}
    for package in peers:
        rows[package] = peer = _fits(package, case)
        if "llf" not in ours or peer["status"] in ("failed", "skipped"):
            continue
        # A peer that was stopped has no errors to match, and its ratio is a lower bound.
        equal = ours
        if peer.get("error / se") and peer.get("llf error"):
            rows[f"netformula at {package}'s errors"] = equal = _matched(case, ours, peer)
        ratios[package, "defaults"] = peer["seconds"] / ours["seconds"]
        ratios[package, "equal errors"] = peer["seconds"] / equal["seconds"]
    print(f"\n{name}\n{pd.DataFrame(rows).T.infer_objects().round(3).to_string()}", flush=True)
    return ratios
