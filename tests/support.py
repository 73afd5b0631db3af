"""Streams, models and comparisons that several test files share."""

import hashlib
import random

import numpy as np
import pytest

import river_shorttext as rst
from river_shorttext.core.parameters import parameters_of

FEATURE_CLASSIFIERS = {
    "ftrl": rst.FTRLOneVsRest,
    "hinge": lambda **options: rst.FTRLOneVsRest(loss="squared_hinge", **options),
    "multinomial": rst.WeightedNB,
    "complement": lambda **options: rst.WeightedNB(complement=True, **options),
}
TEXT_MODELS = {
    name: lambda on=None, make=make, **options: rst.Ngrams(on=on) | make(**options)
    for name, make in FEATURE_CLASSIFIERS.items()
} | {"short_text": rst.ShortTextClassifier}

each_classifier = pytest.mark.parametrize(
    "make", FEATURE_CLASSIFIERS.values(), ids=FEATURE_CLASSIFIERS
)
each_text_model = pytest.mark.parametrize("make", TEXT_MODELS.values(), ids=TEXT_MODELS)


def text_stream(rows, classes=4, words=200, seed=0):
    """Texts in which about half the words give the label away. Classes arrive one by one."""
    rng = random.Random(seed)
    texts, labels = [], []
    for row in range(rows):
        label = rng.randrange(min(classes, 2 + 3 * classes * row // rows))
        own = [f"own{label}x{rng.randrange(words // 10)}" for _ in range(rng.randrange(4))]
        shared = [f"word{rng.randrange(words)}" for _ in range(rng.randrange(5))]
        texts.append(" ".join(rng.sample(own + shared, len(own + shared))))
        labels.append(f"class{label}")
    return texts, labels


def feature_stream(rows, classes=4, features=30, seed=0, signed=False):
    rng = random.Random(seed)
    inputs, labels = [], []
    for row in range(rows):
        label = rng.randrange(min(classes, 2 + 3 * classes * row // rows))
        names = rng.sample(range(features), rng.randrange(6))
        x = {f"f{name}": rng.uniform(-2 if signed else 0.1, 2) for name in names}
        inputs.append(x | {f"hint{label}": 1.0} if rng.random() < 0.7 else x)
        labels.append(label)
    return inputs, labels


def state_of(model):
    """Everything that a model has learnt, in a form that `==` compares exactly."""

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, rst.WordVectors):
            return plain(parameters_of(value))
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, np.ndarray):
            return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        return value

    parts = getattr(model, "steps", None) or getattr(model, "transformers", None)
    return [state_of(part) for part in parts.values()] if parts else plain(model.learnt_state())


def plane_of(model, name):
    """One statistic of a dense table's features, by row and class."""
    return last_step(model).learnt_state()["table"]["feature"][name]


def last_step(model):
    return model[-1] if hasattr(model, "steps") else model


def topic_texts(rows, seed=0, topics=20):
    """Texts with the word `head7` among words that only topic 7 uses, and so on."""
    rng = random.Random(seed)
    for _ in range(rows):
        topic = rng.randrange(topics)
        words = [f"t{topic}w{rng.randrange(8)}" for _ in range(4)]
        yield " ".join([*words[:2], f"head{topic}", *words[2:]])


def random_vectors(words=150, dim=12):
    """Vectors for most of the shared words of `text_stream`, and none of the telling ones."""
    matrix = np.random.default_rng(0).normal(size=(words, dim))
    return rst.WordVectors([f"word{index}" for index in range(words)], matrix)


def tagged_stream(rows, tags=5, seed=0):
    """Texts with up to three tags, each of which mostly shows in a word. Tags arrive one by one."""
    rng, texts, named = random.Random(seed), [], []
    for row in range(rows):
        known = range(min(tags, 3 + 3 * tags * row // rows))
        own = rng.sample(known, min(rng.choice([0, 1, 1, 2, 3]), len(known)))
        words = [f"t{tag}x{rng.randrange(3)}" for tag in own if rng.random() < 0.9]
        words += [f"word{rng.randrange(200)}" for _ in range(rng.randrange(2, 6))]
        texts.append(" ".join(rng.sample(words, len(words))))
        named.append([f"tag{tag}" for tag in own])
    return texts, named
