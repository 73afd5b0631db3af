"""Every method of every model, beside the fastest peer at its job. Part of `benchmarks.speed`."""

import collections
import functools
import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import river.evaluate
from river import metrics
from sklearn import feature_extraction, linear_model

from benchmarks import peers
from benchmarks.measuring import geometric_mean, laps, table
from benchmarks.models import MODELS, one_by_one, trained, vectors
from benchmarks.streams import load
from river_shorttext import evaluate

FEW = 2000  # rows, for calls that take a text or ten
SIZES = {10: FEW, 1000: 20_000, 100_000: 100_000}  # rows in a batch, and in all
CONTAINERS = {"list": list, "pandas": pd.Series, "polars": pl.Series}
FASTTEXT = {"wordNgrams": 2, "bucket": 200_000}  # a small table, so that starting takes little time


class Path(NamedTuple):
    """A way to do a job, which `run` does for so many rows. A job may end in ", CONTAINER"."""

    job: str
    name: str
    rows: int
    run: object


def workloads():
    reviews, verdicts = load("reviews_mix5")
    joined = [" ".join(reviews[i : i + 8]) for i in range(0, len(reviews) - 8, 2)]
    return {
        "English, 2 classes": load("sentiment140_100k"),
        "Korean, 2": [column[:100_000] for column in load("nsmc_ko")],
        "English, 77": load("banking77"),
        "English, 251": [column[::5] for column in load("reddit_titles", "subreddit")],
        "Long and mixed, 2": (joined, verdicts[: 2 * len(joined) : 2]),
    }


def exhaust(results):
    collections.deque(results, maxlen=0)


def batches(size, *columns, container=list):
    """How many rows are used, and each column cut into batches."""
    starts = range(0, rows := min(len(columns[0]), SIZES[size]), size)
    return rows, *([container(column[i : i + size]) for i in starts] for column in columns)


def our_paths(make, texts, labels):
    model, few = trained(make(), texts, labels), texts[:FEW]
    rows = list(zip(texts, labels, strict=True))

    def progressive_val_score():
        river.evaluate.progressive_val_score(rows[:FEW], make(), metrics.Accuracy())

    yield Path("each", "predict_one, learn_one", FEW, lambda: one_by_one(make(), few, labels[:FEW]))
    yield Path("each", "progressive_val_score", FEW, progressive_val_score)
    yield Path("predict 1", "predict_one", FEW, lambda: exhaust(map(model.predict_one, few)))
    yield Path(
        "shares", "predict_proba_one", FEW, lambda: exhaust(map(model.predict_proba_one, few))
    )
    yield Path("validate", "prequential", len(rows), lambda: evaluate.prequential(rows, make()))
    for size, kind in itertools.product(SIZES, CONTAINERS):
        used, X, y = batches(size, texts, labels, container=CONTAINERS[kind])
        for verb, run in {
            "learn": lambda X=X, y=y: exhaust(map(make().learn_many, X, y)),
            "predict": lambda X=X: exhaust(map(model.predict_many, X)),
        }.items():
            yield Path(f"{verb} {size}, {kind}", f"{verb}_many, {kind} of {size:,}", used, run)
    if hasattr(model, "explain_one"):
        yield Path("explain", "explain_one", 50, lambda: exhaust(map(model.explain_one, few[:50])))


def vowpal_wabbit_paths(options, texts, labels):
    """Its driver reads a tokenised file. From Python, tokenising is timed too."""
    make = functools.partial(peers.VowpalWabbit, labels, options)
    few, model = (texts[:FEW], labels[:FEW]), make()
    exhaust(map(model.learn_one, *few))
    yield Path("each", "VW", FEW, lambda: one_by_one(make(), *few))
    for size in (1, 10, 1000):
        yield Path(f"learn {size}", "VW", FEW, lambda: exhaust(map(make().learn_one, *few)))
        yield Path(f"predict {size}", "VW", FEW, lambda: exhaust(map(model.predict_one, few[0])))
    for job in ("validate", "learn 100000"):
        yield Path(job, "VW's driver", len(texts), peers.vw_native(texts, labels, options))
    yield Path(
        "predict 100000", "VW's driver", len(texts), peers.vw_predictor(texts, labels, options)
    )


