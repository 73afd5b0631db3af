"""Taking lists, series and frames in, and answering in the same kind."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.core.checks import describe, same_length


class Library(NamedTuple):
    module: Any
    family: Literal["pandas", "polars", "arrow"]


class Origin(NamedTuple):
    """A series or frame, whose library and index an answer keeps. For a list, there is none."""

    data: Any
    library: Library
    is_frame: bool

    @property
    def columns(self) -> list[Any]:
        return list(self.data.column_names if self.library.family == "arrow" else self.data.columns)


_LONG = 300  # rows, from which it pays to work on whole columns
_TO_LIST = {"pandas": "tolist", "polars": "to_list", "arrow": "to_pylist"}
_KNOWN_TYPES: dict[type, tuple[Library, bool] | None] = {list: None}


def origin_of(data: Any) -> Origin | None:
    if hasattr(type(data), "to_native"):  # wrapped by narwhals
        data = data.to_native()
    if type(data) not in _KNOWN_TYPES:  # narwhals takes longer to tell than we to learn ten texts
        _KNOWN_TYPES[type(data)] = _identify(data)
    known = _KNOWN_TYPES[type(data)]
    return known and Origin(data, *known)


def _identify(data: Any) -> tuple[Library, bool] | None:
    import narwhals.stable.v2 as nw

    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(data, arrow.Array):
        return Library(arrow, "arrow"), False
    wrapped = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if not isinstance(wrapped, nw.Series | nw.DataFrame):
        return None
    kind = wrapped.implementation
    family: Any = "pandas" if kind.is_pandas_like() else "polars" if kind.is_polars() else "arrow"
    return Library(wrapped.__native_namespace__(), family), isinstance(wrapped, nw.DataFrame)


def to_list(data: Any, what: str) -> list[Any]:
    """The items of a series or of any ordered iterable, which is expected to hold `what`."""
    if type(data) is list:
        return data
    if origin := origin_of(data):
        if origin.is_frame:
            raise TypeError(f"expected a list or series of {what}, got a frame; pass one column")
        return _items(origin.data, origin.library)
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable):
        raise TypeError(
            f"expected a list or series of {what}, got {describe(data)}; "
            "wrap it in a list, or call the _one method"
        )
    return data.tolist() if isinstance(data, np.ndarray) else list(data)


def to_shared_list(data: Any, what: str) -> list[Any]:
    """`to_list`, in which a column's equal strings are one object. That is quicker for labels."""
    if (column := arrow_strings(data)) is None:
        return to_list(data, what)
    encoded = column.dictionary_encode(null_encoding="encode")
    return named(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())


def named(labels: list[Any], positions: Array) -> list[Any]:
    """The labels at these positions, and None for -1."""
    if len(positions) < _LONG:
        return list(map([*labels, None].__getitem__, positions.tolist()))
    names: list[Any] = np.fromiter([*labels, None], object, len(labels) + 1)[positions].tolist()
    return names


def arrow_strings(data: Any) -> Any:
    """A long series of strings as one array of `large_string`, if it is stored so. Or else None."""
    origin = origin_of(data)
    if origin is None or origin.is_frame or len(series := origin.data) < _LONG:
        return None
    library, family = origin.library
    if family == "pandas" and getattr(series.dtype, "storage", None) == "pyarrow":
        series = series.array.__arrow_array__()
    elif family == "polars" and series.dtype == library.String:
        series = series.to_arrow()
    elif family != "arrow":
        return None
    if str(series.type) not in ("string", "large_string", "string_view"):
        return None
    column = series.cast("large_string")
    return column.combine_chunks() if hasattr(column, "chunks") else column


def to_dicts(data: Any) -> list[Any]:
    """The rows of a frame or of a dict of columns, or else the items of `data`."""
    import narwhals.stable.v2 as nw

    if (origin := origin_of(data)) and origin.is_frame:
        return list(nw.from_native(origin.data).iter_rows(named=True))
    if not isinstance(data, Mapping):
        return to_list(data, "feature dicts")
    columns = [to_list(column, f"values of {name!r}") for name, column in data.items()]
    for name, column in zip(data, columns, strict=True):
        same_length(column, len(columns[0]), f"values of {name!r}")
    return [dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True)]


def repeatable(data: Any) -> Any:
    """`data` in a form that can be read more than once."""
    return list(data) if isinstance(data, Iterator) else data


def series_like(origin: Origin | None, values: list[Any], kinds: Sequence[Any]) -> Any:
    """`values` as a list or series like `origin`. Each value is None or one of `kinds`."""
    if origin is None:
        return values
    (library, family), types = origin.library, set(map(type, kinds))
    mixed = len(types) > 1 or any(issubclass(kind, tuple) for kind in types)
    if family == "pandas":
        plain = mixed or not kinds or None in values
        if not plain and types == {str} and not origin.is_frame and _is_arrow_str(origin.data):
            import pyarrow

            column = pyarrow.array(values, pyarrow.large_string())  # pandas takes twice as long
            strings = origin.data.dtype.__from_arrow__(column)
            return library.Series(strings, origin.data.index, copy=False)
        return library.Series(values, origin.data.index, dtype=object if plain else None)
    if family == "polars":
        return library.Series(values=values, dtype=library.Object if mixed else None)
    if mixed:
        raise TypeError("an Arrow array cannot hold labels of several types; pass a list instead")
    return library.chunked_array([library.array(values)])


def labels_like(origin: Origin | None, labels: list[Any], positions: Array) -> Any:
    """`series_like` for the labels at these positions. Without labels, all are None."""
    if origin is None or len(positions) < max(_LONG, len(labels)) or positions.min() < 0:
        return series_like(origin, named(labels, positions), labels)
    library, family = origin.library
    if family == "pandas":
        each = series_like(origin._replace(data=library.Series(range(len(labels)))), labels, labels)
        return each.take(positions).set_axis(origin.data.index)
    each = series_like(origin, labels, labels)
    return each.gather(positions) if family == "polars" else each.take(positions)


def frame_like(origin: Origin | None, matrix: Array, columns: Sequence[Any]) -> Any:
    """The rows of `matrix` as a list of dicts or as a frame like `origin`."""
    if origin is None:
        return [dict(zip(columns, row, strict=True)) for row in matrix.tolist()]
    library, family = origin.library
    if family == "pandas":
        names = library.Index(columns, dtype=object, tupleize_cols=False)
        return library.DataFrame(matrix, origin.data.index, names, copy=False)
    by_name = dict(zip(map(str, columns), np.ascontiguousarray(matrix.T), strict=True))
    if len(by_name) < len(columns):
        raise ValueError(
            f"{library.__name__} needs strings as column names, and two labels would get the "
            "same one; pass a list or a pandas series instead"
        )
    return library.DataFrame(by_name) if family == "polars" else library.table(by_name)


def _is_arrow_str(series: Any) -> bool:
    """Whether a series has the dtype that pandas gives to strings by default."""
    return bool(series.dtype == "str" and series.dtype.storage == "pyarrow")


def _items(series: Any, library: Library) -> list[Any]:
    family = library.family
    if family == "pandas" and _is_arrow_str(series):  # many times faster
        series, family = series.array.__arrow_array__(), "arrow"
    items: list[Any] = getattr(series, _TO_LIST[family])()
    return items
