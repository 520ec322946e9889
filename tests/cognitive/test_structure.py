import itertools

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from tests.shared import REFERENCE, needs_reference, reference_json

PUBLISHED = reference_json("choice/css/values.json", {})


def managers(relation="friendship"):
    return nf.CognitiveStructure(pd.read_csv(REFERENCE / f"choice/css/{relation}.csv"))


def random_cube(seed, n=7, gaps=0.15, directed=True):
    rng = np.random.default_rng(seed)
    cube = rng.choice([0, 1, np.nan], (n, n, n), p=[0.55 - gaps, 0.45, gaps])
    if not directed:
        cube = np.triu(cube) + np.triu(cube).transpose(0, 2, 1)
    if gaps:
        cube[2] = np.nan
    cube[:, range(n), range(n)] = 0
    return cube


def dense(net):
    matrix = net.adjacency().toarray()
    matrix[tuple(net.unobserved.T)] = np.nan
    return matrix if net.directed else np.maximum(matrix, matrix.T)


def decided(rule, answers):
    """The rule's verdict if it is the same however the gaps are filled, or else NaN."""
    fillings = itertools.product(*([0, 1] if np.isnan(x) else [x] for x in answers))
    verdicts = set(map(rule, fillings))
    return verdicts.pop() if len(verdicts) == 1 else np.nan


@needs_reference
def test_all_105_cells_of_the_published_table():
    css = managers().symmetrize()
    truth = css.aggregate("intersection")
    assert truth.edges.to_numpy().tolist() == PUBLISHED["las"]["edge_list"]
    published = pd.DataFrame(
        {row["perceiver"]: row["published"] for row in PUBLISHED["table2"]["rows"]}
    ).T
    assert published.size == 105
    ours = css.accuracy(truth).loc[published.index, published.columns]
    # The paper rounds halves up: 13 / 40 is 0.33.
    np.testing.assert_array_equal(np.floor(100 * ours + 0.5) / 100, published)


@needs_reference
@pytest.mark.parametrize("relation", ["friendship", "advice"])
def test_directed_aggregates_of_the_managers(relation):
    css, expected = managers(relation), PUBLISHED["directed_counts_ours"][relation]
    for rule in ("row", "column", "intersection", "union"):
        assert css.aggregate(rule).n_edges == expected[f"{rule}_las"]
    assert css.aggregate("consensus").n_edges == expected["consensus_11_or_more"]


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_aggregates_against_their_definitions(seed, directed):
    cube = random_cube(seed, directed=directed)
    css = nf.CognitiveStructure.from_adjacency(cube, directed=directed)
    assert list(css.perceivers) == [0, 1, 3, 4, 5, 6]

    def consensus(i, j, share):
        given = cube[:, i, j][~np.isnan(cube[:, i, j])]
        return given.mean() >= share if len(given) else np.nan

    definitions = {
        ("row",): lambda i, j: cube[i, i, j],
        ("column",): lambda i, j: cube[j, i, j],
        ("intersection",): lambda i, j: decided(min, cube[[i, j], i, j]),
        ("union",): lambda i, j: decided(max, cube[[i, j], i, j]),
        ("consensus",): lambda i, j: consensus(i, j, 0.5),
        ("consensus", 0.8): lambda i, j: consensus(i, j, 0.8),
    }
    for arguments, tie in definitions.items():
        expected = [[i != j and tie(i, j) for j in range(7)] for i in range(7)]
        np.testing.assert_array_equal(dense(css.aggregate(*arguments)), np.array(expected, float))
    for name, rule in {"union": max, "intersection": min}.items():
        expected = [[decided(rule, cube[4, [i, j], [j, i]]) for j in range(7)] for i in range(7)]
        np.testing.assert_array_equal(dense(css.symmetrize(name).slice(4)), expected)


