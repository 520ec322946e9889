"""Temporal models: statistics, fits, and waves as they come."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import netformula as nf
from tests.backends.ergm.enumeration import Universe, maximum
from tests.backends.ergm.multiple import examples
from tests.backends.ergm.multiple.examples import assert_fit, random_network
from tests.shared import assert_rate

MONKS = nf.datasets.sampson_waves()
SEPARABLE = 'Form(~edges + mutual + nodematch("group3")) + Persist(~edges + mutual)'
OPERATORS = {
    "Form": (np.maximum, 1),
    "Persist": (np.minimum, 1),
    "Diss": (np.minimum, -1),
    "Change": (np.logical_xor, 1),
    "Cross": (lambda before, now: now, 1),
}


def dense(network):
    return network.adjacency().toarray()


def rebuilt(wave, nodes, **options):
    """The wave as if it had been read with this table of nodes."""
    edges = wave.edges[wave.edges.isin(set(nodes["id"])).all(axis=1)]
    return nf.Network.from_edges(edges, nodes, directed=wave.directed, **options)


def test_monks_against_the_exact_estimate():
    fit = nf.tergm(SEPARABLE, MONKS).fit(seed=1)
    assert list(fit.params.index) == [
        *("Form(1)~edges", "Form(1)~mutual", "Form(1)~nodematch.group3"),
        *("Persist(1)~edges", "Persist(1)~mutual"),
    ]
    params = [-3.89917, 1.17519, 2.27200, 0.46106, 0.71379]
    assert_fit(fit, params, [0.34373, 0.44947, 0.41808, 0.25669, 0.49060], -173.21745)
    assert (fit.nobs, fit.llnull) == (612, pytest.approx(-424.206075))


@pytest.mark.parametrize(("operator", "sign"), [("Persist", 1), ("Diss", -1)])
def test_independent_monks_against_tergm(operator, sign):
    terms = '(~edges + nodematch("group3"))'
    fit = nf.tergm(f"Form{terms} + {operator}{terms}", MONKS).fit()
    expected = [-3.742947, 2.703523, -0.325422 * sign, 1.508118 * sign]
    np.testing.assert_allclose(fit.params, expected, atol=1e-5)
    np.testing.assert_allclose(fit.bse, [0.337247, 0.400517, 0.363976, 0.448597], rtol=1e-3)
    assert (fit.llf, fit.bic) == pytest.approx((-171.753842, 369.174612))


def test_names_and_values_are_tergms():
    expected = {
        "Diss(1)~idegree0": -4,
        "Change(1)~mutual": 7,
        "Form(1)~gwesp.OTP.fixed.0.5": 131.7916,
        "Form(.Time)~edges": 223,
        "Form(factor(.TimeID)1)~edges": 77,
        "Form(factor(.TimeID)2)~edges": 73,
        "Form(x,1)~edges": 150,
        "Form(x,.TimeDelta)~edges": 150,
        "mutual": 30,
    }
    found = nf.statistics(
        "Diss(~idegree(0)) + Change(~mutual) + Form(~gwesp(0.5, fixed=TRUE))"
        " + Form(~edges, lm=~0 + .Time) + Form(~edges, lm=~0 + factor(.TimeID))"
        ' + Form(~edges, ~.TimeDelta, label="x") + mutual',
        MONKS,
    )
    assert found.to_dict() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize(
    ("directed", "terms"),
    [
        (True, "edges + mutual + gwesp + nodematch('sex') + idegree(0:2)"),
        (False, "triangle + isolates + edges + F(~gwesp, ~nodematch('sex'))"),
    ],
)
def test_chains_keep_the_statistics_of_the_derived_network(operator, directed, terms):
    rng, (combine, sign) = np.random.default_rng(1), OPERATORS[operator]
    waves = [random_network(8, rng, directed, density=0.35) for _ in range(2)]
    model = nf.tergm(f"{operator}(~{terms})", waves)
    arguments = np.zeros(len(model.exog_names)), 3, 1
    drawn = model.simulate(*arguments, burn_in=300, interval=100)
    kept = model.simulate(*arguments, "statistics", burn_in=300, interval=100)
    for (wave,), row in zip(
        [waves[1:], *drawn], [*model.statistics().values, *kept.values], strict=True
    ):
        derived = wave.with_ties(np.argwhere(combine(dense(waves[0]), dense(wave))))
        np.testing.assert_allclose(row, sign * nf.statistics(terms, derived), atol=1e-9)


def test_dependent_terms_against_enumeration():
    world, rng = Universe(5), np.random.default_rng(4)
    states = rng.integers(1024, size=13)
    waves = [world.network(world.dyads[world.bits[state] == 1]) for state in states]
    edges, triangles, gwesp = world.statistics("edges + triangle + gwesp").T
    now = np.arange(1024)
    tables = np.array(
        [
            [edges, gwesp[now | old], -triangles[now & old], triangles[now ^ old]]
            for old in states[:-1]
        ]
    )

    def weigh(theta):
        """The waves as they were, and all else that could have been, as two outcomes."""
        weights = theta @ tables
        seen = np.sum(weights[np.arange(12), states[1:]] - logsumexp(weights, axis=1))
        return np.array([seen, np.log1p(-np.exp(seen))])

    formula = "Cross(~edges) + Form(~gwesp) + Diss(~triangle) + Change(~triangle)"
    exact = maximum(weigh, np.zeros(4), np.array([0, -np.inf]))
    assert_fit(nf.tergm(formula, waves).fit(seed=1), *exact)


def test_memory_and_delayed_reciprocity():
    first, second, now = map(dense, MONKS)
    expected = {
        "memory": 2 * second - 1,
        "memory('autoregression')": second,
        "memory('innovation')": 1 - second,
        "memory('loss', lag=2)": -first,
        "delrecip": second.T,
        "delrecip(TRUE, 2)": 2 * first.T - 1,
    }
    model = nf.tergm(" + ".join(expected), MONKS)
    assert list(model.keys) == [2] and "first 2 waves" in model.notes[0]
    assert model.statistics().loc[2].tolist() == [np.sum(now * x) for x in expected.values()]


def test_memory_is_a_separable_model_in_other_words():
    formulas = "edges + memory", "Form(~edges) + Persist(~edges)"
    memory, (form, persist) = (nf.tergm(formula, MONKS).fit().params for formula in formulas)
    np.testing.assert_allclose(memory, [(form + persist) / 2, (persist - form) / 2])


def test_the_order_of_nodes_makes_no_difference():
    near = np.random.default_rng(0).random((18, 18))
    shuffled = [rebuilt(w, w.nodes.sample(frac=1, random_state=k)) for k, w in enumerate(MONKS)]
    formula = f"{SEPARABLE} + edgecov(near)"
    plain = nf.tergm(formula, MONKS).fit(seed=1, precision=0.15)
    later = nf.tergm(formula, [MONKS[0], *shuffled[1:]]).fit(seed=1, precision=0.15)
    pd.testing.assert_frame_equal(plain.summary_frame(), later.summary_frame())

    exact = nf.tergm(formula, MONKS).fit("mple").params
    near = pd.DataFrame(near, MONKS[0].ids, MONKS[0].ids)
    np.testing.assert_allclose(nf.tergm(formula, shuffled).fit("mple").params, exact)


def test_ids_match_across_types():
    rng = np.random.default_rng(0)
    first, second = (random_network(6, rng, density=0.4) for _ in range(2))
    text = nf.Network.from_edges(
        second.edges.astype(str), second.nodes.astype(str)[::-1], directed=True
    )
    formula = "Persist(~edges + mutual)"
    assert nf.statistics(formula, [first, text]).equals(nf.statistics(formula, [first, second]))


def test_nodes_that_join_or_leave():
    rows = [slice(0, 15), slice(2, 18), slice(0, 17)]
    waves = [rebuilt(w, w.nodes.iloc[own][::-1]) for w, own in zip(MONKS, rows, strict=True)]
    fit = nf.tergm("Form(~edges) + Persist(~edges)", waves).fit()
    table = np.zeros((2, 2))
    for step, kept in enumerate([slice(2, 15), slice(2, 17)]):
        before, now = (dense(wave)[kept, kept].astype(int) for wave in MONKS[step : step + 2])
        np.add.at(table, (before, now), 1 - np.eye(len(now)))
    np.testing.assert_allclose(fit.params, np.log(table[:, 1] / table[:, 0]))
    assert fit.nobs == table.sum()
    assert "Wave 2: 3 joined, 2 left; Wave 3: 2 joined, 1 left" in fit.notes[0]


def test_values_in_node_order_are_refused_once_the_nodes_change():
    waves = [MONKS[0].subnetwork(range(17)), MONKS[1], MONKS[2].subnetwork(range(1, 18))]
    age, near = np.arange(17), np.ones((17, 17))  # noqa: F841
    for formula in "nodecov(~age)", "edgecov(near)":
        with pytest.raises(nf.DataError, match="Wave 3.*not all have the same nodes"):
            nf.tergm(formula, waves)


def test_two_modes_in_any_order():
    first = nf.datasets.davis()
    second = first.with_ties(first.ties[::2])
    order = [*range(17, 0, -1), *range(31, 17, -1)]
    moved = rebuilt(second, second.nodes.iloc[order], bipartite=17)
    expected = nf.statistics("b2star(2)", second.subnetwork(order)).item()
    assert nf.statistics("Persist(~b2star(2))", [first, moved]).item() == expected


@pytest.mark.parametrize("imputer", ["previous", "next", "majority", 0, "1"])
def test_unobserved_dyads_in_the_past(imputer):
    waves = [MONKS[0], MONKS[1].with_nonrespondents(MONKS[1].ids[:2]), MONKS[2]]
    with pytest.raises(nf.DataError, match=r"Wave 2 has 34 unobserved dyads.*na_impute"):
        nf.tergm("Persist(~edges)", waves)
    model = nf.tergm("Persist(~edges)", waves, na_impute=imputer)
    first, past, now = map(dense, MONKS)
    past[:2] = {"previous": first[:2], "next": now[:2], "1": 1}.get(imputer, 0)
    assert model.statistics().loc[2].item() == np.sum(past * now)
    assert model.nobs == 612 - 34


def test_unobserved_dyads_in_the_last_wave_need_no_rule():
    waves = [*MONKS[:2], MONKS[2].with_nonrespondents(MONKS[2].ids[:1])]
    fit = nf.tergm("Form(~edges) + Persist(~edges)", waves).fit()
    assert fit.nobs == 612 - 17
    with pytest.raises(nf.DataError, match="Wave 3 has 17 unobserved"):
        fit.forecast()


def test_saved(tmp_path):
    waves = {1990: MONKS[0].with_nonrespondents(MONKS[0].ids[:1]), 1991: MONKS[1], 1995: MONKS[2]}
    formula = "Form(~edges, ~.TimeDelta) + Persist(~edges)"
    fit = nf.tergm(formula, waves, times=list(waves), na_impute="next").fit()
    fit.save(tmp_path / "fit")
    again = nf.load(tmp_path / "fit")
    assert again.forecast(2, seed=1) == fit.forecast(2, seed=1)
    assert again.model.statistics().loc[1995].tolist() == [73, 4 * 73, 40]
    assert "CMLE" in again._repr_html_()


RENAMED = nf.Network.from_edges(MONKS[1].edges.replace("Basil", "basil"), directed=True)
STRANGERS = random_network(5, np.random.default_rng(0), density=0.5)
BARE = rebuilt(MONKS[1], MONKS[1].nodes[["id"]])
LOOSE = nf.Network.from_networkx(MONKS[1].to_networkx().to_undirected())


@pytest.mark.parametrize(
    ("formula", "waves", "options", "words"),
    [
        ("edges", MONKS[:1], {}, "at least two waves"),
        ("edges", MONKS[0], {}, "list or a dict"),
        ("edges", [MONKS[0], LOOSE], {}, "directed: wave 1; undirected: wave 2"),
        (SEPARABLE, [MONKS[0], BARE, MONKS[2]], {}, "Wave 2: There is no attribute 'group3'"),
        ("edges", [MONKS[0], RENAMED], {}, "Wave 1 and Wave 2.*'Basil' and 'basil'"),
        ("edges", [MONKS[0], STRANGERS], {}, "Wave 2 has no pair of nodes in common"),
        ("memory(lag=3)", MONKS, {}, "at least 4 waves"),
        ("memory(lag=0.5)", MONKS, {}, "whole number"),
        ("memory('stable')", MONKS, {}, "Did you mean 'stability'"),
        ("Symmetrize(~Form(~edges))", MONKS, {}, "cannot go inside"),
        ("edges", MONKS, {"times": [1, 3, 2]}, "3 increasing numbers"),
        ("edges", MONKS, {"na_impute": "last"}, "na_impute must be one of"),
    ],
)
def test_errors_say_which(formula, waves, options, words):
    with pytest.raises(nf.NetformulaError, match=f"(?s){words}"):
        nf.tergm(formula, waves, **options)


@pytest.mark.slow
def test_coefficients_are_recovered_from_a_panel():
    fit = nf.tergm(examples.PANEL, examples.panel(40, 40, seed=2)).fit(seed=1, precision=0.1)
    assert np.all(np.abs(fit.params - examples.panel_params(40)) < 3.5 * fit.bse)
    assert fit.bse.max() < 0.25


@pytest.mark.slow
def test_intervals_cover_in_simulated_panels():
    formula, truth = "Form(~edges + mutual) + Persist(~edges + mutual)", [-2.5, 1, 0, 1]
    first = random_network(20, np.random.default_rng(0), density=0.2)
    covered = np.zeros(4)
    for seed, waves in enumerate(nf.tergm(formula, [first] * 2).forecast(truth, 2, 200, seed=1)):
        lower, upper = (
            nf.tergm(formula, [first, *waves]).fit(seed=seed, precision=0.15).conf_int().T.values
        )
        covered += (lower < truth) & (truth < upper)
    for count in covered:
        assert_rate(count, 200, 0.95)


def test_misreporting_is_refused_since_the_past_would_stay_uncorrected():
    model = nf.tergm("Form(~edges) + Persist(~edges)", MONKS)
    with pytest.raises(nf.NetformulaError, match="earlier waves as known"):
        nf.sampling.misreport_grid(model, false_negative=[0, 0.1])


def test_an_operator_inside_form_sees_the_ties_of_both_waves():
    unions = [dense(before) + dense(now) for before, now in pairwise(MONKS)]
    either = [(y + y.T > 0) * 1 for y in unions]
    expected = sum(np.trace(y @ y @ y) / 6 for y in either)
    assert nf.statistics("Form(~Symmetrize(~triangle))", MONKS).item() == expected
