"""Every public path, timed beside the peers. Compilation is left out, except under `start_up`."""

import functools
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import river.evaluate
from river import metrics
from sklearn import feature_extraction, linear_model

import river_shorttext as rst
from benchmarks import commands, peers
from benchmarks.measuring import geometric_mean, main, one_core, race, table
from benchmarks.streams import SUITE, load
from river_shorttext import evaluate

THREE = "tagmynews", "humaid", "banking77"
AFFIXES = "--ngram 2 --affix +4w,-3w"


@functools.cache
def vectors():
    return rst.WordVectors.from_corpus(load("sentiment140_100k")[0][:20_000], epochs=1)


MODELS = {
    "ShortTextClassifier": rst.ShortTextClassifier,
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


def ratio_table(title, header, ratios):
    """`ratios(stream)` gives one row. Geometric means follow."""
    rows = {name: ratios(*load(name)) for name in SUITE}
    for heading, names in {"Suite": SUITE, ", ".join(THREE): THREE}.items():
        rows[f"**{heading}**"] = map(
            geometric_mean, zip(*(rows[name] for name in names), strict=True)
        )
    table(title, ["Stream", *header], ([n, *(f"{r:.1f}×" for r in row)] for n, row in rows.items()))


def batches():
    """VW's driver parses in a second thread, and ours featurises in one. fastText has only one."""

    def ratios(texts, labels):
        blend = trained(rst.ShortTextClassifier(), texts, labels)
        fasttext = peers.fasttext_trainer(texts, labels, wordNgrams=2)()
        lines = list(map(peers.spaced, texts))
        times = race(
            {
                "vw": peers.vw_native(texts, labels, "--ngram 2"),
                "ftrl": lambda: MODELS["FTRL"]().learn_many(texts, labels),
                "affixes": peers.vw_native(texts, labels, AFFIXES),
                "blend": lambda: rst.ShortTextClassifier().learn_many(texts, labels),
                "fasttext": lambda: fasttext.predict(lines),
                "predict": lambda: blend.predict_many(texts),
                "one core": one_core()(lambda: blend.predict_many(texts)),
            }
        )
        pairs = (
            ("vw", "ftrl"),
            ("affixes", "blend"),
            ("fasttext", "predict"),
            ("fasttext", "one core"),
        )
        return [times[peer] / times[ours] for peer, ours in pairs]

    header = ["FTRL learns, to VW", "ShortText learns, to VW", "ShortText predicts, to fastText"]
    ratio_table("Batches", [*header, "The same on one core"], ratios)


def single_texts():
    def ratios(texts, labels):
        rows, few = (texts[:10_000], labels[:10_000]), (texts[:1000], labels[:1000])
        times = race(
            {
                "river": lambda: one_by_one(peers.river_ftrl(), *few),
                "vw": lambda: one_by_one(peers.VowpalWabbit(labels), *rows),
                "ftrl": lambda: one_by_one(MODELS["FTRL"](), *rows),
                "blend": lambda: one_by_one(rst.ShortTextClassifier(), *rows),
            },
            repeats=3,
        )
        return [
            10 * times["river"] / times["ftrl"],
            *(times["vw"] / times[n] for n in ("ftrl", "blend")),
        ]

    header = ["FTRL, to River's", "FTRL, to VW", "ShortText, to VW"]
    ratio_table("Predict, then learn, one text at a time", header, ratios)


def workloads():
    reviews, verdicts = load("reviews_mix5")
    return {
        "English, 2 classes": load("sentiment140_100k"),
        "Korean, 2": tuple(column[:100_000] for column in load("nsmc_ko")),
        "English, 77": load("banking77"),
        "English, 251": tuple(column[::5] for column in load("reddit_titles", "subreddit")),
        "Long and mixed, 2": (
            [" ".join(reviews[i : i + 8]) for i in range(0, 20_000, 8)],
            verdicts[::8],
        ),
    }


def our_paths(make, texts, labels):
    """For each path, how many rows it handles and what runs it."""
    few, model = min(len(texts), 3000), trained(make(), texts, labels)
    rows = list(zip(texts, labels, strict=True))

    def in_batches(size, container=list):
        stop = min(len(texts), 300 * size)
        parts = [
            (container(texts[i : i + size]), container(labels[i : i + size]))
            for i in range(0, stop, size)
        ]
        yield "learn_many", (stop, lambda: [*itertools.starmap(make().learn_many, parts)])
        yield "predict_many", (stop, lambda: [model.predict_many(X) for X, _ in parts])

    yield "predict_one, learn_one", (few, lambda: one_by_one(make(), texts[:few], labels[:few]))
    yield "predict_proba_one", (few, lambda: list(map(model.predict_proba_one, texts[:few])))
    yield (
        "progressive_val_score",
        (few, lambda: river.evaluate.progressive_val_score(rows[:few], make(), metrics.Accuracy())),
    )
    yield "prequential", (len(rows), lambda: evaluate.prequential(rows, make()))
    for size in (10, 1000, 100_000):
        yield from ((f"{name}, lists of {size:,}", path) for name, path in in_batches(size))
    for container, size in itertools.product((pd.Series, pl.Series), (10, 100_000)):
        library = container.__module__.partition(".")[0]
        yield from (
            (f"{name}, {library} of {size:,}", path) for name, path in in_batches(size, container)
        )
    if hasattr(model, "explain_one"):
        yield "explain_one", (100, lambda: list(map(model.explain_one, texts[:100])))


def peer_paths(texts, labels):
    few, some = (texts[:500], labels[:500]), (texts[:3000], labels[:3000])
    hashing, classes = (
        feature_extraction.text.HashingVectorizer(ngram_range=(1, 2), n_features=2**18),
        np.unique(labels),
    )
    fasttext, lines = (
        peers.fasttext_trainer(texts, labels, wordNgrams=2)(),
        list(map(peers.spaced, texts)),
    )

    def scikit_learn(size, stop):
        model = linear_model.SGDClassifier()
        for i in range(0, stop, size):
            model.partial_fit(hashing.transform(texts[i : i + size]), labels[i : i + size], classes)

    yield (
        "River's Bayes: predict_one, learn_one",
        (500, lambda: one_by_one(peers.river_bayes(), *few)),
    )
    yield (
        "River's FTRL: predict_one, learn_one",
        (500, lambda: one_by_one(peers.river_ftrl(), *few)),
    )
    yield (
        "VW from Python: predict, learn",
        (len(some[0]), lambda: one_by_one(peers.VowpalWabbit(labels), *some)),
    )
    yield "VW's driver: learn", (len(texts), peers.vw_native(texts, labels, "--ngram 2"))
    yield (
        "fastText: one epoch",
        (len(texts), peers.fasttext_trainer(texts, labels, wordNgrams=2, epoch=1)),
    )
    yield (
        "fastText: predict one, tokenising",
        (500, lambda: [fasttext.predict([peers.spaced(x)]) for x in few[0]]),
    )
    yield "fastText: predict many", (len(texts), lambda: fasttext.predict(lines))
    yield "scikit-learn: partial_fit on 1,000", (2000, lambda: scikit_learn(1000, 2000))


def paths():
    loads = workloads()
    contenders = {name: functools.partial(our_paths, make) for name, make in MODELS.items()}
    for title, listing in (contenders | {"Peers": peer_paths}).items():
        lines = {}
        for stream in loads.values():
            for name, (rows, run) in listing(*stream):
                lines.setdefault(name, [name]).append(
                    f"{1e6 * race({name: run}, 2)[name] / rows:.1f}"
                )
        table(f"{title}, in microseconds a text", ["Path", *loads], lines.values())


def scaling():
    texts, labels = load("nsmc_ko")

    def row(name):
        make, parts = MODELS[name], {n: (texts[::n], labels[::n]) for n in (10, 1)}
        times = race({n: lambda n=n: make().learn_many(*parts[n]) for n in parts}, 3)
        model, path = trained(make(), texts, labels), peers.scratch_file("model", [])
        saving = race({"save": lambda: rst.save(model, path), "load": lambda: rst.load(path)}, 3)
        megabytes = Path(path).stat().st_size / 1e6
        return [
            name,
            f"{times[1] / times[10]:.1f}×",
            f"{megabytes:.0f}",
            *(f"{t:.2f}" for t in saving.values()),
        ]

    header = ["Model", "Time for 10× the rows", "File, MB", "save, s", "load, s"]
    table("All of nsmc_ko", header, map(row, MODELS))


if __name__ == "__main__":
    for make in MODELS.values():
        one_by_one(trained(make(), *(column[:300] for column in load("tagmynews"))), ["a"], ["b"])
    main(batches, single_texts, paths, scaling, commands.files, commands.start_up)
