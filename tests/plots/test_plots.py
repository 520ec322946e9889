import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from matplotlib.collections import LineCollection, PathCollection
from scipy.spatial.distance import pdist

import netformula as nf
from tests.results.fits import made, with_every_status


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_intervals_are_drawn_where_they_lie():
    fit = made({"a": 1.0, "$b$": -2.0}, [0.1, 0.5])
    _, ax = plt.subplots()
    assert fit.plot(ax=ax, alpha=0.1) is ax
    np.testing.assert_allclose(
        np.array(ax.collections[0].get_segments())[..., 0], fit.conf_int(0.1)
    )
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", r"\$b\$"]


@pytest.mark.parametrize("odds_ratios", [False, True])
def test_several_fits_with_every_kind_of_coefficient(odds_ratios):
    fits = {"_one": with_every_status(), "two": made({"edges": 1.0}, converged=False)}
    ax = nf.coefplot(fits, odds_ratios=odds_ratios)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(fits)
    remarks = {text.get_text() for text in ax.texts}
    assert remarks == {"fixed", "set to zero", "not estimable", "0" if odds_ratios else "−∞"}
    assert ax.get_title() == "NOT CONVERGED: two"


@pytest.mark.parametrize(
    ("net", "options"),
    [
        (nf.datasets.sampson().with_nonrespondents("Basil"), {"color": "group"}),
        (nf.datasets.florentine_marriage(), {"color": "wealth", "size": "totalties"}),
        (nf.datasets.davis(), {"color": ["$\\x$", None] * 16, "labels": False}),
        (nf.datasets.karate().with_ties([]), {"color": {0: "a"}, "size": range(34)}),
    ],
)
def test_every_node_and_tie_is_drawn(net, options):
    ax = net.plot(**options)
    ax.figure.canvas.draw()
    points = [c.get_offsets() for c in ax.collections if isinstance(c, PathCollection)]
    xy = np.array(list(net.layout().values()))
    assert sorted(np.concatenate(points).tolist()) == sorted(xy.tolist())
    (lines,) = [c for c in ax.collections if isinstance(c, LineCollection)]
    np.testing.assert_allclose(np.reshape(lines.get_segments(), (-1, 2, 2)), xy[net.ties])


def test_the_layout_follows_path_lengths_and_keeps_nodes_apart():
    graph = nx.disjoint_union_all([nx.grid_2d_graph(6, 6), nx.star_graph(4), nx.empty_graph(5)])
    xy = np.array(list(nf.Network.from_networkx(graph).layout().values()))
    steps = pdist(list(np.ndindex(6, 6)), "cityblock")
    assert np.corrcoef(pdist(xy[:36]), steps)[0, 1] > 0.95
    assert pdist(xy).min() > 0.4


def test_bad_arguments():
    net = nf.datasets.kapferer()
    for options, message in [
        ({"color": "Names"}, "Did you mean 'names'"),
        ({"color": "names"}, "39 levels"),
        ({"size": "names"}, "must hold numbers"),
        ({"positions": {"V1": (0, 0)}}, "every node"),
    ]:
        with pytest.raises(nf.DataError, match=message):
            net.plot(**options)
