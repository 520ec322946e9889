"""Arguments, verdicts, the breakdown, and what a report shows and saves."""

from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import netformula as nf
from tests.backends.events.histories import random_events
from tests.robustness.objectives import as_arrays, choices

FORMULA = "chosen ~ x + y + z"


@cache
def model():
    return nf.choice(FORMULA, choices())


@cache
def absorbing():
    """Only x is uncertain, and z, which has no effect, is correlated with it."""
    table = choices(1000, theta=(1.0, 0.0, 0.0), correlation=0.6)
    return nf.robust(nf.choice(FORMULA, table), [0.15, 2], ["x"]).fit()


def test_tolerance_zero_is_the_nominal_fit():
    events = nf.rem("inertia + reciprocity", random_events(0), timing="exact")
    for each in (model(), events):
        report = nf.robust(each, [0, 1e-9]).fit()
        assert report[0] is report.nominal
        assert report[0].summary_frame().equals(each.fit().summary_frame())
        np.testing.assert_allclose(report[1e-9].params, report.nominal.params, atol=1e-6)
        assert report[1e-9].llf == pytest.approx(report.nominal.llf)


def test_the_units():
    x, chosen = as_arrays(choices(), "xyz")
    expected = {
        "sd": np.sqrt(x.var(axis=1).mean(axis=0)),
        "percent": np.abs(x[chosen]).mean(axis=0) / 100,
        "absolute": np.ones(3),
    }
    for unit, sizes in expected.items():
        report = nf.robust(model(), 0.1, {"x": 2, "y": 0, "z": 1}, unit).fit(breakdown=False)
        widths = report.absolute_tolerances[0.1]
        np.testing.assert_allclose(widths, 0.1 * sizes[[0, 2]] * [2, 1])
        assert f"x {widths['x']:.3g}" in str(report[0.1].summary())
        assert f"{widths['x']:.3g}" in str(report.summary())
        same = nf.robust(model(), 1, widths, "absolute").fit(breakdown=False)
        np.testing.assert_allclose(same[1].params, report[0.1].params)


def test_tolerances_by_default_and_from_a_confidence_level():
    report = nf.robust(model()).fit()
    quarters = np.array([1, 2, 3]) / 4 * report.critical_tolerance
    np.testing.assert_allclose(report.tolerances, quarters, rtol=0.05)
    errors = np.random.default_rng(0).normal(size=(100_000, 3))
    for norm, order in (("box", np.inf), ("l2", 2)):
        report = nf.robust(model(), norm=norm, confidence=0.9).fit(breakdown=False)
        (level,) = report.tolerances
        assert np.mean(np.linalg.norm(errors, order, 1) < level) == pytest.approx(0.9, abs=0.004)
    assert level == pytest.approx(np.sqrt(stats.chi2.ppf(0.9, 3)))
    assert report[2.5] is report[level]


def test_a_term_names_all_its_coefficients():
    table = choices().assign(brand=[*"abcd"] * 400)
    wrapped = nf.robust(
        nf.choice("chosen ~ x + C(brand)", table), terms={"C(brand)[T.c]": 2, "C(brand)": 1}
    )
    assert wrapped.terms == {"C(brand)[T.b]": 1, "C(brand)[T.c]": 2, "C(brand)[T.d]": 1}


def test_every_way_to_give_tolerances_by_actor():
    table = choices().assign(
        care=lambda t: np.where(t["chooser"] == 3, 5, 1), who=lambda t: t["chooser"]
    )
    chooser = nf.choice(FORMULA, table)
    by_name = pd.Series({" 3": "5", None: None}).rename_axis("who")
    column, *others = (
        nf.robust(chooser, 0.1, by_actor=given).fit()[0.1] for given in ("care", {3.0: 5}, by_name)
    )
    assert all(other.params.equals(column.params) for other in others)
    assert column.params["x"] < nf.robust(chooser, 0.1).fit()[0.1].params["x"]
    doubled = nf.robust(chooser, 0.1, by_actor=dict.fromkeys(range(40), 2)).fit()[0.1]
    np.testing.assert_allclose(doubled.bse, nf.robust(chooser, 0.2).fit()[0.2].bse, rtol=1e-5)


