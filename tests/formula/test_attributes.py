"""Node attributes, the order of their levels, and choices among these."""

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.formula import Scope, node_attribute, node_numbers, sort_levels
from netformula.formula.evaluation import evaluate
from netformula.formula.parser import read
from netformula.formula.values import AsIs

NODES = pd.DataFrame(
    {"sex": [*"FMFMF"], "grade": [10, 7, 7, 8, 7], "age": [1.0, 2, 3, np.nan, np.nan]},
    index=["Ann", "Bo", "Cy", "Di", "Ed"],
)


def argument(text):
    return evaluate(read(text), Scope({"last": lambda levels: AsIs(levels[-1])}))


def test_levels_sort_as_in_r():
    ordered = ["_x", "10", "9", "a", "A", "a b", "ab", "b", "e", "É", "Z"]
    assert sort_levels(ordered[::-1]) == ordered
    assert sort_levels([10, 9, 10]) == [9, 10]
    assert sort_levels(pd.Categorical(["a", "z"], ["z", "unused", "a"])) == ["z", "a"]


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ("NULL", [7, 8, 10]),
        ("TRUE", [7, 8, 10]),
        ("-1", [8, 10]),
        ("c(3, 1)", [10, 7]),
        ("c(TRUE, FALSE, TRUE)", [7, 10]),
        ("I(c(10, 8))", [10, 8]),
        ("'8'", [8]),
        ("LARGEST", [7]),
        ("-LARGEST", [8, 10]),
        ("~ . > 7", [8, 10]),
        ("last", [10]),
    ],
)
def test_choices_of_levels(selection, expected):
    assert node_attribute(NODES, "grade").select(argument(selection)) == expected


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ("8", r"write I\(8\)"),
        ("0", "from 1 to 3"),
        ("c(-1, 2)", "cannot be mixed"),
        ("c(1, 1)", "chosen twice"),
        ("c(TRUE, FALSE)", "3 levels, but 2"),
        ("I(9)", "The levels are 7, 8, 10"),
        ("NA", "NA"),
    ],
)
def test_wrong_choices_of_levels(selection, message):
    with pytest.raises(nf.FormulaError, match=message):
        node_attribute(NODES, "grade").select(argument(selection))


@pytest.mark.parametrize(
    ("spec", "name", "levels"),
    [
        ("c('sex', 'grade')", "sex.grade", ["F.10", "F.7", "M.7", "M.8"]),
        ("~grade > 7", "grade>7", [False, True]),
        ("'old' ~ grade > 7", "old", [False, True]),
        ("~is.na(age)", "is.na(age)", [False, True]),
        ("COLLAPSE_SMALLEST('grade', 2, 'rest')", "grade", ["7", "rest"]),
        ("(~grade) %>% COLLAPSE_SMALLEST(1, 9)", "grade", [7, 9, 10]),
        ("'n' ~ . %v% 'grade' * network.size(.)", "n", [35, 40, 50]),
    ],
)
def test_ways_to_name_an_attribute(spec, name, levels):
    attribute = node_attribute(NODES, argument(spec))
    assert (attribute.name, attribute.levels) == (name, levels)


def test_missing_values_matter_only_where_they_are_read():
    (centred,) = node_numbers(NODES, argument("~age - mean(age)"), slice(3))
    assert centred.values.tolist() == [-1, 0, 1]
    for spec in "'age'", "~age > 1":
        with pytest.raises(nf.DataError, match="age is missing for Di, Ed"):
            node_attribute(NODES, argument(spec))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("'sex'", "not numeric"),
        ("~log(grade - 7)", "infinite for Bo, Cy, Ed"),
        ("'Grade'", "Did you mean 'grade'"),
        ("~1:2", "2 values for 5 nodes"),
        ("3", "by its name"),
    ],
)
def test_attributes_that_are_no_numbers(spec, message):
    with pytest.raises(nf.NetformulaError, match=message):
        node_numbers(NODES, argument(spec))


def test_values_that_are_labelled_with_ids_are_matched_by_them():
    monks = nf.datasets.sampson()
    age = pd.Series(np.arange(18.0) ** 2, monks.ids)
    monks = monks.with_nodes(age=age)
    series, table = age.sort_index(), age.sort_index().to_frame("age")
    mapping, plain = series.to_dict(), age.reset_index(drop=True)  # noqa: F841

    def resorted(nodes):
        return nodes.sort_values("group")["age"]

    def keyed(nodes):
        return table["age"]

    expected = monks.adjacency().sum(axis=0) @ age.to_numpy()
    for spec in ["I(series)", "I(mapping)", "I(plain)", "~abs(series)", "~table$age"]:
        assert nf.statistics(f"nodeicov({spec})", monks).item() == expected, spec
    assert nf.statistics("nodeicov(resorted) + nodeicov(keyed)", monks).tolist() == [expected] * 2
    inside = monks.adjacency().toarray()[8:, 8:].sum()
    assert nf.statistics("S(~edges, ~series > 50)", monks).item() == inside

    most = pd.Series(monks.adjacency().sum(axis=0), monks.ids).sort_index()
    (draw,) = nf.ergm("edges", monks, constraints="bd(maxin=most)").simulate([3.0], seed=1)
    assert (draw.adjacency().sum(axis=0) <= most[monks.ids]).all()

    series = series.rename({"Basil": "Basel"})
    with pytest.raises(nf.DataError, match="none for Basil"):
        nf.statistics("nodeicov(I(series))", monks)


def test_a_truth_value_pasted_to_a_number_is_a_number_as_in_r():
    nodes = NODES.assign(old=NODES["grade"] > 7)
    assert node_attribute(nodes, ["grade", "old"]).levels == ["10.1", "7.0", "8.1"]
    assert node_attribute(nodes, ["sex", "old"]).levels[0] == "F.FALSE"
