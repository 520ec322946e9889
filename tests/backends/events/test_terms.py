"""Each term against its definition."""

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.events.terms import EVENT_TERMS

from .histories import DIRECTED, TWO_MODE, UNDIRECTED, Past, random_events, random_table

KINDS = {
    "directed": (DIRECTED, {}),
    "undirected": (UNDIRECTED, {"directed": False}),
    "two-mode": (TWO_MODE, {"two_mode": True}),
}
# The short half-life crosses several eras of the lazy decay.
MEMORIES = [
    {},
    {"window": (0, 4)},
    {"window": (1.5, 7)},
    {"half_life": 3},
    {"half_life": 0.3, "window": (0, 9)},
]


def assert_definitions(model, definitions, numbers=(40, 0, 59, 7, 23, 24), **memory):
    for k in numbers:  # out of order, so that the tallies also run backwards
        past, found = Past(model.events, model.events.times[k], **memory), model.statistics(k)
        for (name, definition), column in zip(definitions.items(), found, strict=True):
            expected = [definition(past, i, j) for i, j in found.index]
            np.testing.assert_allclose(
                found[column], expected, rtol=1e-10, atol=1e-13, err_msg=name
            )


@pytest.mark.parametrize("memory", MEMORIES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_history_terms(kind, memory):
    definitions, options = KINDS[kind]
    model = nf.rem(" + ".join(definitions), random_events(1, **options), **memory)
    assert_definitions(model, definitions, **memory)


def test_terms_restricted_to_a_type():
    typed = {
        name.replace(")", ", type='work')") if "(" in name else f"{name}(type='work')": definition
        for name, definition in DIRECTED.items()
    }
    assert_definitions(
        nf.rem(" + ".join(typed), random_events(2), half_life=5), typed, half_life=5, type="work"
    )


def test_separate_types_add_up_to_the_whole():
    table = nf.rem("inertia + inertia(consider_type='separate')", random_events(2)).statistics(50)
    assert list(table) == ["inertia", "inertia.chat", "inertia.work"]
    np.testing.assert_allclose(table["inertia.chat"] + table["inertia.work"], table["inertia"])


def test_a_terms_memory_replaces_the_models():
    events = random_events(3)
    formula = "inertia + inertia(window=c(1, 6)) + inertia(half_life=Inf)"
    table = nf.rem(formula, events, half_life=2).statistics(45)
    assert list(table) == ["inertia", "inertia.window.1.6", "inertia.half_life.Inf"]
    for column, memory in zip(table, [{"half_life": 2}, {"window": (1, 6)}, {}], strict=True):
        weights = Past(events, events.times[45], **memory).w
        np.testing.assert_allclose(table[column], [weights[pair] for pair in table.index])


def test_exact_timing_measures_decay_at_the_previous_event():
    events = random_events(3, tied=False)
    table = nf.rem("inertia", events, timing="exact", half_life=2).statistics(30)
    weights = Past(events, events.times[30], 2, decayed_at=events.times[29]).w
    np.testing.assert_allclose(table["inertia"], [weights[pair] for pair in table.index])


def test_an_age_at_the_windows_edge_counts_despite_rounding():
    table = pd.DataFrame({"time": [0.7, 0.8], "sender": 1, "receiver": 2})
    assert nf.rem("inertia", nf.Events(table), window=0.1).statistics(1).loc[(1, 2), "inertia"] == 1


def test_transforms_interactions_and_scaling():
    power = 2  # noqa: F841  (the formula reads it)
    formula = (
        "inertia*send('x') + otp + log1p(inertia) + I((otp > 1) - inertia^power / 2) + "
        "sqrt(inertia:otp)"
        " + std(log1p(otp)) + otp(scaling='std') + pmin(inertia, 1)"
    )
    table = nf.rem(formula, random_events(4)).statistics(40)
    inertia, x, _, otp = table.to_numpy().T[:4]
    expected = {
        "inertia:send_x": inertia * x,
        "log1p(inertia)": np.log1p(inertia),
        "I((otp>1)-inertia^2/2)": (otp > 1) - inertia**2 / 2,
        "sqrt(inertia:otp)": np.sqrt(inertia * otp),
        "std(log1p(otp))": (np.log1p(otp) - np.log1p(otp).mean()) / np.log1p(otp).std(ddof=1),
        'otp(scaling = "std")': (otp - otp.mean()) / otp.std(ddof=1),
        "pmin(inertia, 1)": np.minimum(inertia, 1),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(table[name], values, err_msg=name)


def test_attributes_text_and_event_covariates():
    events = random_events(5, tied=False)
    formula = (
        "receive('team') + same('team') + difference('x', absolute=FALSE) + average('x') + "
        "minimum('x')"
        " + maximum('x') + CovInt('x') + send(~x^2) + event('type'):send('team', levels='a') + "
        "event(~weight > 1)"
    )
    table = nf.rem(formula, events).statistics(8)
    i, j = np.array(table.index.tolist()).T
    x, team, row = (
        events.actors["x"].to_numpy(),
        events.actors["team"].to_numpy(),
        events.table.loc[8],
    )
    expected = {
        "receive_team.b": team[j] == "b",
        "receive_team.c": team[j] == "c",
        "same_team": team[i] == team[j],
        "difference_x": x[i] - x[j],
        "average_x": (x[i] + x[j]) / 2,
        "minimum_x": np.minimum(x[i], x[j]),
        "maximum_x": np.maximum(x[i], x[j]),
        "CovInt_x": x[i] + x[j],
        "send_x^2": x[i] ** 2,
        "event_type.work:send_team.a": (row["type"] == "work") * (team[i] == "a"),
        "event_weight>1": np.full(len(i), row["weight"] > 1),
    }
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected, table.index).astype(float))


