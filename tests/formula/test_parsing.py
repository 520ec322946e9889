"""From text to terms: spellings, the algebra, updates, and errors that point at their place."""

import pytest

import netformula as nf
from netformula.formula import parse, update
from netformula.formula.parser import read


def terms(text):
    return [str(term) for term in parse(text).terms]


@pytest.mark.parametrize(
    "text",
    [
        'a + b.c(1, x = c(TRUE, NULL), "s")',
        "y ~ a() + b.c(1L, x=[True, None], 's',)",
        "~ a + # first\n\t+ b.c(1.0, x=(TRUE, NULL), '\\u0073')\r\n",
        "net\u00a0~\u00a0(a + `b.c`(1e0, 'x' = c(TRUE, NULL), 's'))",
    ],
)
def test_spellings_of_one_formula(text):
    assert terms(text) == ["a", 'b.c(1, x = c(TRUE, NULL), "s")']


def test_the_left_side_is_a_label():
    labels = [parse(text).label for text in ("a", "~a", "faux.mesa.high ~ a")]
    assert labels == [None, None, "faux.mesa.high"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a*b", "a b a:b"),
        ("(a + b):c + d", "a:c b:c d"),
        ("a*b + a*c", "a b a:b c a:c"),
        ("a + a*b", "a b a:b"),
        ("a*b*c", "a b a:b c a:c b:c a:b:c"),
        ("1 + a", "1 a"),
        ("a - 1", "a 0"),
        ("degree1.5 + a", "degree1.5 a"),
    ],
)
def test_algebra(text, expected):
    assert terms(text) == expected.split()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("+ c", "y ~ a + b(1) + c"),
        (". ~ . - b(1.0)", "y ~ a"),
        ("z ~ c + .", "z ~ c + a + b(1)"),
        ("~ c", "y ~ c"),
    ],
)
def test_update(change, expected):
    assert update("y ~ a + b(1)", change) == expected


@pytest.mark.parametrize(
    ("change", "message"), [("+ a", "already has"), ("- aa", "no term aa"), ("- a", "No term")]
)
def test_update_refuses(change, message):
    with pytest.raises(nf.FormulaError, match=message):
        update("a", change)


@pytest.mark.parametrize(
    ("text", "message", "pointed"),
    [
        ("a + b(1", "never closed", "("),
        ("a + b('x)", "quote is never closed", "'"),
        ("a + b(“x”)", "typographic quote", "“"),
        ("a + b(−1)", "typographic dash", "−"),
        ("a bb", r"Expected \+", "bb"),
        ("a +\n  b(1 22)", "a comma", "22"),
        ("a + b(1) + b(1.0)", "given twice", "b(1.0)"),
        ("a:b + b:a", "given twice", "b:a"),
        ("a - b", "cannot be subtracted", "b"),
        ("a + 'b'", "without quotes", "'b'"),
        ("a(function(x) x)", "Define it in Python", "function"),
        ("a(\\(x) x)", "Define it in Python", "\\"),
        ("a(lambda x: x)", "Define it in Python", "lambda"),
        ("a(1 < x < 3)", "cannot be chained", "<"),
        ("x ~ y ~ a", "only one ~", "a"),
        ("a; b", "no meaning", ";"),
    ],
)
def test_errors_point_at_their_place(text, message, pointed):
    with pytest.raises(nf.FormulaError, match=message) as caught:
        parse(text)
    line, carets = str(caught.value).splitlines()[-2:]
    assert line[carets.index("^") : len(carets)] == pointed


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# nothing",
        None,
        ["a"],
        "(" * 5000 + "a" + ")" * 5000,
        "a(" + "-" * 5000 + "1)",
        "a(1" + "-1" * 5000 + ")",
        "a(x" + "[1]" * 5000 + ")",
        "*".join(f"t{k}" for k in range(40)),
        "a+" * 100_000,
    ],
    ids=lambda text: str(text)[:10],
)
def test_empty_and_oversized_formulas_are_refused(text):
    with pytest.raises(nf.FormulaError) as caught:
        parse(text)
    assert len(str(caught.value)) < 400


def test_a_long_sum_is_read():
    assert len(parse(" + ".join(f"t({k})" for k in range(3000))).terms) == 3000


@pytest.mark.parametrize("text", ['-(1:2)^2 %in% x$a[["b"]][1, 2]', '`a b`(x = "\\"\\n") ~ !b | c'])
def test_printing_and_reading_agree(text):
    assert str(read(text)) == text
