"""The same random graph fit in netformula, ergmx and R's ergm, each in a process of its own."""

import contextlib
import gc
import json
import pickle
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import netformula as nf
from benchmarks.harness import Measurement, run_python, run_r
from netformula.backends.ergm.mcmle import PRECISION


class Case(NamedTuple):
    network: nf.Network | list[nf.Network]
    formula: str
    constraints: str | None = None
    method: str = "auto"
    temporal: bool = False

    def model(self) -> Any:
        build = nf.tergm if self.temporal else nf.ergm
        return build(self.formula, self.network, constraints=self.constraints or None)


class Errors(NamedTuple):
    """Monte Carlo errors, as a package states them."""

    coefficients: float  # the largest, in standard errors
    llf: float


DEFAULT = Errors(PRECISION, PRECISION)


def _record(start: float, coef: Any, se: Any, llf: float, errors: Errors) -> None:
    seconds, numbers = time.process_time() - start, {"coef": [*coef], "se": [*se], "llf": llf}
    print(json.dumps({"seconds": seconds, "errors": [*map(float, errors)], **numbers}))


def fit_here(case: Case, seed: int, precisions: Errors = DEFAULT) -> None:
    """The coefficients and the log-likelihood each get their own precision."""
    # A first fit loads the compiled code, which the peers' start-up is not charged for either.
    with contextlib.suppress(nf.EstimationError):
        rough = case.model().fit(case.method, seed=0, precision=0.25)
        rough.settings["precision"] = precisions.llf
        _ = rough.llf
    gc.collect()
    start = time.process_time()
    fit = case.model().fit(case.method, seed=seed, precision=precisions.coefficients)
    fit.settings["precision"] = precisions.llf
    errors = Errors((fit.mc_se / fit.bse).max(), fit.llf_mc_se)
    _record(start, fit.params, fit.bse, float(fit.llf), errors)


def _graph(network: nf.Network) -> Any:
    graph = network.to_networkx()
    graph.add_edges_from(network.missing.to_numpy().tolist(), na=True)
    return graph


def fit_ergmx(case: Case, seed: int) -> None:
    import ergmx

    several = isinstance(case.network, list)
    graphs = [_graph(network) for network in (case.network if several else [case.network])]
    gc.collect()
    start = time.process_time()
    if case.temporal:
        fit = ergmx.tergm(graphs, case.formula, seed=seed)
    else:
        fit = ergmx.ergm(
            ergmx.Networks(graphs) if several else graphs[0],
            case.formula,
            constraints=case.constraints or None,
            bipartite=(not several and bool(case.network.n_first)) or None,
            estimate="MPLE" if case.method == "mple" else "MLE",
            seed=seed,
        )
    if not fit.converged:
        raise RuntimeError("ergmx did not converge")
    llf = next((v for v in (fit.loglik, fit.loglik_relative) if v is not None), np.nan)
    errors, end = Errors(0, 0), time.process_time()
    if fit.sample is not None:
        errors = Errors(np.nanmin(fit.mcmc_diagnostics().effective_size) ** -0.5, fit.loglik_se)
    start += time.process_time() - end
    _record(start, np.array(fit.params, dtype=float), np.sqrt(np.diag(fit.cov)), float(llf), errors)


def _in_python(function: str, cap: float, needs: str, *arguments: Any) -> Measurement:
    with tempfile.NamedTemporaryFile(suffix=".pickle") as file:
        pickle.dump(arguments, file)
        file.flush()
        code = (
            f"import pickle; from benchmarks.ergm_cases import {function}\n"
            f"{function}(*pickle.load(open({file.name!r}, 'rb')))"
        )
        return run_python(code, cap, needs)


def _in_r(case: Case, seed: int, cap: float) -> Measurement:
    network = case.network
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "ties.txt"), network.ties + 1, fmt="%d")
        np.savetxt(Path(folder, "unobserved.txt"), network.unobserved + 1, fmt="%d")
        network.nodes.to_csv(Path(folder, "nodes.csv"), index=False)
        code = f"""
            suppressMessages(library(ergm))
            nodes <- read.csv("{folder}/nodes.csv")
            ties <- read.table("{folder}/ties.txt")
            net <- network.initialize(nrow(nodes), directed={str(network.directed).upper()},
                                      bipartite={network.n_first or "FALSE"})
            net <- add.edges(net, ties[[1]], ties[[2]])
            net[matrix(scan("{folder}/unobserved.txt", quiet=TRUE), ncol=2, byrow=TRUE)] <- NA
            for (name in names(nodes)[-1]) net %v% name <- nodes[[name]]
            cpu <- function() sum(proc.time()[1:2])
            invisible(suppressMessages(ergm(network(5, directed=FALSE, density=0.5) ~ edges)))
            start <- cpu()
            fit <- suppressMessages(ergm(net ~ {case.formula},
                constraints=~{case.constraints or "."},
                estimate="{"MPLE" if case.method == "mple" else "MLE"}",
                control=control.ergm(seed={seed})))
            seconds <- cpu() - start
            shares <- diag(vcov(fit, sources="estimation")) / diag(vcov(fit, sources="model"))
            cat("\\n", jsonlite::toJSON(auto_unbox=TRUE, digits=NA, list(seconds=seconds,
                errors=sqrt(c(max(shares), max(0, attr(logLik(fit), "vcov")))),
                coef=coef(fit), se=sqrt(diag(vcov(fit))), llf=as.numeric(logLik(fit)))))
        """
        return run_r(code, cap, ["ergm", "jsonlite"])


def fit_with(
    package: str, case: Case, seed: int, cap: float, precisions: Errors = DEFAULT
) -> Measurement:
    """The CPU time of a fit and its log-likelihood; the value has coef, se, llf and errors.

    The peers run with their defaults.
    """
    if package == "R ergm":
        return _in_r(case, seed, cap)
    if package == "ergmx":
        return _in_python("fit_ergmx", cap, package, case, seed)
    return _in_python("fit_here", cap, package, case, seed, precisions)
