"""Arguments evaluate as in R. The expected values are R's."""

import pandas as pd
import pytest

import netformula as nf
from netformula.formula import Quoted, Registry, Scope, as_text, parse
from netformula.formula.parser import read
from netformula.formula.values import vector

COLUMNS = pd.DataFrame({"x": [3, 1, 4, 1, 5], "s": ["b", "A", "a", "b", " c"]})

AS_IN_R = {
    "-2^2": [-4],
    "2^3^2": [512],
    "2^-1": [0.5],
    "-1:2": [-1, 0, 1, 2],
    "1:3 * 2 + 1": [3, 5, 7],
    "3:1": [3, 2, 1],
    "-7 %% 3": [2],
    "-7 %/% 2": [-4],
    "!x > 3 & x != 1": [True, False, False, False, False],
    "x %in% c(1, 5) | s == 'a'": [False, True, True, True, True],
    "NA | TRUE": [True],
    "T + T": [2],
    "c(1, 'a', TRUE)": ["1", "a", "TRUE"],
    "c(1:2, NULL, c(TRUE, 7))": [1, 2, 1, 7],
    "seq(2, 11, by = 3)": [2, 5, 8, 11],
    "seq(0, 1, length.out = 3)": [0, 0.5, 1],
    "seq(0.1, 0.3, 0.1)": [0.1, 0.2, 0.3],
    "seq(3)": [1, 2, 3],
    "seq(to = 5, length.out = 3)": [3, 4, 5],
    "seq(to = 5, by = 2, length.out = 3)": [1, 3, 5],
    "seq(2, by = 2, length.out = 2)": [2, 4],
    "seq(5, by = -2)": [5, 3, 1],
    "pmin(x)": [3, 1, 4, 1, 5],
    "as.numeric(as.factor(factor(x, levels = 1:5)))": [3, 1, 4, 1, 5],
    "seq(c(7, 8))": [1, 2],
    "rep(1:2, each = 2, times = 2)": [1, 1, 2, 2, 1, 1, 2, 2],
    "rep(c('a', 'b'), c(1, 2))": ["a", "b", "b"],
    "x[-(1:2)]": [4, 1, 5],
    "x[x > 2]": [3, 4, 5],
    "matrix(1:6, 2)[2, 3]": [6],
    "matrix(1:6, 2, byrow = TRUE)": [1, 4, 2, 5, 3, 6],
    "rbind(1:2, 3:4)": [1, 3, 2, 4],
    "cbind(1:2, 9)": [1, 2, 9, 9],
    "list(a = 1, b = 2)$b": [2],
    "round(c(0.5, 1.5, 2.567), 0)": [0, 2, 3],
    "log(8, base = 2)": [3],
    "c(mean(x), median(x), var(x), sum(x, 1))": [2.8, 3, 3.2, 15],
    "mean(c(1, NA), na.rm = TRUE)": [1],
    "quantile(x, 0.9)": [4.6],
    "rank(x)": [3, 1.5, 4, 1.5, 5],
    "range(x)": [1, 5],
    "scale(c(1, 2, 3))": [-1, 0, 1],
    "poly(1:3, 2)": [-0.70710678, 0, 0.70710678, 0.40824829, -0.81649658, 0.40824829],
    "cut(x, c(0, 1, 4, 5), labels = FALSE)": [2, 1, 2, 1, 3],
    "cut(x, 2, c('low', 'high'))": ["low", "low", "high", "low", "high"],
    "as.numeric(factor(x))": [2, 1, 3, 1, 4],
    "as.numeric(relevel(factor(x), '4'))": [3, 2, 1, 2, 4],
    "as.integer(c(-1.7, 1.7))": [-1, 1],
    "ifelse(x > 2, 'big', x)": ["big", "1", "big", "1", "big"],
    "pmin(x, 3)": [3, 1, 3, 1, 3],
    "which(x == 1)": [2, 4],
    "paste(toupper(trimws(s)), x / 2, sep = '_')": ["B_1.5", "A_0.5", "A_2", "B_0.5", "C_2.5"],
    "substr('network', 2, 4)": ["etw"],
    "sort(unique(s))": [" c", "a", "A", "b"],
    "sort(x, decreasing = TRUE)": [5, 4, 3, 1, 1],
    "setdiff(x, 3:4)": [1, 5],
    "xor(x > 1, x > 3)": [True, False, False, False, False],
    "nchar(s)": [1, 1, 1, 1, 2],
    "outer(1:2, c(5, 7), '-')": [-4, -3, -6, -5],
    "x |> rev() |> pmin(4)": [4, 1, 4, 1, 3],
    "'a' < 'B'": [True],
}


