import itertools

import numpy as np
import pytest
import river.evaluate
from river import feature_extraction, linear_model, metrics, naive_bayes, tree
from sklearn import metrics as oracle

import river_shorttext as rst
from river_shorttext import evaluate
from river_shorttext.evaluate import progressive
from tests.support import (
    TEXT_MODELS,
    each_text_model,
    feature_stream,
    random_vectors,
    state_of,
    text_stream,
)

STREAM = list(zip(*text_stream(700, classes=10, words=3000), strict=True))
MODELS = TEXT_MODELS | {
    "evicting": lambda: rst.Ngrams() | rst.FTRLOneVsRest(max_memory_mb=0.05),
    "icm": lambda: rst.icm_word2vec(random_vectors(), chunk_size=26),
    "union": lambda: (
        rst.Word2vecExtender(random_vectors(), threshold=5, chunk_size=13) + rst.Ngrams()
        | rst.FTRLOneVsRest(drift=rst.TimeFactor(20, decay=0.5))
    ),
    "river": lambda: feature_extraction.BagOfWords() | tree.HoeffdingTreeClassifier(),
    "mixed": lambda: feature_extraction.TFIDF() | rst.FTRLOneVsRest(),
}


@pytest.fixture(autouse=True)
def short_slabs(monkeypatch):
    monkeypatch.setattr(progressive, "_SEGMENT_ROWS", 130)


def predictions(stream, model, **options):
    batches = evaluate.iter_predictions(stream, model, **options)
    return [label for batch in batches for label in batch.predicted]


def rivers_predictions(stream, model, delay=0):
    steps = river.evaluate.iter_progressive_val_score(
        stream, model, metrics.Accuracy(), delay=delay or None, yield_predictions=True
    )
    return [step["Prediction"] for step in steps]


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("delay", [0, 1, 7, 300])
def test_every_prediction_agrees_with_river(make, delay):
    assert predictions(STREAM, make(), delay=delay) == rivers_predictions(STREAM, make(), delay)


@each_text_model
@pytest.mark.parametrize(("chunk_size", "delay"), [(50, 0), (64, 90), (1000, 0), (1, 5000)])
def test_chunks_are_predicted_before_they_are_learnt(make, chunk_size, delay):
    model, twin, expected, learnt = make(), make(), [], 0
    for start in range(0, len(STREAM), chunk_size):
        while learnt < start and learnt + delay <= start:
            twin.learn_one(*STREAM[learnt])
            learnt += 1
        expected += [twin.predict_one(text) for text, _ in STREAM[start : start + chunk_size]]
    for row in STREAM[learnt:]:
        twin.learn_one(*row)
    assert predictions(STREAM, model, chunk_size=chunk_size, delay=delay) == expected
    assert state_of(model) == state_of(twin)


def test_weights_reach_the_model_and_stay_in_the_data():
    weighted = [(*row, {"w": index % 3}) for index, row in enumerate(STREAM)]
    ours = predictions(weighted, TEXT_MODELS["ftrl"]())
    assert ours != predictions(STREAM, TEXT_MODELS["ftrl"]())
    assert ours == rivers_predictions(weighted, TEXT_MODELS["ftrl"]())
    with pytest.raises(TypeError, match="takes none"):
        predictions([("a", 0, {"w": 2})], rst.Ngrams() | naive_bayes.MultinomialNB())


def test_a_subclass_is_called_through_its_own_methods():
    class Stubborn(rst.FTRLOneVsRest):
        def predict_one(self, x):
            return "always"

    assert set(predictions(STREAM, rst.Ngrams() | Stubborn())) == {"always"}


def test_the_figures_match_scikit_learn():
    report = evaluate.prequential(STREAM, TEXT_MODELS["ftrl"]())
    batches = list(evaluate.iter_predictions(STREAM, TEXT_MODELS["ftrl"]()))
    truth = [label for _, label in STREAM]
    predicted = [str(label) for batch in batches for label in batch.predicted]
    labels = list(report.per_class)
    assert predicted[0] == "None"  # and it counts as wrong
    assert report.accuracy == oracle.accuracy_score(truth, predicted)
    assert report.macro_f1 == pytest.approx(
        oracle.f1_score(truth, predicted, labels=labels, average="macro")
    )
    np.testing.assert_allclose(
        np.transpose(list(report.per_class.values())),
        oracle.precision_recall_fscore_support(truth, predicted, labels=labels, zero_division=0),
    )
    hits = np.equal(truth, predicted)
    chunks = hits.reshape(7, 100).mean(axis=1)
    assert report.chunk_accuracy == pytest.approx(chunks)
    assert report.incremental_accuracy == pytest.approx([chunks[:n].mean() for n in range(1, 8)])

    confidence, hits = np.concatenate([batch.confidence for batch in batches])[1:], hits[1:]
    bins = np.minimum(confidence * 15 // 1, 14)
    gaps = [abs((confidence - hits)[bins == index].sum()) for index in range(15)]
    assert report.calibration_error == pytest.approx(sum(gaps) / len(hits))
    sure = confidence >= 0.7
    assert report.coverage[70] == pytest.approx((0.7, sure.sum() / 700, hits[sure].mean()))


def test_a_short_last_chunk_and_an_empty_stream():
    report = evaluate.prequential([("a", 1)] * 5, TEXT_MODELS["ftrl"](), chunk_size=2)
    assert report.chunk_accuracy == [0, 1, 1]
    assert evaluate.prequential([], TEXT_MODELS["ftrl"]()).rows == 0


def test_feature_dicts_and_endless_streams():
    rows = list(zip(*feature_stream(300), strict=True))
    assert predictions(rows, rst.WeightedNB()) == rivers_predictions(rows, rst.WeightedNB())
    endless = evaluate.iter_predictions(itertools.cycle(rows), rst.WeightedNB())
    assert next(endless).start == 0


@pytest.mark.parametrize("options", [{}, {"chunk_size": 20, "delay": 9}])
@pytest.mark.parametrize("bad", [(42, "class0"), ("text", None), ("text", "class0", {"w": -1})])
def test_an_error_names_the_row_of_the_stream(bad, options):
    with pytest.raises((TypeError, ValueError), match=r"^row 500: [^:]*$"):
        evaluate.prequential([*STREAM[:500], bad], TEXT_MODELS["ftrl"](), **options)


def test_misuse_is_explained():
    with pytest.raises(TypeError, match="River classifier"):
        evaluate.prequential(STREAM, linear_model.LinearRegression())
    with pytest.raises(TypeError, match=r"must yield \(x, y\)"):
        evaluate.prequential(["ab"], TEXT_MODELS["ftrl"]())
    with pytest.raises(ValueError, match="chunk_size"):
        evaluate.prequential(STREAM, TEXT_MODELS["ftrl"](), chunk_size=0)