def test_a_dropped_coefficient_stays_fixed():
    repeated = nf.choice("chosen ~ x + I(2 * x) + y", choices())
    report = nf.robust(repeated, 0.1).fit(unidentified="drop")
    plain = nf.robust(nf.choice("chosen ~ x + y", choices()), 0.1).fit()
    np.testing.assert_allclose(report[0.1].bse[["x", "y"]], plain[0.1].bse)


@pytest.mark.parametrize("norm", ["l2", "box"])
@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_the_breakdown_is_the_first_loss_on_a_fine_grid(norm, seed):
    # Here z is certain, and loses its negative sign as it absorbs the effect of x.
    table = choices(600, seed, (1.2, -0.25, -0.3), correlation=0.7)
    fitted = nf.choice(FORMULA, table)
    report = nf.robust(fitted, terms=["x", "y"], norm=norm).fit()
    grid = np.linspace(0.01, 1.01, 101) * report.critical_tolerance
    around = np.outer(report.breakdown, [0.99, 1.01]).ravel()
    verdicts = (
        nf.robust(fitted, [*grid, *around], ["x", "y"], norm=norm).fit(breakdown=False).verdicts
    )
    for name, value in report.breakdown.items():
        first_lost = verdicts.columns[verdicts.loc[name] != "resilient"][0]
        assert 0.99 * value < first_lost <= 1.0101 * value


def test_the_four_verdicts():
    report = absorbing()
    assert report.verdicts.to_dict() == {
        0.15: {"x": "resilient", "y": "absent", "z": "robust only"},
        2.0: {"x": "sensitive", "y": "absent", "z": "robust only"},
    }
    assert list(report.breakdown.isna()) == [False, True, True]
    assert nf.robust(model(), terms=["x"]).fit().breakdown["y"] == np.inf


def test_a_term_that_absorbs_another_gets_no_stars():
    report = absorbing()
    assert report[0.15].pvalues["z"] < 0.001
    (line,) = [line for line in str(report[0.15].summary()).splitlines() if line.startswith("z ")]
    assert "*" not in line
    assert "Not evidence of an effect" in str(report[0.15].summary())
    table = nf.table(report.fits)
    assert not table.to_frame().loc["z"].str.contains(r"\*").any()
    assert table.to_frame().loc["x"].str.contains(r"\*").tolist() == [True, True, False]
    assert "Not evidence of an effect (0.15 SD)" in str(table)
    assert "*" not in str(report.summary())


def test_a_reversed_sign_is_a_lost_effect():
    table = choices(1000, theta=(1.5, 0.0, -0.3), correlation=0.7)
    report = nf.robust(nf.choice(FORMULA, table), 2, ["x"]).fit()
    assert report.nominal.tvalues["z"] < -2
    assert report[2].tvalues["z"] > 2
    assert report.verdicts.loc["z", 2] == "sensitive"
    assert "opposite sign" in report[2].caveats["z"]


def test_the_objective_is_never_an_ordinary_likelihood():
    report = absorbing()
    fit = report[0.15]
    assert fit.llf_kind == "worst-case"
    assert np.isnan([fit.aic, fit.bic]).all()
    assert fit.llf < fit.score().iloc[-1] < report.nominal.llf
    rows = nf.table(report.fits).to_frame()
    assert list(rows.loc["Log-likelihood"] == "") == list(rows.loc["AIC"] == "") == [0, 1, 1]
    assert list(rows.loc["Log-likelihood (worst-case)"] == "") == [1, 0, 0]
    with pytest.raises(nf.NetformulaError, match="different kinds"):
        nf.compare(report.nominal, fit)


def test_the_plot_and_the_notebook_display():
    table = choices().rename(columns={"x": "<b>$x$"})
    report = nf.robust(nf.choice("chosen ~ Q('<b>$x$') + z", table)).fit()
    assert "<b>" not in report._repr_html_()
    figure = report.plot()
    figure.canvas.draw()
    curve, breakdown = figure.axes[0].lines[1:]
    assert curve.get_xydata()[0] == pytest.approx([0, report.nominal.params.iloc[0]])
    assert curve.get_xydata()[-1] == pytest.approx([report.critical_tolerance, 0])
    assert breakdown.get_xdata()[0] == report.breakdown.iloc[0]
    assert "not significant" in figure.axes[1].get_title()
    assert len(nf.robust(model(), 0.1).fit(breakdown=False).plot("y").axes) == 1
    plt.close("all")


