"""A feature's id: a stable 64-bit hash of its readable key.

A key is cut at spaces, each part is hashed by code point, and the parts are chained. The id of
"card refused" therefore follows from the hashes of its two words, with no string ever built.
Saved models depend on this function: changing it means raising `HASH_VERSION`.
"""

import functools
import numbers
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Codes, Ids
from river_shorttext.core.checks import describe
from river_shorttext.core.compiling import inline, kernel

HASH_VERSION = 1

EMPTY_PART = np.uint64(0x243F6A8885A308D3)
NO_ID = np.uint64(0)  # real ids are odd
_ABSORB = np.uint64(0x9E3779B97F4A7C15)
_CHAIN = np.uint64(0xD1342543DE82EF95)
_CODE = np.dtype(np.uint32)
_SPACE = ord(" ")


@inline
def absorb(part: np.uint64, code: Any) -> np.uint64:
    """The hash of a part, one character longer."""
    return (part ^ np.uint64(code)) * _ABSORB


@inline
def chain(before: np.uint64, part: np.uint64) -> np.uint64:
    """The id of the key whose earlier parts have the id `before`, or `NO_ID` if there are none."""
    mixed = before * _ABSORB + part
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _CHAIN
    return (mixed ^ (mixed >> np.uint64(29))) | np.uint64(1)


def ids_of(keys: Collection[Any]) -> Ids:
    """The id of each key."""
    ids = np.empty(len(keys), np.uint64)
    try:
        if _hash_keys(code_points("\0".join(keys)), ids):
            return ids
    except TypeError:  # a key that is not a string
        pass
    _hash_keys(code_points("\0".join(map(_spelling, keys))), ids)
    return ids


def code_points(text: str) -> Codes:
    """The code points of `text`, lone surrogates included."""
    return np.frombuffer(np.array(text), _CODE, len(text))


@kernel
def _hash_keys(joined: Codes, ids: Ids) -> bool:
    """Hash keys separated by NULs. False if there are too many, as when a key holds a NUL."""
    before, part, count = NO_ID, EMPTY_PART, 0
    for code in joined:
        if code == 0:
            if count + 1 == len(ids):
                return False
            ids[count] = chain(before, part)
            before, part, count = NO_ID, EMPTY_PART, count + 1
        elif code == _SPACE:
            before, part = chain(before, part), EMPTY_PART
        else:
            part = absorb(part, code)
    if len(ids):
        ids[count] = chain(before, part)
    return True


@functools.lru_cache(maxsize=4096)
def _spelling(key: Hashable) -> str:
    """A string without NULs for any key. Keys that Python finds equal are spelt alike."""
    if isinstance(key, str):
        return f"\x01str:{str.__repr__(key)}" if "\0" in key else key
    if isinstance(key, numbers.Real | np.bool_):
        value = key if isinstance(key, numbers.Integral) else float(key)
        return f"\x01number:{int(value) if value % 1 == 0 else value}"
    if isinstance(key, tuple):
        return f"\x01tuple:{[str.__str__(_spelling(item)) for item in key]}"
    if isinstance(key, frozenset):
        return f"\x01set:{sorted(str.__str__(_spelling(item)) for item in key)}"
    if " at 0x" in repr(key):
        raise TypeError(
            f"the feature name {describe(key)} would differ in another process; use a string"
        )
    return f"\x01{type(key).__name__}:{key!r}"