def value_of(text, **variables):
    return Quoted(read(text), Scope(variables)).evaluate(COLUMNS)


@pytest.mark.parametrize("text", AS_IN_R)
def test_values_equal_r(text):
    assert vector(value_of(text)).ravel(order="F").tolist() == pytest.approx(AS_IN_R[text])


def test_python_spellings():
    assert value_of("np.log(x ** 2) > 0 and not x == 4").tolist() == [1, 0, 0, 0, 1]
    assert value_of("range(1, 4)").tolist() == value_of("ks", ks=range(1, 4)).tolist() == [1, 2, 3]


def test_a_column_comes_before_a_variable_and_only_what_was_read_is_kept():
    scope = Scope({"x": 0, "k": 2, "twice": lambda v: 2 * v, "unused": 1})
    assert Quoted(read("twice(x) + k"), scope).evaluate(COLUMNS).tolist() == [8, 4, 10, 4, 12]
    assert set(scope.used) == {"k", "twice"}


def test_the_callers_variables_are_found_from_a_comprehension():
    monks, power = nf.datasets.sampson(), 2  # noqa: F841
    (found,) = [nf.statistics("monks ~ istar(power)") for _ in range(1)]
    assert list(found.index) == ["istar2"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.1 + 0.2, "0.3"), (1e5, "1e+05"), (123456.0, "123456"), (1e-4, "1e-04"), (-0.0, "0")],
)
def test_numbers_are_named_as_in_r(value, text):
    assert as_text(value) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lgo(x)", "Did you mean 'log'"),
        ("X + 1", "Did you mean 'x'"),
        ("x + 1:2", "different lengths"),
        ("s * 2", "Expected a number"),
        ("x[6]", "from 1 to 5"),
        ("1:1e9", "length"),
        ("rep(1:1000, 1e6)", "length"),
        ("matrix(0, 1e5, 1e5)", "length"),
        ("diag(1e5)", "length"),
        ("fails(1)", "fails raised ZeroDivisionError"),
        ("eval('1')", "does not know the function"),
        ("__import__('os')", "does not know the function"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(nf.FormulaError, match=message):
        value_of(text, fails=lambda v: v / 0)


REGISTRY = Registry()


@REGISTRY.term("t", aliases=["u"], kinds=["directed"], instead="v")
def term(context, from_, level=1, levels2=2, sign_action=False):
    """What it means.

    And more.
    """
    return from_, level, levels2, sign_action


def build(text, kind="directed"):
    return REGISTRY.build(parse(text).terms[0], None, Scope(), kind)


@pytest.mark.parametrize(
    "text",
    ["t(5, 6, 7, TRUE)", "u(sign.action=1, 5, levels=7, 6)", "t(lev=7, level=6, s=T, from=5)"],
)
def test_arguments_are_matched_by_name_then_prefix_then_position(text):
    assert build(text) == (5, 6, 7, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t", r"needs the argument from. The form is t\(from, level=1"),
        ("t(1, lev=2)", "could mean level or levels2"),
        ("t(1, levle=2)", "Did you mean 'level'"),
        ("t(from=1, from=2)", "given twice"),
        ("t(1, 2, 3, T, 5)", "too many"),
        ("t(1, sign='yes')", "TRUE or FALSE"),
        ("T(1)", "Did you mean 't'"),
    ],
)
def test_arguments_that_do_not_match(text, message):
    with pytest.raises(nf.FormulaError, match=message):
        build(text)


def test_a_term_on_the_wrong_kind_of_network():
    with pytest.raises(nf.FormulaError, match="for directed networks, not bipartite ones. Use v"):
        build("t(1)", "bipartite")
