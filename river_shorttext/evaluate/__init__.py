"""Test-then-train evaluation of any River classifier or tagger."""

from river_shorttext.evaluate.progressive import Predictions, iter_predictions, prequential
from river_shorttext.evaluate.unlabelled import survey
from river_shorttext.report import Report, Survey, TagReport
from river_shorttext.report.history import Change
from river_shorttext.report.mistakes import Mistake
from river_shorttext.report.page import to_html
from river_shorttext.report.scores import ClassFigures, Coverage, Reliability

__all__ = [
    "Change",
    "ClassFigures",
    "Coverage",
    "Mistake",
    "Predictions",
    "Reliability",
    "Report",
    "Survey",
    "TagReport",
    "iter_predictions",
    "prequential",
    "survey",
    "to_html",
]
