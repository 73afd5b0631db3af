"""What commands print. Users' text comes last on its line, so that any script lines up."""

import json
from typing import Any

import click

import river_shorttext as rst
from river_shorttext.core.display import printable

_CLASSES_SHOWN, _CHANGES_SHOWN = 15, 8


def line(text: str = "", bold: bool = False) -> None:
    click.secho(printable(text), bold=bold or None)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def as_json(data: dict[str, Any]) -> None:
    click.echo(json.dumps(data, allow_nan=False, default=lambda number: number.item()))  # NumPy's


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{plural * (number != 1)}"


def summary(report: "rst.evaluate.Report | rst.evaluate.Survey") -> None:
    from river_shorttext.report import sentences

    def plain(text: str) -> None:
        line(text.translate({0x2068: None, 0x2069: None}))  # these set a label apart on a page

    if isinstance(report, rst.evaluate.Survey):
        for sentence in sentences.summary(report):
            plain(sentence)
        line()
        line("       Rows   Share  Answer", bold=True)
        for label, rows in report.answers.most_common(_CLASSES_SHOWN):
            line(f"{rows:11,}{rows / report.rows:8.1%}  {label}")
    else:
        _scores(report)
    if changes := report.changes[-_CHANGES_SHOWN:]:
        line()
        more = len(report.changes) > len(changes)
        line("The latest changes; --json and --report list all" if more else "Changes", bold=True)
    for change in changes:
        words = f" More of: {', '.join(change.rose)}." if change.rose else ""
        plain(f"  {sentences.when(report, change)}: {' '.join(sentences.what(change))}{words}")


def _scores(report: "rst.evaluate.Report") -> None:
    classes = sorted(report.per_class.items(), key=lambda item: -item[1].support)
    line(f"{report.model} on {counted(report.rows, 'row')}, each predicted before it was learnt")
    line()
    if isinstance(report, rst.evaluate.TagReport):
        line(f"  Micro-F1  {report.micro_f1:.2%}", bold=True)
        noun, heading = "rarer tag", "Tag"
    else:
        line(f"  Accuracy  {report.accuracy:.2%}", bold=True)
        noun, heading = "smaller class", "Label"
    line(f"  Macro-F1  {report.macro_f1:.2%}")
    line(f"  Speed     {report.throughput:,.0f} rows a second in the model")
    line()
    line(f"       Rows  Precision  Recall      F1  {heading}", bold=True)
    for label, (precision, recall, f1, rows) in classes[:_CLASSES_SHOWN]:
        line(f"{rows:11,}{precision:11.1%}{recall:8.1%}{f1:8.1%}  {label}")
    if rest := classes[_CLASSES_SHOWN:]:
        line(f"  and {counted(len(rest), noun)}; --json and --report list all")
