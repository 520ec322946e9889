"""Triadic closures and their six features, against a replay of the events with Python sets."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.events import limits
from netformula.backends.events.terms.growth import SIX_FEATURES
from tests.shared import REFERENCE, assert_rate, needs_reference, reference_json

from .histories import Past, random_events, random_table

FEATURES = SIX_FEATURES.split(" + ")
FORMULA = "chosen ~ " + SIX_FEATURES
TABLE = random_table(0, n=14, count=150)[["time", "sender", "receiver"]]
EVENTS = nf.Events(TABLE)
PAPER = reference_json("choice/paper_values.json", {"networks": {}})["networks"]
COUNTS = {"college-msg": 6267, "bitcoin-alpha": 8823, "bitcoin-otc": 12750, "email-eu": 19603}


def replayed(table, include_chooser=False):
    """For each closing event and each of its intermediaries, the alternatives' features."""
    out, into, count, last, found = defaultdict(set), defaultdict(set), Counter(), {}, {}
    for event, (time, u, w) in enumerate(table.itertuples(index=False)):
        for v in out[u] & into[w] if w not in out[u] else ():
            found.setdefault(event, {})[v] = {
                j: [
                    np.log(len(into[j])),
                    np.log(len((out[u] | into[u]) & (out[j] | into[j]))),
                    np.log1p(count[j, u]),
                    *(
                        1 / np.log(2 + time - last[key]) if key in last else 0
                        for key in [(j, None), (None, j), (j, u)]
                    ),
                ]
                for j in out[v] - out[u] - (set() if include_chooser else {u})
            }
        out[u].add(w)
        into[w].add(u)
        count[u, w] += 1
        last[u, w] = last[u, None] = last[None, w] = time
    return found


@pytest.mark.parametrize("include_chooser", [False, True])
@pytest.mark.parametrize("chunk", [20, limits.CHUNK])
def test_sets_and_features_match_a_replay(include_chooser, chunk, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK", chunk)
    expected = replayed(TABLE, include_chooser)
    table = nf.triadic_closures(EVENTS, None, include_chooser, standardize=False, seed=1, draws=2)
    assert list(table["event"].unique()) == list(expected)
    assert (table["chooser"] == table["alternative"]).any() == include_chooser
    for (_, event, v), rows in table.groupby(["draw", "event", "intermediary"]):
        own = expected[event][v]
        assert sorted(rows["alternative"]) == sorted(own)
        np.testing.assert_allclose(rows[FEATURES], [own[j] for j in rows["alternative"]])
        chosen = rows.loc[rows["chosen"] == 1, ["time", "chooser", "alternative"]]
        assert chosen.to_numpy().tolist() == [TABLE.loc[event].tolist()]


def test_intermediaries_are_uniform_whatever_their_counts():
    pairs = ["ua"] * 5 + ["ub", "uc", "ud", "aw", "bw", "cw", "uw"]
    log = pd.DataFrame(map(list, pairs), columns=["sender", "receiver"]).assign(time=0)
    drawn = nf.triadic_closures(nf.Events(log), seed=1, draws=600)["intermediary"].value_counts()
    assert sorted(drawn.index) == ["a", "b", "c"]
    for count in drawn:
        assert_rate(count, 600, 1 / 3)


def test_draws_share_one_scale_and_their_spread_widens_the_errors():
    raw = nf.triadic_closures(EVENTS, standardize=False, seed=1, draws=4)[FEATURES]
    table = nf.triadic_closures(EVENTS, seed=1, draws=4)
    np.testing.assert_allclose(table[FEATURES], (raw - raw.mean()) / raw.std(), atol=1e-12)
    fit = nf.choice(FORMULA, table, draws="draw").fit()
    each = [nf.choice(FORMULA, part).fit() for _, part in table.groupby("draw")]
    between = pd.DataFrame([one.params for one in each]).var()
    assert (between > 0).all()
    np.testing.assert_allclose(fit.bse**2, np.mean([f.bse**2 for f in each], 0) + 1.25 * between)


def test_names_and_dates_give_the_same_table():
    table = TABLE.assign(
        time=pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE["time"], "h"),
        sender="p" + TABLE["sender"].astype(str),
        receiver="p" + TABLE["receiver"].astype(str),
    )
    found = nf.triadic_closures(nf.Events(table, time_unit="h"), seed=3)
    expected = nf.triadic_closures(EVENTS, seed=3)
    np.testing.assert_allclose(found[FEATURES], expected[FEATURES])
    assert found["alternative"].tolist() == [f"p{j}" for j in expected["alternative"]]
    assert found["time"].tolist() == table["time"][found["event"]].tolist()


