import inspect
import json
import pickle

import lxml.html
import numpy as np
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter

import netformula as nf
from netformula.many.meta_analysis import MetaAnalysis
from netformula.results.comparison import same_values
from netformula.storage.registry import CLASSES
from tests.storage.examples import (
    FILES,
    KINDS,
    MAKERS,
    choice_table,
    example,
    fit_in,
    manifest,
    numbers,
)


def uses(fit):
    """What a fit can do beyond reporting, as values that can be compared."""

    def simulated():
        drawn = fit.simulate(seed=1)
        return drawn.table if isinstance(drawn, nf.Events) else drawn

    def checked():
        few = {"nsim": 5} if "nsim" in inspect.signature(fit.gof).parameters else {}
        return str(fit.gof(seed=1, **few).summary())

    methods = {
        "simulate": simulated,
        "predict": lambda: fit.predict(**{"seed": 1} if hasattr(fit, "diagnostics") else {}),
        "score": lambda: fit.score(),
        "gof": checked,
        "diagnostics": lambda: fit.diagnostics(seed=1).table,
    }
    done = {name: method() for name, method in methods.items() if hasattr(fit, name)}
    return done | {"names": fit.model.exog_names}


@pytest.mark.parametrize("name", KINDS)
def test_a_loaded_result_is_the_same_result(name, tmp_path):
    result = example(name)
    result.save(tmp_path / "fit.nf")
    loaded = pickle.loads(pickle.dumps(nf.load(tmp_path / "fit.nf")))
    assert type(loaded) is type(result)
    assert str(loaded.summary()) == str(result.summary())
    assert numbers(loaded) == numbers(result)
    for attribute in ("formula", "seed", "settings", "version"):
        assert getattr(fit_in(loaded), attribute) == getattr(fit_in(result), attribute)
    assert same_values(uses(fit_in(loaded)), uses(fit_in(result)))
    loaded.save(tmp_path / "again.nf")
    assert numbers(nf.load(tmp_path / "again.nf")) == numbers(result)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_files_of_earlier_releases_open(path):
    assert numbers(nf.load(path)) == json.loads(path.with_suffix(".json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_fits_of_earlier_releases_can_be_used(path):
    fit = fit_in(nf.load(path))
    assert uses(fit)["names"] == list(fit.params.index)
    if not isinstance(fit, MetaAnalysis):  # It has no model of its own.
        assert "not fitted" in DisplayFormatter().format(fit.model)[0]["text/html"]


def test_every_stored_class_is_in_a_committed_file():
    held = {entry["class"] for path in FILES for entry in manifest(path)["objects"]}
    assert held | {"results"} == set(CLASSES), "add to MAKERS; python -m tests.storage.examples"
    assert {path.stem for path in FILES} >= set(MAKERS)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_kind_shows_in_a_notebook(path):
    result = nf.load(path)
    page = lxml.html.fromstring(DisplayFormatter().format(result)[0]["text/html"])
    cells = {cell.text_content() for cell in page.iter("td", "th")}
    assert cells >= set(fit_in(result).params.index)


def test_every_kind_goes_into_one_table_of_each_package():
    from maketables import ETable
    from statsmodels.iolib.summary2 import summary_col

    fits = [fit_in(nf.load(path)) for path in FILES]
    ours, theirs = str(nf.table(fits)), str(summary_col(fits, float_format="%.3f"))
    html = ETable(fits).make(type="gt").as_raw_html()
    for fit in fits:
        for value in fit.params[fit.params.abs() > 0.001]:
            assert all(f"{abs(value):.3f}" in text for text in (ours, theirs, html))


def test_a_function_must_be_given_again(tmp_path):
    def faction(nodes):
        return nodes["group"]

    fit = nf.ergm("edges + nodematch(faction)", nf.datasets.sampson()).fit()
    fit.save(tmp_path / "fit.nf")
    loaded = nf.load(tmp_path / "fit.nf")
    assert str(loaded.summary()) == str(fit.summary())
    with pytest.raises(nf.DataError, match="variables={'faction'"):
        loaded.model  # noqa: B018
    again = nf.load(tmp_path / "fit.nf", variables={"faction": faction}).model.fit()
    pd.testing.assert_series_equal(again.params, fit.params)


def test_a_python_expression_runs_only_if_repeated(tmp_path):
    formula = "chosen ~ x + np.abs(y)"
    fit = nf.choice(formula, choice_table()).fit()
    fit.save(tmp_path / "fit.nf")
    for repeated in (None, "chosen ~ x"):
        with pytest.raises(nf.DataError, match="never run from a file"):
            nf.load(tmp_path / "fit.nf", formula=repeated).predict()
    np.testing.assert_array_equal(
        nf.load(tmp_path / "fit.nf", formula=formula).predict(), fit.predict()
    )
