"""Every form of the likelihood against sums written out over all pairs."""

import itertools

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.events import likelihoods, limits

from .histories import (
    DIRECTED,
    Past,
    assert_same_evaluation,
    logit_from_table,
    random_events,
    random_table,
)
from .test_terms import KINDS, MEMORIES


def assert_equals_its_table(model, theta=None, seed=0):
    if theta is None:
        table = model.to_frame(seed)
        theta = np.random.default_rng(0).normal(0, 0.3, len(model.exog_names)) / (
            0.1 + table[model.exog_names].std().to_numpy()
        )
    expected = logit_from_table(model.to_frame(seed), model.exog_names, theta)
    assert_same_evaluation(model.likelihood(seed)(theta), expected)


@pytest.mark.parametrize("memory", MEMORIES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_each_term_changes_only_where_it_says(kind, memory):
    definitions, options = KINDS[kind]
    assert_equals_its_table(
        nf.rem(" + ".join(definitions), random_events(8, n=7, count=120, **options), **memory)
    )


@pytest.mark.parametrize(
    "formula",
    [
        "log1p(inertia) + outdegreeSender + indegreeReceiver + psABAY + psABXA + same('team')",
        "inertia(type='work') + psABBY(type='chat') + otp(window=5) + rrankSend(type='work')",
        "inertia:outdegreeSender + event('type'):reciprocity + send('x'):indegreeReceiver",
        "inertia('std')*otp(scaling='std') + send('x', scaling='std') + "
        "log1p(inertia(half_life=2))",
        "log1p(otp(half_life=3)) + sqrt(indegreeReceiver(half_life=0.1)) + "
        "log1p(reciprocity(half_life=2, window=6)) + I(inertia(half_life=1) * psABAY > 0.1)",
        "I(send('x') + 1e9) + I(receive('x') * 1e9) + inertia('std', half_life=0.2)",
    ],
)
def test_running_sums_on_a_table_large_enough_to_be_updated_in_place(formula):
    events = random_events(
        9,
        n=25,
        count=150,
        actors=pd.DataFrame({"id": range(25), "x": np.arange(25.0) % 7, "team": np.arange(25) % 3}),
    )
    assert_equals_its_table(nf.rem(formula, events))


@pytest.mark.parametrize("risk_set", ["full", "active"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_counts_within_a_transform_of_decay_are_carried_forward(kind, risk_set):
    definitions, options = KINDS[kind]
    formula = " + ".join(f"log1p({term} + inertia)" for term in definitions)
    events = random_events(8, n=7, count=80, **options)
    assert_equals_its_table(nf.rem(formula, events, half_life=2, window=9, risk_set=risk_set))


def test_weights_that_span_hundreds_of_orders_of_magnitude():
    table = random_table(10, n=25, count=300, tied=False)
    table.loc[50:120, ["sender", "receiver"]] = 0, 1
    table.loc[121:170, ["sender", "receiver"]] = 2, 0
    model = nf.rem("inertia + outdegreeSender + indegreeReceiver", nf.Events(table), window=60)
    theta = np.array([3.0, 2.0, 2.5])
    assert np.ptp(model.statistics(120) @ theta) > 400
    assert_equals_its_table(model, theta)


def coming_and_going(seed=11, n=12, **options):
    """Actors who enter, leave and return, and an attribute that changes."""
    table = random_table(seed, n, 150, two_mode=options.get("two_mode", False))
    spans = {0: [(20.25, np.inf)], 1: [(-np.inf, 50)], 2: [(10, 30), (70, 90.75)]}
    ids = np.union1d(table["sender"], table["receiver"])
    rows = [(i, 0, np.sin(i), *span) for i in ids for span in spans.get(i, [(np.nan, np.nan)])[:1]]
    rows += [(2, 40.0, 0.7, 70, 90.75), (3, table["time"][60], 2.0, np.nan, np.nan)]
    actors = pd.DataFrame(rows, columns=["id", "time", "x", "entry", "exit"]).replace(
        [np.inf, -np.inf], np.nan
    )

    def present(i, time):
        return any(a <= time <= b for a, b in spans.get(i, [(-np.inf, np.inf)]))

    table = table[
        [present(r.sender, r.time) and present(r.receiver, r.time) for r in table.itertuples()]
    ]
    events = nf.Events(
        table, actors=actors, weight="weight", type="type", start=0, end=125, **options
    )
    return events, present


def given_pairs(events):
    """The observed pairs, each at risk around its events, and others for a while."""
    table = events.table
    pairs = table.groupby(["sender", "receiver"])["time"].agg(entry="min", exit="max").reset_index()
    return pairs.assign(entry=pairs["entry"] - 3.1, exit=pairs["exit"] + np.arange(len(pairs)) % 5)


@pytest.mark.parametrize("controls", [None, 3])
@pytest.mark.parametrize("process", ["tie", "sender", "receiver"])
@pytest.mark.parametrize("risk", ["full", "active", "given"])
def test_risk_sets(risk, process, controls):
    events, present = coming_and_going()
    pairs = given_pairs(events)
    formula = (
        "outdegreeSender('std') + send('x')"
        if process == "sender"
        else "inertia('std') + receive('x')"
    )
    model = nf.rem(
        formula,
        events,
        process=process,
        controls=controls,
        risk_set=pairs if risk == "given" else risk,
    )
    spans = {(r.sender, r.receiver): (r.entry, r.exit) for r in pairs.itertuples()}
    table = model.to_frame(0)
    for k in range(0, events.n_events, 9):
        time, found = events.times[k], model.statistics(k)
        expected = [
            (i, j)
            for i, j in itertools.permutations(range(12), 2)
            if present(i, time)
            and present(j, time)
            and (risk == "full" or (i, j) in spans)
            and (risk != "given" or spans[i, j][0] <= time <= spans[i, j][1])
            and (process != "receiver" or i == events.senders[k])
        ]
        assert list(found.index) == (
            sorted({i for i, _ in expected}) if process == "sender" else expected
        )
        listed = table[table["choice_id"] == k].set_index(found.index.names)
        assert listed.index.is_unique and len(listed) == min(len(found), 4 if controls else np.inf)
        np.testing.assert_allclose(listed[found.columns], found.loc[listed.index], atol=1e-12)
    assert_equals_its_table(model)


@pytest.mark.parametrize("options", [{"directed": False}, {"two_mode": True}], ids=str)
def test_entries_and_exits_in_other_kinds_of_history(options):
    model = nf.rem("inertia + average('x')", coming_and_going(**options)[0])
    assert model.to_frame().groupby("choice_id").size().nunique() > 2
    assert_equals_its_table(model)


def poisson_rows(events, present, memory):
    """A row for each pair and each quarter unit of time, in which nothing changes."""
    actors, rows = list(events.actors.itertuples()), []
    counts = events.table.value_counts(["time", "sender", "receiver"]).to_dict()

    def x(i, time):
        return [row.x for row in actors if row.id == i and row.time <= time][-1]

    for time in np.arange(0.25, events.end + 0.01, 0.25):
        past = Past(events, time, **memory)
        during, then = ([x(i, t) for i in range(12)] for t in (time - 0.125, time))
        for i, j in itertools.permutations(range(12), 2):
            shared = [1, past.w[i, j], past.w[i].sum(), DIRECTED["psABBA"](past, i, j)]
            if present(i, time - 0.125) and present(j, time - 0.125):
                rows.append([time, i, j, 0, 0.25, *shared, during[j]])
            if (time, i, j) in counts:
                rows.append([time, i, j, counts[time, i, j], 0, *shared, then[j]])
    return np.array(rows, float)


TIMED = "inertia + outdegreeSender + psABBA + receive('x')"


@pytest.fixture(scope="module")
def timed():
    events, present = coming_and_going()
    model = nf.rem(TIMED, events, timing="exact", window=(0.75, 6.25))
    return model, poisson_rows(events, present, {"window": (0.75, 6.25)})


@pytest.mark.slow
def test_exact_timing_splits_the_waits_wherever_anything_changes(timed):
    model, rows = timed
    count, duration, x = rows[:, 3], rows[:, 4], rows[:, 5:]
    theta = np.array([-4.0, 0.3, -0.1, 0.8, 0.2])
    expected = duration * np.exp(x @ theta)
    by_hand = count @ x @ theta - expected.sum(), (count - expected) @ x, (x.T * expected) @ x
    assert_same_evaluation(model.likelihood()(theta), by_hand)
    assert model.fit().llnull == pytest.approx(
        count.sum() * (np.log(count.sum() / duration.sum()) - 1)
    )


def test_a_window_that_expires_between_events_equals_a_poisson_regression():
    import statsmodels.api as sm

    table = pd.DataFrame({"time": [1, 2, 10], "sender": "a", "receiver": "b"})
    fit = nf.rem("inertia", nf.Events(table, start=0), timing="exact", window=3).fit()
    # a -> b in (0, 1], (1, 2], (2, 4], (4, 5] and (5, 10]; then b -> a throughout.
    inertia, counts, lengths = [0, 1, 2, 1, 0, 0], [1, 1, 0, 0, 1, 0], [1, 1, 2, 1, 5, 10]
    poisson = sm.GLM(counts, sm.add_constant(inertia), sm.families.Poisson(), exposure=lengths).fit(
        tol=1e-12
    )
    np.testing.assert_allclose([fit.params, fit.bse], [poisson.params, poisson.bse], rtol=1e-6)


def sandwich(fit_information, scores):
    bread, centred = np.linalg.inv(fit_information), scores - scores.mean(axis=0)
    return bread @ centred.T @ centred @ bread * len(scores) / (len(scores) - 1)


@pytest.mark.slow
def test_clustered_errors_under_exact_timing(timed):
    model, rows = timed
    fit = model.fit(cluster="sender")
    count, x = rows[:, 3], rows[:, 5:]
    expected = rows[:, 4] * np.exp(x @ fit.params)
    scores = pd.DataFrame((count - expected)[:, None] * x).groupby(rows[:, 1]).sum().to_numpy()
    np.testing.assert_allclose(fit.cov_params(), sandwich((x.T * expected) @ x, scores), rtol=1e-7)


@pytest.mark.parametrize("options", [{}, {"controls": 5}, {"process": "receiver"}], ids=str)
def test_clustered_errors_sum_each_senders_score_residuals(options):
    model = nf.rem(
        "inertia + indegreeReceiver + receive('x')", random_events(12, n=25, count=300), **options
    )
    fit, table = model.fit(seed=3, cluster="sender"), model.to_frame(3)
    x, sets = table[model.exog_names], table["choice_id"]
    weights = np.exp(x @ fit.params)
    p = weights / weights.groupby(sets).transform("sum")
    centred = x - x.mul(p, axis=0).groupby(sets).transform("sum")
    scores = centred.mul(table["chosen"] - p, axis=0).groupby(table["sender"]).sum().to_numpy()
    information = logit_from_table(table, model.exog_names, fit.params.to_numpy())[2]
    np.testing.assert_allclose(fit.cov_params(), sandwich(information, scores), rtol=1e-7)


FORMS = [
    {},
    {"controls": 6},
    {"process": "receiver"},
    {"timing": "exact"},
    {"timing": "exact", "controls": 6},
]


@pytest.mark.parametrize("options", FORMS, ids=str)
def test_the_worst_case_has_its_derivatives_and_starts_at_the_likelihood(options):
    model = nf.rem(
        "inertia + receive('x') + offset(psABBA)", coming_and_going()[0], window=5, **options
    )
    likelihood, fit = model.likelihood(1), model.fit(seed=1)
    theta = fit.params.to_numpy()[:-1] + 0.05
    multiplier = 0.5 + model.scored_senders.to_numpy() % 3
    point = np.append(theta, 0.2)

    def worst(at):
        return likelihood.worst_case(at[:-1], at[-1], multiplier)

    value, gradient, information = worst(point)
    for k, step in enumerate(1e-5 * np.eye(len(point))):
        above, below = worst(point + step), worst(point - step)
        assert (above[0] - below[0]) / 2e-5 == pytest.approx(gradient[k], rel=1e-6, abs=1e-6)
        np.testing.assert_allclose(
            (below[1] - above[1]) / 2e-5, information[k], rtol=1e-6, atol=1e-6
        )
    np.testing.assert_allclose(
        likelihood.worst_case_scores(theta, 0.2, multiplier).sum(axis=0), gradient
    )
    np.testing.assert_allclose(likelihood.scores(theta).sum(axis=0), likelihood(theta)[1])
    assert likelihood.worst_case(theta, 0.0)[0] == pytest.approx(likelihood(theta)[0])
    assert value < likelihood(theta)[0]


def test_the_worst_case_under_exact_timing_is_the_worse_sign_for_each_event():
    events = random_events(13, n=3, count=40, tied=False)
    model, theta, r = nf.rem("inertia", events, timing="exact"), np.array([-0.5, 0.05]), 0.3
    expected, signs = 0.0, set()
    for k, wait in enumerate(np.diff(events.times, prepend=0)):
        log_rates = model.statistics(k) @ theta
        own = log_rates.pop((events.senders[k], events.receivers[k]))
        options = [
            own + s - wait * (np.exp(own + s) + np.exp(log_rates + r).sum()) for s in (r, -r)
        ]
        expected += min(options)
        signs.add(np.argmin(options))
    assert signs == {0, 1}
    assert model.likelihood().worst_case(theta, r)[0] == pytest.approx(expected)


@pytest.mark.parametrize("options", FORMS, ids=str)
def test_within_set_standard_deviations(options):
    events = coming_and_going()[0]
    model = nf.rem("inertia + receive('x') + offset(psABBA)", events, **options)
    whole = model.with_events(events, controls=None).to_frame()
    expected = np.sqrt(whole.groupby("choice_id")[model.free_names].var(ddof=0).mean())
    np.testing.assert_allclose(
        model.within_set_sd(), expected, rtol=0.15 if "controls" in options else 1e-9, atol=1e-7
    )


@pytest.mark.parametrize("options", FORMS[:4], ids=str)
@pytest.mark.slow
def test_small_chunks_on_disk_give_the_same_fit(options, monkeypatch):
    def fit():
        return nf.rem(
            "inertia('std') + otp + receive('x')",
            random_events(14, n=9, count=300),
            window=20,
            **options,
        ).fit(seed=1, cluster="sender")

    whole = fit()
    monkeypatch.setattr(limits, "CHUNK", 100)
    monkeypatch.setattr(limits, "KEPT_BYTES", 5000)
    chunked = fit()
    np.testing.assert_allclose([chunked.params, chunked.bse], [whole.params, whole.bse], rtol=1e-8)


def test_non_events_are_drawn_uniformly():
    table = pd.DataFrame({"time": np.arange(4000), "sender": 1, "receiver": 2})
    drawn = nf.rem("inertia", nf.Events(table, actors=range(4)), controls=3).to_frame(5)
    counts = drawn[drawn["chosen"] == 0].value_counts(["sender", "receiver"])
    assert len(counts) == 11 and (1, 2) not in counts.index
    assert np.abs(counts - 4000 * 3 / 11).max() < 3.5 * np.sqrt(4000 * 3 / 11 * 8 / 11)


@pytest.mark.parametrize("timing", ["ordinal", "exact"])
def test_a_sampled_start_ends_at_the_same_fit(timing, monkeypatch):
    events = random_events(9, n=25, count=300)
    model = nf.rem("log1p(inertia) + otp + indegreeReceiver", events, timing=timing, half_life=30)
    expected = model.fit()
    monkeypatch.setattr(likelihoods, "_PILOT_VISITS", 0)
    assert model.builder.pilot() is not None
    fit = model.fit()
    np.testing.assert_allclose([fit.params, fit.bse], [expected.params, expected.bse], rtol=1e-7)
    assert fit.llnull == expected.llnull


@pytest.mark.parametrize(
    "memory", [{}, {"window": (2, 9)}, {"half_life": 0.5, "window": 20}], ids=str
)
@pytest.mark.parametrize("weight", [None, "weight"])
def test_paths_whose_two_legs_change_at_once(weight, memory):
    table = random_table(4, n=12, count=600)
    events = nf.Events(table.assign(time=np.arange(600) // 10), weight=weight)
    assert_equals_its_table(nf.rem("otp + itp + osp + isp + otp(unique=TRUE)", events, **memory))
