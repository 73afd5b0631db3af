"""A log of lines in numbered files. Adding one costs a tenth of a commit in SQLite."""

import contextlib
import errno
import io
import os
from collections.abc import Iterator
from pathlib import Path

_FILE_BYTES = 2**22  # a file takes no more lines once it has this many
_APART = 2**32  # a line's place is its file's number times this, plus its offset


class Lines:
    """A line outlives the process, though not a power cut. While the disk is full, lines wait."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._unwritten = folder, dict[int, bytes]()
        self._numbers = sorted(int(path.stem) for path in folder.glob("*.records"))
        self._start = min(self._numbers, default=0) * _APART
        self._end = (max(self._numbers, default=0) + 1) * _APART  # the last line may be torn
        self._open: tuple[int, io.FileIO] | None = None

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        for number in self._numbers:
            place = number * _APART
            for line in self._path(number).read_bytes().splitlines(keepends=True):
                yield place, line
                place += len(line)

    def append(self, line: bytes) -> int:
        if self._end % _APART > _FILE_BYTES:
            self._end += -self._end % _APART
        place, self._end = self._end, self._end + len(line)
        try:
            self._write(place, line)
        except OSError:
            self._unwritten[place] = line
        return place

    def read(self, place: int) -> bytes:
        if place in self._unwritten:
            return self._unwritten[place]
        with self._path(place // _APART).open("rb") as file:
            file.seek(place % _APART)
            return file.readline()

    def overwrite(self, place: int, line: bytes) -> None:
        """Replace a line with one of the same length, and wait until that is on the disk."""
        if place in self._unwritten:
            self._unwritten[place] = line
        else:
            os.fsync(self._write(place, line).fileno())

    def drop_before(self, place: int | None) -> None:
        """Delete or blank out the earlier lines, or all. Then try again to write any that wait."""
        place = self._end if place is None else place
        self._unwritten = {at: line for at, line in self._unwritten.items() if at >= place}
        with contextlib.suppress(OSError):
            while self._numbers and self._numbers[0] < place // _APART:
                self.close()
                self._path(self._numbers.pop(0)).unlink(missing_ok=True)
            if (size := min(place - self._start, place % _APART)) > 0:
                self._write(place - size, b" " * (size - 1) + b"\n")
            self._start = place
            for waiting, line in list(self._unwritten.items()):
                self._write(waiting, line)
                del self._unwritten[waiting]

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _write(self, place: int, data: bytes) -> io.FileIO:
        number, offset = divmod(place, _APART)
        if not self._open or self._open[0] != number:
            self.close()
            self._path(number).touch(0o600)
            self._open = number, io.FileIO(self._path(number), "r+")
            self._numbers = sorted({*self._numbers, number})
        file = self._open[1]
        file.seek(offset)
        if file.write(data) < len(data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return file

    def _path(self, number: int) -> Path:
        return self._folder / f"{number}.records"
