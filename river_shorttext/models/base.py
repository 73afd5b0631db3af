"""What the classifiers share: River's methods, all built on one test-then-train step."""

import abc
from collections.abc import Iterator
from typing import Any

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Floats, Ids, Ints
from river_shorttext.core.locks import Gate
from river_shorttext.core.state import State, Stateful, uninterrupted
from river_shorttext.features import batch, dicts, frames, order
from river_shorttext.features.batch import Batch, Blocks
from river_shorttext.features.rows import Rows
from river_shorttext.features.weights import check_weight, weights_of
from river_shorttext.models import explanation
from river_shorttext.models.answers import Answers, named
from river_shorttext.models.labels import Labels, Plan
from river_shorttext.store import saving, sharing, steps
from river_shorttext.store.budget import width_for
from river_shorttext.store.lookup import Step
from river_shorttext.store.sharing import Changes
from river_shorttext.store.table import FeatureTable

_FIRST_BLOCK_FEATURES = 6000  # about what it brings; a long batch skips the smaller tables


class TableClassifier(Stateful, base.Classifier):
    """A classifier whose single kernel predicts each row from a feature table, then learns it.

    `write_lock` is held through any call that changes or saves it, and `gate` is shut only while a
    block of rows is learnt. So predictions run in parallel, and between the blocks of a long batch.
    """

    signed_values = True  # whether feature values may be negative
    _depends_on_order = True
    _rule: Any = None  # the kernel's parameters
    feature_table: FeatureTable

    def __init__(self, max_memory_mb: float) -> None:
        super().__init__()
        checks.number("max_memory_mb", max_memory_mb, 0, np.inf, above=True)
        self.max_memory_mb = max_memory_mb
        self.class_index, self.gate = Labels(), Gate(self.write_lock)

    @abc.abstractmethod
    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        """Call the kernel. It returns `stop`, or the row that it predicted but could not learn."""

    @property
    def labels(self) -> list[Any]:
        """The classes, in order of first appearance."""
        return list(self.class_index.names)

    @property
    def n_features(self) -> int:
        """How many features the model holds."""
        with self.gate.reading():
            return len(self.feature_table)

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Learn that `x` has the label `y`. A weight `w` of 0 changes nothing."""
        weight = check_weight(w)
        row = self.row_of(x, True)
        with self.write_lock, self.gate:
            target, classes = self.class_index.target(y), len(self.class_index.names)
            if weight and target == classes:
                self.feature_table.budget.check(classes + 1)
            self._learn(
                row, steps.to_learn_one(row, classes + 1, target, weight), {target: y}, 0, 1
            )

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        """The probability of each class, or `{}` before the first label."""
        row = self.row_of(x)
        try:
            self.gate.enter()
            names = self.class_index.names
            shares = self.look_at(row).probabilities[0, : len(names)]
            return dict(zip(names, shares.tolist(), strict=True))
        finally:
            self.gate.leave()

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        """The most probable class, or `None` before the first label. Ties go to the older."""
        row = self.row_of(x)
        try:
            self.gate.enter()
            names = self.class_index.names
            return names[int(self.look_at(row).best.item(0))] if names else None
        finally:
            self.gate.leave()

    def learn_many(self, X: Any, y: Any, w: Any = None, keep_order: bool = False) -> None:
        """Learn the rows as a `learn_one` loop would. `w` is one weight, or one for each row.

        Rows that are grouped by label are mixed first, always alike, unless you `keep_order`.
        """
        inputs = self.batch_of(X, True)
        with self.write_lock:
            plan = self.plan_for(len(inputs), y, w)
            mixed = None if keep_order else self.mixed_order(plan, inputs.texts)
            self.teach(inputs.blocks(mixed), plan if mixed is None else plan.part(mixed), False)

    def predict_proba_many(self, X: Any) -> Any:
        """A dict for each row of a list, or else a frame with a column for each class."""
        inputs = self.batch_of(X)
        labels, probabilities = self.answers_to(inputs)
        return frames.frame_like(inputs.origin, probabilities, labels)

    def predict_many(self, X: Any) -> Any:
        """The most probable class of each row: a list for a list, or else a series."""
        inputs, predicted = self.batch_of(X), []
        with self.gate.reading():
            labels = self.labels
            for *_, step in self._predict(inputs, False):
                predicted += named(labels, step.best[:, 0].astype(np.int64))
        return frames.series_like(inputs.origin, predicted, labels)

    def debug_one(self, x: Any) -> str:
        """A table to print: how much each feature adds to the answer's lead over the runner-up."""
        row = self.row_of(x)
        with self.gate.reading():
            contest = explanation.contest(self.labels, self.probabilities_for(row))
            prior = self.lead(row.bare(), contest)
            weights = [self.lead(single, contest) - prior for single in row.singles()]
        return explanation.table(contest, zip(map(str, x), weights, strict=True), {"prior": prior})

    def rename_label(self, old: Any, new: Any) -> None:
        """Give a class another label. If `new` is a class already, the two become one."""
        with self.write_lock, self.gate, uninterrupted():
            position, into = self.class_index.position(old), self.class_index.target(new)
            if into in (position, len(self.class_index)):
                names = self.class_index.names
                self.class_index = Labels([*names[:position], new, *names[position + 1 :]])
                self.feature_table.edits += 1
            else:
                self._remove_class(position, into)

    def remove_label(self, label: Any) -> None:
        """Forget a class. It is never predicted again, unless its label comes back."""
        with self.write_lock, self.gate, uninterrupted():
            self._remove_class(self.class_index.position(label), None)

    # What follows is for this package: see `protocol.py`.

    def row_of(self, x: Any, in_full: bool = False) -> Rows:
        """Unless it is wanted `in_full`, a row may lack what would not change its answer."""
        return x if type(x) is Rows else dicts.row_of(x, self.signed_values)

    def batch_of(self, X: Any, in_full: bool = False) -> Batch:
        return batch.of_features(X, self.signed_values)

    def look_at(self, row: Rows) -> Step:
        """Predict one row, inside the gate. The step is valid until this thread predicts again."""
        step = steps.to_predict_one(row, self.feature_table.arrays.width)
        self._run(row, step, 0, 1)
        return step

    def probabilities_for(self, row: Rows) -> Floats:
        return self.look_at(row).probabilities[0, : len(self.class_index)]

    def lead(self, row: Rows, contest: explanation.Contest) -> float:
        """How far the answer's score, which adds up over features, is above the runner-up's."""
        return contest.lead(self.look_at(row).scratch.scores[0])

    def ranked(self, inputs: Batch, top: int) -> tuple[list[Any], Ints, Floats]:
        """The labels, and each row's `top` positions among them and their probabilities."""
        with self.gate.reading():
            labels = self.labels
            best = np.empty((len(inputs), max(min(top, len(labels)), 1), 2))
            for start, stop, step in self._predict(inputs, top > 1):
                best[start:stop, 0], shares = step.best, step.probabilities[:, : len(labels)]
                for rank in range(1, best.shape[1]):
                    shares[np.arange(len(shares)), best[start:stop, rank - 1, 0].astype(int)] = -1
                    best[start:stop, rank] = np.c_[shares.argmax(axis=1), shares.max(axis=1)]
        return labels, best[..., 0].astype(np.int64), best[..., 1]

    def answers_to(self, inputs: Batch) -> Answers:
        with self.gate.reading():
            matrix = np.empty((len(inputs), len(self.class_index)))
            for start, stop, step in self._predict(inputs, True):
                matrix[start:stop] = step.probabilities[:, : matrix.shape[1]]
            return Answers(self.labels, matrix)

    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Answers:
        """Learn in order, and return each row's prediction from before its label."""
        inputs = self.batch_of(X, True)
        with self.write_lock:
            return self.teach(inputs.blocks(), self.plan_for(len(inputs), y, w), True)

    def plan_for(self, size: int, y: Any, w: Any) -> Plan:
        """Check the labels and weights of a batch, before anything changes."""
        labels = frames.to_list(y, "labels")
        checks.same_length(labels, size, "labels")
        weights = weights_of(w, size)
        targets, new = self.class_index.targets(labels, weights)
        if new:
            self.feature_table.budget.check(len(self.class_index) + len(new))
        return Plan(targets, weights, dict(enumerate(new, len(self.class_index))))

    def mixed_order(self, plan: Plan, texts: list[str] | None) -> Ints | None:
        """A better order for rows that are grouped by label."""
        if self._depends_on_order and order.is_grouped(plan.targets):
            return order.mixed_order(len(plan.targets), texts)
        return None

    def teach(self, blocks: Blocks, plan: Plan, answer: bool) -> Answers:
        size, table = len(plan.targets), self.feature_table
        width = width_for(max(len(self.class_index), max(plan.newcomers, default=0) + 1))
        best, out = np.empty((size * answer, 2)), np.zeros((size * answer, width))
        for start, stop, block in blocks:
            span, features = slice(start, stop), len(table)
            answers = best[span], out[span]
            step = steps.to_learn(block, width, plan.targets[span], plan.weights[span], *answers)
            step = step._replace(source=plan.source) if plan.source else step
            if start == 0 and stop < size:
                with uninterrupted():
                    table.reserve(_FIRST_BLOCK_FEATURES)
            with self.gate:
                self._learn(block, step, plan.newcomers, 0, stop - start)
            if stop < size:
                with uninterrupted():
                    table.expect(max(len(table) - features, 0) / (stop - start) * (size - stop))
        return Answers(self.labels, out[:, : len(self.class_index)])

    def become_replica(self) -> None:
        """Leave all that is decided for the whole model, such as evicting, to the original."""
        sharing.lift_budget(self.feature_table)

    def changes(self, ids: Ids, heat: Array, rows: Ints) -> Changes:
        table = self.feature_table
        shared = table.totals.copy(), table.state.copy(), self._own_arrays()
        return Changes(self.labels, ids, heat, table.export(rows), *shared)

    def adopt(self, changes: Changes) -> None:
        """Become equal again to the model that this is a replica of."""
        self.add_classes(changes.labels)
        sharing.adopt(self.feature_table, changes)

    def merge(self, shards: list[Changes]) -> None:
        """Fold in what replicas have learnt. Shut the gate first."""
        self.add_classes(max((shard.labels for shard in shards), key=len))
        sharing.merge(self.feature_table, shards, self._leader(shards), self._rule)

    def add_classes(self, labels: list[Any]) -> None:
        for label in labels[len(self.class_index) :]:
            self._add_class(label)

    def learnt_state(self) -> State:
        return {"labels": self.labels, "table": saving.state_of(self.feature_table)}

    def restore_state(self, state: State) -> None:
        self.class_index = Labels(state["labels"])
        saving.restore(self.feature_table, state["table"], len(self.class_index))

    def _own_arrays(self) -> dict[str, Array]:
        """What it has learnt beside its table."""
        return {}

    def _leader(self, shards: list[Changes]) -> Changes:
        """The shard whose word counts where values can be neither added nor averaged."""
        return shards[0]

    def _predict(
        self, inputs: Batch, with_probabilities: bool, columns: int = 2
    ) -> Iterator[tuple[int, int, Step]]:
        def predict(block: Rows) -> Step:
            step = steps.to_predict(
                block, self.feature_table.arrays.width, with_probabilities, columns
            )
            self._run(block, step, 0, block.size)
            return step

        return inputs.through(predict)

    def _learn(
        self, rows: Rows, step: Step, newcomers: dict[int, Any], start: int, stop: int
    ) -> None:
        """Carry out `step` on some `rows`. `newcomers` names the targets that are new classes."""
        self.feature_table.edits += 1
        while start < stop and (row := self._run(rows, step, start, stop)) < stop:
            with uninterrupted():
                while len(self.class_index) <= step.targets[row]:
                    self._add_class(newcomers[len(self.class_index)])
                silent = step._replace(best=steps.NOTHING, probabilities=steps.NOTHING)
                while self._run(rows, silent, row, row + 1) == row:
                    self.feature_table.make_room()
            start = row + 1

    def _add_class(self, label: Any) -> None:
        self.feature_table.add_class()
        self.class_index.add(label)

    def _remove_class(self, position: int, into: int | None) -> None:
        names = self.class_index.names
        new = np.arange(len(names)) - (np.arange(len(names)) > position)
        new[position] = -1 if into is None else new[into]
        self._move_classes(position, new)
        self.class_index = Labels(names[:position] + names[position + 1 :])

    def _move_classes(self, removed: int, new: Ints) -> None:
        self.feature_table.remove_class(removed, new)

    @property
    def _multiclass(self) -> bool:
        return True
