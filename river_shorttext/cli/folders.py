"""A folder of files that Ray workers read, each its own."""

import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pyarrow

from river_shorttext.cli import models, signals
from river_shorttext.cli.examples import BATCH_ROWS, LabelledFile
from river_shorttext.cli.inputs import Input
from river_shorttext.cli.outputs import Output
from river_shorttext.datasets.text_file import regrouped
from river_shorttext.distributed import Sharded
from river_shorttext.distributed.parts import Parts
from river_shorttext.distributed.pool import Job, Pool
from river_shorttext.files.formats import SUFFIXES, suffix_of
from river_shorttext.models.protocol import ModelView

_LABEL = "river_shorttext label"


def files_in(source: Input) -> list[Path]:
    """Relative to the folder. Hidden files and markers such as `_SUCCESS` are left out."""
    folder = Path(source.path)
    found = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    files = [path for path in found if not any(part[0] in "._" for part in path.parts)]
    if len(kinds := sorted(set(map(suffix_of, files)))) != 1:
        raise ValueError(f"{folder} must hold files of one format, but has {kinds or 'none'}")
    return files


def learn(view: ModelView, source: Input, workers: models.Workers) -> tuple[int, int]:
    """Return how many rows had a label, and how many had none."""
    jobs = [Job(_read, (_at(source, file),)) for file in files_in(source)]
    with Sharded(view.model, workers.count, address=workers.address) as sharded, signals.raised():
        dataset, counts = sharded.dataset_from(jobs)
        labelled, unlabelled = map(sum, zip(*counts, strict=True))
        if not labelled:
            raise ValueError(f"{source.path}: no row has a label")
        sharded.learn_many(dataset, _LABEL, keep_order=source.keep_order)
    return labelled, unlabelled


def predict(
    label_file: Callable[[ModelView, Input, Output], Counter[str]],
    source: Input,
    output: Output,
    model_path: Path,
    workers: models.Workers,
) -> Counter[str]:
    """Each file's answers go to a file of the same name in the output folder."""
    if not Path(source.path).is_dir():
        raise click.UsageError("workers share the files of a folder; leave out --workers for one")
    if output.path is None or output.path.is_file() or suffix_of(output.path) in SUFFIXES:
        raise click.UsageError("with --workers and a folder, --output names a folder too")
    if Path(source.path).resolve() == output.path.resolve():
        raise ValueError(f"{output.path} is also the input; write to another folder")
    jobs = []
    for file in files_in(source):
        target = output.path.resolve() / file
        if output.as_json or suffix_of(file) not in SUFFIXES:
            target = target.with_name(target.name + (".jsonl" if output.as_json else ".tsv"))
        target.parent.mkdir(parents=True, exist_ok=True)
        jobs.append(Job(label_file, (_at(source, file), replace(output, given=target))))
    load = Job(functools.partial(models.load, trained=True), (model_path.resolve(),))
    with Pool(min(workers.count, len(jobs)), lambda _: load, workers.address) as pool:
        return sum(pool.spread(jobs), Counter())


def _at(source: Input, file: Path) -> Input:
    return replace(source, path=str(Path(source.path).resolve() / file))


def _read(replica: Any, source: Input) -> tuple[Any, tuple[int, int]]:
    parts: Parts = replica.parts
    examples, tables = LabelledFile(source, parts.view), []
    with examples.open() as table:
        for inputs, labels in regrouped(examples.file.labelled(table), BATCH_ROWS):
            examples.labels.add(labels)
            tables.append(parts.as_table(parts.view.inputs_for(inputs), {_LABEL: labels}))
    examples.labels.refuse_ids()
    whole = pyarrow.concat_tables(tables or [pyarrow.table({})], promote_options="permissive")
    return whole, (len(whole), examples.file.unlabelled)
