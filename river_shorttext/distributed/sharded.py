import math
import weakref
from typing import Any, Self

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.parameters import guard_parameters, parameters_of
from river_shorttext.distributed.driver import Driver
from river_shorttext.distributed.parts import Parts
from river_shorttext.distributed.pool import Job, Traffic
from river_shorttext.distributed.sources import Blocks, dataset_of, is_dataset
from river_shorttext.features import frames
from river_shorttext.models import Drift, FTRLOneVsRest, tags
from river_shorttext.models.answers import Answers
from river_shorttext.models.labels import Plan
from river_shorttext.text.columns import Columns


@guard_parameters()
class Sharded(base.Classifier):
    """A model whose batches are featurised, predicted and learnt by Ray actors.

    The batch methods also take a Ray Dataset, whose blocks the workers read themselves. They learn
    in rounds and merge what they have learnt. With an encoder they encode, and the model ends just
    as it would locally. `model` is always whole: if a worker is lost, the work since `model` last
    changed is done again. `_one` calls stay on the driver. Use it in a `with` block, or `close` it.

    Parameters
    ----------
    model
        A `ShortTextClassifier`, a `ShortTextTagger`, or `Ngrams` or `Word2vecExtender` in front of
        `FTRLOneVsRest` or `WeightedNB`. It is trained in place.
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
        model: base.Estimator,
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
        self._driver = Driver(self._parts, self.workers, self.sync_every, address, self.timeout)
        weakref.finalize(self, self._driver.close)

    def __enter__(self) -> Self:
        self._driver.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        return type(self), tuple(parameters_of(self).values())

    def __str__(self) -> str:
        return f"Sharded({self.model})"

    def close(self) -> None:
        """Stop the workers, and the cluster if it was started for them. `model` lives on."""
        self._driver.close()

    @property
    def traffic(self) -> Traffic:
        """Jobs, bytes and worker time since the workers started."""
        return Traffic() if self._driver.pool is None else self._driver.pool.traffic

    @property
    def drifts(self) -> list[Drift]:
        return self._parts.view.drifts

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        self._parts.view.learner.learn_one(x, y, w=w)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        return self._parts.view.learner.predict_one(x)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> Any:
        return self._parts.view.learner.predict_proba_one(x)

    def learn_many(self, X: Any, y: Any, w: Any = None, keep_order: bool = False) -> None:
        """For a Dataset, `y` and `w` name columns. If this raises, `model` holds whole rounds."""
        if is_dataset(X):
            if not isinstance(y, str):
                raise TypeError(f"for a Dataset, y names a column, but is {checks.describe(y)}")
            blocks = Blocks(X, y, w)
            with self._driver.locked(math.inf):
                self._driver.learn_blocks(blocks, keep_order)
            return
        texts, classifier = self._parts.columns(X)[0], self._parts.classifier
        with self._driver.locked(texts.size):
            plan = classifier.plan_for(texts.size, y, w)
            if (
                not keep_order
                and (mixed := classifier.mixed_order(plan, self._parts.texts_in(texts))) is not None
            ):
                texts, plan = texts.part(mixed), plan.part(mixed)
            self._driver.learn_listed(texts, plan)

    def predict_many(self, X: Any) -> Any:
        """A Dataset comes back with the column `label`, or with one for each tag."""
        if is_dataset(X):
            return self._answer(X, "predict_many")
        texts, origin = self._parts.columns(X)
        answers = self._predict(texts)
        if self._parts.view.is_tagger:
            return tags.verdicts_like(origin, answers)
        return frames.series_like(origin, answers.name(answers.best()), answers.labels)

    def predict_proba_many(self, X: Any) -> Any:
        """A Dataset comes back with a column for each class or tag."""
        if is_dataset(X):
            return self._answer(X, "predict_proba_many")
        texts, origin = self._parts.columns(X)
        answers = self._predict(texts)
        if self._parts.view.is_tagger:
            return tags.chances_like(origin, answers)
        return frames.frame_like(origin, answers.probabilities, answers.labels)

    def dataset_from(self, jobs: list[Job]) -> tuple[Any, list[Any]]:
        """For this package: each job makes a block from a replica, and says something of it."""
        pool = self._driver.start()

        def make() -> tuple[list[Any], list[Any]]:
            made = [pool.submit(n % self.workers, job, split=2) for n, job in enumerate(jobs)]
            return [block for block, _ in made], [pool.fetch(said) for _, said in made]

        blocks, said = pool.retrying(make)
        return dataset_of(blocks), said

    def _answer(self, dataset: Any, method: str) -> Any:
        blocks = Blocks(dataset)
        with self._driver.locked(math.inf):
            return self._driver.answer_blocks(blocks, method)

    def _predict(self, texts: Columns) -> Answers:
        nothing = np.zeros(texts.size, np.int64), np.zeros(texts.size)
        with self._driver.locked(texts.size):
            return self._driver.play(texts, Plan(*nothing, {}), answer=True)

    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Answers:
        texts, classifier = self._parts.columns(X)[0], self._parts.classifier
        with self._driver.locked(texts.size):
            return self._driver.play(texts, classifier.plan_for(texts.size, y, w), answer=True)

    @property
    def rows_watched(self) -> int:
        return self._parts.view.rows_watched

    @property
    def _multiclass(self) -> bool:
        return True
