"""What a sentence encoder's files say, in the layouts of sentence-transformers."""

import re
from typing import Any

from river_shorttext.embedding.cutting import load_tokenizer
from river_shorttext.embedding.hub import Source, reading

_OLD_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_WEIGHTS_FILE = re.compile(rb"\x08location\x12(.)([\w.-]+)", re.DOTALL)  # its length, then its name
_NO_LIMIT = 10**6  # transformers writes a huge number for none


def read(source: Source) -> dict[str, Any]:
    """The arguments of a `SentenceEncoder`."""
    found, path = source.first("onnx/model.onnx", "model.onnx")
    files = {path.name: path.read_bytes()}
    named = {
        name[: ord(length)].decode() for length, name in _WEIGHTS_FILE.findall(files[path.name])
    }
    for name in sorted(named):
        files[name] = source.first(found.removesuffix(path.name) + name)[1].read_bytes()
    _, path = source.first("tokenizer.json", "onnx/tokenizer.json")
    with reading(path):
        load_tokenizer(tokenizer := path.read_text(encoding="utf-8"))
    config = source.settings("config.json")
    limits = source.settings("tokenizer_config.json").get("model_max_length", _NO_LIMIT)
    limit = min(limits, config.get("max_position_embeddings", _NO_LIMIT))
    arguments = {"files": files, "tokenizer": tokenizer, "max_length": limit}
    # An export may leave the settings with the model that it was made from.
    original = config.get("_name_or_path", "")
    if not source.is_folder and re.fullmatch(r"\w[\w.-]*/[\w.-]+", original):
        return arguments | (_settings(source) or _settings(Source(original, None, source.advice)))
    return arguments | _settings(source)


def _settings(source: Source) -> dict[str, Any]:
    modules = {m["type"].rpartition(".")[2]: m["path"] for m in source.settings("modules.json")}
    if not modules:
        return {}
    pooling = source.settings(f"{modules.get('Pooling', '1_Pooling')}/config.json")
    modes = pooling.get("pooling_mode") or [
        m for key, m in _OLD_POOLINGS.items() if pooling.get(key)
    ]
    own = source.settings("sentence_bert_config.json")
    prompts = source.settings("config_sentence_transformers.json")
    prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), "")
    if modules.keys() - {"Transformer", "Pooling", "Normalize"}:
        modes = []  # only the graph can have the other layers
    if prompt and not pooling.get("include_prompt", True):
        raise ValueError(f"{source.name} leaves its prompt out of the pooling; {source.advice}")
    limit = {"max_length": own["max_seq_length"]} if own.get("max_seq_length") else {}
    return limit | {
        "pooling": [modes] if isinstance(modes, str) else modes,
        "normalize": "Normalize" in modules,
        "prompt": prompt,
        "lowercase": own.get("do_lower_case", False),
    }
