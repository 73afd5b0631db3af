"""Ways in which people feed a classifier, and what each does to it."""

import collections
import copy
import functools
import itertools
import random
from typing import NamedTuple

import numpy as np

import river_shorttext as rst


class Effect(NamedTuple):
    """In points, against the model that has learnt the training rows once, in random order."""

    lost: float
    gap: float  # mean confidence less accuracy
    recall_lost: float  # by the class that lost the most, among those with enough test rows


class Trial:
    """A shuffled stream: rows to learn, as many to draw feedback from, and some to test on."""

    def __init__(self, texts, labels, seed=0, make=rst.ShortTextClassifier, size=5000, tests=2000):
        rows = random.Random(seed).sample(list(zip(texts, labels, strict=True)), 2 * size + tests)
        self.train, self.pool, self.test = rows[:size], rows[size : 2 * size], rows[2 * size :]
        self.make, self.rng = make, random.Random(seed)
        self.model = self.fresh(self.train)
        self.said, self.confidence = _answers(self.model, self.pool)
        self.wrong = self.said != np.array([y for _, y in self.pool], object)
        counts = collections.Counter(y for _, y in self.train)
        self.classes = [label for label, _ in counts.most_common(10)]

    def fresh(self, rows, **options):
        return taught(self.make(), rows, **options)

    def copy(self):
        return copy.deepcopy(self.model)

    def after(self, rows, **options):
        return taught(self.copy(), rows, **options)

    def chosen(self, mask):
        return list(itertools.compress(self.pool, mask))

    def labelled(self, label):
        return [row for row in self.pool if row[1] == label]

    def chance(self, share):
        return np.array([self.rng.random() < share for _ in self.pool])

    def effect(self, model, against=None, large=100):
        (before, _), (after, confidence) = (self._hits(m) for m in (against or self.model, model))
        labels = np.array([y for _, y in self.test], object)
        classes = [labels == y for y, n in collections.Counter(labels).items() if n >= large]
        recall_lost = max([0, *(before[own].mean() - after[own].mean() for own in classes)])
        gap = confidence.mean() - after.mean()
        return Effect(100 * (before.mean() - after.mean()), 100 * gap, 100 * recall_lost)

    def _hits(self, model):
        said, confidence = _answers(model, self.test)
        return said == np.array([y for _, y in self.test], object), confidence


HEADER = ["Habit", "Mean loss", "Worst loss", "Lowest gap", "Highest gap", "Worst recall lost"]


def summary(title, habit, trials):
    lost, gap, recall_lost = np.array([effect for trial in trials for effect in habit(trial)]).T
    figures = lost.mean(), lost.max(), gap.min(), gap.max(), recall_lost.max()
    return [title, *(f"{figure:.1f}" for figure in figures)]


def taught(model, rows, **options):
    model.learn_many([x for x, _ in rows], [y for _, y in rows], **options)
    return model


def _answers(model, rows):
    shares = np.array([list(p.values()) for p in model.predict_proba_many([x for x, _ in rows])])
    return np.array(model.labels, object)[shares.argmax(axis=1)], shares.max(axis=1)


def _by_label(rows):
    return sorted(rows, key=lambda row: row[1])


def _seeds(trial):
    seen = collections.defaultdict(itertools.count)
    return [row for row in trial.train if next(seen[row[1]]) < 5]


def _live(model, rows):
    for x, y in rows:
        if model.predict_one(x) != y:
            model.learn_one(x, y)
    return model


# Each habit yields the effect of each way of trying it.


def first_mistakes(trial):
    for count in 10, 30, 100, 300, None:
        yield trial.effect(trial.after(trial.chosen(trial.wrong)[:count]))


def mistakes_of_one_answer(trial, count=None):
    for label in trial.classes:
        yield trial.effect(trial.after(trial.chosen(trial.wrong & (trial.said == label))[:count]))


def live_loop(trial):
    yield trial.effect(_live(trial.copy(), trial.pool))


def sorted_batch(trial):
    yield trial.effect(trial.fresh(_by_label(trial.train)))


def sorted_seeds(trial, **options):
    seeds = _seeds(trial)
    trial.rng.shuffle(seeds)
    yield trial.effect(trial.fresh(_by_label(seeds), **options), trial.fresh(seeds))


