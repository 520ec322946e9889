"""Optima, worst cases and standard errors, against the objective written out."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import netformula as nf
from netformula.robustness.optimiser import Errors
from tests.backends.events.histories import random_events
from tests.robustness.objectives import (
    as_arrays,
    assert_maximum,
    choices,
    general_maximum,
    logit_terms,
    radius,
    timed_terms,
)

FORMULA = "chosen ~ x + y + z"
each_norm = pytest.mark.parametrize("norm", ["l2", "box"])


def history(seed=0, count=150):
    """Untied events among five actors, half of which repeat or answer a recent one."""
    rng, table = np.random.default_rng(seed), random_events(seed, count=count, tied=False).table
    pairs = table[["sender", "receiver"]].to_numpy(copy=True)
    for row in np.flatnonzero(rng.random(count) < 0.5)[1:]:
        pairs[row] = pairs[max(row - rng.integers(1, 4), 0), :: rng.choice([1, 1, -1])]
    table[["sender", "receiver"]] = pairs
    actors = pd.DataFrame({"id": range(5), "team": [*"aabbb"], "care": [1, 2, 0.5, 0, 1]})
    return nf.Events(table, actors=actors, start=0)


@each_norm
@pytest.mark.parametrize("terms", [None, {"x": 1, "z": 3}])
def test_choice_optimum(norm, terms):
    table = choices(150)
    report = nf.robust(nf.choice(FORMULA, table), terms=terms, norm=norm).fit()
    x, chosen = as_arrays(table, "xyz")
    for level in report.tolerances[::2]:
        assert_maximum(
            report[level],
            lambda theta, t=level: logit_terms(x, chosen, theta, radius(report, t, theta)).sum(),
            report.nominal.params,
        )


@each_norm
@pytest.mark.parametrize("process", ["tie", "receiver"])
def test_event_optimum_with_a_tolerance_for_each_sender(norm, process):
    events = history()
    model = nf.rem("inertia + reciprocity + same('team')", events, process=process, half_life=3)
    report = nf.robust(model, norm=norm, by_actor="care").fit()
    x, chosen = as_arrays(model.to_frame(), model.exog_names)
    care, level = np.array([1, 2, 0.5, 0, 1])[events.senders], report.tolerances[1]
    assert list(report.units.index) == ["inertia", "reciprocity"]
    np.testing.assert_allclose(report.units, np.sqrt(x.var(axis=1).mean(axis=0))[:2])
    assert_maximum(
        report[level],
        lambda theta: logit_terms(x, chosen, theta, care * radius(report, level, theta)).sum(),
        report.nominal.params,
    )


@each_norm
@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_exact_timing_optimum(norm, seed):
    events = history(seed)
    events = nf.Events(
        events.table.assign(time=np.random.default_rng(seed).exponential(size=150).cumsum()),
        start=0,
    )
    model = nf.rem("inertia + reciprocity", events, timing="exact", half_life=2)
    report = nf.robust(model, norm=norm).fit()
    x, chosen = as_arrays(model.to_frame(), model.exog_names)
    waits, level = np.diff(events.times, prepend=0), report.tolerances[seed]
    assert_maximum(
        report[level],
        lambda theta: timed_terms(x, chosen, waits, theta, radius(report, level, theta)).sum(),
        report.nominal.params,
    )


@pytest.mark.slow
@pytest.mark.parametrize("timing", ["ordinal", "exact"])
def test_sampled_non_events_give_the_whole_risk_sets_answer(timing):
    events, formula = nf.datasets.office_messages(), "log1p(inertia) + same('team')"
    models = [nf.rem(formula, events, timing, half_life="7d", controls=k) for k in (None, 20)]
    whole, sampled = (nf.robust(m, 0.02, unit="absolute").fit(1, breakdown=False) for m in models)
    shifts = [report.nominal.params - report[0.02].params for report in (whole, sampled)]
    assert shifts[0]["log1p(inertia)"] > 3 * whole[0.02].bse["log1p(inertia)"]
    assert np.all(np.abs(shifts[0] - shifts[1]) < whole[0.02].bse)


@each_norm
def test_no_error_in_the_set_does_worse_than_the_closed_form(norm):
    table = choices(15, size=3)
    report = nf.robust(nf.choice(FORMULA, table), 0.1, {"x": 1, "y": 2, "z": 0.5}, norm=norm).fit()
    theta, widths = report[0.1].params.to_numpy(), report.absolute_tolerances[0.1].to_numpy()
    rng, total = np.random.default_rng(0), 0.0
    assert theta.any()
    inside = {"type": "ineq", "fun": lambda errors: 1 - (errors.reshape(3, 3) ** 2).sum(axis=1)}
    for x, chosen in zip(*as_arrays(table, "xyz"), strict=True):
        total += minimize(
            lambda e, x=x, c=chosen: logit_terms(
                x + e.reshape(1, 3, 3) * widths, c[None], theta, 0
            )[0],
            rng.uniform(-0.5, 0.5, 9),
            method="SLSQP",
            bounds=[(-1, 1)] * 9,
            constraints=[inside] if norm == "l2" else [],
            options={"ftol": 1e-12, "maxiter": 500},
        ).fun
    assert total == pytest.approx(report[0.1].llf, abs=1e-5)


@each_norm
@pytest.mark.parametrize("cov_type", ["sandwich", "hessian"])
def test_standard_errors_against_numerical_derivatives(norm, cov_type):
    table = choices(theta=(1.0, -0.7, 0.4))
    report = nf.robust(nf.choice(FORMULA, table), 0.1, ["x", "y"], norm=norm).fit(cov_type=cov_type)
    (x, chosen), theta = as_arrays(table, "xyz"), report[0.1].params.to_numpy()

    def terms(theta):
        return logit_terms(x, chosen, theta, radius(report, 0.1, theta))

    bread = np.linalg.inv(-approx_hess(theta, lambda theta: terms(theta).sum()))
    middle = 400 * np.cov(approx_fprime(theta, terms, centered=True).T)
    expected = bread @ middle @ bread if cov_type == "sandwich" else bread
    np.testing.assert_allclose(report[0.1].cov_params(), expected, rtol=1e-3, atol=1e-7)


def test_clusters_undo_copying_every_choice():
    table = choices(200)
    doubled = pd.concat([table, table.assign(choice_id=table["choice_id"] + 200)])
    once, twice = (
        nf.robust(nf.choice(FORMULA, data), 0.1).fit(cluster="chooser") for data in (table, doubled)
    )
    np.testing.assert_allclose(once[0.1].bse, twice[0.1].bse, rtol=1e-5)
    np.testing.assert_allclose(once.breakdown, twice.breakdown, rtol=1e-3)


@each_norm
def test_zero_is_exact_from_the_critical_tolerance_on(norm):
    model = nf.choice(FORMULA, choices())
    critical = nf.robust(model, terms=["x", "z"], norm=norm).fit().critical_tolerance
    levels = [critical * 0.9999, critical * 1.0001, 1e6]
    # Without the breakdown, the optimiser has to find the kink by itself.
    report = nf.robust(model, levels, ["x", "z"], norm=norm).fit(breakdown=False)
    assert report.robust[0].params["x"] > 0
    for fit in report.robust[1:]:
        assert list(fit.params[["x", "z"]]) == [0, 0]
        assert list(fit.status) == ["zero", "free", "zero"]
        assert fit.summary_frame().loc[["x", "z"]].drop(columns="coef").isna().all().all()
        assert fit.params["y"] == pytest.approx(
            nf.choice("chosen ~ y", choices()).fit().params["y"]
        )


@pytest.mark.parametrize("box", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_shrunk_quadratic(box, seed):
    rng = np.random.default_rng(seed)
    root, pull = rng.normal(size=(6, 4)), 2 * rng.normal(size=4)
    errors, matrix = Errors(np.array([0, *rng.lognormal(size=3)]), box), root.T @ root

    def objective(x):
        return pull @ x - x @ matrix @ x / 2 - 0.7 * errors.radius(x)

    found = errors.shrunk(matrix, pull, 0.7)
    assert objective(found) >= general_maximum(objective, found + 0.1)[1] - 1e-12


@each_norm
def test_the_scale_of_a_column_changes_only_its_coefficient(norm):
    table = choices()
    plain, scaled = (
        nf.robust(nf.choice(FORMULA, data), norm=norm).fit()
        for data in (table, table.assign(x=table["x"] * 1e9, y=table["y"] * 1e-9 + 1e-4))
    )
    level = plain.tolerances[1]
    np.testing.assert_allclose(scaled[level].params * [1e9, 1e-9, 1], plain[level].params, 1e-5)
    np.testing.assert_allclose(scaled.breakdown, plain.breakdown, rtol=1e-4)
