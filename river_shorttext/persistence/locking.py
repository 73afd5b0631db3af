"""One writer for each model file. The system unlocks it if that one dies."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from river_shorttext.core.files import remove_drafts


@contextlib.contextmanager
def for_changing(path: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """Wait for another command to finish, but not for a service, which does not."""
    with contextlib.ExitStack() as held:
        if not _take(path, "lock", held):
            _refuse_if_served(path)
            on_wait()
            while not _take(path, "lock", held, seconds=0.5):
                _refuse_if_served(path)
        remove_drafts(path)
        yield


@contextlib.contextmanager
def for_serving(path: Path) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        if not (_take(path, "lock", held) and _take(path, "served", held, seconds=1)):
            raise RuntimeError(
                f"{path} is in use by another service or command; stop that, or serve it read-only"
            )
        remove_drafts(path)
        yield


def _refuse_if_served(path: Path) -> None:
    with contextlib.ExitStack() as held:
        if not _take(path, "served", held, seconds=0.2):
            raise RuntimeError(
                f"{path} is being served; send the labels to its /feedback, or stop the service"
            )


def _take(path: Path, kind: str, held: contextlib.ExitStack, seconds: float = 0) -> bool:
    target = path.resolve()
    lock = filelock.FileLock(target.with_name(f".{target.name}.{kind}"), thread_local=False)
    try:
        held.enter_context(lock.acquire(timeout=seconds))
    except filelock.Timeout:
        return False
    held.callback(_remove, Path(lock.lock_file))  # those who wait then lock a new file
    return True


def _remove(file: Path) -> None:
    with contextlib.suppress(OSError):  # on Windows, filelock removes it
        file.unlink()
