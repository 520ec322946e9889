import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import netformula as nf
from tests.shared import REFERENCE, needs_reference, reference_json

from .tables import FORMULA, expanded, simulated, softmax

TABLE = simulated(600).eval("x = 10 * x + 3")
MODEL = nf.choice(FORMULA, TABLE, context="linear")


@pytest.mark.parametrize("ridge", [0, 0.01])
def test_the_path_meets_the_optimality_conditions_with_exact_zeros(ridge):
    path = MODEL.regularization_path(ridge=ridge)
    raw = TABLE[["x", "y"]]
    columns = expanded(TABLE.assign(**((raw - raw.mean()) / raw.std())))
    for penalty, fit in path.standardized.iterrows():
        fit = fit.to_numpy()
        probabilities = softmax(TABLE, columns @ fit)
        slope = ((TABLE["chosen"] - probabilities) @ columns).to_numpy() / 600 - 2 * ridge * fit
        bound = penalty * (np.arange(6) >= 2)
        np.testing.assert_allclose(slope[fit != 0], (bound * np.sign(fit))[fit != 0], atol=1e-8)
        assert (abs(slope) <= bound + 1e-8).all()
        np.testing.assert_allclose(MODEL.predict(path.params.loc[penalty]), probabilities)
    assert list(path.table["nonzero"].iloc[[0, 1]] > 0) == [False, True]
    sparse = path.table.query("nonzero == 2")["penalty"].iloc[0]
    assert (path.context_effects(sparse) != 0).to_numpy().tolist() == [[0, 1], [1, 0]]


def test_the_ends_are_the_two_ordinary_fits_and_later_choices_are_held_out():
    path = MODEL.regularization_path([0, 10], holdout=0.25)
    np.testing.assert_allclose(path.params.loc[0], MODEL.fit().params)
    early, late = nf.split_choices(TABLE, 0.75)
    for row, context in enumerate([None, "linear"]):
        held_out = nf.choice(FORMULA, early, context=context).fit().score(late)
        assert path.table["heldout_llf"][row] == pytest.approx(held_out["log_likelihood"])
        assert path.table["llf"][row] == pytest.approx(
            nf.choice(FORMULA, TABLE, context=context).fit().llf
        )
    assert path.best_penalty == 0


@needs_reference
def test_the_reference_path():
    steps = reference_json("choice/paper_values.json")["networks"]["college-msg"]["replica"]
    table = pd.read_csv(REFERENCE / "choice/tables/college-msg.csv.gz")
    model = nf.choice("chosen ~ " + " + ".join(table.columns[3:]), table, context="linear")
    path = model.regularization_path([step["lam"] for step in steps["l1_path"]], ridge=0.0005)
    for step in steps["l1_path"]:
        found, expected = path.standardized.loc[step["lam"]], np.append(step["theta"], step["A"])
        # The table holds the features to five digits.
        np.testing.assert_allclose(found, expected, atol=2e-4)
        np.testing.assert_array_equal(found == 0, expected == 0)


@pytest.mark.parametrize("options", [{"penalties": [-1]}, {"holdout": 1}, {"ridge": -1}])
def test_bad_options(options):
    with pytest.raises(nf.NetformulaError, match=next(iter(options))):
        MODEL.regularization_path(**options)


def test_bins_are_plain_fits_to_their_sets():
    bins = MODEL.fit().binned("x", "y", bins=2)
    means = TABLE.groupby("choice_id")["y"].transform("mean")
    low = nf.choice(FORMULA, TABLE[means <= means.drop_duplicates().median()]).fit()
    expected = [300, low.params["x"], low.bse["x"]]
    np.testing.assert_allclose(bins.loc[0, ["choices", "coef", "std err"]], expected)
    assert (abs(bins["coef"] - bins["fitted"]) < 3.5 * bins["std err"]).all()


def test_plots_show_the_numbers():
    fit = MODEL.fit()
    heat = fit.plot_context_effects()
    np.testing.assert_allclose(heat.images[0].get_array(), fit.standardized_context_effects)
    assert heat.texts[1].get_text().endswith("*")
    line = fit.plot_binned("x", "y").lines[0]
    np.testing.assert_allclose(line.get_ydata(), fit.binned("x", "y")["fitted"])
    for penalties in ([0, 0.01, 0.1], [0.05], [10]):
        path = MODEL.regularization_path(penalties)
        ax = path.plot()
        assert len(ax.lines) == 2 + path.table["nonzero"].max()
        ax.figure.canvas.draw()
    plt.close("all")


def test_a_penalty_or_ridge_that_is_no_number_is_refused():
    model = nf.choice(FORMULA, simulated(), context="linear")
    with pytest.raises(nf.NetformulaError, match="ridge must be"):
        model.regularization_path(ridge=np.array([1, 2]))
    with pytest.raises(nf.NetformulaError, match="no penalty 'best'"):
        model.regularization_path([0.1]).context_effects("best")
