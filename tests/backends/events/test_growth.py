import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.events import growth
from netformula.backends.events.terms.growth import SIX_FEATURES
from tests.shared import assert_rate

THETA = dict(zip(SIX_FEATURES.split(" + "), [2, 1, 3, 1, 3, 5], strict=True))


def choices(events, terms=None):
    return nf.triadic_closures(events, terms, standardize=False, intermediary="intermediary")


def test_the_features_seen_while_growing_are_those_of_the_finished_history(monkeypatch):
    seen, compute = [], growth.columns_at
    monkeypatch.setattr(growth, "columns_at", lambda *a: seen.append(compute(*a)) or seen[-1])
    terms = (
        SIX_FEATURES + " + in_degree(window=200) + otp(half_life=4) + rrankReceive + four_cycle"
        " + indegreeReceiver('std') + psABAY + same('team')"
    )
    actors = pd.DataFrame({"id": [f"p{k}" for k in range(30)], "team": list("abc") * 10})
    events = nf.simulate_growth(
        np.full(13, 0.1), terms, actors=actors, n_events=600, closure_rate=0.5, seed=1
    )
    table = choices(events, terms)
    assert events.table.drop_duplicates(["sender", "receiver"])["sender"].value_counts().max() > 8
    np.testing.assert_allclose(np.vstack(seen), table.iloc[:, -13:], atol=1e-12)


def test_a_seed_repeats_and_the_closure_rate_holds():
    first, second = (
        nf.simulate_growth([1], "in_degree", actors=100, n_events=2000, seed=1).table for _ in "12"
    )
    pd.testing.assert_frame_equal(first, second)
    assert_rate(first["intermediary"].iloc[1000:].notna().sum(), 1000, 0.1)
    none = nf.simulate_growth([1], "in_degree", n_events=50, closure_rate=0).table
    assert none["intermediary"].isna().all()


def test_known_context_effects_are_recovered():
    truth = THETA | {"shared_neighbors:mean(in_degree)": -1, "in_degree:mean(shared_neighbors)": 1}
    events = nf.simulate_growth(truth, actors=200, n_events=12_000, closure_rate=0.4, seed=1)
    fit = nf.choice("chosen ~ " + SIX_FEATURES, choices(events), context="linear").fit()
    errors = fit.params - pd.Series(truth).reindex(fit.params.index, fill_value=0)
    assert (errors.abs() < 3.5 * fit.bse).all()
    assert errors @ np.linalg.solve(fit.cov_params(), errors) < 76.1  # chi-squared(42) at 0.999
    assert fit.context_test().pvalue < 1e-6


@pytest.mark.slow
def test_without_context_effects_the_test_rejects_at_its_nominal_rate():
    terms, rejected = "in_degree + shared_neighbors + receive_recency", 0
    for seed in range(200):
        events = nf.simulate_growth(
            [1, 1, 3], terms, actors=60, n_events=900, closure_rate=0.6, seed=seed
        )
        table = choices(events, terms)
        fits = [nf.choice("chosen ~ " + terms, table, context=c).fit() for c in (None, "linear")]
        rejected += nf.compare(*fits)["pvalue"].iloc[1] < 0.05
    assert_rate(rejected, 200, 0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"params": [1, 2]}, "finite numbers"),
        ({"params": {"in_degree": 1}}, "no value for shared_neighbors"),
        ({"params": THETA | {"in_degree:mean(in_degre)": 1}}, "Did you mean"),
        ({"closure_rate": 10}, "from 0 to 1"),
        ({"actors": 2}, "from 3 up"),
        ({"actors": pd.DataFrame({"name": range(5)})}, "'id'"),
        ({"actors": pd.DataFrame({"id": range(5), "exit": 9})}, "present throughout"),
        ({"n_events": 10**10}, "limit is 4 GB"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(nf.NetformulaError, match=message):
        nf.simulate_growth(**{"params": THETA, "n_events": 20} | options)
