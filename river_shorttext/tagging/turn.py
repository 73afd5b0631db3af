"""One row's turn in the tagger. Its parts have the methods that `experts/turn.py` describes, and:

    prepare  Write what does not depend on the text. It is skipped if nothing was learnt since.

Each tag has a lane. Lane 0, `ALL`, is no tag: it counts the rows that settled all tags at once, as
a list does. So a feature needs no entry for the many tags that it never came with.
"""

from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ids, Ints
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    exp,
    maximum,
    minimum,
    one_at,
    ones_before,
    single,
)
from river_shorttext.store.layout import Store
from river_shorttext.store.lookup import Features

ALL = 0

# Lines of `TagTurn.scores`.
(
    RATES,  # how common each tag is
    BOOSTS,  # 1 over that
    USUAL,  # how common the other tags are, as a logarithm
    STANDARD,  # the factor that gives the linear expert's inputs their standard length
    MARGIN,  # the experts' votes, as log odds
    ALONE,  # the probability from that
    RIVALS,  # how much likelier than usual the other tags are, as a logarithm
    BLEND,  # the probability once those are heard
    ANSWER,  # and once the text's own tags are
    THRESHOLDS,
    REMEMBERED,  # 1 if this very text has been told to have the tag, or to lack it
    HELD,  # how far it has it
    TRUTH,
    TOLD,  # 1 if the truth is known
    NEWS,  # the weight of a truth that the text is given for the first time, or anew
    TESTS,  # the weight of a truth that is a fair test
    MOVED,  # what the row adds to its count
    SPARE,
    SUMS,  # those of `sums.py`
) = range(19)
FIRST_EXPERT = SUMS + 5  # each expert's score
FIRST_TRUST = FIRST_EXPERT + LANES  # and its weight

NOW = np.dtype(
    [
        ("text", np.int64),  # the place of the feature for the whole text, or 0
        ("counted", np.float64),  # the weight with which that text was learnt before
        ("length", np.float64),  # of `TagTurn.weighted`
        ("known", np.float64),  # the sum of `TagTurn.weighted`, as far as the features are known
        ("has_vector", np.bool_),
        ("is_complete", np.bool_),  # whether every tag that is not named is false
        ("source", np.int64),
        ("target", np.int64),  # always ALL
        ("given", np.float64),  # the row's weight
        ("weight", np.float64),  # relative to the others
        # The rest are from 0 to 1.
        ("fairness", np.float64),  # that the row could have been drawn blind
        ("caution", np.float64),  # that it was sent for being a mistake
        ("background", np.float64),  # how far it must stand in for rows without its tags
    ],
    align=True,
)


class TagTurn(NamedTuple):
    table: Store
    state: Any  # the model's statistics, by name
    now: Any  # a NOW
    scores: Array  # float32
    chosen: Ints  # scratch space for `ftrl.descend`
    features: Features
    weighted: Array  # each feature's value, times how informative it is
    counts: Array  # of each feature, in lane ALL
    spare: Array
    vector: Floats
    notes: Ids  # where a record's fields and columns end


def lines_of(space: Floats) -> Array:
    """`TagTurn.scores`, in a step's scratch space."""
    return space.view(np.float32).reshape(2 * len(space), -1)


class Traits(NamedTuple):
    """How the mixer treats an expert."""

    first_weight: float
    own_rate: float  # at which each tag learns a weight of its own, on top of the shared one
    source: int = 0  # the line of the sum that it reads, if any


@inline
def tags_in(table: Store, lane: int) -> Lanes:
    """1 in the lanes that hold a tag."""
    return ones_before(table.classes - lane) - one_at(ALL - lane)


@inline
def is_positive(numbers: Lanes) -> Lanes:
    """1 or 0."""
    return single(minimum(maximum(numbers, 0) * 1e30, 1))


@inline
def sigmoid(margin: Lanes) -> Lanes:
    return 1 / (1 + exp(0 - margin))
