"""The models whose speed is measured."""

import functools

import river_shorttext as rst
from benchmarks.streams import load


@functools.cache
def vectors():
    return rst.WordVectors.from_corpus(load("sentiment140_100k")[0][:20_000], epochs=1)


MODELS = {
    "ShortText": rst.ShortTextClassifier,
    "FTRL": lambda: rst.Ngrams() | rst.FTRLOneVsRest(),
    "Bayes": lambda: rst.Ngrams() | rst.WeightedNB(),
    "ICM-Word2vec": lambda: rst.icm_word2vec(vectors()),
    "ShortText with vectors": lambda: rst.ShortTextClassifier(vectors=vectors()),
}


def one_by_one(model, texts, labels):
    for text, label in zip(texts, labels, strict=True):
        model.predict_one(text)
        model.learn_one(text, label)


def trained(model, texts, labels):
    model.learn_many(texts, labels)
    return model
