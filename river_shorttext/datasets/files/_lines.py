"""Files without a header: bare texts, and fastText's `__label__` lines."""

import re

from river_shorttext.datasets.files._source import Block, Source
from river_shorttext.datasets.files.batch import Batch, Contents

FASTTEXT_LABELS = re.compile(r"(?<!\S)__label__(\S*)\s*")


def read_texts(source: Source) -> Contents:
    return ["text"], map(_texts, source.blocks())


def read_fasttext(source: Source) -> Contents:
    return ["text", "label"], (_parse_fasttext(source, block) for block in source.blocks())


def _texts(block: Block) -> Batch:
    texts = block.text.split("\n")[:-1]
    return Batch(len(texts), lambda _: texts.copy(), lambda i: f"line {block.line + i}")


def _parse_fasttext(source: Source, block: Block) -> Batch:
    rows = []
    for number, line in block.lines():
        labels = FASTTEXT_LABELS.findall(line)
        if line.count("__label__") > len(labels):  # as in `__label__a,__label__b`
            labels = [name for word in labels for name in re.split(r"[,;|]?__label__", word)]
        if len(set(labels)) > 1:
            raise source.error(f"the text has {len(labels)} labels; keep one", f"line {number}")
        if line.strip():
            rows.append((FASTTEXT_LABELS.sub("", line).strip(), "".join(labels[:1]), number))
    return Batch(len(rows), lambda i: [row[i] for row in rows], lambda i: f"line {rows[i][2]}")