@pytest.mark.parametrize("directed", [True, False])
def test_accuracy_against_a_count_of_cells(directed):
    cube = random_cube(5, directed=directed)
    css = nf.CognitiveStructure.from_adjacency(cube, directed=directed)
    truth = random_cube(6, directed=directed)[0]
    shuffled = pd.DataFrame(truth, list("0123456"), list("0123456")).iloc[::-1, ::-1]
    table = css.accuracy(nf.Network.from_adjacency(shuffled, directed=directed))
    for who, row in table.iterrows():
        count = {
            (a, b): ((cube[who] == a) & (truth == b) & ~np.eye(7, dtype=bool)).sum()
            for a, b in itertools.product([0, 1], repeat=2)
        }
        assert (row["false_positives"], row["false_negatives"]) == (count[1, 0], count[0, 1])
        assert row["jaccard"] == count[1, 1] / (count[1, 1] + count[1, 0] + count[0, 1])
        assert row["false_positive_rate"] == count[1, 0] / (count[1, 0] + count[0, 0])
        assert row["false_negative_rate"] == count[0, 1] / (count[0, 1] + count[1, 1])
        x, triples = cube[who] == 1, list(itertools.permutations(range(7), 3))
        transitive = sum(x[i, j] & x[j, k] & x[i, k] for i, j, k in triples)
        cyclic = sum(x[i, j] & x[j, k] & x[k, i] for i, j, k in triples) / 3
        assert row["triangles"] == (transitive + cyclic if directed else transitive / 6)
    if not directed:
        once, twice = (css.accuracy(pairs=x)["false_positives"] for x in ("unordered", "ordered"))
        assert once.any() and (2 * once == twice).all()


REPORTS = pd.DataFrame({"perceiver": list("aabb"), "source": list("abab"), "target": list("bcba")})


def test_someone_who_reports_nothing_is_a_non_respondent_unless_listed():
    css = nf.CognitiveStructure(REPORTS)
    assert css.aggregate("row").missing.to_numpy().tolist() == [["c", "a"], ["c", "b"]]
    assert "Non-respondents" in css._repr_html_()
    listed = nf.CognitiveStructure(REPORTS, perceivers=list("abc"))
    assert listed.slice("c").n_edges == 0 and listed.aggregate("row").missing.empty


def test_a_table_of_every_answer_gives_the_same_as_the_matrices():
    cube = random_cube(1)
    who, i, j = np.nonzero(np.broadcast_to(~np.eye(7, dtype=bool), cube.shape))
    table = pd.DataFrame({"k": who.astype(float), "i": i.astype(str), "j": j, "x": cube[who, i, j]})
    nodes = pd.DataFrame({"id": range(7), "age": range(30, 37)})
    css = nf.CognitiveStructure(table[who != 2], "k", "i", "j", nodes, weight="x")
    by_id = {k: cube[k] for k in range(6, -1, -1)}
    assert css.slices == nf.CognitiveStructure.from_adjacency(by_id, directed=True).slices
    assert css.aggregate().nodes.equals(nodes)


CSS = nf.CognitiveStructure(REPORTS)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: nf.CognitiveStructure(REPORTS, "judge"), "no column 'judge'"),
        (lambda: nf.CognitiveStructure(REPORTS, "source"), "three different"),
        (lambda: nf.CognitiveStructure(REPORTS[:0]), "no rows"),
        (lambda: nf.CognitiveStructure(pd.concat([REPORTS] * 2)), 'repeated="merge"'),
        (lambda: nf.CognitiveStructure(REPORTS, perceivers=["a"]), "not among the perceivers"),
        (lambda: nf.CognitiveStructure(REPORTS.assign(perceiver=list("aaAb"))), "case"),
        (lambda: nf.CognitiveStructure(REPORTS, nodes=pd.DataFrame({"id": ["a", "b"]})), "'c'"),
        (lambda: nf.CognitiveStructure.from_adjacency(np.zeros((2, 3, 3)), directed=True), "whose"),
        (lambda: CSS.slice("c"), "not among the perceivers"),
        (lambda: CSS.aggregate("rows"), "Did you mean 'row'"),
        (lambda: CSS.aggregate("union", 0.3), "threshold is for"),
        (lambda: CSS.aggregate("consensus", 11), "share of the perceivers"),
        (lambda: CSS.symmetrize().accuracy(CSS.aggregate()), "slices are undirected"),
        (lambda: CSS.accuracy(CSS.aggregate().subnetwork([0, 1])), "lacks the nodes 'c'"),
        (lambda: CSS.accuracy(pairs="unordered"), "symmetrize"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(nf.NetformulaError, match=message):
        call()
