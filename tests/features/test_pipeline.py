"""The short cut that `|` takes changes nothing: River's own pipeline is the oracle."""

import contextlib
import pickle

import pandas as pd
import pytest
from river import compose, preprocessing

import river_shorttext as rst
from tests.support import random_vectors, state_of, text_stream

VECTORS = random_vectors()
STEPS = {
    "bayes": lambda: (rst.Ngrams(chars=4), rst.WeightedNB()),
    "replays": lambda: (rst.Ngrams(), rst.FTRLOneVsRest(drift=rst.TimeFactor(20, threshold=-1))),
    "vectors": lambda: (
        rst.Word2vecExtender(VECTORS, threshold=5, chunk_size=20),
        rst.FTRLOneVsRest(),
    ),
}
each_pair = pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)


def play(model):
    texts, labels = text_stream(300)
    answers = []
    for row, (text, label) in enumerate(zip(texts[:200], labels[:200], strict=True)):
        answers.append((model.predict_one(text), model.predict_proba_one(text)))
        model.learn_one(text, label, **[{}, {"w": 2}, {"w": 0}, {"unheard_of": 1}][row % 4])
    model.learn_many(pd.Series(texts[200:]), labels[200:], w=[1, 0] * 50)
    frame = model.predict_proba_many(pd.Series(texts[:9], range(9, 0, -1)))
    return answers, model.predict_many(texts), frame.to_dict(), state_of(model)


@each_pair
@pytest.mark.parametrize("mode", [contextlib.nullcontext, compose.learn_during_predict])
def test_results_equal_those_of_rivers_pipeline(steps, mode):
    transformer, classifier = steps()
    with mode():
        assert play(transformer | classifier) == play(compose.Pipeline(*steps()))


@each_pair
def test_copies_keep_the_short_cut_to_their_own_steps(steps, tmp_path):
    transformer, classifier = steps()
    rst.save(model := transformer | classifier, tmp_path / "model.rst")
    for twin in (
        model.clone(),
        pickle.loads(pickle.dumps(model)),
        rst.load(tmp_path / "model.rst"),
    ):
        assert twin._pair[:2] == (twin[0], twin[1])
        twin.learn_one("word1", "a")
        assert (twin[1].labels, classifier.labels) == (["a"], [])


def test_a_step_put_in_front_is_not_skipped():
    model = (lambda x: x["subject"]) | (rst.Ngrams() | rst.WeightedNB())
    model.learn_one({"subject": "card declined"}, "billing")
    assert model[-1].n_features == 3


def test_a_step_in_between_is_not_skipped():
    model = rst.Ngrams(words=1) | preprocessing.FeatureHasher(1) | rst.FTRLOneVsRest()
    model.learn_one("card declined twice", "billing")
    assert model[-1].n_features == 1


def test_a_subclass_keeps_its_own_methods():
    class Constant(rst.Ngrams):
        def transform_one(self, x):
            return {"always": 1}

    model = Constant() | rst.WeightedNB()
    model.learn_one("card declined", "billing")
    assert model[-1].n_features == 1


def test_bayes_still_refuses_word_vectors():
    with pytest.raises(ValueError, match="values must be numbers from 0"):
        (rst.Word2vecExtender(VECTORS) | rst.WeightedNB()).learn_one("word1", "a")
