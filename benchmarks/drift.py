"""What the models report as drift: on calm streams, in rebuilt scenarios, and on real ones."""

import collections
import functools
import random

import numpy as np

import river_shorttext as rst
from benchmarks import habits, scenarios
from benchmarks.measuring import main, percent, table
from benchmarks.streams import SUITE, load, path_of
from river_shorttext import datasets, evaluate
from river_shorttext.models import events

load = functools.cache(load)
SOON = 300  # rows
DISASTERS = "earthquake", "harvey", "irma", "maria", "kerala", "florence", "california", "idai"
DISASTERS += ("dorian",)
SEEDS = range(11, 16)


def with_time_factor():
    return rst.Ngrams() | rst.FTRLOneVsRest(drift=rst.TimeFactor())


def false_alarms():
    def count(make, seed):
        shuffled = ([*zip(*load(name), strict=True)] for name in SUITE)
        streams = (random.Random(seed).sample(rows, len(rows)) for rows in shuffled)
        return sum(len(evaluate.prequential(rows, make()).drifts) for rows in streams)

    models = {"ShortTextClassifier": rst.ShortTextClassifier, "TimeFactor": with_time_factor}
    rows = ([title, *(count(make, seed) for seed in SEEDS)] for title, make in models.items())
    table("Drifts on the shuffled suite", ["Model", *(f"Seed {seed}" for seed in SEEDS)], rows)


def _outcome(scenario, name, seed):
    """The rows until it was reported, and whether all of its classes and no others were named."""
    model, (rows, (a, b, c)) = rst.ShortTextClassifier(), scenarios.shuffled(*load(name), seed)
    scenario(model, *load(name), seed)
    start, kinds, true = scenarios.CHANGE, [events.MEANING], {a, b, c}
    if scenario is scenarios.new_class:
        start = min(start, sum(y != a for _, y in rows) - 900)
        kinds, true = [events.NEW_CLASS], {a}
    elif scenario is scenarios.rename:
        kinds, true = [events.MEANING, events.NEW_CLASS], {a, "renamed"}
    found = [d for d in model.drifts if d.kind in kinds and start < d.row <= start + SOON]
    named = {label for drift in found for label in drift.classes}
    others = [d for d in model.drifts if not set(d.classes) <= true or d.row <= start]
    delay = found[0].row - start if found else np.nan
    return delay, bool(named) and named <= true, named == true, len(others)


def detection():
    runs = [(name, seed) for name in SUITE if len(set(load(name)[1])) > 2 for seed in SEEDS]

    def row(scenario):
        delays, right, whole, others = np.array([_outcome(scenario, *run) for run in runs]).T
        shares = (percent(each.mean(), 0) for each in (right, whole))
        return [scenario.__name__, *shares, f"{np.nanmedian(delays):.0f}", f"{others.mean():.2f}"]

    header = ["Scenario", "Only right classes", "All of them", "Median rows", "Other drifts"]
    table("Reported", header, map(row, (scenarios.swap, scenarios.rename, scenarios.new_class)))


def corrections():
    """The share of trials in which a habit is taken for a change, or costs over 5 points."""
    trials = [habits.Trial(*load(name), seed) for name in SUITE for seed in SEEDS[:3]]

    def sure(trial, least):
        return trial.wrong & (trial.confidence > least)

    ways = {
        "All mistakes": lambda t: t.wrong,
        "The same, and a fifth of the rest": lambda t: t.wrong | t.chance(0.2),
        "One answer's mistakes": lambda t: t.wrong & (t.said == t.classes[0]),
        "One label's mistakes": lambda t: t.wrong & [y == t.classes[1] for _, y in t.pool],
        "Sure mistakes": lambda t: sure(t, 0.7),
        "The same, and 2% of the rest": lambda t: sure(t, 0.7) | t.chance(0.02),
        "Very sure mistakes, and 2%": lambda t: sure(t, 0.9) | t.chance(0.02),
        "Doubtful rows": lambda t: t.confidence < 0.6,
    }

    def row(title, choose):
        kinds, harmed = collections.Counter(), 0
        for trial in trials:
            model = trial.after(trial.chosen(choose(trial)))
            kinds.update({drift.kind for drift in model.drifts if drift.row > len(trial.train)})
            harmed += trial.effect(model).lost > 5
        return [title, *(kinds[kind] for kind in events.KINDS), harmed]

    header = ["Habit", *events.KINDS, "5 points lost"]
    table(f"Of {len(trials)} trials", header, (row(*way) for way in ways.items()))


def disasters():
    """humaid does not name its disasters, so one begins where a fifth of the rows have its word."""
    rows = list(datasets.TextFile(path_of("humaid"), time="time", format="plain-tsv"))
    report = evaluate.prequential(rows, rst.ShortTextClassifier(on="text"), moment="time")

    def cells(word):
        has_it = np.array([word in x["text"].lower() for x, _ in rows])
        start = np.argmax(has_it & (np.convolve(has_it, np.ones(100))[99:] >= 20))
        found = [(d.row - start, c) for c in report.changes for d in c.drifts if d.row > start]
        delay, change = found[0]
        words = ", ".join(change.rose)
        outcome = [delay, word in words, words] if delay <= 2 * SOON else ["missed", "", ""]
        return [word, f"{rows[start][0]['time']:%Y-%m-%d}", *outcome]

    header = ["Word", "Begins", "Rows until found", "Named", "Words that rose"]
    table("humaid", header, map(cells, DISASTERS))
    print(f"\n{len(report.changes)} changes: {collections.Counter(d.kind for d in report.drifts)}")


if __name__ == "__main__":
    main(false_alarms, detection, corrections, disasters)
