"""What the classifiers and the tagger share: a feature table, and one test-then-train step."""

import abc
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Ids, Ints
from river_shorttext.core.locks import Gate
from river_shorttext.core.state import State, Stateful, uninterrupted
from river_shorttext.features import batch, dicts, order
from river_shorttext.features.batch import Batch, Blocks
from river_shorttext.features.rows import Rows
from river_shorttext.models.answers import Answers
from river_shorttext.models.labels import Labels, Plan
from river_shorttext.store import saving, sharing, steps
from river_shorttext.store.budget import width_for
from river_shorttext.store.lookup import Step
from river_shorttext.store.sharing import Changes
from river_shorttext.store.table import FeatureTable

_FIRST_BLOCK_FEATURES = 6000  # about what it brings; a long batch skips the smaller tables


class TableModel(Stateful):
    """A model whose single kernel predicts each row from a feature table, then learns it.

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

    @abc.abstractmethod
    def plan_for(self, size: int, y: Any, w: Any) -> Plan:
        """Check the labels and weights of a batch, before anything changes."""

    @property
    def labels(self) -> list[Any]:
        """The classes, in order of first appearance."""
        return list(self.class_index.names)

    @property
    def n_features(self) -> int:
        """How many features the model holds."""
        with self.gate.reading():
            return len(self.feature_table)

    def learn_many(self, X: Any, y: Any, w: Any = None, keep_order: bool = False) -> None:
        """Learn the rows as a `learn_one` loop would. `w` is one weight, or one for each row.

        Rows that are grouped by label are mixed first, always alike, unless you `keep_order`.
        """
        inputs = self.batch_of(X, True)
        with self.write_lock:
            plan = self.plan_for(len(inputs), y, w)
            mixed = None if keep_order else self.mixed_order(plan, inputs.texts)
            blocks = inputs.through(self._making_room, mixed)
            self.teach(blocks, plan if mixed is None else plan.part(mixed), False)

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
            blocks = inputs.through(self._making_room)
            return self.teach(blocks, self.plan_for(len(inputs), y, w), True)

    def mixed_order(self, plan: Plan, texts: Sequence[str] | None) -> Ints | None:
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
        for label in labels[len(self.labels) :]:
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

    def _making_room(self, block: Rows) -> Rows:
        """Fresh memory is slow, so the thread that builds a block asks for what it may need."""
        if len(block.ids) > _FIRST_BLOCK_FEATURES:
            self.feature_table.touch(len(block.ids) // 4)
        return block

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
