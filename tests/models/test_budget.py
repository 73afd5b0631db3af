import pickle

import numpy as np
import pytest

import river_shorttext as rst
from tests.support import each_text_model, last_step, plane_of, state_of, text_stream


def noisy_stream(rows, start=0):
    """Two steady words that decide the label, among ids that never come back."""
    labels = ["even", "odd"] * (rows // 2)
    return [f"{label} id{start + row}" for row, label in enumerate(labels)], labels


@each_text_model
def test_at_the_budget_frequent_words_stay_and_new_ones_are_learnt(make):
    model = make(max_memory_mb=0.25)
    model.learn_many(*noisy_stream(20_000))
    assert (
        last_step(model).feature_table.arrays.numbers.nbytes
        < last_step(model)._raw_memory_usage
        < 2**18 + 9000
    )
    assert model.predict_many(["even", "odd"]) == ["even", "odd"]
    for start in range(20_000, 30_000, 200):
        model.learn_many(*noisy_stream(200, start))
        model.learn_many(["zebra", "yak"], ["even", "odd"])
    assert model.predict_many(["zebra", "yak"]) == ["even", "odd"]


@each_text_model
def test_once_frequent_words_go_when_they_are_stale(make):
    model = make(max_memory_mb=0.1)
    model.learn_many(["zebra", "yak"] * 50, ["even", "odd"] * 50)
    model.learn_many(*noisy_stream(20_000))
    assert model.predict_proba_one("zebra") == model.predict_proba_one("")


@each_text_model
def test_a_small_model_is_small(make):
    model = make()
    model.learn_many(["card declined", "parcel lost"], ["billing", "delivery"])
    assert last_step(model)._raw_memory_usage < 56_000
    assert len(pickle.dumps(model)) < 10_000


@each_text_model
def test_a_thousand_classes_keep_to_the_budget(make):
    model, labels = make(max_memory_mb=48), list(range(1000)) * 3
    model.learn_many([f"topic{label} id{row}" for row, label in enumerate(labels)], labels)
    assert last_step(model)._raw_memory_usage < 48.2 * 2**20  # the labels come on top
    assert len(model.predict_proba_one("topic7")) == 1000


@each_text_model
def test_too_many_classes_for_the_budget_change_nothing(make):
    model = make(max_memory_mb=0.1)
    with pytest.raises(ValueError, match="too little for 2,000 classes"):
        model.learn_many(["text"] * 2000, range(2000))
    assert state_of(model) == state_of(model.clone())


@each_text_model
def test_one_text_with_more_words_than_the_budget_holds(make):
    model = make(max_memory_mb=0.1)
    model.learn_many(*noisy_stream(100))
    model.learn_one(" ".join(f"w{i}" for i in range(50_000)), "even")
    assert model.predict_one("odd") == "odd"


def test_bayes_totals_follow_evictions():
    model = rst.Ngrams() | rst.WeightedNB(max_memory_mb=0.05)
    model.learn_many(*text_stream(3000, classes=20, words=5000))
    table = model[-1].feature_table
    np.testing.assert_allclose(table["mass"], plane_of(model, "counts").sum(axis=0))
    assert table["rows"].sum() == 3000
