"""Two ways to cut texts into the entries of a vocabulary: whole words, and subwords."""

import codecs
import functools
import itertools
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import regex

from river_shorttext.core.arrays import offsets_of
from river_shorttext.core.extras import require
from river_shorttext.embedding import _vectors
from river_shorttext.embedding._vectors import UNIT, UNKNOWN, Units
from river_shorttext.features import index
from river_shorttext.features.identity import ids_of
from river_shorttext.text import characters, normalising, single, tokenizer
from river_shorttext.text._scan import Tokens
from river_shorttext.text.emoji import EMOJI_PATTERN
from river_shorttext.text.inputs import lengths_of

_NO_SPECIALS = {"add_special_tokens": False}
_SECOND_FORMAT = regex.compile(r'"version"\s*:\s*"2\.')
_WORTH_THREADS = 32  # texts
_CACHED_CHUNKS = 50_000
_CACHED_LENGTH = 40
_WORD = regex.compile(rf"(?V1)[\w--{characters.UNSPACED_PATTERN}]+|{EMOJI_PATTERN}")


class Cut(NamedTuple):
    texts: Units
    spell: Callable[[int], str]  # the word behind an unknown unit, until the thread cuts again


class Cutter(Protocol):
    def cut(self, texts: Sequence[str]) -> Cut: ...

    def known_units(self, texts: Sequence[str]) -> Units:
        """Like `cut`, but it may save time by leaving out the unknown words."""


class Words:
    """Matches normalised text, so case makes no difference, and "apple" wins over "Apple".

    The longest entry wins, which finds the words in Chinese, Japanese and Korean text.
    """

    def __init__(self, words: Sequence[str]) -> None:
        ids = np.empty(len(words), np.uint64)
        _vectors.entry_ids(tokenizer.scan(words), ids)
        entries = index.entries_for(ids)
        plain = np.fromiter((word == word.lower() for word in words), bool, len(words))
        self._vocabulary = index.empty_index(len(words))
        index.insert(self._vocabulary, np.concatenate([entries[plain], entries[~plain]]))

    def cut(self, texts: Sequence[str]) -> Cut:
        tokens, found = self._matched(texts)

        def spell(unit: int) -> str:
            *_, start, stop = found.units.item(unit)
            return codecs.utf_32_le_decode(tokens.characters.data[start:stop])[0]

        return Cut(found, spell)

    def known_units(self, texts: Sequence[str]) -> Units:
        return self._matched(texts)[1]

    def _matched(self, texts: Sequence[str]) -> tuple[Tokens, Units]:
        tokens = single.tokens_of(texts[0]) if len(texts) == 1 else tokenizer.scan(texts)
        units, offsets = np.empty(tokens.offsets.item(-1), UNIT), tokens.offsets.copy()
        _vectors.match(tokens, characters.CHARACTERS, self._vocabulary, Units(units, offsets))
        return tokens, Units(units[: offsets.item(-1)], offsets)


class Subwords:
    """Follows a Hugging Face tokenizer, case included.

    A word that it spells in several pieces keeps those pieces, and also counts as unknown.
    """

    def __init__(self, definition: str, rows: int) -> None:
        self._tokenizer = load_tokenizer(definition)
        vocabulary = self._tokenizer.get_vocab()
        if max(vocabulary.values()) >= rows:
            raise ValueError("the tokenizer has more entries than there are vectors")
        self._unknown = {vocabulary[name] for name in ("[UNK]", "<unk>") if name in vocabulary}
        self._rows = np.arange(rows)
        self._rows[list(self._unknown)] = UNKNOWN
        probes = ["The", *itertools.islice(filter(str.istitle, vocabulary), 20)]
        self._cased = self._encode(probes) != self._encode([word.lower() for word in probes])
        self._cut_short_chunk = functools.lru_cache(_CACHED_CHUNKS)(self._cut_chunk)

    def cut(self, texts: Sequence[str]) -> Cut:
        short, long = self._cut_short_chunk, self._cut_chunk
        chunks = [
            [(short if len(chunk) <= _CACHED_LENGTH else long)(chunk) for chunk in text.split()]
            for text in texts
        ]
        records = [b"".join([record for record, _ in text]) for text in chunks]
        sizes = lengths_of(records) // UNIT.itemsize
        units = np.frombuffer(b"".join(records), UNIT)
        names: list[str] = []

        def spell(unit: int) -> str:
            if not names:
                for _, words in itertools.chain.from_iterable(chunks):
                    names.extend(words)
            return names[unit]

        return Cut(Units(units, offsets_of(sizes)), spell)

    def known_units(self, texts: Sequence[str]) -> Units:
        pieces = self._encode(list(map(self._clean, texts)))
        rows = np.fromiter(itertools.chain.from_iterable(pieces), np.int64)
        units = np.zeros(len(rows), UNIT)
        units["row"] = self._rows[rows]
        return Units(units, offsets_of(lengths_of(pieces)))

    def _cut_chunk(self, chunk: str) -> tuple[bytes, list[str]]:
        """The units of a stretch without spaces, as bytes, and the word for each unknown one."""
        clean = self._clean(chunk)
        [pieces] = self._encode([clean])
        units = [(0, row, 0, 0) for row in pieces if row not in self._unknown]
        words = [""] * len(units)
        for word in _WORD.findall(clean):
            rows = pieces if word == clean else self._encode([word])[0]
            if len(rows) != 1 or rows[0] in self._unknown:
                words.append(normalising.normalize(word))
                units.append((int(ids_of(words[-1:])[0]), UNKNOWN, 0, 0))
        return np.array(units, UNIT).tobytes(), words

    def _clean(self, text: str) -> str:
        if self._cased:
            normal = normalising.visible(unicodedata.normalize("NFKC", text))
        else:
            normal = normalising.normalize(text)
        return " ".join(normal.split())

    def _encode(self, texts: list[str]) -> list[list[int]]:
        # Some tokenizers spell a word differently after a space, as it stands in running text.
        spaced = [text and f" {text}" for text in texts]
        if len(spaced) < _WORTH_THREADS:
            return [self._tokenizer.encode(text, **_NO_SPECIALS).ids for text in spaced]
        return [each.ids for each in self._tokenizer.encode_batch(spaced, **_NO_SPECIALS)]


def load_tokenizer(definition: str, max_length: int | None = None) -> Any:
    """A tokenizer that never pads, and truncates only to a `max_length`.

    transformers and model2vec need `tokenizers` 0.x, whose API 1.0 replaced, so both are supported.
    """
    tokenizers = require("tokenizers", "hub")
    if not tokenizers.__version__.startswith("0."):
        tokenizer = tokenizers.Tokenizer.from_str(definition)
        tokenizer.padding = None
        tokenizer.truncation = max_length and tokenizers.Truncation(max_length)
        return tokenizer.compile()
    if _SECOND_FORMAT.search(definition, endpos=100):
        raise ImportError(
            "these vectors have a tokenizer in the format of tokenizers 1.0, which the installed "
            f"{tokenizers.__version__} cannot read; run: pip install 'tokenizers>=1.0.1'"
        )
    tokenizer = tokenizers.Tokenizer.from_str(definition)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if max_length:
        tokenizer.enable_truncation(max_length)
    return tokenizer
