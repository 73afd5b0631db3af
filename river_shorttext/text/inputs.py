"""Finding and checking the text in what users pass."""

from collections.abc import Hashable, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Ints
from river_shorttext.core.checks import describe, each_row, is_missing
from river_shorttext.features import frames
from river_shorttext.text.texts import ArrowTexts, Texts

MAX_LENGTH = 1_000_000


def text_of(x: Any, on: Hashable | None) -> str:
    """The text in one input: `x` itself, or `x[on]`. A missing value is an empty text."""
    if on is not None:
        if not isinstance(x, Mapping):
            raise TypeError(
                f"on={on!r} expects a dict, got {describe(x)}; leave `on` out to pass plain text"
            )
        if on not in x:
            raise TypeError(f"on={on!r} is not among the keys {describe(list(x))}; correct `on`")
        x = x[on]
    if isinstance(x, str):
        if len(x) > MAX_LENGTH:
            raise ValueError(
                f"a text has {len(x):,} characters and the limit is {MAX_LENGTH:,}; shorten it"
            )
        return x
    if is_missing(x):
        return ""
    if isinstance(x, Mapping):
        fix = "name the key that holds the text, as in on='text'"
    else:
        fix = "decode it first" if isinstance(x, bytes | bytearray) else "convert it with str()"
    raise TypeError(f"expected a text, got {describe(x)}; {fix}")


def texts_of(X: Any, on: Hashable | None) -> Texts:
    """The texts in a list or series or, with `on`, in a frame, dict of columns or list of dicts."""
    origin = frames.origin_of(X)
    if origin and origin.is_frame:
        X, on = _column(origin.data, origin.columns, on), None
    elif type(X) is not list and isinstance(X, Mapping):
        X, on = _column(X, list(X), on), None
    column = frames.arrow_strings(X) if on is None and type(X) is not list else None
    if column is not None and (encoded := ArrowTexts(column, origin)).longest <= MAX_LENGTH:
        return encoded
    items = frames.to_list(X, "texts")
    try:
        if on is None and (texts := Texts(items, origin)).longest <= MAX_LENGTH:
            return texts
    except TypeError:  # the slow way names the row
        pass
    return Texts(each_row(lambda x: text_of(x, on), items), origin)


def _column(table: Any, names: list[Any], on: Hashable | None) -> Any:
    if on not in names:
        raise TypeError(
            f"got the columns {names[:20]} and on={on!r}; set `on` to the one that holds the text"
        )
    return table[on]


def lengths_of(items: Sequence[Sized]) -> Ints:
    return np.fromiter(map(len, items), np.int64, len(items))
