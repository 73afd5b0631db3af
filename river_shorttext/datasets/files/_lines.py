"""Files without a header: bare texts, and fastText's `__label__` lines."""

import re
from collections.abc import Iterator

from river_shorttext.datasets.files._source import Block, Source
from river_shorttext.datasets.files.batch import Batch, Contents

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*")


def read_texts(blocks: Iterator[Block]) -> Contents:
    return ["text"], (_batch(block, [line for _, line in block.lines()]) for block in blocks)


def read_fasttext(source: Source, blocks: Iterator[Block]) -> Contents:
    return ["text", "label"], (_parse_fasttext(source, block) for block in blocks)


def _batch(block: Block, texts: list[str]) -> Batch:
    return Batch(len(texts), lambda _: texts.copy(), lambda i: f"line {block.line + i}")


def _parse_fasttext(source: Source, block: Block) -> Batch:
    rows = []
    for number, line in block.lines():
        labels = FASTTEXT_LABEL.findall(line)
        if len(set(labels)) > 1:
            raise source.error(f"the text has {len(labels)} labels; keep one", f"line {number}")
        if line.strip():
            rows.append((FASTTEXT_LABEL.sub("", line).strip(), labels[0] if labels else "", number))
    return Batch(len(rows), lambda i: [row[i] for row in rows], lambda i: f"line {rows[i][2]}")
