import json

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
