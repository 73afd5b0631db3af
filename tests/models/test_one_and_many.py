"""However rows are split among calls, and whatever carries them, the model is the same."""

import copy
import itertools
import pickle
import random

import narwhals
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import river_shorttext as rst
from tests.support import each_classifier, each_text_model, feature_stream, state_of, text_stream


@each_text_model
@pytest.mark.parametrize("budget", [512, 0.08])
@pytest.mark.parametrize("seed", range(3))
def test_learn_many_equals_a_learn_one_loop(make, budget, seed):
    rng = random.Random(seed)
    texts, labels = text_stream(900, classes=rng.choice([3, 12, 20]), words=2000, seed=seed)
    weights = [rng.choice([1, 1, 1, 0, 2.5]) for _ in texts]
    one, many = make(max_memory_mb=budget), make(max_memory_mb=budget)
    for text, label, w in zip(texts, labels, weights, strict=True):
        one.learn_one(text, label, w=w)
    for start, stop in itertools.pairwise(sorted([0, 900, *rng.choices(range(900), k=4)])):
        many.learn_many(texts[start:stop], labels[start:stop], w=weights[start:stop])
    assert state_of(many) == state_of(one)
    assert many.predict_proba_many(texts) == [one.predict_proba_one(text) for text in texts]
    assert many.predict_many(texts) == [one.predict_one(text) for text in texts]


@each_text_model
def test_a_batch_of_many_blocks_equals_small_batches(make):
    texts, labels = text_stream(12_000)
    whole, parts = make(), make()
    whole.learn_many(texts, labels)
    for start in range(0, len(texts), 500):
        parts.learn_many(texts[start : start + 500], labels[start : start + 500])
    assert state_of(whole) == state_of(parts)
    assert whole.predict_many(texts)[-500:] == parts.predict_many(texts[-500:])


@each_text_model
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_goes_on_like_the_original(make, duplicate):
    texts, labels = text_stream(3000, classes=20, words=5000)
    model = make(max_memory_mb=0.1)
    model.learn_many(texts[:650], labels[:650])
    twins = [duplicate(model), model.clone(include_attributes=True)]
    for each in (model, *twins):
        each.learn_many(texts[650:], labels[650:])
    assert state_of(twins[0]) == state_of(twins[1]) == state_of(model)


@each_text_model
def test_predicting_changes_nothing(make):
    model = make()
    model.learn_many(*text_stream(100))
    before = state_of(model)
    model.predict_many([f"unseen{i} word3" for i in range(1000)])
    model.predict_one("unseen word3")
    assert state_of(model) == before


@each_classifier
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_of_features_equal_dicts(make, frame):
    inputs, labels = feature_stream(200)
    dense = pd.DataFrame(inputs).fillna(0)
    by_frame, by_dict = make(), make()
    by_frame.learn_many(frame(dense.to_dict("list")), labels)
    by_dict.learn_many(inputs, labels)
    assert by_frame.n_features == by_dict.n_features
    for x in inputs[:20]:
        assert by_frame.predict_proba_one(x) == pytest.approx(by_dict.predict_proba_one(x), 1e-5)


@each_classifier
def test_a_model_taught_in_batches_answers_for_a_plain_dict(make):
    model = rst.Ngrams() | make()
    model.learn_many(["card refused", "parcel lost"], ["billing", "delivery"])
    plain = model[-1].predict_proba_one({"card": 1, "card refused": 1, "refused": 1})
    assert plain == model.predict_proba_many(["Card refused"])[0]


@each_text_model
def test_answers_come_in_kind(make):
    texts, labels = ["card declined", "parcel lost", None], ["billing", "delivery", "billing"]
    model = make()
    model.learn_many(pl.Series(texts), pa.array(labels))
    predicted, shares = model.predict_many(texts), model.predict_proba_many(texts)
    assert predicted[:2] == labels[:2]

    series = pd.Series(texts, index=[7, 3, 5])
    pd.testing.assert_series_equal(model.predict_many(series), pd.Series(predicted, series.index))
    assert model.predict_proba_many(series).to_dict("index") == dict(
        zip([7, 3, 5], shares, strict=True)
    )
    assert model.predict_many(pl.Series(texts)).to_list() == predicted
    assert model.predict_many(narwhals.from_native(series, series_only=True)).tolist() == predicted
    assert model.predict_proba_many(pl.Series(texts)).to_dicts() == shares
    for arrow in (pa.array(texts), pa.chunked_array([texts])):
        assert model.predict_many(arrow).to_pylist() == predicted
        assert model.predict_proba_many(arrow).to_pylist() == shares


@each_text_model
def test_on_picks_a_column_and_the_index_is_kept(make):
    frame = pd.DataFrame({"msg": ["card declined", "parcel lost"], "id": [1, 2]}, index=[7, 3])
    model = make(on="msg")
    model.learn_many(frame, pd.Series(["billing", "delivery"], index=[7, 3]))
    assert model.predict_many(frame).to_dict() == {7: "billing", 3: "delivery"}
    assert model.predict_many(frame.to_dict("records")) == ["billing", "delivery"]
    assert model.predict_one({"msg": "parcel lost", "id": 9}) == "delivery"
