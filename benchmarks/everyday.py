"""All but Monte Carlo: building a network, statistics, exact fits, predictions, tables and files.

BENCHMARK_SIZES lists the numbers of nodes, with commas between.
"""

import math
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.harness import SKIPPED, Measurement, has_module, measure, print_ratios, run_r

SIZES = os.environ.get("BENCHMARK_SIZES", "200,2000,10000,100000")
# Beyond the first the peers take minutes to build a network or to fit edges, and beyond the second
# to go through all pairs.
MOST_FOR_PEERS, MOST_FOR_ALL_PAIRS = 10_000, 2_000
FORMULA = "edges + mutual + nodematch('team') + nodecov('age') + gwesp(0.5, fixed=TRUE)"
EXACT = "edges + nodematch('team')"

R_STEPS = """
suppressMessages(library(ergm)); setwd("%(folder)s")
edges <- read.csv("edges.csv"); nodes <- read.csv("nodes.csv")
cpu <- function(step) {
    batch <- function(times) sum(system.time(for (i in seq_len(times)) step())[1:2]) / times
    first <- batch(1)
    if (first > 1) first else min(replicate(3, batch(ceiling(0.1 / max(first, 0.001)))))
}
build <- function() net <<- network(edges, vertices = nodes, directed = TRUE)
seconds <- list(tables = cpu(build))
saveRDS(net, "net.rds")
seconds$rds <- cpu(function() readRDS("net.rds"))
seconds$statistics <- cpu(function() values <<- summary(net ~ %(formula)s))
if (network.size(net) <= %(most)d) {
    mple <- function(net) suppressMessages(ergm(net ~ %(formula)s, estimate = "MPLE"))
    seconds$exact <- cpu(function() fit <<- suppressMessages(ergm(net ~ %(exact)s)))
    seconds$mple <- cpu(function() pseudo <<- mple(net))
    seconds$rds_mple <- cpu(function() mple(readRDS("net.rds")))
    seconds$save <- cpu(function() saveRDS(fit, "fit.rds"))
    seconds$load <- cpu(function() readRDS("fit.rds"))
    if (network.size(net) < 1000) {
        seconds$predict_exact <- cpu(function() predict(fit))
        seconds$predict_mple <- cpu(function() predict(pseudo))
    }
}
cat(jsonlite::toJSON(c(seconds, list(values = values)), auto_unbox = TRUE, digits = 10))
"""


