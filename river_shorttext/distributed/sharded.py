import itertools
import weakref
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from river import base

from river_shorttext.classify import Drift, FTRLOneVsRest, pipelines
from river_shorttext.classify.base import Answers, Plan
from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, Ids
from river_shorttext.core.state import parameters_of
from river_shorttext.distributed import changes
from river_shorttext.distributed.parts import Parts
from river_shorttext.distributed.pool import Job, Pool, Traffic
from river_shorttext.distributed.replica import Replica
from river_shorttext.distributed.sync import Sync
from river_shorttext.features import batch, frames
from river_shorttext.features.rows import Rows
from river_shorttext.text.inputs import Columns

_FIRST_ROUND = 64  # rows for each worker
_LARGEST_ROUND = 250_000
_ROUND_SHARE = 0.1  # of the rows learnt so far: a warm model loses little by merging late
_FEATURES_PER_ROW = 20  # to guess how warm a model arrives
_WORTH_A_CALL = 32  # rows


class Sharded(base.Classifier):
    """A model whose batches are featurised, predicted and learnt by Ray actors.

    Rows are dealt to the workers in rounds. After each, the driver merges what they learnt into
    `model`, which is therefore always whole: a lost worker is refilled from it and repeats its
    share. `_one` calls stay on the driver. Use it in a `with` block, or call `close`.

    Parameters
    ----------
    model
        A `ShortTextClassifier`, or `Ngrams` or `Word2vecExtender` in front of `FTRLOneVsRest` or
        `WeightedNB`. It is trained in place.
    workers
        How many actors to use.
    sync_every
        For `FTRLOneVsRest`: the paper's synchronous rounds of this many rows, with the weights
        frozen in each. The result is then the same for any number of workers. By default, workers
        learn row by row, in rounds that grow with the model, which is much faster.
    address
        A Ray cluster to use. See `cluster`.
    timeout
        Seconds to wait for a worker to come up, before raising `WorkersLostError`.
    """

    def __init__(
        self,
        model: Any,
        workers: int = 2,
        sync_every: int | None = None,
        address: str | None = None,
        timeout: float = 60,
    ) -> None:
        self.model, self._parts = model, Parts(model)
        self.workers = checks.integer("workers", workers, 1)
        self.sync_every = (
            None if sync_every is None else checks.integer("sync_every", sync_every, 1)
        )
        if sync_every and not isinstance(self._parts.classifier, FTRLOneVsRest):
            raise ValueError("sync_every is for FTRLOneVsRest only; leave it out")
        self.address = address
        self.timeout = checks.number("timeout", timeout, above=True)
        self._pool: Pool | None = None
        self._rows_learnt = self._parts.classifier.n_features // _FEATURES_PER_ROW

    def __enter__(self) -> Self:
        self._started()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        return type(self), tuple(parameters_of(self).values())

    def __str__(self) -> str:
        return f"Sharded({self.model})"

    def close(self) -> None:
        """Stop the workers, and the cluster if it was started for them. `model` lives on."""
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()

    @property
    def traffic(self) -> Traffic:
        """Jobs, bytes and worker time since the workers started."""
        return Traffic() if self._pool is None else self._pool.traffic

    @property
    def drifts(self) -> list[Drift]:
        return getattr(self._parts.classifier, "drifts", [])

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        self.model.learn_one(x, y, w=w)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        return self.model.predict_one(x)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> Any:
        return self.model.predict_proba_one(x)

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """If this raises, `model` holds the rounds that were complete."""
        self._test_then_train(X, y, w, answer=False)

    def predict_many(self, X: Any) -> Any:
        texts, origin = self._parts.columns(X)
        answers = self._predict(texts)
        return frames.series_like(origin, answers.name(answers.best()), answers.labels)

    def predict_proba_many(self, X: Any) -> Any:
        texts, origin = self._parts.columns(X)
        labels, probabilities = self._predict(texts)
        return frames.frame_like(origin, probabilities, labels)

    def _predict(self, texts: Columns) -> Answers:
        nothing = np.zeros(texts.size, np.int64), np.zeros(texts.size)
        with self._parts.classifier._lock:
            return self._play(texts, Plan(*nothing, {}), answer=True)

    def _test_then_train(self, X: Any, y: Any, w: Any = None, answer: bool = True) -> Answers:
        texts, classifier = self._parts.columns(X)[0], self._parts.classifier
        with classifier._lock:
            return self._play(texts, classifier._lesson_plan(texts.size, y, w), answer)

    def _play(self, texts: Columns, plan: Plan, answer: bool) -> Answers:
        # A row that is only predicted must see all earlier lessons, so it starts a new round.
        learnt = plan.weights > 0
        breaks = np.flatnonzero(learnt[:-1] & ~learnt[1:]) + 1 if answer else np.empty(0, int)
        if not texts.size or (
            not self.sync_every and texts.size < _WORTH_A_CALL * (len(breaks) + 1)
        ):
            return self._play_locally(texts, plan)
        answers = []
        for start, stop in itertools.pairwise([0, *breaks.tolist(), texts.size]):
            for span in self._rounds(plan.weights, start, stop):
                answers.append(self._round(texts.part(span), plan.part(span), answer))
        return Answers.stack(answers)

    def _play_locally(self, texts: Columns, plan: Plan) -> Answers:
        classifier = self._parts.classifier
        if not plan.weights.any():
            return Answers(classifier.labels, classifier._probabilities(self._parts.batch(texts)))
        names = [*classifier.labels, *plan.newcomers.values()]
        labels = [names[min(target, len(names) - 1)] for target in plan.targets.tolist()]
        return pipelines.test_then_train(self.model, texts.rows(), labels, plan.weights)

    def _rounds(self, weights: Floats, start: int, stop: int) -> Iterator[slice]:
        lessons, done = start + np.flatnonzero(weights[start:stop]), 0
        while start < stop:
            size = max(int(self._rows_learnt * _ROUND_SHARE), _FIRST_ROUND * self.workers)
            size = self.sync_every or size
            end = min(stop, start + _LARGEST_ROUND * self.workers) if not self.sync_every else stop
            if done + size < len(lessons):
                end = min(end, int(lessons[done + size]))
            yield slice(start, end)
            start, done = end, int(np.searchsorted(lessons, end))

    def _round(self, texts: Columns, plan: Plan, answer: bool) -> Answers:
        pool, classifier = self._started(), self._parts.classifier
        watched = getattr(classifier, "_monitor", None) is not None
        shards = [slice(worker, None, self.workers) for worker in range(self.workers)]
        work, update = (
            Replica.gradients if self.sync_every else Replica.learn,
            self._sync.next_update(),
        )
        newest = plan.targets[plan.weights > 0].max(initial=-1)
        plan = plan._replace(
            newcomers={k: label for k, label in plan.newcomers.items() if k <= newest}
        )
        jobs = [Job(work, (update, texts.part(s), plan.part(s), answer or watched)) for s in shards]
        replies, learnt = zip(*pool.each(jobs), strict=True)
        answers = _interleaved(replies)
        with classifier._restructuring():
            mark, learnt = self._sync.mark(), [shard for shard in learnt if shard is not None]
            if learnt:
                (changes.descend if self.sync_every else changes.merge)(classifier, learnt)  # type: ignore[operator]
            changed = [shard.ids for shard in learnt]
            replayed = self._watch(texts, plan, answers) if watched else []
            for extender in self._parts.extenders:
                extender.learn_many(texts, plan.weights)
            self._rows_learnt += int(np.count_nonzero(plan.weights))
            if replayed is not None:
                self._sync.merged(mark, changed + replayed)
        return Answers(classifier.labels, answers.probabilities)

    def _watch(self, texts: Columns, plan: Plan, answers: Answers) -> list[Ids] | None:
        """Run the time factor in stream order. Return the ids that it changed, or None for all."""
        classifier: Any = self._parts.classifier
        monitor, predicted, replayed = classifier._monitor, answers.best(), []

        def rows(span: slice) -> Rows:
            return batch.computed(self._parts.batch(texts.part(span)))

        for span in itertools.starmap(slice, monitor.spans(plan.weights)):
            again = classifier._watch(
                monitor, plan.part(span), predicted[span], partial(rows, span)
            )
            replayed += [] if again is None else [again.ids]
        return None if replayed and monitor.factor.decay < 1 else replayed

    def _started(self) -> Pool:
        if self._pool is None:
            sync = self._sync = Sync(self.model, self._parts)
            self._pool = Pool(
                self.workers, lambda _: Job(Replica, (sync.start(),)), self.address, self.timeout
            )
            weakref.finalize(self, self._pool.close)
        return self._pool

    @property
    def _rows_watched(self) -> int:
        return getattr(self._parts.classifier, "_rows_watched", 0)

    @property
    def _multiclass(self) -> bool:
        return True


def _interleaved(shards: tuple[Answers, ...]) -> Answers:
    labels = max((shard.labels for shard in shards), key=len)
    matrix = np.zeros((sum(len(shard.probabilities) for shard in shards), len(labels)))
    for worker, (_, probabilities) in enumerate(shards):
        matrix[worker :: len(shards), : probabilities.shape[1]] = probabilities
    return Answers(labels, matrix)
