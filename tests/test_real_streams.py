"""The accuracy that the docs promise, on real streams."""

import numpy as np
import pytest

import river_shorttext as rst
from benchmarks import scenarios
from benchmarks.streams import SUITE, load
from river_shorttext import evaluate, tuning

pytestmark = pytest.mark.usefixtures("data_folder")


def reports(model):
    return [evaluate.prequential(zip(*load(name), strict=True), model.clone()) for name in SUITE]


def test_ftrl_at_its_defaults():
    assert np.mean([each.accuracy for each in reports(rst.Ngrams() | rst.FTRLOneVsRest())]) > 0.77


def test_short_text_is_accurate_and_calibrated():
    suite = reports(rst.ShortTextClassifier())
    assert np.mean([each.accuracy for each in suite]) > 0.808
    assert np.mean([each.calibration_error for each in suite]) < 0.02


@pytest.mark.parametrize(
    ("scenario", "floor"),
    [("relabel", 0.76), ("new class", 0.5), ("burst", 0.795), ("late labels", 0.62)],
)
def test_short_text_recovers_from_change(scenario, floor):
    stream, score = scenarios.FIXED[scenario]
    assert score(rst.ShortTextClassifier(), *load(stream)) > floor


def test_fitted_weights_beat_plain_bayes():
    texts, labels = load("searchsnippets")
    plain = rst.Ngrams() | rst.WeightedNB()
    fitted = tuning.fit_weights(plain, zip(texts[:9000], labels, strict=False))
    plain.learn_many(texts[:9000], labels[:9000])
    hits = [np.equal(each.predict_many(texts[9000:]), labels[9000:]) for each in (plain, fitted)]
    assert hits[1].mean() > hits[0].mean() + 0.02
