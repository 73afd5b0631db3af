"""Small encoders: a user's own, and a model's folder for SentenceEncoder."""

import json
import random
import zlib

import numpy as np
import onnx
from onnx import helper, numpy_helper

WORDS = ["[UNK]", "[CLS]", "[SEP]", "card", "refund", "parcel", "lost", "Card", "query"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)
_TEMPLATE = [
    {"SpecialToken": {"id": "[CLS]", "type_id": 0}},
    {"Sequence": {"id": "A", "type_id": 0}},
    {"SpecialToken": {"id": "[SEP]", "type_id": 0}},
]
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {
        "type": "TemplateProcessing",
        "single": _TEMPLATE,
        "pair": [*_TEMPLATE, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {
            name: {"id": name, "ids": [WORDS.index(name)], "tokens": [name]} for name in WORDS[1:3]
        },
    },
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {word: row for row, word in enumerate(WORDS)},
    },
}


def write_encoder(folder, settings=(), quantised=False, **saving):
    """Its graph looks up each token in TABLE. `settings` are JSON files, by name."""
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["found"])]
    if quantised:
        nodes.append(helper.make_node("DynamicQuantizeLinear", ["found"], ["q", "scale", "zero"]))
        nodes.append(helper.make_node("DequantizeLinear", ["q", "scale", "zero"], ["tokens"]))
    else:
        nodes.append(helper.make_node("Identity", ["found"], ["tokens"]))
    inputs = [
        helper.make_tensor_value_info(name, onnx.TensorProto.INT64, ["texts", "tokens"])
        for name in ("input_ids", "attention_mask")
    ]
    outputs = [helper.make_tensor_value_info("tokens", onnx.TensorProto.FLOAT, None)]
    graph = helper.make_graph(
        nodes, "toy", inputs, outputs, [numpy_helper.from_array(TABLE, "table")]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    (folder / "onnx").mkdir(parents=True)
    onnx.save(model, str(folder / "onnx/model.onnx"), **saving)
    for name, content in {"tokenizer.json": TOKENIZER, **dict(settings)}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


class Topics:
    """Knows the topic of each word in `topic_rows`, which n-grams have to learn word by word."""

    def __init__(self, seed=0, dim=21, offset=0.0):
        self.seed, self.dim, self.offset, self.seen = seed, dim, offset, []

    def encode(self, texts):
        self.seen += texts
        return np.array([self._of(text) for text in texts])

    def _of(self, text):
        words = [
            self._random(word) + self._random(TOPIC_OF.get(word, word)) for word in text.split()
        ]
        summed = np.sum(words, axis=0)
        return summed / np.linalg.norm(summed) + self.offset

    def _random(self, name):
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())]).normal(size=self.dim)


_RNG = random.Random(0)
VOCABULARY = {
    f"topic{topic}": ["".join(_RNG.choices("abcdefghijklmnop", k=7)) for _ in range(60)]
    for topic in range(110)
}
TOPIC_OF = {word: topic for topic, words in VOCABULARY.items() for word in words}


def topic_rows(count, topics=4, seed=0):
    """Texts of two words on their label's topic, and one on any."""
    rng, names = random.Random(seed), list(VOCABULARY)[:topics]
    labels = rng.choices(names, k=count)
    words = (
        [*rng.sample(VOCABULARY[y], 2), rng.choice(VOCABULARY[rng.choice(names)])] for y in labels
    )
    return list(map(" ".join, words)), labels
