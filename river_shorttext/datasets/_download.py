"""What the public data sets share: a checked download, a cache and a shuffle."""

import abc
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar

from river.datasets import base

from river_shorttext.files.errors import DataError

Pair = tuple[str, str]


class DownloadedDataset(base.Dataset[Pair]):
    """A data set that is fetched from its publisher on first use. A `seed` shuffles it."""

    host: ClassVar[str] = "https://raw.githubusercontent.com"
    folder: ClassVar[str]  # owner/repository/commit/path
    checksums: ClassVar[dict[str, str]]  # the SHA-256 of each file in that folder

    def __init__(self, n_samples: int, n_classes: int, seed: int | None = None) -> None:
        super().__init__(base.MULTI_CLF, n_features=1, n_samples=n_samples, n_classes=n_classes)
        self.seed = seed

    def __iter__(self) -> Iterator[Pair]:
        pairs = list(self._read(self.download()))
        if self.seed is not None:
            random.Random(self.seed).shuffle(pairs)
        return iter(pairs)

    @property
    def path(self) -> Path:
        """The folder that caches the files, under River's data home (`RIVER_DATA`)."""
        return Path(base.get_data_home(), type(self).__name__)

    def download(self) -> list[Path]:
        """Fetch the files that are not cached intact, and return the paths of them all."""
        return [self._fetch(name, checksum) for name, checksum in self.checksums.items()]

    def _fetch(self, name: str, checksum: str) -> Path:
        import pooch

        url, path = f"{self.host}/{self.folder}/{name}", self.path / name
        try:
            pooch.retrieve(url, f"sha256:{checksum}", fname=path.name, path=path.parent)
        except OSError as error:
            raise DataError(
                f"{url}: the download failed ({error}); try again, or save that file as {path}"
            ) from error
        except ValueError as error:
            raise DataError(
                f"{url}: the download has the wrong checksum and was discarded; try again"
            ) from error
        return path

    @abc.abstractmethod
    def _read(self, paths: list[Path]) -> Iterable[Pair]:
        """Parse the files, given in the order of `checksums`."""
