import numpy as np
import pytest
from statsmodels.tools.numdiff import approx_fprime

import netformula as nf
from netformula.backends.choice.mixture import Mixture
from netformula.estimation.newton import with_ridge

from .tables import FORMULA, log_likelihood, simulated, softmax

TRUTH = np.array([2.0, -0.5, 0.8, 0.0, -1.0, 1.5, 0.0, -0.8, -0.5])


def written_out(table, params):
    means = table.groupby("choice_id")[["x", "y"]].transform("mean")
    parts = [
        softmax(table, (bx + ax * means[k]) * table["x"] + (by + ay * means[k]) * table["y"])
        for k, (bx, by, ax, ay) in zip("xy", np.reshape(params[:8], (2, 4)), strict=True)
    ]
    share = 1 / (1 + np.exp(params[8]))
    return share * parts[0] + (1 - share) * parts[1]


def test_likelihood_and_derivatives():
    table = simulated(60)
    mixture = Mixture(nf.choice(FORMULA, table, context="decomposed").sets)
    value, gradient, information = mixture(TRUTH)
    assert value == pytest.approx(log_likelihood(table, written_out(table, TRUTH)))
    np.testing.assert_allclose(mixture.probabilities(TRUTH), written_out(table, TRUTH))
    numeric = approx_fprime(TRUTH, mixture.log_probabilities, centered=True)
    np.testing.assert_allclose(mixture.scores(TRUTH), numeric, atol=1e-7)
    np.testing.assert_allclose(gradient, numeric.sum(axis=0), atol=1e-6)
    hessian = approx_fprime(TRUTH, lambda x: mixture(x)[1], centered=True)
    np.testing.assert_allclose(information, -hessian, atol=1e-6)


def test_em_steps_never_lower_the_objective():
    mixture = Mixture(nf.choice(FORMULA, simulated(100), context="decomposed").sets)
    precision, params, values = np.full(9, 0.01), TRUTH, []
    for _ in range(15):
        values.append(with_ridge(mixture, precision)(params)[0])
        params = mixture.em_step(params, precision)
    assert (np.diff(values) > 0).all()


def test_a_known_mixture_is_recovered_on_the_columns_own_scale():
    table = nf.choice(FORMULA, simulated(6000), context="decomposed").simulate(TRUTH, seed=1)
    model = nf.choice(FORMULA, table, context="decomposed")
    fit = model.fit(seed=1, starts=6)
    assert (abs(fit.params - TRUTH) < 3.5 * fit.bse).all()
    assert fit.llf == pytest.approx(log_likelihood(table, written_out(table, fit.params.values)))
    assert fit.llf == pytest.approx(fit.score()["log_likelihood"])
    information = Mixture(model.sets)(fit.params.to_numpy())[2]
    np.testing.assert_allclose(fit.bse, np.diag(np.linalg.inv(information)) ** 0.5, rtol=0.01)
    assert fit.context_effects.loc["y", "y"] == fit.params.iloc[7]
    assert fit.base_coefficients.loc["x", "y"] == fit.params.iloc[4]
    assert fit.shares["y"] / fit.shares["x"] == pytest.approx(np.exp(fit.params.iloc[8]))
    assert fit.df_model == 2 * 2**2 + 2 - 1


def test_one_component_is_the_linear_model_and_a_seed_repeats():
    table = simulated()
    linear = nf.choice(FORMULA, table, context="linear", context_features="y")
    model = nf.choice(FORMULA, table, context="decomposed", context_features="y")
    fit, expected = model.fit(prior_sd=1e4, cluster="chooser"), linear.fit(cluster="chooser")
    np.testing.assert_allclose(fit.params, expected.params, rtol=1e-6)
    np.testing.assert_allclose(fit.bse, expected.bse, rtol=1e-6)
    assert model.fit(fit.seed, prior_sd=1e4).params.equals(fit.params)


def test_a_component_that_only_the_prior_holds_gets_no_standard_errors():
    table = simulated(150)
    best = table["x"] == table.groupby("choice_id")["x"].transform("max")
    table["chosen"] = table["chosen"].where(table["choice_id"] % 4 == 0, best.astype(int))
    fit = nf.choice(FORMULA, table, context="decomposed").fit(seed=1)
    name = f"[{fit.base_coefficients.loc['x'].idxmax()}] x"
    assert np.isnan(fit.pvalues[name])
    assert name in fit.notes[-1]


def test_no_likelihood_ratio_test_is_offered_for_a_mixture():
    table = simulated()
    one, two = (
        nf.choice(FORMULA, table, context="decomposed", context_features=means).fit(seed=1)
        for means in (["x"], ["x", "y"])
    )
    for smaller in (nf.choice(FORMULA, table).fit(), one):
        assert nf.compare(smaller, two)["pvalue"].isna().all()
