"""Test-then-train evaluation of any River classifier."""

from river_shorttext.evaluate.progressive import Predictions, iter_predictions, prequential
from river_shorttext.evaluate.report import ClassFigures, Report

__all__ = ["ClassFigures", "Predictions", "Report", "iter_predictions", "prequential"]
