"""Context effects in the choice of a receiver, against logits on columns written out."""

import pickle

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.events import context_effects, limits

from .histories import random_events

EVENTS = random_events(1, n=12, count=300)
TERMS = "log1p(inertia) + reciprocity"
NAMES = TERMS.split(" + ")


def receivers(formula=TERMS, events=EVENTS, **options):
    return nf.rem(formula, events, process="receiver", **{"context": "linear"} | options)


@pytest.mark.parametrize("cluster", [None, "sender"])
@pytest.mark.parametrize("options", [{}, {"risk_set": "active", "half_life": 40, "skip": 9}])
def test_the_fit_is_that_of_the_choice_model(options, cluster, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK", 500)
    formula = "offset(receive('x')) + " + TERMS
    fit = receivers(formula, **options).fit(cluster=cluster)
    table = receivers(formula, context=None, **options).to_frame()
    model = nf.choice("chosen ~ offset(receive_x) + " + TERMS, table, context="linear")
    expected = model.fit(cluster=cluster)
    pd.testing.assert_frame_equal(fit.summary_frame().iloc[1:], expected.summary_frame())
    assert (fit.llf, fit.llnull) == pytest.approx((expected.llf, expected.llnull))
    assert fit.context_test().pvalue == pytest.approx(expected.context_test().pvalue)
    for show in (lambda f: f.standardized_context_effects, lambda f: f.binned(*NAMES, bins=3)):
        pd.testing.assert_frame_equal(show(fit), show(expected))
    own = table.assign(p=expected.predict()).query("choice_id == 200").sort_values("receiver")
    np.testing.assert_allclose(fit.predict(200)["probability"], own["p"])
    assert np.log(fit.gof().events["probability"]).sum() == pytest.approx(fit.llf)


def test_sampled_non_events_keep_the_whole_sets_means(monkeypatch):
    monkeypatch.setattr(limits, "CHUNK", 500)
    means = receivers(context=None).to_frame().groupby("choice_id")[NAMES].mean()
    sample = receivers(context=None, controls=3).to_frame(seed=5)
    sample[["a", "b"]] = means.loc[sample["choice_id"]].to_numpy()
    model = nf.choice("chosen ~ " + TERMS, sample, context="linear", context_features=["a", "b"])
    expected, fit = model.fit(), receivers(controls=3).fit(seed=5)
    np.testing.assert_allclose(fit.params, expected.params)
    np.testing.assert_allclose(fit.bse, expected.bse)
    assert (fit.llf_kind, fit.seed) == ("sampled", 5)
    np.testing.assert_allclose(
        receivers(controls=3).scales(5).features, receivers().scales().features, rtol=0.1
    )
    # The long table has the products, so that a plain logit on it is the same model.
    table = receivers(controls=3).to_frame(seed=5)
    plain = nf.choice("chosen ~ " + " + ".join(f"Q({n!r})" for n in fit.params.index), table)
    np.testing.assert_allclose(plain.fit().params, fit.params)


def test_simulated_effects_are_recovered_from_whole_and_sampled_sets():
    formula, effect = "log1p(inertia) + receive('x')", "receive_x:mean(log1p(inertia))"
    truth = {"log1p(inertia)": 0.5, "receive_x": -1.0, effect: 1.0}
    events = receivers(formula).simulate(truth, 2500, seed=1)
    for controls in (None, 2):
        fit = receivers(formula, events, controls=controls, context_features=NAMES[0]).fit(seed=1)
        errors = fit.params - pd.Series(truth).reindex(fit.params.index, fill_value=0)
        assert (errors.abs() < 3.5 * fit.bse).all()
        assert fit.bse[effect] < 0.15


def test_what_is_not_identified_is_named_and_the_test_counts_by_rank():
    formula = "std(inertia) + same('team') + reciprocity"
    model, plain = receivers(formula), receivers(formula, context=None).fit()
    with pytest.raises(nf.EstimationError, match="mean of same_team is the same in every set"):
        model.fit()
    report = model.identification()
    assert list(report.index[report["identified"]][3:]) == [
        f"{name}:mean(reciprocity)" for name in model.features
    ]
    fit = model.fit(unidentified="drop")
    assert nf.compare(plain, fit).iloc[1][["lr", "df"]].tolist() == pytest.approx(
        [2 * (fit.llf - plain.llf), 3]
    )
    assert nf.compare(plain, model.fit(unidentified="drop", cluster="sender"))["df"].isna().all()


def test_the_path_is_that_of_the_choice_model():
    model = nf.choice("chosen ~ " + TERMS, receivers(context=None).to_frame(), context="linear")
    found, expected = (m.regularization_path([0.1, 0.01, 0]) for m in (receivers(), model))
    pd.testing.assert_frame_equal(found.table, expected.table)


def test_a_fit_survives_saving_and_pickling(tmp_path):
    fit = receivers(controls=4, context_features=["reciprocity"]).fit(seed=1)
    fit.save(tmp_path / "fit.nf")
    for copy in (nf.load(tmp_path / "fit.nf"), pickle.loads(pickle.dumps(fit))):
        assert str(copy.summary()) == str(fit.summary())
        assert copy.standardized_context_effects.equals(fit.standardized_context_effects)
        assert copy.model.fit(seed=1).params.equals(fit.params)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nf.rem(TERMS, EVENTS, context="linear"), 'process="receiver"'),
        (lambda: receivers(context="decomposed"), "must be one of"),
        (lambda: receivers(context=None, context_features="reciprocity"), "needs context"),
        (lambda: receivers(context_features="reciprocty"), "Did you mean 'reciprocity'"),
        (lambda: receivers("offset(inertia)"), "not an offset"),
        (lambda: receivers().fit(cluster="team"), "must be one of"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(nf.NetformulaError, match=message):
        call()


def test_limits_are_checked_when_the_model_is_built(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMORY_BYTES", 50_000)
    with pytest.raises(nf.DataError, match="controls=20"):
        receivers()
    monkeypatch.setattr(context_effects, "MAX_VALUES", 5000)
    with pytest.raises(nf.DataError, match="means of the whole sets"):
        receivers(controls=2)
    assert receivers(controls=2, context_features="reciprocity").is_sampled
