import pickle

import numpy as np
import pandas as pd
import pytest
from statsmodels.discrete.conditional_models import ConditionalLogit

import netformula as nf
from tests.shared import REFERENCE, assert_rate, needs_reference, reference_json

from .tables import FORMULA, THETA, A, expanded, log_likelihood, simulated, softmax

TABLE = simulated()


@needs_reference
@pytest.mark.parametrize("case", reference_json("choice/tables/fits.json"), ids=lambda c: c["id"])
def test_reference_fits(case):
    table = pd.read_csv(REFERENCE / "choice" / case["table"])
    formula = "chosen ~ " + " + ".join(case["features"])
    fit = nf.choice(formula, table, context="linear" if case["A"] else None).fit()
    np.testing.assert_allclose(fit.params[case["features"]], case["theta"], rtol=1e-8)
    np.testing.assert_allclose(fit.bse[case["features"]], case["se"]["theta"], rtol=1e-8)
    assert (fit.llf, fit.llnull) == pytest.approx((case["loglik"], case["loglik_null"]), abs=1e-7)
    assert fit.nobs == case["n_choices"]
    rank = fit.score()["mean_relative_rank"]
    assert rank == pytest.approx(case["mean_relative_rank_in_sample"], abs=1e-9)
    if case["A"]:
        np.testing.assert_allclose(fit.context_effects, case["A"], rtol=1e-8)
        np.testing.assert_allclose(fit.context_effects_se, case["se"]["A"], rtol=1e-8)
        test = nf.compare(nf.choice(formula, table).fit(), fit).iloc[1]
        expected = [case["lrt"][key] for key in ("statistic", "df", "p")]
        np.testing.assert_allclose(test[["lr", "df", "pvalue"]].astype(float), expected, rtol=1e-6)


def test_context_logit_matches_statsmodels_on_explicit_columns():
    table = simulated(80)
    peer = ConditionalLogit(table["chosen"], expanded(table), groups=table["choice_id"])
    fit = nf.choice(FORMULA, table, context="linear").fit()
    params = fit.params.to_numpy()
    assert fit.llf == pytest.approx(peer.loglike(params))
    np.testing.assert_allclose(peer.score(params), 0, atol=1e-8)
    np.testing.assert_allclose(fit.cov_params(), np.linalg.inv(-peer.hessian(params)), atol=1e-5)
    assert fit.context_effects.loc["x", "y"] == fit.params["x:mean(y)"]


def test_clustered_errors_match_the_written_out_sandwich():
    model = nf.choice(FORMULA, TABLE.sample(frac=1, random_state=0), context="linear")
    plain, clustered = model.fit(), model.fit(cluster="chooser")
    columns = expanded(TABLE)
    residuals = TABLE["chosen"] - softmax(TABLE, columns @ plain.params.to_numpy())
    scores = columns.mul(residuals, axis=0).groupby(TABLE["chooser"]).sum().to_numpy()
    bread = plain.cov_params().to_numpy()
    np.testing.assert_allclose(clustered.cov_params(), bread @ scores.T @ scores @ bread * 40 / 39)
    assert "40 clusters" in str(clustered.summary())
    assert "Likelihood-ratio" not in str(clustered.summary())


def test_scale_and_origin_change_only_what_they_should():
    fit = nf.choice(FORMULA, TABLE, context="linear").fit()
    moved = TABLE.assign(x=TABLE["x"] * 1e9, y=TABLE["y"] + 1e7)
    other = nf.choice(FORMULA, moved, context="linear").fit()
    assert other.llf == pytest.approx(fit.llf, abs=1e-5)
    np.testing.assert_allclose(
        other.standardized_context_effects, fit.standardized_context_effects, atol=1e-6
    )
    np.testing.assert_allclose(other.tvalues.iloc[2:], fit.tvalues.iloc[2:], atol=1e-5)


def test_patsy_terms_offsets_and_the_callers_variables():
    def halve(values):
        return values / 2

    fit = nf.choice("chosen ~ 0 + brand + halve(x) + offset(-0.5 * y)", TABLE).fit()
    assert list(fit.params.index) == ["brand[T.B]", "brand[T.c]", "halve(x)"]
    columns = pd.concat([TABLE["brand"] == "B", TABLE["brand"] == "c", TABLE["x"] / 2], axis=1)
    columns = columns.astype(float)
    expected = softmax(TABLE, columns @ fit.params.to_numpy() - 0.5 * TABLE["y"])
    np.testing.assert_allclose(fit.predict(), expected)
    np.testing.assert_allclose((TABLE["chosen"] - expected) @ columns, 0, atol=1e-8)


