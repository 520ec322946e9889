"""What a user meets: fits that ignore the rows' order, named faults, predictions and limits."""

import pickle

import numpy as np
import pandas as pd
import pytest

import netformula as nf

from .histories import random_events, random_table
from .test_likelihood import FORMS

FORMULA = "inertia + otp + psABBA + rrankSend + recencyContinue"


@pytest.mark.parametrize("options", FORMS, ids=str)
def test_the_order_of_the_rows_does_not_matter(options):
    table = random_table(1, n=6, count=100)
    one, other = (
        nf.rem(FORMULA, nf.Events(rows, weight="weight"), **options).fit(seed=1)
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    np.testing.assert_allclose([one.params, one.bse], [other.params, other.bse], rtol=1e-8)


@pytest.mark.parametrize("options", [{}, {"controls": 6}, {"timing": "exact"}], ids=str)
@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (
            "indegreeSender + outdegreeSender + totaldegreeSender",
            "totaldegreeSender is determined by indegreeSender.*outdegreeSender",
        ),
        ("inertia + send('one')", "send_one (does not vary|is determined by baseline)"),
        ("inertia + send('idle')", r"separation.*send_idle \(to -inf\)"),
    ],
)
def test_terms_without_an_estimate_are_named(formula, message, options):
    actors = pd.DataFrame({"id": range(6), "one": 0.1, "idle": np.arange(6) == 5})
    with pytest.raises(nf.EstimationError, match=message):
        nf.rem(formula, random_events(2, actors=actors), **options).fit(seed=1)


def test_a_separation_that_sampling_may_have_caused_says_so():
    table = pd.DataFrame({"time": range(20), "sender": 0, "receiver": 1})
    with pytest.raises(nf.EstimationError, match=r"separation.*Raise controls="):
        nf.rem("inertia", nf.Events(table, actors=range(50)), controls=2).fit(seed=1)


def test_a_covariate_of_the_event_needs_an_interaction_or_exact_timing():
    events = random_events(3, tied=False)
    with pytest.raises(nf.EstimationError, match=r"event_type\.work does not vary"):
        nf.rem("inertia + event('type')", events).fit()
    fit = nf.rem("inertia * event('type')", events, timing="exact").fit()
    assert list(fit.params.index)[-2:] == ["event_type.work", "inertia:event_type.work"]


def test_a_covariate_times_1e9_changes_only_its_own_coefficient():
    plain, scaled = (
        nf.rem(f"inertia + I(send('x') * {factor})", random_events(4), timing="exact").fit()
        for factor in (1, 1e9)
    )
    np.testing.assert_allclose(plain.params, scaled.params * [1, 1, 1e9], rtol=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timing": "interval"}, "timing"),
        ({"controls": 0}, "controls"),
        ({"skip": 1000}, "No event is left"),
        ({"half_life": "7d"}, "time_unit"),
        ({"half_life": -1}, "half_life"),
        ({"window": (5, 2)}, "from < to"),
        ({"risk_set": "observed"}, "risk_set"),
        ({"offset": 1}, "the formula has none"),
        ({"process": "sender"}, "depends on the receiver"),
    ],
)
def test_an_option_that_cannot_work_is_refused(options, message):
    with pytest.raises(nf.NetformulaError, match=message):
        nf.rem("inertia", random_events(5), **options)


def test_a_memory_that_no_term_uses_is_noted():
    fit = nf.rem("psABBA", random_events(5), half_life=2).fit()
    assert "No term of this formula uses the model's half_life" in str(fit.summary())


def test_an_offset_at_its_estimate_leaves_the_rest_as_it_was():
    events = random_events(6)
    free = nf.rem("inertia + otp", events, timing="exact").fit()
    held = nf.rem("inertia + offset(otp)", events, timing="exact", offset=free.params["otp"]).fit()
    np.testing.assert_allclose([*held.params, held.llf], [*free.params, free.llf], rtol=1e-7)
    assert held.df_model == 2


@pytest.mark.parametrize("process", ["tie", "sender", "receiver"])
def test_predictions_of_the_events_multiply_to_the_likelihood(process):
    events = random_events(7, count=25)
    formula = "outdegreeSender + send('x')" if process == "sender" else "inertia + otp"
    fit = nf.rem(formula, events, process=process, half_life=4).fit()
    total = 0.0
    for k, event in events.table.iterrows():
        table = fit.predict(k)
        own = (table.iloc[:, :-1] == event[table.columns[:-1]]).all(axis=1)
        total += np.log(table["probability"][own].item())
    assert total == pytest.approx(fit.llf)


@pytest.mark.parametrize("timing", ["ordinal", "exact"])
def test_the_next_event_is_predicted_as_if_it_were_in_the_table(timing):
    table, options = random_table(8, tied=False), {"timing": timing, "half_life": 3}
    fit = nf.rem(FORMULA, nf.Events(table[:-1]), **options).fit()
    weights = np.exp(nf.rem(FORMULA, nf.Events(table), **options).statistics(-1) @ fit.params)
    found = fit.predict(time=table["time"].iloc[-1])
    np.testing.assert_allclose(found["probability"], weights / weights.sum())
    if timing == "exact":
        np.testing.assert_allclose(found["rate"], weights)


