"""The same random graph fit in netformula, ergmx and R's ergm, each in a process of its own."""

import contextlib
import json
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import netformula as nf
from benchmarks.harness import Measurement, run_python, run_r


class Case(NamedTuple):
    network: nf.Network
    formula: str
    constraints: str | None = None
    method: str = "auto"


def _record(start: float, coef: Any, se: Any, llf: float) -> None:
    seconds = time.process_time() - start
    print(json.dumps({"seconds": seconds, "coef": [*coef], "se": [*se], "llf": float(llf)}))


def fit_here(case: Case, seed: int) -> None:
    model = nf.ergm(case.formula, case.network, case.constraints or None)
    # A rough fit loads the compiled code, which the peers' start-up is not charged for either.
    with contextlib.suppress(nf.EstimationError):
        _ = model.fit(case.method, seed=0, precision=0.25).llf
    start = time.process_time()
    fit = nf.ergm(case.formula, case.network, case.constraints or None).fit(case.method, seed=seed)
    _record(start, fit.params, fit.bse, fit.llf)


def fit_ergmx(case: Case, seed: int) -> None:
    import ergmx

    graph = case.network.to_networkx()
    graph.add_edges_from(case.network.missing.to_numpy().tolist(), na=True)
    start = time.process_time()
    fit = ergmx.ergm(
        graph,
        case.formula,
        constraints=case.constraints or None,
        bipartite=bool(case.network.n_first) or None,
        estimate="MPLE" if case.method == "mple" else "MLE",
        seed=seed,
    )
    if not fit.converged:
        raise RuntimeError("ergmx did not converge")
    llf = next((v for v in (fit.loglik, fit.loglik_relative) if v is not None), np.nan)
    _record(start, np.array(fit.params, dtype=float), np.sqrt(np.diag(fit.cov)), llf)


def _in_python(function: str, case: Case, seed: int, cap: float, needs: str) -> Measurement:
    import pickle

    with tempfile.NamedTemporaryFile(suffix=".pickle") as file:
        pickle.dump(case, file)
        file.flush()
        code = (
            f"import pickle; from benchmarks.ergm_cases import {function}\n"
            f"{function}(pickle.load(open({file.name!r}, 'rb')), {seed})"
        )
        return run_python(code, cap, needs)


def _in_r(case: Case, seed: int, cap: float) -> Measurement:
    network = case.network
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "ties.txt"), network.ties + 1, fmt="%d")
        network.nodes.to_csv(Path(folder, "nodes.csv"), index=False)
        code = f"""
            suppressMessages(library(ergm))
            nodes <- read.csv("{folder}/nodes.csv")
            ties <- read.table("{folder}/ties.txt")
            net <- network.initialize(nrow(nodes), directed={str(network.directed).upper()},
                                      bipartite={network.n_first or "FALSE"})
            net <- add.edges(net, ties[[1]], ties[[2]])
            for (name in names(nodes)[-1]) net %v% name <- nodes[[name]]
            cpu <- function() sum(proc.time()[1:2])
            invisible(suppressMessages(ergm(network(5, directed=FALSE, density=0.5) ~ edges)))
            start <- cpu()
            fit <- suppressMessages(ergm(net ~ {case.formula},
                constraints=~{case.constraints or "."},
                estimate="{"MPLE" if case.method == "mple" else "MLE"}",
                control=control.ergm(seed={seed})))
            cat("\\n", jsonlite::toJSON(auto_unbox=TRUE, digits=NA, list(seconds=cpu() - start,
                coef=coef(fit), se=sqrt(diag(vcov(fit))), llf=as.numeric(logLik(fit)))))
        """
        return run_r(code, cap, ["ergm", "jsonlite"])


def fit_with(package: str, case: Case, seed: int, cap: float) -> Measurement:
    """The CPU time of a default fit and its log-likelihood; the value has coef, se and llf."""
    if package == "R ergm":
        return _in_r(case, seed, cap)
    function = "fit_here" if package == "netformula" else "fit_ergmx"
    return _in_python(function, case, seed, cap, package)
