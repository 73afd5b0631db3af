"""The curves of one or more reports. No user's text is drawn, so no font can be missing."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from river_shorttext.core.figures import new_figure
from river_shorttext.report.history import History
from river_shorttext.report.scores import Scores
from river_shorttext.report.tag_scores import TagScores

# Okabe and Ito's colours, which the colour-blind tell apart.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"

SHADES = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#c9ced6"
_NUMBERED = 40  # changes

# The name of the curve over time, then each other plot's title and the names of its axes.
_FOR_LABELS = (
    "Accuracy",
    ("Calibration", "Confidence", "Accuracy"),
    ("Coverage", "Share of rows answered, surest first", "Accuracy"),
)
_FOR_TAGS = (
    "Rows with every tag right",
    ("Calibration", "A tag's probability", "Share that was true"),
    ("Precision and recall", "Recall", "Precision"),
)


def overview(reports: Sequence[History]) -> Any:
    """The curve over time above, calibration and coverage below. Each report has its colour."""
    pairs = list(zip(reports, itertools.cycle(COLOURS)))
    scored = [(report, colour) for report, colour in pairs if isinstance(report, Scores)]
    figure = new_figure(figsize=(10, 6.6 if scored else 3.4))
    time, *below = figure.subplot_mosaic("TT;AB" if scored else "T").values()
    name, *names = _FOR_TAGS if all(isinstance(r, TagScores) for r in reports) else _FOR_LABELS
    for report, colour in pairs:
        _over_time(time, report, colour)
    for report, colour in scored:
        _calibration(below[0], report, colour)
        _coverage(below[1], report, colour)
    _along(time, reports[0], f"{name if scored else 'Confidence'} over time")
    for axes, own in zip(below, names, strict=False):
        _style(axes, *own, "{x:.0%}")
    if scored:
        below[0].plot([0, 1], [0, 1], color="0.6", linewidth=1, linestyle=":")
        below[1].set_xlim(0, 1.02)
    return figure


def shown_classes(report: History) -> list[Any]:
    return [label for label, _ in report.timeline.totals.most_common(len(SHADES) - 1)]


def class_shares(report: History) -> Any:
    """The commonest classes from the bottom up, in their `SHADES`, and then all others."""
    figure, labels = new_figure(figsize=(10, 3.2)), shown_classes(report)
    axes, (edges, shares) = figure.subplots(), report.timeline.shares(labels)
    shades = [*SHADES[: len(labels)], SHADES[-1]]
    axes.stackplot(edges, np.c_[shares, shares[:, -1]], colors=shades, step="post", linewidth=0)
    _mark_changes(axes, report, "black")
    _along(axes, report, "Shares over time")
    axes.set_ylim(0, 1)
    return figure


def _over_time(axes: Any, report: History, colour: str) -> None:
    edges, values = report.curve()
    marker = "o" if len(values) < 20 else ""
    axes.plot(edges[1:], values, color=colour, linewidth=1.4, marker=marker, clip_on=False)
    axes.update_datalim([(0, 0)], updatey=False)
    _mark_changes(axes, report, colour)


def _mark_changes(axes: Any, report: History, colour: str) -> None:
    rows, across = [change.row for change in report.changes], axes.get_xaxis_transform()
    axes.vlines(rows, 0, 1, colour, "dashed", linewidth=0.9, transform=across)
    last = -np.inf
    for number, row in enumerate(rows if len(rows) <= _NUMBERED else (), 1):
        if row - last > report.rows / 60:
            axes.text(
                last := row, 1.01, number, color=colour, size=8, ha="center", transform=across
            )


def _along(axes: Any, report: History, title: str) -> None:
    """Rows are evenly spaced even with dates, or else quiet months would squeeze the busy days."""
    line = report.timeline
    x_label = "Date, with the rows evenly spaced" if line.is_dated else "Rows"
    _style(axes, title, x_label, "", "{x:,.0f}", pad=14)  # room for the numbers of the changes
    axes.locator_params(axis="x", integer=True)
    axes.margins(x=0)
    if line.is_dated:
        marks = range(0, len(line.moments), -(-len(line.moments) // 8))
        dates = [line.date(line.moments[mark]).replace(", ", "\n") for mark in marks]
        axes.set_xticks([mark * line.size for mark in marks], dates)


def _calibration(axes: Any, report: Scores, colour: str) -> None:
    """A dot's area grows with its number of rows."""
    if bins := report.reliability:
        confidence, accuracy, rows = zip(*bins, strict=True)
        axes.plot(confidence, accuracy, color=colour, linewidth=1)
        axes.scatter(confidence, accuracy, [6 + 120 * n / max(rows) for n in rows], colour)


def _coverage(axes: Any, report: Scores, colour: str) -> None:
    if points := report.coverage:
        _, coverage, accuracy = zip(*points, strict=True)
        axes.plot(coverage, accuracy, color=colour, linewidth=1.4)


def _style(axes: Any, title: str, x_label: str, y_label: str, x_format: str, pad: int = 6) -> None:
    axes.set_title(title, loc="left", fontweight="bold", fontsize=11, pad=pad)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_major_formatter(x_format)
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.yaxis.get_major_locator().set_params(nbins=6, steps=[1, 2, 5, 10])
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
