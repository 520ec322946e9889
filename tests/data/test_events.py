"""Event tables as people make them: each gives the clean history, or an error with the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import netformula as nf

RNG = np.random.default_rng(0)
NAMES = np.array(["Ann", "Bo", "Zoë", "O'Neil"])
SENDERS = RNG.integers(4, size=40)
MINUTES = np.sort(RNG.integers(60 * 24 * 50, size=40))
TIMES = pd.Series(pd.Timestamp("2020-03-01") + pd.to_timedelta(MINUTES, unit="min"))
TABLE = pd.DataFrame(
    {
        "time": TIMES,
        "sender": NAMES[SENDERS],
        "receiver": NAMES[(SENDERS + RNG.integers(1, 4, 40)) % 4],
        "size": RNG.choice([0.5, 1.25, 3.0], 40),
    }
)
ACTORS = pd.DataFrame({"id": NAMES, "pay": [1.5, 2.5, 4.0, 3.5], "team": list("aabb")})
PAIRS = TABLE[["sender", "receiver"]].drop_duplicates()
CSV = TABLE.to_csv(index=False)


def read(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def fitted(table):
    events = nf.Events(table, weight="size", time_unit="d")
    return nf.rem("inertia + psABAY", events, timing="exact", window="7d").fit()


def changed(table, column, value, row=3):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d %b %Y %H:%M",
        " %B %d, %Y %H:%M ",
    ],
)
def test_times_as_text(spelling):
    events = nf.Events(TABLE.assign(time=TIMES.dt.strftime(spelling)), time_unit="min")
    np.testing.assert_array_equal(events.times, MINUTES - MINUTES[0])


def test_a_change_to_summer_time_adds_no_hour():
    local = ["2020-03-29 01:30+01:00", "2020-03-29 03:30+02:00"]
    assert list(nf.Events(TABLE[:2].assign(time=local), time_unit="h").times) == [0, 1]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["03/04/2020", "05/04/2020"], "ambiguous.*'03/04/2020'.*format="),
        (["13/04/2020", "04/14/2020"], "day before the month in some rows"),
        (["01/02/03", "01/02/04"], "ambiguous"),
        (["2020-03-01", "soon"], "not a time: 'soon' in row 1"),
        (["2020-03-01 10:00Z", "2020-03-01 11:00"], "without a time zone"),
        (["March 3", "March 4"], "not a time"),
        (["1,5", "2,5"], 'decimal=","'),
        ([1, np.nan], "no 'time' in row 1"),
        ([1, np.inf], "infinite time in row 1"),
        ([20200125 + k + 69 * (k > 6) for k in range(12)], "dates as numbers.*%Y%m%d"),
    ],
)
def test_times_that_cannot_be_read(times, message):
    with pytest.raises(nf.DataError, match=message):
        nf.Events(TABLE[: len(times)].assign(time=times))


@pytest.mark.parametrize(
    "table",
    [
        read(CSV.replace("\n", "\n,,,\n")),
        read(CSV.replace(",", " , ")),
        read("\ufeff" + CSV.replace("\n", ",\r\n")),
        read(CSV).convert_dtypes(),
        read(CSV, dtype={"time": "category", "sender": "category", "receiver": "category"}),
        TABLE.sample(frac=1, random_state=1),
        TABLE.assign(time=MINUTES / 1440 + 43891),
    ],
    ids=["empty rows", "spaces", "Excel", "nullable", "categories", "shuffled", "day numbers"],
)
def test_a_saved_table_gives_the_clean_fit(table):
    np.testing.assert_allclose(fitted(table).params, fitted(TABLE).params, rtol=1e-7)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (read(TABLE.to_csv(index=False, sep=";")), "sep=';'"),
        (read(TABLE.to_csv(index=False, sep=";", decimal=","), sep=";"), 'decimal=","'),
        (read("Messages in 2020,,,\n" + CSV), "header=1"),
        (read(CSV + CSV), "repeats its header"),
        (read(CSV + "Total,,,60\n"), "skipfooter"),
        (changed(TABLE, "sender", "ann "), "'Ann' and 'ann'|'ann' and 'Ann'"),
        (changed(TABLE, "sender", "O\u2019Neil"), "differ only"),
        (changed(TABLE, "receiver", None), "no 'receiver' in row 3"),
        (changed(TABLE, "receiver", TABLE["sender"][3]), 'row 3.*loops="drop"'),
        (changed(TABLE, "size", -1), "negative.*row 3"),
        (TABLE[:0], "no rows"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(table, message):
    with pytest.raises(nf.DataError, match=message):
        fitted(table)


def test_rows_with_one_time_keep_their_order():
    table = pd.DataFrame({"time": [2, 1] * 20, "sender": range(40), "receiver": 99})
    assert list(nf.Events(table).table["sender"]) == [*range(1, 40, 2), *range(0, 40, 2)]


def test_the_users_table_is_neither_changed_nor_shared():
    table = read(CSV)
    events = nf.Events(table, weight="size")
    pd.testing.assert_frame_equal(table, read(CSV))
    table.loc[:, "size"] = 0.0
    assert events.weights.all() and events.table["size"].all()


def test_ids_match_whatever_their_type():
    table = pd.DataFrame({"time": [1, 2], "sender": [1.0, 2.0], "receiver": ["2", " 3"]})
    events = nf.Events(table, actors=[3, 2, 1, 4])
    assert (list(events.senders), list(events.receivers), events.n_actors) == ([2, 1], [1, 0], 4)


def test_two_modes_may_share_ids():
    table = pd.DataFrame({"time": [1, 2], "sender": [1, 2], "receiver": [1, 3]})
    events = nf.Events(table, two_mode=True)
    assert list(nf.rem("inertia", events).statistics(1).itertuples(name=None)) == [
        ((1, 1), 1),
        ((1, 3), 0),
        ((2, 1), 0),
        ((2, 3), 0),
    ]


def test_loops_are_dropped_on_request():
    assert len(nf.Events(changed(TABLE, "receiver", TABLE["sender"][3]), loops="drop")) == 39


def test_an_actor_who_enters_at_time_5():
    table = pd.DataFrame({"time": [1, 4, 5, 6], "sender": list("abca"), "receiver": list("baac")})
    actors = pd.DataFrame({"id": list("abc"), "entry": [None, None, 5]})
    model = nf.rem("1", nf.Events(table, actors=actors, start=0), timing="exact")
    assert [len(model.statistics(k)) for k in range(4)] == [2, 2, 6, 6]
    assert model.fit().params["baseline"] == pytest.approx(np.log(4 / (2 * 5 + 6 * 1)))
    with pytest.raises(nf.DataError, match=r"'c' have events before their entry.*row 2"):
        nf.Events(table.assign(time=[1, 4, 4.5, 6]), actors=actors)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actors": ACTORS[:3]}, "O'Neil"),
        ({"actors": ACTORS[:0]}, "no rows"),
        ({"actors": pd.concat([ACTORS, ACTORS[:1]])}, "'Ann' more than once"),
        ({"actors": read(ACTORS.to_csv(index=False) + "Total,11.5,\n")}, "skipfooter"),
        ({"actors": ACTORS.assign(entry=0)}, "numbers, but the events' times are datetimes"),
        ({"actors": ACTORS.assign(Exit="2021-01-01")}, "Rename it 'exit'"),
        ({"actors": ACTORS.assign(entry="2020-01-02", exit="2020-01-01")}, "exit before"),
        ({"covariates": {"d": PAIRS[:0].assign(d=1)}}, "no rows"),
        ({"covariates": {"d": np.ones((4, 4))}}, "no labels"),
        ({"covariates": {"d": TABLE.drop(columns="time")}}, "second value"),
        ({"start": "2020-04-01"}, "before start"),
        ({"end": "2020-04-01"}, "after end"),
        ({"time_unit": "m"}, "time_unit"),
        ({"sender": "from"}, "sender=..."),
    ],
)
def test_other_input_that_is_refused(options, message):
    with pytest.raises(nf.DataError if "time_unit" not in options else ValueError, match=message):
        nf.Events(TABLE, **options)


@pytest.mark.parametrize(("cell", "message"), [("#DIV/0!", "#DIV/0!"), ("inf", "infinite")])
def test_one_bad_cell_does_not_turn_numbers_into_levels(cell, message):
    actors = read(changed(ACTORS, "pay", cell).to_csv(index=False))
    pairs = read(changed(PAIRS.assign(d=range(len(PAIRS))), "d", cell, 0).to_csv(index=False))
    events = nf.Events(TABLE, actors=actors, covariates={"d": pairs})
    for formula in ("send('pay')", "tie('d')"):
        with pytest.raises(nf.NetformulaError, match=message):
            nf.rem(formula, events, risk_set="active")


def test_a_risk_set_must_hold_the_events():
    with pytest.raises(nf.DataError, match="not in the risk set"):
        nf.rem("inertia", nf.Events(TABLE), risk_set=PAIRS[1:])


def test_notebook_displays_keep_text_as_text():
    events = nf.Events(TABLE, actors=ACTORS.assign(team=["a", "a", "b<i>", "b<i>"]))
    assert events.summary().facts["Pairs with events"] == str(len(PAIRS))
    for html in (events._repr_html_(), nf.rem("send('team')", events)._repr_html_()):
        assert "b&lt;i&gt;" in html and "<i>" not in html


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_matrix_without_labels_needs_an_order_of_the_actors(form):
    log = pd.DataFrame({"time": [1, 2], "sender": ["Cy", "Bo"], "receiver": ["Ann", "Cy"]})
    with pytest.raises(nf.DataError, match="no labels"):
        nf.Events(log, covariates={"near": form(np.tri(3, k=-1))})
