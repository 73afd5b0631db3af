import contextlib
import functools
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from river_shorttext.cli import inputs, models, options, printing
from river_shorttext.core.progress import progress_bar

if TYPE_CHECKING:
    from river_shorttext.files.labelled import Labelled

_LIKE_INPUT = {"csv": "csv", "jsonl": "jsonl", "parquet": "csv", "xlsx": "csv"}  # others: TSV


@options.command
@options.texts
@options.model("The saved model.")
@click.option(
    "--output",
    "-o",
    type=options.FILE,
    help="A .csv, .tsv, .jsonl, .parquet or .xlsx file. By default, standard output.",
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="Leave the label empty below this.",
)
@click.option(
    "--top",
    type=options.POSITIVE,
    default=1,
    metavar="K",
    help="Give the K best labels: also label_2, confidence_2 and so on.",
)
@click.option("--prefix", help="Put this before the names of the new columns.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON Lines.")
def predict(
    source: inputs.Input,
    model_path: Path,
    output: Path | None,
    min_confidence: float,
    top: int,
    prefix: str | None,
    as_json: bool,
) -> None:
    """Add a label and a confidence to each row of FILE.

    If FILE has a column of either name, the new ones are predicted_label and
    predicted_confidence. On a pipe, each line is answered as it arrives.
    """
    from river_shorttext.files import formats, labelling, writing

    output = None if output == Path("-") else output
    inputs.check_output(output or sys.stdout, input=source.file, model=model_path)
    named = formats.SUFFIXES.get(formats.suffix_of(output)) if output else None
    if as_json and named not in (None, "jsonl"):
        raise click.UsageError(f"--json writes JSON Lines, which {output} is not")
    view, tally = models.load(model_path, trained=True), Counter[str]()
    answer, classes = functools.partial(view.ranked, top=top), view.classifier.labels
    quiet = False if output is None and sys.stdout.isatty() else None
    with (
        models.working(),
        source.read_by(view).table() as table,
        writing.creating(output) if output else contextlib.nullcontext(sys.stdout.buffer) as file,
        progress_bar("Predicting", 1, quiet) as bar,
    ):

        def watched(parts: Iterable["Labelled"]) -> Iterator["Labelled"]:
            for part in parts:
                yield part
                _, confidence = part.ranks[0]
                doubtful = int((confidence < min_confidence).sum())
                tally.update(rows=len(confidence), doubtful=doubtful)
                bar.update(table.progress, f"{tally['rows']:,} rows")

        parts = labelling.label_table(table, answer, classes, min_confidence, prefix)
        format = "jsonl" if as_json else named or _LIKE_INPUT.get(table.format, "tsv")
        writing.write(watched(parts), file, format)
    inputs.note_absent(table)
    if output:
        printing.note(f"Wrote {printing.counted(tally['rows'], 'row')} to {output}.")
    if tally["doubtful"]:
        printing.note(f"Left {printing.counted(tally['doubtful'], 'doubtful row')} unlabelled.")
