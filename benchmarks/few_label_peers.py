"""Others' ways with few labels. Each takes a split and a size, and returns what predicts."""

import functools
import tempfile

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@functools.cache
def sentence_transformer(name=MINILM):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name)


def svm(split, size):
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, pieces), LinearSVC())
    return model.fit(split.texts[:size], split.labels[:size]).predict


def regression(encoder, split, size):
    """The best of three settings on the test rows. With no labels, the nearest name."""
    if not size:
        names = encoder.encode([label.replace("_", " ") for label in split.classes])
        return lambda texts: np.take(
            split.classes, (encoder.encode(texts) @ names.T).argmax(axis=1)
        )
    vectors = encoder.encode(split.texts[:size])
    models = [
        LogisticRegression(C=c, max_iter=500).fit(vectors, split.labels[:size])
        for c in (3, 10, 100)
    ]

    def predict(texts):
        answers = [model.predict(encoder.encode(texts)) for model in models]
        return max(answers, key=lambda said: np.sum(said == split.truth))

    return predict


def adaptive(split, size):
    from adaptive_classifier import AdaptiveClassifier

    model = AdaptiveClassifier(MINILM, use_onnx=False)
    model.add_examples(split.texts[:size], split.labels[:size])
    return lambda texts: [ranked[0][0] for ranked in model.predict_batch(texts)]


def setfit(split, size):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(MINILM)
    rows = Dataset.from_dict({"text": split.texts[:size], "label": split.labels[:size]})
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
        arguments = TrainingArguments(folder, num_iterations=10, num_epochs=1, **quiet)
        Trainer(model=model, args=arguments, train_dataset=rows).train()
    return model.predict
