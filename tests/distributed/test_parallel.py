import functools
import importlib
from pathlib import Path

import pytest
from river import datasets, feature_extraction, naive_bayes

import river_shorttext as rst
from river_shorttext import distributed, evaluate, tuning
from tests.support import text_stream

STREAM = list(zip(*text_stream(2000), strict=True))
SPACE = {"FTRLOneVsRest": {"alpha": tuning.LogUniform(1e-3, 1)}}


def test_compare_gives_the_serial_results():
    models = {
        "ours": rst.ShortTextClassifier(),
        "<river>": feature_extraction.BagOfWords(tokenizer=lambda text: [*text.split(), ""])
        | naive_bayes.MultinomialNB(),
    }
    results = distributed.compare(models, {"list": STREAM, "iterator": iter(STREAM[:300])})
    for name, model in models.items():
        for stream, rows in [("list", STREAM), ("iterator", STREAM[:300])]:
            assert (
                results[name, stream].confusion
                == evaluate.prequential(rows, model.clone()).confusion
            )
    assert not models["ours"].labels
    assert f"{results['ours', 'list'].accuracy:.2%}" in str(results)
    assert "<river>" not in results._repr_html_()


def test_an_error_on_a_worker_comes_back_as_itself():
    with pytest.raises(TypeError, match="row 0: expected a text"):
        distributed.compare({"m": rst.ShortTextClassifier()}, {"bad": [(1, 1)], "good": STREAM})


def test_tuning_over_candidates_gives_the_serial_result():
    model = rst.Ngrams() | rst.FTRLOneVsRest()
    serial, spread = (tuning.tune(model, SPACE, STREAM, budget=25, workers=n) for n in (1, 2))
    assert spread.history == serial.history


def test_tuning_over_data_averages_the_shards():
    model = rst.Ngrams() | rst.FTRLOneVsRest()
    result = tuning.tune(model, SPACE, STREAM, "bso", budget=12, workers=2, shard="data")
    halves = [tuning.tune(result.best_model, SPACE, STREAM[n::2], budget=2) for n in (0, 1)]
    assert result.best_score == pytest.approx(sum(half.history[0].score for half in halves) / 2)


class Lines:
    """A stream that each worker reads for itself."""

    def __init__(self, locate):
        self.locate = locate

    def __iter__(self):
        return ((line, line) for line in Path(self.locate()).read_text().split())


def test_workers_find_the_files_that_the_driver_finds(tmp_path, monkeypatch):
    (tmp_path / "river_data").mkdir()
    (tmp_path / "river_data/rows").write_text("a b a")
    (tmp_path / "late_module.py").write_text("def locate():\n    return 'river_data/rows'")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("RIVER_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    streams = {
        "home": Lines(lambda: Path(datasets.base.get_data_home(), "rows")),
        "relative": Lines(importlib.import_module("late_module").locate),
    }
    results = distributed.compare({"model": rst.ShortTextClassifier()}, streams)
    assert [report.rows for report in results.values()] == [3, 3]


def test_a_worker_that_cannot_import_the_package_says_so(ray, tmp_path, monkeypatch):
    (tmp_path / "numba.py").write_text("raise ImportError('no numba on this node')")
    remote = functools.partial(ray.remote, runtime_env={"env_vars": {"PYTHONPATH": str(tmp_path)}})
    monkeypatch.setattr(ray, "remote", remote)
    with distributed.Sharded(rst.ShortTextClassifier(), workers=1) as sharded:
        for _ in range(2):
            with pytest.raises(ImportError, match="no numba on this node") as caught:
                sharded.learn_many(*zip(*STREAM, strict=True))
    assert 'numba.py", line 1' in str(caught.value.__cause__)
    assert "install it on every node" in caught.value.__notes__[0]
