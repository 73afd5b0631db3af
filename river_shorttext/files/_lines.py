"""Files without a header: bare texts, and fastText's `__label__` lines."""

import re
from collections.abc import Iterator

from river_shorttext.files._source import Block, Source
from river_shorttext.files.records import Contents, Records, until_bad

FASTTEXT_LABELS = re.compile(r"(?<!\S)__label__(\S*)\s*")


def read_fasttext(source: Source) -> Contents:
    pieces = (rows for block in source.blocks() for rows in until_bad(_parse(source, block)))
    return ["text", "label"], map(_labelled, pieces)


def as_texts(block: Block) -> Records:
    texts = block.text.split("\n")[:-1]
    return Records(len(texts), lambda _: texts.copy(), lambda i: f"line {block.line + i}")


def _parse(source: Source, block: Block) -> Iterator[tuple[str, str, int]]:
    for number, line in block.lines():
        labels = FASTTEXT_LABELS.findall(line)
        if line.count("__label__") > len(labels):  # as in `__label__a,__label__b`
            labels = [name for word in labels for name in re.split(r"[,;|]?__label__", word)]
        if len(set(labels)) > 1:
            raise source.error(f"the text has {len(labels)} labels; keep one", f"line {number}")
        if line.strip():
            yield FASTTEXT_LABELS.sub("", line).strip(), "".join(labels[:1]), number


def _labelled(rows: list[tuple[str, str, int]]) -> Records:
    return Records(len(rows), lambda i: [row[i] for row in rows], lambda i: f"line {rows[i][2]}")
