import csv
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from river_shorttext import datasets
from river_shorttext.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in a folder that holds 600 labelled rows as `train.csv`."""
    monkeypatch.chdir(tmp_path)
    with Path("train.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *datasets.SupportMessages(600)])

    def run(line, status=0, charset="utf-8", **options):
        result = CliRunner(charset).invoke(
            main, shlex.split(line), catch_exceptions=False, **options
        )
        assert result.exit_code == status, result.output
        if status:
            assert result.stderr.splitlines()[-1].startswith("Error: ")
        return result

    return run


@pytest.fixture
def model(run):
    run("learn train.csv --model m.rst")
    return Path("m.rst")
