from pathlib import Path
from typing import TYPE_CHECKING

import river_shorttext as rst
from river_shorttext.cli import inputs, models, options, printing
from river_shorttext.core.extras import require
from river_shorttext.core.progress import progress_bar

if TYPE_CHECKING:
    from river_shorttext.evaluate import Report


@options.command
@options.labelled_texts
@options.model("Start from this saved model. Its file is not changed.", required=False)
@options.new_model
@options.chunk_size
@options.delay
@options.workers
@options.report
@options.as_json
def evaluate(
    source: inputs.Input,
    model_path: Path | None,
    new_model: models.NewModel,
    chunk_size: int,
    delay: int,
    workers: models.Workers,
    page: Path | None,
    as_json: bool,
) -> None:
    """Score a model on FILE: predict each row, then learn it."""
    if page is not None:
        inputs.check_output(page, input=source.file, model=model_path)
        require("matplotlib", "plot")
    with models.working():
        model = new_model.build_or_load(model_path)
        lessons = inputs.Lessons(source, model)
        models.warm_up(model)
        with workers.share(model) as learner, progress_bar("Evaluating", 1) as bar:

            def show(so_far: "Report") -> None:
                bar.update(lessons.file.progress, f"{so_far.rows:,} rows, {so_far.accuracy:.1%}")

            report = rst.evaluate.prequential(lessons, learner, chunk_size, delay, show)
    if as_json:
        printing.as_json(report.to_dict() | lessons.facts())
    else:
        printing.summary(report)
        lessons.print_facts()
    if page is not None:
        report.to_html(page)
        printing.note(f"Wrote {page}.")
