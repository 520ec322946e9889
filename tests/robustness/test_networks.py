"""Robust random graph models, against every network on a few nodes."""

import networkx as nx
import numpy as np
import pytest
from scipy.special import logsumexp
from statsmodels.tools.numdiff import approx_hess

import netformula as nf
from tests.backends.ergm.enumeration import Universe
from tests.robustness.objectives import general_maximum, radius

THREE, FOUR = Universe(3, directed=True), Universe(4, directed=True)
ARCS = [(0, 1), (1, 0), (2, 3), (3, 2), (1, 2)]
TEAMS = [[(0, 1), (1, 0)], [], [(0, 1), (1, 0), (1, 2), (2, 1)], [(0, 2)], [(1, 2), (2, 1), (0, 1)]]


def enumerated(universe, formula, networks, misreport=(0, 0), allowed=slice(None)):
    """The objective in (theta, r), with each network's true probability."""
    rows, kinds = np.unique(universe.statistics(formula)[allowed], axis=0, return_inverse=True)
    evidence = [np.exp(universe.evidence(net, misreport)[allowed]) for net in networks]
    given = np.array([np.bincount(kinds, each) for each in evidence])

    def objective(theta, r):
        weights = rows @ theta
        p = given @ np.exp(weights - logsumexp(weights, b=np.bincount(kinds)))
        return -np.log1p(np.exp(2 * r) * (1 / p - 1)).sum()

    return objective


def assert_optimum(report, objective):
    level = report.tolerances[1]
    fit = report[level]
    params, value = general_maximum(
        lambda theta: objective(theta, radius(report, level, theta)), report.nominal.params
    )
    bound = 4 * fit.mc_se.fillna(0) + 1e-4
    assert np.all(np.abs(fit.params - params) <= bound)
    # The tolerance has moved the estimate by much more than the error allowed.
    assert np.any(np.abs(report.nominal.params - params) > 2 * bound)
    return fit, value


@pytest.mark.parametrize(
    ("unobserved", "misreport", "norm", "terms"),
    [
        (None, None, "l2", None),
        pytest.param(None, None, "l2", "all", marks=pytest.mark.slow),
        pytest.param(None, None, "box", {"edges": 0.2, "mutual": 1}, marks=pytest.mark.slow),
        ([(0, 3), (2, 0)], None, "l2", None),
        pytest.param(None, (0.02, 0.05), "l2", None, marks=pytest.mark.slow),
    ],
)
def test_one_network(unobserved, misreport, norm, terms):
    network = FOUR.network(ARCS, unobserved)
    model = nf.ergm("edges + mutual", network, misreport=misreport)
    report = nf.robust(model, terms=terms, norm=norm).fit(seed=1, precision=0.025, breakdown=False)
    objective = enumerated(FOUR, "edges + mutual", [network], misreport or (0, 0))
    fit, value = assert_optimum(report, objective)
    assert abs(fit.llf - value) <= 4 * fit.llf_mc_se + 0.02


@pytest.mark.slow
def test_a_constrained_network():
    network = FOUR.network([(0, 1), (1, 0), (2, 3), (3, 2), (1, 2), (0, 2)])
    report = nf.robust(nf.ergm("mutual", network, "edges")).fit(
        seed=1, precision=0.025, breakdown=False
    )
    assert_optimum(report, enumerated(FOUR, "mutual", [network], allowed=FOUR.bits.sum(1) == 6))


@pytest.mark.slow
def test_pooled_networks_too_small_for_the_short_form():
    networks = [THREE.network(np.reshape(ties, (-1, 2))) for ties in TEAMS]
    report = nf.robust(nf.ergm("edges + mutual", networks)).fit(
        seed=1, precision=0.015, breakdown=False
    )
    assert report.units["mutual"] == pytest.approx(np.std([1, 0, 2, 0, 1], ddof=1))
    objective = enumerated(THREE, "edges + mutual", networks)
    fit, _ = assert_optimum(report, objective)
    short, _ = general_maximum(
        lambda theta: objective(theta, 0) - 10 * radius(report, report.tolerances[1], theta), [0, 1]
    )
    assert np.any(np.abs(fit.params - short) > 4 * fit.mc_se)


@pytest.mark.parametrize("unobserved", [None, [(0, 3), (2, 0)]])
def test_independent_dyads_are_exact(unobserved):
    formula = "edges + nodematch('group')"
    networks = [FOUR.network(ties, unobserved) for ties in (ARCS, ARCS[1:], ARCS[:2])]
    report = nf.robust(nf.ergm(formula, networks), terms="all", unit="absolute").fit()
    objective = enumerated(FOUR, formula, networks)
    fit, value = assert_optimum(report, objective)
    assert fit.llf == pytest.approx(value)
    level = report.tolerances[1]
    hessian = approx_hess(fit.params, lambda theta: objective(theta, radius(report, level, theta)))
    bread = np.linalg.inv(hessian)
    expected = bread @ np.linalg.inv(report.nominal.cov_params()) @ bread
    np.testing.assert_allclose(fit.cov_params(), expected, rtol=1e-3)


