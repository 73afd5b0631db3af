from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from river_shorttext.classify import _ftrl
from river_shorttext.classify._table import Step
from river_shorttext.classify.base import TableClassifier
from river_shorttext.classify.table import Shape
from river_shorttext.core import checks
from river_shorttext.features.rows import Rows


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
        damped so that no row overshoots. It tends to be more accurate and less well calibrated.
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

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        return _ftrl.run(self._table.arrays, self._rule, rows, step, start, stop)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}
        yield {"loss": "squared_hinge"}
