"""The file that a command reads, and keeping outputs away from it."""

import contextlib
import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import river_shorttext as rst


@dataclass(frozen=True)
class Input:
    path: str
    text: str
    encoding: str
    format: str | None
    no_header: bool
    label: str = "label"
    keep_order: bool = False

    @property
    def file(self) -> Path | IO[Any]:
        return sys.stdin if self.path == "-" else Path(self.path)

    @property
    def layout(self) -> dict[str, Any]:
        return {"encoding": self.encoding, "format": self.format, "header": not self.no_header}

    def table(self) -> "rst.datasets.Table":
        return rst.datasets.Table(self.path, [self.text], **self.layout)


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
