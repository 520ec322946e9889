"""Estimates over a grid of rates, against the closed form for density."""

import numpy as np
import pytest
from scipy.special import logit

import netformula as nf

MONKS = nf.datasets.sampson()


def test_the_grid_undoes_each_pair_of_rates():
    grid = nf.sampling.misreport_grid(nf.ergm("edges", MONKS), [0, 0.05], [0.3, 0, 0.1])
    positive, negative = grid.params.index.to_frame().to_numpy().T
    reported, slope = 88 / 306, 1 - positive - negative
    true = (reported - positive) / slope
    np.testing.assert_allclose(grid.params["edges"], logit(true), atol=1e-6)
    se = np.sqrt(reported * (1 - reported) / 306) / slope / (true * (1 - true))
    np.testing.assert_allclose(grid.bse["edges"], se, rtol=1e-5)
    assert grid.fits[0.05, 0.3].model.misreport == (0.05, 0.3)
    np.testing.assert_allclose(grid.plot().axes[0].lines[1].get_ydata(), logit(true[3:]), atol=1e-6)


def test_rates_that_leave_no_estimate_are_shown_as_such():
    # Between the groups 11% of dyads are tied, which false reports alone would exceed.
    grid = nf.sampling.misreport_grid(nf.ergm("edges + nodematch('group')", MONKS), [0, 0.2])
    assert grid.params.isna().all(axis=1).tolist() == [False, True]
    assert "No estimate at (0.2, 0.0)" in str(grid.summary())


@pytest.mark.parametrize(
    ("constraints", "rates", "words"),
    [
        (None, ([0, 0.3], 0), "would alone give the observed density"),
        (None, (0, 0.8), "even a complete network"),
        (None, (-0.1, 0), "from 0 up"),
        (None, ("few", 0), "a rate or a list"),
        ("odegrees", (0, 0.1), "holds true counts at the reported ones"),
    ],
)
def test_impossible_rates_are_refused(constraints, rates, words):
    with pytest.raises(nf.NetformulaError, match=words):
        nf.sampling.misreport_grid(nf.ergm("edges", MONKS, constraints), *rates)