def dyad_census_objective(networks):
    """With edges and mutual, the pairs of nodes are independent."""
    counts = sum(nf.statistics("edges + mutual", network) for network in networks).to_numpy()
    pairs = sum(network.n_dyads for network in networks) / 2
    return lambda theta, r: (
        counts @ theta
        - pairs * np.log(1 + 2 * np.exp(theta[0]) + np.exp(2 * theta[0] + theta[1]))
        - 2 * r * len(networks)
    )


@pytest.mark.slow
@pytest.mark.parametrize("networks", [[nf.datasets.sampson()], nf.datasets.sampson_waves()])
def test_real_networks_against_the_closed_form(networks):
    data = networks if len(networks) > 1 else networks[0]
    report = nf.robust(nf.ergm("edges + mutual", data)).fit(
        seed=1, precision=0.025, breakdown=False
    )
    objective, width = dyad_census_objective(networks), report.units["mutual"]
    fit, value = assert_optimum(report, objective)
    assert abs(fit.llf - value) <= 4 * fit.llf_mc_se + 0.02

    def hessian(theta):
        return approx_hess(np.asarray(theta), lambda theta: objective(theta, 0))

    bread = np.linalg.inv(hessian(fit.params))
    sandwich = bread @ -hessian(report.nominal.params) @ bread
    np.testing.assert_allclose(fit.bse, np.sqrt(np.diag(sandwich)), rtol=0.1)
    edges, mutual = sum(nf.statistics("edges + mutual", network) for network in networks)
    by_chance = edges**2 / sum(network.n_dyads for network in networks) / 2
    critical = (mutual - by_chance) / (2 * len(networks) * width)
    assert report.critical_tolerance == pytest.approx(critical, rel=0.02)
    if len(networks) == 1:
        assert width == pytest.approx(np.sqrt(-hessian(report.nominal.params)[1, 1]), rel=0.05)


def test_waves_pay_for_each_transition():
    waves = nf.datasets.sampson_waves()
    model = nf.tergm("Form(~edges) + Persist(~edges)", waves)
    report = nf.robust(model, 1, model.exog_names[1]).fit()
    ties = [set(map(tuple, wave.ties)) for wave in waves]
    kept = [len(ties[0] & ties[1]), len(ties[1] & ties[2])]
    assert report.units.iloc[0] == pytest.approx(np.std(kept, ddof=1))
    share = (sum(kept) - 2 * 2 * report.units.iloc[0]) / (len(ties[0]) + len(ties[1]))
    assert report[1].params.iloc[1] == pytest.approx(np.log(share / (1 - share)))


@pytest.mark.slow
def test_a_statistic_on_which_the_networks_agree_takes_the_models_spread():
    model = nf.tergm(
        "Form(~edges + mutual) + Persist(~edges + mutual)", nf.datasets.sampson_waves()
    )
    report = nf.robust(model).fit(seed=1)
    assert (report.units > 0).all()
    assert "under the fitted model for Persist(1)~mutual" in report.facts["Tolerance unit"]


@pytest.mark.slow
def test_offsets_and_infinite_coefficients_stay_as_they_are():
    model = nf.ergm(
        "edges + offset(mutual) + odegree(0) + gwesp", nf.datasets.sampson(), offset=1.5
    )
    report = nf.robust(model, 0.1, "all").fit(seed=1, breakdown=False)
    assert list(report.units.index) == list(report.verdicts.index) == model.exog_names[::3]
    assert list(report[0.1].params.iloc[1:3]) == [1.5, -np.inf]


@pytest.mark.slow
def test_errors_in_the_density_are_followed_only_as_far_as_the_chains_can():
    graph = nx.gnm_random_graph(60, 50, seed=0, directed=True)
    graph.add_edges_from([(j, i) for i, j in list(graph.edges)[:10]])
    report = nf.robust(nf.ergm("edges + mutual", graph), terms="all").fit(seed=1)
    assert np.isnan(report.critical_tolerance)
    assert report.held_throughout["edges"]
    assert report.breakdown["edges"] == report.path["tolerance"].max()
    assert "over " in str(report.summary())
    with pytest.raises(nf.EstimationError, match=r"tolerance of 100.*sets the density"):
        nf.robust(report.nominal.model, 100, "all").fit(seed=1, breakdown=False)


def test_a_seed_repeats_the_report_and_the_ordinary_fit():
    model = nf.ergm("edges + mutual", nf.datasets.sampson())
    first, second = (nf.robust(model, [0, 0.5]).fit(seed=3) for _ in range(2))
    assert str(first.summary()) == str(second.summary())
    assert first[0].params.equals(model.fit(seed=3).params)
    # A robust fit simulates from its own coefficients.
    means = [fit.simulate(200, 1, "statistics")["mutual"].mean() for fit in first.fits.values()]
    assert means[0] - means[1] == pytest.approx(first.units["mutual"], abs=1.5)
