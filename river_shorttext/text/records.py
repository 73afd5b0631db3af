"""Reading what a model is given: a text, or a record with text fields and metadata."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from river_shorttext.core.arrays import Ids
from river_shorttext.core.checks import describe, each_row
from river_shorttext.core.compiling import bound
from river_shorttext.features import frames, rows
from river_shorttext.features.batch import Batch
from river_shorttext.features.rows import Chosen, Rows
from river_shorttext.text import _records, many, metadata, single, tokenizer
from river_shorttext.text._ngrams import Recipe
from river_shorttext.text._records import Layout
from river_shorttext.text.inputs import text_of, texts_of
from river_shorttext.text.names import Names
from river_shorttext.text.texts import Texts, codes_of

T = TypeVar("T")
On = Hashable | list[Hashable] | None

_USUAL_LENGTH = 4000
_COLUMN_BULK = 8


class Records(NamedTuple):
    """A checked batch."""

    fields: list[Texts]
    codes: Ids  # of the metadata, by column and record


class Reader:
    """Turns inputs into rows. Fields and columns are known by their position, not by their name.

    One field without metadata is read as a bare text is. `_records.py` describes the other rows.
    """

    def __init__(self, on: On, metadata: Sequence[Hashable] | None, recipe: Recipe) -> None:
        self.fields, self.columns = _checked(on, metadata)
        self.recipe, self._ngrams = recipe, recipe._replace(whole_text=False)
        self.layout = Layout(len(self.fields), len(self.columns), recipe.whole_text)
        self.is_plain = self.layout.is_plain
        self._names, self._on = Names([*self.fields, *self.columns]), self.fields[0]

    def row_of(self, x: Any) -> Rows:
        """The row is valid until this thread reads again."""
        if self.is_plain:
            return single.read(text_of(x, self._on), self.recipe).row
        texts, codes = self.values_of(x)
        space = _THREAD.workspace
        if space is None or space.reader is not self:
            space = _THREAD.workspace_for(self)
        if (texts, codes) == space.held or space.read(texts, codes):
            return space.row
        fields = [texts_of([text], None) for text in texts]
        return self._rows_of(Records(fields, np.array([codes], np.uint64).T), slice(None))

    def values_of(self, x: Any) -> tuple[Sequence[str], Sequence[int]]:
        """The text of each field, and the code of each metadata value."""
        if self.is_plain:
            return (text_of(x, self._on),), ()
        values, count = self._names.in_record(x), len(self.fields)
        texts = values[:count]
        try:
            is_usual = len("".join(texts)) <= _USUAL_LENGTH
        except TypeError:
            is_usual = False
        if not is_usual:
            texts = tuple(map(_naming(text_of, None), self.fields, texts))
        if not self.columns:
            return texts, ()
        return texts, tuple(map(_CODE_OF, self.columns, values[count:]))

    def text_of(self, x: Any) -> str:
        """All the text, as an encoder should read it."""
        return text_of(x, self._on) if self.is_plain else joined(self.values_of(x)[0])

    def input_for(self, text: str) -> Any:
        """An input with this text in its first field, and nothing else."""
        if self._on is None:
            return text
        return dict.fromkeys(self.fields + self.columns) | {self._on: text}

    def renamed(self, other: "Reader") -> "Reader":
        """A reader like this one, with the names of the `other`."""
        if other.layout[:2] != self.layout[:2]:
            raise ValueError(
                "a model's fields and metadata can be renamed, but their number cannot change; "
                "make another with clone({...})"
            )
        return Reader(None if other.fields == [None] else other.fields, other.columns, self.recipe)

    def spelt(self, X: Any) -> dict[Hashable, list[str]]:
        """A batch as columns of strings, which give the same rows."""
        if self.is_plain:
            return {self._on: texts_of(X, self._on).texts}
        fields, columns = self._columns(X, partial(each_row, metadata.spelling_of))
        texts = [field.texts for field in fields] + columns
        return dict(zip(self.fields + self.columns, texts, strict=True))

    def _columns(self, X: Any, convert: Callable[[list[Any]], T]) -> tuple[list[Texts], list[T]]:
        values = self._names.in_batch(X)
        fields = list(map(_naming(texts_of, None), self.fields, values))
        columns = [frames.to_shared_list(column, "values") for column in values[len(fields) :]]
        return fields, list(map(_naming(convert), self.columns, columns))

    def batch_of(self, X: Any) -> Batch:
        if self.is_plain:
            return many.batch_of(texts_of(X, self._on), self.recipe)
        fields, codes = self._columns(X, metadata.codes_of)
        records = Records(fields, np.array(codes, np.uint64).reshape(len(codes), len(fields[0])))
        bulk = np.sum([field.lengths for field in records.fields], axis=0)
        return Batch(
            bulk + _COLUMN_BULK * len(self.columns),
            lambda chosen: self._rows_of(records, chosen),
            frames.origin_of(X),
            texts=_Joined(fields),
        )

    def _rows_of(self, records: Records, chosen: Chosen) -> Rows:
        tokens = tokenizer.scan_codes(*codes_of(records.fields, chosen))
        size = (len(tokens.offsets) - 1) // len(self.fields)
        ngrams, codes = many.rows_of(tokens, self._ngrams), records.codes[:, chosen].copy()
        added = self.layout.most_added(tokens.offsets.item(-1), size)
        out = rows.room_for(size, len(ngrams.ids) + added)
        _records.assemble(
            _records.sources_for(tokens, ngrams, codes, self.layout), self.layout, out
        )
        return out.between(0, size)


def joined(texts: Iterable[str]) -> str:
    return "\n".join(filter(None, texts))


class _Joined(Sequence[str]):
    """Each record's joined text, made only if it is asked for."""

    def __init__(self, fields: list[Texts]) -> None:
        self._fields = fields

    def __len__(self) -> int:
        return len(self._fields[0])

    def __iter__(self) -> Iterator[str]:
        return map(joined, zip(*self._fields, strict=True))

    def __getitem__(self, at: Any) -> Any:
        own = [field[at] for field in self._fields]
        return list(map(joined, zip(*own, strict=True))) if isinstance(at, slice) else joined(own)


