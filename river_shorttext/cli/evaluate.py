from pathlib import Path

import river_shorttext as rst
from river_shorttext.cli import inputs, models, options, printing
from river_shorttext.core.extras import require
from river_shorttext.core.progress import progress_bar


@options.command
@options.labelled_or_tagged_texts
@options.model("Start from this saved model. Its file is not changed.", required=False)
@options.new_model
@options.descriptions
@options.chunk_size
@options.delay
@options.workers
@options.report
@options.as_json
def evaluate(
    source: inputs.Input,
    model_path: Path | None,
    new_model: models.NewModel,
    descriptions: Path | None,
    chunk_size: int,
    delay: int,
    workers: models.Workers,
    page: Path | None,
    as_json: bool,
) -> None:
    """Score a model on FILE: predict each row, then learn it."""
    from river_shorttext.cli.examples import LabelledFile

    if page is not None:
        inputs.check_output(page, input=source.file, model=model_path, labels=descriptions)
        require("matplotlib", "plot")
    with models.working():
        view = new_model.build_or_load(model_path, source)
        models.describe(view, descriptions, source.encoding)
        examples = LabelledFile(source, view)
        models.warm_up(view)
        with workers.share(view.model) as learner, progress_bar("Evaluating", 1) as bar:

            def show(so_far: rst.evaluate.Report) -> None:
                score = so_far.micro_f1 if view.is_tagger else so_far.accuracy
                bar.update(examples.file.progress, f"{so_far.rows:,} rows, {score:.1%}")

            report = rst.evaluate.prequential(examples, learner, chunk_size, delay, show)
    if as_json:
        printing.as_json(report.to_dict() | examples.facts())
    else:
        printing.summary(report)
        examples.print_facts()
    if page is not None:
        report.to_html(page)
        printing.note(f"Wrote {page}.")
