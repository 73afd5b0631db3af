"""Streams of `(text, label)` pairs: public data sets, a synthetic stream and your own files."""

from river_shorttext.datasets.public import (
    SIB200,
    Banking77,
    SearchSnippets,
    TagMyNews,
    TweetEvalSentiment,
)
from river_shorttext.datasets.support_messages import SupportMessages
from river_shorttext.datasets.text_file import TextFile
from river_shorttext.files.errors import DataError
from river_shorttext.files.formats import FORMATS
from river_shorttext.files.table import Table

__all__ = [
    "FORMATS",
    "SIB200",
    "Banking77",
    "DataError",
    "SearchSnippets",
    "SupportMessages",
    "Table",
    "TagMyNews",
    "TextFile",
    "TweetEvalSentiment",
]
