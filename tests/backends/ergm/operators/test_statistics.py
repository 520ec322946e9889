"""Operators' values, changes and state, against definitions by matrices and against R."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import netformula as nf
from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.sampler.chains import Sampler
from tests.reference_networks import load_network
from tests.shared import needs_reference, reference_json

N = 9
GROUP = np.array([0, 1, 0, 2, 1, 0, 1, 2, 0])
X = np.array([3.0, 1, 4, 1, 5, 9, 2, 6, 5])
SAME, GAP, TOTAL = GROUP[:, None] == GROUP, abs(X[:, None] - X), X[:, None] + X
FIRST, HIGH = np.arange(N) < 4, X > 2
COVARIATE = (np.add.outer(range(N), range(N)) % 4 == 1) * TOTAL


def network(kind):
    y = np.random.default_rng(1).random((N, N)) < 0.45
    ties = np.triu(y, 1) | (np.tril(y, -1) & (kind == "directed"))
    if kind == "bipartite":
        ties &= np.outer(FIRST, ~FIRST)
    return nf.Network.from_edges(
        pd.DataFrame(np.argwhere(ties), columns=["source", "target"]),
        pd.DataFrame({"id": range(N), "group": GROUP, "x": X}),
        directed=kind == "directed",
        bipartite=4 if kind == "bipartite" else None,
        covariates={
            "w": COVARIATE if kind == "directed" else np.triu(COVARIATE),
            "tie": sparse.csr_array(COVARIATE),
        },
    )


def edges(y, weight=1):
    return (y * weight).sum() / 2


def triangles(y):
    return np.trace(y @ y @ y) / 6


def stars(y):
    return (y.sum(axis=1) * (y.sum(axis=1) - 1) / 2).sum()


def isolates(y):
    return (y.sum(axis=1) == 0).sum()


def among(y, rows, columns=None):
    return y[np.ix_(rows, rows if columns is None else columns)]


def mirrored(y):
    return y + y.T


def log(value):
    return np.log(value) if value else -5


def undirected_terms(y):
    return [edges(y, TOTAL), triangles(y), isolates(y)]


TERMS = "~nodecov('x') + triangle + isolates"
CASES = [
    ("undirected", f"F({TERMS}, ~nodematch('group'))", lambda y: undirected_terms(y * SAME)),
    ("undirected", f"F({TERMS}, ~!nodematch('group'))", lambda y: undirected_terms(y * ~SAME)),
    ("undirected", f"F({TERMS}, ~!(absdiff('x') >= 4))", lambda y: undirected_terms(y * (GAP < 4))),
    ("undirected", f"NodematchFilter({TERMS}, 'group')", lambda y: undirected_terms(y * SAME)),
    (
        "undirected",
        "F(~F(~kstar(2) + edges, ~edgecov('tie') == 0), ~absdiff('x') <= 4)",
        lambda y: [f(y * (COVARIATE == 0) * (GAP <= 4)) for f in (stars, edges)],
    ),
    (
        "undirected",
        "S(~triangle + isolates + edgecov('tie') + nodematch('group'), ~x > 2)",
        lambda y: [
            *(f(among(y, HIGH)) for f in (triangles, isolates)),
            *(edges(among(y * weight, HIGH)) for weight in (COVARIATE, SAME)),
        ],
    ),
    *(
        (
            kind,
            "S(~b1star(2) + b2cov('x') + edgecov('tie') + edgecov('w'), (x > 2) ~ (x <= 2))",
            lambda y: [
                stars(among(y, HIGH, ~HIGH)),
                *(among(y * weight, HIGH, ~HIGH).sum() for weight in (X, COVARIATE, COVARIATE)),
            ],
        )
        for kind in ("undirected", "directed")
    ),
    (
        "directed",
        "S(~mutual + nodeicov('x'), ~-(1:2))",
        lambda y: [edges((y * y.T)[2:, 2:]), (y * X)[2:, 2:].sum()],
    ),
    (
        "bipartite",
        "S(~b2star(2) + b1cov('x'), ~x > 2) + S(~edges, c(1, 2) ~ 6:9)",
        lambda y: [
            stars(among(y, HIGH & ~FIRST, HIGH & FIRST)),
            among(y * X, HIGH & ~FIRST, HIGH & FIRST).sum(),
            y[:2, 5:].sum(),
        ],
    ),
    ("directed", f"Symmetrize({TERMS})", lambda y: undirected_terms(np.maximum(y, y.T))),
    ("directed", f"Symmetrize({TERMS}, 'min')", lambda y: undirected_terms(y * y.T)),
    ("directed", f"Symmetrize({TERMS}, 'upper')", lambda y: undirected_terms(mirrored(np.triu(y)))),
    ("directed", f"Symmetrize({TERMS}, 'lower')", lambda y: undirected_terms(mirrored(np.tril(y)))),
    (
        "directed",
        "F(~Symmetrize(~S(~Log(~kstar(2), -5), ~x > 2)), ~!nodematch('group'))",
        lambda y: log(stars(among(np.maximum(y, y.T) * ~SAME, HIGH))),
    ),
    (
        "undirected",
        "nodematch('group', diff=TRUE, levels=2:3):nodecov(c('x', 'group')):absdiff('x')",
        lambda y: [
            edges(y, SAME * (level == GROUP) * total * GAP)
            for total in (TOTAL, GROUP[:, None] + GROUP)
            for level in (1, 2)
        ],
    ),
    (
        "undirected",
        "Sum(list(rbind(c(1, -2), c(0, 3)) ~ edges + F(~kstar(2), ~nodematch('group')),"
        " c(2, 0.5) ~ triangle + isolates), 's')",
        lambda y: [
            edges(y) - 2 * stars(y * SAME) + 2 * triangles(y),
            3 * stars(y * SAME) + isolates(y) / 2,
        ],
    ),
    (
        "undirected",
        "Sum('mean' ~ edges + absdiff('x'), 's')",
        lambda y: edges(y, (1 + GAP) / 2),
    ),
    (
        "undirected",
        "Log(~F(~kstar(2), ~nodematch('group')) + isolates + nodecov(~x / 7), log0=-5)",
        lambda y: [log(stars(y * SAME)), log(isolates(y)), log(edges(y, TOTAL / 7))],
    ),
    (
        "undirected",
        "Exp(~isolates + Sum(0.1 ~ triangle, 't'))",
        lambda y: np.exp([isolates(y), triangles(y) / 10]),
    ),
    (
        "undirected",
        "Prod(list(~edges, 0.5 ~ triangle), 'p')",
        lambda y: edges(y) * triangles(y) ** 0.5,
    ),
    (
        "undirected",
        "For(~F(~kstar(2), ~absdiff('x') < k), k=c(2, 5))",
        lambda y: [stars(y * (k > GAP)) for k in (2, 5)],
    ),
]
EVERY_CASE = pytest.mark.parametrize(
    ("kind", "formula", "definition"), CASES, ids=[f"{case[0]}-{case[1]}" for case in CASES]
)


@EVERY_CASE
def test_values_and_changes(kind, formula, definition):
    assert nf.check_term(formula, network(kind), definition)["nonzero"].all()


@EVERY_CASE
def test_a_chain_keeps_count_through_additions_and_removals(kind, formula, definition):
    part = nf.ergm(formula, network(kind)).parts[0]
    sampler = Sampler(part, np.random.SeedSequence(1), 1)
    sampler.tune(np.zeros(len(part.independent)))
    for _ in range(5):
        counted = sampler.run(0, 1, 20, np.zeros(1, dtype=bool))[0]
        y = part.network.with_ties(sampler.ties(0)).adjacency().toarray()
        np.testing.assert_allclose(counted, definition(y), atol=1e-5)


@EVERY_CASE
def test_declared_bounds_and_classes_of_dyads_hold(kind, formula, definition):
    net = network(kind)
    tails, heads = np.indices((N, N))
    valid = {"directed": tails != heads, "undirected": tails < heads}
    dyads = np.argwhere(valid.get(kind, np.outer(FIRST, ~FIRST)))
    for statistic in nf.ergm(formula, net).parts[0].statistics:
        for ties in dyads[:0], net.ties, dyads:
            values = Evaluator([statistic], net, ties=ties).values
            assert np.all((statistic.lower <= values + 1e-6) & (values <= statistic.upper + 1e-6))
        if (dyadic := statistic.dyadic) and not dyadic.by_dyad:
            listed = {tuple(dyad) for some in dyadic.listed for dyad in some}
            seen = {}
            for dyad, change in zip(dyads, Evaluator([statistic], net).changes(dyads), strict=True):
                ends = [tuple(a[node] for a in dyadic.attributes) for node in dyad]
                key = tuple(sorted(ends) if kind == "undirected" else ends)
                if tuple(dyad) not in listed:
                    assert np.array_equal(seen.setdefault(key, change), change)


# Names, and values on the Florentine marriages, from R ergm 4.12.
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("S(~offset(edges), ~wealth > 20)", {"offset(S(wealth>20)~edges)": 10}),
        ("S(~edges, 1:5 ~ 6:10)", {"S(1:5,6:10)~edges": 6}),
        ("S(~edges, (wealth > 20) ~ (wealth > 20))", {"S((wealth>20))~edges": 10}),
        ("Log(~offset(edges))", {"offset(Log~edges)": 2.99573227355399}),
        ("Sum(~offset(edges), 'a')", {"offset(Sum~a)": 20}),
        ("Sum(~edges, I('a'))", {"a": 20}),
        ("Sum(c(2, 3) ~ edges + triangle, 'a')", {"Sum~a1": 40, "Sum~a2": 9}),
        ("Sum(list(~edges, ~triangle), joined)", {"Sum~edges+triangle": 23}),
        ("Prod('geomean' ~ edges + triangle, 'a')", {"Prod~a": 7.74596670083127}),
        ("Prod(list(~triangle, -1 ~ kstar(2)), 'a')", {"Prod~a": 0.0638297871515966}),
        ("Label(~offset(edges) + triangle, c('x', 'y'), 'replace')", {"offset(x)": 20, "y": 3}),
        ("Label(~edges + triangle, c('x', 'y'))", {"x(edges)": 20, "y(triangle)": 3}),
        ("Label(~edges + triangle, ~paste0(., 'z'))", {"edgesz": 20, "trianglez": 3}),
        ("Label(~edges + triangle, upper, 'replace')", {"EDGES": 20, "TRIANGLE": 3}),
        ("offset(degree(1:2), -1)", {"degree1": 4, "offset(degree2)": 2}),
        ("offset(edges:nodecov('wealth'))", {"offset(edges:nodecov.wealth)": 2168}),
        ("Passthrough(~edges, label=TRUE)", {"Passthrough~edges": 20}),
        ("I(paste0('degree(', 1:2, ')'))", {"degree1": 4, "degree2": 2}),
        (
            "For(~F(~edges, ~absdiff('wealth') < k), k=c(10, 20))",
            {'F(absdiff("wealth")<10)~edges': 2, 'F(absdiff("wealth")<20)~edges': 2},
        ),
    ],
)
def test_names_equal_r(formula, expected):
    joined, upper = lambda names: "+".join(sum(names, [])), str.upper  # noqa: F841
    found = nf.statistics(formula, nf.datasets.florentine_marriage())
    assert list(found.index) == list(expected)
    assert found.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("offset(gwesp(fixed=FALSE), 2)", ["gwesp", "offset(gwesp.decay)"]),
        ("Label(~gwesp(fixed=FALSE), list(c('a', 'b'), NULL), 'replace')", ["a", "b"]),
        ("S(~gwesp(fixed=FALSE), ~x > 2)", ["S(x>2)~gwesp", "S(x>2)~gwesp.decay"]),
        ("Offset(~edges + triangle, 0.5, 2)", ["edges"]),
        ("Curve(~degree(1:3), list(low=0), 'rep')", ["low"]),
        (
            "For(.=1:2, a=c('x', 'group'), ~absdiff(a, pow=.))",
            ["absdiff.x", "absdiff.group", "absdiff2.x", "absdiff2.group"],
        ),
        (
            "For(~nodematch('group', TRUE, levels=I(.)), .=~sort(unique(. %v% 'group')))",
            ["nodematch.group.0", "nodematch.group.1", "nodematch.group.2"],
        ),
    ],
)
def test_coefficient_names(formula, names):
    net = network("undirected")
    offset = [0.3] * formula.startswith("offset")
    assert nf.ergm(formula, net, offset=offset).exog_names == names
    assert len(nf.statistics(formula, net))


@needs_reference
def test_a_python_function_stands_for_the_map_of_a_curve():
    (case,) = [c for c in reference_json("ergm/statistics.json") if "map=function" in c["formula"]]

    def doubled(x, n):
        return [x[0], 2 * x[0]]

    formula = case["formula"].replace("function(x, n, ...) c(x, 2*x)", "doubled")
    found = nf.statistics(formula, load_network(case["network"]))
    assert (list(found.index), found.tolist()) == (case["names"], case["values"])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("edges:triangle", "Only dyad-independent terms can interact"),
        ("offset(edges):nodecov('x')", r"offset\(a:b\)"),
        ("offset(edges, 2)", "no coefficient number 2"),
        ("F(~edges, ~triangle)", "dyad-independent"),
        ("F(~edges, ~nodefactor('group'))", "needs one statistic"),
        ("F(~edges, ~absdiff('x') < 'a')", "with one number"),
        ("F(~edges, ~nodematch('x') & nodematch('group'))", "one F in another"),
        ("F(3, ~edges)", "Expected a formula"),
        ("S(~edges, 1:5 ~ 3:9)", "no node in common"),
        ("S(~edges, ~x > 100)", "chooses no node"),
        ("S(~edges, ~group)", "by a condition"),
        ("S(~edges, ~ifelse(x > 8, NA, TRUE))", "missing for 5"),
        ("Symmetrize(~edges)", "for directed networks"),
        ("Sum(list(~edges, ~degree(1:2)), 'a')", "equally many"),
        ("Sum(c(1, 2, 3) ~ degree(1:2), 'a')", "matrix with 2 columns"),
        ("Sum(list(~offset(edges), ~triangle), 'a')", "offset cannot be combined"),
        ("Sum(~gwesp(fixed=FALSE), 'a')", "Fix the decay"),
        ("Log(~gwesp(fixed=FALSE))", "Fix the decay"),
        ("Log(~nodecov(~-x))", "negative"),
        ("Exp(~nodecov(~100 * x))", "too large"),
        ("Prod(list(~edges, -1 ~ degree(8)), 'a')", "divides by zero"),
        ("Curve(~gwesp(fixed=FALSE), 'a', 'rep')", "estimated decay"),
        ("Curve(~degree(1:3), 'a', squared)", "must give 3 numbers, not 2"),
        ("Curve(~degree(1:2), 'a', squared, 'linear')", "not the derivative"),
        ("Curve(~degree(1:2), 'a', squared, matrix(1:2, 1))", "not the derivative"),
        ("Offset(~gwesp(fixed=FALSE), -1, 2)", "outside"),
        ("Offset(~degree(1:3), 1:2)", "one for each"),
        ("Label(~degree(1:3), c('a', 'b'))", "one for each"),
        ("For(~kstar(k))", "named values"),
        ("For(~For(~degree(0:8), b=1:30), a=1:30)", "more than 5,000"),
        ("I(itself)", "holds itself"),
        ("Proj1(~sum)", "not yet"),
    ],
)
def test_refusals(formula, message):
    itself, squared = "edges + I(itself)", lambda x, n: [x[0], x[0] ** 2]  # noqa: F841
    with pytest.raises(nf.NetformulaError, match=message):
        nf.ergm(formula, network("undirected"))
