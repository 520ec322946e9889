import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import netformula as nf
from tests.cognitive.test_structure import PUBLISHED, managers, random_cube
from tests.shared import needs_reference

CUBE = random_cube(3, n=10, gaps=0)
CUBE[0] = 0
CSS = nf.CognitiveStructure.from_adjacency(CUBE, directed=True)
ROWS = CUBE[range(10), range(10)]


def counts(x):
    return np.array([x.sum(), (x * x.T).sum() / 2])


def test_each_slice_gets_its_own_estimate():
    fits = CSS.fit("edges", "row")
    expected, aggregate = logit(CUBE.sum(axis=(1, 2)) / 90), logit(ROWS.sum() / 90)
    np.testing.assert_allclose(fits.params["edges"], expected)
    row = fits.table.loc["edges"]
    assert row["slices"] == 9 and row["bias"] == pytest.approx(aggregate - expected[1:].mean())
    assert row["lower"] == (expected < aggregate - 1.96 * row["se"]).sum() >= 1
    assert row["higher"] == (expected > aggregate + 1.96 * row["se"]).sum()
    assert "edges is infinite for 0" in str(fits.summary())
    (ax,) = fits.plot().axes
    assert sum(bar.get_height() for bar in ax.containers[0]) == 9
    assert ax.lines[0].get_xdata()[0] == pytest.approx(aggregate)


def test_a_slice_without_a_fit_is_reported(tmp_path):
    cube = CUBE.copy()
    cube[0] = np.add.outer(range(10), range(10)) > 9  # Age separates ties from non-ties.
    cube[0, range(10), range(10)] = 0
    nodes = pd.DataFrame({"id": range(10), "age": range(10)})
    fits = nf.CognitiveStructure.from_adjacency(cube, nodes, directed=True).fit(
        "edges + nodecov('age')"
    )
    assert list(fits.failures) == [0] and fits.params.loc[0].isna().all()
    assert len(fits.fits) == 9 and "No fit for 0" in fits._repr_html_()
    fits.save(tmp_path / "fits.nf")
    assert repr(nf.load(tmp_path / "fits.nf")) == repr(fits)


@pytest.mark.parametrize("norm, order", [("l2", 2), ("box", np.inf)])
def test_tolerances_hold_the_stated_share_of_the_perceivers(norm, order):
    errors = np.array([counts(x) - counts(ROWS) for x in CUBE])
    np.testing.assert_array_equal(CSS.deviations("edges + mutual", "row"), errors)
    net = CSS.aggregate("row")
    nodes = net.nodes[::-1]
    model = nf.ergm("edges + mutual", nf.Network.from_edges(net.edges, nodes, directed=True))
    found = CSS.tolerances(model, terms="all", coverage=[0.3, 1], norm=norm)
    sizes = np.array(list(found["terms"].values()))
    np.testing.assert_allclose(sizes, np.sqrt((errors**2).mean(axis=0)))
    distances = np.linalg.norm(errors / sizes, order, axis=1)
    for tolerance, inside in zip(found["tolerance"], [3, 10], strict=True):
        assert (distances <= tolerance - 0.01).sum() < inside <= (distances <= tolerance).sum()
    assert list(CSS.tolerances(model)["terms"]) == ["mutual"]
    with pytest.raises(nf.NetformulaError, match="share of the perceivers"):
        CSS.tolerances(model, coverage=90)


def test_the_robust_wrapper_uses_the_estimated_tolerances():
    nodes = pd.DataFrame({"id": range(10), "team": list("ab") * 5})
    css = nf.CognitiveStructure.from_adjacency(CUBE, nodes, directed=True)
    model = nf.ergm("edges + nodematch('team')", css.aggregate())
    found = css.tolerances(model, "nodematch.team", coverage=0.5)
    errors = css.deviations("nodematch('team')").abs()["nodematch.team"]
    report = nf.robust(model, **found).fit(seed=1)
    used = report.absolute_tolerances.loc["nodematch.team", found["tolerance"]]
    assert used == pytest.approx(sorted(errors)[4], abs=0.01 * found["terms"]["nodematch.team"])


def test_unanswered_dyads_are_no_deviation():
    cube = np.repeat(CUBE[1:2], 10, axis=0)
    cube[3, :5, 5:] = np.nan
    css = nf.CognitiveStructure.from_adjacency(cube, directed=True)
    assert not css.deviations("edges + mutual", "row").any(axis=None)


@needs_reference
@pytest.mark.slow
def test_the_managers_aggregate_has_the_reference_estimate():
    fits = managers().symmetrize().fit("edges + dsp(1)", seed=1)
    reference = PUBLISHED["ergm"]["fits"]["undirected"]["mle"]
    assert (abs(fits.aggregate.params - reference["coef"]) < 0.1 * fits.aggregate.bse).all()
    assert len(fits.fits) + len(fits.failures) == 21


def test_tolerances_are_by_coefficient_where_statistics_share_one():
    network = CSS.aggregate("row")
    shared = nf.ergm("Offset(~edges, -1) + Curve(~istar(2) + mutual, 'Sum~both', 'rep')", network)
    summed = nf.ergm("Sum('sum' ~ istar(2) + mutual, 'both')", network)
    assert CSS.tolerances(shared) == CSS.tolerances(summed)
