"""Choosing how a call's rows are shared out among the workers.

Long calls go to `ranges.py`, or with an encoder to `encoding.py`. Here are the rounds that the
driver merges itself, for short calls and for models that need the driver after each round.
"""

import contextlib
import functools
import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from river_shorttext.core.arrays import Floats, Ids
from river_shorttext.core.state import uninterrupted
from river_shorttext.distributed import datasets, encoding, ranges
from river_shorttext.distributed.parts import Parts
from river_shorttext.distributed.pool import Job, Pool
from river_shorttext.distributed.replica import Replica
from river_shorttext.distributed.sources import Blocks, Listed, Source, dataset_of, pieces
from river_shorttext.distributed.sync import Sync
from river_shorttext.features import batch
from river_shorttext.models import FTRLOneVsRest
from river_shorttext.models.answers import Answers
from river_shorttext.models.labels import Plan
from river_shorttext.text.columns import Columns

_FIRST_ROUND = 64  # rows for each worker
_LARGEST_ROUND = 250_000
_ROUND_SHARE = 0.5  # of the rows learnt so far: a trained model loses little by merging late
_FEATURES_PER_ROW = 20  # to guess how many rows a given model has learnt
_MIN_REMOTE_ROWS = 32  # fewer are quicker on the driver
_MIN_RANGES_ROWS = 200_000  # and at least one for each feature, as the whole model travels
_SPAN = 4_000_000  # rows for each worker, after which the driver's model catches up
_ENCODED_SPAN = 100_000
_ANSWERED_AT_ONCE = 100_000


