"""Online classifiers on one shared kind of feature table."""

from river_shorttext.models.bayes import WeightedNB
from river_shorttext.models.drift import TimeFactor
from river_shorttext.models.events import Drift
from river_shorttext.models.explanation import Explanation, Word
from river_shorttext.models.ftrl import FTRLOneVsRest
from river_shorttext.models.group_weights import GroupWeights
from river_shorttext.models.icm import icm_word2vec
from river_shorttext.models.short_text import ShortTextClassifier
from river_shorttext.models.tagger import ShortTextTagger

__all__ = [
    "Drift",
    "Explanation",
    "FTRLOneVsRest",
    "GroupWeights",
    "ShortTextClassifier",
    "ShortTextTagger",
    "TimeFactor",
    "WeightedNB",
    "Word",
    "icm_word2vec",
]
