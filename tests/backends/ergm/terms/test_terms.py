"""Every registered term, against its definition counted by brute force."""

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.ergm.evaluation import Evaluator, stack
from netformula.backends.ergm.terms import TERMS, Context
from netformula.formula import Scope, parse
from tests.backends.ergm.terms import definitions as by_hand

VARIABLES = by_hand.VARIABLES | {"v": by_hand.V}
CASES = [(formula, kind, count) for formula, kinds, count in by_hand.CASES for kind in kinds]


def random_ties(kind, density, rng):
    matrix = (rng.random((by_hand.N,) * 2) < density) & ~np.eye(by_hand.N, dtype=bool)
    if kind != "d":
        matrix = np.triu(matrix) | np.triu(matrix).T
    return by_hand.ties_of(matrix & by_hand.ACROSS if kind == "b" else matrix, kind)


def network_of(y):
    nodes = pd.DataFrame({"id": by_hand.NODES, "g": by_hand.G, "h": by_hand.H, "x": by_hand.X})
    edges = pd.DataFrame([d for d in by_hand.dyads(y) if y[d]], columns=["source", "target"])
    return nf.Network.from_edges(
        edges,
        nodes,
        directed=y.kind == "d",
        bipartite=by_hand.N_FIRST if y.kind == "b" else None,
        covariates={"w": by_hand.W, "near": by_hand.NEAR},
    )


def build(formula, network, counts=False):
    return Context(network, Scope(VARIABLES), counts=counts).build(parse(formula).terms)


def with_tie(y, dyad, value):
    changed = y.copy()
    changed[dyad] = value
    if y.kind != "d":
        changed[dyad[::-1]] = value
    return changed


@pytest.mark.parametrize(("formula", "kind", "count"), CASES, ids=[f"{c[0]}-{c[1]}" for c in CASES])
def test_values_and_changes_equal_a_count_by_hand(formula, kind, count):
    rng = np.random.default_rng(1)
    for density in 0, 0.25, 0.5, 0.8:
        y = random_ties(kind, density, rng)
        network = network_of(y)
        statistics = build(formula, network, counts=True)
        evaluator = Evaluator(statistics, network)
        assert evaluator.values == pytest.approx(np.ravel(count(y)), abs=1e-8)
        assert (evaluator.values >= stack(statistics, "lower") - 1e-8).all()
        assert (evaluator.values <= stack(statistics, "upper") + 1e-8).all()

        dyads = rng.permutation(by_hand.dyads(y))[:3]
        expected = [
            np.ravel(count(with_tie(y, d, 1))) - 1.0 * np.ravel(count(with_tie(y, d, 0)))
            for d in map(tuple, dyads)
        ]
        assert evaluator.changes(dyads) == pytest.approx(np.array(expected), abs=1e-8)
    assert_dyad_classes_hold(statistics, network, np.array(by_hand.dyads(y)))


def assert_dyad_classes_hold(statistics, network, dyads):
    """Exact fits let one dyad stand for all that a statistic declares alike."""
    for statistic in statistics:
        if statistic.dyadic is None:
            continue
        changes = Evaluator([statistic], network).changes(dyads)
        blank = Evaluator([statistic], network, ties=np.empty((0, 2), int)).changes(dyads)
        assert changes == pytest.approx(blank)
        if statistic.dyadic.by_dyad:
            continue
        listed = {tuple(dyad) for table in statistic.dyadic.listed for dyad in table}
        seen = {}
        for dyad, row in zip(dyads, changes, strict=True):
            ends = [tuple(values[end] for values in statistic.dyadic.attributes) for end in dyad]
            key = tuple(sorted(ends) if network.kind == "undirected" else ends)
            if tuple(dyad) not in listed:
                assert row == pytest.approx(seen.setdefault(key, row))


def test_every_term_has_a_definition():
    covered = {term.name for formula, _, _ in by_hand.CASES for term in parse(formula).terms}
    own = [entry for entry in TERMS if entry.function.__module__.startswith("netformula.")]
    # These need several networks, and are counted by hand beside their models.
    elsewhere = ("several", "temporal")
    plain = {e.name for e in own if not e.function.__module__.endswith(elsewhere)}
    assert plain - covered <= {"Project", "Proj1", "Proj2"}