def sorted_loop(trial):
    yield trial.effect(trial.fresh(_by_label(trial.train), keep_order=True))


def epochs(trial):
    for count in 2, 5:
        yield trial.effect(trial.after(trial.train * (count - 1)))


def wrong_labels(trial):
    """Ten rows in a row: of one class, given the next one's label, or of any class."""
    following = dict(itertools.pairwise([*trial.classes, trial.classes[0]]))
    for rows in [*map(trial.labelled, trial.classes), trial.pool]:
        wrong = [(x, following.get(y, trial.classes[0])) for x, y in rows[:10]]
        yield trial.effect(trial.after(wrong), large=30)


def scaled_weights(trial):
    for weight in 1 / len(trial.train), 1000:
        yield trial.effect(trial.fresh(trial.train, w=weight))


def one_extreme_weight(trial):
    for row in 0, len(trial.train) // 2, -1:
        weights = np.ones(len(trial.train))
        weights[row] = 1e6
        yield trial.effect(trial.fresh(trial.train, w=weights))


def doubtful_rows(trial):
    yield trial.effect(
        trial.after(trial.chosen(trial.confidence < np.quantile(trial.confidence, 0.2)))
    )


def doubtful_rows_and_mistakes(trial):
    for threshold in 0.7, 0.9:
        yield trial.effect(trial.after(trial.chosen(trial.wrong | (trial.confidence < threshold))))


def sure_mistakes(trial):
    for threshold in 0.7, 0.9:
        yield trial.effect(trial.after(trial.chosen(trial.wrong & (trial.confidence > threshold))))


def mostly_mistakes(trial):
    for share in 0.05, 0.2:
        yield trial.effect(trial.after(trial.chosen(trial.wrong | trial.chance(share))))


def right_answers(trial):
    yield trial.effect(trial.after(trial.chosen(~trial.wrong)))


def one_class_for_a_week(trial):
    for label in trial.classes[:3]:
        yield trial.effect(trial.after(trial.labelled(label)))


def old_file_again(trial):
    yield trial.effect(trial.after(trial.pool + trial.train), trial.after(trial.pool))


def mended_file(trial):
    """A tenth of the labels were wrong at first."""
    rng = trial.rng
    careless = [(x, rng.choice(trial.classes) if rng.random() < 0.1 else y) for x, y in trial.train]
    yield trial.effect(trial.fresh(careless + trial.train))


def second_person(trial):
    """Every other 20 rows come from someone who files half of one class under another."""
    usual, other = trial.classes[1], trial.classes[0]
    theirs = trial.chance(0.5) & (np.arange(len(trial.pool)) // 20 % 2 == 1)
    rows = zip(trial.pool, theirs, strict=True)
    yield trial.effect(trial.after([(x, other if t and y == usual else y) for (x, y), t in rows]))


def live_loop_from_nothing(trial):
    yield trial.effect(_live(trial.make(), trial.train + trial.pool))


HABITS = {
    "The first 10, 30, 100, 300 or all mistakes": first_mistakes,
    "30 mistakes of one answer": functools.partial(mistakes_of_one_answer, count=30),
    "All mistakes of one answer": mistakes_of_one_answer,
    "The live loop": live_loop,
    "Sorted, `learn_many`": sorted_batch,
    "Sorted, five rows a class": sorted_seeds,
    "Sorted, `learn_one` loop": sorted_loop,
    "The same, five rows a class": functools.partial(sorted_seeds, keep_order=True),
    "Two or five epochs": epochs,
    "Ten wrong labels in a row": wrong_labels,
    "All weights scaled": scaled_weights,
    "One weight of a million": one_extreme_weight,
    "The most doubtful fifth": doubtful_rows,
    "Doubtful rows, and all mistakes": doubtful_rows_and_mistakes,
    "Sure mistakes": sure_mistakes,
    "All mistakes, and 5% or 20% of the rest": mostly_mistakes,
    "Only right answers": right_answers,
    "One class for a week": one_class_for_a_week,
    "An old file again": old_file_again,
    "A file again, mended": mended_file,
    "A second person": second_person,
    "The live loop from nothing": live_loop_from_nothing,
}
