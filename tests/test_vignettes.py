"""The vignettes are stored with their output, and they run."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest

VIGNETTES = sorted(Path(__file__).resolve().parents[1].glob("vignettes/*.ipynb"))
each_vignette = pytest.mark.parametrize("path", VIGNETTES, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]


def assert_clean_output(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert outputs
    for output in outputs:
        assert output.output_type != "error"
        assert "Warning: " not in output.get("text", "")
        shown = output.get("data", {})
        if set(shown) == {"text/plain"}:
            assert not re.search(r" object at 0x\w+>", shown["text/plain"]), "it has no display"


@each_vignette
def test_stored_with_the_output_of_one_run(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1)), (
        f"run it from the top: jupyter execute --inplace vignettes/{path.name}"
    )
    assert_clean_output(notebook)


@pytest.mark.slow
@each_vignette
def test_runs(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")  # The kernel then draws into the notebook, as a user's does.
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600, kernel_name="python3")
    assert_clean_output(notebook)