CURVED = [
    *[(f"gw{pairs}sp", "u", "") for pairs in "edn"],
    *[("gwesp", "d", f", type='{kind}'") for kind in ("OTP", "RTP")],
    *[(name, "b", "") for name in ("gwb1degree", "gwb2degree", "gwb1dsp", "gwb2dsp")],
    *[(name, "d", "") for name in ("gwidegree", "gwodegree")],
    ("gwdegree", "u", ", attr='h'"),
    ("altkstar", "u", ""),
]


@pytest.mark.parametrize(("name", "kind", "more"), CURVED)
def test_an_estimated_decay_gives_the_weighted_sum_and_its_derivative(name, kind, more):
    network = network_of(random_ties(kind, 0.7, np.random.default_rng(2)))

    def fixed(decay):
        return nf.statistics(f"{name}({decay}, TRUE{more})", network).to_numpy()

    statistics = build(f"{name}(1.1, FALSE{more})", network)
    values = Evaluator(statistics, network, np.tile([0.3, 1.7], len(statistics))).values
    assert values[::2] == pytest.approx(fixed(1.7))
    assert values[1::2] == pytest.approx((fixed(1.7001) - fixed(1.6999)) / 0.0002, rel=1e-6)


@pytest.mark.parametrize("n_nodes", [300, 5000])
@pytest.mark.parametrize("directed", [False, True])
def test_larger_networks_which_are_stored_otherwise_give_the_same(n_nodes, directed):
    rng = np.random.default_rng(3)
    matrix = (rng.random((40, 40)) < 0.45) & ~np.eye(40, dtype=bool)
    edges = pd.DataFrame(np.argwhere(matrix if directed else np.triu(matrix)))
    edges.columns = ["source", "target"]
    formula = "triangle + gwesp + gwdsp + gwnsp(type='RTP') + cycle(4) + threetrail"
    small, large = (
        nf.Network.from_edges(edges, pd.DataFrame({"id": ids}), directed=directed)
        for ids in (range(40), rng.permutation(n_nodes))
    )
    pd.testing.assert_series_equal(nf.statistics(formula, small), nf.statistics(formula, large))


@pytest.mark.parametrize(
    ("formula", "kind", "message"),
    [
        ("degree(1.5)", "u", "whole numbers"),
        ("degree(1, levels=1)", "u", "no effect"),
        ("degrange(3, 2)", "u", "above it"),
        ("gwdegree", "d", "gwidegree and gwodegree"),
        ("gwesp(-1)", "u", "decay must"),
        ("gwesp(type='TOP')", "d", "OTP"),
        ("nodecov('g')", "u", "nodefactor"),
        ("nodefactor(NULL)", "u", "needs an attribute"),
        ("nodefactor(~x > 100)", "u", "No level"),
        ("nodemix('h', levels2=FALSE)", "u", "no statistic"),
        ("nodemix('h', levels=1)", "b", "b1levels"),
        ("edgecov('W')", "u", "Did you mean 'w'"),
        ("edgecov(v)", "u", "symmetric"),
        ("diff('x', 0.5)", "d", "fractional"),
        ("absdiff(c('x', 'x'))", "u", "one attribute"),
        ("b1nodematch('h', alpha=0.5, beta=0.5)", "b", "not both"),
        ("cycle(2)", "u", "from 3 up"),
        ("triadcensus(4)", "u", "from 0 to 3"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(formula, kind, message):
    network = network_of(random_ties(kind, 0.5, np.random.default_rng(4)))
    with pytest.raises(nf.NetformulaError, match=message):
        build(formula, network)


def test_the_summary_says_when_a_decay_is_fixed_by_default():
    monks = nf.datasets.sampson()
    assert "fixed at 0.25" in " ".join(nf.ergm("edges + gwesp(0.25)", monks).notes)
    assert not nf.ergm("edges + gwesp(0.25, fixed=TRUE)", monks).notes


def test_a_cell_of_a_mixing_matrix_does_not_depend_on_the_other_levels_kept():
    monks = nf.datasets.sampson()
    monks = monks.with_ties(monks.ties, directed=False)
    whole = nf.statistics("mm('group', levels2=TRUE)", monks)
    some = nf.statistics("mm('group', levels=1:2 ~ 2:3, levels2=TRUE)", monks)
    assert len(some) == 4 and some.to_dict() == whole[some.index].to_dict()