@pytest.mark.parametrize(
    "make",
    [
        absorbing,
        lambda: nf.robust(nf.rem("inertia", random_events(0)), 0.01).fit(breakdown=False),
        lambda: nf.robust(nf.ergm("edges + mutual", nf.datasets.sampson()), [0, 0.5]).fit(1),
    ],
)
def test_reports_and_their_fits_are_saved(make, tmp_path):
    report = make()
    report.save(tmp_path / "report.nf")
    loaded = nf.load(tmp_path / "report.nf")
    assert str(loaded.summary()) == str(report.summary())
    assert str(nf.table(loaded.fits)) == str(nf.table(report.fits))
    loaded.robust[-1].save(tmp_path / "fit.nf")
    assert nf.load(tmp_path / "fit.nf").predict().equals(report.robust[-1].predict())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"tolerance": bad}, "from 0 up") for bad in (-1, np.nan, np.inf, [], "0.5", True)),
        ({"tolerance": {"x": 1}}, "go in terms="),
        ({"terms": ["xx"]}, "Did you mean 'x'"),
        ({"terms": []}, "at least one"),
        ({"terms": {"x": -1}}, "relative size of x"),
        ({"unit": "SD"}, "Did you mean 'sd'"),
        ({"norm": "l1"}, "norm must be"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"confidence": 0.9, "tolerance": 1}, "only one"),
        ({"by_actor": {99: 2}}, "not among the actors"),
        ({"by_actor": {1: "1,5"}}, "decimal"),
        ({"by_actor": {1: 2, "1": 3}}, "more than once"),
        ({"by_actor": [1, 2]}, "dict or Series"),
        ({"by_actor": "x"}, "varies within"),
        ({"by_actor": dict.fromkeys(range(40), 0)}, "zero for everyone"),
    ],
)
def test_bad_arguments_are_refused_before_any_fit(arguments, message):
    with pytest.raises(nf.NetformulaError, match=message):
        nf.robust(model(), **arguments)


def test_other_refusals():
    monks, events = nf.datasets.sampson(), random_events(0)
    draws = pd.concat([choices(20, seed).assign(draw=seed) for seed in (0, 1)])
    cases = {
        "fit.model": lambda: nf.robust(model().fit()),
        "context effects": lambda: nf.robust(nf.choice(FORMULA, choices(), context="linear")),
        "one receiver": lambda: nf.robust(
            nf.rem("inertia", events, process="receiver", context="linear")
        ),
        "several draws": lambda: nf.robust(nf.choice(FORMULA, draws, draws="draw")),
        "estimated decay": lambda: nf.robust(nf.ergm("edges + gwesp(fixed=FALSE)", monks)),
        "target_stats has": lambda: nf.robust(nf.ergm("edges", monks, target_stats=[60])),
        "uncertain by default": lambda: nf.robust(nf.ergm("edges", monks)),
        "whole networks": lambda: nf.robust(nf.ergm("mutual", monks), by_actor={"Basil": 2}),
        "cannot be uncertain": lambda: nf.robust(
            nf.rem("inertia", events, timing="exact"), terms="baseline"
        ),
        "no sender": lambda: nf.robust(
            nf.rem("inertia", random_events(0, directed=False)), by_actor={0: 2}
        ),
        "actors' table": lambda: nf.robust(nf.rem("inertia", events), by_actor="care"),
        "does not take method": lambda: nf.robust(nf.ergm("mutual", monks)).fit(method="mple"),
        "need cov_type": lambda: nf.robust(model()).fit(cov_type="hessian", cluster="chooser"),
        "the tolerances 0.15, 2": lambda: absorbing()[0.5],
        "breakdown=False": lambda: nf.robust(model(), 1).fit(breakdown=False).breakdown,
    }
    for message, call in cases.items():
        with pytest.raises(nf.NetformulaError, match=message):
            call()
