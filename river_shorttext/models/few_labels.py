"""Making the most of few labels: descriptions, guesses, what to ask for, and what is unknown."""

import abc
from typing import Any

import numpy as np

from river_shorttext.blend import novelty
from river_shorttext.blend.assembly import Assembly
from river_shorttext.blend.watch import Watch
from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.features import frames
from river_shorttext.features.batch import Batch
from river_shorttext.features.identity import ids_of
from river_shorttext.features.rows import Rows
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.labels import Plan
from river_shorttext.store import steps
from river_shorttext.store.lookup import (
    CONFIDENCE,
    DESCRIBED,
    FAMILIARITY,
    FINDINGS,
    GUESSED,
    NEWNESS,
    TOP,
    WAS_LEARNT,
)

_SUREST = 0.8  # the share of each answer that is learnt
_GUESS_WEIGHT = 0.45  # times its confidence
_ALL_GUESSES = 3000.0  # the most weight that they can have together
_ENOUGH_LABELS = 2000  # where a guess has half of its weight
_MOST_UNLABELLED = 50_000
_YARDSTICK = range(60, 500)  # how many unlabelled texts are set aside for it
_CANDIDATES, _FEWEST_PICKS = 6, 50  # for each pick; fewer picks are drawn from as many


class FewLabels(TableClassifier):
    """The methods of `ShortTextClassifier` for those who start with class names and texts."""

    assembly: Assembly
    _yardstick: tuple[Any, Any] = None, None  # the table as it was, and what it gave

    @abc.abstractmethod
    def ngrams_of(self, X: Any) -> Batch:
        """A batch without vectors."""

    @abc.abstractmethod
    def with_vectors(self, ngrams: Batch, in_full: bool) -> Batch: ...

    @abc.abstractmethod
    def row_of_text(self, text: str, in_full: bool = False) -> Rows: ...

    def add_label(self, label: Any, description: str | None = None) -> None:
        """Add a class before it has any rows, or say more about one.

        The `description` is a few words such as its texts would use. It defaults to the label.
        """
        if description is None:
            description = label.replace("_", " ") if isinstance(label, str) else ""
        if not isinstance(description, str):
            raise TypeError(f"a description must be a text, not {checks.describe(description)}")
        row = self.row_of_text(description, True).copy()
        with self.write_lock:
            plan = self.plan_for(1, [label], None)._replace(source=DESCRIBED)
            # It repeats only the same words for the same label. Ids are odd, and stay so.
            row.ids[row.values < 0] += ids_of([repr(label)]) << np.uint64(1)
            self.teach(iter([(0, 1, row)]), plan, False)

    def learn_unlabelled(self, X: Any) -> None:
        """Learn from the model's own guesses. It helps most while labels are few.

        A guess is no fair test, and a later label or guess for the same text takes it back.
        If the texts are unfamiliar, `drifts` says so.
        """
        ngrams, table = self.ngrams_of(X), self.feature_table
        if len(self.class_index) < 2:
            raise ValueError(
                "guessing takes two classes; give labelled rows, add_label or --labels"
            )
        findings = self.findings(ngrams)
        self._watch(findings)
        labelled = table["rows_learnt"].item() / _ENOUGH_LABELS
        weight = _GUESS_WEIGHT / (1 + labelled**2)
        if weight < 0.01:
            return
        rows = _unlabelled(ngrams, findings, seed=0)[:_MOST_UNLABELLED]
        inputs = self.with_vectors(ngrams.part(rows), True)
        aside = min(len(rows) // 10, _YARDSTICK.stop) * (labelled < 1)
        aside *= aside >= _YARDSTICK.start
        with self.write_lock:
            found = self.findings(inputs)
            chosen = aside + _surest(found[aside:])
            weights = found[chosen, CONFIDENCE] * weight
            room = max(_ALL_GUESSES - table["guessed"].item(), 0)
            weights *= room / (_ALL_GUESSES + weights.sum())
            plan = Plan(found[chosen, TOP].astype(np.int64), weights, {}, GUESSED)
            self.teach(inputs.blocks(chosen), plan, False)
            if aside:
                familiar = self.findings(inputs.part(np.arange(aside)))[:, FAMILIARITY]
                with self.gate:
                    novelty.start_anew(table, familiar)

    def pick_to_label(self, X: Any, n: int = 10) -> list[int]:
        """The positions in `X` of up to `n` texts that are worth labelling.

        They are doubtful, but not strictly the most doubtful, which would be much alike. Blank
        texts, duplicates and any that the model has learnt are left out.
        """
        n, ngrams = checks.integer("n", n), self.ngrams_of(X)
        seed = int(self.feature_table["rows_learnt"].item()) % 2**32
        rows = _unlabelled(ngrams, self.findings(ngrams), seed)
        rows = rows[: _CANDIDATES * max(n, _FEWEST_PICKS)]
        if len(self.class_index) > 1:
            *_, shares = self.ranked(self.with_vectors(ngrams.part(rows), False), 2)
            closest = (shares[:, 0] - shares[:, -1]).argsort(kind="stable")
            rows = rows[np.sort(closest[: max(n, len(rows) // _CANDIDATES)])]
        picked: list[int] = rows[:n].tolist()
        return picked

    def novelty_one(self, x: Any) -> float:
        """How unlike the learnt texts this one is, from 0 to 1.

        One ordinary text in twenty is above 0.95.
        """
        return self.assess_one(x)[2]

    def novelty_many(self, X: Any) -> Any:
        """`novelty_one` for each row: a list for a list, or else a series."""
        inputs = self.batch_of(X, True)
        return frames.series_like(inputs.origin, self.assess(inputs)[2].tolist(), [0.0])

    def assess_one(self, x: Any) -> tuple[Any, float, float]:
        """The answer, its probability and the novelty, for the price of one of them."""
        row = self.row_of(x, True)
        try:
            self.gate.enter()
            step = steps.to_predict_one(row, self.feature_table.arrays.width, True)
            self._run(row, step, 0, 1)
            found, names = step.best[0].tolist(), self.class_index.names
            novel = self._novelty(max(found[FAMILIARITY], found[WAS_LEARNT]))
            return names[int(found[TOP])] if names else None, found[CONFIDENCE], float(novel)
        finally:
            self.gate.leave()

    def assess(self, inputs: Batch) -> tuple[list[Any], Floats, Floats]:
        found = self.findings(inputs)
        with self.gate.reading():
            novel = self._novelty(np.maximum(found[:, FAMILIARITY], found[:, WAS_LEARNT]))
        return (
            frames.named(self.labels, found[:, TOP].astype(np.int64)),
            found[:, CONFIDENCE],
            novel,
        )

    def findings(self, inputs: Batch) -> Floats:
        """A row for each input, with the columns that `lookup` lists."""
        with self.gate.reading():
            return np.concatenate(
                [step.best for *_, step in self._predict(inputs, False, FINDINGS)]
            )

    def _novelty(self, familiar: Any) -> Any:
        table, (version, yardstick) = self.feature_table, self._yardstick
        if version != (table, table.edits):
            _, yardstick = self._yardstick = (table, table.edits), novelty.yardstick(table)
        return np.interp(familiar, *yardstick)

    def _watch(self, found: Floats) -> None:
        with self.write_lock, self.gate:
            for part in (part for part in self.assembly.parts if isinstance(part, Watch)):
                part.look_over(self.feature_table, found[found[:, WAS_LEARNT] == 0, NEWNESS])


def _unlabelled(ngrams: Batch, found: Floats, seed: int) -> Ints:
    """The first row of each text that is neither blank nor learnt, in random order."""
    firsts: dict[str, int] = {}
    for row, text in enumerate(ngrams.texts or ()):
        firsts.setdefault(" ".join(text.casefold().split()), row)
    firsts.pop("", None)
    rows = np.fromiter(firsts.values(), np.int64)
    return np.random.RandomState(seed).permutation(rows[found[rows, WAS_LEARNT] == 0])


def _surest(found: Floats) -> Ints:
    """The surest rows of each answer, so that a doubtful class gets its share too."""
    order = np.lexsort((-found[:, CONFIDENCE], found[:, TOP]))
    _, starts, sizes = np.unique(found[order, TOP], return_index=True, return_counts=True)
    ranks = np.arange(len(order)) - starts.repeat(sizes)
    return np.sort(
        order[(ranks + 0.5 < _SUREST * sizes.repeat(sizes)) & (found[order, FAMILIARITY] > 0)]
    )
