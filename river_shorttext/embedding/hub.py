"""Reading the token table of a Hugging Face model, without torch."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from river_shorttext.core.arrays import Array
from river_shorttext.core.extras import require
from river_shorttext.embedding.cutting import load_tokenizer

_MODULES = "", "0_StaticEmbedding/", "0_Transformer/"  # sentence-transformers may use a subfolder
_WEIGHTS, _SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
_STATIC_TABLES = "embeddings", "embedding.weight"  # of model2vec and sentence-transformers
_TOKEN_LAYERS = "word_embeddings", "embed_tokens", "tok_embeddings", "shared", "wte"


def read(name: str | os.PathLike[str], revision: str | None) -> tuple[list[str], Array, str]:
    """The subwords, their vectors and the tokenizer's definition."""
    for module in ("tokenizers", "safetensors", "ml_dtypes"):  # the last gives NumPy bfloat16
        require(module, "hub")
    source = _Source(name, revision)
    found, path = source.first(*(f"{module}tokenizer.json" for module in _MODULES))
    with _reading(path):
        definition = path.read_text(encoding="utf-8")
        vocabulary = load_tokenizer(definition).get_vocab()
    matrix = _table(source, found.removesuffix("tokenizer.json"))
    names = {row: word for word, row in vocabulary.items()}
    return [names.get(row, "") for row in range(len(matrix))], matrix, definition


class _Source(NamedTuple):
    name: str | os.PathLike[str]
    revision: str | None

    def first(self, *files: str) -> tuple[str, Path]:
        """The first of these files that the model has, and where it is on this machine."""
        local = isinstance(self.name, os.PathLike) or Path(self.name).exists()
        if local and self.revision is not None:
            raise ValueError(f"{self.name} is a local path, which has no revision; leave that out")
        for file, path in self._in_folder(files) if local else self._on_hub(files):
            return file, path
        raise FileNotFoundError(
            f"{self.name} is not a model with {files[0]}; for a file of vectors, use from_file"
        )

    def _in_folder(self, files: Collection[str]) -> Iterator[tuple[str, Path]]:
        return ((file, path) for file in files if (path := Path(self.name, file)).is_file())

    def _on_hub(self, files: Collection[str]) -> Iterator[tuple[str, Path]]:
        """Cached files come first, so that a model that was loaded once needs no network."""
        hub, name = require("huggingface_hub", "hub"), str(self.name)
        repository = name if "/" in name else f"sentence-transformers/{name}"
        try:
            for file in files:
                cached = hub.try_to_load_from_cache(repository, file, revision=self.revision)
                if isinstance(cached, str):
                    yield file, Path(cached)
            for file in files:
                try:
                    yield file, Path(hub.hf_hub_download(repository, file, revision=self.revision))
                except hub.errors.EntryNotFoundError as error:
                    if isinstance(error, hub.errors.LocalEntryNotFoundError):  # there is no network
                        raise
        except Exception as error:
            raise OSError(
                f"{name!r} is not a folder, and {repository} could not be downloaded "
                f"({type(error).__name__}); check the name, the revision and the connection"
            ) from error


def _table(source: _Source, module: str) -> Array:
    found, path = source.first(module + _WEIGHTS, module + _SHARD_INDEX)
    if found.endswith(_SHARD_INDEX):
        with _reading(path):
            shards = json.loads(path.read_bytes())["weight_map"]
        _, path = source.first(module + shards[_table_key(shards, source)])
    with _reading(path):
        opened = require("safetensors", "hub").safe_open(path, framework="numpy")
    with opened as file:
        keys = file.keys()
        matrix: Array = file.get_tensor(_table_key(keys, source))
        if "mapping" in keys:  # model2vec can share vectors among tokens, and weight each token
            matrix = matrix[file.get_tensor("mapping")]
        return matrix * file.get_tensor("weights")[:, None] if "weights" in keys else matrix


def _table_key(keys: Collection[str], source: _Source) -> str:
    """Whole names are compared, as tables of positions and token types have similar ones."""
    tables = [key for key in keys if key in _STATIC_TABLES] + [
        key for layer in _TOKEN_LAYERS for key in keys if f".{key}".endswith(f".{layer}.weight")
    ]
    if not tables:
        raise ValueError(
            f"{source.name} has no table of token vectors under a known name; "
            "use a sentence-transformers or model2vec model"
        )
    return tables[0]


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ImportError, OSError):  # the file itself is not to blame
        raise
    except Exception as error:  # both libraries raise plain exceptions
        raise ValueError(
            f"{path} is truncated or damaged ({error}); get a fresh copy of it"
        ) from error
