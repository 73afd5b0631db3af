"""A parameter that is set takes effect at once, or raises."""

import pickle

import numpy as np
import pytest

import river_shorttext as rst
from river_shorttext.core.parameters import parameters_of
from tests.support import random_vectors, state_of, text_stream

TEXTS, LABELS = text_stream(300)
VECTORS = random_vectors()
GROUPS = rst.models.GroupWeights(np.arange(20).reshape(5, 4), np.ones((5, 3)))


def bayes():
    return rst.Ngrams() | rst.WeightedNB()


def ftrl():
    return rst.Ngrams() | rst.FTRLOneVsRest()


def extended():
    return rst.Word2vecExtender(VECTORS) | rst.FTRLOneVsRest()


@pytest.mark.parametrize("by_mutate", [False, True])
@pytest.mark.parametrize(
    ("make", "step", "name", "value"),
    [
        (bayes, "WeightedNB", "alpha", 100),
        (bayes, "WeightedNB", "complement", True),
        (bayes, "WeightedNB", "weights", {"word1": 9}),
        (bayes, "WeightedNB", "weights", GROUPS),
        (bayes, "Ngrams", "words", 1),
        (ftrl, "Ngrams", "chars", 4),
        (ftrl, "FTRLOneVsRest", "alpha", 0.01),
        (ftrl, "FTRLOneVsRest", "beta", 5),
        (ftrl, "FTRLOneVsRest", "l1", 1),
        (ftrl, "FTRLOneVsRest", "l2", 5),
        (ftrl, "FTRLOneVsRest", "loss", "squared_hinge"),
        (extended, "Word2vecExtender", "scale", 3),
        (extended, "Word2vecExtender", "threshold", 999),
    ],
)
def test_a_new_value_acts_as_it_does_after_reloading(make, step, name, value, by_mutate):
    model, unchanged = make(), make()
    for each in (model, unchanged):
        each.learn_many(TEXTS[:100], LABELS[:100])
    if by_mutate:
        model.mutate({step: {name: value}})
    else:
        setattr(model[step], name, value)
    assert getattr(model[step], name) == value
    reloaded = pickle.loads(pickle.dumps(model))
    for each in (model, unchanged, reloaded):
        each.learn_many(TEXTS[100:], LABELS[100:])
    answers = model.predict_proba_many(TEXTS)
    assert answers == reloaded.predict_proba_many(TEXTS) != unchanged.predict_proba_many(TEXTS)


@pytest.mark.parametrize(
    "make",
    [
        rst.ShortTextClassifier,
        rst.FTRLOneVsRest,
        rst.WeightedNB,
        rst.Word2vecExtender,
        rst.TimeFactor,
        lambda: rst.distributed.Sharded(rst.ShortTextClassifier()),
    ],
)
def test_every_other_parameter_refuses(make):
    before = parameters_of(model := make())
    for name in before.keys() - model._mutable_attributes:
        with pytest.raises(AttributeError, match=f"{name} cannot change.*clone"):
            setattr(model, name, 7)
        with pytest.raises(ValueError, match="not a mutable attribute"):
            model.mutate({name: 7})
    assert parameters_of(model) == before


def test_a_bad_value_changes_nothing():
    model = rst.WeightedNB(weights={"a": 2})
    model.learn_one({"a": 1}, "x")
    before = state_of(model), parameters_of(model)
    with pytest.raises(ValueError, match="alpha must be at least"):
        model.alpha = -1
    with pytest.raises(TypeError, match="item assignment"):
        model.weights["a"] = 3
    with pytest.raises(AttributeError):
        GROUPS.weights = np.ones((5, 4))
    assert (state_of(model), parameters_of(model)) == before


@pytest.mark.parametrize("early", [False, True])
def test_a_subclass_may_store_parameters_itself(early):
    class Smooth(rst.WeightedNB):
        def __init__(self, alpha=50, max_memory_mb=8):
            if early:
                self.alpha, self.max_memory_mb = alpha, max_memory_mb
            super().__init__(max_memory_mb=max_memory_mb)
            self.alpha, self.max_memory_mb = alpha, max_memory_mb

    models = rst.Ngrams() | Smooth().clone(), rst.Ngrams() | rst.WeightedNB(50)
    for model in models:
        model.learn_many(TEXTS, LABELS)
    assert models[0].predict_proba_many(TEXTS) == models[1].predict_proba_many(TEXTS)
