"""An actor's copy of the model, which featurises, predicts and learns one shard."""

import dataclasses
import io
import pickle
from typing import Any, NamedTuple

from river import base

from river_shorttext.core.arrays import Array
from river_shorttext.distributed.parts import Parts
from river_shorttext.embedding import WordVectors
from river_shorttext.features import batch
from river_shorttext.models.answers import Answers
from river_shorttext.models.ftrl import FTRLOneVsRest, Gradients
from river_shorttext.models.labels import Plan
from river_shorttext.store import sharing
from river_shorttext.store.sharing import Changes
from river_shorttext.text.columns import Columns


class Update(NamedTuple):
    """What the driver has that replicas lack: either a whole model, or changes."""

    model: bytes | None = None  # pickled, with word vectors replaced by their place in `vectors`
    vectors: dict[int, WordVectors] | None = None  # those not sent before
    classifier: Changes | None = None
    extensions: list[tuple[int, list[str], Array]] | None = None


def freeze(model: base.Estimator, vectors: list[WordVectors]) -> bytes:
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
            self.parts.classifier.adopt(update.classifier)
        for position, words, vectors in update.extensions or ():
            self.parts.extensions[position].overwrite(words, vectors)

    def learn(
        self, update: bytes, texts: Columns, plan: Plan, answer: bool
    ) -> tuple[Answers, Changes | None]:
        """Learn the shard row by row, and report every feature that this touched."""
        self.catch_up(pickle.loads(update))
        classifier = self.parts.classifier
        inputs = dataclasses.replace(self.parts.batch(texts), threaded=False)  # one core each
        answers = classifier.teach(inputs.blocks(), plan, answer)
        if not plan.weights.any():
            return answers, None
        return answers, classifier.changes(*sharing.take_touched(classifier.feature_table))

    def gradients(
        self, update: bytes, texts: Columns, plan: Plan, answer: bool
    ) -> tuple[Answers, Gradients | None]:
        """Predict the shard with the weights frozen, and sum its gradients."""
        self.catch_up(pickle.loads(update))
        classifier, learnt = self.parts.classifier, plan.weights > 0
        assert isinstance(classifier, FTRLOneVsRest)
        rows = batch.computed(self.parts.batch(texts))
        answers = classifier.answers_to(batch.of_rows(rows))
        # Every shard must count its rows as negatives for the labels that are new in this round.
        known = classifier.labels
        classifier.add_classes(known + [y for at, y in plan.newcomers.items() if at >= len(known)])
        if not learnt.any():
            return answers, None
        lessons = rows.where(learnt), plan.targets[learnt], plan.weights[learnt]
        return answers, classifier.gradients(*lessons)

    def _refill(self, frozen: bytes) -> None:
        vectors = self.vectors

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> WordVectors:
                return vectors[place]

        self.parts = Parts(Unpickler(io.BytesIO(frozen)).load())
        self.parts.classifier.become_replica()
