import weakref
from typing import Any, Self

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.parameters import guard_parameters, parameters_of
from river_shorttext.distributed.driver import Driver
from river_shorttext.distributed.parts import Parts
from river_shorttext.distributed.pool import Traffic
from river_shorttext.features import frames
from river_shorttext.models import Drift, FTRLOneVsRest
from river_shorttext.models.answers import Answers
from river_shorttext.models.labels import Plan
from river_shorttext.text.columns import Columns


@guard_parameters()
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
        """If this raises, `model` holds the rounds that were complete."""
        texts, classifier = self._parts.columns(X)[0], self._parts.classifier
        with self._driver.locked(texts.size):
            plan, first = classifier.plan_for(texts.size, y, w), next(iter(texts.values()))
            if not keep_order and (mixed := classifier.mixed_order(plan, first)) is not None:
                texts, plan = texts.part(mixed), plan.part(mixed)
            self._driver.play(texts, plan, answer=False)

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
