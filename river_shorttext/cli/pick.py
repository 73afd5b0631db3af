from pathlib import Path

import click

from river_shorttext.cli import inputs, models, options, outputs, printing


@options.command
@options.partly_labelled_texts
@options.model("The saved model.")
@click.option("--count", "-n", type=options.POSITIVE, default=50, help="How many rows to pick.")
@options.output
def pick(source: inputs.Input, model_path: Path, count: int, output: outputs.Output) -> None:
    """Write the rows of FILE that are most worth labelling.

    Each has an empty label to fill in, and the model's guess. Rows that have a label, and texts
    that the model has learnt, are left out. Pass the filled file to `learn`, and pick again.
    """
    from river_shorttext.cli.examples import LabelledFile
    from river_shorttext.files import labelling

    output.check(input=source.file, model=model_path)
    view = models.load(model_path)
    model, examples = models.for_few_labels(view, "pick"), LabelledFile(source, view, True)
    with models.working():
        table, pile = examples.unlabelled()
        candidates = view.inputs_for(pile.inputs())
        if not (rows := model.pick_to_label(candidates, count)):
            raise ValueError(f"{table.name}: it has no unlabelled text that is new to the model")
        _, best, shares = model.ranked(model.batch_of([candidates[row] for row in rows]), 1)
        guesses = best[:, 0], shares[:, 0]
        form = labelling.to_fill_in(table, pile.take(rows), source.label, guesses, model.labels)
        output.write([form], table.format)
    if output.path:
        printing.note(f"Wrote {printing.counted(len(rows), 'row')} to {output.path}.")
