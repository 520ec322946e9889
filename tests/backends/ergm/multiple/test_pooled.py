"""One model of several networks."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize

import netformula as nf
from tests.backends.ergm.enumeration import Universe, log_likelihood
from tests.backends.ergm.multiple import examples
from tests.backends.ergm.multiple.examples import assert_fit, random_network

MONKS = nf.datasets.sampson_waves()


def some(sizes, seed=0, **options):
    rng = np.random.default_rng(seed)
    return [random_network(size, rng, **{"density": 0.3} | options) for size in sizes]


def test_monks_against_the_exact_estimate():
    fit = nf.ergm('N(~edges + mutual + nodematch("group3"))', MONKS).fit(seed=1)
    assert list(fit.params.index) == ["N(1)~edges", "N(1)~mutual", "N(1)~nodematch.group3"]
    assert_fit(fit, [-2.84396, 1.38637, 1.98334], [0.16186, 0.30946, 0.20748], -336.8287)
    assert (fit.nobs, fit.llnull) == (918, pytest.approx(-636.309112))


@pytest.mark.parametrize("formula", ["edges + nodematch('group')", "edges + mutual + gwesp"])
def test_a_list_of_one_is_the_plain_fit(formula):
    plain, listed = (nf.ergm(formula, data).fit(seed=2) for data in (MONKS[0], MONKS[:1]))
    pd.testing.assert_frame_equal(plain.summary_frame(), listed.summary_frame())
    assert (plain.llf, plain.nobs) == (listed.llf, listed.nobs)


def test_sizes_predictors_and_unobserved_dyads_against_enumeration():
    rng, worlds = np.random.default_rng(3), {n: Universe(n) for n in (3, 4, 5)}
    networks = []
    for place, n in enumerate([3, 4, 5] * 8):
        dyads = worlds[n].dyads
        network = worlds[n].network(dyads[rng.random(len(dyads)) < 0.5])
        networks.append(network.with_unobserved(dyads[: place % 2]))
    counts = {n: world.statistics("edges + triangle").T for n, world in worlds.items()}
    evidence = [worlds[network.n_nodes].evidence(network) for network in networks]

    def loss(theta):
        weights = {
            n: (theta[0] + theta[1] * np.log(n)) * edges + (theta[2] + 1 / n) * triangles
            for n, (edges, triangles) in counts.items()
        }
        return -sum(
            log_likelihood(weights[network.n_nodes], seen)
            for network, seen in zip(networks, evidence, strict=True)
        )

    best = minimize(loss, np.zeros(3))
    errors = np.sqrt(np.diag(np.linalg.inv(sm.tools.numdiff.approx_hess(best.x, loss))))
    fit = nf.ergm("N(~edges, ~log(n)) + N(~triangle, offset=~1/n)", networks).fit(seed=1)
    assert_fit(fit, best.x, errors, -best.fun)
    assert fit.llnull == pytest.approx(-loss(np.zeros(3)), abs=0.4)


def test_linear_models_against_logistic_regression():
    networks = some([6, 9, 7, 12, 8, 10])
    kinds, budget = ["b", "a", "c", "a", "b", "c"], np.array([1.0, 3, 2, 5, 4, 2])
    networks = [
        net.with_nodes(kind=[k] * net.n_nodes) for net, k in zip(networks, kinds, strict=True)
    ]
    formula = 'N(~edges, ~kind + budget + offset(-log(n))) + N(~nodematch("sex"), subset=~n > 7)'
    fit = nf.ergm(formula, networks).fit()
    rows = [
        [net.adjacency()[i, j], -np.log(n), 1, kind == "b", kind == "c", money, same * (n > 7)]
        for net, kind, money in zip(networks, kinds, budget, strict=True)
        for n, sex in [(net.n_nodes, net.nodes["sex"].to_numpy())]
        for (i, j), same in np.ndenumerate(sex[:, None] == sex)
        if i != j
    ]
    y, offset, *x = np.array(rows, dtype=float).T
    expected = sm.GLM(y, np.transpose(x), sm.families.Binomial(), offset).fit(tol=1e-12)
    assert list(fit.params.index) == [
        *("N(1)~edges", "N(kindb)~edges", "N(kindc)~edges", "N(budget)~edges"),
        "N(1)~nodematch.sex",
    ]
    np.testing.assert_allclose([fit.params, fit.bse], [expected.params, expected.bse], atol=1e-5)
    assert fit.llf == pytest.approx(expected.llf)


def test_a_coefficient_for_each_network_is_its_own_fit():
    networks = some([6, 9, 7])
    networks[1] = networks[1].with_ties([])
    fit = nf.ergm("N(~edges, ~0 + factor(.NetworkID))", networks).fit()
    own = [nf.ergm("edges", network).fit().params.item() for network in networks]
    np.testing.assert_allclose(fit.params, own)
    assert own[1] == -np.inf


def test_named_networks_find_their_rows_and_matrices():
    networks = dict(zip("xyz", some([5, 6, 7]), strict=True))
    schools = pd.DataFrame({"budget": [30.0, 10, 20]}, index=[*"zxy"])
    near = {key: np.full((net.n_nodes,) * 2, net.n_nodes) for key, net in networks.items()}
    model = nf.ergm("N(~edges, ~0 + schools$budget) + edgecov(near)", networks)
    ties = np.array([network.n_edges for network in networks.values()])
    np.testing.assert_allclose(model.statistics().T, [ties * [10, 20, 30], ties * [5, 6, 7]])
    assert list(model.statistics().index) == list(model.simulate([0, 0], seed=1)[0]) == [*"xyz"]
    assert model.exog_names[0] == "N(schools$budget)~edges"
    assert model.variables.keys() == {"schools", "near"}
    assert model.variables["schools"] is schools and model.variables["near"] is near


def test_a_table_as_it_was_read():
    networks = dict(zip("xyz", some([5, 6, 7]), strict=True))
    table = pd.DataFrame({"name": [*"zxy"], "share": [3, 1, 2], "typed": ["3", "-", "2"]})
    table["kind"], table["comma"] = ["a", "A ", "b"], ["0,5", "1,5", "2"]
    ties = np.array([network.n_edges for network in networks.values()])
    assert nf.statistics("N(~edges, ~0 + table$share)", networks).item() == ties @ [1, 2, 3]
    assert len(nf.statistics("N(~edges, ~factor(table$typed))", networks)) == 3
    for column, words in ("typed", "but for '-'"), ("kind", "case or spaces"), ("comma", "decimal"):
        with pytest.raises(nf.DataError, match=words):
            nf.ergm(f"N(~edges, ~table${column})", networks)


def test_graph_attributes_are_predictors():
    graphs = [nx.path_graph(4), nx.cycle_graph(5)]
    graphs[0].graph["year"], graphs[1].graph["year"] = 1, 10
    assert nf.statistics("N(~edges, ~year)", iter(graphs)).tolist() == [8, 53]


def test_levels_are_those_of_all_the_networks():
    path = nf.Network.from_networkx(nx.path_graph(3))
    networks = [path.with_nodes(x=[*levels]) for levels in ("bcc", "aab", "ccc")]
    formula = 'nodefactor("x") + nodematch("x", diff=TRUE) + nodemix("x", levels2=-1)'
    union = nx.disjoint_union_all([network.to_networkx() for network in networks])
    pd.testing.assert_series_equal(nf.statistics(formula, networks), nf.statistics(formula, union))


def test_an_empty_network_among_dense_ones_is_no_sign_of_degeneracy():
    networks = some([40, 40, 40], density=0.4)
    networks[2] = networks[2].with_ties([])
    fit = nf.ergm("edges + mutual", networks).fit(seed=1, precision=0.15)
    ties, mutual = nf.statistics("edges + mutual", networks)
    lone = (ties - 2 * mutual) / 2
    empty = 3 * 780 - mutual - 2 * lone
    exact = np.log([lone / empty, mutual * empty / lone**2])
    assert np.all(np.abs(fit.params - exact) < 0.6 * fit.bse)


def test_networks_without_a_free_dyad_add_nothing():
    first, second = some([8, 4])
    hidden = second.with_nonrespondents(second.ids)
    fit = nf.ergm("edges + mutual", [first, hidden, second.subnetwork([0])]).fit(seed=1)
    alone = nf.ergm("edges + mutual", first).fit(seed=1)
    assert fit.nobs == alone.nobs
    assert np.all(np.abs(fit.params - alone.params) < 0.3 * alone.bse)


def test_constraints_hold_in_each_network():
    networks = some([6, 9])
    for drawn in nf.ergm("mutual", networks, "edges").simulate([1], 3, seed=1):
        assert [net.n_edges for net in drawn] == [net.n_edges for net in networks]


def test_offsets_keep_their_name_in_front():
    model = nf.ergm("N(~offset(edges) + mutual, ~n)", some([6, 9]), offset=[-1, 0])
    assert model.exog_names[1:3] == ["offset(N(n)~edges)", "N(1)~mutual"]
    assert model.offsets.tolist() == [True, True, False, False]


def test_a_decay_for_each_group():
    formula = "N(~gwesp(0.3, fixed=FALSE), ~0 + factor(.NetworkID))"
    model = nf.ergm(f"edges + {formula}", MONKS[:2])
    np.testing.assert_allclose(model.start, [0, 0, 0, 0.3, 0.3])
    theta = np.array([0, 1, 1, 0.2, 0.9])
    for part, network, decay in zip(model.parts, MONKS, theta[3:], strict=False):
        expected = nf.statistics(f"gwesp({decay})", network).item()
        assert part.observed_values(theta) @ part.eta(theta) == pytest.approx(expected)


def test_saved_and_pickled(tmp_path):
    size = pd.Series({"b": 2.0, "a": 1.0, "c": 4.0})
    fit = nf.ergm("N(~edges, ~size) + mutual", dict(zip("abc", MONKS, strict=True))).fit("mple")
    fit.save(tmp_path / "fit")
    for again in nf.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit)):
        assert type(again) is type(fit) and again.model.variables["size"].equals(size)
        assert again.simulate(seed=1) == fit.simulate(seed=1)
        assert "Networks" in again._repr_html_() and "N(size)~edges" in str(nf.table([again]))


A, B, C = some([5, 6, 7])
LOOSE = some([5], directed=False)[0]


@pytest.mark.parametrize(
    ("formula", "data", "words"),
    [
        (
            "edges",
            [A, LOOSE, C],
            "direction.*directed: network 1, network 3; undirected: network 2",
        ),
        ("nodecov('z')", {"x": A.with_nodes(z=range(5)), "y": B}, "Network 'y'.*no attribute 'z'"),
        (
            "nodematch('sex')",
            [A, B.with_nodes(sex=range(6))],
            "text in Network 1|numbers in Network 2",
        ),
        ("nodematch('sex')", [A, B.with_nodes(sex=["f"] * 6)], "case or spaces.*'f' in Network 2"),
        ("edges", [A, "B"], "Network 2: Expected a Network"),
        ("edges", [], "list or a dict of networks"),
        ("N(~edges)", A, "several networks"),
        ("Form(~edges)", [A, B], "nf.tergm"),
        ("sender", [A, B], "nodeofactor"),
        ("meandeg", [A, B], r"N\(~meandeg\)"),
        ("N(~edges, ~sex)", [A, B], "sex varies within Network 1"),
        ("N(~edges, ~z)", [A.with_nodes(z=[1] * 5), B], "no attribute 'z' in Network 2"),
        ("N(~edges, ~log(n - 5))", [A, B], "infinite for Network 1"),
        ("N(~edges, subset=~n > 9)", [A, B], "no network"),
        ("N(~edges, weights=2)", [A, B], "no weights"),
        ("N(~gwesp(fixed=FALSE), ~n)", [A, B], "Fix the decay"),
    ],
)
def test_errors_say_which(formula, data, words):
    with pytest.raises(nf.NetformulaError, match=f"(?s){words}"):
        nf.ergm(formula, data)


@pytest.mark.slow
def test_coefficients_are_recovered_from_200_classrooms():
    networks = examples.classrooms(200, seed=5)
    fit = nf.ergm(examples.CLASSROOM, networks).fit(seed=1, precision=0.15)
    assert np.all(np.abs(fit.params - examples.CLASSROOM_PARAMS) < 3.5 * fit.bse)
    assert fit.bse.max() < 0.06


def test_predictors_are_worked_out_before_the_subset_as_in_r():
    sizes = np.array([8, 10, 13, 9])
    networks = some(sizes)
    ties = np.array([network.n_edges for network in networks])
    found = nf.statistics("N(~edges, ~scale(n), subset=~n > 8)", networks)
    scaled = (sizes - sizes.mean()) / sizes.std(ddof=1)
    assert found.tolist() == pytest.approx([ties[1:].sum(), ties[1:] @ scaled[1:]])

    networks[1:] = [net.with_nodes(urban=k > 0, rooms=k) for k, net in enumerate(networks[1:])]
    found = nf.statistics("N(~edges, ~urban + rooms, subset=-1)", networks)
    assert found.to_dict() == {
        "N(1)~edges": ties[1:].sum(),
        "N(urbanTRUE)~edges": ties[2:].sum(),
        "N(rooms)~edges": ties[2] + 2 * ties[3],
    }


def test_the_summary_says_when_each_network_has_a_scale_of_its_own():
    networks = some([8, 10])
    for term, noted in [
        ("nodeicov(~scale(id))", True),
        ("nodematch(~cut(id, 2))", True),
        ("nodematch(~cut(id, c(-1, 4, 10)))", False),
    ]:
        notes = nf.ergm(f"edges + {term}", networks).fit().notes
        assert any("within each network" in note for note in notes) == noted


def test_a_dict_of_predictors_and_a_subset_of_names_go_by_the_networks_keys():
    networks = dict(zip("abc", some([8, 10, 13]), strict=True))
    years = {"c": 3, "a": 1, "b": 2}
    ties = {key: network.n_edges for key, network in networks.items()}
    found = nf.statistics("N(~edges, ~0 + years) + N(~edges, NULL, c('c', 'a'))", networks)
    assert found.tolist() == [sum(years[key] * ties[key] for key in ties), ties["a"] + ties["c"]]
    del years["b"]
    with pytest.raises(nf.DataError, match="no entry for the networks 'b'"):
        nf.statistics("N(~edges, ~years)", networks)
