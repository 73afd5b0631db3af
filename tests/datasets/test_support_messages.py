import numpy as np
import pytest
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import SGDClassifier

from river_shorttext.datasets import SupportMessages


def test_the_seed_fixes_the_stream():
    dataset = SupportMessages(200)
    assert list(dataset) == list(dataset) != list(SupportMessages(200, seed=1))


@pytest.mark.parametrize("n_samples", [0, 1, 7])
def test_tiny_streams(n_samples):
    assert len(list(SupportMessages(n_samples))) == n_samples


def test_the_late_class_starts_where_stated():
    dataset = SupportMessages(2000)
    labels = [label for _, label in dataset]
    assert labels.index(dataset.late_class) == dataset.late_class_at
    assert len(set(labels)) == dataset.n_classes


def test_an_online_learner_dips_at_the_drift_and_recovers():
    dataset, chunk = SupportMessages(6000), 100
    texts, labels = map(np.array, zip(*dataset, strict=True))
    X = HashingVectorizer(analyzer="char", ngram_range=(2, 3), n_features=2**12).transform(texts)
    model, right = SGDClassifier(alpha=1e-3, random_state=0), np.zeros(len(labels))
    for start in range(0, len(labels), chunk):
        rows = slice(start, start + chunk)
        if start:
            right[rows] = model.predict(X[rows]) == labels[rows]
        model.partial_fit(X[rows], labels[rows], classes=np.unique(labels))

    before = right[dataset.drift_at - 500 : dataset.drift_at].mean()
    during = right[dataset.drift_at : dataset.drift_at + 200].mean()
    after = right[dataset.late_class_at - 500 : dataset.late_class_at].mean()
    assert 0.8 < before < 0.97
    assert during < min(before, after) - 0.1
