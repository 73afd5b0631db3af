"""The accuracy that the docs promise, on real streams."""

import os
import random

import numpy as np
import pytest

import river_shorttext as rst
from benchmarks import few_labels, habits, records, scenarios
from benchmarks.streams import SUITE, banking77_split, job_titles, load
from river_shorttext import evaluate, tuning

pytestmark = pytest.mark.usefixtures("data_folder")


def reports(model):
    return [evaluate.prequential(zip(*load(name), strict=True), model.clone()) for name in SUITE]


def test_ftrl_at_its_defaults():
    assert np.mean([each.accuracy for each in reports(rst.Ngrams() | rst.FTRLOneVsRest())]) > 0.77


def test_short_text_is_accurate_and_calibrated():
    suite = reports(rst.ShortTextClassifier())
    assert np.mean([each.accuracy for each in suite]) >= 0.81
    assert np.mean([each.calibration_error for each in suite]) <= 0.015


def test_short_text_tells_1377_job_titles_apart_in_little_room(tmp_path):
    train, test = job_titles()
    model, (texts, labels) = rst.ShortTextClassifier(), zip(*test, strict=True)
    model.learn_many(*zip(*train, strict=True))
    rst.save(model, tmp_path / "model.rst")
    assert np.mean(np.equal(model.predict_many(texts), labels)) > 0.44
    assert max(model._raw_memory_usage, (tmp_path / "model.rst").stat().st_size) < 40e6


@pytest.mark.parametrize(
    ("scenario", "floor"),
    [("relabel", 0.77), ("new class", 0.52), ("burst", 0.805), ("late labels", 0.645)],
)
def test_short_text_recovers_from_change(scenario, floor):
    stream, score = scenarios.FIXED[scenario]
    assert score(rst.ShortTextClassifier(), *load(stream)) > floor


@pytest.mark.parametrize("stream", SUITE)
def test_short_text_is_right_with_real_habits(stream):
    trial = habits.Trial(*load(stream))
    for lost, gap, recall_lost in *habits.first_mistakes(trial), *habits.live_loop(trial):
        assert (lost <= 2, abs(gap) <= 8, recall_lost <= 15) == (True, True, True)
    for lost, gap, _ in *habits.sorted_batch(trial), *habits.epochs(trial):
        assert (lost <= 1.5, abs(gap) <= 5) == (True, True)
    assert max(effect.lost for effect in habits.mistakes_of_one_answer(trial)) <= 2
    assert next(habits.sorted_loop(trial)).gap <= 6


def test_a_published_file_is_learnt_as_it_is():
    model = habits.taught(rst.ShortTextClassifier(), banking77_split("train"))
    texts, labels = zip(*banking77_split("test"), strict=True)
    assert np.mean(np.equal(model.predict_many(texts), labels)) >= 0.915


def test_fields_and_metadata_classify_github_issues():
    assert records.issues_f1(**records.ISSUE_FIELDS) > 0.78


def test_metadata_gains_more_than_gluing_and_noise_costs_little():
    texts, labels = load("tagmynews")
    for otherwise in "random", "missing":
        hint = records.hints(labels, otherwise)
        glued = records.accuracy(records.joined(texts, hint), labels)
        assert records.with_metadata(texts, labels, {"hint": hint}) >= glued
    noisy = records.with_metadata(texts, labels, records.noise_columns(len(texts)))
    assert noisy > records.accuracy(texts, labels) - 0.005


def test_corrections_do_not_lock_records_into_one_answer():
    texts, _, bodies, labels = records.with_bodies("reviews_mix5", 10_000)
    rows = [({"a": a, "b": b}, y) for a, b, y in zip(texts, bodies, labels, strict=True)]
    for seed in range(8):
        stream = [rows[at] for at in np.random.default_rng(seed).permutation(5000)]
        model = habits.taught(rst.ShortTextClassifier(["a", "b"]), stream[:300])
        for x, y in stream[300:]:
            if model.predict_one(x) != y:
                model.learn_one(x, y)
        assert np.mean([model.predict_one(x) == y for x, y in rows[9000:]]) > 0.65


def test_fitted_weights_beat_plain_bayes():
    texts, labels = load("searchsnippets")
    plain = rst.Ngrams() | rst.WeightedNB()
    fitted = tuning.fit_weights(plain, zip(texts[:9000], labels, strict=False))
    plain.learn_many(texts[:9000], labels[:9000])
    hits = [np.equal(each.predict_many(texts[9000:]), labels[9000:]) for each in (plain, fitted)]
    assert hits[1].mean() > hits[0].mean() + 0.02


def test_unlabelled_texts_and_picking_pay():
    splits = list(map(few_labels.Split, few_labels.STREAMS))
    for way, size, gain in (few_labels.guessed, 300, 0.03), (few_labels.picked, 1000, 0.02):
        plain = np.mean([s.figures(s.model(size, names=False)) for s in splits], axis=0)
        right, gap, _ = np.mean([s.figures(way(s, size, None)) for s in splits], axis=0)
        assert (right > plain[0] + gain, abs(gap) < 0.05, 0.02 < plain[2] < 0.07) == (True,) * 3


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("RIVER_SHORTTEXT_DOWNLOADS"), reason="it downloads MiniLM")
def test_an_encoder_learns_from_names_and_few_labels():
    splits, encoder = list(map(few_labels.Split, few_labels.STREAMS)), few_labels.remembering()
    for size, floor in (0, 0.53), (100, 0.69), (300, 0.75):
        assert np.mean([s.score(s.model(size, encoder).predict_many) for s in splits]) >= floor


def test_late_corrections_are_not_taken_for_fair_tests():
    """A day later, the model gets many of them right."""
    rows = list(zip(*load("tagmynews"), strict=True))
    random.Random(0).shuffle(rows)
    (model := rst.ShortTextClassifier()).learn_many(*zip(*rows[:800], strict=True))
    before, late = model.feature_table["tests"].item(), []
    for start in range(800, 5800, 500):
        today = rows[start : start + 500]
        answers = model.predict_many([x for x, _ in today])
        for x, y in late:
            model.learn_one(x, y)
        late = [row for at, row in enumerate(today) if answers[at] != row[1] or at % 50 == 0]
    assert model.feature_table["tests"].item() - before < 200  # of some 1,500
