"""Streams of `(text, label)` pairs: public data sets, a synthetic stream and your own files."""

from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files import FORMATS, Batch, Table, TextFile
from river_shorttext.datasets.public import (
    SIB200,
    Banking77,
    SearchSnippets,
    TagMyNews,
    TweetEvalSentiment,
)
from river_shorttext.datasets.support_messages import SupportMessages

__all__ = [
    "FORMATS",
    "SIB200",
    "Banking77",
    "Batch",
    "DataError",
    "SearchSnippets",
    "SupportMessages",
    "Table",
    "TagMyNews",
    "TextFile",
    "TweetEvalSentiment",
]
