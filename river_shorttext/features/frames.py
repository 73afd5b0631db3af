"""Taking lists, series and frames in, and answering in the same kind."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.core.checks import describe

# A narwhals series or frame, whose library and index an answer keeps. None stands for a list.
Origin = Any


def origin_of(data: Any) -> Origin:
    """`data` as a narwhals series or frame, or None if it is neither."""
    if type(data) is list:
        return None
    import narwhals.stable.v2 as nw

    wrapped = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.Series | nw.DataFrame):
        return wrapped
    if type(data).__module__.startswith("pyarrow") and hasattr(data, "null_count"):
        import pyarrow

        return nw.from_native(pyarrow.chunked_array([data]), series_only=True)
    return None


def is_frame(origin: Origin) -> bool:
    return hasattr(origin, "columns")


def to_list(data: Any, what: str) -> list[Any]:
    """The items of a series or of any ordered iterable, which is expected to hold `what`."""
    if type(data) is list:
        return data
    origin = origin_of(data)
    if is_frame(origin):
        raise TypeError(f"expected a list or series of {what}, got a frame; pass one column")
    if origin is not None:
        native = origin.to_native()
        return list(native.to_numpy() if _is_pandas_text(origin) else origin.to_list())
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable):
        raise TypeError(
            f"expected a list or series of {what}, got {describe(data)}; "
            "wrap it in a list, or call the _one method"
        )
    return data.tolist() if isinstance(data, np.ndarray) else list(data)


def series_like(origin: Origin, values: list[Any], kinds: Sequence[Any]) -> Any:
    """`values` as a list or series like `origin`. Each value is None or one of `kinds`."""
    if origin is None:
        return values
    library = origin.__native_namespace__()
    mixed = len({type(kind) for kind in kinds}) > 1 or any(isinstance(k, tuple) for k in kinds)
    if origin.implementation.is_pandas_like():
        plain = mixed or not kinds or None in values
        return library.Series(values, origin.to_native().index, dtype=object if plain else None)
    if origin.implementation.is_polars():
        return library.Series(values=values, dtype=library.Object if mixed else None)
    if mixed:
        raise TypeError("an Arrow array cannot hold labels of several types; pass a list instead")
    return library.chunked_array([library.array(values)])


def frame_like(origin: Origin, matrix: Array, columns: Sequence[Any]) -> Any:
    """The rows of `matrix` as a list of dicts or as a frame like `origin`."""
    if origin is None:
        return [dict(zip(columns, row, strict=True)) for row in matrix.tolist()]
    library = origin.__native_namespace__()
    if origin.implementation.is_pandas_like():
        names = library.Index(columns, dtype=object, tupleize_cols=False)
        return library.DataFrame(matrix, origin.to_native().index, names, copy=False)
    named = dict(zip(map(str, columns), np.ascontiguousarray(matrix.T), strict=True))
    if len(named) < len(columns):
        raise ValueError(
            f"{library.__name__} needs strings as column names, and two labels would get the "
            "same one; pass a list or a pandas series instead"
        )
    return library.DataFrame(named) if origin.implementation.is_polars() else library.table(named)


def _is_pandas_text(series: Origin) -> bool:
    """pandas lists a column of strings far faster through NumPy."""
    return bool(series.implementation.is_pandas_like() and series.to_native().dtype == "str")
