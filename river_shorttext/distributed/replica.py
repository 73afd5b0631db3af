"""An actor's copy of the model, which featurises, predicts and learns one shard."""

import dataclasses
import io
import pickle
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Ints
from river_shorttext.distributed import _merging, changes, tables
from river_shorttext.distributed.changes import Changes, Gradients
from river_shorttext.distributed.parts import Parts
from river_shorttext.embedding import WordVectors
from river_shorttext.features import batch
from river_shorttext.features.rows import Rows
from river_shorttext.models import FTRLOneVsRest, ShortTextClassifier, steps
from river_shorttext.models.answers import Answers
from river_shorttext.models.steps import Plan
from river_shorttext.text.columns import Columns


class Update(NamedTuple):
    """What the driver has that replicas lack: either a whole model, or changes."""

    model: bytes | None = None  # pickled, with word vectors replaced by their place in `vectors`
    vectors: dict[int, WordVectors] | None = None  # those not sent before
    classifier: Changes | None = None
    extensions: list[tuple[int, list[str], Array]] | None = None


def freeze(model: Any, vectors: list[WordVectors]) -> bytes:
    """Pickle a model without its word vectors. Those not yet in `vectors` are appended."""
    from ray import cloudpickle  # a user's subclass may exist only in the driver

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> int | None:
            if not isinstance(value, WordVectors):
                return None
            if value not in vectors:
                vectors.append(value)
            return vectors.index(value)

    Pickler(frozen := io.BytesIO(), protocol=5).dump(model)
    return frozen.getvalue()


class Replica:
    def __init__(self, update: Update) -> None:
        self.vectors: dict[int, WordVectors] = {}
        self.catch_up(update)

    def catch_up(self, update: Update) -> None:
        self.vectors |= update.vectors or {}
        if update.model is not None:
            self._refill(update.model)
        if update.classifier is not None:
            changes.adopt(self.parts.classifier, update.classifier)
        for position, words, vectors in update.extensions or ():
            self.parts.extensions[position].overwrite(words, vectors)

    def learn(
        self, update: bytes, texts: Columns, plan: Plan, answer: bool
    ) -> tuple[Answers, Changes | None]:
        """Learn the shard row by row, and report every feature that this touched."""
        self.catch_up(pickle.loads(update))
        classifier, table = self.parts.classifier, self.parts.classifier.feature_table
        inputs = dataclasses.replace(self.parts.batch(texts), threaded=False)  # one core each
        answers = classifier.teach(inputs.blocks(), plan, answer)
        if not plan.weights.any():
            return answers, None
        slots = table.arrays.slots
        warm = np.flatnonzero(slots["heat"])
        touched = slots[warm]
        slots["heat"][warm] = 0
        rows = np.concatenate([np.arange(table.unnamed), touched["row"]])
        return answers, changes.changes_of(classifier, touched["id"], touched["heat"], rows)

    def gradients(
        self, update: bytes, texts: Columns, plan: Plan, answer: bool
    ) -> tuple[Answers, Gradients | None]:
        """Predict the shard with the weights frozen, and sum its gradients."""
        import scipy.sparse

        self.catch_up(pickle.loads(update))
        classifier, learnt = self.parts.classifier, plan.weights > 0
        assert isinstance(classifier, FTRLOneVsRest)
        rows = batch.computed(self.parts.batch(texts))
        answers = Answers(classifier.labels, classifier.probabilities_of(batch.of_rows(rows)))
        # Every shard must count its rows as negatives for the labels that are new in this round.
        for position in range(len(classifier.class_index), max(plan.newcomers, default=-1) + 1):
            classifier._add_class(plan.newcomers[position])
        if not learnt.any():
            return answers, None
        rows = rows.where(learnt)
        slopes = _slopes(classifier, rows, plan.targets[learnt], plan.weights[learnt])
        ids, columns = np.unique(rows.ids, return_inverse=True)
        heat = np.bincount(columns, rows.values != 0, len(ids))
        inputs = scipy.sparse.csr_array((rows.values, columns, rows.offsets), (rows.size, len(ids)))
        inputs = inputs.T[heat > 0]
        sums = np.vstack([slopes.sum(axis=0), inputs @ slopes])
        squares = np.vstack([(slopes**2).sum(axis=0), inputs**2 @ slopes**2])
        return answers, Gradients(classifier.labels, ids[heat > 0], heat[heat > 0], sums, squares)

    def _refill(self, frozen: bytes) -> None:
        vectors = self.vectors

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> WordVectors:
                return vectors[place]

        self.parts = Parts(Unpickler(io.BytesIO(frozen)).load())
        # Evicting, halving counts and watching for drift are the driver's business. Heat is left
        # to mark what a round has touched.
        classifier = self.parts.classifier
        tables.lift_budget(classifier.feature_table)
        classifier.feature_table.arrays.slots["heat"] = 0
        if isinstance(classifier, FTRLOneVsRest):
            classifier._monitor = None
        if isinstance(classifier, ShortTextClassifier):
            classifier._switches = classifier._switches._replace(max_count=np.inf)


def _slopes(model: FTRLOneVsRest, rows: Rows, targets: Ints, weights: Array) -> Array:
    model.feature_table.make_room(len(rows.ids))
    step = steps.lessons(rows, targets, weights, steps.NO_PROBABILITIES)
    slopes = np.empty((rows.size, model.feature_table.arrays.width))
    _merging.slopes(model.feature_table.arrays, model._rule, rows, step, slopes)
    return slopes[:, : len(model.class_index)]
