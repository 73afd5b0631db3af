"""Writing a file so that it is either replaced whole or left as it was."""

import contextlib
import os
import secrets
import shutil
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
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
