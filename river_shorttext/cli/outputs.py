"""Where a command writes rows, and in which format."""

import contextlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from river_shorttext.cli.inputs import check_output

if TYPE_CHECKING:
    from river_shorttext.files.labelled import Labelled

_LIKE_INPUT = {"csv": "csv", "jsonl": "jsonl", "parquet": "csv", "xlsx": "csv"}  # others: TSV


@dataclass(frozen=True)
class Output:
    given: Path | None
    as_json: bool

    @property
    def path(self) -> Path | None:
        """None stands for standard output."""
        return None if self.given == Path("-") else self.given

    def check(self, **others: Path | IO[Any]) -> None:
        check_output(self.path or sys.stdout, **others)
        if self.as_json and self._named_format() not in (None, "jsonl"):
            raise click.UsageError(f"--json writes JSON Lines, which {self.path} is not")

    def write(self, parts: Iterable["Labelled"], input_format: str) -> None:
        from river_shorttext.files import writing

        if self.path and self.path.is_dir():
            raise click.UsageError(f"{self.path} is a folder; --output names a file")
        format = self._named_format() or _LIKE_INPUT.get(input_format, "tsv")
        opened = self.path and writing.creating(self.path)
        with opened or contextlib.nullcontext(sys.stdout.buffer) as file:
            writing.write(parts, file, "jsonl" if self.as_json else format)

    def _named_format(self) -> str | None:
        from river_shorttext.files import formats

        return formats.SUFFIXES.get(formats.suffix_of(self.path)) if self.path else None
