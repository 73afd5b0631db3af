from pathlib import Path

import click

from river_shorttext.cli import inputs, models, options, printing, signals
from river_shorttext.cli.training import Checkpoints, Training

_BATCH_ROWS, _SHARDED_BATCH_ROWS = 50_000, 250_000


@options.command
@options.labelled_texts
@options.model("The model to create, or to continue if it exists.")
@options.recipe
@click.option(
    "--checkpoint-every",
    "every_rows",
    type=options.POSITIVE,
    default=1_000_000,
    help="Labelled rows between saves.",
)
@click.option(
    "--checkpoint-seconds",
    "every_seconds",
    type=click.FloatRange(min=0, min_open=True),
    default=60,
    help="Seconds between saves, if that comes first.",
)
@click.option(
    "--skip", type=click.IntRange(min=0), default=0, help="Labelled rows that were learnt already."
)
@options.workers
@options.as_json
def learn(
    source: inputs.Input,
    model_path: Path,
    recipe: models.Recipe,
    every_rows: int,
    every_seconds: float,
    skip: int,
    workers: models.Workers,
    as_json: bool,
) -> None:
    """Train a model on FILE and save it.

    After an error or Ctrl-C, the model's file is as it was at the last checkpoint. What was read
    from a pipe is saved first.
    """
    inputs.check_output(model_path, input=source.file)
    with models.locked(model_path), models.working():
        existed = model_path.exists()
        if skip and not existed:
            raise click.UsageError(f"--skip continues a model, but {model_path} does not exist")
        model = recipe.build_or_load(model_path if existed else None)
        lessons = inputs.Lessons(source, model)
        checkpoints = Checkpoints(model, model_path, every_rows, every_seconds, skip)
        batch_rows = _SHARDED_BATCH_ROWS if workers.use_ray else _BATCH_ROWS
        try:
            with workers.share(model) as learner, signals.raised():  # Ray sets its own handler
                Training(learner, checkpoints, batch_rows).run(lessons)
        except BaseException as error:
            error.add_note(str(checkpoints))
            raise
    rows, classes = checkpoints.learnt - skip, len(models.labels_of(model))
    unlabelled = lessons.file.unlabelled
    if as_json:
        facts = {"rows": rows, "unlabelled": unlabelled, "classes": classes, "created": not existed}
        printing.as_json({"model": str(model_path), **facts})
    else:
        printing.line(
            f"Learnt {printing.counted(rows, 'row')} and {'updated' if existed else 'created'} "
            f"{model_path}, which has {printing.counted(classes, 'class')}."
        )
        printing.unlabelled(unlabelled)
