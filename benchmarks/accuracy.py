"""Accuracy on the suite and under change, beside tuned peers, and what each mechanism is worth."""

import functools
import itertools

import numpy as np

import river_shorttext as rst
from benchmarks import habits, peers, scenarios
from benchmarks.measuring import main, percent, table
from benchmarks.streams import MULTILINGUAL, SUITE, banking77_split, load
from river_shorttext import evaluate
from river_shorttext.blend.parts import PARTS

load = functools.cache(load)
VW_SETTINGS = [
    f"-b 24 {ngrams} {loss}"
    for ngrams in ("", "--ngram 2", "--ngram 2 --affix +4w,-3w")
    for loss in ("", "-l 0.2", "--loss_function logistic -l 1")
]
BAYES_SETTINGS = list(itertools.product([1, 2], [0.03, 0.1, 0.3, 1], [False, True]))


@functools.cache
def minilm(multilingual):
    name = "paraphrase-multilingual-MiniLM-L12-v2" if multilingual else "all-MiniLM-L6-v2"
    return rst.WordVectors.from_pretrained(f"sentence-transformers/{name}")


def vowpal_wabbits(labels):
    return (peers.VowpalWabbit(labels, options) for options in VW_SETTINGS)


def bayeses():
    return (rst.Ngrams(words=n) | rst.WeightedNB(a, complement=c) for n, a, c in BAYES_SETTINGS)


def suite():
    def figures(name):
        def report(model):
            return evaluate.prequential(zip(*load(name), strict=True), model)

        ours = report(rst.ShortTextClassifier())
        return [
            report(peers.river_bayes()).accuracy,
            max(report(model).accuracy for model in vowpal_wabbits(load(name)[1])),
            max(report(model).accuracy for model in bayeses()),
            report(rst.Ngrams() | rst.FTRLOneVsRest()).accuracy,
            ours.accuracy,
            report(with_vectors(name)()).accuracy,
            ours.calibration_error,
        ]

    rows = {name: figures(name) for name in SUITE}
    rows["Mean"] = np.mean(list(rows.values()), axis=0)
    header = [
        "Stream",
        "River",
        "VW, tuned",
        "Bayes, tuned",
        "FTRL",
        "ShortText",
        "With MiniLM",
        "ECE",
    ]
    table("Suite", header, ([n, *map(percent, r[:-1]), f"{r[-1]:.3f}"] for n, r in rows.items()))


def change():
    def row(title, name, score):
        vw = max(score(model, *load(name)) for model in vowpal_wabbits(load(name)[1]))
        bayes = max(score(model, *load(name)) for model in bayeses())
        ours = rst.Ngrams() | rst.FTRLOneVsRest(), rst.ShortTextClassifier()
        return [title, *map(percent, [vw, bayes, *(score(model, *load(name)) for model in ours)])]

    rows = (row(title, *scenario) for title, scenario in scenarios.FIXED.items())
    table("Change", ["Scenario", "VW, tuned", "Bayes, tuned", "FTRL", "ShortText"], rows)


def feedback():
    """The worst of each figure over the suite, in three shuffles."""
    trials = {(n, seed): habits.Trial(*load(n), seed) for n in SUITE for seed in range(3)}

    def rows():
        for title, habit in habits.HABITS.items():
            yield habits.summary(title, habit, trials.values())
        dense = [habits.Trial(*load(name), make=with_vectors(name)) for name in SUITE]
        yield habits.summary("Sorted, with MiniLM", habits.sorted_batch, dense)
        yield habits.summary("The same, five rows a class", habits.sorted_seeds, dense)
        yield habits.summary("The first mistakes, with MiniLM", habits.first_mistakes, dense)

    table("Feedback", habits.HEADER, rows())
    train, test = (banking77_split(name) for name in ("train", "test"))
    texts, labels = zip(*test, strict=True)
    said = habits.taught(rst.ShortTextClassifier(), train).predict_many(texts)
    print(f"\nBANKING77 as published: {percent(np.mean(np.equal(said, labels)))}")


def with_vectors(stream):
    return functools.partial(rst.ShortTextClassifier, vectors=minilm(stream in MULTILINGUAL))


def without(*names, **recipe):
    """A ShortTextClassifier that lacks some parts, or some n-grams."""
    model = rst.ShortTextClassifier()
    model.assemble(PARTS.keys() - names, model.recipe._replace(**recipe))
    return model


def without_feature_weights():
    model = rst.ShortTextClassifier()
    model.feature_table["bland"][:] = 1e4  # far above any feature's own
    model.feature_table["variances"][0, 1:3] *= 1e5
    return model


VARIANTS = {
    "ShortTextClassifier": without,
    "without the linear expert": lambda: without("Linear"),
    "without multinomial Bayes": lambda: without("Multinomial"),
    "without complement Bayes": lambda: without("Complement"),
    "without the prior": lambda: without("Prior"),
    "without pieces of words": lambda: without(chars=0),
    "without feature weights": without_feature_weights,
    "without head starts": lambda: without("HeadStart"),
    "without the short memory": lambda: without("ShortMemory"),
    "without rerouting": lambda: without("Rerouting", "SureMistakes"),
    "without that or selection": lambda: without("Rerouting", "SureMistakes", "Selection"),
    "`Ngrams \\| FTRLOneVsRest`": lambda: rst.Ngrams() | rst.FTRLOneVsRest(),
    "Complement Bayes, alpha 0.3": lambda: rst.Ngrams() | rst.WeightedNB(0.3, complement=True),
}


def ablation():
    """The scenarios are rebuilt from every stream with three classes or more, with fresh seeds."""
    runs = [(name, seed) for name in SUITE if len(set(load(name)[1])) > 2 for seed in (11, 12)]
    measures = *scenarios.REBUILT, scenarios.rare_class_error

    def row(title, make):
        scores = [np.mean([scenarios.accuracy(make(), *load(name)) for name in SUITE])]
        for scenario in measures:
            scores.append(np.mean([scenario(make(), *load(name), seed) for name, seed in runs]))
        return [title, percent(scores[0], 2), *map(percent, scores[1:])]

    header = ["Model", "Suite", *(each.__name__.replace("_", " ") for each in measures)]
    table("Ablation", header, itertools.starmap(row, VARIANTS.items()))


def corrections():
    """The suite's mean and worst, with seeds that played no part in choosing defaults."""
    runs = list(itertools.product(SUITE, (11, 12, 13)))
    models = {
        "ShortTextClassifier": without,
        "without the test of sure mistakes": lambda: without("SureMistakes"),
        "`Ngrams \\| FTRLOneVsRest`": lambda: rst.Ngrams() | rst.FTRLOneVsRest(),
    }

    def cell(make, change):
        scores = [scenarios.amid_corrections(make(), *load(n), seed, change) for n, seed in runs]
        return f"{percent(np.mean(scores))} ({percent(min(scores), 0)})"

    rows = ([name, *(cell(m, c) for c in scenarios.CHANGES.values())] for name, m in models.items())
    table("Changes amid corrections", ["Model", *scenarios.CHANGES], rows)


if __name__ == "__main__":
    main(suite, change, feedback, corrections, ablation)
