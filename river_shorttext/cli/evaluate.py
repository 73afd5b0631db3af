import datetime
from pathlib import Path
from typing import Any

import click

import river_shorttext as rst
from river_shorttext.cli import inputs, models, options, printing
from river_shorttext.core.extras import require
from river_shorttext.core.progress import progress_bar


@options.command
@options.dated_texts
@options.model("Start from this saved model. Its file is not changed.", required=False)
@options.new_model
@options.descriptions
@click.option("--unlabelled", is_flag=True, help="Ignore labels, and report on --model's answers.")
@options.chunk_size
@options.delay_in_rows_or_time
@options.workers
@options.report
@options.as_json
def evaluate(
    source: inputs.Input,
    model_path: Path | None,
    new_model: models.NewModel,
    descriptions: Path | None,
    unlabelled: bool,
    chunk_size: int,
    delay: int | datetime.timedelta,
    workers: models.Workers,
    page: Path | None,
    as_json: bool,
) -> None:
    """Score a model on FILE: predict each row, then learn it.

    If FILE has no column of labels, report on the answers of a saved --model instead.
    """
    from river_shorttext.cli.examples import LabelledFile

    if isinstance(delay, datetime.timedelta) and not source.time:
        raise click.UsageError("a --delay in time needs --time")
    if page is not None:
        inputs.check_output(page, input=source.file, model=model_path, labels=descriptions)
        require("matplotlib", "plot")
    with models.working():
        view = new_model.build_or_load(model_path, source)
        models.describe(view, descriptions, source.encoding)
        if source.time:
            view.name_text(source.text[0] if source.text else "text")
        examples = LabelledFile(source, view)
        with examples.open(unlabelled or bool(view.classifier.labels)) as table:
            report: Any
            if unlabelled or table.positions[-1] < 0:
                report = rst.evaluate.survey(examples.inputs(table), view.model, moment=source.time)
            else:
                examples.opened = table
                view.warm_up()  # so that the model's own speed is measured
                with workers.share(view.model) as learner:
                    report = _scored(examples, learner, chunk_size, delay, source.time)
    if as_json:
        printing.as_json(report.to_dict() | examples.facts())
    else:
        printing.summary(report)
        examples.print_facts()
    if page is not None:
        report.to_html(page)
        printing.note(f"Wrote {page}.")


def _scored(examples: Any, model: Any, chunk_size: int, delay: Any, time: str | None) -> Any:
    with progress_bar("Evaluating", 1) as bar:

        def show(so_far: rst.evaluate.Report) -> None:
            is_tagged = isinstance(so_far, rst.evaluate.TagReport)
            score = so_far.micro_f1 if is_tagged else so_far.accuracy
            bar.update(examples.file.progress, f"{so_far.rows:,} rows, {score:.1%}")

        return rst.evaluate.prequential(examples, model, chunk_size, delay, show, moment=time)
