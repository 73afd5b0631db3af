"""The files of a Hugging Face model, from a folder or from the Hub."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from river_shorttext.core.extras import require

ONNX_ADVICE = "export it to ONNX, or pass its SentenceTransformer itself as `vectors`"


class Source(NamedTuple):
    """A model's folder, or its name on the Hub."""

    name: str | os.PathLike[str]
    revision: str | None
    advice: str  # for a model that lacks a file

    @property
    def is_folder(self) -> bool:
        return isinstance(self.name, os.PathLike) or Path(self.name).exists()

    def first(self, *files: str) -> tuple[str, Path]:
        """The first of these files that the model has, and where it is on this machine."""
        for file, path in self._found(files, required=True):
            return file, path
        raise FileNotFoundError(f"{self.name} is not a model with {files[0]}; {self.advice}")

    def settings(self, file: str) -> Any:
        """What a JSON file says, or `{}` if the model has no such file."""
        for _, path in self._found([file], required=False):
            with reading(path):
                return json.loads(path.read_bytes())
        return {}

    def _found(self, files: Collection[str], required: bool) -> Iterator[tuple[str, Path]]:
        if not self.is_folder:
            return self._on_hub(files, required)
        if self.revision is not None:
            raise ValueError(f"{self.name} is a local path, which has no revision; leave that out")
        return ((file, path) for file in files if (path := Path(self.name, file)).is_file())

    def _on_hub(self, files: Collection[str], required: bool) -> Iterator[tuple[str, Path]]:
        """Cached files come first, so that a model that was loaded once needs no network."""
        hub, name = require("huggingface_hub", "hub"), str(self.name)
        repository = name if "/" in name else f"sentence-transformers/{name}"
        try:
            cached = {
                file: hub.try_to_load_from_cache(repository, file, revision=self.revision)
                for file in files
            }
            yield from ((file, Path(at)) for file, at in cached.items() if isinstance(at, str))
            for file in files:
                if required or not (cached[file] or hub.constants.HF_HUB_OFFLINE):
                    yield from _download(hub, repository, file, self.revision, required)
        except Exception as error:
            raise OSError(
                f"{name!r} is not a folder, and {repository} could not be downloaded "
                f"({type(error).__name__}); check the name, the revision and the connection"
            ) from error


def _download(
    hub: Any, repository: str, file: str, revision: str | None, required: bool
) -> Iterator[tuple[str, Path]]:
    """The file, if the Hub has it. A mirror's refusal is remembered, as the cache forgets it."""
    refused = hub.cached_assets_path("river_shorttext", repository, revision or "main") / file
    if not required and refused.exists():
        return
    try:
        yield file, Path(hub.hf_hub_download(repository, file, revision=revision))
    except hub.errors.LocalEntryNotFoundError as error:
        response = getattr(error.__cause__, "response", None)
        if getattr(response, "status_code", None) not in (403, 404):  # as a mirror answers
            raise
        refused.parent.mkdir(parents=True, exist_ok=True)
        refused.touch()
    except hub.errors.EntryNotFoundError:
        pass
    except hub.errors.RepositoryNotFoundError:
        if required:
            raise


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report an error in parsing this file as damage to it."""
    try:
        yield
    except (ImportError, OSError):  # the file itself is not to blame
        raise
    except Exception as error:  # the libraries raise plain exceptions
        raise ValueError(
            f"{path} is truncated or damaged ({error}); get a fresh copy of it"
        ) from error
