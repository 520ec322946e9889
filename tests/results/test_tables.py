import shutil
import subprocess

import docx
import lxml.html
import pytest

import netformula as nf
from tests.results.fits import AWKWARD, made, with_every_status

TEXTS = [AWKWARD, "$x$ ^ #1 | [a](b) *c* `d`", "\\input{x}", "[1] a -- b"]


def awkward_table():
    fit = made(dict.fromkeys(TEXTS, 1.0))
    return nf.table([fit, with_every_status()], [AWKWARD, "B"], title=AWKWARD, notes=TEXTS)


def test_cells():
    fits = [made({"edges": -2.0, "x": 0.18}), made({"edges": -1.0, "tiny": 2.5e-9}, [0.1, 1e-9])]
    frame = nf.table(fits, statistics=["nobs", "aic"]).to_frame()
    assert frame.index.tolist() == ["edges", "", "x", "", "tiny", "", "Observations", "AIC"]
    first = ["-2.000***", "(0.100)", "0.180 .", "(0.100)", "", "", "1,000", "204.00"]
    assert frame["Model 1"].tolist() == first
    assert frame.loc["tiny", "Model 2"] == "2.50e-09*"
    ratios = nf.table(fits[0], odds_ratios=True, intervals=True, alpha=0.1, digits=2, stars=False)
    assert ratios.to_frame().iloc[2:4, 0].tolist() == ["1.20", "[1.02, 1.41]"]


def test_renaming_ordering_and_dropping():
    fits = {"A": made({"edges": 1, "f.a": 2, "f.b": 3, "old": 4}), "B": made({"new": 5})}
    table = nf.table(fits, rename={"old": "X", "new": "X"}, order="X", drop="f", statistics=None)
    frame = table.to_frame().iloc[::2]
    assert frame.index.tolist() == ["X", "edges"]
    assert frame.loc["X"].tolist() == ["4.000***", "5.000***"]
    assert "Not shown: f.a, f.b" in str(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": "egdes"}, "Did you mean 'edges'"),
        ({"rename": {"y": "z"}}, "no fit has"),
        ({"rename": {"x": "edges"}}, "two coefficients"),
        ({"names": ["a", "b"]}, "1 different names"),
        ({"statistics": ["r2"]}, "one of"),
        ({"stars": {0.05: "\\x"}}, "stars must"),
        ({"alpha": 0.1}, "intervals=True"),
        ({"digits": -1}, "digits"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(nf.NetformulaError, match=message):
        nf.table([made({"edges": 1, "x": 2})], **options)


def test_kinds_of_likelihood_never_share_a_row():
    fits = [made({"a": 1}, llf_kind=kind) for kind in ("full", "pseudo", "relative")]
    foot = nf.table(fits, statistics=["llf", "aic"]).to_frame().iloc[2:]
    assert (foot != "").idxmax(axis=1).to_dict() == {
        "Log-likelihood": "Model 1",
        "Log pseudo-likelihood": "Model 2",
        "Log-likelihood (relative to null)": "Model 3",
        "AIC": "Model 1",
        "AIC (relative)": "Model 3",
    }
    assert ((foot != "").sum(axis=1) == 1).all()


def test_text_stays_text(tmp_path):
    from markdown_it import MarkdownIt

    table = awkward_table()
    table.to_docx(tmp_path / "table.docx")
    word = docx.Document(tmp_path / "table.docx")
    cells = [[cell.text for cell in word.tables[0].columns[0].cells], list(table.to_frame().index)]
    rendered = MarkdownIt("commonmark").enable("table").render(table.to_markdown())
    for page in (table.to_html(), rendered, made(dict.fromkeys(TEXTS, 1))._repr_html_()):
        tree = lxml.html.fromstring(page)
        assert not tree.xpath("//b | //a | //code | //td/em")
        cells.append([cell.text_content() for cell in tree.iter("td")])
    assert all(set(TEXTS) <= set(found) for found in cells)
    assert [paragraph.text for paragraph in word.paragraphs][-4:] == TEXTS
    assert all(text in str(table) for text in TEXTS)


def test_latex_escapes(tmp_path):
    latex = awkward_table().to_latex(tmp_path / "table.tex")
    assert r"\textless{}b\textgreater{}\&\_\%\textasciitilde{}\textbackslash{}\{" in latex
    assert r"\input" not in latex
    assert (tmp_path / "table.tex").read_text() == latex + "\n"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is absent")
def test_latex_compiles(tmp_path):
    fit = with_every_status(mc_se=[1e-7] * 6)
    ratios = nf.table(fit, odds_ratios=True, intervals=True, stars={0.05: "†", 1e-9: "+"})
    body = awkward_table().to_latex(label="tab:a_b") + ratios.to_latex() + fit.summary().to_latex()
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(preamble + body + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "-draftmode", "paper.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("program", ["pdflatex", "soffice"])
def test_a_wide_table_prints_every_number_whole(program, tmp_path):
    if not (shutil.which(program) and shutil.which("pdftotext")):
        pytest.skip(f"{program} or pdftotext is absent")
    fits = [made({"nodematch.department.Sociology": 10 + k}) for k in range(6)]
    table = nf.table(fits, intervals=True)
    table.to_docx(tmp_path / "paper.docx")
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(preamble + table.to_latex() + r"\end{document}")
    profile = f"-env:UserInstallation={tmp_path.as_uri()}"
    options = {
        "pdflatex": ["-halt-on-error", "paper.tex"],
        "soffice": [profile, "--headless", "--convert-to", "pdf", "paper.docx"],
    }
    for command in ([program, *options[program]], ["pdftotext", "-layout", "paper.pdf"]):
        subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120, check=True)
    printed = (tmp_path / "paper.txt").read_text(encoding="utf-8").replace(" ", "")
    assert "".join(table.to_frame().iloc[1]).replace(" ", "") in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": made({"a": 1.0})}, "as one list"),
        ({"keep": 3}, "keep names 3"),
        ({"intervals": True, "alpha": "5%"}, "between 0 and 1"),
    ],
)
def test_arguments_of_the_wrong_type_are_refused_with_the_cure(options, message):
    with pytest.raises(nf.NetformulaError, match=message):
        nf.table(made({"a": 1.0}), **options)
