from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import river_shorttext as rst
from river_shorttext.cli import inputs, models, options, printing
from river_shorttext.core.progress import progress_bar

_BATCH_ROWS, _SHARDED_BATCH_ROWS = 50_000, 250_000


@dataclass
class Checkpoints:
    """How far into the input, in labelled rows, the model is and its file is."""

    model: Any
    path: Path
    learnt: int = 0
    saved: int = 0

    def save(self) -> None:
        from river_shorttext.core.state import uninterrupted

        with uninterrupted():
            rst.save(self.model, self.path)
            self.saved = self.learnt

    def __str__(self) -> str:
        if not self.saved:
            state = "is unchanged" if self.path.exists() else "was not created"
            return f"nothing was saved, and {self.path} {state}"
        rows = printing.counted(self.saved, "labelled row")
        return f"{self.path} was saved after the first {rows}; go on with --skip {self.saved}"


@click.command()
@options.labelled_texts
@options.model("The model to create, or to continue if it exists.")
@options.recipe
@click.option(
    "--checkpoint-every",
    "interval",
    type=options.POSITIVE,
    default=1_000_000,
    help="Labelled rows between saves.",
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
    interval: int,
    skip: int,
    workers: models.Workers,
    as_json: bool,
) -> None:
    """Train a model on FILE and save it.

    After an error or Ctrl-C, the model's file is as it was at the last checkpoint.
    """
    inputs.check_output(model_path, input=source.file)
    existed = model_path.exists()
    if skip and not existed:
        raise click.UsageError(f"--skip continues a model, but {model_path} does not exist")
    with models.working():
        model = recipe.build_or_load(model_path if existed else None)
        lessons, checkpoints = inputs.Lessons(source, model), Checkpoints(model, model_path)
        try:
            _train(lessons, checkpoints, workers, interval, skip)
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


def _train(
    lessons: inputs.Lessons,
    checkpoints: Checkpoints,
    workers: models.Workers,
    interval: int,
    skip: int,
) -> None:
    size = min(interval, _SHARDED_BATCH_ROWS if workers.use_ray else _BATCH_ROWS)
    with workers.share(checkpoints.model) as learner, progress_bar("Learning", 1) as bar:
        for texts, labels in lessons.batches(size):
            first = max(skip - checkpoints.learnt, 0)
            if first < len(labels):
                learner.learn_many(texts[first:], labels[first:])
            checkpoints.learnt += len(labels)
            if checkpoints.learnt - max(checkpoints.saved, skip) >= interval:
                checkpoints.save()
            bar.update(lessons.file.progress, f"{checkpoints.learnt:,} rows")
    if checkpoints.learnt < skip:
        raise ValueError(f"--skip is {skip}, but there are {checkpoints.learnt} labelled rows")
    if checkpoints.learnt > checkpoints.saved:
        checkpoints.save()
