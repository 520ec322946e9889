"""Fits of models with operators, against the enumeration of all networks."""

from functools import cache

import numpy as np
import pytest

import netformula as nf
from tests.backends.ergm.enumeration import GROUP, SCORE, Universe, maximum

TIES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (1, 4), (2, 5)]
ARCS = [(0, 1), (1, 0), (1, 2), (2, 0), (3, 0), (0, 2)]


@cache
def six():
    return Universe(6)


def count(term, keep=1, decay=0.5):
    """A statistic of every network on six nodes, on the ties that a mask keeps."""
    universe = Universe.__new__(Universe)
    vars(universe).update(vars(six()), y=six().y * keep)
    return universe.statistic(term, decay)


SAME = GROUP[:6, None] == GROUP[:6]
CLOSE = abs(SCORE[:6, None] - SCORE[:6]) < 2.5
LEADING = np.outer(*[np.arange(6) < 5] * 2)
BETWEEN = np.outer(SCORE[:6] > 0.2, SCORE[:6] <= 0.2)
TOTAL = SCORE[:6, None] + SCORE[:6]


def assert_exact(fit, universe, weigh, start, allowed=slice(None)):
    params, errors, llf = maximum(weigh, start, universe.evidence(fit.model.network), allowed)
    free = fit.bse.notna()
    noise = 0 if fit.mc_se is None else 4 * fit.mc_se[free]
    assert np.all(np.abs(fit.params[free] - params) <= noise + 1e-3)
    np.testing.assert_allclose(fit.bse[free], errors, rtol=0.15)
    assert abs(fit.llf - llf) <= 4 * (fit.llf_mc_se or 0) + 1e-6


def linear(*columns, fixed=0.0):
    return lambda theta: np.column_stack(columns) @ theta + fixed, np.zeros(len(columns))


def powers(x, n):
    return [x[0], x[0] ** 3 / 4 + x[0] / 2]


MODELS = {
    "edges + nodematch('group'):nodecov('x')": lambda: linear(
        count("edges"), six().over_ties(SAME * TOTAL)
    ),
    "edges + S(~edges, (x > 0.2) ~ (x <= 0.2))": lambda: linear(
        count("edges"), count("edges", BETWEEN | BETWEEN.T)
    ),
    "Curve(~edges + nodecov('x'), 'a', 'rep')": lambda: linear(
        count("edges") + count("nodecov('x')")
    ),
    "Offset(~edges + nodecov('x'), 0.7, 2)": lambda: linear(
        count("edges"), fixed=0.7 * count("nodecov('x')")
    ),
    "edges + F(~triangle, ~absdiff('x') < 2.5)": lambda: linear(
        count("edges"), count("triangle", CLOSE)
    ),
    "S(~edges + triangle, ~1:5)": lambda: linear(
        count("edges", LEADING), count("triangle", LEADING)
    ),
    "Sum(list(~edges, -0.5 ~ triangle), 'a') + nodecov('x')": lambda: linear(
        count("edges") - count("triangle") / 2, count("nodecov('x')")
    ),
    "edges + Log(~degree(2), log0=-1)": lambda: linear(
        count("edges"), np.log(np.where(count("degree(2)"), count("degree(2)"), np.exp(-1)))
    ),
    "Prod(0.5 ~ edges, 'root')": lambda: linear(count("edges") ** 0.5),
    "Offset(~edges + triangle, -0.6, 2)": lambda: linear(
        count("edges"), fixed=-0.6 * count("triangle")
    ),
    "edges + F(~Offset(~gwesp(fixed=FALSE), 0.9, 2), ~absdiff('x') < 2.5)": lambda: linear(
        count("edges"), count("gwesp", CLOSE, 0.9)
    ),
    "Curve(~edges + triangle, list(a=0.1), powers)": lambda: (
        lambda theta: six().statistics("edges + triangle") @ powers(theta, 2),
        [0.1],
    ),
}


@pytest.mark.parametrize("formula", MODELS)
def test_fits(formula):
    assert_exact(nf.ergm(formula, six().network(TIES)).fit(seed=1), six(), *MODELS[formula]())


def test_an_offset_inside_an_operator():
    formula = "edges + F(~nodecov('x') + offset(gwesp(fixed=FALSE)), ~absdiff('x') < 2.5)"
    fit = nf.ergm(formula, six().network(TIES), offset=[-0.4, 1.2]).fit(seed=1)
    fixed = -0.4 * count("gwesp", CLOSE, 1.2)
    assert_exact(fit, six(), *linear(count("edges"), count("nodecov('x')", CLOSE), fixed=fixed))


@pytest.mark.parametrize(
    ("formula", "offset"),
    [
        ("edges + S(~offset(triangle), ~2:6)", -np.inf),
        ("edges + Offset(~S(~triangle, ~2:6), -Inf)", None),
    ],
)
def test_minus_infinity_forbids(formula, offset):
    fit = nf.ergm(formula, six().network(TIES), offset=offset).fit(seed=1)
    allowed = count("triangle", np.outer(*[np.arange(6) > 0] * 2)) == 0
    assert_exact(fit, six(), *linear(count("edges")), allowed)


def test_a_count_of_zero_inside_an_operator_has_no_finite_coefficient():
    fit = nf.ergm("edges + S(~triangle, ~2:6)", six().network(TIES)).fit(seed=1)
    assert fit.params.iloc[1] == -np.inf


@pytest.mark.parametrize("rule", ["weak", "strong", "upper"])
def test_symmetrize(rule):
    four = Universe(4, directed=True)
    y, back = four.y, four.y.transpose(0, 2, 1)
    tied = np.triu({"weak": np.maximum(y, back), "strong": y * back, "upper": y}[rule])
    fit = nf.ergm(f"edges + Symmetrize(~edges, '{rule}')", four.network(ARCS)).fit(seed=1)
    assert fit.method == ("exact" if rule == "upper" else "mcmle")
    assert_exact(fit, four, *linear(four.statistic("edges"), tied.sum(axis=(1, 2))))


@pytest.mark.slow
def test_a_decay_is_estimated_inside_an_operator_as_outside():
    formulas = "gwesp(0.3, fixed=FALSE)", "F(~gwesp(0.3, fixed=FALSE), ~edges)"
    plain, wrapped = (
        nf.ergm(f"edges + {term}", nf.datasets.karate()).fit(seed=k)
        for k, term in enumerate(formulas)
    )
    noise = np.hypot(plain.mc_se.to_numpy(), wrapped.mc_se.to_numpy())
    assert np.all(np.abs(plain.params.to_numpy() - wrapped.params.to_numpy()) <= 4 * noise)


def test_pooled_networks_saving_and_simulation(tmp_path):
    networks = [six().network(TIES), six().network(TIES[1:])]
    fit = nf.ergm("Offset(~edges, -0.2) + S(~edges, ~1:5)", networks).fit()
    assert fit.params.item() == pytest.approx(np.log(11 / 9) + 0.2)
    fit.save(tmp_path / "fit.nf")
    draws = nf.load(tmp_path / "fit.nf").simulate(400, seed=1, output="statistics")
    assert draws.iloc[:, -1].mean() == pytest.approx(11, abs=3.5 * (20 * 0.55 * 0.45 / 400) ** 0.5)
