import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import river_shorttext as rst
from river_shorttext import cli
from tests.support import text_stream


def test_commands_with_workers_match_those_without(tmp_path):
    texts, labels = text_stream(1500)
    rows = (f"{text},{label}\n" for text, label in zip(texts, labels, strict=True))
    (file := tmp_path / "rows.csv").write_text("text,label\n" + "".join(rows))

    def run(*arguments):
        result = CliRunner().invoke(
            cli.main, [*map(str, arguments), "--pipeline", "bayes", "--json"]
        )
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    scores = [
        run("evaluate", file, "--chunk-size", 300, "--workers", n)["accuracy"] for n in (1, 2)
    ]
    assert scores[0] == scores[1]
    for workers in (1, 2):
        run("learn", file, "--model", tmp_path / f"{workers}.rst", "--workers", workers)
    assert rst.load(tmp_path / "1.rst").predict_many(texts) == rst.load(
        tmp_path / "2.rst"
    ).predict_many(texts)


@pytest.mark.slow
def test_workers_read_and_label_the_files_of_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame(zip(*text_stream(1500), strict=True), columns=["Text", "label"])
    rows.loc[::100, "label"] = None
    Path("parts/more").mkdir(parents=True)
    Path("parts/_SUCCESS").touch()
    for name, part in {"a": rows[:900], "more/b": rows[900:]}.items():
        part.to_csv(f"parts/{name}.csv", sep=";", index=False)
    rows.to_csv("whole.csv", index=False)

    def run(line, status=0):
        result = CliRunner().invoke(cli.main, line.split())
        assert result.exit_code == status, result.output
        return result.output

    said = run("learn parts --model shared --workers 2 --pipeline bayes")
    assert said.replace("shared", "local").endswith(
        run("learn whole.csv --model local --pipeline bayes")
    )
    assert "1,500 rows" in run("predict parts --model shared --workers 2 -o out")
    run("predict whole.csv --model local -o expected.csv")
    written = [pd.read_csv(f"out/{name}.csv", sep=";") for name in ("a", "more/b")]
    assert pd.concat(written, ignore_index=True).equals(pd.read_csv("expected.csv"))
    assert "also the input" in run("predict parts --model shared --workers 2 -o parts", 1)
    Path("parts/c.csv").write_text("body,label\nhello,a\n")
    assert "c.csv: no column named 'text'" in run("learn parts --model shared --workers 2", 1)
