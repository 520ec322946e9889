"""Tables as people save them give the clean network, or an error that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.data.columns import as_numbers

NODES = "id,sex,age\nAnn,Female,1.5\nBo,Male,20\nCy,Female,3\nDi,Male,4\n"
EDGES = "source,target\nAnn,Bo\nBo,Cy\n"


def csv(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def network(edges=EDGES, nodes=NODES, **options):
    tables = [csv(table) if isinstance(table, str) else table for table in (edges, nodes)]
    return nf.Network.from_edges(*tables, **{"directed": False, **options})


@pytest.mark.parametrize(
    ("edges", "nodes"),
    [
        ("source,target\nAnn,Bo\n,\n , \nBo,Cy\n,\n", NODES + ",,\n"),
        (" source , target \n Ann, Bo \nBo,Cy\u00a0\n", NODES.replace(",", ", ")),
        ("source,target,\nAnn,Bo,\nBo,Cy,\n", NODES.replace("\n", ",\n")),
        (",source,target\n0,Ann,Bo\n1,Bo,Cy\n", NODES),
        (EDGES + "Bo,Ann\nCy,Bo\n", NODES),
    ],
)
def test_untidy_tables_give_the_clean_network(edges, nodes):
    assert network(edges, nodes) == network()
    pd.testing.assert_frame_equal(network(edges, nodes).nodes, network().nodes)


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        (EDGES.replace(",", ";"), NODES, "sep=';'"),
        (EDGES.replace(",", "\t"), NODES, r"sep='\\t'"),
        (EDGES.replace(",", " "), NODES, "sep=r"),
        ("Friendships\n" + EDGES, NODES, "header=1"),
        ("Friendships,\nWave 1,\n" + EDGES, NODES, "header=2"),
        ("Friendships\n" + EDGES.replace(",", ";"), NODES, "header=1, sep=';'"),
        (EDGES.replace("source", "Source"), NODES, "source=.*Did you mean 'Source'"),
        ("Ann,Bo\nBo,Cy\n", NODES, "header=None"),
        (EDGES + EDGES, None, "repeats its header in row 2"),
        (EDGES + "Di,\n", NODES, "no 'target' in row 2"),
        (EDGES + "ann ,Di\n", NODES, "'ann'. Did you mean 'Ann'"),
        (EDGES + "ann ,Di\n", None, "'Ann' and 'ann'"),
        (EDGES, NODES + " Ann,Male,3\n", "'Ann' more than once"),
        (EDGES, NODES + "Ed,female,3\nFi,Female ,3\n", "'Female' / 'female' / 'Female '"),
        (EDGES, NODES.replace("1.5", '"1,5"'), "'1,5'.*decimal=\",\""),
        (EDGES + "Ann,Bo\nAnn,Bo\n", NODES, r'2 rows \(2, 3\).*repeated="merge"'),
        (EDGES + "Di,Di\n", NODES, 'row 2.*loops="drop"'),
        ("source,target,w\nAnn,Bo,1\nBo,Cy,0\n", NODES, "row 1.*weight='w'"),
        ("source,target,weight\nAnn,Bo,1\nBo,Cy,-1\n", NODES, "negative.*row 1"),
        ('source,target,weight\nAnn,Bo,"1,5"\nBo,Cy,"0,0"\n', NODES, "zero.*row 1"),
        ("a,b,c\n0,1,0\n1,0,1\n0,1,0\n", None, "from_adjacency"),
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", None, "from_adjacency"),
        ("source,target\n1,2\n2,3\n3,4\nca. 4,1\n", None, "'ca. 4' among its ids"),
        (EDGES + "Ann,#REF!\n", None, "'#REF!' among its ids"),
        ("source,target\n1,2\n\uff12,3\n", None, "differ only"),
        (EDGES, NODES + "Total,,28.5\n", "skipfooter"),
        (EDGES, NODES + "Source: our survey,,\n", "skipfooter"),
        ("source,target\n", None, "no nodes"),
    ],
)
def test_errors_name_the_cause(edges, nodes, message):
    with pytest.raises(nf.DataError, match=message):
        network(edges, nodes)


def test_the_keywords_that_the_errors_offer_work():
    assert network(EDGES + "Ann,Bo\nDi,Di\n", repeated="merge", loops="drop") == network()
    weighted = "source,target,w\nAnn,Bo,2\nBo,Cy,0.5\nAnn,Cy,0\nCy,Di,\n"
    net = network(weighted, weight="w")
    assert net.edges.to_numpy().tolist() == [["Ann", "Bo", 2.0], ["Bo", "Cy", 0.5]]
    assert net.missing.to_numpy().tolist() == [["Cy", "Di"]]
    assert network(weighted, weight=False).n_edges == 4
    with pytest.raises(nf.DataError, match="tie elsewhere"):
        network(weighted + "Bo,Ann,0\n", weight="w")


@pytest.mark.parametrize("spell", [int, str, float, " {}".format, "{}.0".format])
@pytest.mark.parametrize("listed", [[1, 2, 10], ["1", "2", "10"], [1.0, 2.0, 10.0], None])
def test_spellings_of_an_id_are_one_node(spell, listed):
    edges = pd.DataFrame({"source": [spell(1), spell(2)], "target": [2, 10]})
    net = network(edges, listed and pd.DataFrame({"id": listed}))
    assert net.n_nodes == 3
    assert net.ties.tolist() == [[0, 1], [1, 2]]


def test_ids_that_could_be_confused_are_refused():
    with pytest.raises(nf.DataError, match="leading zeros"):
        network(pd.DataFrame({"source": ["007"], "target": [7]}), None)
    with pytest.raises(nf.DataError, match="dtype=str"):
        network(pd.DataFrame({"source": [2.0**60], "target": [1.0]}), None)
    long = pd.DataFrame({"source": [2**60, 2**60 + 1], "target": [str(2**60 + 1), "5"]})
    assert network(long, None).n_nodes == 3


def test_columns_named_as_the_file_spells_them():
    net = network("from, to,source\nAnn,Bo,diary\nBo,Cy,poll\n", source="from", target=" to")
    assert net == network()
    assert net.edges["source_attribute"].tolist() == ["diary", "poll"]


def test_accents_match_in_either_encoding():
    net = network("source,target\nZoe\u0308,Bo\n", "id\nZo\u00eb\nBo\n")
    assert net.ties.tolist() == [[0, 1]]


def test_levels_that_only_look_different_in_the_file():
    nodes = network(nodes="id,x,y\nAnn, TRUE,e\u0301\nBo, FALSE,\u00e9\nCy, TRUE,a\n").nodes
    assert nodes["x"].tolist() == [True, False, True]
    assert nodes["y"].nunique() == 2


def test_a_categorical_keeps_its_levels_and_their_order():
    levels = pd.Categorical(["a", "A", "b", "a"], categories=["b", "a", "A"])
    kept = network(nodes=csv(NODES).assign(group=levels)).nodes["group"]
    assert kept.cat.categories.tolist() == ["b", "a", "A"]


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, " "])
def test_gaps_in_attributes_are_kept_as_gaps(gap):
    columns = {"x": [1, gap, 2, 3], "text": ["a", gap, "b", "a"], "flag": [True, gap, False, True]}
    nodes = network(nodes=csv(NODES).assign(**columns)).nodes
    assert nodes[list(columns)].isna().sum(axis=1).tolist() == [0, 3, 0, 0]
    assert nodes["x"].dtype == float


@pytest.mark.parametrize(
    ("values", "cure"),
    [
        (["1,5", "2"], 'decimal=","'),
        (["1,500.5", "2"], 'thousands=","'),
        (["1.500,5", "2"], 'decimal=",", thousands="."'),
        (["1,500", "2"], 'decimal=","\\) or .*thousands=","'),
        (["1.5", "."], "na_values"),
        (["1.5", "2"], "to_numeric"),
    ],
)
def test_numbers_left_as_text(values, cure):
    with pytest.raises(nf.DataError, match=cure):
        as_numbers(pd.Series(values, name="x"), "table")


def through_excel(table, path):
    table.to_excel(path.with_suffix(".xlsx"), index=False)
    return pd.read_excel(path.with_suffix(".xlsx"))


def through_stata(table, path):
    table.to_stata(path, write_index=False)
    return pd.read_stata(path)


def through_spss(table, path):
    import pyreadstat

    labels = {}
    if "sex" in table:
        labels = {"sex": dict(enumerate(table["sex"].cat.categories))}
        table = table.assign(sex=table["sex"].cat.codes.astype(float))
    pyreadstat.write_sav(table, str(path), variable_value_labels=labels)
    return pd.read_spss(path)


def as_nullable(table, path):
    return table.convert_dtypes()


@pytest.mark.parametrize("through", [through_excel, through_stata, through_spss, as_nullable])
def test_tables_from_other_programs(through, tmp_path):
    nodes = pd.DataFrame(
        {
            "id": [11, 12, 13],
            "sex": pd.Categorical(["f", "m", "f"]),
            "age": np.array([100, 120, 90], dtype=np.int8),
            "income": [1.5, np.nan, 3],
            "town": ["x", None, "y"],
        }
    )
    edges = pd.DataFrame({"source": [11.0, np.nan, 13], "target": [12.0, np.nan, 12]})
    net = network(through(edges, tmp_path / "e"), through(nodes, tmp_path / "n"))
    assert net.edges.to_numpy().tolist() == [[11, 12], [12, 13]]
    assert net.nodes["sex"].tolist() == ["f", "m", "f"]
    assert (net.nodes["age"] * 2).tolist() == [200, 240, 180]
    assert net.nodes[["income", "town"]].isna().sum(axis=1).tolist() == [0, 2, 0]


MATRIX = "id,Ann,Bo,Cy\nAnn,0,1,0\nBo,0,0,1\nCy,1,1,0\n"


def from_matrix_file(text):
    return nf.Network.from_adjacency(pd.read_csv(io.StringIO(text), index_col=0), directed=True)


@pytest.mark.parametrize("text", [MATRIX + ",,,\n,,,\n", MATRIX.replace("\n", ",\n")])
def test_empty_margins_of_a_matrix_are_ignored(text):
    assert from_matrix_file(text) == from_matrix_file(MATRIX)


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        (MATRIX.replace(",", ";"), "sep=';'"),
        ("Who likes whom,,,\n,,,\n" + MATRIX, "skiprows"),
        ("Sender,Receiver,Receiver,Receiver\n" + MATRIX, "skiprows"),
        (MATRIX + ",1,2,1\n", "no label in row 3"),
    ],
)
def test_a_misread_matrix_file_names_its_cure(text, cure):
    with pytest.raises(nf.DataError, match=cure):
        from_matrix_file(text)
