"""One HTML page for one or more reports. It has no scripts and loads nothing."""

import base64
import html
import io
import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from typing import Any

from river_shorttext.core.display import printable
from river_shorttext.core.files import replacing
from river_shorttext.report import plots
from river_shorttext.report.mistakes import Mistake
from river_shorttext.report.scores import Scores
from river_shorttext.report.tag_scores import TagScores

_CLASSES_SHOWN = 20  # the others unfold
_CONFUSIONS_SHOWN = 10
_MATRIX_WITH_COUNTS, _MATRIX_CLASSES = 14, 100
_THRESHOLDS = 0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99
_TAG_THRESHOLDS = 0.1, 0.2, 0.3, 0.5, 0.7, 0.9
_LONGEST_TEXT = 500


def to_html(reports: Iterable[Scores] | Mapping[Any, Scores], path: str | os.PathLike[str]) -> None:
    """Write several reports on one page that works offline. Needs the `plot` extra.

    Parameters
    ----------
    reports
        The reports, or a dict of them by the names to show.
    path
        Where to write. The file is replaced only once the page is complete.
    """
    named = list(
        reports.items() if isinstance(reports, Mapping) else ((r.model, r) for r in reports)
    )
    if not named:
        raise ValueError("there are no reports to show")
    titles = [
        f'<span style="color: {colour}">●</span> {_text(name)}'
        for (name, _), colour in zip(named, itertools.cycle(plots.COLOURS))
    ]
    shown = [report for _, report in named]
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    page = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evaluation report</title><style>{style}</style></head><body>
<h1>Evaluation report</h1>
<p>Each row was predicted before the model learnt its label.</p>
{_summary(titles, shown)}{_curves(shown)}{"".join(map(_details, titles, shown))}
</body></html>
"""
    with replacing(path) as file:
        file.write(page.encode())


def _summary(titles: list[str], reports: list[Scores]) -> str:
    figures = {"Accuracy": "accuracy", "Macro-F1": "macro_f1"}
    if any(isinstance(report, TagScores) for report in reports):
        figures = {"Micro-F1": "micro_f1", "Macro-F1": "macro_f1", "Rows all right": "accuracy"}
    figures["Calibration error"] = "calibration_error"
    return _table(
        ["Model"],
        ["Rows", *figures],
        (
            [title, f"{r.rows:,}", *(_percent(getattr(r, name)) for name in figures.values())]
            for title, r in zip(titles, reports, strict=True)
        ),
    )


def _curves(reports: list[Scores]) -> str:
    plots.overview(reports).savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return (
        '<img alt="Accuracy over time, calibration and coverage" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}">'
        "<p>A dashed line marks a drift that the model reported or, if it reported none, a sharp "
        "fall in accuracy. A calibrated model lies on the dotted line: it is right as often as "
        "it is sure.</p>"
    )


def _details(title: str, report: Scores) -> str:
    if isinstance(report, TagScores):
        sections = {
            "How far to trust it": _thresholds(
                report, "Minimum probability", "Recall", "Precision"
            ),
            "Tags": _classes(report, "Tag", "Rarer tags"),
            "Confident mistakes": _tag_mistakes(report.mistakes),
        }
    else:
        columns = "Minimum confidence", "Rows answered", "Accuracy on those"
        sections = {
            "How far to trust it": _thresholds(report, *columns),
            "Classes": _classes(report, "Label", "Smaller classes"),
            "Confusions": _confusions(report),
            "Confident mistakes": _mistakes(report.mistakes),
        }
    body = "".join(f"<h3>{name}</h3>{content}\n" for name, content in sections.items() if content)
    return f"<h2>{title}</h2>{body}"


def _thresholds(report: Scores, *columns: str) -> str:
    thresholds = _TAG_THRESHOLDS if isinstance(report, TagScores) else _THRESHOLDS
    return _table(
        [],
        list(columns),
        (
            [f"{point.min_confidence:.2f}", _bar(point.coverage), _bar(point.accuracy)]
            for point in report.coverage
            if point.min_confidence in thresholds
        ),
    )


def _classes(report: Scores, name: str, others: str) -> str:
    rows = [
        [_text(label), f"{each.support:,}", *map(_bar, (each.precision, each.recall, each.f1))]
        for label, each in sorted(report.per_class.items(), key=lambda item: -item[1].support)
    ]
    first, rest = (
        _table([name], ["Rows", "Precision", "Recall", "F1"], part)
        for part in (rows[:_CLASSES_SHOWN], rows[_CLASSES_SHOWN:])
    )
    more = f"<summary>{others} ({len(rows) - _CLASSES_SHOWN:,})</summary>"
    return first + (rest and f"<details>{more}{rest}</details>")


def _confusions(report: Scores) -> str:
    support = {label: each.support for label, each in report.per_class.items()}
    wrong = (
        [_text(truth), _text(predicted), f"{rows:,}", _bar(rows / support[truth])]
        for (truth, predicted), rows in report.confusion.most_common()
        if predicted is not None and predicted != truth
    )
    commonest = _table(
        ["True label", "Taken for"],
        ["Rows", "Share of the true label"],
        itertools.islice(wrong, _CONFUSIONS_SHOWN),
    )
    return commonest and commonest + _matrix(report, support)


def _matrix(report: Scores, support: dict[Any, int]) -> str:
    labels = sorted(support, key=lambda label: -support[label])[:_MATRIX_CLASSES]
    dense = len(labels) > _MATRIX_WITH_COUNTS

    def cell(truth: Any, predicted: Any) -> str:
        if not (rows := report.confusion[truth, predicted]):
            return "<td></td>"
        colour = "0, 114, 178" if truth == predicted else "213, 94, 0"
        strength = 0.7 * math.sqrt(rows / support[truth])  # so that small shares show
        hint = html.escape(printable(f"{truth} taken for {predicted}: {rows:,}"))
        return (
            f'<td style="background: rgba({colour}, {strength:.2f})" title="{hint}">'
            f"{'' if dense else f'{rows:,}'}</td>"
        )

    head = "".join(f"<th>{_text(label)}</th>" for label in labels)
    body = "".join(
        f"<tr><th>{_text(truth)}</th>{''.join(cell(truth, label) for label in labels)}</tr>\n"
        for truth in labels
    )
    cut = f" These are the {len(labels)} largest classes." if len(labels) < len(support) else ""
    return (
        f"<h3>Confusion matrix</h3><p>Rows are true labels and columns are predictions.{cut}</p>"
        f'<div class="scroll"><table class="matrix{" dense" * dense}">'
        f"<thead><tr><th></th>{head}</tr></thead>{body}</table></div>"
    )


def _mistakes(mistakes: list[Mistake]) -> str:
    cells = [[_text(each.predicted), _text(each.truth)] for each in mistakes]
    colours = "for the predicted label and orange ones for the true label"
    return _quoted(mistakes, ["Predicted", "True label"], cells, colours)


def _tag_mistakes(mistakes: list[Mistake]) -> str:
    cells = [[_text(m.tag), _text("missed" if m.truth else "wrongly given")] for m in mistakes]
    return _quoted(mistakes, ["Tag", "Mistake"], cells, "for the tag and orange ones against it")


def _quoted(mistakes: list[Mistake], names: list[str], cells: list[list[str]], colours: str) -> str:
    rows = (
        [
            each.explanation.highlighted() if each.explanation else _text(each.x),
            *own,
            _percent(each.confidence),
            f"{each.row + 1:,}",
        ]
        for each, own in zip(mistakes, cells, strict=True)
    )
    note = (
        f"<p>These often reveal wrong labels in the data. Blue words speak {colours}. The colours "
        "come from the model at the end of the evaluation, after it had learnt these rows, so it "
        "may no longer make these mistakes.</p>"
    )
    table = _table(["Text", *names], ["Confidence", "Row"], rows)
    return note + table if any(each.explanation for each in mistakes) else table


def _table(texts: list[str], numbers: list[str], rows: Iterable[Sequence[str]]) -> str:
    """Columns of text, then of numbers. The cells are HTML. Without rows there is no table."""
    head = [f'<th class="text">{name}</th>' for name in texts] + [f"<th>{n}</th>" for n in numbers]
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>\n" for row in rows)
    return body and f'<div class="scroll"><table><tr>{"".join(head)}</tr>{body}</table></div>'


def _text(value: object) -> str:
    text = printable(value)
    return f"<bdi>{html.escape(text[:_LONGEST_TEXT])}{'…' * (len(text) > _LONGEST_TEXT)}</bdi>"


def _percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{share:.1%}"


def _bar(share: float) -> str:
    return f'<span class="bar" style="--share: {share:.1%}">{share:.1%}</span>'