class Driver:
    """The work behind `Sharded`. It holds the whole model, and starts workers on first use."""

    def __init__(
        self,
        parts: Parts,
        workers: int,
        sync_every: int | None,
        address: str | None,
        timeout: float,
    ) -> None:
        self.parts, self.workers, self.sync_every = parts, workers, sync_every
        self.address, self.timeout = address, timeout
        self.pool: Pool | None = None
        self._starting = threading.Lock()
        self.rows_learnt = parts.classifier.n_features // _FEATURES_PER_ROW

    def start(self) -> Pool:
        with self._starting:
            if self.pool is None:
                sync = self.sync = Sync(self.parts)
                self.pool = Pool(
                    self.workers + self.parts.has_encoder,  # one more learns from their vectors
                    lambda _: Job(Replica, (sync.start(),)),
                    self.address,
                    self.timeout,
                )
            return self.pool

    @contextlib.contextmanager
    def locked(self, rows: float) -> Iterator[None]:
        """Lock the model for a call. Ray starts first, since its forks would wait for the lock."""
        if rows >= (1 if self.sync_every else _MIN_REMOTE_ROWS):
            self.start()
        with self.parts.classifier.write_lock:
            yield

    def close(self) -> None:
        pool, self.pool = self.pool, None
        if pool is not None:
            pool.close()

    @property
    def _sees_every_round(self) -> bool:
        """Whether the model has work for the driver after each round."""
        return bool(self.sync_every or self.parts.extenders or self._is_watched)

    def learn_listed(self, texts: Columns, plan: Plan) -> None:
        classifier, has_encoder = self.parts.classifier, self.parts.has_encoder
        least = encoding.PIECE if has_encoder else max(_MIN_RANGES_ROWS, classifier.n_features)
        if texts.size < least or self._sees_every_round:
            self.run(texts, plan, answer=False)
        else:
            self._learn_on_workers(
                Listed(texts, plan), [*classifier.labels, *plan.newcomers.values()]
            )

    def learn_blocks(self, blocks: Blocks, keep_order: bool) -> None:
        if not blocks.size:
            return
        labels, is_grouped = datasets.survey(self.start(), self.parts, blocks)
        if is_grouped and not keep_order:
            blocks = Blocks(blocks.dataset.random_shuffle(seed=0), blocks.label, blocks.weight)
        if not self._sees_every_round:
            self._learn_on_workers(blocks, labels)
            return
        for rows in pieces(range(blocks.size), _LARGEST_ROUND):
            cut, references = blocks.cut(rows)
            held = self.start().ray.get(references)
            self.run(cut.read(self.parts, *held), cut.plan(self.parts, *held), answer=False)

    def answer_blocks(self, blocks: Blocks, method: str) -> Any:
        if not blocks.size:
            return blocks.dataset
        pool, update = self.start(), self.sync.next_update()
        longest = encoding.PIECE if self.parts.has_encoder else _ANSWERED_AT_ONCE
        work = functools.partial(
            datasets.answers, pool, self.workers, blocks, method, longest, update
        )
        answered = pool.retrying(work)
        self.sync.merged(self.sync.mark(), [])
        return dataset_of(answered)

    def _learn_on_workers(self, source: Source, labels: list[Any]) -> None:
        """The workers learn a span of rows without the driver, whose model then catches up."""
        pool, classifier, has_encoder = self.start(), self.parts.classifier, self.parts.has_encoder
        for rows in pieces(
            range(source.size), self.workers * (_ENCODED_SPAN if has_encoder else _SPAN)
        ):
            update = self.sync.next_update(whole=True)
            if has_encoder:
                state = pool.retrying(functools.partial(encoding.learn, pool, source, rows, update))
                with classifier.gate, uninterrupted():
                    classifier.restore_state(state)
            else:
                arguments = pool, source, rows, self.rows_learnt, labels, update
                learnt = pool.retrying(functools.partial(ranges.learn, *arguments))
                with classifier.gate, uninterrupted():
                    ranges.take_over(classifier, learnt)
            self.rows_learnt += len(rows)

    def run(self, texts: Columns, plan: Plan, answer: bool) -> Answers:
        # A row that is only predicted must see all earlier labels, so it starts a new round.
        """Learn the rows that have weight. With `answer`, predict each row before its round."""
        learnt = plan.weights > 0
        breaks = (np.flatnonzero(learnt[:-1] & ~learnt[1:]) + 1).tolist() if answer else []
        if self.parts.has_encoder and learnt.any() and texts.size >= _MIN_REMOTE_ROWS:
            known = encoding.encode_on(
                self.start(), encoding.encode_texts, self.parts.texts_in(texts)
            )
            with cast(Any, self.parts.classifier).embedder.knowing(known.items()):
                return self._run_locally(texts, plan)
        if texts.size < (1 if self.sync_every else _MIN_REMOTE_ROWS * (len(breaks) + 1)):
            return self._run_locally(texts, plan)
        answers = [
            self._round(texts, plan, span, answer)
            for start, stop in itertools.pairwise([0, *breaks, texts.size])
            for span in self._spans(plan.weights, start, stop)
        ]
        return Answers.stack(answers)

    def _run_locally(self, texts: Columns, plan: Plan) -> Answers:
        classifier = self.parts.classifier
        if not plan.weights.any():
            return classifier.answers_to(self.parts.batch(texts))
        if not self.parts.view.transformers:
            return classifier.teach(self.parts.batch(texts, in_full=True).blocks(), plan, True)
        names = [*classifier.labels, *plan.newcomers.values()]
        labels = [names[min(target, len(names) - 1)] for target in plan.targets.tolist()]
        return self.parts.view.test_then_train(texts.rows(), labels, plan.weights)

    def _spans(self, weights: Floats, start: int, stop: int) -> Iterator[slice]:
        """The rows of each round."""
        learnt, done = start + np.flatnonzero(weights[start:stop]), 0
        while start < stop:
            grown = max(int(self.rows_learnt * _ROUND_SHARE), _FIRST_ROUND * self.workers)
            size = self.sync_every or grown
            end = stop if self.sync_every else min(stop, start + _LARGEST_ROUND * self.workers)
            if done + size < len(learnt):
                end = min(end, int(learnt[done + size]))
            yield slice(start, end)
            start, done = end, int(np.searchsorted(learnt, end))

    def _round(self, texts: Columns, plan: Plan, span: slice, answer: bool) -> Answers:
        """Deal the rows out in turn, and merge what the workers have learnt from them."""
        pool, classifier, own = self.start(), self.parts.classifier, plan.part(span)
        watched = self._is_watched
        newest = own.targets[own.weights > 0].max(initial=-1)
        plan = plan._replace(newcomers={k: y for k, y in plan.newcomers.items() if k <= newest})
        work: Any = Replica.gradients if self.sync_every else Replica.learn
        shards = [slice(span.start + n, span.stop, self.workers) for n in range(self.workers)]
        update = [pool.share(self.sync.next_update())]
        jobs = [Job(work, (texts.part(s), plan.part(s), answer or watched), update) for s in shards]
        replies = pool.each(jobs)
        answers = _interleaved([answers for answers, _ in replies])
        learnt = [report for _, report in replies if report is not None]
        with classifier.gate, uninterrupted():
            mark = self.sync.mark()
            if learnt and self.sync_every and isinstance(classifier, FTRLOneVsRest):
                classifier.descend(learnt)
            elif learnt:
                classifier.merge(learnt)
            replayed = self._watch(texts.part(span), own, answers) if watched else []
            for extender in self.parts.extenders:
                extender.learn_many(texts.part(span), own.weights)
            self.rows_learnt += int(np.count_nonzero(own.weights))
            if replayed is not None:
                self.sync.merged(mark, [report.ids for report in learnt] + replayed)
        return Answers(classifier.labels, answers.probabilities)

    @property
    def _is_watched(self) -> bool:
        classifier = self.parts.classifier
        return isinstance(classifier, FTRLOneVsRest) and classifier.drift is not None

    def _watch(self, texts: Columns, plan: Plan, answers: Answers) -> list[Ids] | None:
        """Run the time factor in stream order. Return the ids that it changed, or None for all."""
        classifier = self.parts.classifier
        assert isinstance(classifier, FTRLOneVsRest)
        return classifier.watch(
            plan, answers.best(), lambda span: batch.computed(self.parts.batch(texts.part(span)))
        )


def _interleaved(shards: Sequence[Answers]) -> Answers:
    labels = max((shard.labels for shard in shards), key=len)
    matrix = np.zeros((sum(len(shard.probabilities) for shard in shards), len(labels)))
    for worker, (_, probabilities) in enumerate(shards):
        matrix[worker :: len(shards), : probabilities.shape[1]] = probabilities
    return Answers(labels, matrix)