def test_any_event_terms_are_those_of_the_event_model_and_usable_by_name():
    events = random_events(1, n=14, count=150, tied=False)
    terms = "log1p(otp(window=20)) + reciprocity(half_life=5) + receive('team') + rrankReceive"
    table = nf.triadic_closures(events, terms, standardize=False, seed=1)
    model = nf.rem(terms, events, process="receiver")
    whole = model.to_frame().set_index(["choice_id", "receiver"])
    expected = whole.loc[list(zip(table["event"], table["alternative"], strict=True))]
    np.testing.assert_allclose(table[model.exog_names], expected[model.exog_names])
    fit = nf.choice("chosen ~ " + " + ".join(model.exog_names), table).fit()
    assert list(fit.params.index) == model.exog_names


def test_actors_who_have_left_are_no_alternatives():
    stays = TABLE[(TABLE["time"] < 50) | (TABLE[["sender", "receiver"]] != 3).all(axis=1)]
    actors = pd.DataFrame({"id": range(14), "exit": np.where(np.arange(14) == 3, 50, np.nan)})
    everyone = nf.triadic_closures(nf.Events(stays), standardize=False, seed=1)
    gone = (everyone["alternative"] == 3) & (everyone["time"] > 50)
    assert gone.any()
    found = nf.triadic_closures(nf.Events(stays, actors=actors), standardize=False, seed=1)
    pd.testing.assert_frame_equal(found, everyone[~gone].reset_index(drop=True))


@pytest.mark.parametrize("memory", [{}, {"window": (1, 6)}, {"half_life": 2}], ids=str)
def test_the_features_are_terms_of_any_event_model(memory):
    def log(count):
        return np.log(max(count, 1))

    def features(past, i, j):
        tied = past.w + past.w.T > 0
        ages = (past.now - past.latest(*key) for key in [(j, None), (None, j), (j, i)])
        counts = log((past.w[:, j] > 0).sum()), log((tied[i] & tied[j]).sum())
        return [*counts, np.log1p(past.w[j, i]), *(1 / np.log(2 + age) for age in ages)]

    events = random_events(2, n=7)
    model = nf.rem(SIX_FEATURES, events, **memory)
    for k in (50, 0, 21):
        past, found = Past(events, events.times[k], **memory), model.statistics(k)
        np.testing.assert_allclose(found, [features(past, i, j) for i, j in found.index])
    # The full likelihood updates only the pairs that a term says have changed.
    theta = np.linspace(-0.5, 1, 6)
    listed = nf.choice(FORMULA, model.to_frame()).score(theta)["log_likelihood"]
    assert model.likelihood()(theta)[0] == pytest.approx(listed)


def test_shared_neighbors_of_undirected_events():
    model = nf.rem(
        "shared_neighbors(log=FALSE) + sp(unique=TRUE)", random_events(2, directed=False)
    )
    assert np.ptp(model.to_frame()[model.exog_names].to_numpy(), axis=1).max() == 0
    assert model.likelihood()(np.array([1.0, 0]))[0] == pytest.approx(
        model.likelihood()(np.array([0, 1.0]))[0]
    )


def via(*names):
    pairs = ["ab", "bc", "dc", "ad", "ac", "ac"]
    log = pd.DataFrame(map(list, pairs), columns=["sender", "receiver"]).assign(time=range(6))
    return nf.Events(log.assign(via=names))


def test_known_intermediaries():
    table = nf.triadic_closures(via(None, "", " ", None, "d", None), intermediary="via")
    assert table[["event", "intermediary", "alternative"]].to_numpy().tolist() == [[4, "d", "c"]]
    assert (table[FEATURES] == 0).all(axis=None)


