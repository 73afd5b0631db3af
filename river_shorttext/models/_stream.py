"""What ShortTextClassifier knows about its stream of labels, by name."""

import numpy as np

from river_shorttext.core.lanes import LANES
from river_shorttext.models._bayes import MASS

STREAM = np.dtype(
    [
        ("rows", np.float64),  # learnt so far
        ("log_weight", np.float64),  # their mean
        ("tests", np.float64),  # rows that were fair tests
        ("untested", np.float64),  # rows that were not, lately
        ("habits", np.float64, (LANES,)),  # the probability of each way of choosing rows
        ("label_run", np.float64),  # the probability that one label is being sent
        ("last_label", np.int64),
        ("answer_run", np.float64),  # the probability that one answer's mistakes are being sent
        ("last_mistaken", np.int64),
        ("surprise", np.float64),  # log odds that the wrong answers are as sure as usual ones
        (
            "owed",
            np.float64,
        ),  # right or doubtful answers that a change of meaning should have brought
        ("changing", np.int64),  # rows for which one change of meaning makes another plausible
        ("drifting", np.int64),  # rows for which a low accuracy is put down to drift
        ("routes", np.int64),  # how many are in use
    ],
    align=True,
)

# More lines of `Table.totals`, after those of Bayes.
WEIGHTS = MASS + 1  # the weights as they were given, repeats included
TESTS = MASS + 2  # the weight of the rows that were fair tests
RECENT = MASS + 3  # the share of the latest such rows
DOUBT = MASS + 4  # the usual probability that this answer is wrong
HEIR = MASS + 5  # the label that this answer may now stand for
EVIDENCE = MASS + 6  # the log odds of that
TOTAL_LINES = MASS + 7
