"""The kernel against its slow reference, on streams that reach each of its mechanisms."""

import random

import numpy as np
import pytest

import river_shorttext as rst
from river_shorttext.blend.parts import PARTS
from tests.models.reference_blend import ReferenceBlend
from tests.support import random_vectors, text_stream


def rows_of(count, classes=4, seed=0):
    return [(x, y, 1.0) for x, y in zip(*text_stream(count, classes, 600, seed), strict=True)]


def assert_alike(rows, classes, vectors=None, only_mistakes_from=None):
    model = rst.ShortTextClassifier(vectors=vectors)
    model.assemble(PARTS.keys() - {"ShortMemory", "SureMistakes"}, model.recipe)  # see test_events
    table = vectors and dict(zip(vectors.words, vectors.matrix.astype(float), strict=True))
    reference = ReferenceBlend(classes, table)
    for at, (x, y, w) in enumerate(rows):
        expected = reference.predict_proba_one(x)
        assert model.predict_proba_one(x) == pytest.approx(expected, abs=2e-3), at
        if at < (only_mistakes_from or len(rows)) or model.predict_one(x) != y:
            model.learn_one(x, y, w)
            reference.learn_one(x, y, w)
    return model, reference


@pytest.mark.parametrize("classes", [2, 5, 19, 40])
def test_a_fair_stream(classes):
    assert_alike(rows_of(700, classes), classes)


def test_a_stream_that_outgrows_dense_rows():
    rows = [(f"often {x}", y, w) for x, y, w in rows_of(600, 120)]
    model, reference = assert_alike(rows, 120)
    assert model.feature_table.arrays.sparse
    assert "often" in reference.listed.dense


def test_vectors():
    _, reference = assert_alike(rows_of(500), 4, random_vectors())
    assert reference.dense.z[0].any()


def test_weights_spellings_and_repeats_with_other_labels():
    rng, rows = random.Random(0), rows_of(300)
    rows += [(x, rng.choice(rows)[1], 1.0) for x, _, _ in rng.choices(rows[:40], k=200)]
    adorn = [lambda x: x, lambda x: x.replace("o", "ó"), lambda x: x.replace("wor", "wo'r")]
    assert_alike([(rng.choice(adorn)(x), y, rng.choice([0, 0.5, 1, 4])) for x, y, _ in rows], 4)


def test_sorted_rows_and_a_burst():
    rows = rows_of(1200)
    burst = [row for row in rows[800:] if row[1] == "class1"]
    assert_alike(sorted(rows[:200], key=lambda row: row[1]) + rows[200:800] + burst, 4)


@pytest.mark.parametrize("start", [1, 600])
def test_only_mistakes(start):
    _, reference = assert_alike(rows_of(2000), 4, only_mistakes_from=start)
    assert reference.habits.belief[5:].sum() > 0.9


def test_labels_that_trade_places_and_a_new_name():
    new = {"class0": "class1", "class1": "class0", "class2": "renamed"}
    rows = rows_of(1200) + [(x, new.get(y, y), w) for x, y, w in rows_of(500, seed=1)[150:]]
    model, reference = assert_alike(rows, 5)
    assert model.relabelled.items() >= {("class0", "class1"), ("class1", "class0")}
    assert np.count_nonzero(reference.meanings.label != range(5)) == len(model.relabelled)
