"""The file that a command reads, and keeping outputs away from it."""

import contextlib
import os
import stat
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

import river_shorttext as rst
from river_shorttext.cli import printing

if TYPE_CHECKING:
    from river_shorttext.models.protocol import ModelView


@dataclass(frozen=True)
class Input:
    path: str
    text: tuple[str, ...]
    metadata: tuple[str, ...]
    encoding: str
    format: str | None
    no_header: bool
    label: str = "label"
    tags: str | None = None  # empty if the column was not named
    separator: str | None = None
    keep_order: bool = False
    time: str | None = None
    day_first: bool | None = None
    lenient: bool = False  # whether JSON may lack some of the columns

    @property
    def file(self) -> Path | IO[Any]:
        return sys.stdin if self.path == "-" else Path(self.path)

    @property
    def is_folder_of_files(self) -> bool:
        """A subfolder such as `label=spam` would be a column, which each single file lacks."""
        folder = Path(self.path)
        return bool(self.path) and folder.is_dir() and not any(folder.glob("**/*=*/"))

    @property
    def layout(self) -> dict[str, Any]:
        return {"encoding": self.encoding, "format": self.format, "header": not self.no_header}

    @property
    def record(self) -> dict[str, Any]:
        """The `on` and `metadata` of a new model. With a single column, it takes bare texts."""
        if len(self.text) <= 1 and not self.metadata:
            return {}
        return {"on": list(self.text or ["text"]), "metadata": list(self.metadata) or None}

    def read_by(self, view: "ModelView") -> "Input":
        """With the columns that the model needs, in its order: its own, unless others are given."""
        from river_shorttext.files._header import Preferred

        fields, columns = ([str(name) for name in names] for names in view.columns)
        if len(fields) <= 1:
            fields = [Preferred(fields[0]) if fields else "text"]
        return replace(
            self,
            text=_matched("--text", self.text, fields),
            metadata=_matched("--metadata", self.metadata, columns),
            lenient=bool(view.classifier.labels) and not (self.text or self.metadata),
        )

    def tags_for(self, view: "ModelView") -> str | None:
        """The column of tags, if the model takes tags."""
        from river_shorttext.files._header import UsualTags

        if not view.is_tagger:
            if self.tags is not None:
                raise click.UsageError(f"--tags needs a tagger, and the model is {view.model}")
            if self.separator is not None:
                raise click.UsageError("--separator is for --tags")
            return None
        if self.label == Input.label:
            return self.tags or UsualTags("tags")
        if self.tags:
            raise click.UsageError("--tags takes the place of --label; give one of them")
        return self.label

    def table(self) -> "rst.datasets.Table":
        sizes: dict[str, Any] = {"fields": len(self.text), "metadata": len(self.metadata)}
        names = self.text + self.metadata
        table = rst.datasets.Table(self.path, names, lenient=self.lenient, **sizes, **self.layout)
        return table.in_bulk()


def note_absent(table: "rst.datasets.Table") -> None:
    for name in table.absent:
        printing.note(f"No row had {name!r}, which the model reads.")


def _matched(option: str, given: tuple[str, ...], own: list[str]) -> tuple[str, ...]:
    """Given names go to the model's columns of the same name, and the rest in their order."""
    if not given:
        return tuple(own)
    if len(given) != len(own):
        raise click.UsageError(
            f"the model takes {len(own)} {option}, not {len(given)}; "
            f"leave it out to read the model's own, {own}"
        )
    from river_shorttext.files._header import find

    same = {name: given[at[0]] for name in own if (at := find(given, name))}
    others = iter([name for name in given if name not in same.values()])
    return tuple(same.get(name) or next(others, given[0]) for name in own)


def check_output(output: Path | IO[Any], **others: Path | IO[Any] | None) -> None:
    """Refuse, before any work, an output that is one of the `others` or cannot be written."""
    name = output if isinstance(output, Path) else "standard output"
    for role, other in others.items():
        if other is not None and _identity(output) == _identity(other):
            raise ValueError(f"{name} is also the {role}; write to another file")
    if isinstance(output, Path):
        if (
            isinstance(read := others.get("input"), Path)
            and read.resolve() in output.resolve().parents
        ):
            raise ValueError(f"{name} is inside the input; write to another folder")
        is_device = output.exists() and not output.is_file()
        if not is_device and not os.access(output.resolve().parent, os.W_OK):
            raise ValueError(f"{name}: its folder is missing or read-only")


def _identity(file: Path | IO[Any]) -> object:
    """Equal for two names of one regular file, and for nothing else."""
    with contextlib.suppress(OSError):
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return object()
