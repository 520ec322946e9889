"""The manual's examples and the vignettes run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
VIGNETTES = sorted(ROOT.glob("vignettes/*.ipynb"))


def python_blocks(page):
    """Each block, below enough blank lines that a traceback cites the page's own line."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(1)) + block[1]
        for block in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    ]


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_page_runs(page, tmp_path, monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, str(page), "exec"), namespace)
    plt.close("all")


@pytest.mark.slow
@pytest.mark.parametrize("vignette", VIGNETTES, ids=lambda vignette: vignette.name)
def test_vignette_runs(vignette, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(vignette, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells), "commit it with its output"
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600, kernel_name="python3")
