"""Run with `pytest -m slow`. With RIVER_SHORTTEXT_STORE=1, the outputs are written back."""

import os
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

from river_shorttext import datasets

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))


@pytest.fixture
def cached_data_sets(data_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("RIVER_DATA", str(tmp_path))
    for name in ("Banking77", "SIB200", "SearchSnippets", "TagMyNews", "TweetEvalSentiment"):
        dataset = getattr(datasets, name)()
        for file in dataset.checksums:
            (dataset.path / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data_folder / "raw" / dataset.folder / file, dataset.path / file)


@pytest.mark.slow
@pytest.mark.usefixtures("cached_data_sets")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws_a_plot(path):
    notebook = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(notebook, timeout=300, record_timing=False).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    if os.environ.get("RIVER_SHORTTEXT_STORE"):
        for cell in (cell for cell in notebook.cells if "outputs" in cell):
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        nbformat.write(notebook, path)
