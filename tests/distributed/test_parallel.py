import pytest
from river import feature_extraction, naive_bayes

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
