"""Checking sample weights."""

from typing import Any

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats
from river_shorttext.features import frames

MAX_WEIGHT = 1e6


def check_weight(w: Any) -> float:
    if type(w) is float and w == 1:
        return w
    return checks.number("the weight w", w, 0, MAX_WEIGHT)


def weights_of(w: Any, count: int) -> Floats:
    """A checked weight for each of `count` rows, from None, one number or a number per row."""
    if w is None or np.isscalar(w):
        return np.full(count, 1.0 if w is None else check_weight(w))
    given = w if isinstance(w, np.ndarray) and w.ndim == 1 else frames.to_list(w, "weights")
    checks.same_length(given, count, "weights")
    weights = np.asarray(given)
    usable = weights.ndim == 1 and weights.dtype.kind in "biuf"
    if not usable or not ((weights >= 0) & (weights <= MAX_WEIGHT)).all():
        checks.each_row(check_weight, given)
    return weights.astype(np.float64)
