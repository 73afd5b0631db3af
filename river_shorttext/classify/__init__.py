"""Online classifiers on one shared kind of feature table."""

from river_shorttext.classify.bayes import WeightedNB
from river_shorttext.classify.drift import Drift, TimeFactor
from river_shorttext.classify.explanation import Explanation, Word
from river_shorttext.classify.ftrl import FTRLOneVsRest
from river_shorttext.classify.group_weights import GroupWeights
from river_shorttext.classify.icm import icm_word2vec
from river_shorttext.classify.short_text import ShortTextClassifier

__all__ = [
    "Drift",
    "Explanation",
    "FTRLOneVsRest",
    "GroupWeights",
    "ShortTextClassifier",
    "TimeFactor",
    "WeightedNB",
    "Word",
    "icm_word2vec",
]
