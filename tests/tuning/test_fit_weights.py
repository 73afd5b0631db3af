import math

import numpy as np
import pytest
from river import feature_extraction

import river_shorttext as rst
from river_shorttext import tuning
from river_shorttext.models import GroupWeights
from tests.support import feature_stream, state_of, text_stream


def test_group_weights_equal_the_same_weights_given_by_name():
    inputs, labels = feature_stream(900, features=300)
    counts = {}
    for x, y in zip(inputs, labels, strict=True):
        for name, value in x.items():
            counts.setdefault(name, np.zeros(4))[y] += value
    usual = sum(counts.values()) / sum(counts.values()).sum()
    weights, cuts, named = np.arange(20).reshape(5, 4) / 10, [0.05, 0.15, 0.3], {}
    for name, count in counts.items():
        own = (count + usual) / (count.sum() + 1)
        band = np.searchsorted([2, 4, 16, 64], count.sum(), "right")
        named[name] = weights[band, np.searchsorted(cuts, own @ np.log(own / usual))]
    models = [rst.WeightedNB(weights=each) for each in (GroupWeights(weights, [cuts] * 5), named)]
    for model in models:
        model.learn_many(inputs, labels)
    assert len(set(named.values())) > 10
    assert models[0].predict_proba_many(inputs[:50]) == models[1].predict_proba_many(inputs[:50])


@pytest.mark.parametrize("featuriser", [rst.Ngrams(), feature_extraction.BagOfWords()], ids=str)
@pytest.mark.parametrize("fitness", ["likelihood", "accuracy"])
def test_fitted_weights_do_better_on_unseen_rows_and_learning_goes_on(featuriser, fitness):
    rows = list(zip(*text_stream(3000, words=100), strict=True))
    rng = np.random.default_rng(0)
    rows = [
        (" ".join([x, *(f"noise{n}" for n in rng.integers(3000, size=25))]), y) for x, y in rows
    ]
    plain = featuriser | rst.WeightedNB()
    fitted = tuning.fit_weights(plain, iter(rows[:2000]), budget=300, fitness=fitness)
    assert not plain[-1].labels
    for row in rows[:2000]:
        plain.learn_one(*row)
    assert state_of(fitted[-1])["table"] == state_of(plain[-1])["table"]
    scores = [np.mean([m.predict_one(x) == y for x, y in rows[2000:]]) for m in (plain, fitted)]
    assert scores[1] > scores[0] + 0.02

    odds = []
    for model in (plain, fitted):
        model.learn_one("newcomer", "class1", w=20)
        with_word, without = (model.predict_proba_one(text) for text in ("newcomer", ""))
        odds.append(
            math.log(
                with_word["class1"] / with_word["class0"] * without["class0"] / without["class1"]
            )
        )
    assert odds[1] / odds[0] == pytest.approx(fitted[-1].weights.weights[3, 3])


def test_a_seed_fixes_the_weights():
    rows = list(zip(*feature_stream(300), strict=True))
    found = [
        tuning.fit_weights(rst.WeightedNB(), rows, seed, budget=50).weights for seed in (0, 0, 1)
    ]
    assert repr(found[0]) == repr(found[1]) != repr(found[2])


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (rst.FTRLOneVsRest(), [({}, 0)] * 9, "WeightedNB"),
        (rst.WeightedNB(), [({}, 0)] * 2, "too few"),
        (rst.WeightedNB(), [({}, n) for n in range(9)], "more rows"),
    ],
)
def test_misuse_is_explained(model, rows, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tuning.fit_weights(model, rows)
