"""Tables that are sparse over their classes."""

import copy

import numpy as np
import pytest

import river_shorttext as rst
from benchmarks.streams import named
from tests.support import each_text_model, last_step, state_of, text_stream

TEXTS, LABELS = text_stream(4000, classes=200, words=60)


def accuracy(model, texts, labels):
    return np.mean([a == b for a, b in zip(model.predict_many(texts), labels, strict=True)])


@each_text_model
@pytest.mark.parametrize("budget", [512, 0.6])
def test_a_batch_equals_a_loop_and_a_saved_model_goes_on_alike(make, budget, tmp_path):
    many, one = make(max_memory_mb=budget), make(max_memory_mb=budget)
    many.learn_many(TEXTS, LABELS, keep_order=True)
    for row, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        one.learn_one(text, label)
        if row % 1000 == 900:
            rst.save(one, tmp_path / "model.rst")
            one = copy.deepcopy(rst.load(tmp_path / "model.rst"))
    assert last_step(many).feature_table.arrays.sparse
    assert last_step(many).n_features == last_step(one).n_features
    assert many.predict_proba_many(TEXTS[:50]) == [one.predict_proba_one(x) for x in TEXTS[:50]]


@each_text_model
def test_at_the_budget_telling_words_stay(make):
    free, bound = make(), make(max_memory_mb=4)
    for model in free, bound:
        model.learn_many([f"{x} {n}a {n}b" for n, x in enumerate(TEXTS * 3)], LABELS * 3)
    assert last_step(bound).n_features < last_step(free).n_features / 2
    assert last_step(bound)._raw_memory_usage < 4.4 * 2**20
    assert accuracy(bound, TEXTS, LABELS) > 0.65


@each_text_model
def test_the_budget_holds_when_rows_become_dense_again(make):
    model, (texts, labels) = make(max_memory_mb=8), text_stream(4000, classes=97, words=60)
    model.learn_many([f"{x} {n}a {n}b" for n, x in enumerate(texts * 3)], labels * 3)
    last_step(model).remove_label("class96")
    assert last_step(model)._raw_memory_usage < 8.2 * 2**20
    assert accuracy(model, texts, labels) > 0.65


def test_label_edits_equal_learning_the_edited_labels():
    edited, direct = (rst.Ngrams() | rst.WeightedNB() for _ in range(2))
    edited.learn_many(TEXTS, LABELS)
    for label in range(50, 200):  # back to dense rows, on the way
        edited[-1].rename_label(f"class{label}", f"class{label % 50}")
        if label in (60, 199):
            direct = direct.clone()
            merged = {f"class{each}": f"class{each % 50}" for each in range(50, label + 1)}
            direct.learn_many(TEXTS, [merged.get(y, y) for y in LABELS])
            for text in TEXTS[::200]:
                assert edited.predict_proba_one(text) == pytest.approx(
                    direct.predict_proba_one(text)
                )


@each_text_model
def test_a_removed_class_leaves_the_others_their_words(make):
    model = make()
    model.learn_many(TEXTS, LABELS)
    texts = [f"own{label}x1 own{label}x2 own{label}x3" for label in range(200)]
    before = model.predict_many(texts)
    last_step(model).remove_label("class3")
    changed = [
        old for old, new in zip(before, model.predict_many(texts), strict=True) if old != new
    ]
    assert "class3" in changed
    assert len(changed) <= 4


@each_text_model
def test_predicting_changes_nothing(make):
    model = make()
    model.learn_many(TEXTS, LABELS)
    before = state_of(model)
    model.predict_proba_many([f"{text} new" for text in TEXTS[:300]])
    assert state_of(model) == before


def test_two_thousand_classes_fit_the_default_budget():
    (train, test), model = named(2000), rst.ShortTextClassifier()
    model.learn_many(*zip(*train, strict=True))
    assert accuracy(model, *zip(*test, strict=True)) > 0.98
