"""Ranks, recall and residuals, against the long table of every event's set."""

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.events import gof

from .histories import random_events, random_table


@pytest.mark.parametrize("options", [{}, {"process": "receiver"}, {"timing": "exact"}], ids=str)
def test_ranks_recall_and_residuals(options):
    fit = nf.rem("inertia + receive('x')", random_events(1, n=7), window=8, **options).fit()
    table, names = fit.model.to_frame(), ["inertia", "receive_x"]
    sets, chosen = table["choice_id"], table["chosen"] == 1
    weights = np.exp(table[names] @ fit.params[names]).round(12)
    p = weights / weights.groupby(sets).transform("sum")
    ranks = {
        how: weights.groupby(sets).rank(how, ascending=False)[chosen] for how in ("min", "max")
    }
    expected = table[names].mul(p, axis=0).groupby(sets).sum()

    found = fit.gof()
    np.testing.assert_allclose(found.events["probability"], p[chosen])
    np.testing.assert_allclose(found.events["rank"], (ranks["min"] + ranks["max"]) / 2)
    np.testing.assert_allclose(
        found.residuals, table[names][chosen].to_numpy() - expected, atol=1e-9
    )
    first = (ranks["min"] == 1) / ranks["max"]
    assert found.recall.loc["top 1", "model"] == pytest.approx(first.mean())


def test_ranks_from_a_sample_are_close_to_the_exact_ones(monkeypatch):
    fit = nf.rem("inertia + receive('x')", random_events(2, n=20, count=300)).fit()
    exact = fit.gof()
    monkeypatch.setattr(gof, "EXACT_ROWS", 300 * 100)
    sampled = fit.gof(seed=1)
    assert "estimated from 100 non-events" in str(sampled)
    gaps = (sampled.events["relative_rank"] - exact.events["relative_rank"]).to_numpy()
    assert 0 < gaps.std() < 0.05 and abs(gaps.mean()) < 3.5 * gaps.std() / np.sqrt(300)


def test_an_effect_that_changes_its_sign_drifts():
    table = random_table(3, count=300, tied=False)
    table.loc[:150:2, ["sender", "receiver"]] = 0, 4
    table.loc[150::2, ["sender", "receiver"]] = 4, 0
    actors = pd.DataFrame({"id": range(5), "x": range(5)})
    trends = nf.rem("send('x')", nf.Events(table, actors=actors)).fit().gof().trends
    assert trends.loc["send_x", "z"] > 5


def test_held_out_events_and_rescaled_waits():
    table = random_table(4, tied=False)
    fit = nf.rem("inertia", nf.Events(table[:40], start=0), timing="exact").fit()
    assert fit.gof().waits.sum() == pytest.approx(40)
    later = fit.gof(events=nf.Events(table, start=0), skip=40)
    assert list(later.events.index) == list(range(40, 60))
    model = fit.model.with_events(nf.Events(table, start=0))
    rate = np.exp(model.statistics(45) @ fit.params).sum()
    assert later.waits.iloc[5] == pytest.approx(rate * table["time"].diff()[45])


def test_the_plot_has_a_panel_for_each_check_and_term():
    import matplotlib.pyplot as plt

    figure = nf.rem("inertia + otp", random_events(5), timing="exact").fit().gof().plot()
    titles = [axes.get_title() for axes in figure.axes if axes.get_title()]
    assert titles == ["Recall", "Surprise over time", "Waiting times", "inertia", "otp"]
    plt.close(figure)
