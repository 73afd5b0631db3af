"""Reading the token table of a Hugging Face model, without torch."""

import os
from pathlib import Path
from typing import Any

from river_shorttext.core.arrays import Array
from river_shorttext.core.extras import require
from river_shorttext.embedding.cutting import compile_tokenizer

_WEIGHTS, _TOKENIZER = "model.safetensors", "tokenizer.json"
# Where transformers, model2vec and sentence-transformers' static models keep the table.
_TABLES = ("word_embeddings.weight", "embed_tokens.weight", "embeddings", "embedding.weight")


def read(name: str | os.PathLike[str]) -> tuple[list[str], Array, str]:
    """The subwords, their vectors and the tokenizer's definition."""
    require("tokenizers", "hub")
    safetensors = require("safetensors", "hub")
    tokenizer, weights = _find(name, _TOKENIZER), _find(name, _WEIGHTS)
    try:
        definition = tokenizer.read_text(encoding="utf-8")
        vocabulary = compile_tokenizer(definition).get_vocab()
        with safetensors.safe_open(weights, framework="numpy") as file:
            matrix = _table(file)
    except Exception as error:  # both libraries raise plain exceptions
        raise ValueError(
            f"cannot read the model in {weights.parent}: {error}. If its files are truncated or "
            "damaged, delete them and get a fresh copy"
        ) from error
    names = {row: word for word, row in vocabulary.items()}
    return [names.get(row, "") for row in range(len(matrix))], matrix, definition


def _table(file: Any) -> Array:
    keys = file.keys()
    table = next((key for key in keys if key.endswith(_TABLES)), None)
    if table is None:
        raise ValueError("it has no table of token vectors; use a sentence-transformers model")
    matrix: Array = file.get_tensor(table)
    if "mapping" in keys:  # model2vec can share vectors among tokens, and weight each token
        matrix = matrix[file.get_tensor("mapping")]
    return matrix * file.get_tensor("weights")[:, None] if "weights" in keys else matrix


def _find(name: str | os.PathLike[str], filename: str) -> Path:
    if isinstance(name, os.PathLike) or Path(name).exists():
        if not Path(name, filename).is_file():
            raise FileNotFoundError(
                f"{name} is not a folder with {filename}; for a file of vectors, use from_file"
            )
        return Path(name, filename)
    hub = require("huggingface_hub", "hub")
    repository = name if "/" in name else f"sentence-transformers/{name}"
    try:
        cached = hub.try_to_load_from_cache(repository, filename)
        return Path(
            cached if isinstance(cached, str) else hub.hf_hub_download(repository, filename)
        )
    except Exception as error:
        raise OSError(
            f"{name!r} is not a folder, and {filename} of {repository} could not be downloaded "
            f"({type(error).__name__}); check the name and the connection"
        ) from error
