"""Users' files. `TextFile` picks two columns from a `Table`, which has a reader per format."""

from river_shorttext.datasets.files.batch import Batch
from river_shorttext.datasets.files.formats import FORMATS
from river_shorttext.datasets.files.table import Table
from river_shorttext.datasets.files.text_file import TextFile

__all__ = ["FORMATS", "Batch", "Table", "TextFile"]
