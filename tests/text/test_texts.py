"""Texts reach the kernels alike from lists and from Arrow's buffers."""

import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import river_shorttext as rst
from river_shorttext.text.inputs import MAX_LENGTH, texts_of
from river_shorttext.text.texts import ArrowTexts, codes_of
from tests.support import state_of, text_stream

COLUMNS = {
    "arrow": lambda texts: pa.array(texts, pa.string()),
    "a slice": lambda texts: pa.array(["é", *texts, "z"], pa.large_string())[1:-1],
    "chunks": lambda texts: pa.chunked_array([texts[:7], texts[7:]], pa.string()),
    "views": lambda texts: pa.array(texts, pa.string_view()),
    "pandas": lambda texts: pd.Series(texts, np.arange(len(texts))[::-1], "string[pyarrow]"),
    "polars": lambda texts: pl.Series(texts, dtype=pl.String),
}


def decoded(texts, chosen):
    codes, bounds = codes_of([texts], chosen)
    return ["".join(map(chr, own)) for own in np.split(codes, bounds[1:])[:-1]]


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
@given(st.lists(st.none() | st.text(), min_size=1, max_size=5))
def test_a_column_gives_its_code_points(column, some):
    expected = [text or "" for text in some] * 300
    texts = texts_of(column(some * 300), None)
    assert isinstance(texts, ArrowTexts)
    assert decoded(texts, slice(3, 20)) == expected[3:20]
    assert decoded(texts, np.arange(20)[::-2]) == expected[19::-2]
    assert list(texts) == expected


@given(st.lists(st.text(st.characters()), max_size=5))
def test_a_list_gives_its_code_points_even_lone_surrogates(texts):
    assert decoded(texts_of([*texts, "\ud800"], None), slice(None)) == [*texts, "\ud800"]


@given(st.binary(max_size=12))
def test_bytes_that_are_not_utf8_give_real_code_points(data):
    column = pa.array([data] * 300, pa.large_binary()).view(pa.large_string())
    codes, bounds = codes_of([texts_of(column, None)], slice(0, 2))
    assert (codes[: bounds[-1]] <= 0x10FFFF).all()
    assert bounds[-1] <= 2 * len(data)


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_a_long_column_is_learnt_and_answered_as_a_list_is(column):
    texts, labels = text_stream(400)
    texts = [f"{text} Ǆ e\u0301 退{at % 9}" for at, text in enumerate(texts)]
    listed, columnar = rst.ShortTextClassifier(), rst.ShortTextClassifier()
    assert set(map(str, columnar.predict_many(column(texts)))) <= {"None", "nan"}
    listed.learn_many(texts, labels)
    columnar.learn_many(column(texts), column(labels))
    assert state_of(columnar) == state_of(listed)
    answers = columnar.predict_many(X := column(texts))
    assert list(map(str, answers)) == listed.predict_many(texts)
    assert not isinstance(X, pd.Series) or answers.index.equals(X.index)


def test_the_limit_is_on_characters_and_bad_rows_are_named():
    model, filler = rst.ShortTextClassifier(), ["a"] * 300
    assert len(model.predict_many(pa.array([*filler, "é" * MAX_LENGTH]))) == 301
    with pytest.raises(ValueError, match=r"row 300: .* limit"):
        model.predict_many(pa.array([*filler, "e" * (MAX_LENGTH + 1)]))
    with pytest.raises(ValueError, match="row 300: the label is missing"):
        model.learn_many([*filler, "b"], pa.array([*filler, None]))


def test_an_interrupt_inside_a_labels_hash_is_not_swallowed():
    armed = False

    class Label(enum.Enum):
        A = 1

        def __hash__(self):
            if armed:
                raise KeyboardInterrupt
            return 1

    (model := rst.ShortTextClassifier()).learn_many(["a"], [Label.A])
    armed = True
    with pytest.raises(KeyboardInterrupt):
        model.learn_many(["b"], [Label.A])


def test_a_list_that_changes_while_it_is_read_is_an_error():
    texts = texts_of(listed := ["a", "b"], None)
    listed[1] = "much longer"
    with pytest.raises(RuntimeError, match="changed"):
        codes_of([texts], slice(None))
