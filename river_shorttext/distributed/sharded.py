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
        """The drifts that `model` has seen, oldest first."""
        return self._parts.view.drifts

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Learn that `x` has the label `y`, with the weight `w`, on the driver."""
        self._parts.view.learner.learn_one(x, y, w=w)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        """The model's answer for `x`, from the driver."""
        return self._parts.view.learner.predict_one(x)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> Any:
        """The model's probabilities for `x`, from the driver."""
        return self._parts.view.learner.predict_proba_one(x)

    def learn_many(self, X: Any, y: Any, w: Any = None, keep_order: bool = False) -> None:
        """Learn the rows on the workers. If this raises, `model` holds only whole rounds.

        Parameters
        ----------
        X
            What the model's own `learn_many` takes, or a Ray Dataset.
        y
            The labels or, for a Dataset, the name of their column.
        w
            One weight, or one for each row or, for a Dataset, the name of their column.
        keep_order
            Whether to leave rows that are grouped by label as they are, rather than mix them.
        """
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
            mixed = (
                None if keep_order else classifier.mixed_order(plan, self._parts.texts_in(texts))
            )
            if mixed is not None:
                texts, plan = texts.part(mixed), plan.part(mixed)
            self._driver.learn_listed(texts, plan)

    def predict_many(self, X: Any) -> Any:
        """As the model's own. A Dataset `X` gains the column `label`, or one for each tag."""
        if is_dataset(X):
            return self._answer(X, "predict_many")
        texts, origin = self._parts.columns(X)
        answers = self._predict(texts)
        if self._parts.view.is_tagger:
            return tags.verdicts_like(origin, answers)
        return frames.series_like(origin, answers.name(answers.best()), answers.labels)

    def predict_proba_many(self, X: Any) -> Any:
        """As the model's own. A Dataset `X` gains a column for each class or tag."""
        if is_dataset(X):
            return self._answer(X, "predict_proba_many")
        texts, origin = self._parts.columns(X)
        answers = self._predict(texts)
        if self._parts.view.is_tagger:
            return tags.chances_like(origin, answers)
        return frames.frame_like(origin, answers.probabilities, answers.labels)

    # What follows is for this package.

    def dataset_from(self, jobs: list[Job]) -> tuple[Any, list[Any]]:
        """Each job returns a block and a summary. Return their Dataset, and the summaries."""
        pool = self._driver.start()

        def make() -> tuple[list[Any], list[Any]]:
            made = [pool.submit(n % self.workers, job, split=2) for n, job in enumerate(jobs)]
            return [block for block, _ in made], [pool.fetch(summary) for _, summary in made]

        blocks, summaries = pool.retrying(make)
        return dataset_of(blocks), summaries

    def _answer(self, dataset: Any, method: str) -> Any:
        blocks = Blocks(dataset)
        with self._driver.locked(math.inf):
            return self._driver.answer_blocks(blocks, method)

    def _predict(self, texts: Columns) -> Answers:
        nothing = np.zeros(texts.size, np.int64), np.zeros(texts.size)
        with self._driver.locked(texts.size):
            return self._driver.run(texts, Plan(*nothing, {}), answer=True)

    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Answers:
        texts, classifier = self._parts.columns(X)[0], self._parts.classifier
        with self._driver.locked(texts.size):
            return self._driver.run(texts, classifier.plan_for(texts.size, y, w), answer=True)

    @property
    def rows_watched(self) -> int:
        return self._parts.view.rows_watched

    @property
    def _multiclass(self) -> bool:
        return True
