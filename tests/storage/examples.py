"""A fit of every kind that can be saved, and the files that later releases must go on opening.

``python -m tests.storage.examples`` writes the files that are lacking. It never replaces one.
"""

import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.storage.archive import FORMAT, MANIFEST

FOLDER = Path(__file__).parent
FILES = sorted(FOLDER.glob("format_*/*.nf"))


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


def ergm_fit(formula, net=None, method="auto", **options):
    model = nf.ergm(formula, net or nf.datasets.sampson(), **options)
    return model.fit(method, seed=1, precision=0.1)


def event_model(formula="inertia + reciprocity + same('team')", **options):
    rng = np.random.default_rng(0)
    senders = rng.integers(6, size=150)
    table = {"sender": senders, "receiver": (senders + rng.choice([1, 1, 2, 3, 5], 150)) % 6}
    times = pd.Timestamp("2020-03-01") + pd.to_timedelta(rng.integers(1, 90, 150).cumsum(), "min")
    actors = pd.DataFrame({"id": range(6), "team": list("aabbbc")})
    events = nf.Events(pd.DataFrame(table).assign(time=times), actors=actors, time_unit="h")
    return nf.rem(formula, events, **options)


def many_fits():
    return nf.fit_many([nf.ergm("edges", wave) for wave in nf.datasets.sampson_waves()], seed=1)


def slice_fits():
    cube = np.random.default_rng(0).integers(2, size=(4, 4, 4)) * (1 - np.eye(4))
    return nf.CognitiveStructure.from_adjacency(cube, directed=True).fit("edges", "row", seed=1)


def density_study(design):
    return nf.sampling.study(nf.ergm("edges", nf.datasets.sampson()), design, 3, seed=1)


def robust_report(model, **options):
    return nf.robust(model, tolerance=0.02).fit(seed=1, breakdown=False, **options)


QUICK = {
    "exact_ergm": exact_ergm,
    "imputed": lambda: nf.pool([exact_ergm(0), exact_ergm(1)]),
    "choice": lambda: nf.choice("chosen ~ x + C(brand)", choice_table(), context=None).fit(),
    "choices_over_draws": choices_over_draws,
}
MAKERS = QUICK | {
    "monte_carlo_ergm": lambda: ergm_fit("edges + mutual"),
    "pseudo_likelihood": lambda: ergm_fit("edges + mutual", method="mple"),
    "curved": lambda: ergm_fit("edges + gwesp(0.3, fixed=FALSE)", nf.datasets.karate()),
    "constrained": lambda: ergm_fit("mutual + offset(ttriple)", constraints="edges", offset=0.01),
    "two_mode": lambda: ergm_fit("edges + b1star(2)", nf.datasets.davis()),
    "partly_observed": lambda: ergm_fit(
        "edges + mutual", nf.datasets.sampson().with_nonrespondents("Basil")
    ),
    "misreported": lambda: ergm_fit("edges + mutual", misreport=(0.01, 0.05)),
    "targets": lambda: ergm_fit("edges + mutual", target_stats=[60, 12]),
    "pooled": lambda: ergm_fit("edges + mutual", nf.datasets.sampson_waves()),
    "temporal": lambda: nf.tergm(
        "Form(~edges + mutual) + Persist(~edges)", nf.datasets.sampson_waves()
    ).fit(seed=1, precision=0.1),
    "many_fits": many_fits,
    "meta_analysis": lambda: many_fits().meta_analysis(),
    "slice_fits": slice_fits,
    "egocentric_study": lambda: density_study(nf.sampling.Egocentric(9)),
    "link_tracing_study": lambda: density_study(nf.sampling.LinkTracing(2, waves=None)),
    "misreport_grid": lambda: nf.sampling.misreport_grid(exact_ergm().model, 0, [0, 0.1], seed=1),
    "events": lambda: event_model(half_life="1d").fit(),
    "timed_events": lambda: event_model(timing="exact", window="12h").fit(),
    "sampled_events": lambda: event_model(controls=5).fit(seed=1),
    "receivers_in_context": lambda: event_model(
        "inertia + reciprocity", process="receiver", context="linear"
    ).fit(),
    "linear_context": lambda: nf.choice("chosen ~ x + y", choice_table(), context="linear").fit(),
    "decomposed": lambda: nf.choice("chosen ~ x + y", choice_table(), context="decomposed").fit(1),
    "robust_ergm": lambda: robust_report(example("monte_carlo_ergm").model, precision=0.1),
    "robust_events": lambda: robust_report(event_model(half_life="1d")),
    "robust_choice": lambda: robust_report(example("choice").model),
}
KINDS = [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in MAKERS]


@cache
def example(name):
    return MAKERS[name]()


def fit_in(result):
    """The result if it is one fit, or else the last of those that it holds."""
    result = getattr(result, "complete", result)
    return result if isinstance(result, nf.Results) else list(result.fits.values())[-1]


def numbers(result):
    """What a paper would quote."""
    fit = fit_in(result)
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
