"""Tracing the features of an input's text back to its words, for explanations."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.features.rows import Rows
from river_shorttext.text import single
from river_shorttext.text._ngrams import OCCURRENCE
from river_shorttext.text._records import own_words
from river_shorttext.text.metadata import MISSING
from river_shorttext.text.records import Reader, joined
from river_shorttext.text.tokenizer import Token, tokenize


class Traced(NamedTuple):
    text: str  # of all fields, joined
    tokens: list[Token]
    trace: Array  # of OCCURRENCE, with the features numbered as in the input's row
    spans: dict[Any, tuple[int, int]]  # of each field of a record


def traced(reader: Reader, x: Any) -> Traced:
    texts, recipe = reader.values_of(x)[0], reader.recipe._replace(whole_text=False)
    tokens, traces, spans, features, start = list[Token](), [], {}, 0, 0
    for name, text in zip(reader.fields, texts, strict=True):
        own, reading = tokenize(text), single.read(text, recipe, traced=True)
        ngrams = reading.row.offsets.item(1)
        words = _occurrences(own[: own_words(ngrams, len(texts))], ngrams)
        trace = np.concatenate([reading.trace, words])
        count = trace["feature"].max(initial=-1) + 1
        trace["feature"] += features
        trace["first"] += len(tokens)
        trace["last"] += len(tokens)
        tokens += [Token(word, start + low, start + high) for word, low, high in own]
        spans[name] = (start, start + len(text)) if text else (0, 0)
        features, start = features + count, start + len(text) + bool(text)
        traces.append(trace)
    return Traced(joined(texts), tokens, np.concatenate(traces), {} if reader.is_plain else spans)


def single_values(reader: Reader, x: Any) -> Iterator[tuple[Any, Any, Rows]]:
    """The name and the value of each of its metadata, and a row that has nothing else."""
    for name, code in zip(reader.columns, reader.values_of(x)[1], strict=True):
        if code != MISSING:
            yield name, x[name], reader.row_of(reader.input_for("") | {name: x[name]})


def _occurrences(tokens: list[Token], first: int) -> Array:
    """Of words whose features are numbered from `first`."""
    numbers: dict[str, int] = {}
    features = (first + numbers.setdefault(token.text, len(numbers)) for token in tokens)
    return np.array([(feature, at, at, 0, 0) for at, feature in enumerate(features)], OCCURRENCE)
