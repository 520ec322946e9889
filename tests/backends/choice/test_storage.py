import json
import zipfile

import numpy as np
import pandas as pd
import patsy
import pytest

import netformula as nf

from .tables import FORMULA, simulated

TABLE = simulated(100)
DRAWS = pd.concat([TABLE.assign(draw=0), TABLE.assign(draw=1, x=TABLE["x"] + TABLE["y"] / 9)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.nf"


@pytest.mark.parametrize(
    ("formula", "table", "options"),
    [
        ("chosen ~ x * C(brand) + offset(y)", TABLE, {}),
        (FORMULA, TABLE, {"context": "linear"}),
        (FORMULA, TABLE, {"context": "decomposed"}),
        (FORMULA, DRAWS, {"context": "linear", "draws": "draw"}),
    ],
)
def test_a_formula_of_columns_is_loaded_without_evaluation(
    formula, table, options, path, monkeypatch
):
    fit = nf.choice(formula, table, **options).fit(seed=1)
    fit.save(path)
    monkeypatch.delattr(patsy.EvalEnvironment, "eval")
    loaded = nf.load(path)
    assert str(loaded.summary()) == str(fit.summary())
    pd.testing.assert_series_equal(loaded.predict(TABLE), fit.predict(TABLE))


def test_expressions_run_only_if_the_caller_repeats_them(path):
    formula = "chosen ~ np.tanh(x) + y"
    fit = nf.choice(formula, TABLE.assign(y=np.exp(TABLE["y"])), context="linear").fit()
    fit.save(path)
    pd.testing.assert_frame_equal(nf.load(path).context_effects, fit.context_effects)
    with pytest.raises(nf.DataError, match="formula="):
        nf.load(path).predict()
    pd.testing.assert_series_equal(nf.load(path, formula=formula).predict(), fit.predict())


@pytest.mark.parametrize("formula", ["chosen ~ np.tanh(x)", "I(chosen > 0) ~ x", "C(brand, Sum)"])
def test_an_expression_that_the_file_does_not_mark_as_code_is_refused(formula, path):
    nf.choice(FORMULA, TABLE).fit().save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(
                name, data.replace(*(json.dumps(f).encode() for f in (FORMULA, formula)))
            )
    with pytest.raises(nf.DataError, match="was not run"):
        nf.load(path).predict()