def test_each_senders_next_receiver():
    found = nf.rem("inertia", random_events(9), process="receiver").fit().predict()
    np.testing.assert_allclose(found.groupby("sender")["probability"].sum(), np.ones(5))


@pytest.mark.parametrize("options", [{"process": "receiver"}, {"risk_set": "active"}], ids=str)
def test_predictions_for_some_senders(options):
    fit = nf.rem("inertia('std') + otp", random_events(9), **options).fit()
    expected = fit.predict().query("sender in [1, 3]").reset_index(drop=True)
    if "risk_set" in options:
        expected["probability"] /= expected["probability"].sum()
    pd.testing.assert_frame_equal(fit.predict(senders=["3", 1]), expected)
    with pytest.raises(nf.DataError, match="not among the senders: 7"):
        fit.predict(senders=7)


def test_a_fit_is_the_same_after_saving_or_pickling(tmp_path):
    table = random_table(10).assign(time=lambda t: pd.to_datetime(t["time"], unit="h", utc=True))
    actors = pd.DataFrame({"id": range(6), "entry": [None] * 5 + ["1970-01-01T09:00Z"]})
    pairs = table[["sender", "receiver"]].drop_duplicates()
    covariates = {"near": pairs[:5].assign(near=1.0), "far": np.arange(36.0).reshape(6, 6)}
    events = nf.Events(
        table, weight="weight", type="type", actors=actors, covariates=covariates, time_unit="h"
    )
    age = 3.0  # noqa: F841 (the formula reads it)
    formula = "inertia(type='chat', window=age) + tie('near', default=0) + tie('far')"
    fit = nf.rem(formula, events, timing="exact", controls=8).fit(seed=2)
    fit.save(tmp_path / "fit.nf")
    for other in (nf.load(tmp_path / "fit.nf"), pickle.loads(pickle.dumps(fit))):
        assert str(other.summary()) == str(fit.summary())
        pd.testing.assert_series_equal(other.model.fit(seed=other.seed).params, fit.params)
        pd.testing.assert_frame_equal(
            other.simulate(9, seed=1).table, fit.simulate(9, seed=1).table
        )


def test_sampled_likelihoods_are_labelled_and_not_compared_with_full_ones():
    events = random_events(11)
    small, large = (nf.rem(formula, events).fit() for formula in ("inertia", "inertia + otp"))
    sampled = nf.rem("inertia + otp", events, controls=4).fit(seed=1)
    assert nf.compare(small, large)["lr"].iloc[1] == pytest.approx(2 * (large.llf - small.llf))
    assert "sampled" in str(nf.table([large, sampled])).lower()
    with pytest.raises(nf.NetformulaError):
        nf.compare(small, sampled)


def test_what_is_too_large_is_refused_with_the_way_out():
    table = random_table(12, n=400, count=20_000)
    many = nf.Events(table[:50], actors=range(50_000))
    with pytest.raises(
        nf.DataError, match=r"2,499,950,000 pairs would need about .* GB.*controls="
    ):
        nf.rem("inertia", many)
    with pytest.raises(nf.DataError, match=r"Decay.*controls="):
        nf.rem("log1p(inertia)", nf.Events(table), half_life=10)
    with pytest.raises(nf.NetformulaError, match="10 million events"):
        nf.rem("inertia", nf.Events(table[:2])).simulate([1.0], 10**8)
    sampled = nf.rem("inertia", many, controls=5)
    with pytest.raises(nf.DataError, match="observed_statistics"):
        sampled.statistics(0)
    with pytest.raises(nf.DataError, match="alternatives"):
        sampled.simulate([1.0], 10)
    with pytest.raises(nf.DataError, match="fewer controls"):
        nf.rem("inertia", many, controls=10**9)


@pytest.mark.parametrize(
    ("term", "options", "cluster", "tested"),
    [
        ("inertia", {}, None, True),
        ("inertia", {"half_life": 5}, None, False),
        ("inertia", {"window": 20}, None, False),
        ("inertia('prop')", {}, None, False),
        ("inertia", {}, "sender", False),
    ],
)
def test_a_ratio_test_needs_the_same_statistics_and_no_clusters(term, options, cluster, tested):
    table = random_table(3, n=8, count=150)
    table.loc[1::3, ["sender", "receiver"]] = table.loc[::3, ["receiver", "sender"]].to_numpy()
    events = nf.Events(table.assign(time=range(150)))
    small = nf.rem("inertia", events).fit(cluster=cluster)
    large = nf.rem(f"{term} + psABBA", events, **options).fit(cluster=cluster)
    assert large.llf > small.llf
    assert nf.compare(small, large)["pvalue"].notna().any() == tested
