"""Checking and numbering the tags that rows are given."""

import itertools
import operator
from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Floats, Ints, offsets_of
from river_shorttext.features import frames
from river_shorttext.features.rows import Rows, one_row
from river_shorttext.models.answers import Answers
from river_shorttext.models.labels import Labels, check_label
from river_shorttext.tagging.turn import ALL
from river_shorttext.text.inputs import lengths_of

Told = Collection[Any]  # a list or tuple of the true tags, or a dict of booleans

_VERDICTS = {True: True, False: False}


class _All:
    def __repr__(self) -> str:
        return "..."


ALL_TAGS = _All()  # the label of lane ALL


class Tags(dict[Any, bool]):
    """Whether each tag is given. River's metrics also ask about tags that are yet to come."""

    __slots__ = ()

    def __missing__(self, tag: Any) -> bool:
        return False


class Chances(dict[Any, dict[bool, float]]):
    """The probabilities of False and of True for each tag, as River has them."""

    __slots__ = ()

    def __missing__(self, tag: Any) -> dict[bool, float]:
        return {False: 1.0, True: 0.0}


def verdicts(answers: Answers) -> list[dict[Any, bool]]:
    """From a tagger's answers, whose probabilities are negative where a tag is not given."""
    labels, signed = answers
    rows = list(map(dict.copy, itertools.repeat(dict.fromkeys(labels, False), len(signed))))
    given = divmod(np.flatnonzero(signed > 0), len(labels))
    for row, position in zip(given[0].tolist(), given[1].tolist(), strict=True):
        rows[row][labels[position]] = True
    return rows


def verdicts_like(origin: frames.Origin | None, answers: Answers) -> Any:
    if origin is None:
        return verdicts(answers)
    return frames.frame_like(origin, answers.probabilities > 0, answers.labels)


def chances_like(origin: frames.Origin | None, answers: Answers) -> Any:
    if origin is None:
        return chances(answers)
    return frames.frame_like(origin, np.abs(answers.probabilities), answers.labels)


def chances(answers: Answers) -> list[Any]:
    return [chances_of(answers.labels, signed) for signed in answers.probabilities]


def chances_of(labels: list[Any], signed: Floats) -> Chances:
    """A tag that had not appeared yet has a zero, and is left out."""
    pairs = zip(labels, map(abs, signed.tolist()), strict=True)
    return Chances({tag: {False: 1 - p, True: p} for tag, p in pairs if p})


def checked(y: Any) -> Told:
    """One row's tags. A dict loses those whose value is missing."""
    if type(y) in (list, tuple):
        return y  # type: ignore[no-any-return]
    if isinstance(y, Mapping):
        if type(y) is dict and set(map(type, y.values())) <= {bool}:
            return y
        return {tag: _verdict(tag, it) for tag, it in y.items() if not checks.is_missing(it)}
    if isinstance(y, Set):
        return sorted(y, key=repr)  # its own order differs from process to process
    if checks.is_missing(y):
        raise ValueError(f"the tags are missing ({y!r}); use [] for a row that has none")
    if isinstance(y, str | bytes) or not isinstance(y, Collection):
        raise TypeError(
            f"expected a list of tags or a dict of booleans, got {checks.describe(y)}; "
            "put a single tag in a list"
        )
    return frames.to_list(y, "tags")


def _verdict(tag: Any, value: Any) -> bool:
    try:
        return _VERDICTS[value]
    except (KeyError, TypeError):
        raise TypeError(
            f"the tag {tag!r} must be True or False, not {checks.describe(value)}"
        ) from None


def rows_of(y: Any) -> list[Told]:
    """The tags of each row, from a list or series of them, or from a column for each tag."""
    if isinstance(y, np.ndarray) and y.ndim == 2 and y.dtype.kind in "biuf":
        raise TypeError("a matrix does not name its tags; pass a frame with a column for each")
    origin = frames.origin_of(y)
    has_columns = isinstance(y, Mapping) or (origin and origin.is_frame)
    rows = frames.to_dicts(y) if has_columns else frames.to_list(y, "lists of tags")
    return rows if set(map(type, rows)) <= {list, tuple} else checks.each_row(checked, rows)


