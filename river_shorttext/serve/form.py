"""What a model's records and labels look like, and checking those that clients send."""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any, NamedTuple

import msgspec
import numpy as np

from river_shorttext.core import checks
from river_shorttext.datasets.text_file import Spellings
from river_shorttext.files.labelled import plain
from river_shorttext.models import tags
from river_shorttext.models.protocol import ModelView
from river_shorttext.serve.errors import Refusal
from river_shorttext.text import metadata
from river_shorttext.text.inputs import lengths_of
from river_shorttext.text.names import Names

MOST_RECORDS = 10_000  # in one call
LONGEST_TEXT = 100_000
LONGEST_NAME = 200  # of an id or a label

Record = dict[str, Any]


class Checked(NamedTuple):
    ids: list[Any]  # None where a record has none
    columns: dict[str, list[Any]]

    def record(self, row: int) -> Record:
        return {name: values[row] for name, values in self.columns.items()}


class Form:
    """A record has the model's fields and metadata, or `text` if the model takes bare texts."""

    def __init__(self, view: ModelView) -> None:
        fields, columns = view.columns
        self._own_names, self.is_tagged = fields + columns, view.is_tagger
        self.fields, self.metadata = list(map(str, fields or ["text"])), list(map(str, columns))
        self.names = self.fields + self.metadata

    def usual(self, record: Any) -> str | None:
        """The text of a record that needs no closer look, for a model that takes bare texts."""
        if self._own_names or type(record) is not dict:
            return None
        text, key = record.get("text"), record.get("id", "none")
        is_fit = type(key) is str and 0 < len(key) <= LONGEST_NAME
        return text if is_fit and type(text) is str and len(text) <= LONGEST_TEXT else None

    def checked(self, records: list[Any]) -> Checked:
        """Other keys are dropped. Checking each record is slow, so it is left for doubtful ones."""
        if len(records) > MOST_RECORDS:
            raise Refusal(f"a list may have {MOST_RECORDS:,} records, not {len(records):,}", 413)
        try:
            ids = list(map(dict.get, records, repeat("id")))
        except TypeError:
            each(_check_is_record, records)
            raise
        columns = {name: list(map(dict.get, records, repeat(name))) for name in self.names}
        if ids.count(None) < len(ids) and not _are_short(ids, LONGEST_NAME, shortest=1):
            each(lambda given: given is None or key_of(given), ids)
        if self.metadata or not all(_are_short(each, LONGEST_TEXT) for each in columns.values()):
            each(self._check, records)
        return Checked(ids, columns)

    def inputs(self, columns: Iterable[list[Any]]) -> list[Any]:
        """What the model takes, from a column for each of the `names`."""
        if not self._own_names:
            return next(iter(columns))
        return list(map(dict, map(zip, repeat(self._own_names), zip(*columns, strict=True))))

    def inputs_of(self, records: list[Record]) -> list[Any]:
        return self.inputs([list(map(dict.get, records, repeat(name))) for name in self.names])

    def label(self, given: Any, spellings: Spellings) -> Any:
        """As the model spells it."""
        if not self.is_tagged:
            return _one_label(given, spellings)
        try:
            told = tags.checked(given)
            names = [_one_label(tag, spellings) for tag in told]
            for tag in names:
                tags.check_tag(tag)
        except (TypeError, ValueError) as error:
            raise Refusal(f"label: {str(error).removeprefix('label: ')}") from None
        if isinstance(told, dict):  # as pairs, since JSON's keys could only be strings
            return {"said": list(map(list, zip(names, told.values(), strict=True)))}
        return list(dict.fromkeys(names))

    def _check(self, record: Record) -> None:
        if len(record.keys() & self.names) < len(self.names):
            if record.keys().isdisjoint(self.fields):
                raise Refusal(f"{' or '.join(self.fields)}: it is missing")
            try:
                Names(self.names).in_record(record)
            except TypeError as error:
                raise Refusal(str(error)) from None
        for name in self.names:
            value = record.get(name)
            if isinstance(value, str):
                if len(value) > LONGEST_TEXT:
                    raise Refusal(f"{name}: it has over {LONGEST_TEXT:,} characters", 413)
            elif name in self.metadata:
                try:
                    metadata.code_of(value)
                except TypeError as error:
                    raise Refusal(f"{name}: {str(error).partition(';')[0]}") from None
            elif not checks.is_missing(value):
                raise Refusal(f"{name}: expected a text, got {checks.describe(value)}")


def each(convert: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    """In a list, an error names the row."""
    return list(map(convert, items)) if len(items) == 1 else checks.each_row(convert, items)


def key_of(given: Any) -> str:
    """The ids 7 and "7" are one."""
    if type(given) not in (str, int) or not 0 < len(str(given)) <= LONGEST_NAME:
        raise Refusal(
            f"id: expected an integer or a string of 1 to {LONGEST_NAME} characters, "
            f"got {checks.describe(given)}"
        )
    return str(given)


def is_right(answer: Any, label: Any) -> bool | None:
    """Whether an answer agrees with a label of the journal. None if there was no answer."""
    if isinstance(label, dict):
        return all((tag in answer) == said for tag, said in label["said"])
    return None if answer is None else is_same(answer, label)


def is_same(one: Any, other: Any) -> bool:
    """The order of tags does not matter."""
    one, other = (set(it) if isinstance(it, list) else as_taught(it) for it in (one, other))
    return bool(one == other)


def as_taught(label: Any) -> Any:
    """A label of the journal as the model takes it."""
    return dict(label["said"]) if isinstance(label, dict) else label


def as_json(value: Any) -> bytes:
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError as error:
        raise Refusal(f"{checks.describe(error.object)} has half of a character") from None


_ENCODER = msgspec.json.Encoder(enc_hook=lambda it: None if checks.is_missing(it) else plain(it))


def _are_short(values: list[Any], longest: int, shortest: int = 0) -> bool:
    if set(map(type, values)) != {str}:
        return False
    lengths = lengths_of(values)
    return bool(shortest <= lengths.min() and lengths.max() <= longest)


def _check_is_record(record: Any) -> None:
    if not isinstance(record, dict):
        raise Refusal(f'expected a record such as {{"text": "…"}}, got {checks.describe(record)}')


def _one_label(given: Any, spellings: Spellings) -> Any:
    if (
        isinstance(given, str | int | float | np.number | np.bool)
        and len(str(given)) <= LONGEST_NAME
    ):
        label = spellings[plain(given)]
        if label is not None and label not in (float("inf"), float("-inf")):
            return plain(label)
    raise Refusal(
        f"label: expected a number or a name of 1 to {LONGEST_NAME} characters, "
        f"got {checks.describe(given)}"
    )
