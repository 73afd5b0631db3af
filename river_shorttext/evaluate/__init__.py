"""Test-then-train evaluation of any River classifier."""

from river_shorttext.evaluate.mistakes import Mistake
from river_shorttext.evaluate.page import to_html
from river_shorttext.evaluate.progressive import Predictions, iter_predictions, prequential
from river_shorttext.evaluate.report import ClassFigures, Report

__all__ = [
    "ClassFigures",
    "Mistake",
    "Predictions",
    "Report",
    "iter_predictions",
    "prequential",
    "to_html",
]
