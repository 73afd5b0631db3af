"""Online classifiers on one shared kind of feature table."""

from river_shorttext.models.bayes import WeightedNB
from river_shorttext.models.drift import Drift, TimeFactor
from river_shorttext.models.explanation import Explanation, Word
from river_shorttext.models.ftrl import FTRLOneVsRest
from river_shorttext.models.group_weights import GroupWeights
from river_shorttext.models.icm import icm_word2vec
from river_shorttext.models.short_text import ShortTextClassifier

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
