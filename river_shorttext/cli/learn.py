from pathlib import Path

import click

import river_shorttext as rst
from river_shorttext.cli import inputs, models, options, printing, signals

_SHARDED_BATCH_ROWS = 250_000


@options.command
@options.labelled_texts_or_none
@options.model("The model to create, or to continue if it exists.")
@options.new_model
@options.descriptions
@click.option("--unlabelled", is_flag=True, help="Also learn from FILE's rows without a label.")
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
    type=options.ABOVE_ZERO,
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
    new_model: models.NewModel,
    descriptions: Path | None,
    unlabelled: bool,
    every_rows: int,
    every_seconds: float,
    skip: int,
    workers: models.Workers,
    as_json: bool,
) -> None:
    """Train a model on FILE and save it.

    After an error or Ctrl-C, the model's file is as it was at the last checkpoint. What was read
    from a pipe is saved first. With --labels, FILE may be left out.
    """
    from river_shorttext.cli.examples import BATCH_ROWS, LabelledFile
    from river_shorttext.cli.training import Checkpoints, Training
    from river_shorttext.report.history import plain

    if not source.path and (descriptions is None or unlabelled):
        raise click.UsageError("Missing argument 'FILE'.")
    inputs.check_output(model_path, input=source.file if source.path else None, labels=descriptions)
    with models.locked(model_path), models.working():
        existed = model_path.exists()
        if skip and not existed:
            raise click.UsageError(f"--skip continues a model, but {model_path} does not exist")
        view = new_model.build_or_load(model_path if existed else None, source)
        if not existed:
            models.keep_name_of_text(view, source)
        guesser = models.for_few_labels(view, "--unlabelled") if unlabelled else None
        models.describe(view, descriptions, source.encoding)
        examples, before = LabelledFile(source, view, unlabelled), view.relabelled
        checkpoints = Checkpoints(view.model, model_path, every_rows, every_seconds, skip)
        batch_rows = _SHARDED_BATCH_ROWS if workers.use_ray else BATCH_ROWS
        try:
            if workers.use_ray and not (skip or unlabelled) and source.is_folder_of_files:
                from river_shorttext.cli import folders

                checkpoints.learnt, examples.file.unlabelled = folders.learn(view, source, workers)
                checkpoints.save()
            elif source.path:
                with workers.share(view.model) as shared, signals.raised():  # after Ray set its own
                    learner = models.view_of(shared).learner
                    Training(learner, examples, checkpoints, batch_rows).run()
            if guesser and examples.pile:
                guesser.learn_unlabelled(view.inputs_for(examples.pile.inputs()))
            if guesser or (descriptions and checkpoints.saved <= skip):
                rst.save(view.model, model_path)
        except BaseException as error:
            error.add_note(str(checkpoints))
            raise
    rows, classes = checkpoints.learnt - skip, len(view.classifier.labels)
    now = view.relabelled
    changes = {old: new for old, new in now.items() if before.get(old) != new}
    changes |= {old: old for old in before if old not in now}
    if as_json:
        facts = {"model": str(model_path), "rows": rows, "classes": classes, "created": not existed}
        relabelled = [{"old": old, "new": new} for old, new in changes.items()]
        printing.as_json(facts | examples.facts() | {"relabelled": relabelled})
        return
    guessed = f" and {examples.file.unlabelled:,} without a label," if unlabelled else ""
    held = printing.counted(classes, "tag" if view.is_tagger else "class")
    printing.line(
        f"Learnt {printing.counted(rows, 'row')}{guessed} and "
        f"{'updated' if existed else 'created'} {model_path}, which has {held}."
    )
    examples.print_facts()
    if changes:
        printing.line("Labels have changed their meaning, and the model now follows them:")
    for old, new in changes.items():
        printing.line(f"  texts that were first labelled {plain(old)!r} are now {plain(new)!r}")
