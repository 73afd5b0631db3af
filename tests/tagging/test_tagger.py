"""What `ShortTextTagger` takes and gives."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import base, checks

import river_shorttext as rst
from tests.support import random_vectors, state_of, tagged_stream

TEXTS, TAGS = tagged_stream(600)
ASKED = tagged_stream(40, seed=1)[0]
KINDS = {
    "plain": ({}, 5),
    "sparse": ({}, 120),
    "evicting": ({"max_memory_mb": 0.2}, 12),
    "sparse and evicting": ({"max_memory_mb": 1}, 120),
    "vectors": ({"vectors": random_vectors()}, 12),
}
each_kind = pytest.mark.parametrize(("options", "tags"), KINDS.values(), ids=KINDS)


def taught(texts=TEXTS, tags=TAGS, w=None, **options):
    tagger = rst.ShortTextTagger(**options)
    tagger.learn_many(texts, tags, w)
    return tagger


def mixed_stream(tags):
    """Lists, sets and dicts, with weights and repeats."""
    texts, named = tagged_stream(900, tags)
    forms = list, set, lambda y: {"tag0": False} | dict.fromkeys(y, True), lambda y: {}
    named = [forms[row % 7 % 4](y) for row, y in enumerate(named)]
    return texts[:800] + texts[:100], named, np.resize([1, 2.5, 0, 1, 0.5], len(named))


def test_it_is_a_river_multi_label_classifier_with_the_classifiers_parameters():
    tagger = rst.ShortTextTagger()
    assert isinstance(tagger, base.MultiLabelClassifier)
    assert tagger._get_params() == rst.ShortTextClassifier()._get_params()
    assert tagger.predict_one("x") == tagger.predict_proba_one("x") == tagger.thresholds == {}
    assert tagger.predict_many(["x"]) == tagger.predict_proba_many(["x"]) == [{}]


@pytest.mark.parametrize(
    "name", ["learn_one", "pickling", "predict_one_pure", "clone_is_independent", "debug_one"]
)
def test_rivers_checks(name):
    rows = [
        (text, {"a": "tag0" in y, "b": "tag1" in y}) for text, y in zip(TEXTS, TAGS, strict=True)
    ]
    getattr(checks.common, f"check_{name}")(rst.ShortTextTagger(), rows[:60])


@each_kind
def test_many_equals_one(options, tags):
    (texts, named, weights), loop, expected = mixed_stream(tags), rst.ShortTextTagger(**options), []
    for text, y, w in zip(texts, named, weights, strict=True):
        chances, given = loop.predict_proba_one(text), loop.predict_one(text)
        expected.append({tag: p[True] * (1 if given[tag] else -1) for tag, p in chances.items()})
        loop.learn_one(text, y, w)
    labels, signed = (tested := rst.ShortTextTagger(**options)).test_then_train(
        texts, named, weights
    )
    assert [{t: p for t, p in zip(labels, row, strict=True) if p} for row in signed] == expected
    assert state_of(tested) == state_of(loop) == state_of(taught(texts, named, weights, **options))
    assert loop.predict_many(ASKED) == list(map(loop.predict_one, ASKED))
    assert loop.predict_proba_many(ASKED) == list(map(loop.predict_proba_one, ASKED))
    assert state_of(tested) == state_of(loop)
    assert (loop.feature_table.evictions > 0) == ("max_memory_mb" in options)


@each_kind
def test_a_copy_goes_on_like_the_original(options, tags, tmp_path):
    texts, named, _ = mixed_stream(tags)
    original = taught(texts[:200], named[:200], **options)
    rst.save(original, tmp_path / "tagger.rst")
    copies = rst.load(tmp_path / "tagger.rst"), pickle.loads(pickle.dumps(original))
    copies += (original.clone(include_attributes=True),)
    for tagger in original, *copies:
        tagger.learn_many(texts[200:], named[200:])
        assert state_of(tagger) == state_of(original)
    assert original.clone().labels == []


def test_a_tag_is_given_above_its_threshold():
    tagger = taught()
    for text in ASKED:
        chances = tagger.predict_proba_one(text)
        assert tagger.predict_one(text) == {
            tag: chances[tag][True] > threshold for tag, threshold in tagger.thresholds.items()
        }
        assert all(p[True] + p[False] == pytest.approx(1) for p in chances.values())


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames(library):
    frame, expected = library({"text": TEXTS, "tags": TAGS}), taught()
    tagger = taught(frame, frame["tags"], on="text")
    given, chances = tagger.predict_many(frame), tagger.predict_proba_many(frame)
    assert type(given) is type(chances) is type(frame)
    for tag in expected.labels:
        assert np.array(given[tag]).tolist() == [y[tag] for y in expected.predict_many(TEXTS)]
        assert np.array(chances[tag])[-1] == expected.predict_proba_one(TEXTS[-1])[tag][True]


def test_a_column_for_each_tag_is_a_dict_for_each_row():
    frame = pd.DataFrame({"a": [1, 0, None], "b": pd.array([None, True, False])}, index=[7, 3, 5])
    dicts = [{"a": True}, {"a": False, "b": True}, {"b": False}]
    tagger = taught(TEXTS[:3], frame)
    assert state_of(tagger) == state_of(taught(TEXTS[:3], dicts))
    assert list(tagger.predict_many(pd.Series(TEXTS[:3], frame.index)).index) == [7, 3, 5]


def test_tags_keep_their_kind_and_may_come_twice():
    tagger = taught(["a b", "c d"], [(0, "0", 0), np.array([7])])
    assert [(tag, type(tag)) for tag in tagger.labels] == [(0, int), ("0", str), (7, int)]
    assert tagger.predict_one("a b") == {0: True, "0": True, 7: False}


def test_a_set_gives_the_same_order_in_any_process():
    code = "from river_shorttext.models.tags import checked; print(*checked(set('edcba')))"
    for seed in "12":
        env = os.environ | {"PYTHONHASHSEED": seed}
        assert subprocess.check_output([sys.executable, "-c", code], env=env).split() == list(
            map(str.encode, "abcde")
        )


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ("billing", "put a single tag in a list"),
        (3, "put a single tag in a list"),
        (None, r"use \[\] for a row that has none"),
        (["new", None], "missing"),
        (["new", ["nested"]], "one value"),
        ([True, False], "is no tag"),
        ({"new": "yes"}, "must be True or False"),
        ({"new": 0.5}, "must be True or False"),
    ],
)
def test_bad_tags_change_nothing(y, message):
    tagger = taught(TEXTS[:20], TAGS[:20])
    before = state_of(tagger)
    with pytest.raises((TypeError, ValueError), match=message):
        tagger.learn_one("text", y)
    with pytest.raises((TypeError, ValueError), match=f"row 1: .*{message}"):
        tagger.learn_many(["one", "two"], [["fine"], y])
    assert state_of(tagger) == before


def test_other_refused_or_empty_calls_change_nothing():
    tagger = taught(TEXTS[:20], TAGS[:20], max_memory_mb=0.1)
    before = state_of(tagger)
    tagger.learn_many([], [])
    tagger.learn_one("text", {})
    tagger.learn_one("text", {"new": None})
    tagger.learn_one("text", ["new"], w=0)
    with pytest.raises(TypeError, match="does not name its tags"):
        tagger.learn_many(["one"], np.array([[0, 1]]))
    with pytest.raises(ValueError, match="2 inputs but 1"):
        tagger.learn_many(["one", "two"], [["a"]])
    with pytest.raises(ValueError, match="too little"):
        tagger.learn_one("text", list(range(2, 3000)))
    assert state_of(tagger) == before


@pytest.mark.parametrize(
    "text", ["", None, "😡😡", "ab \ud83d\0", "refund " * 100_000], ids=range(5)
)
def test_awkward_texts(text):
    tagger = taught()
    tagger.learn_one(text, ["tag0", "new"])
    assert all(0 < p[True] <= 1 for p in tagger.predict_proba_one(text).values())
    assert np.isfinite([each.prior for each in tagger.explain_one(text).values()]).all()


def test_a_weight_counts():
    def chance(w):
        tagger = taught()
        tagger.learn_many(["odd one", "odd two"], [["tag0"], []], [w, 1])
        return tagger.predict_proba_one("odd")["tag0"][True]

    assert chance(0.2) < chance(1) < chance(5)


@pytest.mark.parametrize("tags", [5, 97, 120])
@pytest.mark.parametrize("as_dicts", [False, True])
def test_renaming_merging_and_removing(tags, as_dicts):
    texts, named = tagged_stream(3000, tags)
    if as_dicts:
        named = [{"tag1": False, "tag2": False} | dict.fromkeys(y, True) for y in named]
    tagger, asked = taught(texts, named), ["t0x0", "t1x0", "t2x0"]
    tagger.rename_label("tag0", "first")
    tagger.rename_label("tag1", "tag2")
    tagger.remove_label("tag3")
    assert not {"tag0", "tag1", "tag3"} & set(tagger.labels)
    given = [(y["first"], y["tag2"]) for y in tagger.predict_many(asked)]
    assert [y[1] for y in given] == [False, True, True]
    assert given[0][0]
    with pytest.raises(KeyError, match="not one of the labels"):
        tagger.remove_label("tag3")


@pytest.mark.parametrize("tags", [3, 120])
def test_vectors_tag_words_that_were_never_learnt(tags):
    rng = np.random.default_rng(0)
    topics = rng.integers(3, size=500)
    matrix = rng.normal(size=(3, 16))[topics] + rng.normal(0, 0.3, (500, 16))
    words = ["".join(rng.choice(list("abcdefghij"), 3)) + chr(0x3B1 + at % 20) for at in range(500)]
    words = list(dict.fromkeys(words))
    tagger = rst.ShortTextTagger(vectors=rst.WordVectors(words, matrix[: len(words)]))
    tagger.learn_one("", dict.fromkeys(range(tags), False))
    tagger.learn_many(words[:300], topics[:300, None].tolist())
    given = [[tag for tag in y if y[tag]] for y in tagger.predict_many(words[300:400])]
    assert np.mean([y == [topic] for y, topic in zip(given, topics[300:], strict=False)]) > 0.95
    found = tagger.explain_one(words[300])[topics[300]]
    assert found.encoder > abs(found.words[0].weight)


def test_any_encoder_serves(tmp_path):
    class Letters:
        def encode(self, texts):
            return [[text.count(letter) + 0.1 for letter in "tx01234"] for text in texts]

    tagger = taught(vectors=Letters())
    rst.save(tagger, tmp_path / "tagger.rst")
    loaded = rst.load(tmp_path / "tagger.rst", vectors=Letters())
    assert loaded.predict_proba_many(ASKED) == list(map(tagger.predict_proba_one, ASKED))
    assert tagger.clone().vectors is tagger.vectors


@pytest.mark.parametrize("kind", ["plain", "sparse", "vectors"])
def test_explanations_add_up_and_name_the_cause(kind):
    options, tags = KINDS[kind]
    tagger = taught(*tagged_stream(2500, tags), **options)
    found = tagger.explain_one(text := "word3 t0x1 t2x0 never")
    assert list(found) == tagger.labels
    for tag, each in found.items():
        chance = tagger.predict_proba_one(text)[tag]
        parts = sum(word.weight for word in each.words) + each.prior + each.encoder
        assert (each.label, each.probability, each.relabelling) == (tag, chance[True], 0)
        assert parts == pytest.approx(np.log(chance[True] / chance[False]))
    for tag, cause in ("tag0", "t0x1"), ("tag2", "t2x0"):
        assert max(found[tag].words, key=lambda word: word.weight).text == cause
        assert f"{tag} (" in tagger.debug_one(text)
    assert "tag1 (" not in tagger.debug_one(text)


def test_what_no_word_accounts_for_is_the_same_for_all_texts_with_one_tag():
    tagger = taught(TEXTS, [[tag for tag in y if tag == "tag0"] for y in TAGS])
    found = [tagger.explain_one(text)["tag0"] for text in ["", *ASKED]]
    priors = [each.prior for each in found if each.probability < 0.2]
    assert priors == pytest.approx([priors[0]] * len(priors), abs=0.01)


def test_tuning_refuses_it():
    with pytest.raises(TypeError, match="tagger"):
        rst.tuning.tune(
            rst.ShortTextTagger(),
            {"max_memory_mb": rst.tuning.Integer(1, 2)},
            zip(TEXTS, TAGS, strict=True),
        )
