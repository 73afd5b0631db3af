"""One row's turn in the blend: all that its parts share.

A part is a NamedTuple. `declares()` gives its statistics, and it has any of these compiled methods,
each of which takes the `Turn`. The kernel calls each on all parts, in their order.

    score    Work towards the blend's probabilities. Write to scratch space only.
    revise   Change the ANSWER, which starts as a copy of the BLEND.
    judge    Set `now`'s account of the label, or take note of it, before the experts learn.
    learn    Update its own statistics.

An expert is a part with a `line`, to which `score` writes a number for each class, and `traits()`.
"""

from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ids
from river_shorttext.core.lanes import LANES
from river_shorttext.store.layout import Store
from river_shorttext.store.lookup import Features

# Lines of `Turn.scores`. Each mixer has LANES lines for its experts, and its votes come next.
BLEND, ANSWER, LEANING, SHARES, SCALES, VARIANCES, SPARE, CHOSEN, FIRST_EXPERT = range(9)
VOTES = FIRST_EXPERT + LANES  # of the first mixer, and so the first expert of the second
WHOLE_BLEND = VOTES + LANES + 1  # with an encoder, of which BLEND knows nothing
MOVED = WHOLE_BLEND + 1  # the weight with which this text joins or leaves each class
TILT = MOVED + 1  # what the metadata adds to the logarithms of the blend
UNREVISED, MOVES, RECENT_WORDS, REVISED = range(TILT + 1, TILT + 5)  # the short memory's

NOW = np.dtype(
    [
        ("text", np.int64),  # the place of the feature for the whole text, or 0
        ("counted", np.float64),  # the weight with which that text was learnt before
        ("record", np.int64),  # the place of the feature for the text with its metadata, or 0
        ("objection", np.float64),  # of the metadata to the text's own labels, from 0 to 1
        ("authority", np.float64),  # of those labels, from 0 to 1
        ("used", np.int64),  # the table's rows before this one was looked up
        ("known_length", np.float64),  # the sum of `Turn.known`
        ("standard", np.float64),  # the factor that gives `Turn.weighted` its standard length
        ("most", np.float64),  # the largest of `Turn.counts`
        ("has_vector", np.bool_),
        ("nearness", np.float64),  # to the nearest stored vectors, from 0 to 1, or else -1
        ("twin", np.int64),  # the stored vector that equals the text's, or -1
        ("informed", np.bool_),  # whether any expert knows anything about the text
        ("humility", np.float64),  # scales all votes
        ("blend", np.int64),  # the line of the last mixer that had something to say
        ("top", np.int64),  # its most probable class
        ("first_top", np.int64),  # the same for BLEND
        ("is_sure", np.bool_),  # whether BLEND answers alone
        ("is_learnt", np.bool_),  # whether a label follows
        ("needs_answer", np.bool_),  # whether a part needs ANSWER to learn
        ("answer", np.int64),  # the label that it leads to
        ("confidence", np.float64),  # in that label
        ("label", np.int64),
        ("source", np.int64),  # of the label: see `Step`
        ("target", np.int64),  # the class that the experts should learn
        ("given", np.float64),  # its weight
        ("weight", np.float64),  # relative to the others
        ("is_news", np.bool_),  # whether the text is new, or has a new label
        ("is_test", np.bool_),  # whether it is new, and could have been answered right
        ("repeats_label", np.bool_),  # whether the new text before it had the same label
        ("is_orphan", np.bool_),  # whether routes have merged the label into this very answer
        ("new_meaning", np.int64),  # a label to which the answer is to be rerouted, or -1
        # The rest are from 0 to 1.
        ("suspicion", np.float64),  # that the answer has changed its meaning
        ("mixed", np.float64),  # that the row is not part of a run
        ("fairness", np.float64),  # that it could have been drawn blind
        ("mistake", np.float64),  # that it was sent for being a mistake
        ("caution", np.float64),  # how far known features should be spared
        ("prior_caution", np.float64),  # how far the classes' shares should be
    ],
    align=True,
)


class Turn(NamedTuple):
    table: Store
    state: Any  # the model's statistics, by name
    now: Any  # a NOW
    scores: Floats
    shares: Array  # each class's share of all counts
    features: Features  # of the text. The arrays run on to those of the metadata
    weighted: Array  # each feature's value, times how informative it is
    known: Array  # the same, but zero for a feature without counts
    counts: Array  # of each feature, over all classes
    spare: Array
    vector: Floats
    axes: Features  # room for the vector, as features
    ids: Ids  # of the whole row
    notes: Ids  # on the parts of a record, as `text/_records.py` describes


class Traits(NamedTuple):
    """How the mixer treats an expert before fair tests tell it better."""

    first_share: float  # of an untested expert's weight
    first_variance: float  # of its scores over the classes. With 0, they are taken as they are
    inertia: float  # a sum of squared gradients to start from, which damps its first steps
    first_weight: float = 0.0  # however many classes there are
