"""Agreement with remstats, remstimate, relevent and survival."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from tests.shared import REFERENCE, needs_reference, reference_json

pytestmark = needs_reference

PROCESSES = {"tie": "tie", "actor-rate": "sender", "actor-choice": "receiver"}
# There remstats holds the statistics fixed over a wait in which they change.
SPLIT_WAITS = {"example-exact", "example-rate", "undirected-exact", "classroom-window"}


@cache
def history(name, weighted, ranks, end=None):
    folder = REFERENCE / "events" / "histories" / name
    table = pd.read_csv(folder / "events.csv")
    if ranks:
        table["time"] = table["time"].rank(method="dense")
    changing, dyads = folder / "actors_over_time.csv", folder / "dyads.csv"
    return nf.Events(
        table,
        actors=pd.read_csv(changing if changing.exists() else folder / "actors.csv"),
        covariates={"dist": pd.read_csv(dyads)} if dyads.exists() else None,
        directed=json.loads((folder / "meta.json").read_text())["directed"],
        weight="weight" if weighted else None,
        type="type" if "type" in table else None,
        start=0,
        end=end,
    )


def model_of(case, formula, **options):
    ordinal = case["timing"] == "ordinal"
    events = history(case["history"], case["weighted"], ordinal, case.get("observation_end"))
    memory = "half_life" if case["memory"] == "decay" else "window"
    options = {"timing": case["timing"], memory: case["memory_value"]} | options
    return nf.rem(formula, events, process=PROCESSES[case["model"]], **options)


@pytest.mark.slow
def test_statistics():
    for case in reference_json("events/statistics.json"):
        # remstats measures decay from the previous event under either timing.
        table = model_of(case, case["effect"], timing="exact").statistics(case["event_index"])
        expected = {i if j is None else (i, j): value for i, j, value in case["values"]}
        assert table.iloc[:, -1].to_dict() == pytest.approx(expected, abs=1e-9), case["id"]


@pytest.mark.parametrize(
    "case",
    [case for case in reference_json("events/fits.json") if case["id"] not in SPLIT_WAITS],
    ids=lambda case: case["id"],
)
@pytest.mark.slow
def test_fits(case):
    fit = model_of(case, case["formula"], skip=case["first"] - 1).fit()
    assert np.abs((fit.params - case["coef"]) / case["se"]).max() < 1e-4
    np.testing.assert_allclose(fit.bse, case["se"], rtol=1e-4)
    assert fit.llf == pytest.approx(case["loglik"], abs=1e-5)
    assert fit.nobs == case["n_events_used"]
    if case["model"] == "tie":
        assert list(fit.params.index) == case["names"]


def test_relevents_names_give_relevents_fit():
    (case,) = (case for case in reference_json("events/fits.json") if case["id"] == "wtc-full")
    formula = (
        "NTDegRec + RRecSnd + RSndSnd + CovSnd('icr') + CovRec('icr') + PSAB-BA + PSAB-BY + "
        "`PSAB-AY`"
    )
    fit = model_of(case, formula).fit()
    np.testing.assert_allclose(fit.params, case["relevent"]["coef"], atol=1e-5)
