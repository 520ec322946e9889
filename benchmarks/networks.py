"""Building a checked network from tables, beside networkx's unchecked graph; and saving it."""

import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.harness import measure, print_ratios


def tables(n: int, text: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """About five ties a node, and two attributes."""
    rng = np.random.default_rng(n)
    ids = np.array([f"person {k}" for k in range(n)], dtype=object) if text else np.arange(n)
    pairs = rng.permutation(np.unique(rng.integers(n, size=(5 * n, 2)), axis=0))
    edges = pd.DataFrame(ids[pairs[pairs[:, 0] != pairs[:, 1]]], columns=["source", "target"])
    nodes = {"id": ids, "age": rng.integers(18, 90, n), "team": rng.choice(list("abcd"), n)}
    return edges, pd.DataFrame(nodes)


def with_networkx(edges: pd.DataFrame, nodes: pd.DataFrame) -> nx.Graph:
    graph = nx.from_pandas_edgelist(edges, create_using=nx.DiGraph)
    graph.add_nodes_from(nodes.set_index("id").to_dict("index").items())
    return graph


def main() -> None:
    cases = {}
    for n in (10_000, 100_000):
        for text in (False, True):
            data = tables(n, text)
            cases[f"{n:,} nodes, {'text' if text else 'integer'} ids"] = {
                "netformula": measure(partial(nf.Network.from_edges, *data, directed=True), 3),
                "networkx": measure(partial(with_networkx, *data), 3)._replace(value=None),
            }
    print_ratios("From an edge table and a node table", cases)

    fit = nf.ergm("edges + nodematch('team')", nf.Network.from_edges(*data, directed=True)).fit()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "fit.nf"
        steps = {
            "save": lambda: fit.save(path),
            "load": lambda: nf.load(path),
            "load and rebuild the model": lambda: nf.load(path).model,
        }
        cases = {name: {"netformula": measure(step, 3)} for name, step in steps.items()}
        print_ratios(f"A fit of the last network, {path.stat().st_size / 1e6:.1f} MB", cases)