def test_prediction_keeps_the_rows_levels_and_centring_it_was_given():
    fit = nf.choice("chosen ~ standardize(x) + brand", TABLE, context="linear").fit()
    fit = pickle.loads(pickle.dumps(fit))
    new = TABLE.query("choice_id in (3, 8)").drop(columns="chosen").sample(frac=1, random_state=1)
    pd.testing.assert_series_equal(fit.predict(new), fit.predict()[new.index])
    with pytest.raises(nf.DataError, match="'z', but the model knows only"):
        fit.predict(new.assign(brand="z"))
    with pytest.raises(nf.DataError, match="no column 'x'"):
        fit.predict(new.drop(columns="x"))


def test_scores_share_ties_and_skip_single_rows():
    table = pd.DataFrame(
        {
            "choice_id": [1, 1, 1, 2, 2, 2, 3],
            "x": [2, 2, 0, 1, 3, 0, 5],
            "chosen": [1, 0, 0, 1, 0, 0, 1],
        }
    )
    score = nf.choice("chosen ~ x", table).score([1.0])
    llf = log_likelihood(table, softmax(table, table["x"]))
    assert score.to_dict() == pytest.approx(
        {"mean_relative_rank": (0.25 + 0.5) / 2, "accuracy": 0.25, "log_likelihood": llf}
    )


@pytest.mark.slow
def test_simulated_choices_give_calibrated_intervals_and_tests():
    model = nf.choice(FORMULA, simulated(400), context="linear")
    truth, covered, rejected = np.append(THETA, A), 0, 0
    for seed in range(200):
        fit = nf.choice(FORMULA, model.simulate(truth, seed), context="linear").fit()
        covered += abs(fit.params - truth) < 1.96 * fit.bse
        null = model.simulate({"x": 1, "y": -0.5}, seed)
        fits = [nf.choice(FORMULA, null, context=c).fit() for c in (None, "linear")]
        rejected += nf.compare(*fits)["pvalue"].iloc[1] < 0.05
    for count in covered:
        assert_rate(count, 200, 0.95)
    assert_rate(rejected, 200, 0.05)


def test_a_supplied_column_can_be_the_context():
    table = TABLE.assign(whole=TABLE.groupby("choice_id")["y"].transform("mean"))
    fit = nf.choice(FORMULA, table, context="linear", context_features="whole").fit()
    explicit = nf.choice("chosen ~ x + y + x:whole + y:whole", table).fit()
    np.testing.assert_allclose(fit.params, explicit.params)
    np.testing.assert_allclose(fit.bse, explicit.bse)


class TestIdentification:
    def test_a_mean_that_never_varies_is_named_and_can_be_dropped(self):
        table = TABLE.assign(y=TABLE["y"] - TABLE.groupby("choice_id")["y"].transform("mean"))
        model = nf.choice(FORMULA, table, context="linear")
        report = model.identification()
        assert list(report.index[~report["identified"]]) == ["x:mean(y)", "y:mean(y)"]
        with pytest.raises(nf.EstimationError, match="mean of y is the same in every set"):
            model.fit()
        fit = model.fit(unidentified="drop")
        smaller = nf.choice(FORMULA, table, context="linear", context_features=["x"]).fit()
        np.testing.assert_allclose(fit.bse.dropna(), smaller.bse)
        assert nf.compare(nf.choice(FORMULA, table).fit(), fit)["df"].iloc[1] == 2

    def test_two_distinct_sets_cannot_identify_two_context_features(self):
        two = TABLE.query("choice_id < 2")
        table = pd.concat([two.assign(choice_id=two["choice_id"] + 2 * k) for k in range(20)])
        with pytest.raises(nf.EstimationError, match=r"x:mean\(y\): determined by"):
            nf.choice(FORMULA, table, context="linear").fit()

    def test_collinear_and_separating_features_are_named(self):
        with pytest.raises(nf.EstimationError, match="z: determined by x, y"):
            nf.choice(FORMULA + " + z", TABLE.eval("z = x - 2 * y + chooser")).fit()
        table = TABLE.assign(z=TABLE["chosen"] * (TABLE["choice_id"] < 3))
        for context in (None, "linear"):
            with pytest.raises(nf.EstimationError, match=r"separation.* z \(to \+inf\)"):
                nf.choice(FORMULA + " + z", table, context=context).fit(unidentified="drop")


