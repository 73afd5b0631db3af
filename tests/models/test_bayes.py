import numpy as np
import pandas as pd
import pytest
from river import feature_extraction
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import ComplementNB, MultinomialNB

from river_shorttext import WeightedNB
from tests.support import feature_stream, state_of, text_stream


@pytest.mark.parametrize("oracle", [MultinomialNB, ComplementNB])
@pytest.mark.parametrize(("classes", "alpha"), [(2, 1.0), (19, 0.05), (150, 0.3)])
@pytest.mark.parametrize("weighted", [False, True])
def test_it_equals_scikit_learn(oracle, classes, alpha, weighted):
    """An exponent on a likelihood is a factor on its count at prediction time."""
    rng = np.random.default_rng(0)
    inputs, labels = feature_stream(500 + 10 * classes, classes)
    queries, _ = feature_stream(50, classes, features=40, seed=1)  # some features are unknown
    sample_weights = rng.uniform(0.1, 3, len(inputs))
    weights = {f"f{i}": rng.uniform(0, 2) for i in range(0, 40, 2)} if weighted else {}
    model = WeightedNB(alpha, weights, complement=oracle is ComplementNB)
    model.learn_many(inputs, labels, sample_weights)

    vectorizer = DictVectorizer()
    fitted = oracle(alpha=alpha).fit(vectorizer.fit_transform(inputs), labels, sample_weights)
    scaled = [{key: value * weights.get(key, 1) for key, value in x.items()} for x in queries]
    got = [[row[label] for label in fitted.classes_] for row in model.predict_proba_many(queries)]
    np.testing.assert_allclose(got, fitted.predict_proba(vectorizer.transform(scaled)), rtol=1e-10)


@pytest.mark.parametrize(("complement", "expected"), [(False, 0.75), (True, 0.5)])
def test_without_known_features_the_priors_answer(complement, expected):
    model = WeightedNB(complement=complement)
    model.learn_many([{}] * 4, ["a", "a", "a", "b"])
    assert model.predict_proba_one({"new": 2})["a"] == pytest.approx(expected)


def test_negative_counts_are_refused():
    model = WeightedNB()
    with pytest.raises(ValueError, match="'a' is int -1"):
        model.learn_one({"a": -1}, 0)
    with pytest.raises(ValueError, match="row 1: feature 'a'"):
        model.learn_many(pd.DataFrame({"a": [1, -1]}), [0, 1])
    assert state_of(model) == state_of(WeightedNB())


def test_it_reads_the_sparse_frames_of_rivers_bag_of_words():
    texts, labels = text_stream(200)
    many, one = (feature_extraction.BagOfWords() | WeightedNB() for _ in range(2))
    many.learn_many(pd.Series(texts), pd.Series(labels))
    for text, label in zip(texts, labels, strict=True):
        one.learn_one(text, label)
    assert many.predict_proba_one(texts[9]) == pytest.approx(one.predict_proba_one(texts[9]))


@pytest.mark.parametrize("options", [{"alpha": 0}, {"weights": [1]}, {"weights": {"a": -1}}])
def test_bad_parameters_are_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        WeightedNB(**options)
