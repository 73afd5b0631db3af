"""Reading files of word vectors: word2vec text and binary, GloVe, and fastText's `.vec`."""

import codecs
import gzip
import io
import itertools
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array

_MAX_LINE = 2**20
_OTHER_FORMATS = {
    b"\xba\x16\x4f\x2f": "it is a fastText model; use the .vec file that comes with it",
    b"\x80": "it is a pickle; load it with gensim and use WordVectors.from_gensim",
    b"PK\x03\x04": "it is a zip archive; unpack it first",
    b"\x1f\x8b": "it is compressed; end its name with .gz",
}
_ENDS_IN_NUMBER = re.compile(rb"\s-?\d+(\.\d+(e-?\d+)?)?$")  # so the line has too many
_NUMBER_BYTES = frozenset(b"0123456789+-.,eEnaNAif \t\r\n")


def open_bytes(path: str | os.PathLike[str]) -> io.BufferedReader:
    file = gzip.open(path) if Path(path).suffix == ".gz" else Path(path).open("rb")  # noqa: SIM115
    return cast(io.BufferedReader, file)


def read(path: str | os.PathLike[str], limit: int | None, encoding: str) -> tuple[list[str], Array]:
    if limit is not None:
        checks.integer("limit", limit, 1)
    words, numbers = [], bytearray()
    with open_bytes(path) as file:
        try:
            for word, vector in itertools.islice(_entries(file, encoding), limit):
                words.append(word)
                numbers += vector
            if not words:
                raise ValueError("it holds no vectors; get a fresh copy")
        except UnicodeError as error:
            raise ValueError(f"{path} is not {encoding} text; pass its `encoding`") from error
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(
                f"{path} is truncated or damaged ({error}); get a fresh copy"
            ) from None
        except ValueError as error:
            raise ValueError(f"cannot read vectors from {path}: {error}") from None
    return words, np.frombuffer(numbers, "<f4").reshape(len(words), -1)


def _entries(file: io.BufferedReader, encoding: str) -> Iterator[tuple[str, bytes]]:
    first, number = file.readline(_MAX_LINE).removeprefix(codecs.BOM_UTF8), 1
    while first.isspace():
        first, number = file.readline(_MAX_LINE), number + 1
    for magic, problem in _OTHER_FORMATS.items():
        if first.startswith(magic):
            raise ValueError(problem)
    fields = first.split()
    if len(fields) != 2 or not all(map(bytes.isdigit, fields)):  # GloVe has no header
        yield from _text_entries(itertools.chain([first], file), len(fields) - 1, number, encoding)
        return
    (count, dim), start = map(int, fields), file.tell()
    # In a text file, the first word is followed by at least two bytes of digits for each number.
    after_word = file.read(_MAX_LINE).lstrip().replace(b"\t", b" ").partition(b" ")[2]
    is_text = _NUMBER_BYTES.issuperset(after_word[: 2 * dim])
    file.seek(start)
    found = 0
    text_entries = _text_entries(file, dim, number + 1, encoding)
    for entry in text_entries if is_text else _binary_entries(file, dim):
        found += 1
        yield entry
    if found < count:
        raise EOFError(f"it has {found:,} of {count:,} vectors")
    if found > count:
        raise ValueError(f"it has {found:,} vectors, but its first line says {count:,}; correct it")


def _text_entries(
    lines: Iterator[bytes], dim: int, first_number: int, encoding: str
) -> Iterator[tuple[str, bytes]]:
    for number, line in enumerate(lines, first_number):
        if fields := line.rsplit(None, dim):  # a few of GloVe's words hold spaces
            try:
                vector = np.array(fields[1:], "<f4")
            except ValueError:
                vector = np.empty(0)
            if not 0 < len(vector) == dim or _ENDS_IN_NUMBER.search(fields[0]):
                raise ValueError(
                    f"line {number} is not a word and {dim or 'its'} numbers, so the file is "
                    "truncated or is not in word2vec, GloVe or fastText .vec format"
                )
            yield fields[0].decode(encoding), vector.tobytes()


def _binary_entries(file: io.BufferedReader, dim: int) -> Iterator[tuple[str, bytes]]:
    size, data = 4 * dim, b""
    while more := file.read(_MAX_LINE):
        data, start = data + more, 0
        while 0 <= (space := data.find(b" ", start)) < len(data) - size:
            # The original tool cuts long words in the middle of a character.
            word = data[start:space].lstrip(b"\n").decode(errors="replace")
            start = space + 1 + size
            yield word, data[space + 1 : start]
        data = data[start:]
