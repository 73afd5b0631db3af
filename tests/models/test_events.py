"""What ShortTextClassifier reports as drift, and its short memory."""

import functools
import itertools
import pickle
import random

import numpy as np
import pytest

import river_shorttext as rst
from river_shorttext.blend.parts import PARTS
from river_shorttext.blend.short_memory import ASLEEP, SPEAKING
from tests.support import state_of

CHANGE = 2000


def rows_of(count, seed=0, topics=range(8), label=None, shared="word"):
    """A text has two words of its topic, or of any, among common ones."""
    rng, rows = random.Random(seed), []
    for topic in rng.choices(list(topics), k=count):
        own = (topic if rng.random() < 0.8 else rng.randrange(8) for _ in range(2))
        words = [f"{'abcdefghi'[each] * 2}{rng.randrange(12)}" for each in own]
        words += [f"{shared}{int(rng.paretovariate(0.6))}" for _ in range(4)]
        rows.append((" ".join(words), label(topic) if label else topic))
    return rows


def taught(rows, model=None):
    model = model or rst.ShortTextClassifier()
    model.learn_many(*zip(*rows, strict=True), keep_order=True)
    return model


def after(rows):
    return taught(rows_of(CHANGE) + rows)


def accuracy(model, rows):
    texts, labels = zip(*rows, strict=True)
    return np.mean(np.equal(model.predict_many(texts), labels))


def noisy(rows, share):
    rng = random.Random(0)
    return [(x, rng.randrange(8) if rng.random() < share else y) for x, y in rows]