class TestDraws:
    parts = [TABLE.assign(x=TABLE["x"] + simulated(seed=0)["y"] * k / 9, draw=k) for k in range(3)]

    def test_rubins_rules(self):
        fit = nf.choice(FORMULA, pd.concat(self.parts), draws="draw").fit(cluster="chooser")
        each = [nf.choice(FORMULA, part).fit(cluster="chooser") for part in self.parts]
        params = pd.DataFrame([one.params for one in each])
        np.testing.assert_allclose(fit.params, params.mean())
        within = np.mean([one.bse**2 for one in each], axis=0)
        np.testing.assert_allclose(fit.bse**2, within + params.var() * 4 / 3)
        assert (fit.nobs, fit.llf) == pytest.approx((300, np.mean([one.llf for one in each])))
        np.testing.assert_allclose(fit.predict().iloc[: len(TABLE)], fit.predict(self.parts[0]))

    def test_draws_must_be_declared_and_complete(self):
        with pytest.raises(nf.DataError, match='draws="draw"'):
            nf.choice(FORMULA, pd.concat(self.parts))
        with pytest.raises(nf.DataError, match="some draws lack"):
            nf.choice(FORMULA, pd.concat(self.parts).query("draw + choice_id > 0"), draws="draw")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.fit(starts=3), "only to context"),
        (lambda m: m.fit(cluster="brand"), "varies within"),
        (lambda m: m.fit(cluster="choser"), "Did you mean 'chooser'"),
        (lambda m: m.fit().context_effects, "no context effects"),
        (lambda m: m.regularization_path(), 'context="linear"'),
        (lambda m: m.simulate([1.0]), "2 finite numbers"),
        (lambda m: m.simulate({"x": 1}), "no value for y"),
        (lambda m: nf.choice(FORMULA, TABLE, context="Linear"), "Did you mean"),
        (lambda m: nf.choice(FORMULA, TABLE, context_features=["x"]), "needs context"),
    ],
)
def test_options_that_cannot_work_are_refused(call, message):
    with pytest.raises(nf.NetformulaError, match=message):
        call(nf.choice(FORMULA, TABLE))


def test_the_ratio_test_is_offered_only_where_it_holds():
    plain, model = nf.choice(FORMULA, TABLE).fit(), nf.choice(FORMULA, TABLE, context="linear")
    assert nf.compare(plain, model.fit())["df"].iloc[1] == 4
    offset = nf.choice("chosen ~ x + offset(y**2)", TABLE).fit()
    other = nf.choice(FORMULA, TABLE.assign(x=TABLE["x"] ** 3)).fit()
    clustered = model.fit(cluster="chooser")
    for pair in [(offset, plain), (other, model.fit()), (plain, clustered)]:
        assert nf.compare(*pair)["pvalue"].isna().all()
    effects, covariance = clustered.params.iloc[2:], clustered.cov_params().iloc[2:, 2:]
    wald = effects @ np.linalg.solve(covariance, effects)
    assert clustered.context_test().statistic == pytest.approx(wald)


def test_no_ratio_test_for_robust_fits_or_where_a_context_column_differs():
    table = simulated().assign(z=lambda t: t["y"])
    fits = [nf.robust(nf.choice(terms, table), 0.01).fit()[0.01] for terms in ("x", "x + y")]
    assert nf.compare(*fits)["pvalue"].isna().all()
    options = {"context": "linear", "context_features": "z"}
    large = nf.choice(FORMULA, table, **options).fit()
    for z, tested in [(table["z"], True), (table["z"] ** 2, False)]:
        small = nf.choice("x", table.assign(z=z), **options).fit()
        assert nf.compare(small, large)["pvalue"].notna().any() == tested


@pytest.mark.parametrize("context", [None, "linear"])
def test_a_pilot_fit_changes_neither_the_estimate_nor_a_refusal(context, monkeypatch):
    table = simulated(n=600)
    # Within the pilot's sets, `rare` separates and `absent` never varies.
    table["rare"] = table["choice_id"].isin([8, 16]) & (table["chosen"] == 1)
    table["rare"] |= table["choice_id"].isin([9, 10]) & (table["chosen"] == 0)
    table["absent"] = table["x"] ** 2 * (table["choice_id"] % 8 == 3)
    options = {"context": context, "context_features": "y" if context else None}
    model = nf.choice("x + y + absent" + " + rare" * (context is None), table, **options)
    expected = model.fit()
    monkeypatch.setattr("netformula.backends.choice.context._PILOT_ROWS", 0)
    np.testing.assert_allclose(model.fit().params, expected.params, rtol=1e-7)
    np.testing.assert_allclose(model.fit().bse, expected.bse, rtol=1e-7)
    with pytest.raises(nf.EstimationError, match=r"separation.*perfect"):
        nf.choice("x + y + perfect", table.assign(perfect=table["chosen"]), **options).fit()


def test_a_feature_that_varies_only_in_late_sets_has_a_coefficient():
    table = simulated().assign(late=lambda t: t["y"] * (t["choice_id"] > 200))
    plain, through_patsy = (nf.choice(f"x + {t}", table).fit() for t in ("late", "I(late)"))
    np.testing.assert_allclose(plain.params, through_patsy.params)