@pytest.mark.parametrize(
    ("events", "options", "message"),
    [
        (TABLE, {}, "must be an nf.Events"),
        (nf.Events(TABLE, directed=False), {}, "not undirected"),
        (nf.Events(TABLE, two_mode=True), {}, "not two-mode"),
        (nf.Events(TABLE.head(2)), {}, "No event closes"),
        (EVENTS, {"terms": "in_degre"}, "Did you mean 'in_degree'"),
        (EVENTS, {"terms": "otp + offset(itp)"}, "no offsets"),
        (EVENTS, {"terms": "log1p(tie('x'))", "include_chooser": True}, "with themself"),
        (EVENTS, {"terms": "log(inertia)"}, "log1p"),
        (EVENTS, {"standardize": 1}, "True, False"),
        (EVENTS, {"draws": 0}, "from 1 up"),
        (EVENTS, {"draws": 10**9}, "limit is 4 GB"),
        (EVENTS, {"draws": 2, "intermediary": "sender"}, "not drawn"),
        (EVENTS, {"intermediary": "sendr"}, "Did you mean 'sender'"),
        (via(*[None] * 6), {"intermediary": "via"}, "is empty"),
        (via(*[None] * 4, "z", None), {"intermediary": "via"}, "'z'"),
        (via(*[None] * 5, "b"), {"intermediary": "via"}, "row 5 .* already sent"),
        (via(*[None] * 3, "b", None, None), {"intermediary": "via"}, "that actor had not yet"),
        (via(None, None, "b", *[None] * 3), {"intermediary": "via"}, "sender had not yet"),
    ],
)
def test_refusals(events, options, message):
    with pytest.raises(nf.NetformulaError, match=message):
        nf.triadic_closures(events, **options)


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMORY_BYTES", 10_000)
    with pytest.raises(nf.DataError, match="passes the limit"):
        nf.triadic_closures(EVENTS)


def published(name):
    """A network's events, with the intermediaries that the authors drew."""
    edges, closures = (
        pd.read_csv(REFERENCE / "choice" / kind / f"{name}.csv.gz")
        for kind in ("edges", "closures")
    )
    return nf.Events(edges.assign(via=closures.set_index("edge_row")["intermediary"])), closures


SLOW_BUT_ONE = [pytest.param(n, marks=[pytest.mark.slow] * (n != "college-msg")) for n in COUNTS]


@needs_reference
@pytest.mark.parametrize("name", SLOW_BUT_ONE)
def test_the_papers_counts_and_likelihoods(name):
    events, closures = published(name)
    table = nf.triadic_closures(events, include_chooser=True, seed=1)
    assert table["choice_id"].nunique() == COUNTS[name]
    assert table["event"].unique().tolist() == closures["edge_row"].tolist()
    for context, key in [(None, "mnl"), ("linear", "lcl")]:
        fit = nf.choice(FORMULA, table, context=context).fit()
        assert -fit.llf == pytest.approx(PAPER[name]["authors"]["nll"][key], rel=0.02)


@needs_reference
@pytest.mark.parametrize("name", SLOW_BUT_ONE)
def test_the_authors_intermediaries_give_the_reference_maxima(name):
    events, paper = published(name)[0], PAPER[name]
    exact = paper["replica_without_chooser"]
    for chooser, expected in [
        (True, [paper["replica"]["lcl"][key] for key in ("nll", "A")]),
        (False, [exact["lcl_nll"], exact["lcl_A"]]),
    ]:
        table = nf.triadic_closures(events, include_chooser=chooser, intermediary="via")
        fit = nf.choice(FORMULA, table, context="linear").fit()
        assert -fit.llf == pytest.approx(expected[0], abs=1e-6)
        np.testing.assert_allclose(fit.context_effects, expected[1], atol=1e-6)


@needs_reference
@pytest.mark.slow
def test_the_decomposed_model_fits_at_least_as_well_as_the_authors():
    events = published("college-msg")[0]
    table = nf.triadic_closures(events, include_chooser=True, intermediary="via")
    fit = nf.choice(FORMULA, table, context="decomposed").fit(seed=1)
    assert -fit.llf <= PAPER["college-msg"]["authors"]["nll"]["dlcl"]
