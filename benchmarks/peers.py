"""Other libraries, set up for the same jobs."""

import functools
import re
import tempfile
from pathlib import Path

import fasttext
import gensim
import vowpalwabbit
from river import base, compose, feature_extraction, linear_model, multiclass, naive_bayes, optim

BIGRAMS, AFFIXES = "--ngram 2", "--ngram 2 --affix +4w,-3w"

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORDS = re.compile(rf"[^\W{_UNSPACED}]+|[^\s:|]").findall
_SCRATCH = tempfile.TemporaryDirectory()


def spaced(text):
    """A quick tokeniser that cuts Chinese, Japanese and Korean into characters, as ours does."""
    return " ".join(_WORDS(text.lower()))


def numbered(labels):
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels), 1)}
    return [numbers[label] for label in labels]


def scratch_file(name, lines):
    path = Path(_SCRATCH.name, name)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)


def river_bayes():
    return feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()


def river_one_vs_rest():
    return multiclass.OneVsRestClassifier(linear_model.LogisticRegression(optim.FTRLProximal()))


def river_ftrl():
    return feature_extraction.BagOfWords() | river_one_vs_rest()


def gensim_with_river(vectors):
    """The mean of some of our `WordVectors`, taken by gensim, into River's FTRL."""
    keyed = gensim.models.KeyedVectors(vectors.dim)
    keyed.add_vectors(vectors.words, vectors.matrix)

    @functools.lru_cache(1)
    def mean_vector(text):
        mean = keyed.get_mean_vector(text.split() or [""], post_normalize=True)
        return dict(enumerate(mean.tolist()))

    return compose.FuncTransformer(mean_vector) | river_one_vs_rest()


class VowpalWabbit(base.Classifier):
    """`--oaa` from Python. It must be told the labels in advance."""

    def __init__(self, labels, options=BIGRAMS):
        self.labels, self.options = list(dict.fromkeys(labels)), options
        self.numbers = {label: number for number, label in enumerate(self.labels, 1)}
        self.workspace = vowpalwabbit.Workspace(f"--oaa {len(self.labels)} {options} --quiet")
        self.spaced = functools.lru_cache(1)(spaced)

    def learn_one(self, x, y):
        self.workspace.learn(f"{self.numbers[y]} |w {self.spaced(x)}")

    def predict_one(self, x):
        return self.labels[self.workspace.predict(f"|w {self.spaced(x)}") - 1]


def vw_native(texts, labels, options):
    """What runs Vowpal Wabbit's own driver, parser thread included, on a file tokenised now."""
    lines = (f"{y} |w {spaced(x)}" for x, y in zip(texts, numbered(labels), strict=True))
    arguments = f"--oaa {len(set(labels))} {options} -d {scratch_file('vw', lines)} --quiet"
    return lambda: vowpalwabbit.Workspace(arguments).finish()


def vw_predictor(texts, labels, options):
    """What runs the driver on a model trained now, and writes its predictions."""
    model, out = scratch_file("model.vw", []), scratch_file("predictions", [])
    vw_native(texts, labels, f"{options} -f {model}")()
    arguments = f"-t -i {model} -d {Path(_SCRATCH.name, 'vw')} -p {out} --quiet"
    return lambda: vowpalwabbit.Workspace(arguments).finish()


def fasttext_trainer(texts, labels, thread=1, **options):
    """What trains fastText, on a file tokenised now."""
    lines = (f"__label__{y} {spaced(x)}" for x, y in zip(texts, labels, strict=True))
    path = scratch_file("fasttext", lines)
    return lambda: fasttext.train_supervised(path, thread=thread, verbose=0, **options)
