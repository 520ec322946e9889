import numpy as np
import pandas as pd
import pytest
from scipy import stats

import netformula as nf
from tests.results.fits import made, regression


def test_likelihood_ratios_where_nested():
    pairs = [regression(columns) for columns in (["a"], ["a", "b.1", "c"], ["b.1", "c"])]
    table = nf.compare(*(ours for _, ours in pairs))
    np.testing.assert_allclose(table["bic"], [theirs.bic for theirs, _ in pairs])
    assert table["against"].tolist() == ["", "Model 3", ""]
    lr = 2 * (pairs[1][0].llf - pairs[0][0].llf)
    row = nf.compare({"small": pairs[0][1], "large": pairs[1][1]}).loc["large"]
    assert row[["lr", "df", "pvalue"]].tolist() == pytest.approx([lr, 2, stats.chi2.sf(lr, 2)])


def test_monte_carlo_error_is_in_view():
    small, large = made({"a": 1}, llf_mc_se=0.3), made({"a": 1, "b": 1}, llf=-100.1, llf_mc_se=0.4)
    row = nf.compare(small, large).iloc[1]
    assert row[["llf_mc_se", "lr_mc_se", "pvalue"]].tolist() == pytest.approx([0.4, 1, 1])


def test_offsets_decide_nesting():
    fixed = made({"a": 1, "b": 2}, status={"b": "offset"})
    assert nf.compare(fixed, made({"a": 1, "b": 1}, llf=-99))["df"].iloc[1] == 1
    assert nf.compare(fixed, made({"a": 1, "c": 1}, llf=-99))["lr"].isna().all()


def test_declared_nesting():
    small, large = made({"same": 1}), made({"same.x": 1, "same.y": 1}, llf=-97)
    assert nf.compare(small, large)["lr"].isna().all()
    assert nf.compare(small, large, nested=True)["lr"].iloc[1] == 6
    with pytest.raises(nf.NetformulaError, match="not nested"):
        nf.compare(large, small, nested=True)


def test_likelihoods_that_cannot_be_compared():
    pseudo = made({"a": 1}, llf_kind="pseudo")
    with pytest.raises(nf.NetformulaError, match="Model 2 is pseudo"):
        nf.compare(made({"a": 1}), pseudo)
    both = nf.compare(pseudo, made({"a": 1, "b": 1}, llf=-90, llf_kind="pseudo"))
    assert both[["aic", "bic", "lr"]].isna().all(axis=None)
    networks = nf.datasets.florentine_marriage(), nf.datasets.florentine_business()
    with pytest.raises(nf.NetformulaError, match="differ in: networks"):
        nf.compare(*(nf.ergm("edges", net).fit() for net in networks))
    with pytest.raises(nf.NetformulaError, match=r"Call .fit\(\)"):
        nf.compare(pd.Series([1.0]), pseudo)


def test_a_name_must_mean_the_same_in_both_fits():
    net = nf.datasets.sampson()
    small = nf.ergm("edges + nodematch('group')", net).fit()
    formula = "edges + nodematch('group') + nodematch('cloisterville')"
    recoded = net.with_nodes(group=np.where(net.ids == "Amand", "Loyal", net.nodes["group"]))
    tests = [
        nf.compare(small, nf.ergm(formula, data).fit())["df"].iloc[1] for data in (net, recoded)
    ]
    np.testing.assert_array_equal(tests, [1, np.nan])
    assert not nf.ergm(formula, recoded).fit()._extends(small)


@pytest.mark.parametrize(
    ("small", "large", "nested"),
    [
        ("N(~edges, offset=~.NetworkID)", "N(~edges)", False),
        ("N(~edges, offset=~.NetworkID)", "N(~edges, offset=~.NetworkID)", True),
        ("N(~edges, offset=~.NetworkID)", "N(~edges, ~.NetworkID)", True),
        ("edges + N(~SAME, subset=1)", "edges + N(~SAME)", False),
        ("edges + Offset(~SAME, 1)", "edges + Offset(~SAME, 2)", False),
        ("edges + Offset(~SAME, 1)", "edges", False),
        ("edges", "edges + Offset(~SAME, 1)", False),
        ("edges + Offset(~SAME, 1)", "edges + SAME", True),
    ],
)
def test_what_the_names_do_not_show_must_agree_too(small, large, nested):
    formulas = small, large + " + nodematch('cloisterville')"
    waves = nf.datasets.sampson_waves()
    fits = [nf.ergm(f.replace("SAME", "nodematch('group3')"), waves).fit() for f in formulas]
    assert (nf.compare(fits)["against"].iloc[1] == "Model 1") == nested
