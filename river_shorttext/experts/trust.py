"""Learning how far to trust each text field of a record, whatever model reads it.

`text/_records.py` describes a row's `notes`. The trust in the best field is 1.
"""

import math

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ids
from river_shorttext.core.compiling import anywhere, inline
from river_shorttext.core.lanes import LANES, load, ones_before, store
from river_shorttext.text._records import field_span

_RATE, _FADING, _LEAST = 0.4, 0.999, 0.02


def first_trust(fields: int) -> Floats:
    """The trust in each field, and the sum of its squared gradients."""
    return np.array([np.ones(fields), np.full(fields, 0.3)])


@anywhere
def best_present(trust: Floats, notes: Ids) -> float:
    """The highest trust in a field that is not empty. A field's gain is relative to that."""
    best = _LEAST
    for field in range(trust.shape[1]):
        start, _, stop = field_span(notes, field, trust.shape[1])
        best = max(best, trust[0, field] * (stop > start))
    return best


@inline
def weigh(trust: Floats, notes: Ids, values: Array) -> None:
    """Multiply each feature's value by its field's gain. `values` must run on for LANES more."""
    per_best = 1 / best_present(trust, notes)
    for field in range(trust.shape[1]):
        start, _, stop = field_span(notes, field, trust.shape[1])
        _scale(values, start, stop, trust[0, field] * per_best)


@inline
def restore_own_words(trust: Floats, notes: Ids, values: Array) -> None:
    """They are learnt in full, so that a field can earn trust. They mislead no other field."""
    best = best_present(trust, notes)
    for field in range(trust.shape[1]):
        _, own, stop = field_span(notes, field, trust.shape[1])
        _scale(values, own, stop, best / trust[0, field])


@inline
def adjust(trust: Floats, slopes: Array, sizes: Array, weight: float) -> None:
    """One AdaGrad step on the logarithms of the trust.

    `slopes` has the loss's slope along each field's scores, and `sizes` the sum of the values that
    gave them. A field gains if it did better for its size than the others.
    """
    slope, size, best = 0.0, 1e-9, 0.0
    for field in range(trust.shape[1]):
        slope, size = slope + slopes[field], size + sizes[field]
    for field in range(trust.shape[1]):
        if sizes[field]:
            gradient = (slopes[field] - slope * sizes[field] / size) * weight / math.sqrt(size + 1)
            trust[1, field] = trust[1, field] * _FADING + gradient * gradient + 1e-3
            trust[0, field] *= math.exp(-_RATE * gradient / math.sqrt(trust[1, field]))
        best = max(best, trust[0, field])
    for field in range(trust.shape[1]):
        trust[0, field] = max(trust[0, field] / best, _LEAST)


@inline
def _scale(values: Array, start: int, stop: int, factor: float) -> None:
    """In the same lanes as the experts read, or else the processor would wait for the stores."""
    for first in range(start & -LANES, stop, LANES):
        inside = ones_before(stop - first) - ones_before(start - first)
        store(values, first, load(values, first) * (inside * factor + (1 - inside)))
