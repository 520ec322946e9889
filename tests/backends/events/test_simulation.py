"""Simulated histories follow the model, and fits recover the process that made a history."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from tests.shared import assert_rate

from .histories import random_events, random_table
from .processes import COUNTS, RECENCY, draw, errors
from .test_likelihood import coming_and_going, given_pairs

RUNS = 200
PROCESSES = {
    "window": (COUNTS, {"window": 40}),
    "decay": (COUNTS, {"half_life": 5}),
    "recency": (RECENCY, {}),
}


@cache
def histories(process):
    effects, memory = PROCESSES[process]
    return [draw(seed, effects, -5.0, **memory) for seed in range(RUNS)]


def assert_covered(z):
    for name in z:
        assert_rate((z[name].abs() < 1.96).sum(), len(z), 0.95)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("process", "options"),
    [
        ("window", {}),
        ("window", {"controls": 5}),
        ("window", {"timing": "exact"}),
        ("window", {"timing": "exact", "controls": 5}),
        ("window", {"process": "receiver"}),
        ("decay", {}),
        ("recency", {}),
    ],
    ids=str,
)
def test_intervals_cover_an_independent_process(process, options):
    effects, memory = PROCESSES[process]
    assert_covered(errors(histories(process), effects, -5.0, **memory, **options))


@pytest.mark.slow
def test_drift_is_found_in_5_percent_of_steady_processes():
    fits = (nf.rem(" + ".join(COUNTS), events, window=40).fit() for events in histories("window"))
    assert_covered(pd.DataFrame([fit.gof().trends["z"] for fit in fits]))


@pytest.mark.slow
def test_intervals_cover_the_models_own_simulations():
    effects = {"log1p(outdegreeSender)": 0.3, "send('x')": 0.5}
    options = {"process": "sender", "timing": "exact", "window": 10}
    model = nf.rem(" + ".join(effects), random_events(0, weight=None), **options)
    drawn = (model.simulate([-2, *effects.values()], 100, seed) for seed in range(RUNS))
    assert_covered(errors(drawn, effects, -2, **options))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("effects", "kind", "options"),
    [
        ({"log1p(inertia)": 0.5, "log1p(otp)": -0.4, "psABBA": 1.5}, {}, {"half_life": 6}),
        ({"inertia('std')": 0.2, "rrankSend": 0.7}, {}, {"window": 9, "timing": "exact"}),
        ({"log1p(reciprocity)": 0.5, "psABAB": 1}, {}, {"half_life": 3, "timing": "exact"}),
        ({"log1p(inertia)": 0.5, "receive('x')": -1}, {}, {"process": "receiver", "window": 20}),
        ({"log1p(inertia)": 0.6, "log1p(sp)": -0.5}, {"directed": False}, {"window": 8}),
        ({"log1p(activity)": 0.5, "log1p(four_cycle)": -0.3}, {"two_mode": True}, {"window": 9}),
    ],
    ids=str,
)
def test_a_long_simulation_gives_its_coefficients_back(effects, kind, options):
    model = nf.rem(" + ".join(effects), random_events(1, n=7, **kind), **options)
    truth = [-4, *effects.values()][-len(model.exog_names) :]
    z = errors([model.simulate(truth, 3000, seed=1)], effects, -4, **options)
    assert (z.abs() < 3.5).all(axis=None)


def test_a_seed_fixes_the_history_and_the_rest_is_copied():
    events = random_events(2)
    fit = nf.rem("inertia + otp", events, process="receiver", half_life=5).fit()
    one, again, other = (fit.simulate(seed=seed).table for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(one, again)
    assert not one["receiver"].equals(other["receiver"])
    kept = ["time", "sender", "weight", "type"]
    pd.testing.assert_frame_equal(one[kept], events.table[kept])


@pytest.mark.parametrize("timing", ["ordinal", "exact"])
def test_simulated_events_stay_within_the_risk_set(timing):
    events = coming_and_going()[0]
    pairs = given_pairs(events)
    model = nf.rem("inertia", events, timing=timing, risk_set=pairs)
    table = model.simulate([-3, 0.1][timing != "exact" :], 60, seed=1).table.merge(pairs)
    assert len(table) == 60 and table["time"].between(table["entry"], table["exit"]).all()


def test_simulated_times_are_datetimes_if_the_observed_are():
    table = random_table(3).assign(time=lambda t: pd.to_datetime(t["time"], unit="D"))
    fit = nf.rem("1", nf.Events(table, time_unit="d"), timing="exact").fit()
    waits = fit.simulate(200, seed=1).table["time"].diff() / pd.Timedelta(days=1)
    assert waits.mean() * 20 * np.exp(fit.params["baseline"]) == pytest.approx(1, abs=3.5 / 14)


def test_a_process_that_explodes_or_a_missing_coefficient_is_named():
    model = nf.rem("inertia", random_events(4), timing="exact")
    with pytest.raises(nf.NetformulaError, match=r"explodes.*log1p"):
        model.simulate({"baseline": -3, "inertia": 2}, 500, seed=1)
    with pytest.raises(nf.NetformulaError, match="baseline, inertia"):
        model.simulate({"inertia": 2}, 5)


def test_the_bundled_messages_have_their_stated_coefficients():
    formula = "log1p(inertia) + log1p(reciprocity) + log1p(otp) + psABBA + same('team') + "
    events = nf.datasets.office_messages()
    fit = nf.rem(formula + "send('manager')", events, "exact", half_life="7d", controls=30).fit(1)
    assert (np.abs(fit.params - [-8, 0.7, 0.4, 0.1, 3, 1, 0.5]) < 3.5 * fit.bse).all()
