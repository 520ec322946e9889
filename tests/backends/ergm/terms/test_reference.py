"""Names and values of statistics, against R ergm."""

import re

import pytest

import netformula as nf
from tests.reference_networks import load_network
from tests.shared import REFERENCE, needs_reference, reference_json

FILE = REFERENCE / "ergm" / "statistics.json"
CASES = reference_json(FILE) if FILE.exists() else []
# Where R departs from its manual but published coefficients rest on it, its value is kept.
CONVENTIONS = ("transitive", "intransitive", "smalldiff", "degcrossprod", "nodecovrange")


def expected(case):
    is_convention = re.match(r"\w*", case["formula"])[0] in CONVENTIONS
    return case["values"] if is_convention else case.get("by_definition", case["values"])


@needs_reference
@pytest.mark.parametrize(
    "case",
    [case for case in CASES if "function(" not in case["formula"]],
    ids=lambda case: f"{case['network']}-{case['formula']}",
)
def test_statistics_equal_r(case):
    formula, network = case["formula"], load_network(case["network"])
    refusal = "yet" if formula.startswith("Proj") else "no level" * ("Martian" in formula)
    if refusal:
        with pytest.raises(nf.FormulaError, match=refusal):
            nf.statistics(formula, network)
        return
    found = nf.statistics(formula, network)
    assert list(found.index) == case["names"]
    assert found.to_numpy() == pytest.approx(expected(case), rel=1e-6, abs=1e-8)


@needs_reference
def test_a_python_callable_stands_for_an_r_function():
    (case,) = [case for case in CASES if case["formula"].startswith("nodecov(function")]

    def wealth(nodes):
        return nodes["wealth"]

    found = nf.statistics("nodecov(wealth)", load_network(case["network"]))
    assert found.tolist() == case["values"]
