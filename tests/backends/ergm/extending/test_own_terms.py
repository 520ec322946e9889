"""Terms that users write, and the brute-force check."""

import pickle

import numpy as np
import pytest

import netformula as nf

MONKS = nf.datasets.sampson()
GROUP = MONKS.nodes["group"].to_numpy(dtype=object)
SAME = GROUP[:, None] == GROUP


@nf.ergm_term(kinds="directed", moves="reciprocal")
def returned(g, i, j):
    return g.has_edge(j, i)


@nf.ergm_term(names=["paths", "idle", "into", "within"], empty=lambda net: [0, net.n_nodes, 0, 0])
def mixed(g, i, j, group, weights, scale=2):
    paths = g.shared_partners(i, j)
    for k in g.successors(j):
        paths += g.has_edge(i, k)
    for k in g.predecessors(i):
        paths += g.has_edge(k, j)
    idle = -int(g.degree(i) == 0) - int(g.out_degree(j) + g.in_degree(j) == 0)
    return paths, idle, scale * weights[i, j], group[i] == group[j]


@nf.ergm_term
def apart(i, j, x):
    return abs(x[i] - x[j])


@pytest.mark.slow
def test_every_kind_of_argument_and_question():
    weights = np.random.default_rng(0).random((18, 18))
    net = MONKS.with_covariates({"w": weights})

    def definition(y):
        idle = ((y + y.T).sum(axis=0) == 0).sum()
        return (y * (y @ y)).sum(), idle, 2 * (y * weights).sum(), (y * SAME).sum()

    table = nf.check_term("mixed('group', 'w')", net, definition)
    assert table["nonzero"].all()
    assert table.index[0] == "mixed.group.w.2.paths"
    by_variable = nf.statistics("mixed(weights=weights, gr=~group)", MONKS)
    assert by_variable.tolist() == table["observed"].tolist()


def test_a_fit_equals_that_of_the_built_in_term_and_is_saved(tmp_path):
    own, ours = (nf.ergm(f"edges + {term}", MONKS).fit(seed=1) for term in ("returned", "mutual"))
    assert own.params.tolist() == pytest.approx(ours.params.tolist())
    assert pickle.loads(pickle.dumps(own.model)).exog_names == ["edges", "returned"]
    own.save(tmp_path / "own.nf")
    with pytest.raises(nf.NetformulaError, match="variables="):
        nf.load(tmp_path / "own.nf").simulate()
    loaded = nf.load(tmp_path / "own.nf", variables={"returned": returned})
    assert loaded.simulate(seed=1) == own.simulate(seed=1)


def test_without_the_graph_a_term_is_fitted_exactly_and_can_filter_and_interact():
    net = nf.datasets.florentine_marriage()
    formula = "edges + {0}('wealth'):nodecov('priorates') + F(~edges, ~{0}('wealth') < 30)"
    own, ours = (nf.ergm(formula.format(term), net).fit() for term in ("apart", "absdiff"))
    assert own.method == "exact"
    assert own.params.tolist() == pytest.approx(ours.params.tolist())


@pytest.mark.slow
def test_a_notebook_can_change_what_a_term_reads():
    cell = {"nf": nf, "MONKS": MONKS, "weight": 2}
    exec("@nf.ergm_term\ndef heavy(i, j):\n    return weight", cell)
    first = eval("nf.ergm('heavy', MONKS)", cell)
    cell["weight"] = 3
    assert eval("nf.statistics('heavy', MONKS)", cell).item() == 3 * 88
    assert first.fit().params.item() == pytest.approx(np.log(88 / 218) / 2)


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        (lambda y: (y * y.T).sum(), r"the change from the tie \(.* is 1, where .* gives 2"),
        (lambda y: (y * y.T).sum() / 2 + 1, "empty network .* is 0"),
        (lambda y: [1, 2], "gives 2 numbers"),
    ],
)
def test_the_check_shows_a_difference(definition, message):
    with pytest.raises(nf.NetformulaError, match=message):
        nf.check_term("returned", MONKS, definition)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda g, i, j: g.degree(i), "not the change in a statistic"),
        (lambda g, i, j: g.degree(i + 5), "out of range"),
        (lambda g, i, j: g.degre(i), r"compiled at line \d+: Unknown attribute 'degre'"),
        (lambda g, i, j: MONKS.n_nodes, "MONKS"),
        (lambda i, j: None, "must return a number"),
        (lambda i, j, x: 1, "needs the argument x"),
        (lambda graph, a, b: 1, r"function of \(g, i, j\)"),
    ],
)
@pytest.mark.slow
def test_faulty_terms_are_refused(function, message):
    with pytest.raises(nf.NetformulaError, match=message):
        faulty = nf.ergm_term(function)  # noqa: F841
        nf.statistics("faulty", MONKS)


@pytest.mark.slow
def test_a_failure_on_a_simulated_network_is_reported():
    @nf.ergm_term
    def fragile(g, i, j):
        return g.has_edge(j, i) + 0 // max(7 - g.out_degree(i), 0)

    model = nf.ergm("edges + fragile", MONKS)
    for run in model.fit, lambda: model.simulate([-1, 1]):
        with pytest.raises(nf.NetformulaError, match="fragile fails"):
            run()


def test_misplaced_terms_are_refused():
    plain, mutual = lambda g, i, j: 1, returned  # noqa: F841
    for formula, net, message in [
        ("plain", MONKS, "@nf.ergm_term"),
        ("mutual", MONKS, "already a term"),
        ("returned", nf.datasets.karate(), "for directed networks"),
    ]:
        with pytest.raises(nf.FormulaError, match=message):
            nf.statistics(formula, net)
    with pytest.raises(nf.FormulaError, match="random graph models"):
        nf.rem("returned", nf.datasets.office_messages())


@pytest.mark.slow
def test_a_term_is_defined_and_redefined_in_a_notebook_and_reaches_other_processes(tmp_path):
    import nbclient
    import nbformat

    define = "@nf.ergm_term\ndef back(g, i, j):\n    return {} * g.has_edge(j, i)"
    cells = [
        "import joblib\nimport netformula as nf\nmonks = nf.datasets.sampson()",
        define.format(1),
        "first = nf.ergm('edges + back', monks)",
        define.format(2),
        "assert nf.statistics('back', monks).item() == 56",
        "(fit,) = joblib.Parallel(2)([joblib.delayed(first.fit)('mple')])",
        "assert abs(fit.params['back'] - 2.3196) < 1e-3",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300, kernel_name="python3")