def test_actor_dummies():
    table = nf.rem("FESnd + FEInt", random_events(5, n=3)).statistics(0)
    assert table.loc[(1, 2)].to_dict() == {
        "send_id.1": 1,
        "send_id.2": 0,
        "CovInt_id.1": 1,
        "CovInt_id.2": 1,
    }


def test_pair_covariates_in_every_form():
    matrix = np.arange(25.0).reshape(5, 5)
    shuffled = pd.DataFrame(matrix).iloc[[3, 1, 0, 4, 2], [4, 0, 2, 1, 3]]
    long = pd.DataFrame(
        [(i, j, matrix[i, j]) for i in range(5) for j in range(5)],
        columns=["sender", "receiver", "d"],
    )
    for given in (matrix, shuffled, long):
        values = nf.rem("tie('d')", random_events(6, covariates={"d": given})).statistics(3)[
            "tie_d"
        ]
        assert values.to_dict() == {pair: matrix[pair] for pair in values.index}
    assert nf.rem("tie(matrix)", random_events(6)).statistics(3).loc[(2, 4), "tie_matrix"] == 14

    ties = pd.DataFrame({"source": [0], "target": [3]})
    friends = nf.Network.from_edges(ties, pd.DataFrame({"id": range(5)}), directed=False)
    values = nf.rem("tie('f')", random_events(6, covariates={"f": friends})).statistics(3)["tie_f"]
    assert values[values > 0].index.tolist() == [(0, 3), (3, 0)]


def test_a_pair_covariate_that_changes_and_has_a_default():
    changing = pd.DataFrame({"sender": [0, 0], "receiver": [1, 1], "time": [10, 20], "d": [5, 7]})
    events = random_events(6, covariates=changing)
    table = nf.rem("tie('d', default=1)", events).to_frame()
    watched = (table["sender"] == 0) & (table["receiver"] == 1)
    expected = np.select(
        [watched & (table["time"] >= 20), watched & (table["time"] >= 10)], [7, 5], 1
    )
    np.testing.assert_array_equal(table["tie_d"], expected)
    with pytest.raises(nf.DataError, match=r"no value for the pairs \(0, 2\).*default=0"):
        nf.rem("tie('d')", events)


def test_a_users_term_equals_the_built_in_one():
    def mine(pairs, power):
        i, j = pairs.sender, pairs.receiver
        counts = pairs.weight(j, i) ** power + pairs.sent(i) - pairs.received(j)
        return counts + pairs.attribute("x", j) + 1 / (1 + pairs.since(i, j))

    events = random_events(7)
    built_in = (
        "I(reciprocity^2 + outdegreeSender - indegreeReceiver + receive('x') + recencyContinue)"
    )
    own, expected = (
        nf.rem("mine(2, half_life=4)", events).fit(),
        nf.rem(built_in, events, half_life=4).fit(),
    )
    assert own.params.index.tolist() == ["mine.half_life.4"]
    np.testing.assert_allclose([own.params, own.bse], [expected.params, expected.bse])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("inertai", {}, "Did you mean 'inertia'"),
        ("team", {}, r'send\("team"\)'),
        ("sp", {}, "for undirected events.*otp"),
        ("otp(scaling='prop')", {}, "scaling must be one of"),
        ("psABBA(window=3)", {}, "no argument 'window'"),
        ("otp(unique=TRUE, half_life=3)", {}, "however old"),
        ("inertia(type='play')", {}, "no event type 'play'"),
        ("inertia(window=c(5, 2))", {}, "from < to"),
        ("inertia(half_life='7d')", {}, "plain numbers, read as seconds"),
        ("difference('team')", {}, "not numeric"),
        ("inertia", {"process": "sender"}, "depends on the receiver"),
        ("log(inertia)", {}, "log1p"),
        ("mean(inertia)", {}, "no event term 'mean'"),
        ("event('hour')", {}, "no column 'hour'"),
        ("event('weight')", {"timing": "exact"}, "same time differ in weight"),
        ("1", {}, "no terms"),
        ("inertia + offset(otp)", {"offset": [1, 2]}, r"offset\(otp\)"),
    ],
)
def test_a_term_that_cannot_work_is_refused(formula, options, message):
    with pytest.raises(nf.NetformulaError, match=message):
        nf.rem(formula, random_events(1), **options).fit()


def test_a_missing_attribute_matters_only_where_it_is_read():
    actors = pd.DataFrame({"id": range(9), "age": [30, 31, 35, 40, 50, *[np.nan] * 4]})
    events = nf.Events(random_table(1, two_mode=True), actors=actors, two_mode=True)
    assert np.isfinite(nf.rem("send('age')", events).fit().llf)
    with pytest.raises(nf.DataError, match="age is missing for 5, 6, 7, 8"):
        nf.rem("receive('age')", events)


def test_every_term_has_a_meaning():
    assert EVENT_TERMS.table()["meaning"].str.endswith(".").all()
