"""Goodness of fit by network."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.ergm.multiple.residuals import FitByNetwork
from netformula.backends.ergm.postfit.gof import Counts
from tests.backends.ergm.multiple.examples import random_network
from tests.shared import assert_rate


def test_the_odd_network_is_named():
    rng = np.random.default_rng(1)
    networks = {f"<{k}>": random_network(10 + k, rng, density=0.3) for k in range(6)}
    odd = networks["<3>"]
    networks["<3>"] = odd.with_ties([*odd.ties[:24], *odd.ties[:24, ::-1]])
    networks["<5>"] = networks["<5>"].with_nonrespondents(range(7))
    fit = nf.ergm("edges", networks).fit()
    check = fit.gof_by_network(seed=1, statistics="model + mutual", nsim=300)
    assert check.poor == ["<3>"]

    # Only the observed dyads count, so the residuals are those of a binomial.
    chance = 1 / (1 + np.exp(-fit.params.item()))
    ties, seen = np.array([(n.n_edges, n.n_dyads - len(n.unobserved)) for n in networks.values()]).T
    expected = (ties - seen * chance) / np.sqrt(seen * chance * (1 - chance))
    np.testing.assert_allclose(check.residuals["edges"], expected, rtol=0.2, atol=0.35)

    assert "their number: <3>." in repr(check) and "&lt;3&gt;" in check._repr_html_()
    figure = check.plot()
    assert [text.get_text() for text in figure.axes[1].texts] == ["<3>"]
    plt.close(figure)


def test_waves_and_distributions():
    fit = nf.tergm("Form(~edges) + Persist(~edges)", nf.datasets.sampson_waves()).fit()
    check = fit.gof_by_network(seed=1, statistics="Persist(~mutual) + odegree")
    assert check.observed["Persist(1)~mutual"].to_dict() == {1: 8, 2: 8}
    assert check.observed.filter(like="odegree").sum(axis=1).tolist() == [18, 18]
    # Sampson asked for three names, which the model does not know.
    assert sorted(check.poor) == [1, 2]


@pytest.mark.slow
def test_a_true_model_is_blamed_one_time_in_twenty():
    rng, alarms = np.random.default_rng(0), 0

    def counts(mean):
        edges = rng.poisson(mean, 100)
        table = pd.DataFrame({"edges": edges, "rare": rng.binomial(edges, 0.02)}, dtype=float)
        return Counts({"model": table[:1]}, {"model": table[1:]})

    for _ in range(200):
        alarms += bool(FitByNetwork(pd.RangeIndex(4), map(counts, [2, 5, 20, 80]), {}).poor)
    assert_rate(alarms, 200, 0.05)
