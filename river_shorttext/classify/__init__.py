"""Online classifiers on one shared kind of feature table."""

from river_shorttext.classify.bayes import WeightedNB
from river_shorttext.classify.ftrl import FTRLOneVsRest

__all__ = ["FTRLOneVsRest", "WeightedNB"]