def fasttext_paths(texts, labels):
    """Batches come tokenised and are answered in kind. For single texts, tokenising is timed."""
    train = peers.fasttext_trainer(texts, labels, epoch=3, **FASTTEXT)
    model = train()
    yield Path("learn 100000", "fastText, an epoch", 3 * len(texts), train)
    for job, k in {"predict 1": 1, "shares": -1}.items():
        yield Path(
            job,
            "fastText",
            FEW,
            lambda k=k: exhaust(model.predict([peers.spaced(x)], k) for x in texts[:FEW]),
        )
    lines = list(map(peers.spaced, texts))
    answers = {
        "list": model.predict,
        "pandas": lambda X: pd.Series([top for (top,) in model.predict(X.tolist())[0]], X.index),
        "polars": lambda X: pl.Series([top for (top,) in model.predict(X.to_list())[0]]),
    }
    for size, (kind, answer) in itertools.product(SIZES, answers.items()):
        used, X = batches(size, lines, container=CONTAINERS[kind])
        run = functools.partial(map, answer, X)
        yield Path(f"predict {size}, {kind}", "fastText", used, lambda run=run: exhaust(run()))


def scikit_learn_paths(texts, labels):
    hashing = feature_extraction.text.HashingVectorizer(ngram_range=(1, 2), n_features=2**16)
    model, classes = linear_model.SGDClassifier(), np.unique(labels)
    X, y = texts[:1000], labels[:1000]
    yield Path(
        "learn 1000",
        "scikit-learn",
        1000,
        lambda: model.partial_fit(hashing.transform(X), y, classes),
    )
    yield Path("predict 1000", "scikit-learn", 1000, lambda: model.predict(hashing.transform(X)))


def river_paths(models, texts, labels):
    few = texts[:200], labels[:200]
    for make in models:
        model = make()
        yield Path("each", "River", 200, lambda model=model: one_by_one(model, *few))
        yield Path(
            "shares",
            "River",
            200,
            lambda model=model: exhaust(map(model.predict_proba_one, few[0])),
        )


def microseconds(paths):
    """For each group of paths, the time a row of each job and name, in each of five runs.

    Those that do the same job take their turns one after another.
    """
    every = [(group, path) for group, own in paths.items() for path in own]
    every.sort(key=lambda each: each[1].job.partition(",")[0])
    times = collections.defaultdict(dict)
    for at, runs in laps(dict(enumerate(path.run for _, path in every))).items():
        group, (job, name, rows, _) = every[at]
        known = times[group].get((job, name), np.inf)
        times[group][job, name] = np.minimum(1e6 * runs / rows, known)
    return times


def compared(ours, rivals):
    """For each of our paths: its median time, and its median lead over the fastest named peer."""

    def row(job, runs):
        same = [
            (np.median(theirs / runs), name)
            for rival in rivals
            for (done, name), theirs in rival.items()
            if done in (job, job.partition(",")[0])
        ]
        return np.median(runs), *min(same, default=(None, ""))

    return {name: row(job, runs) for (job, name), runs in ours.items()}


def measured(stream):
    gensim = functools.partial(peers.gensim_with_river, vectors())
    paths = {
        "fastText": fasttext_paths(*stream),
        "scikit-learn": scikit_learn_paths(*stream),
        "River": river_paths([peers.river_bayes, peers.river_ftrl], *stream),
        "gensim": river_paths([gensim], *stream),
        "bigrams": vowpal_wabbit_paths(peers.BIGRAMS, *stream),
        "affixes": vowpal_wabbit_paths(peers.AFFIXES, *stream),
    }
    times = microseconds(paths | {name: our_paths(make, *stream) for name, make in MODELS.items()})
    vw = {"ShortText": "affixes", "FTRL": "bigrams", "Bayes": "bigrams"}

    def rivals(model):
        others = ["scikit-learn", "River", vw[model]] if model in vw else ["gensim"]
        return [times[name] for name in ("fastText", *others)]

    return {
        (model, name): result
        for model in MODELS
        for name, result in compared(times[model], rivals(model)).items()
    }


def paths():
    results = {title: measured(stream) for title, stream in workloads().items()}
    lines, ratios = collections.defaultdict(list), collections.defaultdict(dict)
    for model, name in next(iter(results.values())):
        cells = {title: result[model, name] for title, result in results.items()}
        spelt = (
            f"{ours:.1f}" + (f" ({lead:.1f}×)" if lead else "") for ours, lead, _ in cells.values()
        )
        lines[model].append([name, *spelt, "; ".join(sorted({who for *_, who in cells.values()}))])
        ratios[model] |= {(name, title): lead for title, (_, lead, _) in cells.items() if lead}
    for model, rows in lines.items():
        table(f"{model}: microseconds a text, and lead", ["Path", *results, "Fastest peer"], rows)
    summary = (
        [
            model,
            f"{geometric_mean(leads.values()):.1f}×",
            f"{sum(lead < 1 for lead in leads.values())} of {len(leads)}",
            f"{min(leads.values()):.1f}×: " + "; ".join(min(leads, key=leads.get)),
        ]
        for model, leads in ratios.items()
    )
    table("Lead over the fastest peer", ["Model", "Geometric mean", "Slower", "Worst"], summary)
