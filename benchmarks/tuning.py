"""`tune` against Optuna, BSO on logistic regression, and QGA-weighted Bayes against baselines."""

import collections
import itertools
import math
import random
import statistics
import time

import numpy as np
from sklearn import feature_extraction, metrics, model_selection, pipeline, svm

import river_shorttext as rst
from benchmarks.measuring import main, percent, table
from benchmarks.optimizer_baselines import TPES, RandomSearch
from benchmarks.streams import load
from river_shorttext import tuning
from river_shorttext.cli.tune import _space

RANGES = {"alpha": (1e-3, 1), "beta": (1e-3, 10), "l1": (1e-4, 10), "l2": (1e-4, 10)}
REGULARISATION = {"FTRLOneVsRest": {name: tuning.LogUniform(1e-6, 1e2) for name in ("l1", "l2")}}


def ftrl(**options):
    return rst.Ngrams() | rst.FTRLOneVsRest(**options)


def split(rows):
    return rows[: len(rows) * 4 // 5], rows[len(rows) * 4 // 5 :]


def rows_of(name):
    return list(zip(*load(name), strict=True))


def trained(model, rows):
    model.learn_many(*zip(*rows, strict=True))
    return model


def held_out(model, rows):
    texts, labels = zip(*rows, strict=True)
    return np.mean(np.equal(model.predict_many(texts), labels))


def searches(streams, seeds, rivals):
    """The best accuracy that each method finds on 3,000 rows, as a mean over the seeds."""
    rates = {"FTRLOneVsRest": {name: tuning.LogUniform(*ends) for name, ends in RANGES.items()}}
    spaces = {
        "FTRL's rates": (ftrl(), rates),
        "--pipeline ftrl": (ftrl(), _space("ftrl")),
        "--pipeline bayes": (bayes(), _space("bayes")),
    }
    methods = {"BSO": ["bso"], "IM-BSO": ["im-bso"], "QGA": ["qga"]} | rivals
    data, found = {name: rows_of(name)[:3000] for name in streams}, collections.defaultdict(list)

    def row(budget, space, stream):
        def mean_scores(method):  # the rivals never have a candidate cut short
            options = {"budget": budget, "stop_early": isinstance(method, str), "progress": False}
            results = [
                tuning.tune(*spaces[space], data[stream], method, seed=seed, **options)
                for seed in seeds
            ]
            return np.mean([(each.best_score, each.history[0].score) for each in results], axis=0)

        means = {each: mean_scores(each) for each in set().union(*methods.values())}
        scores = [max(means[each][0] for each in settings) for settings in methods.values()]
        found[budget].append(scores := [means["bso"][1], *scores])
        return [budget, space, stream, *(percent(score, 2) for score in scores)]

    def summary(budget, scores):
        yield [f"Mean at {budget}", *(percent(score, 2) for score in scores.mean(axis=0))]
        wins, losses = (scores[:, [1]] > scores).sum(axis=0), (scores[:, [1]] < scores).sum(axis=0)
        yield ["BSO wins, loses", *(f"{a}, {b}" for a, b in zip(wins, losses, strict=True))]

    cases = itertools.starmap(row, itertools.product((30, 100), spaces, streams))
    table("Best accuracy found", ["Budget", "Space", "Stream", "Untuned", *methods], cases)
    lines = (line for budget in found for line in summary(budget, np.array(found[budget])))
    table("Over all cases", ["", "Untuned", *methods], lines)


def default_method():
    """The cases on which `tune`'s default was chosen."""
    searches(["tagmynews", "airline_tweets"], range(100, 108), {})


def against_optuna():
    """Other streams and seeds. "Best TPE" is the best of its settings in each case."""
    rivals = {"Random": [RandomSearch], "TPE": TPES[:1], "Best TPE": TPES}
    searches(["stackoverflow", "reviews_mix5", "crisislex26"], range(5), rivals)


def regularisation():
    train, test = split(rows_of("sentiment140_100k"))
    tuned = [
        tuning.tune(ftrl(), REGULARISATION, train, "im-bso", seed=s).best_model for s in range(5)
    ]
    scores = [held_out(trained(model, train), test) for model in tuned]
    rows = [
        ["Defaults", percent(held_out(trained(ftrl(), train), test), 2)],
        [
            "l1 and l2 tuned by IM-BSO",
            f"{percent(np.mean(scores), 2)} ± {percent(np.std(scores), 2)}",
        ],
    ]
    table("Logistic regression on sentiment140_100k", ["Model", "Held-out accuracy"], rows)


def bayes():
    return rst.Ngrams() | rst.WeightedNB()


def weights():
    def row(name):
        train, test = split(rows_of(name))
        began = time.perf_counter()
        fitted, spent = tuning.fit_weights(bayes(), train), time.perf_counter() - began
        scores = held_out(trained(bayes(), train), test), held_out(fitted, test)
        return [name, *map(percent, scores), f"{spent:.1f}"]

    tuning.fit_weights(bayes(), rows_of("tagmynews")[:99], budget=9)  # compiles
    names = "tagmynews", "searchsnippets", "airline_tweets", "reviews_mix5"
    table("fit_weights", ["Stream", "Plain", "Weighted", "Seconds"], map(row, names))


def with_smoothing(train, seed):
    space = {"WeightedNB": {"alpha": tuning.LogUniform(0.01, 10)}}
    return trained(
        tuning.tune(bayes(), space, train, "qga", budget=20, seed=seed).best_model, train
    ).predict_many


def with_idf(train, seed):
    ngrams = rst.Ngrams()
    counts = collections.Counter(key for text, _ in train for key in ngrams.transform_one(text))
    idf = {
        key: math.log(len(train) / count) / math.log(len(train)) for key, count in counts.items()
    }
    return trained(ngrams | rst.WeightedNB(weights=idf), train).predict_many


def with_svm(train, seed):
    features = feature_extraction.text.TfidfVectorizer(analyzer=rst.Ngrams().transform_one)
    search = model_selection.GridSearchCV(
        svm.LinearSVC(random_state=seed), {"C": [0.1, 0.3, 1, 3]}, cv=3
    )
    return pipeline.make_pipeline(features, search).fit(*zip(*train, strict=True)).predict


LEARNERS = {
    "Plain Bayes": lambda train, seed: trained(bayes(), train).predict_many,
    "Bayes, smoothing tuned": with_smoothing,
    "Bayes, IDF weights": with_idf,
    "Bayes, QGA weights": lambda train, seed: tuning.fit_weights(bayes(), train, seed).predict_many,
    "Linear SVM on TF-IDF, C tuned": with_svm,
    "ShortTextClassifier": lambda train, seed: (
        trained(rst.ShortTextClassifier(), train).predict_many
    ),
}


def languages():
    everything = list(zip(rows_of("reviews_mix5"), load("reviews_mix5", "lang")[1], strict=True))
    codes = sorted({code for _, code in everything})

    def run(learn, seed):
        train, test = split(random.Random(seed).sample(everything, len(everything)))
        began = time.perf_counter()
        predict, spent = learn([row for row, _ in train], seed), time.perf_counter() - began
        truth, spoken = np.array([row[1] for row, _ in test]), np.array([code for _, code in test])
        hits = (predicted := np.array(predict([row[0] for row, _ in test]))) == truth
        _, recall, f1, _ = metrics.precision_recall_fscore_support(
            truth, predicted, average="macro"
        )
        return [hits.mean(), recall, f1, *(hits[spoken == code].mean() for code in codes), spent]

    def row(name, learn):
        runs = np.array([run(learn, seed) for seed in range(5)])
        accuracy, *others, spent = runs.mean(axis=0)
        spread = percent(statistics.stdev(runs[:, 0]))
        return [name, f"{percent(accuracy)} ± {spread}", *map(percent, others), f"{spent:.2f}"]

    header = ["Model", "Accuracy", "Recall", "F1", *codes, "Seconds"]
    table("reviews_mix5, five random splits", header, itertools.starmap(row, LEARNERS.items()))


if __name__ == "__main__":
    main(default_method, against_optuna, regularisation, weights, languages)
