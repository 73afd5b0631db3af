"""Online classifiers on one shared kind of feature table."""

from river_shorttext.classify.bayes import WeightedNB
from river_shorttext.classify.drift import Drift, TimeFactor
from river_shorttext.classify.ftrl import FTRLOneVsRest
from river_shorttext.classify.icm import icm_word2vec

__all__ = ["Drift", "FTRLOneVsRest", "TimeFactor", "WeightedNB", "icm_word2vec"]
