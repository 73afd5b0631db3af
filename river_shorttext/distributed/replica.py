"""An actor's copy of the model, which featurises, predicts and learns one shard."""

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

    model: bytes | None = None  # pickled, with vectors replaced by their place in `vectors`
    vectors: dict[int, Any] | None = None  # those not sent before
    classifier: Changes | None = None
    extensions: list[tuple[int, list[str], Array]] | None = None


def pickled(model: base.Estimator, vectors: list[Any]) -> bytes:
    """Pickle a model without its `vectors`. Word vectors that are not among them are appended."""
    from ray import cloudpickle  # a user's subclass may exist only in the driver

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> int | None:
            if isinstance(value, WordVectors) and value not in vectors:
                vectors.append(value)
            return next((place for place, each in enumerate(vectors) if each is value), None)

    Pickler(buffer := io.BytesIO(), protocol=5).dump(model)
    return buffer.getvalue()


class Replica:
    task: Any  # what `ranges.learn` or `encoding.learn` keeps between its jobs

    def __init__(self, update: Update) -> None:
        self.vectors: dict[int, Any] = {}
        self.catch_up(update)

    def catch_up(self, update: Update) -> None:
        if update.model is not None:
            self.parts = self.unpickle(update)
            self.parts.classifier.become_replica()
        if update.classifier is not None:
            self.follow([update.classifier])
        for position, words, vectors in update.extensions or ():
            self.parts.extensions[position].overwrite(words, vectors)

    def unpickle(self, update: Update) -> Parts:
        """A copy of the whole model."""
        vectors = self.vectors = self.vectors | (update.vectors or {})

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> Any:
                return vectors[place]

        return Parts(Unpickler(io.BytesIO(update.model or b"")).load())

    def follow(self, ranges: list[Changes]) -> None:
        """Take on the merged changes to each range of ids."""
        classifier = self.parts.classifier
        has_evicted = sharing.drop_evicted(classifier.feature_table, ranges)
        for changes in ranges:
            classifier.adopt(changes)
        if has_evicted and len(ranges) > 1:
            classifier.feature_table.sum_again()

    def learn(
        self, texts: Columns, plan: Plan, answer: bool, update: Update
    ) -> tuple[Answers, Changes | None]:
        """Learn the shard row by row, and report every feature that this touched."""
        self.catch_up(update)
        classifier, inputs = self.parts.classifier, self.parts.batch(texts)
        if not plan.weights.any():
            return classifier.answers_to(inputs), None
        answers = classifier.teach(inputs.blocks(), plan, answer)
        return answers, classifier.changes(*sharing.take_touched(classifier.feature_table))

    def gradients(
        self, texts: Columns, plan: Plan, answer: bool, update: Update
    ) -> tuple[Answers, Gradients | None]:
        """Predict the shard with the weights frozen, and sum its gradients."""
        self.catch_up(update)
        classifier, learnt = self.parts.classifier, plan.weights > 0
        assert isinstance(classifier, FTRLOneVsRest)
        rows = batch.computed(self.parts.batch(texts))
        answers = classifier.answers_to(batch.of_rows(rows))
        # Every shard must count its rows as negatives for the labels that are new in this round.
        known = classifier.labels
        classifier.add_classes(known + [y for at, y in plan.newcomers.items() if at >= len(known)])
        if not learnt.any():
            return answers, None
        targets, weights = plan.targets[learnt], plan.weights[learnt]
        return answers, classifier.gradients(rows.where(learnt), targets, weights)
