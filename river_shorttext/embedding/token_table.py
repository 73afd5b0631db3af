"""Reading the token table of a Hugging Face model, without torch."""

import json
from collections.abc import Collection

from river_shorttext.core.arrays import Array
from river_shorttext.core.extras import require
from river_shorttext.embedding.cutting import load_tokenizer
from river_shorttext.embedding.hub import Source, reading

_MODULES = "", "0_StaticEmbedding/", "0_Transformer/"  # sentence-transformers may use a subfolder
_WEIGHTS, _SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
_STATIC_TABLES = "embeddings", "embedding.weight"  # of model2vec and sentence-transformers
_TOKEN_LAYERS = "word_embeddings", "embed_tokens", "tok_embeddings", "shared", "wte"


def read(source: Source) -> tuple[list[str], Array, str]:
    """The subwords, their vectors and the tokenizer's definition."""
    for module in ("tokenizers", "safetensors", "ml_dtypes"):  # the last gives NumPy bfloat16
        require(module, "hub")
    found, path = source.first(*(f"{module}tokenizer.json" for module in _MODULES))
    with reading(path):
        definition = path.read_text(encoding="utf-8")
        vocabulary = load_tokenizer(definition).get_vocab()
    matrix = _table(source, found.removesuffix("tokenizer.json"))
    names = {row: word for word, row in vocabulary.items()}
    return [names.get(row, "") for row in range(len(matrix))], matrix, definition


def _table(source: Source, module: str) -> Array:
    found, path = source.first(module + _WEIGHTS, module + _SHARD_INDEX)
    if found.endswith(_SHARD_INDEX):
        with reading(path):
            shards = json.loads(path.read_bytes())["weight_map"]
        _, path = source.first(module + shards[_table_key(shards, source)])
    with reading(path):
        opened = require("safetensors", "hub").safe_open(path, framework="numpy")
    with opened as file:
        keys = file.keys()
        matrix: Array = file.get_tensor(_table_key(keys, source))
        if "mapping" in keys:  # model2vec can share vectors among tokens, and weight each token
            matrix = matrix[file.get_tensor("mapping")]
        return matrix * file.get_tensor("weights")[:, None] if "weights" in keys else matrix


def _table_key(keys: Collection[str], source: Source) -> str:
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
