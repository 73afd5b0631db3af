"""What the classifiers share: River's methods for one label a row."""

from typing import Any

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.features import frames
from river_shorttext.features.batch import Batch
from river_shorttext.features.rows import Rows
from river_shorttext.features.weights import check_weight, weights_of
from river_shorttext.models import explanation
from river_shorttext.models.labels import Plan
from river_shorttext.models.table_model import TableModel
from river_shorttext.store import steps


class TableClassifier(TableModel, base.Classifier):
    """A model that gives each row one of its classes."""

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Learn that `x` has the label `y`. A weight `w` of 0 changes nothing."""
        weight, row = check_weight(w), self.row_of(x, True)
        with self.write_lock:
            target, classes = self.class_index.target(y), len(self.class_index.names)
            if weight and target == classes:
                self.feature_table.budget.check(classes + 1)
            step = steps.to_learn_one(row, classes + 1, target, weight)
            try:
                self.gate.shut()
                self._learn(row, step, {target: y}, 0, 1)
            finally:
                self.gate.open()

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

    def predict_proba_many(self, X: Any) -> Any:
        """A dict for each row of a list, or else a frame with a column for each class."""
        inputs = self.batch_of(X)
        labels, probabilities = self.answers_to(inputs)
        return frames.frame_like(inputs.origin, probabilities, labels)

    def predict_many(self, X: Any) -> Any:
        """The most probable class of each row: a list for a list, or else a series."""
        inputs = self.batch_of(X)
        best = np.empty(len(inputs), np.int64)
        try:
            self.gate.enter()
            labels = self.labels
            for start, stop, step in self._predict(inputs, False):
                best[start:stop] = step.best[:, 0]
        finally:
            self.gate.leave()
        return frames.labels_like(inputs.origin, labels, best)

    def debug_one(self, x: Any) -> str:
        """A table to print: how much each feature adds to the answer's lead over the runner-up."""
        row = self.row_of(x)
        with self.gate.reading():
            contest = explanation.contest(self.labels, self.probabilities_for(row))
            prior = self.lead(row.bare(), contest)
            weights = [self.lead(single, contest) - prior for single in row.singles()]
        return explanation.table(contest, zip(map(str, x), weights, strict=True), {"prior": prior})

    # What follows is for this package: see `protocol.py`.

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

    def plan_for(self, size: int, y: Any, w: Any) -> Plan:
        labels = frames.to_shared_list(y, "labels")
        checks.same_length(labels, size, "labels")
        weights = weights_of(w, size)
        targets, new = self.class_index.targets(labels, weights)
        if new:
            self.feature_table.budget.check(len(self.class_index) + len(new))
        return Plan(targets, weights, dict(enumerate(new, len(self.class_index))))

    @property
    def _multiclass(self) -> bool:
        return True
