from pathlib import Path

import river_shorttext as rst
from river_shorttext.cli import inputs, models, options, printing
from river_shorttext.core.extras import require

_WINDOW, _BAR = 1000, 30


@options.command
@options.report
@options.as_json
def demo(page: Path | None, as_json: bool) -> None:
    """Watch a model adapt to a synthetic stream. Works offline."""
    if page is not None:
        inputs.check_output(page)
        require("matplotlib", "plot")
    with models.working():
        messages, model = rst.datasets.SupportMessages(), rst.ShortTextClassifier()
        # So small a budget also compiles eviction, and then no later command has to wait.
        models.view_of(rst.ShortTextClassifier(max_memory_mb=0.1)).warm_up()
        report = rst.evaluate.prequential(messages, model)
    if as_json:
        printing.as_json(report.to_dict() | {"synthetic": True})
    else:
        printing.line("Synthetic support messages in six languages, made from templates.")
        printing.line("They show how the model adapts, and say nothing about real text.")
        printing.line()
        _print_curve(report, messages)
        printing.line()
        printing.summary(report)
        printing.line()
        printing.line("Try your own file: river-shorttext evaluate FILE")
    if page is not None:
        rst.evaluate.to_html({f"{model} on synthetic messages": report}, page)
        printing.note(f"Wrote {page}.")


def _print_curve(report: "rst.evaluate.Report", messages: "rst.datasets.SupportMessages") -> None:
    events = {
        messages.drift_at: "drift: three topics change team",
        messages.late_class_at: f"new class: {messages.late_class}",
    }
    edges, shares = report.curve(most=report.rows // _WINDOW)
    printing.line("  From row  Accuracy", bold=True)
    for start, accuracy in zip(edges[:-1].tolist(), shares.tolist(), strict=True):
        bar = "#" * round(accuracy * _BAR)
        printing.line(f"{start:10,}{accuracy:8.1%} {bar:{_BAR}}{events.get(start, '')}".rstrip())
