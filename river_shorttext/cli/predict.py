import functools
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from river_shorttext.cli import inputs, models, options, outputs, printing
from river_shorttext.core.progress import progress_bar

if TYPE_CHECKING:
    from river_shorttext.files.labelled import Labelled
    from river_shorttext.models.protocol import ModelView


@options.command
@options.texts
@options.model("The saved model.")
@options.output
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="Leave the label empty below this.",
)
@click.option(
    "--max-novelty",
    type=click.FloatRange(0, 1),
    help="Give each text's novelty, and leave the label empty above this. Try 0.95.",
)
@click.option(
    "--top",
    type=options.POSITIVE,
    metavar="K",
    help="Give the K best labels: also label_2, confidence_2 and so on. A tagger gives K tags.",
)
@click.option("--prefix", help="Put this before the names of the new columns.")
@options.workers
def predict(
    source: inputs.Input,
    model_path: Path,
    output: outputs.Output,
    min_confidence: float,
    max_novelty: float | None,
    top: int | None,
    prefix: str | None,
    workers: models.Workers,
) -> None:
    """Add a label and a confidence to each row of FILE, or else tags and their confidences.

    If FILE has a column of either name, the new ones are predicted_label and
    predicted_confidence. On a pipe, each line is answered as it arrives. Workers share the files
    of a folder, and write to a folder.
    """
    output.check(input=source.file, model=model_path)
    label_file = functools.partial(_label_file, (top, min_confidence, max_novelty), prefix)
    if workers.use_ray:
        from river_shorttext.cli import folders

        tally = folders.predict(label_file, source, output, model_path, workers)
    else:
        tally = label_file(models.load(model_path, trained=True), source, output)
    if output.path:
        printing.note(f"Wrote {printing.counted(tally['rows'], 'row')} to {output.path}.")
    if tally["doubtful"]:
        printing.note(f"Left {printing.counted(tally['doubtful'], 'doubtful row')} unlabelled.")


def _label_file(
    limits: tuple[int | None, float, float | None],
    prefix: str | None,
    view: "ModelView",
    source: inputs.Input,
    output: outputs.Output,
) -> Counter[str]:
    from river_shorttext.cli.answering import columns_for
    from river_shorttext.files import labelling

    answer, tally = functools.partial(columns_for, view, *limits), Counter[str]()
    quiet = False if output.path is None and sys.stdout.isatty() else None
    with (
        models.working(),
        source.read_by(view).table() as table,
        progress_bar("Predicting", 1, quiet) as bar,
    ):

        def watched(parts: Iterable["Labelled"]) -> Iterator["Labelled"]:
            for part in parts:
                yield part
                tally.update(rows=part.size, doubtful=part.doubtful)
                bar.update(table.progress, f"{tally['rows']:,} rows")

        parts = labelling.label_table(table, answer, view.classifier.labels, prefix)
        output.write(watched(parts), table.format)
    inputs.note_absent(table)
    return tally
