"""Writing a file so that it is either replaced whole or left as it was."""

import contextlib
import glob
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only once everything is on the disk."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device cannot be replaced
        with Path(path).open("wb") as device:
            yield device
        return
    target = Path(path).resolve()
    draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        _sync_names(target.parent)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: str | os.PathLike[str]) -> None:
    """Remove what killed processes were writing for `path`. No living one may be writing it."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f"{glob.escape(_draft_prefix(target))}*.tmp"):
        draft.unlink(missing_ok=True)


def _sync_names(folder: Path) -> None:
    with contextlib.suppress(OSError), contextlib.ExitStack() as closing:  # Windows needs none
        closing.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        os.fsync(descriptor)


def _draft_prefix(target: Path) -> str:
    """Short enough for any file system, and different for long names that start alike."""
    return f".{target.name[:50]}.{zlib.crc32(os.fsencode(target.name)):08x}."
