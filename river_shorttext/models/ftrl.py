from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Ints
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.core.state import State, uninterrupted
from river_shorttext.features.rows import Rows
from river_shorttext.models import _ftrl, steps
from river_shorttext.models._lookup import Step
from river_shorttext.models.answers import Answers
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.drift import Drift, Lessons, Monitor, TimeFactor
from river_shorttext.models.steps import Plan
from river_shorttext.models.table import Shape, width_for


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
        super().__init__(Shape(np.float32, planes=2), max_memory_mb)
        self.alpha = checks.number("alpha", alpha, 1e-9, 1e6)
        self.beta = checks.number("beta", beta)
        self.l1 = checks.number("l1", l1)
        self.l2 = checks.number("l2", l2)
        if loss not in ("log", "squared_hinge"):
            raise ValueError(f"loss must be 'log' or 'squared_hinge', not {loss!r}")
        self.loss = loss
        self._rule = _ftrl.rule_for(self.alpha, self.beta, self.l1, self.l2, loss != "log")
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

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        return _ftrl.run(self.feature_table.arrays, self._rule, rows, step, start, stop)

    def _learn(self, rows: Rows, step: Step, newcomers: dict[int, Any]) -> None:
        if self._monitor is None:
            return super()._learn(rows, step, newcomers)
        if not len(step.probabilities):
            width = width_for(len(self.class_index) + len(newcomers))
            step = step._replace(probabilities=np.zeros((rows.size, width)))
        for start, stop in self._monitor.spans(step.weights):
            with uninterrupted():
                self._advance(rows, step, newcomers, start, stop)
                span = slice(start, stop)
                plan = Plan(step.targets[span], step.weights[span], {})
                best = Answers(self.class_index.names, step.probabilities[span]).best()
                self._watch(self._monitor, plan, best, partial(rows.between, start, stop))
        return None

    def _watch(
        self, monitor: Monitor, plan: Plan, predicted: Ints, rows: Callable[[], Rows]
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
            self.feature_table.numbers[:] *= np.float32(monitor.factor.decay)
        step = steps.lessons(*chunk, steps.NO_PROBABILITIES)
        for _ in range(monitor.factor.passes - 1):
            self._advance(chunk.rows, step, {}, 0, chunk.rows.size)
        return chunk.rows

    def _remove_class(self, position: int, heir: int | None) -> None:
        super()._remove_class(position, heir)
        if self._monitor is not None:
            self._monitor.remove_class(position, heir)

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
