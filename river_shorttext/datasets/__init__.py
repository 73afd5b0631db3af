"""Streams of `(text, label)` pairs: public data sets, a synthetic stream and your own files."""

from .errors import DataError
from .files import FORMATS, Batch, Table, TextFile
from .public import SIB200, Banking77, SearchSnippets, TagMyNews, TweetEvalSentiment
from .support_messages import SupportMessages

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
