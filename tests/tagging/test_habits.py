"""The tagger, taught as people do it."""

import os
import random

import numpy as np
import pytest

import river_shorttext as rst
from benchmarks import tags as benchmark
from benchmarks.tags import as_dicts, by_tag, excess, only_true, scores, taught
from river_shorttext import evaluate
from tests.support import state_of, tagged_stream

ROWS = list(zip(*tagged_stream(3000), strict=True))[1000:]
TRAIN, TEST = ROWS[:1500], ROWS[1500:]


def chances(tagger, tag):
    return np.array([y[tag][True] for y in tagger.predict_proba_many([x for x, _ in TEST])])


def recall(tagger, tag):
    return np.mean([tagger.predict_one(x)[tag] for x, y in TEST if tag in y])


def test_a_tag_that_is_left_out_is_unknown_but_in_a_list_it_is_false():
    first, later = TRAIN[:300], [(x, y) for x, y in TRAIN[300:] if "tag0" in y]
    before = taught(first)
    unknown = taught([(x, {"tag1": "tag1" in y}) for x, y in later], taught(first))
    false = taught([(x, [tag for tag in y if tag != "tag0"]) for x, y in later], taught(first))
    assert np.abs(chances(unknown, "tag0") - chances(before, "tag0")).mean() < 0.03
    assert recall(unknown, "tag0") > 0.85 > 0.3 > recall(false, "tag0")


def test_a_text_keeps_the_tags_that_it_was_given_one_by_one():
    tagger = taught(TRAIN)
    for tag, verdict in (
        ("tag0", False),
        ("tag1", True),
        ("new", True),
        ("tag0", True),
        ("tag1", False),
    ):
        tagger.learn_one("t0x0 word1 word2", {tag: verdict})
        assert tagger.predict_one("t0x0 word1 word2")[tag] is verdict
    assert tagger.predict_one("t0x0 word1 word2")["new"]


def test_a_tag_that_comes_and_goes_settles_at_its_share():
    rng, tagger = random.Random(0), taught(TRAIN)
    for _ in range(400):
        tagger.learn_one("hello", ["tag0"] * (rng.random() < 0.7))
    assert tagger.predict_proba_one("hello")["tag0"][True] == pytest.approx(0.7, abs=0.2)


def test_old_texts_can_get_a_new_tag():
    tagger = taught([(x, [tag for tag in y if tag != "tag0"]) for x, y in TRAIN])
    taught([(x, {"tag0": "tag0" in y}) for x, y in TRAIN], tagger)
    assert scores(tagger, TEST)[1] > scores(taught(TRAIN), TEST)[1] - 0.02


def test_a_late_tag_is_learnt_soon():
    tagger = taught([(x, y) for x, y in TRAIN[:1300] if "tag0" not in y] + TRAIN[1400:])
    assert recall(tagger, "tag0") > 0.8


@pytest.mark.parametrize("habit", benchmark.HABITS)
def test_no_habit_ruins_it(habit):
    tagger = benchmark.HABITS[habit](TRAIN)
    assert scores(tagger, TEST)[0] > (0.75 if "100" in habit or "only" in habit.lower() else 0.88)
    assert 0.7 < excess(tagger, TEST) < (1.8 if "true" in habit else 1.5)


def test_only_a_sorted_batch_is_mixed():
    for rows, is_mixed in (TRAIN, False), (as_dicts(TRAIN), False), (by_tag(TRAIN), True):
        assert (state_of(taught(rows)) != state_of(taught(rows, keep_order=True))) == is_mixed
    rows = [(x, y[::-1]) for x, y in by_tag(TRAIN)]
    assert state_of(taught(rows)) != state_of(taught(rows, keep_order=True))


def test_with_only_true_tags_not_every_text_gets_them_all():
    given = taught(only_true(TRAIN)).predict_many([x for x, _ in TEST])
    assert (
        np.mean(
            [
                row["tag0"]
                for row, (_, y) in zip(given, TEST, strict=True)
                if y[:1] == ["tag1"] and "tag0" not in y
            ]
        )
        < 0.15
    )


def test_thresholds_fall_where_tags_are_hard_to_tell():
    rng = random.Random(0)
    noisy = taught([(x, [tag for tag in y if rng.random() < 0.4]) for x, y in TRAIN])
    assert max(noisy.thresholds.values()) < 0.35 < 0.45 < min(taught(TRAIN).thresholds.values())
    assert recall(noisy, "tag0") > 0.6


@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize(
    ("name", "micro", "macro"),
    [("goemotions", 0.585, 0.46), ("nlupp_banking", 0.88, 0.88), ("stackoverflow", 0.88, 0.88)],
)
def test_real_tasks(name, micro, macro):
    train, test = benchmark.split(name)
    report = evaluate.prequential(train, tagger := rst.ShortTextTagger())
    assert np.greater_equal(scores(tagger, test), (micro, macro)).all()
    assert report.calibration_error < 0.03


@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("name", benchmark.TASKS)
def test_real_habits(name):
    def micro(habit):
        return benchmark.with_habit(habit, name)[0]

    for habit in "Sorted by tag, `learn_many`", "Three epochs", "One tag at a time, as dicts":
        assert micro(habit) > micro("All rows, shuffled") - 0.015
    for habit in "Half, then sorted rows", "Half, then wrong rows":
        assert micro(habit) > micro("Half of the rows") - 0.01


@pytest.mark.usefixtures("data_folder")
@pytest.mark.skipif(not os.environ.get("RIVER_SHORTTEXT_DOWNLOADS"), reason="it downloads MiniLM")
def test_an_encoder_gains_on_a_real_task():
    train, test = benchmark.split("nlupp_banking")
    encoder = rst.SentenceEncoder.from_pretrained("Xenova/all-MiniLM-L6-v2")
    assert scores(taught(train, rst.ShortTextTagger(vectors=encoder)), test)[0] > 0.9
