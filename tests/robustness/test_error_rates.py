"""How often a robust test rejects what is true."""

import networkx as nx
import numpy as np
import pytest

import netformula as nf
from tests.backends.events.histories import random_events
from tests.robustness.objectives import choices
from tests.shared import assert_rate

pytestmark = pytest.mark.slow
RUNS = 200


def null_choices(seed):
    return nf.choice("chosen ~ x + y + z", choices(300, seed, (0, 0, 0)))


def null_events(seed):
    return nf.rem("inertia + reciprocity", random_events(seed, 8, 300, tied=False), half_life=20)


def null_timed_events(seed):
    times = np.random.default_rng(seed).exponential(size=300).cumsum()
    events = nf.Events(random_events(seed, 8, 300).table.assign(time=times), start=0)
    return nf.rem("inertia + reciprocity", events, timing="exact", window=60)


def null_network(seed):
    return nf.ergm("edges + mutual", nx.gnp_random_graph(20, 0.3, seed, directed=True))


@pytest.mark.parametrize(
    ("make", "levels"),
    [
        (null_choices, [1e-6, 0.01, 0.03]),
        (null_events, [1e-6, 0.01, 0.03]),
        (null_timed_events, [1e-6, 0.01, 0.03]),
        (null_network, [0.02]),
    ],
)
def test_true_zeros_are_rejected_at_no_more_than_the_level(make, levels):
    rejections = 0
    for seed in range(RUNS):
        options = {"precision": 0.1} if make is null_network else {}
        report = nf.robust(make(seed), levels).fit(seed, breakdown=False, **options)
        rejections += np.array([fit.pvalues[report.units.index] < 0.05 for fit in report.robust])
    assert rejections.max() / RUNS <= 0.05 + 3.5 * np.sqrt(0.05 * 0.95 / RUNS)
    # Near a tolerance of zero the test has its full level, so the bound is not met by silence.
    assert_rate(rejections[0].mean(), RUNS, 0.05)
    assert rejections[0].sum() > 0


def test_a_null_term_correlated_with_a_real_one_is_not_presented_as_an_effect():
    significant = presented = 0
    for seed in range(RUNS):
        table = choices(500, seed, (1.0, 0.0, 0.0), correlation=0.6)
        report = nf.robust(nf.choice("chosen ~ x + z", table), 0.1).fit(breakdown=False)
        starred = "*" in nf.table(report[0.1]).to_frame().loc["z"].iloc[0]
        shown = starred or report.verdicts.loc["z", 0.1] == "resilient"
        assert not shown or report.nominal.pvalues["z"] < 0.05
        significant += report[0.1].pvalues["z"] < 0.05
        presented += shown
    assert significant > RUNS / 4
    assert presented / RUNS <= 0.05 + 3.5 * np.sqrt(0.05 * 0.95 / RUNS)