def numbered(index: Labels, rows: list[Told], weights: Floats) -> tuple[Rows, list[Any]]:
    """The rows as the kernel takes them, and the new tags. Rows of weight zero bring none."""
    sizes, named = lengths_of(rows), list(itertools.chain.from_iterable(rows))
    try:
        positions, new = index.targets(named, weights.repeat(sizes))
        for tag in new:
            check_tag(tag)
    except (TypeError, ValueError):
        checks.each_row(lambda row: list(map(check_tag, row)), rows)
        raise
    is_list, truths = np.ones(len(rows), bool), np.ones(len(named))
    if dict in set(map(type, rows)):
        is_list = np.fromiter(map(operator.is_not, map(type, rows), itertools.repeat(dict)), bool)
        said = map(operator.methodcaller("values"), itertools.compress(rows, ~is_list))
        truths[~is_list.repeat(sizes)] = np.fromiter(itertools.chain.from_iterable(said), bool)
    starts = offsets_of(sizes)[:-1][is_list]
    ids, values = np.insert(positions, starts, ALL), np.insert(truths, starts, 0)
    return Rows(ids.astype(np.uint64), values, offsets_of(sizes + is_list)), new


def indexed(index: Labels, rows: list[Told]) -> Rows:
    """`numbered`, with the new tags added to the index."""
    told, new = numbered(index, rows, np.ones(len(rows)))
    for tag in new:
        index.add(tag)
    return told


def numbered_one(index: Labels, row: Told) -> tuple[Rows, int, list[Any]]:
    """`numbered` for one row, which is quick if it has no new tag. Also its highest position."""
    try:
        positions = list(map(index.positions.__getitem__, row))
    except (KeyError, TypeError):
        for tag in row:
            check_tag(tag)
        told, new = numbered(index, [row], np.ones(1))
        return told, int(told.ids.max()), new
    values = list(row.values()) if isinstance(row, dict) else [0] + [1] * len(row)
    ids = np.array([ALL] * (len(values) - len(row)) + positions, np.uint64)
    return one_row(ids, np.array(values, float)), max(positions, default=ALL), []


def as_matrices(told: Rows, width: int) -> tuple[Array, Array]:
    """Whether each tag is true of each row, and whether that is known."""
    is_true, is_known = np.zeros((2, told.size, width), bool)
    at = np.arange(told.size).repeat(np.diff(told.offsets)), told.ids
    is_true[at], is_known[at] = told.values, True
    return is_true, is_known | is_known[:, [ALL]]


def check_tag(tag: Any) -> None:
    check_label(tag)
    if isinstance(tag, bool | np.bool_):
        raise TypeError(f"{tag} is no tag; name the tags, as in {{'billing': {tag}}}")


def group_keys(told: Rows) -> Ints:
    """For each row, the true tag whose run through it is least likely by chance. ALL is none.

    In a file that is sorted by tag, that is the tag by which it was sorted.
    """
    true = told.values > 0
    tags = told.ids[true].astype(np.int64)
    rows = np.arange(told.size).repeat(np.diff(told.offsets))[true]
    by_tag = tags.astype(np.min_scalar_type(tags.max(initial=0))).argsort(kind="stable")
    tags, rows = tags[by_tag], rows[by_tag]
    runs = np.cumsum(np.diff(rows + tags * (told.size + 1), prepend=-2) > 1)
    surprise = np.bincount(runs)[runs] * np.log((told.size + 1) / np.bincount(tags)[tags])
    keys, most = np.full(told.size, ALL), np.full(told.size, -np.inf)
    np.maximum.at(most, rows, surprise)
    keys[rows[surprise == most[rows]]] = tags[surprise == most[rows]]
    return keys
