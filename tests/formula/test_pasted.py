"""Formulas as people paste them from R, and the mistakes that they make."""

import numpy as np
import pytest

import netformula as nf
from tests.reference_networks import load_network
from tests.shared import needs_reference, reference_json

PASTED = reference_json("ergm/pasted_formulas.json", {"cases": []})
FAILURES = {case["id"]: case for case in reference_json("ergm/failures.json")}


@needs_reference
@pytest.mark.parametrize("case", PASTED["cases"], ids=lambda case: case["formula"])
def test_pasted_formulas(case):
    net, decay, dist = load_network(PASTED["network"]), 0.5, np.ones((205, 205))  # noqa: F841
    data = None if case["formula"].startswith("net") else net
    if case.get("error"):
        with pytest.raises(nf.FormulaError):
            nf.statistics(case["formula"], data)
        return
    found = nf.statistics(case["formula"], data)
    assert list(found.index) == list(case["statistics"])
    assert found.to_dict() == pytest.approx(case["statistics"])
    assert nf.ergm(case["formula"], data).exog_names == list(case["statistics"])


def model_of(name):
    case = FAILURES[name]
    return nf.ergm(case["formula"], load_network(case["network"]), case["constraints"])


# The failures that only a fit can find are in tests/backends/ergm/test_reference_fits.py.
@needs_reference
@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        ("na_numeric_attribute", nf.DataError, "wealth.*Albizzi, Medici"),
        ("na_categorical_attribute", nf.DataError, "faction.*Castellani"),
        ("directed_term_on_undirected", nf.FormulaError, "mutual is for directed"),
        ("undirected_term_on_directed", nf.FormulaError, "gwdegree(?=.*gwidegree)(?=.*gwodegree)"),
        ("unknown_attribute", nf.FormulaError, "mean 'Grade'.*Race, Sex"),
        ("unknown_term", nf.FormulaError, "triangel.*mean 'triangle'"),
        ("text_attribute_as_number", nf.DataError, "Race.*nodefactor"),
    ],
)
def test_mistakes_are_found_when_the_model_is_built(name, error, words):
    with pytest.raises(error, match=words):
        model_of(name)


@needs_reference
def test_a_term_that_a_constraint_holds_has_no_estimate():
    fit = model_of("term_fixed_by_constraint").fit(seed=1)
    assert np.isnan([fit.params["edges"], fit.bse["edges"]]).all()
    assert abs(fit.params["triangle"] - 0.34) < 0.5 * 0.60
    assert "constraint" in str(fit.summary()).split("Significance")[1]


@needs_reference
def test_a_cutoff_truncates_nothing():
    case = FAILURES["curved_cutoff_too_small"]
    net = load_network(case["network"])
    assert nf.statistics(case["formula"], net).equals(nf.statistics("edges + gwesp(0.5)", net))


@needs_reference
@pytest.mark.slow
def test_an_estimated_decay_needs_no_starting_values():
    (case,) = [case for case in reference_json("ergm/fits.json") if case["id"] == "mesa_curved"]
    fit, best = model_of("curved_default_start").fit(seed=2), case.get("long_run", case)
    assert np.all(np.abs(fit.params - best["coef"]) <= 0.25 * np.array(best["se"]))


def test_cells_chosen_by_name_and_by_position_are_the_same():
    monks = nf.datasets.sampson()
    every = nf.statistics("nodemix('group', levels2=TRUE)", monks)
    cells = [name.removeprefix("mix.group.") for name in every.index[[5, 1]]]  # noqa: F841
    for levels2 in "cells", "c(6, 2)":
        assert nf.statistics(f"nodemix('group', levels2={levels2})", monks).equals(
            every.iloc[[5, 1]]
        )


def test_a_typed_decay_is_fixed_or_the_start():
    net = nf.datasets.florentine_business()
    fit = nf.ergm("edges + gwesp(0.25)", net).fit("mple")
    assert list(fit.params.index) == ["edges", "gwesp.fixed.0.25"]
    assert "fixed=FALSE" in str(fit.summary())
    assert "fixed=FALSE" not in str(nf.ergm("edges + gwesp(0.25, TRUE)", net).fit("mple").summary())
    model = nf.ergm("edges + gwesp(0.25, fixed=FALSE)", net)
    assert (model.exog_names[-1], model.start[-1]) == ("gwesp.decay", 0.25)


def test_a_decay_without_a_maximum_is_reported():
    with pytest.raises(nf.DegeneracyError, match="(?s)rising with the decay.*fixed ?= ?TRUE"):
        nf.ergm("edges + mutual + gwesp(fixed=FALSE)", nf.datasets.sampson()).fit(seed=1)
