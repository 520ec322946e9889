"""Non-respondents: what is said of them, their tie rates, and the intervals that allow for them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import binom

import netformula as nf
from tests.shared import assert_rate

MONKS = nf.datasets.sampson()
SILENT = list(MONKS.ids[[2, 8, 13]])


def text(model):
    return " ".join(str(model.fit(seed=1, precision=0.25).summary()).split())


def test_the_summary_says_what_is_unobserved_and_what_is_assumed():
    survey = MONKS.with_nonrespondents(SILENT)
    summary = text(nf.ergm("edges", survey, "Dyads(fix=~nodematch('group'))", misreport=(0, 0.1)))
    for words in (
        "51 of 306 dyads (16.7%) are unobserved, and 3 of 18 nodes did not respond",
        "missing at random",
        "missed with probability 0.1",
        "constraints fix are taken to have no tie",
    ):
        assert words in summary
    assert "unobserved" not in text(nf.ergm("edges", MONKS))


@pytest.mark.parametrize(
    ("network", "misreport", "rows"),
    [
        (MONKS.with_nonrespondents(SILENT), None, [210, 45, 45, 6]),
        (MONKS.with_nonrespondents(SILENT), (0.1, 0.2), [210, 45, 45, 6]),
        (nf.datasets.karate().with_nonrespondents(range(9), True), None, [300, 225, 36]),
        (nf.datasets.davis().with_nonrespondents(["E1", "Nora Fayette"]), None, [221, 17, 13, 1]),
    ],
)
def test_tie_rates_under_independence_are_binomial(network, misreport, rows):
    fit = nf.ergm("edges", network, misreport=misreport).fit()
    table = nf.sampling.tie_rates(fit, seed=1)
    seen, sizes = table["dyads"].to_numpy() > 0, np.array(rows)
    assert table["dyads"].tolist() == (sizes * seen).tolist()
    assert table["observed"].isna().tolist() == (~seen).tolist()
    asked = network.respondents()
    assert table["observed"].iloc[0] == 100 * network.subnetwork(asked).n_edges / rows[0]
    true = 1 / (1 + np.exp(-fit.params["edges"]))
    chance = np.where(seen, network.n_edges / fit.nobs, true)
    error = np.sqrt(chance * (1 - chance) / sizes / 400)
    assert np.all(np.abs(table["fitted"] / 100 - chance) < 4 * error)
    assert table["upper"].iloc[0] * rows[0] / 100 == pytest.approx(
        binom.ppf(0.975, rows[0], chance[0]), abs=3
    )


def test_tie_rates_need_to_know_who_responded():
    with pytest.raises(nf.DataError, match="with_nonrespondents"):
        nf.sampling.tie_rates(nf.ergm("edges", MONKS).fit())


def test_the_school_has_the_statistics_that_its_model_describes():
    school, model = nf.datasets.school(complete=True), nf.datasets.school_model()
    y, nodes = school.adjacency().toarray(), school.nodes
    grade, sex = nodes["grade"].to_numpy(), nodes["sex"].to_numpy()
    expected = {"edges": y.sum(), "nodeifactor.respondent.FALSE": y[:, ~school.respondents()].sum()}
    for name, sign in {"older": 1, "younger": -1, "same": 0}.items():
        ties = y * (np.sign(grade - grade[:, None]) == sign)
        for a, b in ["MF", "FM"] + ["FF", "MM"] * abs(sign):
            expected[f"{a}.{name}.{b}"] = ties[sex == a][:, sex == b].sum()
    alike = y * (grade == grade[:, None]) * (sex == sex[:, None])
    expected["ttriple.sex.grade"] = (alike @ alike * alike).sum()
    expected["ctriple.sex.grade"] = np.trace(alike @ alike @ alike) / 3
    statistics = nf.statistics(model.formula, school)
    assert list(statistics.index) == list(model.params.index)
    assert statistics[list(expected)].to_dict() == expected
    assert max(y[:, sex == one].sum(axis=1).max() for one in "FM") == 5
    assert len(nf.datasets.school().unobserved) == 19 * 88


@pytest.mark.slow
def test_intervals_cover_with_a_fifth_not_responding():
    """Pairs are independent here, so the networks are drawn exactly, without the sampler."""
    rng, n, theta = np.random.default_rng(1), 40, np.array([-2.5, 1.0, 2.0])
    nodes = pd.DataFrame({"id": range(n), "group": np.arange(n) % 3})
    i, j = np.triu_indices(n, 1)
    single = theta[0] + theta[1] * (i % 3 == j % 3)
    chances = softmax([0 * single, single, single, 2 * single + theta[2]], axis=0)
    covered = np.zeros(3)
    for seed in range(200):
        state, y = rng.multinomial(1, chances.T).argmax(axis=1), np.zeros((n, n))
        y[i, j], y[j, i] = state & 1, state >> 1
        y[rng.choice(n, n // 5, replace=False)] = np.nan
        np.fill_diagonal(y, 0)
        survey = nf.Network.from_adjacency(y, nodes, directed=True)
        fit = nf.ergm("edges + nodematch('group') + mutual", survey).fit(seed=seed, precision=0.15)
        lower, upper = fit.conf_int().to_numpy().T
        covered += (lower < theta) & (theta < upper)
    for count in covered:
        assert_rate(count, 200, 0.95)
