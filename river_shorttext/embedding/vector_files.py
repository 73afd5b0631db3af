"""Reading files of word vectors: word2vec text and binary, GloVe, and fastText's `.vec`."""

import codecs
import io
import itertools
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from xopen import xopen

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array

_MAX_LINE = 2**20
_OTHER_FORMATS = {
    b"\xba\x16\x4f\x2f": "it is a fastText model; use the .vec file that comes with it",
    b"\x80": "it is a pickle; load it with gensim and use WordVectors.from_gensim",
    b"PK\x03\x04": "it is a zip archive; unpack it first",
}
_ENDS_IN_NUMBER = re.compile(rb"\s-?\d+(\.\d+(e-?\d+)?)?$")  # so the line has too many
_HAS_NO_WORD = re.compile(rb" -?\d+\.\d")
_NUMBER_BYTES = frozenset(b"0123456789+-.,eEnaNAif \t\r\n")

Entry = tuple[bytes, bytes]  # a word, and its numbers as float32


def open_bytes(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a file, and decompress it if need be."""
    return xopen(os.fspath(path), "rb", threads=0)


def read(path: str | os.PathLike[str], limit: int | None, encoding: str) -> tuple[list[str], Array]:
    if limit is not None:
        checks.integer("limit", limit, 1)
    codecs.lookup(encoding)
    spellings, numbers = [], bytearray()
    with open_bytes(path) as file:
        try:
            for word, vector in itertools.islice(_entries(file), limit):
                spellings.append(word)
                numbers += vector
            if not spellings:
                raise ValueError("it holds no vectors; get a fresh copy")
            words = _decoded(spellings, encoding)
        except ValueError as error:
            raise ValueError(f"cannot read vectors from {path}: {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has its own
            raise ValueError(
                f"{path} is truncated or damaged ({error}); get a fresh copy"
            ) from None
    return words, np.frombuffer(numbers, "<f4").reshape(len(words), -1)


def _decoded(spellings: list[bytes], encoding: str) -> list[str]:
    """Real files hold some broken words, but if those are the rule, the encoding is wrong."""
    words = [spelling.decode(encoding, "replace") for spelling in spellings]
    decoder, sound, broken = codecs.getincrementaldecoder(encoding), 0, 0
    for spelling in itertools.filterfalse(bytes.isascii, spellings):
        try:  # word2vec cuts long words inside a character, which this decoder lets pass
            sound += not decoder().decode(spelling).isascii()
        except UnicodeError:
            broken += 1
    if broken > sound:
        raise ValueError(f"its words are not {encoding} text; pass its `encoding`")
    return words


def _entries(file: BinaryIO) -> Iterator[Entry]:
    first, number = file.readline(_MAX_LINE).removeprefix(codecs.BOM_UTF8), 1
    while first.isspace():
        first, number = file.readline(_MAX_LINE), number + 1
    for magic, problem in _OTHER_FORMATS.items():
        if first.startswith(magic):
            raise ValueError(problem)
    fields = first.split()
    if len(fields) != 2 or not all(map(bytes.isdigit, fields)):  # GloVe has no header
        dim = len(fields) if _HAS_NO_WORD.match(first) else len(fields) - 1
        yield from _text_entries(itertools.chain([first], file), dim, number)
        return
    (count, dim), start = map(int, fields), file.read(_MAX_LINE) + file.readline(_MAX_LINE)
    # In a text file, the first word is followed by at least two bytes of digits for each number.
    after_word = start.lstrip(b"\r\n").replace(b"\t", b" ").partition(b" ")[2]
    is_text = _NUMBER_BYTES.issuperset(after_word[: 2 * dim])
    found = 0
    text_entries = _text_entries(itertools.chain(io.BytesIO(start), file), dim, number + 1)
    for entry in text_entries if is_text else _binary_entries(start, file, dim):
        found += 1
        yield entry
    if found < count:
        raise EOFError(f"it has {found:,} of {count:,} vectors")
    if found > count:
        raise ValueError(f"it has {found:,} vectors, but its first line says {count:,}; correct it")


def _text_entries(lines: Iterator[bytes], dim: int, first_number: int) -> Iterator[Entry]:
    for number, line in enumerate(lines, first_number):
        if fields := line.rsplit(None, dim):  # a few of GloVe's words hold spaces
            if len(fields) == dim and line[:1].isspace():
                fields.insert(0, b"")  # the empty word
            try:
                vector = np.array(fields[1:], "<f4")
            except ValueError:
                vector = np.empty(0)
            if not 0 < len(vector) == dim or _ENDS_IN_NUMBER.search(fields[0]):
                raise ValueError(
                    f"line {number} is not a word and {dim or 'its'} numbers, so the file is "
                    "truncated or is not in word2vec, GloVe or fastText .vec format"
                )
            yield fields[0], vector.tobytes()


def _binary_entries(first: bytes, file: BinaryIO, dim: int) -> Iterator[Entry]:
    size, data = 4 * dim, b""
    for more in itertools.chain([first], iter(lambda: file.read(_MAX_LINE), b"")):
        data, start = data + more, 0
        while 0 <= (space := data.find(b" ", start)) < len(data) - size:
            word = data[start:space].lstrip(b"\n")
            start = space + 1 + size
            yield word, data[space + 1 : start]
        data = data[start:]
