import collections

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import linear_model, naive_bayes

from river_shorttext import Ngrams, tokenize
from river_shorttext.features.identity import ids_of
from tests.text.test_tokenizer import texts

settings = st.fixed_dictionaries(
    {"words": st.integers(1, 8), "chars": st.sampled_from([0, 3, 4, 8])}
)
repetitive = st.lists(st.sampled_from(["a", "ab", "abc", "abcabc", "*"]), max_size=400).map(
    " ".join
)


def reference(text, words, chars):
    tokens = [token.text for token in tokenize(text)]
    keys = [
        " ".join(tokens[start : start + size])
        for size in range(1, words + 1)
        for start in range(len(tokens) - size + 1)
    ]
    for token in tokens if chars else []:
        padded = f" {token} "
        if len(padded) > chars:
            pieces = (f"*{padded[i : i + chars]}*" for i in range(len(padded) - chars + 1))
            keys += [piece.replace("* ", "").replace(" *", "") for piece in pieces]
    return {key: min(count, 10) for key, count in collections.Counter(keys).items()}


@given(texts | repetitive, settings)
def test_counts_match_a_plain_reference(text, options):
    assert Ngrams(**options).transform_one(text) == reference(text, **options)


@given(st.lists(texts | repetitive, max_size=5), settings)
def test_a_batch_holds_the_ids_of_the_readable_keys(batch, options):
    ngrams = Ngrams(**options)
    rows = ngrams.transform_many(batch).rows(slice(None))
    for index, text in enumerate(batch):
        features, row = ngrams.transform_one(text), rows.between(index, index + 1)
        assert row.ids.tolist() == ids_of(features).tolist()
        assert row.values.tolist() == list(features.values())


@pytest.mark.parametrize("empty", ["", " ", None, np.nan, np.float32("nan"), pd.NA])
def test_empty_and_missing_texts_have_no_features(empty):
    assert Ngrams().transform_one(empty) == Ngrams(on="t").transform_one({"t": empty}) == {}
    assert len(Ngrams().transform_many([empty]).rows(slice(None)).ids) == 0


def test_changing_a_result_does_not_change_the_next():
    ngrams = Ngrams()
    ngrams.transform_one("hello").clear()
    assert ngrams.transform_one("hello") == {"hello": 1}


@pytest.mark.parametrize("make", [linear_model.LogisticRegression, naive_bayes.MultinomialNB])
def test_rivers_own_classifiers_work_behind_it(make):
    model = Ngrams() | make()
    for text, label in [("我要退款", True), ("包裹丢了", False)] * 20:
        model.learn_one(text, label)
    assert (model.predict_one("请退款"), model.predict_one("包裹呢")) == (True, False)


@pytest.mark.parametrize("options", [{"words": 0}, {"words": 1.5}, {"chars": 2}, {"chars": 9}])
def test_bad_parameters_are_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Ngrams(**options)
