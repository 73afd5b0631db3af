import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Floats, Ids, Ints
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.core.state import State, uninterrupted
from river_shorttext.experts import ftrl
from river_shorttext.features.rows import Rows
from river_shorttext.models import _ftrl
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.drift import Lessons, Monitor, TimeFactor
from river_shorttext.models.events import Drift
from river_shorttext.models.labels import Plan
from river_shorttext.store import sharing, steps
from river_shorttext.store.lookup import Step
from river_shorttext.store.table import FeatureTable


class Gradients(NamedTuple):
    """A shard's sums over one synchronous round: for the constant, then for each id."""

    labels: list[Any]
    ids: Ids
    heat: Array
    sums: Floats
    squares: Floats


@guard_parameters("alpha", "beta", "l1", "l2", "loss", derived=["_rule"])
class FTRLOneVsRest(TableClassifier):
    """One linear model for each label, each learnt by FTRL-Proximal.

    It takes any dict of numeric features. Labels and features may appear at any time. A class's
    probability is its model's sigmoid, divided by the sum over all classes.

    Parameters
    ----------
    alpha
        The learning rate. The default suits counts and vectors of length 1.
    beta
        Slows each feature's first steps.
    l1
        L1 regularisation, which keeps the weights of weak features at zero.
    l2
        L2 regularisation.
    loss
        `"log"` is logistic regression. `"squared_hinge"` leaves well-classified rows alone and is
        damped so that no row overshoots.
    drift
        A `TimeFactor`, to learn a chunk again when accuracy falls. A bare River drift detector
        stands for `TimeFactor(detector=...)`.
    max_memory_mb
        The memory budget. Once it is reached, rare and stale features make way for new ones.

    Examples
    --------
    >>> import river_shorttext as rst

    >>> model = rst.Ngrams() | rst.FTRLOneVsRest()
    >>> model.learn_many(["my card was declined", "where is my parcel"], ["billing", "delivery"])
    >>> model.learn_one("card charged twice", "billing")
    >>> model.predict_many(["card refused", "where is it"])
    ['billing', 'delivery']

    References
    ----------
    [^1]: McMahan et al., 2013. Ad click prediction: a view from the trenches.
    """

    def __init__(
        self,
        alpha: float = 0.25,
        beta: float = 0.1,
        l1: float = 0.0,
        l2: float = 0.0,
        loss: Literal["log", "squared_hinge"] = "log",
        drift: Any = None,
        max_memory_mb: float = 512,
    ) -> None:
        super().__init__(max_memory_mb)
        self.feature_table = FeatureTable(ftrl.PLANES, np.float32, max_memory_mb)
        self.alpha = checks.number("alpha", alpha, 1e-9, 1e6)
        self.beta = checks.number("beta", beta)
        self.l1 = checks.number("l1", l1)
        self.l2 = checks.number("l2", l2)
        if loss not in ("log", "squared_hinge"):
            raise ValueError(f"loss must be 'log' or 'squared_hinge', not {loss!r}")
        self.loss = loss
        self._rule = ftrl.rule_for(self.alpha, self.beta, self.l1, self.l2, plane=0)
        self.drift = drift
        if drift is not None and not isinstance(drift, TimeFactor):
            drift = TimeFactor(detector=drift)
        self._monitor = None if drift is None else Monitor(drift)

    @property
    def drifts(self) -> list[Drift]:
        """The drifts that the time factor found, up to the latest 10,000."""
        with self.write_lock:
            return [] if self._monitor is None else list(self._monitor.drifts)

    @property
    def rows_watched(self) -> int:
        return 0 if self._monitor is None else self._monitor.rows_learnt

    def become_replica(self) -> None:
        super().become_replica()
        self._monitor = None

    def watch(self, plan: Plan, predicted: Ints, rows: Callable[[slice], Rows]) -> list[Ids] | None:
        """Show the time factor what shards predicted. Return the changed ids; None is all."""
        if (monitor := self._monitor) is None:
            return []
        spans = [slice(*span) for span in monitor.spans(plan.weights)]
        chunks = (self._watch(monitor, plan.part(s), predicted[s], partial(rows, s)) for s in spans)
        replayed = [chunk.ids for chunk in chunks if chunk is not None]
        return None if replayed and monitor.factor.decay < 1 else replayed

    def gradients(self, rows: Rows, targets: Ints, weights: Floats) -> Gradients:
        """For a replica: the sums over some rows, with the weights frozen."""
        import scipy.sparse

        table = self.feature_table
        table.make_room(len(rows.ids))
        step = steps.to_learn(rows, table.arrays.width, targets, weights)
        errors = np.empty((rows.size, table.arrays.width))
        _ftrl.errors(table.arrays, self._rule, self.loss != "log", rows, step, errors)
        slopes = errors[:, : len(self.class_index)] * weights[:, None]
        ids, columns = np.unique(rows.ids, return_inverse=True)
        heat = np.bincount(columns, rows.values != 0, len(ids))
        inputs = scipy.sparse.csr_array((rows.values, columns, rows.offsets), (rows.size, len(ids)))
        inputs = inputs.T[heat > 0]
        sums = np.vstack([slopes.sum(axis=0), inputs @ slopes])
        squares = np.vstack([(slopes**2).sum(axis=0), inputs**2 @ slopes**2])
        return Gradients(self.labels, ids[heat > 0], heat[heat > 0], sums, squares)

    def descend(self, shards: list[Gradients]) -> None:
        """One synchronous step, on the sum of the shards' gradients. Shut the gate first."""
        self.add_classes(max((shard.labels for shard in shards), key=len))
        ids, places = np.unique(np.concatenate([s.ids for s in shards]), return_inverse=True)
        heat = np.bincount(places, np.concatenate([shard.heat for shard in shards]), len(ids))
        sums, squares = np.zeros((2, len(ids) + 1, len(self.class_index)))
        for shard in shards:
            at = np.append(0, 1 + np.searchsorted(ids, shard.ids))
            sums[at, : len(shard.labels)] += shard.sums
            squares[at, : len(shard.labels)] += shard.squares
        table, done = self.feature_table, 0
        rows = sharing.claim(table, ids, heat.astype(np.float32))
        while (done := _ftrl.take_steps(table.arrays, self._rule, rows, sums, squares, done)) < len(
            rows
        ):
            table.reserve_spill()

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        table = self.feature_table.arrays
        return _ftrl.run[type(table)](
            table, self._rule, self.loss != "log", rows, step, start, stop
        )

    def _learn(
        self, rows: Rows, step: Step, newcomers: dict[int, Any], start: int, stop: int
    ) -> None:
        if self._monitor is None:  # `super()` would take longer
            return TableClassifier._learn(self, rows, step, newcomers, start, stop)  # noqa: SLF001
        if not len(step.best):
            step = step._replace(best=np.empty((rows.size, 2)))
        for span in itertools.starmap(slice, self._monitor.spans(step.weights[:stop])):
            with uninterrupted():
                super()._learn(rows, step, newcomers, span.start, span.stop)
                plan = Plan(step.targets[span], step.weights[span], {})
                self._watch(self._monitor, plan, step.best[span, 0], partial(rows.take, span))
        return None

    def _watch(
        self, monitor: Monitor, plan: Plan, predicted: Array, rows: Callable[[], Rows]
    ) -> Rows | None:
        """Show one span to the time factor. If it calls for a replay, return the rows replayed."""
        learnt = plan.weights > 0
        targets, weights = plan.targets[learnt], plan.weights[learnt]
        if not len(targets):
            return None
        hits = predicted[learnt] == targets
        chunk = monitor.observe(hits, lambda: Lessons(rows().where(learnt), targets, weights))
        if chunk is None:
            return None
        if monitor.factor.decay < 1:
            self.feature_table.scale(monitor.factor.decay)
        step = steps.to_learn(chunk.rows, len(self.class_index), chunk.targets, chunk.weights)
        for _ in range(monitor.factor.passes - 1):
            super()._learn(chunk.rows, step, {}, 0, chunk.rows.size)
        return chunk.rows

    def _move_classes(self, removed: int, new: Ints) -> None:
        super()._move_classes(removed, new)
        if self._monitor is not None:
            self._monitor.move_classes(new)

    def learnt_state(self) -> State:
        return super().learnt_state() | {"drift": self._monitor and self._monitor.state()}

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        if self._monitor is not None and state["drift"] is not None:
            self._monitor.restore(state["drift"], len(self.class_index))

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}
        yield {"loss": "squared_hinge"}
