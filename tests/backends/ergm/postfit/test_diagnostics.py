"""Chain diagnostics, and what a degenerate model is told."""

import copy
from contextlib import suppress

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest

import netformula as nf
from netformula.backends.ergm import advice, far_modes, fitting
from netformula.backends.ergm.postfit.diagnostics import split_rhat
from netformula.formula.parser import read
from tests.backends.ergm.postfit.fits import monks_fit
from tests.reference_networks import load_network
from tests.shared import needs_reference


def degenerate(formula, network):
    with pytest.raises(nf.DegeneracyError) as caught:
        nf.ergm(formula, network).fit(seed=1)
    return caught.value


def moved(fit, change):
    fit = copy.copy(fit)
    fit._params = fit.params + change
    return fit


def test_rhat_sees_chains_that_disagree_or_drift():
    draws = np.random.default_rng(0).normal(size=(4, 2000, 4))
    draws[:2, :, 1] += 2
    draws[:, 1000:, 2] += 2
    draws[..., 3] = 5
    # The eight halves' means are 0 and 2, four of each, whose variance is 8 / 7.
    apart = np.sqrt(1 + 8 / 7)
    np.testing.assert_allclose(split_rhat(draws), [1, apart, apart, np.nan], atol=0.03)


def test_a_sound_fit_passes_and_a_shifted_one_does_not():
    sound = monks_fit().diagnostics()
    assert sound.ok and sound.table.equals(monks_fit().diagnostics().table)
    assert (sound.table["ess"] > 100).all() and (sound.table["rhat"] < 1.05).all()
    np.testing.assert_allclose(sound.draws.mean() / sound.table["sd"], sound.table["t_ratio"])
    shifted = moved(monks_fit(), [0.15, 0, 0]).diagnostics()
    assert not shifted.ok and "not centred on the data in: edges" in shifted.verdict


def test_a_fit_that_estimated_nothing_has_no_diagnostics():
    with pytest.raises(nf.NetformulaError, match="No finite coefficient"):
        nf.ergm("edges", nx.empty_graph(5)).fit().diagnostics()


def test_a_chain_that_runs_away_is_reported():
    fit = nf.ergm("edges + gwesp", nx.gnm_random_graph(90, 150, seed=1)).fit("mple")
    fit = moved(fit, [0, 3])
    diagnostics = fit.diagnostics()
    assert not diagnostics.ok and "ran away" in diagnostics.verdict
    with pytest.raises(nf.DegeneracyError, match="ran away"):
        fit.gof(seed=1)


def test_the_suggested_formula_fits_and_the_failure_can_be_plotted():
    network = nf.datasets.florentine_business()
    error = degenerate("edges + triangle", network)
    assert "involved are triangle" in str(error) and str(error).endswith(error.suggestion)
    assert "gwesp" in error.suggestion
    assert nf.ergm(error.suggestion, network).fit(seed=2).diagnostics().ok
    diagnostics = error.partial.diagnostics()
    assert not diagnostics.ok and len(diagnostics.plot().axes) == 6
    assert "NOT CONVERGED" in error.partial.plot().get_title()
    plt.close("all")
    with pytest.raises(nf.EstimationError, match="did not converge"):
        error.partial.predict()


def test_a_chain_that_leaves_only_later_is_caught(monkeypatch):
    monkeypatch.setattr(advice, "_MOST_TIES_TO_TRY", 0)
    model = nf.ergm("edges + kstar(2)", nf.datasets.florentine_business())

    def fools_the_search(seed):
        with monkeypatch.context() as patch, suppress(nf.DegeneracyError):
            patch.setattr(fitting, "check_far_modes", lambda *_: None)
            return model.fit(seed=seed).converged

    seed = next(filter(fools_the_search, range(1, 30)))
    with pytest.raises(nf.DegeneracyError, match="then leave") as caught:
        model.fit(seed=seed)
    assert "gwdegree" in caught.value.suggestion
    assert caught.value.partial.diagnostics().draws["edges"].max() > 80


def test_a_dense_mode_that_no_chain_reaches_is_no_estimate(monkeypatch):
    monkeypatch.setattr(far_modes, "_PIECES", 1)
    monkeypatch.setattr(far_modes, "_WORK", 25_000)
    # Twice as many triangles as chance gives.
    network = nx.path_graph(120)
    network.add_edges_from([(0, 2), (40, 42), (80, 82)])
    monkeypatch.setattr(advice, "_MOST_TIES_TO_TRY", 0)
    with pytest.raises(nf.DegeneracyError, match="no maximum") as caught:
        nf.ergm("edges + triangle", network).fit(seed=1, precision=0.1)
    # The complete network alone has more weight than all the sparse ones together.
    assert caught.value.partial.params @ [7140, 280840] > 7140 * np.log(2)


@pytest.mark.slow
def test_a_decay_without_a_peak_is_refused_with_a_fixed_one():
    error = degenerate("edges + mutual + gwesp(fixed=FALSE)", nf.datasets.sampson())
    assert error.suggestion == "edges + mutual + gwesp(0.25, fixed = TRUE)"


@pytest.mark.slow
def test_one_overshoot_is_not_taken_for_degeneracy():
    model = nf.ergm("edges + mutual + gwesp(2)", nf.datasets.sampson())
    estimates = [model.fit(seed=seed, precision=0.1).params.iloc[2] for seed in range(12)]
    np.testing.assert_allclose(estimates, 0.113, atol=0.02)


@pytest.mark.slow
@needs_reference
def test_triangles_in_a_school():
    error = degenerate("edges + triangle", load_network("faux.mesa.high"))
    assert error.suggestion == "edges + gwesp(0.25, fixed = TRUE)"


@pytest.mark.parametrize(
    ("formula", "damped"),
    [
        ("y ~ triangle + ttriple + kstar(1)", "y ~ gwesp(0.25, fixed = TRUE) + kstar(1)"),
        ("Form(~edges + istar(2))", "Form(~edges + gwidegree(0.25, fixed = TRUE))"),
        ("gwesp(0.1, FALSE, type='OSP')", 'gwesp(0.1, fixed = TRUE, type = "OSP")'),
        ("gwdsp(decay=2) + offset(triangle)", "gwdsp(0.25, fixed = TRUE) + offset(triangle)"),
    ],
)
def test_damping_a_formula(formula, damped):
    assert str(advice._damped(read(formula), 0.25, advice._DAMPED)) == damped
