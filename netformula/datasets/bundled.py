"""Read the tables that ship with the package."""

from importlib.resources import files

import pandas as pd

from netformula.data.network import Network


def bundled_table(name: str) -> pd.DataFrame:
    with (files("netformula.datasets") / "files" / f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)


def bundled_network(edges: str, nodes: str, directed: bool) -> Network:
    return Network.from_edges(bundled_table(edges), bundled_table(nodes), directed=directed)
