import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.backends.choice import limits

from .tables import FORMULA, simulated

TABLE = simulated(60)


def in_set(number, column, value):
    return TABLE.assign(**{column: TABLE[column].mask(TABLE["choice_id"] == number, value)})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (in_set(7, "chosen", 0), r"no row in set \(choice_id = 7\)"),
        (in_set(9, "chosen", 1), r"more than one row in set \(choice_id = 9\)"),
        (in_set(4, "x", np.nan), r"'x' .* missing .* \(choice_id = 4\)"),
        (in_set(4, "y", np.inf), r"y is not a finite number in set \(choice_id = 4\)"),
        (in_set(4, "chosen", np.nan), "'chosen' .* missing"),
        (TABLE.assign(chosen=TABLE["chosen"] + 1), "it holds 2"),
        (TABLE.assign(y=TABLE["chooser"]), "^y: constant within every choice set"),
        (TABLE.assign(x=TABLE["x"].map("{:.2f}".format).str.replace(".", ",")), "decimal"),
        (TABLE.assign(x=TABLE["x"].map("{:.0f}%".format)), "must hold numbers"),
        (TABLE.assign(choice_id=range(len(TABLE)), chosen=1), "single row"),
        (TABLE.iloc[:0], "no rows"),
        (TABLE.to_numpy(), "must be a pandas DataFrame"),
    ],
)
def test_bad_tables_are_refused_when_the_model_is_built(table, message):
    with pytest.raises(nf.DataError, match=message):
        nf.choice(FORMULA, table)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("chosen ~ x + brnad", "Did you mean 'brand'"),
        ("chosen ~ 1", "at least one feature"),
        ("chosen ~ x +", r"\^"),
        ("chosen ~ I(x^2)", r"\*\*"),
        ("chosen ~ x + my col", r"Q\('name'\)"),
        ("chosen ~ x + x:offset(y)", "interaction"),
        ("chosen ~ x + offset(y):center(x)", "interaction"),
        ("chosen ~ offset(x)", "not an offset"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(nf.FormulaError, match=message):
        nf.choice(formula, TABLE)


@pytest.mark.parametrize(
    ("formula", "table"),
    [
        (FORMULA, TABLE.sample(frac=1, random_state=0)),
        (FORMULA, TABLE.set_axis([0] * len(TABLE))),
        (FORMULA, TABLE.reindex(range(-2, len(TABLE) + 2))),
        (FORMULA, TABLE.convert_dtypes()),
        (FORMULA, TABLE.assign(chosen=TABLE["chosen"].map({1: "Yes", 0: "No "}))),
        (FORMULA, TABLE.assign(chosen=TABLE["chosen"] == 1, unused=np.nan)),
        (FORMULA, TABLE.assign(choice_id="set " + TABLE["choice_id"].astype(str))),
        (FORMULA, TABLE.assign(choice_id=pd.Categorical(TABLE["choice_id"], range(99)))),
        ("x + y", TABLE),
        ("I(answer == 'mine') ~ x + y", TABLE.assign(answer=np.where(TABLE.chosen, "mine", "-"))),
        ("chosen ~ Q('the x') + y", TABLE.rename(columns={"x": " the x"})),
    ],
)
def test_other_spellings_give_the_same_fit(formula, table):
    expected = nf.choice(FORMULA, TABLE, context="linear").fit()
    fit = nf.choice(formula, table, context="linear").fit()
    np.testing.assert_allclose(fit.params, expected.params)
    assert fit.simulate(seed=1)["chosen"].sum() == 60


def test_the_split_keeps_sets_whole_and_in_time_order():
    table = TABLE.assign(when=-TABLE["choice_id"]).sample(frac=1, random_state=0)
    parts = nf.split_choices(table, (0.6, 0.2))
    assert [(p["choice_id"].min(), p["choice_id"].max()) for p in parts] == [
        (0, 35),
        (36, 47),
        (48, 59),
    ]
    assert sum(map(len, parts)) == len(table)
    assert nf.split_choices(table, time="when")[1]["choice_id"].max() == 11
    for fractions in (1, 0.001, (0.6, 0.6), "half"):
        with pytest.raises(nf.NetformulaError, match="cannot be split"):
            nf.split_choices(table, fractions)


def test_a_column_named_like_an_expression_is_read_as_it_stands():
    table = TABLE.assign(**{"log1p(x)": TABLE["x"], "y.window.0.5d": TABLE["y"]})
    fit = nf.choice("chosen ~ log1p( x ) + y.window.0.5d", table).fit()
    assert list(fit.params.index) == ["log1p(x)", "y.window.0.5d"]
    np.testing.assert_allclose(fit.params, nf.choice(FORMULA, TABLE).fit().params)


@pytest.mark.parametrize(
    ("formula", "context", "message"),
    [
        ("C(row, Sum)", None, "99,999 coefficients.* many levels"),
        ("label", None, "99,999 coefficients.* many levels"),
        ("C(choice_id):C(place)", None, "coefficients.* many levels"),
        ("C(place)", "linear", "2,450 coefficients.*context_features"),
        ("C(place)", "decomposed", "4,850 coefficients.*context_features"),
    ],
)
def test_a_model_past_the_limits_is_refused_before_it_is_built(formula, context, message):
    row = np.arange(100_000)
    table = pd.DataFrame({"row": row, "choice_id": row // 50, "place": row % 50})
    table = table.assign(chosen=row % 50 == 0, label=pd.Categorical(row))
    with pytest.raises(nf.DataError, match=message):
        nf.choice(formula, table, context=context)


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 100)
    with pytest.raises(nf.DataError, match="rows are over the limit of 100 values"):
        nf.choice(FORMULA, TABLE)


def test_a_duration_is_refused_with_the_way_to_a_number():
    table = simulated().assign(wait=lambda t: pd.to_timedelta(t["x"], unit="s"))
    with pytest.raises(nf.DataError, match="total_seconds"):
        nf.choice("chosen ~ wait + y", table)
