"""Ways in which a stream changes, and how a model is scored on each."""

import collections
import random

import numpy as np

from river_shorttext import evaluate


def predictions(model, texts, labels, **options):
    batches = evaluate.iter_predictions(zip(texts, labels, strict=True), model, **options)
    return np.array([label for batch in batches for label in batch.predicted], object)


def accuracy(model, texts, labels, start=0, stop=None, **options):
    """Of test-then-train, on the rows from `start` to `stop`."""
    hits = predictions(model, texts[:stop], labels[:stop], **options) == np.array(labels[:stop])
    return hits[start:].mean()


def f1(model, texts, labels, label, start):
    """Of test-then-train, for one label from row `start` on."""
    said = predictions(model, texts, labels)[start:] == label
    true = np.array(labels[start:]) == label
    return 2 * (said & true).sum() / (said.sum() + true.sum())


def frozen_accuracy(model, texts, labels, stop):
    """On the rows after `stop`, with learning stopped there."""
    rows = [(*row, {"w": float(i < stop)}) for i, row in enumerate(zip(texts, labels, strict=True))]
    predicted = [label for b in evaluate.iter_predictions(rows, model) for label in b.predicted]
    return (np.array(predicted[stop:], object) == np.array(labels[stop:])).mean()


# Each of the following rebuilds a scenario from any stream. The seed picks order and classes.
CHANGE = 6000


def shuffled(texts, labels, seed):
    rng, rows = random.Random(seed), list(zip(texts, labels, strict=True))
    rng.shuffle(rows)
    common = [label for label, _ in collections.Counter(labels).most_common(6)]
    return rows, rng.sample(common, 3)


def _relabelled(model, rows, new_labels):
    rows = rows[:CHANGE] + [(text, new_labels.get(y, y)) for text, y in rows[CHANGE:]]
    return accuracy(model, *zip(*rows, strict=True), CHANGE, CHANGE + 2000)


def swap(model, texts, labels, seed):
    """Three classes trade labels. Accuracy on the next 2,000 rows."""
    rows, (a, b, c) = shuffled(texts, labels, seed)
    return _relabelled(model, rows, {a: b, b: c, c: a})


def rename(model, texts, labels, seed):
    rows, (a, *_) = shuffled(texts, labels, seed)
    return _relabelled(model, rows, {a: "renamed"})


def rename_and_merge(model, texts, labels, seed):
    """One class gets a new label and two others become one. Accuracy on the next 2,000 rows."""
    rows, (a, b, c) = shuffled(texts, labels, seed)
    return _relabelled(model, rows, {a: "renamed", b: c})


def regroup(model, texts, labels, seed):
    """Pairs of classes share a label, and then are paired anew. Accuracy on the next 2,000 rows."""
    rows, _ = shuffled(texts, labels, seed)
    number = {label: n for n, label in enumerate(dict.fromkeys(y for _, y in rows))}
    groups = (len(number) + 1) // 2
    paired = [(x, (number[y] + (row >= CHANGE)) // 2 % groups) for row, (x, y) in enumerate(rows)]
    return accuracy(model, *zip(*paired, strict=True), CHANGE, CHANGE + 2000)


def new_class(model, texts, labels, seed):
    """A class first appears late, then every tenth row. Its F1 on its 11th to 100th rows."""
    rows, (new, *_) = shuffled(texts, labels, seed)
    late, others = [r for r in rows if r[1] == new], [r for r in rows if r[1] != new]
    start = min(CHANGE, len(others) - 900)
    stream = others[:start]
    for index in range(100):
        stream += [late[index], *others[start + 9 * index :][:9]]
    return f1(model, *zip(*stream, strict=True), new, start + 100)


def burst(model, texts, labels, seed):
    """Up to 300 rows of one class, after which learning stops. Accuracy on 3,000 more."""
    rows, (label, *_) = shuffled(texts, labels, seed)
    run = [row for row in rows[CHANGE + 3000 :] if row[1] == label][:300]
    stream = rows[:CHANGE] + run + rows[CHANGE : CHANGE + 3000]
    return frozen_accuracy(model, *zip(*stream, strict=True), CHANGE + len(run))


def sorted_by_label(model, texts, labels, seed):
    """Training rows come class by class, as in many spreadsheets. Accuracy on 3,000 more."""
    rows, _ = shuffled(texts, labels, seed)
    stream = sorted(rows[:CHANGE], key=lambda row: row[1]) + rows[CHANGE : CHANGE + 3000]
    return frozen_accuracy(model, *zip(*stream, strict=True), CHANGE)


def rare_class_error(model, texts, labels, seed):
    """One class, thinned to 2% of the rows, against all others. Calibration error on 2,000 rows."""
    rows, (rare, *_) = shuffled(texts, labels, seed)
    stream = [(x, False) for x, y in rows if y != rare][:1960] + [
        (x, True) for x, y in rows if y == rare
    ][:40]
    random.Random(seed).shuffle(stream)
    return evaluate.prequential(stream, model).calibration_error


def amid_corrections(model, texts, labels, seed, change):
    """`change(a, b)` relabels two common classes, and from then on only mistakes are sent.

    Accuracy on the next 2,000 rows.
    """
    rng, rows = random.Random(seed), list(zip(texts, labels, strict=True))
    rng.shuffle(rows)
    common = [label for label, _ in collections.Counter(labels).most_common(6)]
    new_labels, mistakes = change(*rng.sample(common, 2)), 0
    model.learn_many(*zip(*rows[:CHANGE], strict=True))
    for text, label in rows[CHANGE : CHANGE + 2000]:
        if model.predict_one(text) != (label := new_labels.get(label, label)):
            model.learn_one(text, label)
            mistakes += 1
    return 1 - mistakes / 2000


CHANGES = {
    "none": lambda a, b: {},
    "swap": lambda a, b: {a: b, b: a},
    "merge": lambda a, b: {a: b},
    "rename": lambda a, b: {a: "renamed"},
}
REBUILT = swap, rename_and_merge, regroup, new_class, burst, sorted_by_label
# The stream that each fixed scenario runs on, and its score.
FIXED = {
    "relabel": ("relabel", lambda *run: accuracy(*run, 12_000, 14_000)),
    "new class": ("new_class", lambda *run: f1(*run, "health", 8100)),
    "burst": ("burst", lambda *run: frozen_accuracy(*run, 8300)),
    "late labels": ("crisislex26", lambda *run: accuracy(*run, delay=501)),
}