class _Workspace:
    """Arrays for one record of the usual length. Like `single.Workspace`, it keeps the latest."""

    def __init__(self, reader: Reader) -> None:
        self.reader, layout, recipe = (
            reader,
            reader.layout,
            reader.recipe._replace(whole_text=False),
        )
        self._fields = fields = single.Workspace(recipe, _USUAL_LENGTH, fields=layout.fields)
        self._codes = np.empty((layout.columns, 1), np.uint64)
        sources = _records.sources_for(fields.tokens, fields.row, self._codes, layout)
        added = layout.most_added(len(fields.tokens.tokens), 1)
        self.row = rows.room_for(1, len(fields.row.ids) + added)
        self._assemble = bound(_records.assemble, sources, layout, self.row)
        self.held: tuple[Sequence[str], Sequence[int]] | None = None

    def read(self, texts: Sequence[str], codes: Sequence[int]) -> bool:
        """False if the texts need the slower way of a batch."""
        self.held = None
        if not self._fields.read_fields(texts):
            return False
        if codes:
            self._codes[:, 0] = codes
        self._assemble()
        self.held = texts, codes
        return True


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.workspace: _Workspace | None = None
        self._workspaces: dict[tuple[Recipe, Layout], _Workspace] = {}

    def workspace_for(self, reader: Reader) -> _Workspace:
        if (kind := (reader.recipe, reader.layout)) not in self._workspaces:
            self._workspaces[kind] = _Workspace(reader)
        space = self.workspace = self._workspaces[kind]
        space.reader = reader
        return space


_THREAD = _PerThread()


def _naming(convert: Any, *arguments: Any) -> Any:
    """`convert`, taking a column's name first so that its errors can give it."""

    def named(name: Hashable, value: Any) -> Any:
        try:
            return convert(value, *arguments)
        except (TypeError, ValueError) as error:
            error.args = (f"{error} (in {name!r})",)
            if "reason" in error.__dict__:
                error.__dict__["reason"] += f" (in {name!r})"
            raise

    return named


_CODE_OF = _naming(metadata.code_of)


def _checked(on: On, metadata: Any) -> tuple[list[Any], list[Any]]:
    """The names of the fields and of the columns. A tuple is one name in `on`, as pandas has it."""
    if not isinstance(metadata, list | tuple | None):
        raise TypeError(f"metadata must be a list of names, not {describe(metadata)}")
    fields, columns = list(on) if isinstance(on, list) else [on], list(metadata or ())
    if not fields or (None in fields and (columns or on is not None)):
        raise ValueError(
            "name the keys or columns that hold the text, as in on=['subject', 'body']"
        )
    for name in (names := fields + columns):
        if not isinstance(name, Hashable):
            raise TypeError(f"{describe(name)} is not the name of a key or column; pass a list")
        if names.count(name) > 1:
            raise ValueError(f"{name!r} is named twice in `on` and `metadata`; name it once")
    return fields, columns
