"""Standard errors of a pseudo-likelihood estimate, and the coverage of intervals."""

import networkx as nx
import numpy as np
import pytest

import netformula as nf
from tests.shared import assert_rate

# Under edges + mutual the MPLE is the MLE, a function of the counts of 28 mutual, 32 asymmetric
# and 93 empty pairs. The logit counts each pair twice.
EXACT = np.sqrt([1 / 32 + 1 / 93, 1 / 28 + 4 / 32 + 1 / 93])


@pytest.fixture(scope="module")
def model():
    return nf.ergm("edges + mutual", nf.datasets.sampson())


def test_the_naive_errors_are_too_small_and_say_so(model):
    fit = model.fit("mple")
    assert fit.bse["mutual"] < 0.75 * EXACT[1]
    assert "too small" in " ".join(str(fit.summary()).split())


@pytest.mark.parametrize("cov_type", ["sandwich", "bootstrap"])
def test_simulated_errors_are_right(model, cov_type, tmp_path):
    model.fit("mple", seed=1, cov_type=cov_type, nsim=250).save(tmp_path / "fit.nf")
    fit = nf.load(tmp_path / "fit.nf")
    np.testing.assert_allclose(fit.bse, EXACT, rtol=3.5 / np.sqrt(2 * 250))
    assert fit.params.equals(model.fit("mple").params)
    assert (fit.seed, fit.settings["cov_type"]) == (1, cov_type) and cov_type in fit.notes[-1]


def test_a_bootstrap_with_many_failures_is_refused():
    model = nf.ergm("edges + triangle", nx.Graph([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5)]))
    with pytest.raises(nf.EstimationError, match="no finite estimate"):
        model.fit("mple", seed=1, cov_type="bootstrap", nsim=40)


def test_cov_type_is_never_ignored(model):
    with pytest.raises(nf.NetformulaError, match='method="mple"'):
        model.fit(cov_type="sandwich")


@pytest.mark.slow
def test_errors_do_not_depend_on_the_number_of_processes(model):
    one, two = (model.fit("mple", 1, cov_type="sandwich", nsim=150, n_jobs=n) for n in (1, 2))
    assert one.bse.equals(two.bse)


@pytest.mark.slow
def test_intervals_cover_the_coefficients_of_a_known_model_with_gwesp():
    n, truth = 150, np.array([-4.6, 1.0, 0.5])
    nodes = nf.Network.from_networkx(nx.empty_graph(n)).with_nodes(group=np.arange(n) % 3)
    model = nf.ergm("edges + nodematch('group') + gwesp(0.25)", nodes)
    covered = np.zeros(3)
    for seed, network in enumerate(model.simulate(truth, 200, seed=1)):
        lower, upper = model.with_data(network).fit(seed=seed).conf_int().to_numpy().T
        covered += (lower < truth) & (truth < upper)
    for count in covered:
        assert_rate(count, 200, 0.95)
