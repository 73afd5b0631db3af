"""Evaluating taggers, against River's metrics and scikit-learn's."""

import pickle

import numpy as np
import pytest
from river import compose, feature_extraction, linear_model, metrics, multioutput
from river.evaluate import progressive_val_score
from sklearn.metrics import precision_recall_fscore_support

import river_shorttext as rst
from benchmarks.tags import as_dicts, truth_of
from river_shorttext import distributed, evaluate
from tests.support import state_of, tagged_stream

ROWS = list(zip(*tagged_stream(2300), strict=True))


def peer():
    bag = feature_extraction.BagOfWords()
    return bag | multioutput.PerOutputClassifier(linear_model.LogisticRegression())


def test_the_figures_are_scikit_learns():
    loop, given = rst.ShortTextTagger(), []
    for text, tags in ROWS:
        given.append(loop.predict_one(text))
        loop.learn_one(text, tags)
    report = evaluate.prequential(ROWS, tagger := rst.ShortTextTagger())
    truth, names = truth_of(ROWS, loop.labels), loop.labels
    predicted = np.array([[row[name] for name in names] for row in given])
    figures = np.transpose(precision_recall_fscore_support(truth, predicted))
    assert np.array([report.per_class[name] for name in names]) == pytest.approx(figures)
    for average in "micro", "macro":
        expected = precision_recall_fscore_support(truth, predicted, average=average)[2]
        assert report.to_dict()[f"{average}_f1"] == pytest.approx(expected)
    assert report.accuracy == (truth == predicted).all(axis=1).mean()
    assert report.calibration_error < 0.04
    assert state_of(tagger) == state_of(loop)
    assert repr(pickle.loads(pickle.dumps(report))).startswith("ShortTextTagger: micro-F1 9")
    for mistake in report.mistakes:
        assert mistake.truth is (mistake.tag in ROWS[mistake.row][1]) is not mistake.predicted
        assert given[mistake.row][mistake.tag] is mistake.predicted
        assert mistake.explanation.label == mistake.tag


@pytest.mark.parametrize("delay", [0, 30])
@pytest.mark.parametrize("share", [1, 0.5])
def test_rivers_own_evaluation_agrees(delay, share):
    rows = [("", {"tag0": False})] * (delay + 1) + as_dicts(ROWS, share)
    report = evaluate.prequential(rows, rst.ShortTextTagger(), delay=delay)
    for average, own in ("Micro", report.micro_f1), ("Macro", report.macro_f1):
        metric = getattr(metrics.multioutput, f"{average}Average")(metrics.F1())
        progressive_val_score(rows, rst.ShortTextTagger(), metric, delay=delay)
        assert metric.get() == pytest.approx(own)


def test_other_taggers_and_pipelines_are_scored_row_by_row():
    rows, metric = as_dicts(ROWS[-300:]), metrics.multioutput.MicroAverage(metrics.F1())
    report = evaluate.prequential([("", dict.fromkeys(rows[0][1], False)), *rows], peer())
    progressive_val_score([("", dict.fromkeys(rows[0][1], False)), *rows], peer(), metric)
    assert report.micro_f1 == pytest.approx(metric.get())
    assert np.isnan(report.calibration_error)
    wrapped = compose.FuncTransformer(str.lower) | rst.ShortTextTagger()
    found = [evaluate.prequential(ROWS[:300], m, 7) for m in (wrapped, rst.ShortTextTagger())]
    assert found[0].per_class == found[1].per_class


def test_a_bad_row_is_named():
    with pytest.raises(TypeError, match=r"row 2300: .*put a single tag in a list"):
        evaluate.prequential([*ROWS, ("text", "tag")], rst.ShortTextTagger(), delay=5)
    with pytest.raises(TypeError, match="use ShortTextTagger"):
        evaluate.prequential(ROWS, rst.ShortTextClassifier())


def test_the_page_and_the_comparison(tmp_path):
    rows = [(f"<i>{x}", [f"<b>{tag}" for tag in y]) for x, y in ROWS[:400]]
    models = {"ours": rst.ShortTextTagger(), "River": peer()}
    found = distributed.compare(models, {"rows": as_dicts(rows), "none": []}, workers=1)
    assert "Micro-F1" in repr(found)
    assert f"{found['ours', 'rows'].micro_f1:.2%}" in repr(found)
    evaluate.to_html(found, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert f"{found['ours', 'rows'].micro_f1:.1%}" in page
    assert ("&lt;b&gt;tag4" in page, "<b>tag" in page, "<i>" in page) == (True, False, False)