later = functools.partial(rows_of, 600, 1)
CHANGES = {
    "labels changed meaning": (later(label=lambda y: {0: 1, 1: 2, 2: 0}.get(y, y)), {0, 1, 2}),
    "new class": (later(range(9)), {8}),
    "shift in class shares": (later([3] * 8 + [*range(8)]), {3}),
    "fall in accuracy": (noisy(later(), 0.4), None),
    "unfamiliar texts": (later(shared="other"), set()),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_each_kind_is_reported_once_and_soon(kind):
    rows, classes = CHANGES[kind]
    [drift] = after(rows).drifts
    assert drift.kind == kind
    assert CHANGE - 150 <= drift.since <= drift.row <= CHANGE + (500 if classes is None else 300)
    assert classes is None or set(drift.classes) == classes
    assert kind != "fall in accuracy" or drift.accuracy < drift.accuracy_before - 0.1


def test_a_renaming_names_both_labels():
    drifts = after(later(label=lambda y: "new" if y == 5 else y)).drifts
    assert [(each.kind, each.classes) for each in drifts] == [
        ("new class", ("new",)),
        ("labels changed meaning", ("new", 5)),
    ]


def test_a_new_class_may_come_as_a_correction():
    assert [each.classes for each in after([(rows_of(1)[0][0], "new")]).drifts] == [("new",)]


def test_unfamiliar_texts_need_no_labels():
    model = after([])
    model.learn_unlabelled([x for x, _ in later()])
    assert not model.drifts
    model.learn_unlabelled([x for x, _ in later(shared="other")])
    assert [(each.row, each.kind) for each in model.drifts] == [(CHANGE, "unfamiliar texts")]


def test_a_calm_stream_and_ordinary_habits_are_no_drift():
    calm, pool = after(rows_of(5000, 2)), rows_of(4000, 3)
    said = calm.predict_many([x for x, _ in pool])
    mistakes = [row for row, answer in zip(pool, said, strict=True) if row[1] != answer]
    slip = [(x, 1) for x, y in pool if y == 0][:10]
    missed = [row for row in mistakes if row[1] == 2]
    for rows in [], mistakes, missed, slip + pool[200:600], rows_of(CHANGE) * 2:
        model = taught(rows or pool, pickle.loads(pickle.dumps(calm)))
        assert not model.drifts
        assert model.feature_table["alertness"] != SPEAKING


def test_a_batch_of_examples_for_a_new_class_renames_nothing():
    drifts = after([(x, "new") for x, _ in rows_of(60, 1, [5])] + later()).drifts
    assert [each.kind for each in drifts] == ["new class"]


def test_the_history_is_bounded_saved_and_follows_label_edits(tmp_path):
    model = rst.ShortTextClassifier(max_memory_mb=0.2)
    for turn in range(12):
        taught(rows_of(700, turn, [turn % 8] * 12 + [*range(8)]), model)
    drifts = model.drifts
    assert 2 < len(drifts) < 10 < model.feature_table["found"] / 2
    assert drifts == sorted(drifts, key=lambda each: each.row)
    assert drifts[-1].row > 7700
    rst.save(model, tmp_path / "m")
    assert rst.load(tmp_path / "m").drifts == drifts
    model.rename_label(3, "three")
    model.remove_label(2)
    expected = [tuple({3: "three"}.get(y, y) for y in d.classes if y != 2) for d in drifts]
    assert [each.classes for each in model.drifts] == expected


def paired(shift):
    return lambda topic: (topic + shift) // 2 % 4


REGROUPED = rows_of(3000, label=paired(0)) + rows_of(500, 1, label=paired(1))
TEST = rows_of(1000, 2, label=paired(1))


def without_short_memory():
    model = rst.ShortTextClassifier()
    model.assemble(PARTS.keys() - {"ShortMemory"}, model.recipe)
    return model


def test_regrouped_classes_are_relearnt_about_as_fast_as_by_a_new_model():
    ours, fresh = accuracy(taught(REGROUPED), TEST), accuracy(taught(REGROUPED[3000:]), TEST)
    assert ours > fresh - 0.02
    assert ours > accuracy(taught(REGROUPED, without_short_memory()), TEST) + 0.08


def test_the_short_memory_is_the_same_in_a_loop_and_across_saves():
    one, many = rst.ShortTextClassifier(), rst.ShortTextClassifier()
    for row in REGROUPED:
        one.learn_one(*row)
    for start, stop in itertools.pairwise([0, 150, 3010, 3030, 3300, 3500]):
        many = pickle.loads(pickle.dumps(taught(REGROUPED[start:stop], many)))
    assert one.feature_table["alertness"] == SPEAKING
    assert state_of(many) == state_of(one)
    explanation = one.explain_one(TEST[0][0])
    parts = sum(word.weight for word in explanation.words) + explanation.prior
    assert parts + explanation.relabelling == pytest.approx(explanation.score)


def test_a_known_text_follows_its_class_unless_it_was_labelled_since():
    model, known = taught(REGROUPED), rows_of(3000, label=paired(1))
    assert accuracy(model, known) > accuracy(taught(REGROUPED, without_short_memory()), known) + 0.1
    assert accuracy(model, REGROUPED[3100:]) > 0.99


def test_it_holds_through_corrections_and_bursts_and_then_sleeps():
    model, pool = taught(REGROUPED), rows_of(3000, 3, label=paired(1))
    before, said = accuracy(model, TEST), model.predict_many([x for x, _ in pool])
    mistakes = [row for row, answer in zip(pool, said, strict=True) if row[1] != answer]
    for rows in mistakes, [row for row in pool if row[1] == 0]:
        assert accuracy(taught(rows, pickle.loads(pickle.dumps(model))), TEST) > before - 0.03
    model.learn_one(TEST[0][0], other := (TEST[0][1] + 2) % 4)
    assert model.predict_one(TEST[0][0]) == other
    taught(rows_of(30_000, 4, label=paired(1)), model)
    assert model.feature_table["alertness"] == ASLEEP
    assert not len(model.learnt_state()["arrays"]["recent_counts"])
    assert accuracy(model, TEST) > before - 0.01


def corrected(model, rows):
    for x, y in rows:
        if model.predict_one(x) != y:
            model.learn_one(x, y)
    return model


@pytest.mark.parametrize("earlier", [0, 2000], ids=["at once", "after many corrections"])
@pytest.mark.parametrize("meanings", [{0: 1, 1: 0}, {0: 1}], ids=["swap", "merge"])
def test_a_change_of_meaning_is_found_from_corrections_alone(meanings, earlier):
    model = corrected(taught(rows_of(CHANGE)), rows_of(earlier, 3))
    before = accuracy(model, rows_of(1000, 2))
    corrected(model, rows_of(1500, 1, label=lambda y: meanings.get(y, y)))
    assert model.relabelled == meanings
    assert accuracy(model, rows_of(1000, 2, label=lambda y: meanings.get(y, y))) > before - 0.02
    assert {(drift.kind, frozenset(drift.classes)) for drift in model.drifts} == {
        ("labels changed meaning", frozenset({0, 1}))
    }


@pytest.mark.parametrize("least", [0, 0.6, 0.8])
def test_a_list_of_sure_mistakes_changes_no_meaning(least):
    model, rows = taught(rows_of(CHANGE)), rows_of(8000, 1)
    answers = model.predict_proba_many([x for x, _ in rows])
    chosen = [
        (x, y)
        for (x, y), shares in zip(rows, answers, strict=True)
        if max(shares.values()) > max(shares[y], least)
    ]
    assert len(chosen) > 100
    assert taught(chosen, model).relabelled == {}
