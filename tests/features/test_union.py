"""Words beside other columns, and batches given as a dict of columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import compose

import river_shorttext as rst
from tests.support import each_classifier, each_text_model, random_vectors, state_of, text_stream

ROWS = [{"message": "five stars", "stars": 5}, {"message": "no stars stars", "stars": 1}]
COLUMNS = {name: np.array([row[name] for row in ROWS]) for name in ROWS[0]}


def features():
    return rst.Ngrams(on="message", words=1) + compose.Select("stars")


def test_a_word_and_a_column_of_one_name_are_both_kept():
    assert features().transform_one(ROWS[0]) == {"five": 1, "text:stars": 1, "stars": 5}


def test_the_column_also_survives_a_function_and_a_nested_union():
    union = rst.Ngrams(on="message") + rst.Ngrams(on="message", chars=4)
    union += rst.Ngrams(on="message", words=3) + (lambda x: {"five": 7})
    got = union.transform_one(ROWS[0])
    assert (got["five"], got["text:five"], got["stars"]) == (7, 1, 1)


@each_classifier
@pytest.mark.parametrize("X", [ROWS, COLUMNS, pd.DataFrame(ROWS, [7, 3]), pl.DataFrame(ROWS)])
def test_a_batch_of_words_and_columns_is_learnt_like_its_rows(make, X):
    one, many = features() | make(), features() | make()
    for row, label in zip(ROWS, "ab", strict=True):
        one.learn_one(row, label)
    many.learn_many(X, ["a", "b"])
    assert state_of(many[-1]) == state_of(one[-1])
    answers = many.predict_many(X)
    assert list(answers) == [one.predict_one(row) for row in ROWS]
    assert not isinstance(X, pd.DataFrame) or list(answers.index) == [7, 3]


def test_a_bad_column_is_refused_before_anything_is_learnt():
    model = features() | rst.WeightedNB()
    with pytest.raises(ValueError, match="row 1: feature 'stars' is None"):
        model.learn_many([ROWS[0], {"message": "", "stars": None}], ["a", "b"])
    with pytest.raises(ValueError, match="needs counts"):
        model.learn_many([ROWS[0], {"message": "", "stars": -1}], ["a", "b"])
    assert model[-1].labels == []


def with_vectors(on):
    return rst.Word2vecExtender(random_vectors(), on) + rst.Ngrams(on) | rst.FTRLOneVsRest()


def check_dict_of_arrays(make):
    texts, labels = text_stream(400)
    batch = {"text": np.array([None, *texts[1:]], object), "label": np.array(labels)}
    model, twin = make(on="text"), make(on=None)
    model.learn_many(batch, batch["label"])
    twin.learn_many(texts := ["", *texts[1:]], labels)
    assert model.predict_proba_many(batch) == twin.predict_proba_many(texts)
    with pytest.raises(TypeError, match=r"columns \['body'\] and on='text'"):
        model.predict_many({"body": batch["text"]})
    with pytest.raises(TypeError, match="call the _one method"):
        model.predict_many({"text": "a single row"})
    return model.predict_many(batch), twin.predict_many(texts)


@each_text_model
def test_on_finds_the_text_in_a_dict_of_arrays(make):
    got, expected = check_dict_of_arrays(make)
    assert got == expected


def test_a_union_with_vectors_takes_a_dict_of_arrays():
    got, expected = check_dict_of_arrays(with_vectors)
    assert got == expected


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="2 inputs but 1 values of 'b'"):
        rst.WeightedNB().learn_many({"a": [1, 2], "b": [1]}, ["x", "y"])


@each_classifier
@pytest.mark.parametrize("value", [pd.NA, np.ones(2)], ids=["NA", "array"])
def test_a_value_that_cannot_be_compared_gets_the_clear_error_every_time(make, value):
    model = make()
    model.learn_one({"a": 1.0}, "x")
    for _ in range(2):
        with pytest.raises(ValueError, match=r"feature 'a' is .* must be numbers"):
            model.learn_one({"a": value}, "x")
