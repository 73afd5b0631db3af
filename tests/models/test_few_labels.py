import copy

import numpy as np
import pandas as pd
import pytest

import river_shorttext as rst
from tests.encoders import VOCABULARY, Topics, topic_rows
from tests.models.test_encoder import accuracy
from tests.support import plane_of, state_of

with_and_without = pytest.mark.parametrize("vectors", [None, Topics()], ids=["plain", "encoder"])


def taught(count, vectors=None):
    model = rst.ShortTextClassifier(vectors=vectors)
    model.learn_many(*topic_rows(count))
    return model


def test_names_alone_give_answers():
    model = rst.ShortTextClassifier()
    model.add_label("lost_parcel")
    model.add_label("billing", "charges, refunds and invoices")
    model.add_label(7)
    assert model.labels == ["lost_parcel", "billing", 7]
    assert model.predict_many(["my parcel", "a refund, please"]) == ["lost_parcel", "billing"]
    assert model.predict_proba_one("qqq") == pytest.approx(dict.fromkeys(model.labels, 1 / 3))


def test_an_encoder_understands_a_description_even_beside_many_rows():
    blank, warm = rst.ShortTextClassifier(vectors=Topics()), taught(600, Topics())
    for topic in list(VOCABULARY)[:4]:
        blank.add_label(topic, " ".join(VOCABULARY[topic][:5]))
    assert accuracy(blank) > 0.75
    warm.add_label("new", " ".join(VOCABULARY["topic9"][:5]))
    said = warm.predict_many([" ".join(VOCABULARY["topic9"][at : at + 3]) for at in range(5, 55)])
    assert said.count("new") >= 8
    assert accuracy(warm) > 0.9


@with_and_without
def test_a_description_is_no_test_and_counts_once(vectors):
    model = taught(100, vectors)
    tests = model.feature_table["tests"].item()
    model.add_label("new", "other things")
    answer = model.predict_proba_one("things")
    model.add_label("new", "other things")
    assert model.predict_proba_one("things") == answer
    assert model.feature_table["tests"].item() == tests


@pytest.mark.parametrize(("label", "description"), [(None, "text"), ([], "text"), ("a", 5)])
def test_a_bad_description_changes_nothing(label, description):
    model = taught(10)
    with pytest.raises((TypeError, ValueError), match=r"label|description"):
        model.add_label(label, description)
    assert state_of(model) == state_of(taught(10))


def test_unlabelled_texts_help_and_are_no_tests():
    model = taught(60)
    before, kept = accuracy(model), model.feature_table.state.copy()
    model.learn_unlabelled(topic_rows(3000, seed=1)[0])
    assert accuracy(model) > before + 0.08
    for name in "tests", "trust", "habits", "rows_learnt", "label_run":
        assert np.array_equal(model.feature_table[name], kept[name])


def test_guessing_needs_classes():
    with pytest.raises(ValueError, match="add_label"):
        rst.ShortTextClassifier().learn_unlabelled(["card"])


@with_and_without
def test_labels_take_guesses_back(vectors):
    model, (texts, labels) = taught(60, vectors), topic_rows(200, seed=1)
    twin = copy.deepcopy(model)
    for _ in range(3):
        model.learn_unlabelled(texts)
    for each in model, twin:
        each.learn_many(texts, labels)
    assert model.feature_table["rows"] == pytest.approx(twin.feature_table["rows"], abs=0.05)
    first = 0 if vectors is None else 22  # after the pinned rows
    counts = (np.sort(plane_of(each, "counts")[first:], axis=0) for each in (model, twin))
    assert next(counts) == pytest.approx(next(counts), abs=0.02)


def test_guesses_stay_bounded_however_they_come():
    model = taught(60)
    for seed in range(1, 40):
        model.learn_unlabelled(topic_rows(1000, seed=seed)[0])
    assert 2000 < model.feature_table["rows"].sum() < 3060


def test_a_model_with_many_labels_is_left_alone():
    model = taught(15_000)
    model.learn_unlabelled(topic_rows(500, seed=1)[0])
    assert state_of(model) == state_of(taught(15_000))


@with_and_without
def test_picks_are_doubtful_new_and_different(vectors):
    model, fresh = taught(300, vectors), topic_rows(400, seed=1)[0]
    pile = [*topic_rows(300)[0], "", None, *fresh, *map(str.upper, fresh)]
    before, picks = state_of(model), model.pick_to_label(pile, 20)
    assert len(set(picks)) == 20
    assert set(picks) <= set(range(302, 702))
    assert picks == model.pick_to_label(pd.Series(pile, np.arange(len(pile))[::-1]), 20)
    assert state_of(model) == before
    confidence = np.array([max(p.values()) for p in model.predict_proba_many(pile)])
    assert confidence[picks].mean() < np.quantile(confidence[302:702], 0.2)
    assert len(model.pick_to_label(pile, 10_000)) == len(set(fresh))
    assert model.pick_to_label([]) == model.pick_to_label(pile, 0) == []


@with_and_without
def test_a_blank_model_picks_and_finds_all_new(vectors):
    model = rst.ShortTextClassifier(vectors=vectors)
    assert sorted(model.pick_to_label(["a", "b", "a"])) == [0, 1]
    assert model.novelty_one("card") == 1


@with_and_without
@pytest.mark.parametrize("habit", ["random", "sorted", "repeated", "then corrections"])
def test_one_ordinary_text_in_twenty_is_novel(vectors, habit):
    rows = list(zip(*topic_rows(1500), strict=True))
    rows = {"sorted": sorted(rows, key=lambda row: row[1]), "repeated": rows * 2}.get(habit, rows)
    model = rst.ShortTextClassifier(vectors=vectors)
    model.learn_many(*zip(*rows, strict=True))
    for x, y in zip(*topic_rows(1500 * (habit == "then corrections"), seed=2), strict=True):
        if model.predict_one(x) != y:
            model.learn_one(x, y)
    ordinary = topic_rows(1000, seed=1)[0]
    novelty = model.novelty_many(pd.Series(ordinary))
    assert 0.02 < (novelty > 0.95).mean() < 0.08
    assert novelty[0] == model.novelty_one(ordinary[0])
    strange = [" ".join(VOCABULARY[f"topic{topic}"][:3]) for topic in range(10, 60)]
    assert np.mean(np.greater(model.novelty_many(strange), 0.95)) > 0.85
    assert model.novelty_one(rows[0][0]) == 0
