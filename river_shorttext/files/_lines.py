"""Files without a header: bare texts, and fastText's `__label__` lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from river_shorttext.files._source import Block, Source
from river_shorttext.files.records import Contents, Records, until_bad

FASTTEXT_LABELS = re.compile(r"(?<!\S)__label__(\S*)\s*")
_LABEL_FIRST = re.compile(r"^__label__(\S*)(.*)", re.MULTILINE)


def read_fasttext(source: Source, tags: str | None) -> Contents:
    """With a name for the column of `tags`, a line may have any number of labels."""

    def batches(block: Block) -> Iterable[Records]:
        if tags is None and (usual := _one_label_first(block)):
            return [usual]
        return map(_labelled, until_bad(_parse(source, block, tags is not None)))

    return ["text", tags or "label"], chain.from_iterable(map(batches, source.blocks()))


def as_texts(block: Block) -> Records:
    texts = block.text.split("\n")[:-1]
    return Records(len(texts), lambda _: texts.copy(), lambda i: f"line {block.line + i}")


def _one_label_first(block: Block) -> Records | None:
    """The rows, if every line starts with its only label. One search then finds them all."""
    rows = _LABEL_FIRST.findall(block.text)
    if not len(rows) == block.text.count("\n") == block.text.count("__label__"):
        return None
    columns = [text.strip() for _, text in rows], [label for label, _ in rows]
    return Records(len(rows), lambda i: columns[i].copy(), lambda i: f"line {block.line + i}")


def _parse(source: Source, block: Block, tagged: bool) -> Iterator[tuple[str, Any, int]]:
    for number, line in block.lines():
        labels = FASTTEXT_LABELS.findall(line)
        if line.count("__label__") > len(labels):  # as in `__label__a,__label__b`
            labels = [name for word in labels for name in re.split(r"[,;|]?__label__", word)]
        if len(set(labels)) > 1 and not tagged:
            problem = (
                f"the text has {len(labels)} labels; keep one, or use --tags (tags= in Python)"
            )
            raise source.error(problem, f"line {number}")
        if line.strip():
            yield (
                FASTTEXT_LABELS.sub("", line).strip(),
                labels if tagged else "".join(labels[:1]),
                number,
            )


def _labelled(rows: list[tuple[str, Any, int]]) -> Records:
    return Records(len(rows), lambda i: [row[i] for row in rows], lambda i: f"line {rows[i][2]}")
