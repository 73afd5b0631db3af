"""What the classifiers share: River's methods, all built on one test-then-train step."""

import abc
import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.core.state import State, Stateful, uninterrupted
from river_shorttext.features import batch, dicts, frames, order, rows
from river_shorttext.features.batch import Batch, Blocks
from river_shorttext.features.rows import Rows
from river_shorttext.features.weights import check_weight, weights_of
from river_shorttext.models import explanation, steps
from river_shorttext.models._lookup import Step
from river_shorttext.models.answers import Answers
from river_shorttext.models.labels import Labels
from river_shorttext.models.steps import Plan
from river_shorttext.models.table import FeatureTable, Shape, width_for

_FIRST_BLOCK_FEATURES = 6000  # about what it brings; a long batch skips the smaller tables


class TableClassifier(Stateful, base.Classifier):
    """A classifier whose single kernel predicts each row from a feature table, then learns it."""

    signed_values = True  # whether feature values may be negative
    _depends_on_order = True

    def __init__(self, shape: Shape, max_memory_mb: float) -> None:
        super().__init__()
        checks.number("max_memory_mb", max_memory_mb, 0, np.inf, above=True)
        self.max_memory_mb = max_memory_mb
        self.feature_table = FeatureTable(shape, max_memory_mb)
        self.class_index = Labels()

    @abc.abstractmethod
    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        """Call the kernel. It returns `stop`, or the row that it predicted but could not learn."""

    @property
    def labels(self) -> list[Any]:
        """The classes, in order of first appearance."""
        with self.write_lock:
            return list(self.class_index.names)

    @property
    def n_features(self) -> int:
        """How many features the model holds."""
        return len(self.feature_table)

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Learn that `x` has the label `y`. A weight `w` of 0 changes nothing."""
        weight = check_weight(w)
        row = self.row_of(x)
        with self.write_lock:
            target = self.class_index.target(y)
            if weight and target == len(self.class_index.names):
                self.feature_table.check_fits(target + 1)
            self._learn(row, steps.one_lesson(row, target, weight), {target: y})

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        """The probability of each class, or `{}` before the first label."""
        row = self.row_of(x)
        with self.write_lock:
            return dict(zip(self.class_index.names, self._predict(row).tolist(), strict=True))

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        """The most probable class, or `None` before the first label. Ties go to the older."""
        row = self.row_of(x)
        with self.write_lock:
            names = self.class_index.names
            return names[self._predict(row).argmax()] if names else None

    def learn_many(self, X: Any, y: Any, w: Any = None, keep_order: bool = False) -> None:
        """Learn the rows as a `learn_one` loop would. `w` is one weight, or one for each row.

        Rows that are grouped by label are mixed first, always alike, unless you `keep_order`.
        """
        inputs = self.batch_of(X)
        with self.write_lock:
            plan = self.plan_for(len(inputs), y, w)
            mixed = None if keep_order else self.mixed_order(plan, inputs.texts)
            self.teach(inputs.blocks(mixed), plan if mixed is None else plan.part(mixed), False)

    def predict_proba_many(self, X: Any) -> Any:
        """A dict for each row of a list, or else a frame with a column for each class."""
        inputs = self.batch_of(X)
        with self.write_lock:
            return frames.frame_like(
                inputs.origin, self.probabilities_of(inputs), self.class_index.names
            )

    def predict_many(self, X: Any) -> Any:
        """The most probable class of each row: a list for a list, or else a series."""
        inputs = self.batch_of(X)
        with self.write_lock:
            predicted = []
            for *_, answers in self.answers_to(inputs):
                predicted += answers.name(answers.best())
            return frames.series_like(inputs.origin, predicted, self.class_index.names)

    def debug_one(self, x: Any) -> str:
        """A table to print: how much each feature adds to the answer's lead over the runner-up."""
        row = self.row_of(x)
        with self.write_lock:
            contest = explanation.contest(self.class_index.names, self._predict(row))
            prior = self._lead(rows.room_for(1, 0), contest)
            weights = [self._lead(single, contest) - prior for single in row.singles()]
        return explanation.table(contest, zip(map(str, x), weights, strict=True), {"prior": prior})

    def rename_label(self, old: Any, new: Any) -> None:
        """Give a class another label. If `new` is a class already, the two become one."""
        with self.write_lock, uninterrupted():
            position, heir = self.class_index.position(old), self.class_index.target(new)
            self.feature_table.edits += 1
            if heir in (position, len(self.class_index)):
                names = self.class_index.names
                self.class_index = Labels([*names[:position], new, *names[position + 1 :]])
            else:
                self._remove_class(position, heir)

    def remove_label(self, label: Any) -> None:
        """Forget a class. It is never predicted again, unless its label comes back."""
        with self.write_lock, uninterrupted():
            self._remove_class(self.class_index.position(label), None)

    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Answers:
        """Learn like `learn_many`, and return each row's prediction from before its label."""
        inputs = self.batch_of(X)
        with self.write_lock:
            return self.teach(inputs.blocks(), self.plan_for(len(inputs), y, w), True)

    def row_of(self, x: Any) -> Rows:
        return x if type(x) is Rows else dicts.row_of(x, self.signed_values)

    def batch_of(self, X: Any) -> Batch:
        return batch.of_features(X, self.signed_values)

    def _predict(self, row: Rows) -> Floats:
        """One row's probabilities, valid until this thread predicts again."""
        table = self.feature_table.arrays
        step = steps.one_question(row, table.width)
        self._run(row, step, 0, 1)
        return step.probabilities[0, : table.classes]

    def probabilities_of(self, inputs: Batch) -> Floats:
        matrix = np.empty((len(inputs), len(self.class_index)))
        for start, stop, answers in self.answers_to(inputs):
            matrix[start:stop] = answers.probabilities
        return matrix

    def answers_to(self, inputs: Batch) -> Iterator[tuple[int, int, Answers]]:
        for start, stop, block in inputs.blocks():
            step = steps.questions(block, self.feature_table.arrays.width)
            self._run(block, step, 0, block.size)
            shares = step.probabilities[:, : len(self.class_index)]
            yield start, stop, Answers(self.class_index.names, shares)

    def mixed_order(self, plan: Plan, texts: list[str] | None) -> Ints | None:
        """A better order for rows that are grouped by label."""
        if self._depends_on_order and order.is_grouped(plan.targets):
            return order.mixed_order(len(plan.targets), texts)
        return None

    def plan_for(self, size: int, y: Any, w: Any) -> Plan:
        """Check the labels and weights of a batch, before anything changes."""
        labels = frames.to_list(y, "labels")
        checks.same_length(labels, size, "labels")
        weights = weights_of(w, size)
        targets, new = self.class_index.targets(labels, weights)
        if new:
            self.feature_table.check_fits(len(self.class_index) + len(new))
        return Plan(targets, weights, dict(enumerate(new, len(self.class_index))))

    def teach(self, blocks: Blocks, plan: Plan, answer: bool) -> Answers:
        size = len(plan.targets)
        classes = max(len(self.class_index), max(plan.newcomers, default=0) + 1)
        out = np.zeros((size if answer else 0, width_for(classes)))
        for start, stop, block in blocks:
            span, features = slice(start, stop), len(self.feature_table)
            if start == 0 and stop < size:
                with uninterrupted():
                    self.feature_table.reserve(_FIRST_BLOCK_FEATURES)
            step = steps.lessons(block, plan.targets[span], plan.weights[span], out[span])
            self._learn(block, step, plan.newcomers)
            if stop < size:
                pace = max(len(self.feature_table) - features, 0) / (stop - start)
                with uninterrupted():
                    self.feature_table.expect(pace * (size - stop))
        return Answers(self.labels, out[:, : len(self.class_index)])

    def _learn(self, rows: Rows, step: Step, newcomers: dict[int, Any]) -> None:
        """Carry out `step` on all `rows`. `newcomers` names the targets that are new classes."""
        self._advance(rows, step, newcomers, 0, len(rows.offsets) - 1)

    def _advance(
        self, rows: Rows, step: Step, newcomers: dict[int, Any], start: int, stop: int
    ) -> None:
        self.feature_table.edits += 1
        while (row := self._run(rows, step, start, stop)) < stop:
            with self._restructuring():
                while len(self.class_index) <= step.targets[row]:
                    self._add_class(newcomers[len(self.class_index)])
                silent = step._replace(probabilities=steps.NO_PROBABILITIES)
                while self._run(rows, silent, row, row + 1) == row:
                    self.feature_table.make_room()
            start = row + 1

    def _add_class(self, label: Any) -> None:
        self.feature_table.add_class()
        self.class_index.add(label)

    def _remove_class(self, position: int, heir: int | None) -> None:
        self.feature_table.edits += 1
        self.feature_table.remove_class(position, heir)
        self.class_index = Labels(
            self.class_index.names[:position] + self.class_index.names[position + 1 :]
        )

    def _lead(self, row: Rows, contest: explanation.Contest) -> float:
        """How far the answer's score, which adds up over features, is above the runner-up's."""
        self._predict(row)
        return contest.lead(self.feature_table.arrays.scores[0])

    @contextlib.contextmanager
    def _restructuring(self) -> Iterator[None]:
        """For changes that may add classes or move rows."""
        evictions = self.feature_table.evictions
        with uninterrupted():
            yield
            if self.feature_table.evictions > evictions:
                self._after_eviction()

    def _after_eviction(self) -> None:
        """Bring totals in line with the features that are left."""

    def learnt_state(self) -> State:
        return {"labels": self.labels, "table": self.feature_table.state()}

    def restore_state(self, state: State) -> None:
        self.class_index = Labels(state["labels"])
        self.feature_table.restore(state["table"])
        if len(self.class_index) != self.feature_table.arrays.classes:
            raise ValueError("the labels do not match the feature table")

    @property
    def _multiclass(self) -> bool:
        return True
