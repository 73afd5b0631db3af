"""Users' files. `TextFile` picks two columns from a `Table`, which has a reader per format."""

from .batch import Batch
from .table import FORMATS, Table
from .text_file import TextFile

__all__ = ["FORMATS", "Batch", "Table", "TextFile"]
