"""The networks that R's reference values were computed from."""

from functools import cache

import numpy as np
import pandas as pd

import netformula as nf
from tests.shared import REFERENCE, reference_json

TYPES = {"string": str, "logical": "boolean", "numeric": None}


@cache
def load_network(name):
    """A network of reference/ergm/networks, with its covariates and unobserved dyads."""
    folder = REFERENCE / "ergm" / "networks" / name
    meta = reference_json(folder / "meta.json")
    types = {column: TYPES[kind] for column, kind in meta["attribute_types"].items() if TYPES[kind]}

    def read(file, dtype=str):
        return pd.read_csv(folder / file, dtype=dtype, keep_default_na=False, na_values=[""])

    return nf.Network.from_edges(
        read("edges.csv"),
        read("nodes.csv", {"id": str, **types}),
        directed=meta["directed"],
        bipartite=meta["bipartite"],
        missing=read("missing.csv") if meta["n_missing"] else None,
        covariates={
            file.stem: np.loadtxt(file, delimiter=",")
            for file in sorted(folder.glob("covariates/*.csv"))
        },
    )
