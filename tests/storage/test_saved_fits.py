import json
import pickle

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.results.comparison import same_values
from tests.storage.examples import FOLDER, MAKERS, choice_table, example, numbers


def uses(fit):
    """What a fit can do beyond reporting, as values that can be compared."""
    methods = {
        "simulate": lambda: fit.simulate(seed=1),
        "predict": lambda: fit.predict(),
        "score": lambda: fit.score(),
        "gof": lambda: str(fit.gof(seed=1).summary()),
        "diagnostics": lambda: fit.diagnostics().table,
    }
    done = {name: method() for name, method in methods.items() if hasattr(fit, name)}
    return done | {"names": fit.model.exog_names}


@pytest.mark.parametrize("name", MAKERS)
def test_a_loaded_fit_is_the_same_fit(name, tmp_path):
    fit = example(name)
    fit.save(tmp_path / "fit.nf")
    loaded = pickle.loads(pickle.dumps(nf.load(tmp_path / "fit.nf")))
    assert type(loaded) is type(fit)
    assert str(loaded.summary()) == str(fit.summary())
    assert numbers(loaded) == numbers(fit)
    for attribute in ("formula", "seed", "settings", "version"):
        assert getattr(loaded, attribute) == getattr(fit, attribute)
    assert same_values(uses(loaded), uses(fit))
    loaded.save(tmp_path / "again.nf")
    assert numbers(nf.load(tmp_path / "again.nf")) == numbers(fit)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("format_*/*.nf")), ids=lambda path: path.stem)
def test_files_of_earlier_releases_open(path):
    fit = nf.load(path)
    assert numbers(fit) == json.loads(path.with_suffix(".json").read_text())
    assert uses(fit)["names"] == list(fit.params.index)


def test_other_packages_tabulate_every_kind_of_fit():
    from maketables import ETable
    from statsmodels.iolib.summary2 import summary_col

    fits = [example(name) for name in MAKERS]
    ours, theirs = str(nf.table(fits)), str(summary_col(fits, float_format="%.3f"))
    html = ETable(fits).make(type="gt").as_raw_html()
    for fit in fits:
        assert all(f"{abs(fit.params.iloc[0]):.3f}" in text for text in (ours, theirs, html))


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
