"""The model file: a prefix, a JSON header, the arrays' bytes, and a SHA-256 of all of those."""

import hashlib
import json
import math
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.core.files import replacing

FORMAT_VERSION = 2

_MAGIC = b"\x89river_shorttext"
_PREFIX = struct.Struct("<16sIQQ")  # magic, format version, sizes of the header and of the file
_CHECKSUM_SIZE = 32
_DTYPES = "<f4", "<f8", "<i4", "<i8", "<u8", "|i1"
_PIECE_BYTES = 2**20


class ModelFileError(ValueError):
    """A file that cannot be loaded as a model."""


def can_hold(array: Array) -> bool:
    return array.ndim > 0 and array.dtype.newbyteorder("<").str in _DTYPES


def write(path: str | os.PathLike[str], header: dict[str, Any], arrays: list[Array]) -> None:
    header = header | {
        "arrays": [(array.dtype.newbyteorder("<").str, array.shape) for array in arrays]
    }
    compact = json.dumps(header, ensure_ascii=False, separators=(",", ":"))
    text = compact.encode(errors="surrogatepass")
    size = _PREFIX.size + len(text) + sum(array.nbytes for array in arrays) + _CHECKSUM_SIZE
    start = _PREFIX.pack(_MAGIC, FORMAT_VERSION, len(text), size) + text
    checksum = hashlib.sha256(start)
    with replacing(path) as file:
        file.write(start)
        for array in arrays:
            for piece in _pieces(array):
                checksum.update(piece)
                file.write(piece)
        file.write(checksum.digest())


def read(path: str | os.PathLike[str]) -> tuple[int, dict[str, Any], list[Array]]:
    """The format version, header and read-only arrays. The checksum is verified first."""
    with Path(path).open("rb") as file:
        prefix = file.read(_PREFIX.size)
        version, header_size, size = _check_prefix(path, prefix, os.fstat(file.fileno()).st_size)
        file.seek(0)
        content = np.fromfile(file, np.uint8, size).data
    body = content[:-_CHECKSUM_SIZE]
    if hashlib.sha256(body).digest() != content[-_CHECKSUM_SIZE:]:
        raise ModelFileError(f"{path} is damaged: its checksum is wrong; restore a backup")
    at = _PREFIX.size + header_size
    header, arrays = json.loads(str(body[_PREFIX.size : at], errors="surrogatepass")), []
    for dtype, shape in header["arrays"]:
        if dtype not in _DTYPES or min(shape) < 0 or math.prod(n or 1 for n in shape) > size:
            raise ValueError(f"an array of {dtype} cannot have the shape {shape}")
        arrays.append(np.frombuffer(body, dtype, math.prod(shape), at).reshape(shape))
        at += arrays[-1].nbytes
    return version, header, arrays


def checksum_of(path: Path) -> bytes:
    """The one that the file ends with, which tells it from any other model."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _CHECKSUM_SIZE, 0))
        return file.read()


def _check_prefix(path: object, prefix: bytes, actual_size: int) -> tuple[int, int, int]:
    if not prefix or not _MAGIC.startswith(prefix[: len(_MAGIC)]):
        raise ModelFileError(f"{path} is not a model that river_shorttext saved")
    if len(prefix) < _PREFIX.size:
        raise ModelFileError(f"{path} is truncated; restore a backup")
    _, version, header_size, size = _PREFIX.unpack(prefix)
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, which is newer than this release's "
            f"{FORMAT_VERSION}; upgrade river_shorttext"
        )
    if size != actual_size:
        raise ModelFileError(
            f"{path} is truncated or damaged: it has {actual_size:,} bytes instead of {size:,}; "
            "restore a backup"
        )
    return version, header_size, size


def _pieces(array: Array) -> Iterator[bytes]:
    """An array's bytes, without copying all of a large one at once."""
    little_endian = array.dtype.newbyteorder("<")
    step = 1 + _PIECE_BYTES // max(array[:1].nbytes, 1)
    for start in range(0, len(array), step):
        yield array[start : start + step].astype(little_endian, copy=False).tobytes()
