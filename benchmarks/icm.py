"""Hu, Hu and Li's experiment, with controls. Their online-BTM baseline and tweets are not included.

Training the base vectors takes minutes, so they are kept in the temporary folder.
"""

import collections
import functools
import itertools
import random
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import threadpoolctl
from sklearn import feature_extraction, linear_model, pipeline

import river_shorttext as rst
from benchmarks import peers, scenarios
from benchmarks.measuring import main, percent, race, seconds, table
from benchmarks.models import one_by_one
from benchmarks.streams import load, path_of
from river_shorttext import datasets, evaluate

CHUNK_SIZES = {
    "tagmynews": 100,
    "searchsnippets": 100,
    "recurring_tagmynews": 100,
    "recurring_searchsnippets": 100,
    "humaid": 1000,
}


@functools.cache
def corpus():
    with datasets.Table(path_of("external_corpus"), format="plain-tsv") as rows:
        return [text for batch in rows for text in rows.texts(batch)]


@functools.cache
def base():
    path = Path(tempfile.gettempdir(), "river_shorttext_benchmark_vectors.rst")
    if not path.exists():
        rst.save(rst.WordVectors.from_corpus(corpus()), path)
    return rst.load(path)


def icm(chunk_size=100, extend=True, **time_factor):
    changes = {"FTRLOneVsRest": {"drift": rst.TimeFactor(chunk_size, **time_factor)}}
    changes |= {} if extend else {"Word2vecExtender": {"max_words": 0}}
    return rst.icm_word2vec(base(), chunk_size).clone(changes)


def online(model):
    def chunk_accuracies(texts, labels, size):
        stream = zip(texts, labels, strict=True)
        return evaluate.prequential(stream, model(size), size).chunk_accuracy[1:]

    return chunk_accuracies


def windowed(fit):
    """Train anew on the last four chunks. `fit` returns a function that predicts."""

    def chunk_accuracies(texts, labels, size):
        scores = []
        for start in range(size, len(texts), size):
            window, chunk = slice(max(start - 4 * size, 0), start), slice(start, start + size)
            predicted = fit(texts[window], labels[window])(texts[chunk])
            scores.append(np.mean(np.array(predicted) == labels[chunk]))
        return scores

    return chunk_accuracies


def fit_fasttext(texts, labels):
    # With fewer than eleven threads, fastText leaves part of its matrix uninitialised.
    model = peers.fasttext_trainer(texts, labels, thread=12, epoch=50, lr=0.5)()
    return lambda new: [
        y.removeprefix("__label__") for (y,) in model.predict([*map(peers.spaced, new)])[0]
    ]


def fit_tfidf(texts, labels):
    steps = feature_extraction.text.TfidfVectorizer(), linear_model.LogisticRegression(C=100)
    return pipeline.make_pipeline(*steps).fit(texts, labels).predict


def fit_on_vectors(texts, labels):
    def embed(some):
        return rst.Word2vecExtender(base()).transform_many(pd.Series(some)).to_numpy()

    model = linear_model.LogisticRegression(C=30, max_iter=300).fit(embed(texts), labels)
    return lambda new: model.predict(embed(new))


METHODS = {
    "ICM-Word2vec": online(icm),
    "extender off": online(lambda size: icm(size, extend=False)),
    "time factor off": online(lambda size: icm(size, threshold=1)),
    "always three passes": online(lambda size: icm(size, threshold=-1)),
    "fastText, last 4 chunks": windowed(fit_fasttext),
    "Logistic regression on TF-IDF, last 4 chunks": windowed(fit_tfidf),
    "Logistic regression on the base vectors, last 4 chunks": windowed(fit_on_vectors),
    "Online Bayes on words": online(lambda _: rst.Ngrams(words=1) | rst.WeightedNB(0.3)),
    "ShortTextClassifier": online(lambda _: rst.ShortTextClassifier()),
}


