from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats
from river_shorttext.core.parameters import ReadOnlyDict, guard_parameters
from river_shorttext.features.identity import ids_of
from river_shorttext.features.rows import Rows
from river_shorttext.models import _bayes
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.group_weights import BANDS, QUARTILES, GroupWeights
from river_shorttext.store.lookup import Step
from river_shorttext.store.table import FeatureTable


@guard_parameters("alpha", "weights", "complement", derived=["_rule"])
class WeightedNB(TableClassifier):
    """Naive Bayes in which each attribute's likelihood is raised to the power of its weight.

    It takes any dict of counts. Features that it has not learnt are left out of a prediction.

    Parameters
    ----------
    alpha
        Added to every count.
    weights
        The weight of each attribute, as a dict. Attributes that it leaves out weigh 1.
        `tuning.fit_weights` searches for weights, and sets this to `GroupWeights`.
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

    signed_values = False
    _depends_on_order = False

    def __init__(
        self,
        alpha: float = 1.0,
        weights: Mapping[Any, float] | GroupWeights | None = None,
        complement: bool = False,
        max_memory_mb: float = 512,
    ) -> None:
        super().__init__(max_memory_mb)
        self.feature_table = FeatureTable(_bayes.STATISTICS, np.float64, max_memory_mb)
        self.alpha = checks.number("alpha", alpha, 1e-12)
        self.complement = bool(complement)
        if not isinstance(weights, Mapping | GroupWeights | None):
            raise TypeError(f"weights must be a dict, not {checks.describe(weights)}")
        named = dict(weights) if isinstance(weights, Mapping) else {}
        ids = ids_of(named)
        exponents = np.array([checks.number(f"weights[{k!r}]", w) for k, w in named.items()])
        order, groups = ids.argsort(), (np.empty((0, 0)), np.empty((0, 0)))
        if isinstance(weights, GroupWeights):
            groups = weights.weights, weights.cuts
        self.weights = ReadOnlyDict(named) if isinstance(weights, Mapping) else weights
        self._rule = _bayes.Rule(self.alpha, self.complement, ids[order], exponents[order], *groups)

    def quartile_cuts(self) -> Floats:
        """Cuts for `GroupWeights`, midway between divergences so that ties stay on one side."""
        bands, divergences = np.empty(self.n_features, np.int64), np.empty(self.n_features)
        _bayes.standings(self.feature_table.arrays, bands, divergences)
        cuts = np.zeros((BANDS, QUARTILES - 1))
        for band in np.unique(bands):
            ranked = np.sort(divergences[bands == band])
            quartiles = np.quantile(ranked, [0.25, 0.5, 0.75], method="lower")
            above = np.append(ranked, ranked[-1] + 1)[np.searchsorted(ranked, quartiles, "right")]
            cuts[band] = (quartiles + above) / 2
        return cuts

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        table = self.feature_table.arrays
        return _bayes.run[type(table)](table, self._rule, rows, step, start, stop)

    def _more_tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT}

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}
        yield {"complement": True}
