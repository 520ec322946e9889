"""How constraints read their arguments."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import netformula as nf

KARATE = nx.karate_club_graph()  # its ids count from 0
TAILS, HEADS = [2, 3], [5, 6]
PAIRS = list(zip(TAILS, HEADS, strict=True))
ARRAY, TABLE = np.array(PAIRS), pd.DataFrame(PAIRS)


@pytest.mark.parametrize(
    ("dyads", "ids"),
    [
        ("cbind(c(2, 3), c(5, 6))", [[1, 4], [2, 5]]),
        ("cbind(TAILS, HEADS)", [[1, 4], [2, 5]]),
        ("ARRAY", [[1, 4], [2, 5]]),
        ("TABLE", [[2, 5], [3, 6]]),
    ],
)
def test_a_matrix_of_dyads_holds_positions_and_a_table_ids(dyads, ids):
    predicted = nf.ergm("edges", KARATE, constraints=f"fixedas({dyads})").fit().predict()
    fixed = predicted[predicted["probability"].isin([0, 1])]
    assert fixed[["source", "target"]].to_numpy().tolist() == ids


def test_a_list_of_numbers_that_could_be_either_is_refused():
    with pytest.raises(nf.DataError, match="could be ids or positions"):
        nf.ergm("edges", KARATE, constraints="fixedas(PAIRS)")
    from_one = nx.convert_node_labels_to_integers(KARATE, 1)
    assert nf.ergm("edges", from_one, constraints="fixallbut(PAIRS)").nobs == 2
