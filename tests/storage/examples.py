"""A fit of every kind that can be saved, and the files that later releases must go on opening.

``python -m tests.storage.examples`` writes the files that are lacking. It never replaces one.
"""

import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import netformula as nf
from netformula.storage.archive import FORMAT, MANIFEST
from netformula.storage.registry import CLASSES

FOLDER = Path(__file__).parent


def choice_table(seed=0, sets=150):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(3 * sets, 2)).round(2), columns=["x", "y"])
    best = (table["x"] + rng.gumbel(size=3 * sets)).to_numpy().reshape(-1, 3).argmax(axis=1)
    chosen = np.eye(3, dtype=int)[best].ravel()
    return table.assign(choice_id=np.arange(3 * sets) // 3, chosen=chosen, brand=list("abc") * sets)


def exact_ergm(seed=0):
    team = np.random.default_rng(seed).integers(2, size=18)  # noqa: F841 (the formula reads it)
    monks = nf.datasets.sampson().with_nonrespondents("Basil")
    return nf.ergm("edges + nodematch('group') + nodematch(~team)", monks).fit()


def choices_over_draws():
    table = pd.concat([choice_table(seed).assign(draw=seed) for seed in (0, 1)])
    return nf.choice("chosen ~ x", table, draws="draw").fit()


MAKERS = {
    "exact_ergm": exact_ergm,
    "monte_carlo_ergm": lambda: nf.ergm("edges + mutual", nf.datasets.sampson()).fit(seed=1),
    "imputed": lambda: nf.pool([exact_ergm(0), exact_ergm(1)]),
    "choice": lambda: nf.choice("chosen ~ x + C(brand)", choice_table(), context=None).fit(),
    "choices_over_draws": choices_over_draws,
    "decomposed": lambda: nf.choice("chosen ~ x + y", choice_table(), context="decomposed").fit(1),
}


@cache
def example(name):
    return MAKERS[name]()


def numbers(fit):
    """What a paper would quote."""
    values = [*fit.params, *fit.bse, fit.llf, fit.nobs, fit.df_model]
    return {"names": list(fit.params.index), "values": [repr(float(value)) for value in values]}


def manifest(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(MANIFEST))


if __name__ == "__main__":
    folder = FOLDER / f"format_{FORMAT}"
    folder.mkdir(exist_ok=True)
    for name in MAKERS:
        if not (path := folder / f"{name}.nf").exists():
            example(name).save(path)
            path.with_suffix(".json").write_text(json.dumps(numbers(example(name))) + "\n")
    held = {entry["class"] for path in folder.glob("*.nf") for entry in manifest(path)["objects"]}
    if lacking := sorted(set(CLASSES) - held - {"results"}):
        raise SystemExit(f"Add to MAKERS a fit that holds: {', '.join(lacking)}")