def tables(n: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """About five ties a node, text ids and two attributes."""
    rng = np.random.default_rng(n)
    ids = np.array([f"person {k}" for k in range(n)], dtype=object)
    pairs = rng.permutation(np.unique(rng.integers(n, size=(5 * n, 2)), axis=0))
    edges = pd.DataFrame(ids[pairs[pairs[:, 0] != pairs[:, 1]]], columns=["source", "target"])
    nodes = {"id": ids, "age": rng.integers(18, 90, n), "team": rng.choice(list("abcd"), n)}
    return edges, pd.DataFrame(nodes)


def with_networkx(edges: pd.DataFrame, nodes: pd.DataFrame) -> nx.Graph:
    graph = nx.from_pandas_edgelist(edges, create_using=nx.DiGraph)
    graph.add_nodes_from(nodes.set_index("id").to_dict("index").items())
    return graph


def best(step: Callable[[], Any]) -> Measurement:
    """The least of three means, each over a tenth of a second. A slow step runs once."""
    first = measure(step).seconds
    if first > 1:
        return Measurement(first)
    times = math.ceil(0.1 / max(first, 0.001))

    def batch() -> None:
        for _ in range(times):
            step()

    return Measurement(measure(batch, 3).seconds / times)


def our_steps(
    edges: pd.DataFrame, nodes: pd.DataFrame, graph: nx.Graph, folder: Path
) -> dict[str, Callable[[], Any]]:
    net = nf.Network.from_edges(edges, nodes, directed=True)
    fit, path, rds = nf.ergm(EXACT, net).fit(), folder / "fit.nf", folder / "net.rds"
    steps = {
        "tables": lambda: nf.Network.from_edges(edges, nodes, directed=True),
        "statistics": lambda: nf.statistics(FORMULA, net),
        "networkx_statistics": lambda: nf.statistics(FORMULA, graph),
        "exact": lambda: nf.ergm(EXACT, net).fit(),
        "networkx_exact": lambda: nf.ergm(EXACT, graph).fit(),
        "mple": lambda: nf.ergm(FORMULA, net).fit("mple"),
        "table": lambda: nf.table([fit] * 3).to_latex(),
        "save": lambda: fit.save(path),
        "load": lambda: nf.load(path),
        "rebuild": lambda: nf.load(path).model,
    }
    if rds.exists():
        steps["rds"] = lambda: nf.read_network(rds)
    if len(graph) <= MOST_FOR_ALL_PAIRS:
        steps["networkx_mple"] = lambda: nf.ergm(FORMULA, graph).fit("mple")
        steps |= {"predict_exact": fit.predict, "predict_mple": steps["mple"]().predict}
        if rds.exists():
            steps["rds_mple"] = lambda: nf.ergm(FORMULA, nf.read_network(rds)).fit("mple")
    return steps


def ergmx_steps(graph: nx.Graph, folder: Path) -> dict[str, Callable[[], Any]]:
    if len(graph) > MOST_FOR_PEERS or not has_module("ergmx"):
        return {}
    import ergmx
    import igraph

    own = igraph.Graph.from_networkx(graph)
    fit, path = ergmx.ergm(own, EXACT), folder / "fit.pickle"
    steps = {
        "statistics": lambda: ergmx.summary_stats(own, FORMULA),
        "networkx_statistics": lambda: ergmx.summary_stats(graph, FORMULA),
        "exact": lambda: ergmx.ergm(own, EXACT),
        "networkx_exact": lambda: ergmx.ergm(graph, EXACT),
        "table": lambda: ergmx.table([fit] * 3).to_latex(),
        "save": lambda: fit.save(path),
        "load": lambda: ergmx.load_fit(path),
    }
    if len(graph) <= MOST_FOR_ALL_PAIRS:
        steps["mple"] = lambda: ergmx.ergm(own, FORMULA, estimate="MPLE")
        steps["networkx_mple"] = lambda: ergmx.ergm(graph, FORMULA, estimate="MPLE")
        steps |= {"predict_exact": fit.predict, "predict_mple": steps["mple"]().predict}
    return steps


LABELS = {
    "tables": "network from two tables",
    "rds": "network from an .rds file",
    "statistics": "five statistics",
    "networkx_statistics": "statistics of a networkx graph",
    "exact": "exact fit",
    "networkx_exact": "exact fit of a networkx graph",
    "mple": "MPLE",
    "networkx_mple": "MPLE of a networkx graph",
    "rds_mple": "MPLE of an .rds file",
    "predict_exact": "predict all pairs, exact fit",
    "predict_mple": "predict all pairs, MPLE",
    "table": "LaTeX table of three fits",
    "save": "save a fit",
    "load": "load it",
    "rebuild": "load it and rebuild its model",
}


def compare(n: int, folder: Path) -> None:
    edges, nodes = tables(n)
    graph, in_r = with_networkx(edges, nodes), SKIPPED
    if n <= MOST_FOR_PEERS:
        edges.to_csv(folder / "edges.csv", index=False)
        nodes.to_csv(folder / "nodes.csv", index=False)
        models = {"formula": FORMULA, "exact": EXACT, "most": MOST_FOR_ALL_PAIRS}
        code = R_STEPS % {"folder": folder.as_posix(), **models}
        in_r = run_r(code, needs=["ergm", "jsonlite"])
    cases: dict[str, dict[str, Measurement]] = {}
    for name, steps in {
        "netformula": our_steps(edges, nodes, graph, folder),
        "ergmx": ergmx_steps(graph, folder),
        "networkx": {"tables": lambda: with_networkx(edges, nodes)},
    }.items():
        for step, call in steps.items():
            cases.setdefault(LABELS[step], {})[name] = best(call)
    if in_r.status == "ok":
        np.testing.assert_allclose(nf.statistics(FORMULA, graph), in_r.value.pop("values"))
        for step, seconds in in_r.value.items():
            cases[LABELS[step]]["R"] = Measurement(seconds)
    print_ratios(
        f"{n:,} nodes and {len(edges):,} ties", {k: cases[k] for k in LABELS.values() if k in cases}
    )


def main() -> None:
    nf.ergm(FORMULA, with_networkx(*tables(100))).fit("mple")  # Loads the compiled code.
    for n in map(int, SIZES.split(",")):
        with tempfile.TemporaryDirectory() as folder:
            compare(n, Path(folder))
