from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from river import base

from river_shorttext.classify import _bayes
from river_shorttext.classify._table import Step
from river_shorttext.classify.base import TableClassifier
from river_shorttext.classify.table import Shape
from river_shorttext.core import checks
from river_shorttext.features.identity import ids_of
from river_shorttext.features.rows import Rows


class WeightedNB(TableClassifier):
    """Naive Bayes in which each attribute's likelihood is raised to the power of its weight.

    It takes any dict of counts. Features that it has not learnt are left out of a prediction.

    Parameters
    ----------
    alpha
        Added to every count.
    weights
        The weight of each attribute, as a dict. Attributes that it leaves out weigh 1.
    complement
        Score a class by how badly the other classes explain the input. This suits classes of
        unequal size. It uses no prior.
    max_memory_mb
        The memory budget. Once it is reached, rare and stale features make way for new ones.

    Examples
    --------
    >>> import river_shorttext as rst

    >>> texts, labels = ["please refund", "please please deliver"], ["billing", "delivery"]
    >>> model = rst.Ngrams(words=1) | rst.WeightedNB(weights={"please": 0})
    >>> model.learn_many(texts, labels)
    >>> model.predict_proba_one("please")
    {'billing': 0.5, 'delivery': 0.5}

    References
    ----------
    [^1]: Zaidi et al., 2013. Alleviating naive Bayes attribute independence assumption by
        attribute weighting.
    [^2]: Rennie et al., 2003. Tackling the poor assumptions of naive Bayes text classifiers.
    """

    _signed = False

    def __init__(
        self,
        alpha: float = 1.0,
        weights: Mapping[Any, float] | None = None,
        complement: bool = False,
        max_memory_mb: float = 512,
    ) -> None:
        super().__init__(Shape(np.float64, planes=1, totals=2), max_memory_mb)
        self.alpha = checks.number("alpha", alpha, 1e-12)
        self.complement = bool(complement)
        if weights is not None and not isinstance(weights, Mapping):
            raise TypeError(f"weights must be a dict, not {checks.describe(weights)}")
        self.weights = weights
        named = weights or {}
        ids = ids_of(named)
        exponents = np.array([checks.number(f"weights[{k!r}]", w) for k, w in named.items()])
        order = ids.argsort()
        self._rule = _bayes.Rule(self.alpha, self.complement, ids[order], exponents[order])

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        return _bayes.run(self._table.arrays, self._rule, rows, step, start, stop)

    def _after_eviction(self) -> None:
        self._table.totals[_bayes.MASS] = self._table.numbers[:, -1].sum(axis=0)

    def _more_tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT}

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}
        yield {"complement": True}
