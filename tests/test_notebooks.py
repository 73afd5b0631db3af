"""Run with `pytest -m slow`. With RIVER_SHORTTEXT_STORE=1, the outputs are written back."""

import os
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def is_a_result(output):
    """Progress bars leave blanks and warnings behind, and warnings name this machine's paths."""
    shown = output.get("text") or output.get("data", {}).get("text/plain", "")
    return output.get("name") != "stderr" and shown.strip() and "Warning: " not in shown


@pytest.mark.slow
@pytest.mark.usefixtures("public_data_sets")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws_a_plot(path, request, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    if any("from_pretrained" in cell.source for cell in notebook.cells):
        request.getfixturevalue("downloads")
    nbclient.NotebookClient(notebook, timeout=300, record_timing=False).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    if os.environ.get("RIVER_SHORTTEXT_STORE"):
        for cell in (cell for cell in notebook.cells if "outputs" in cell):
            cell.outputs = [output for output in cell.outputs if is_a_result(output)]
        stored = nbformat.writes(notebook)
        assert not [folder for folder in (sys.prefix, ROOT, tmp_path) if str(folder) in stored]
        nbformat.write(notebook, path)
