"""Options that several commands share."""

import collections
import dataclasses
import datetime
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from river_shorttext.cli.inputs import Input
from river_shorttext.cli.models import NewModel, Workers
from river_shorttext.cli.outputs import Output

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
POSITIVE = click.IntRange(min=1)
ABOVE_ZERO = click.FloatRange(min=0, min_open=True)


class _NoRepeats(click.Command):
    """Refuses an option that is given twice, of which click would keep only the last value."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args.copy())
        for option, times in collections.Counter(given).items():
            if times > 1 and isinstance(option, click.Option) and not option.multiple:
                raise click.UsageError(f"{option.opts[0]} is given {times} times; give it once")
        return super().parse_args(ctx, args)


def command(function: Command) -> click.Command:
    return click.command(cls=_NoRepeats)(function)


def _gathered(name: str, kind: Any, *parameters: Decorator) -> Decorator:
    """Add the `parameters`, and pass those that are fields of `kind` as one argument, `name`."""
    fields = {field.name for field in dataclasses.fields(kind)}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(**given: Any) -> None:
            own = {field: given.pop(field) for field in fields & given.keys()}
            command(**given, **{name: kind(**own)})

        decorated: Command = call
        for parameter in reversed(parameters):
            decorated = parameter(decorated)
        return decorated

    return decorate


_text = click.option(
    "--text",
    multiple=True,
    metavar="NAME",
    help="A column of texts; repeat it for more. By default, the model's own, or else text.",
)
_metadata = click.option(
    "--metadata",
    multiple=True,
    metavar="NAME",
    help="A column of categories, numbers or dates; repeat it for more.",
)
_label = click.option("--label", default="label", metavar="NAME", help="The column of labels.")
_tags = click.option(
    "--tags",
    is_flag=False,
    flag_value="",
    metavar="[NAME]",
    help="Rows have any number of tags, in this column. By default tags, labels or label.",
)
_separator = click.option(
    "--separator", metavar="TEXT", help="What stands between tags. By default any of , ; and |."
)
_file = click.argument("path", metavar="FILE")
_encoding = click.option("--encoding", default="utf-8", metavar="NAME", help="FILE's encoding.")
_format = click.option(
    "--format",
    metavar="NAME",
    help="csv, tsv, plain-tsv, quoted-tsv, jsonl, parquet, xlsx, fasttext or lines. "
    "By default, from FILE's name or first line.",
)
_header = click.option(
    "--no-header",
    is_flag=True,
    help="FILE starts with its first row. The columns are then 1, 2 and so on.",
)
_keep_order = click.option(
    "--keep-order", is_flag=True, help="Do not interleave rows that are grouped by label."
)
_memory = click.option(
    "--max-memory-mb",
    type=ABOVE_ZERO,
    default=NewModel.max_memory_mb,
    help="A new model's memory budget.",
)


def _rows_or_time(given: str) -> int | datetime.timedelta:
    units = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
    if given.isdecimal():
        return int(given)
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+)", given.lower())
    if not found or not (unit := units.get(found[2][0], "")).startswith(found[2]):
        raise click.BadParameter(f"{given!r} is neither rows nor a time such as 30m, 4h or 2d")
    return datetime.timedelta(**{unit: float(found[1])})


def _pipeline(*choices: str, help: str) -> Decorator:
    return click.option("--pipeline", type=click.Choice(choices), default=choices[0], help=help)


texts = _gathered("source", Input, _file, _text, _metadata, _header, _encoding, _format)
_columns = _text, _metadata, _label, _header, _encoding, _format
partly_labelled_texts = _gathered("source", Input, _file, *_columns)
labelled_texts = _gathered("source", Input, _file, *_columns, _keep_order)
_all_columns = *_columns, _tags, _separator, _keep_order
dated_texts = _gathered(
    "source",
    Input,
    _file,
    *_all_columns,
    click.option("--time", metavar="NAME", help="A column of dates or times, oldest first."),
    click.option(
        "--day-first/--month-first",
        default=None,
        help="How to read 03/04/2021, if no date in FILE tells.",
    ),
)
labelled_texts_or_none = _gathered(
    "source", Input, click.argument("path", metavar="[FILE]", default=""), *_all_columns
)
served_texts = _gathered(
    "source",
    Input,
    click.option(
        "--unlabelled", "path", metavar="FILE", default="", help="Texts for the page to offer."
    ),
    *_columns,
    _tags,
)
output = _gathered(
    "output",
    Output,
    click.option(
        "--output",
        "-o",
        "given",
        type=click.Path(readable=False, path_type=Path),
        help="A .csv, .tsv, .jsonl, .parquet or .xlsx file. By default, standard output.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Write JSON Lines."),
)
descriptions = click.option(
    "--labels",
    "descriptions",
    type=FILE,
    help="Classes to add: a table of label and description, or a 'name: description' on each line.",
)
new_model = _gathered(
    "new_model",
    NewModel,
    _pipeline(
        "blend",
        "ftrl",
        "bayes",
        help="A new model: ShortTextClassifier, or Ngrams with FTRLOneVsRest or WeightedNB.",
    ),
    click.option(
        "--vectors",
        metavar="SOURCE",
        help="Word vectors for a new model: a file, or a Hugging Face model's folder or name.",
    ),
    click.option(
        "--encoder",
        metavar="SOURCE",
        help="A sentence encoder for a new model, such as Xenova/all-MiniLM-L6-v2, or its folder.",
    ),
    _memory,
)
new_tunable_model = _gathered(
    "new_model",
    NewModel,
    _pipeline("ftrl", "bayes", help="Ngrams with FTRLOneVsRest or with WeightedNB."),
    _memory,
)
workers = _gathered(
    "workers",
    Workers,
    click.option("--workers", "count", type=POSITIVE, default=1, help="Above 1, use Ray."),
    click.option("--ray-address", "address", metavar="ADDRESS", help="A Ray cluster to use."),
)
chunk_size = click.option(
    "--chunk-size", type=POSITIVE, default=1, help="Rows predicted before any of them is learnt."
)
delay = click.option(
    "--delay", type=click.IntRange(min=0), default=0, help="Rows by which each label is late."
)
delay_in_rows_or_time = click.option(
    "--delay",
    type=_rows_or_time,
    default="0",
    metavar="ROWS|TIME",
    help="How late each label is: rows or, with --time, such as 90s, 30m, 4h or 2d.",
)
report = click.option(
    "--report", "page", type=FILE, help="Also write an HTML page. Needs the plot extra."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def model(help: str, required: bool = True) -> Decorator:
    return click.option("--model", "model_path", type=FILE, required=required, help=help)
