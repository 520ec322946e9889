"""Studies of designs, against closed forms and the published table."""

import networkx as nx
import numpy as np
import pytest
from scipy.special import logit, rel_entr, softmax

import netformula as nf
from netformula.sampling import Egocentric, LinkTracing, study
from netformula.sampling.divergence import divergence
from netformula.sampling.reweighting import reweighted_fit
from tests.backends.ergm.enumeration import Universe
from tests.reference_networks import load_network
from tests.shared import needs_reference, reference_json


def test_a_study_of_density_has_a_closed_form(tmp_path):
    graph = nx.path_graph(5)
    graph.add_nodes_from([5, 6])
    design = LinkTracing(seeds=2, waves=1)
    result = study(nf.ergm("edges", graph), design, seed=1)
    shares = np.array([s.n_edges / (21 - len(s.unobserved)) for s in design.all_samples(graph)])
    shares[shares == 0], whole = np.nan, 4 / 21
    np.testing.assert_allclose(result.estimates["edges"], logit(shares), atol=1e-7)
    divergences = 21 * (rel_entr(whole, shares) + rel_entr(1 - whole, 1 - shares))
    np.testing.assert_allclose(result.samples["divergence"], divergences, atol=1e-7)
    errors, row = (logit(shares) - logit(whole))[:-1], result.table.loc["edges"]
    assert row["bias_percent"] == pytest.approx(100 * errors.mean() / -logit(whole))
    assert row["efficiency_loss_percent"] == pytest.approx(100 * np.mean(errors**2) * 4 * 17 / 21)

    assert (result.n_failed, result.samples["seeds"].iloc[-1]) == (1, (5, 6))
    assert "leaves out the 1 of 21 samples" in str(result.summary())
    assert "no estimate (1)" in [text.get_text() for text in result.plot().get_legend().texts]
    assert result.subset(result.samples["respondents"] > 2).table.equals(result.table)
    result.save(tmp_path / "study.nf")
    assert repr(nf.load(tmp_path / "study.nf")) == repr(result)


def pairs_likelihood(theta, sample):
    """Of edges + mutual, under which pairs are independent."""
    states = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    chances = softmax(states.sum(axis=1) * theta[0] + states.prod(axis=1) * theta[1])
    y, upper = sample.adjacency().toarray(), np.triu_indices(sample.n_nodes, 1)
    y[*sample.unobserved.T] = np.nan
    pairs = np.column_stack([y[upper], y.T[upper]])[:, None]
    return np.log(((pairs == states) | np.isnan(pairs)).all(axis=2) @ chances).sum()


def test_reweighted_fits_equal_the_exact_ones_or_are_declined():
    from scipy.optimize import minimize

    monks = nf.datasets.sampson()
    model = nf.ergm("edges + mutual", monks)
    complete = model.fit(seed=1, precision=0.01)
    for seed in range(4):
        sample = Egocentric(16).draw(monks, seed=seed)
        params, mc_se = reweighted_fit(complete, model.with_data(sample), seed, precision=0.05)
        exact = minimize(lambda theta, y: -pairs_likelihood(theta, y), params, args=(sample,)).x
        assert np.all(np.abs(params - exact) < 4 * mc_se)
    small = model.with_data(Egocentric(3).draw(monks, seed=1))
    assert reweighted_fit(complete, small, seed=1, precision=0.05) is None


@pytest.mark.parametrize("other", [[-0.2, 0.3], [1.5, 0.5]], ids=["near", "far"])
def test_the_divergence_equals_that_by_enumeration(other):
    six = Universe(6)
    network = six.network([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (1, 4), (2, 5)])
    fit = nf.ergm("edges + gwesp", network).fit(seed=1, precision=0.01)
    statistics = six.statistics("edges + gwesp")
    exact = rel_entr(softmax(statistics @ fit.params), softmax(statistics @ other)).sum()
    assert divergence(fit, np.array(other), seed=2) == pytest.approx(exact, rel=0.1)


@pytest.mark.slow
def test_a_study_is_the_same_in_parallel():
    model = nf.ergm("edges + mutual", nf.datasets.sampson())
    one, two = (study(model, Egocentric(14), 4, seed=1, n_jobs=n, precision=0.2) for n in (1, 2))
    assert one.estimates.equals(two.estimates)
    assert one.samples.equals(two.samples)


def test_what_cannot_be_studied_is_refused():
    monks = nf.datasets.sampson()
    model = nf.ergm("edges", monks)
    for arguments, words in [
        ((model.fit(), Egocentric(3)), "model of one network"),
        ((nf.ergm("edges", [monks, monks]), Egocentric(3)), "model of one network"),
        ((model, "egocentric"), "design must be"),
        ((model, Egocentric(3), 0), "nsamples"),
        ((nf.ergm("edges", monks.with_nonrespondents("Basil")), Egocentric(3)), "unobserved"),
        ((nf.ergm("edges", monks, misreport=(0, 0.1)), Egocentric(3)), "misreport"),
    ]:
        with pytest.raises(nf.NetformulaError, match=words):
            study(*arguments)


@needs_reference
@pytest.mark.slow
def test_the_published_study_of_the_law_firm():
    (case,) = (case for case in reference_json("ergm/fits.json") if case["id"] == "lazega_gwesp")
    result = study(
        nf.ergm(case["formula"], load_network("lazega")), LinkTracing(2, 2), seed=1, precision=0.08
    )
    table, published = result.table, case["published"]
    assert (len(result.estimates), result.n_failed) == (630, 1)
    np.testing.assert_allclose(table["complete"], published["coef"], atol=0.025)
    np.testing.assert_allclose(table["se"], published["se"], atol=0.015)
    np.testing.assert_allclose(
        table["bias_percent"].abs(), [0.2, 0.8, 0.3, 0.4, 0.8, 0.9, 0.7], atol=0.5
    )
    # Two samples of a few nodes make up much of the squared error, and are the least precise.
    np.testing.assert_allclose(
        table["rmse_percent"], [1.2, 3.7, 3.1, 5.3, 4.3, 4.7, 2.9], rtol=0.25
    )
