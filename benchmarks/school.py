"""Draw the bundled school: ``python -m benchmarks.school`` writes its two files again."""

import numpy as np
import pandas as pd

import netformula as nf
from benchmarks.harness import ROOT


def draw_school(seed: int) -> nf.Network:
    rng = np.random.default_rng(seed)
    nodes = pd.DataFrame(
        {
            "id": range(1, 90),
            "grade": np.sort(7 + np.arange(89) % 6),
            "sex": np.resize(["F", "M"], 89),
            "respondent": rng.permutation(89) < 70,
        }
    )
    empty = nf.Network.from_adjacency(np.zeros((89, 89)), nodes, directed=True)
    formula, constraints, params = nf.datasets.school_model()
    return nf.ergm(formula, empty, constraints).simulate(params, seed=seed, burn_in=10**7)[0]


if __name__ == "__main__":
    school, folder = draw_school(seed=1), ROOT / "netformula" / "datasets" / "files"
    school.edges.to_csv(folder / "school_edges.csv", index=False)
    school.nodes.to_csv(folder / "school_nodes.csv", index=False)
