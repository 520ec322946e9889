"""What surrounds a fit: building a network, its statistics, tables, saving and loading."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.harness import SKIPPED, Measurement, has_module, measure, print_ratios, run_r

SIZES = (200, 10_000, 100_000)
# R takes minutes to build a larger network, and ergmx to fit one.
MOST_FOR_R, MOST_FOR_ERGMX = 10_000, 10_000
FORMULA = "edges + mutual + nodematch('team') + nodecov('age') + gwesp(0.5, fixed=TRUE)"
EXACT = "edges + nodematch('team')"

R_STEPS = """
suppressMessages(library(ergm)); setwd("%(folder)s")
edges <- read.csv("edges.csv"); nodes <- read.csv("nodes.csv")
cpu <- function(step) {
    times <- 1
    repeat {
        taken <- sum(system.time(for (i in seq_len(times)) step())[1:2])
        if (taken > 0.2) return(taken / times)
        times <- times * 4
    }
}
build <- function() net <<- network(edges, vertices = nodes, directed = TRUE)
seconds <- list(tables = cpu(build))
saveRDS(net, "net.rds")
seconds$rds <- cpu(function() readRDS("net.rds"))
invisible(summary(net ~ edges))
seconds$statistics <- cpu(function() values <<- summary(net ~ %(formula)s))
if (network.size(net) < 1000) {
    fit <- suppressMessages(ergm(net ~ %(exact)s))
    seconds$save <- cpu(function() saveRDS(fit, "fit.rds"))
    seconds$load <- cpu(function() readRDS("fit.rds"))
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
    """A quick step is repeated."""
    runs = [measure(step)._replace(value=None)]
    while len(runs) < 3 and runs[-1].seconds < 0.5:
        runs.append(measure(step)._replace(value=None))
    return min(runs)


def our_steps(
    edges: pd.DataFrame, nodes: pd.DataFrame, graph: nx.Graph, folder: Path
) -> dict[str, Callable[[], Any]]:
    net = nf.Network.from_edges(edges, nodes, directed=True)
    nf.statistics(FORMULA, net)  # Compiles.
    fit, path = nf.ergm(EXACT, net).fit(), folder / "fit.nf"
    steps = {
        "tables": lambda: nf.Network.from_edges(edges, nodes, directed=True),
        "rds": lambda: nf.read_network(folder / "net.rds"),
        "statistics": lambda: nf.statistics(FORMULA, net),
        "networkx": lambda: nf.statistics(FORMULA, graph),
        "table": lambda: nf.table([fit] * 3).to_latex(),
        "save": lambda: fit.save(path),
        "load": lambda: nf.load(path),
        "rebuild": lambda: nf.load(path).model,
    }
    if not (folder / "net.rds").exists():
        del steps["rds"]
    return steps


def ergmx_steps(graph: nx.Graph, folder: Path) -> dict[str, Callable[[], Any]]:
    if len(graph) > MOST_FOR_ERGMX or not has_module("ergmx"):
        return {}
    import ergmx
    import igraph

    own = igraph.Graph.from_networkx(graph)
    steps = {
        "statistics": lambda: ergmx.summary_stats(own, FORMULA),
        "networkx": lambda: ergmx.summary_stats(graph, FORMULA),
    }
    if len(graph) > 1000:
        return steps
    fit, path = ergmx.ergm(own, EXACT), folder / "fit.pickle"
    return steps | {
        "table": lambda: ergmx.table([fit] * 3).to_latex(),
        "save": lambda: fit.save(path),
        "load": lambda: ergmx.load_fit(path),
    }


LABELS = {
    "tables": "network from two tables",
    "rds": "network from an .rds file",
    "statistics": "five statistics",
    "networkx": "the same of a networkx graph",
    "table": "LaTeX table of three fits",
    "save": "save a fit",
    "load": "load it",
    "rebuild": "load it and rebuild its model",
}


def compare(n: int, folder: Path) -> None:
    edges, nodes = tables(n)
    graph, in_r = with_networkx(edges, nodes), SKIPPED
    if n <= MOST_FOR_R:
        edges.to_csv(folder / "edges.csv", index=False)
        nodes.to_csv(folder / "nodes.csv", index=False)
        code = R_STEPS % {"folder": folder.as_posix(), "formula": FORMULA, "exact": EXACT}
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
    print_ratios(f"{n:,} nodes and {len(edges):,} ties", cases)


def main() -> None:
    for n in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            compare(n, Path(folder))