def experiment():
    """Each cell: incremental accuracy ± the spread of per-chunk accuracy, then seconds."""
    curves = collections.defaultdict(dict)

    def cell(title, name):
        def run():
            curves[name][title] = METHODS[title](*load(name), CHUNK_SIZES[name])

        time, scores = seconds(run), curves[name][title]
        return f"{percent(np.mean(scores))} ± {percent(np.std(scores))}, {time:.1f} s"

    for model in (icm(), rst.Ngrams() | rst.WeightedNB(), rst.ShortTextClassifier()):
        evaluate.prequential(datasets.SupportMessages(999), model)  # compiles
    rows = ([title, *(cell(title, name) for name in CHUNK_SIZES)] for title in METHODS)
    with threadpoolctl.threadpool_limits(1):  # threads only slow down fits this small
        table("The paper's experiment", ["Method", *CHUNK_SIZES], rows)
    plot(curves)


def plot(curves):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(14, 6), layout="constrained")
    for (above, below), (name, methods) in zip(
        figure.subplots(2, len(curves)).T, curves.items(), strict=True
    ):
        for title, scores in methods.items():
            above.plot(scores, linewidth=0.5)
            below.plot(np.cumsum(scores) / np.arange(1, len(scores) + 1), label=title)
        above.set(title=name, ylabel="Chunk accuracy")
        below.set(xlabel="Chunk", ylabel="Incremental accuracy")
    figure.legend(*below.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path := Path(tempfile.gettempdir(), "icm.png"))
    print(f"\nThe curves are in {path}.")


def mechanisms():
    """Row by row, so that figures compare with those of the suite."""
    variants = {
        "ICM-Word2vec": icm,
        "extender off": lambda: icm(extend=False),
        "time factor off": lambda: icm(threshold=1),
        "time factor with decay 0.1": lambda: icm(decay=0.1),
    }
    names = "searchsnippets", "crisislex26", "stackoverflow", "tagmynews"
    rows = (
        [
            title,
            *(percent(scenarios.accuracy(make(), *load(name)), 2) for name in names),
            percent(scenarios.FIXED["relabel"][1](make(), *load("relabel")), 2),
        ]
        for title, make in variants.items()
    )
    table("Extension and the time factor", ["Model", *names, "relabel"], rows)


def bases():
    """The time factor's gain on relabel, with other base vectors than the whole corpus gives."""

    def row(title, vectors):
        def score(**options):
            changes = {"FTRLOneVsRest": {"drift": rst.TimeFactor(**options)}}
            stream = itertools.islice(zip(*load("relabel"), strict=True), 14_000)
            chunks = evaluate.prequential(stream, rst.icm_word2vec(vectors).clone(changes))
            return np.array(chunks.chunk_accuracy[119:])

        off, paper = score(threshold=1), score()
        others = paper, score(threshold=-1), score(decay=0.1)
        gains = (f"{100 * (each - off)[1:].mean():+.1f}" for each in others)
        return [title, percent(off[1:].mean()), np.sum(np.diff(paper)[:-1] < -0.1001), *gains]

    samples = (random.Random(seed).sample(corpus(), 30_000) for seed in range(4))
    smaller = (("30,000 texts", rst.WordVectors.from_corpus(texts)) for texts in samples)
    rows = itertools.starmap(row, itertools.chain([("All texts", base())], smaller))
    header = ["Base", "Off", "Replays", "The paper's", "`threshold=-1`", "`decay=0.1`"]
    table("The time factor on relabel", header, rows)


def speed():
    texts, labels = load("tagmynews")
    obvious = peers.gensim_with_river(base())

    def ours():
        return rst.Word2vecExtender(base()) | rst.FTRLOneVsRest()

    contenders = {
        "peer": lambda: one_by_one(obvious, texts[:1000], labels[:1000]),
        "many": lambda: ours().learn_many(texts, labels),
        "one": lambda: one_by_one(ours(), texts, labels),
    }
    times = race(contenders, 3)
    peer = times.pop("peer") / 1000 * len(texts)
    rows = [
        [name, f"{len(texts) / time:,.0f}", f"{peer / time:.0f}×"] for name, time in times.items()
    ]
    table("Against gensim with River, on tagmynews", ["Call", "Texts a second", "Ratio"], rows)


if __name__ == "__main__":
    main(experiment, mechanisms, bases, speed)
