"""Krackhardt's managers: errors of perception, and what they do to a model."""

import pandas as pd

import netformula as nf
from benchmarks.harness import REFERENCE, measure

FORMULA = "edges + dsp(1)"


def main() -> None:
    path = REFERENCE / "choice" / "css" / "friendship.csv"
    if not path.exists():
        print(f"Skipped: {path.name} is absent.")
        return
    css = nf.CognitiveStructure(pd.read_csv(path)).symmetrize()
    print(css.accuracy().round(3).to_string())
    model = nf.ergm(FORMULA, css.aggregate())
    model.fit(seed=0)  # Compiles.
    timed = measure(lambda: css.fit(FORMULA, seed=1))
    print(f"{timed.value}\n{timed.seconds:.1f} CPU seconds")
    print(nf.robust(model, **css.tolerances(model)).fit(seed=1).summary())
