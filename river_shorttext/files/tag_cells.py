"""Several tags in one cell: how programs and people write them, and how `predict` does."""

import ast
import contextlib
import functools
import itertools
import json
import re
import warnings
from collections.abc import Iterable
from typing import Any

Cell = list[Any] | dict[Any, bool] | None

_SEPARATOR = re.compile(r"[,;|\n]")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_PRINTED = re.compile(r"[\s,]*|\s*(?:np\.str_\(\)[\s,]*)+")  # what is left between those
_NUMBERS = re.compile(r"-?\d+(?:\s+-?\d+)*")


def read(cell: Any, separator: str | None = None) -> Cell:
    """A list of tags, a dict of booleans, or None if the row has no label."""
    if isinstance(cell, str):
        if (names := _bare(cell, separator)) is not None:
            return list(names)
        cell = _unbracketed(cell.strip(), separator)
    if cell is None or cell != cell:
        return None
    if isinstance(cell, dict):
        if any(value not in (True, False, None) for value in cell.values()):
            raise ValueError("holds an object whose values are not all true or false")
        return {tag: bool(value) for tag, value in cell.items() if value is not None}
    tags = cell if isinstance(cell, list) else [cell]
    if kinds := set(map(type, tags)) - {str, int, float, type(None)}:
        raise ValueError(f"holds a {min(kind.__name__ for kind in kinds)} in place of a tag")
    return tags


def are_plain(cells: list[Any]) -> bool:
    """Whether all are strings without brackets, or lists of strings, which `read` never refuses."""
    kinds = set(map(type, cells))
    if kinds == {list}:
        return set(map(type, itertools.chain.from_iterable(cells))) <= {str}
    return kinds == {str} and not any(map(_is_bracketed, set(cells)))


def written(tags: Iterable[Any]) -> str:
    """What `read` turns into these tags again, as strings."""
    names = list(map(str, tags))
    joined = ", ".join(names)
    is_plain = not _is_bracketed(joined) and _split(joined, None) == names
    return joined if is_plain else json.dumps(names, ensure_ascii=False)


@functools.lru_cache(4096)  # a file has few distinct cells
def _bare(cell: str, separator: str | None) -> tuple[str, ...] | None:
    return None if _is_bracketed(cell) else tuple(_split(cell, separator))


def _is_bracketed(cell: str) -> bool:
    cell = cell.strip()
    return cell[:1] + cell[-1:] in ("[]", "{}")


def _split(cell: str, separator: str | None) -> list[str]:
    pieces = cell.split(separator) if separator else _SEPARATOR.split(cell)
    return list(filter(None, map(str.strip, pieces)))


def _unbracketed(cell: str, separator: str | None) -> Any:
    """JSON, or a collection as Python, NumPy or PostgreSQL prints it."""
    inner = cell[1:-1].strip()
    if not inner:
        return []
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(cell)
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if _PRINTED.fullmatch(_QUOTED.sub("", inner)):  # NumPy leaves the commas out
            return list(map(_literal, _QUOTED.findall(inner)))
        if cell[0] == "{" and ":" in inner:
            return dict(_literal(cell))
    if _NUMBERS.fullmatch(inner):
        return inner.split()
    if "[" in inner or "]" in inner:  # as in `[bug], [ui]`
        return _split(cell, separator)
    return [tag.strip('"') for tag in _split(inner, separator)]


def _literal(source: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # about a stray backslash
        return ast.literal_eval(source)
