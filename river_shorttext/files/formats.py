"""The formats, and the names of files that stand for them."""

import importlib
import os
from pathlib import Path
from types import ModuleType

FORMATS = ("csv", "tsv", "plain-tsv", "quoted-tsv", "jsonl", "parquet", "xlsx", "fasttext", "lines")
COMPRESSIONS = {".gz": "gz", ".gzip": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}
SUFFIXES = {f".{name}": name for name in ("csv", "tsv", "jsonl", "parquet", "xlsx")}
SUFFIXES |= {".ndjson": "jsonl", ".json": "jsonl", ".pq": "parquet", ".xlsm": "xlsx"}


def module_of(format: str) -> ModuleType:
    """The reader and writer of `jsonl`, `parquet` or `xlsx`, whose libraries are slow to import."""
    return importlib.import_module(f"{__package__}._{format}")


def suffix_of(path: str | os.PathLike[str]) -> str:
    """The last suffix that is not a compression's."""
    name = Path(os.fspath(path).lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSIONS else name.suffix
