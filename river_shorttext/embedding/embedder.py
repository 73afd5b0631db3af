"""The one path from texts to the vectors that a model reads, whatever makes them."""

import collections
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.checks import describe
from river_shorttext.core.locks import new_lock
from river_shorttext.embedding.vectors import WordVectors
from river_shorttext.features.batch import Batch, pick
from river_shorttext.features.rows import Chosen, Rows

_CACHE_SHARE, _LARGEST_CACHE = 1 / 16, 2**28
_BYTES_PER_ENTRY = 300  # beside its text and its vector


class Encoder(Protocol):
    """What a model takes as `vectors`: any object with this method."""

    def encode(self, texts: list[str], /) -> Any:
        """A vector for each text, as anything that NumPy takes for a matrix."""


class EncoderError(ValueError):
    """An encoder failed, or gave something other than a vector for each text."""


class Embedder:
    """Gives each text a checked vector of length 1, or zeros if the text is blank.

    It keeps the latest vectors, in a share of `megabytes`, since a text that was predicted is often
    learnt next. Word vectors are quicker to make again.
    """

    def __init__(self, encoder: Encoder, megabytes: float) -> None:
        if isinstance(encoder, str | type) or not callable(getattr(encoder, "encode", None)):
            raise TypeError(
                f"vectors must be WordVectors, a SentenceEncoder or an object with `encode`, not "
                f"{describe(encoder)}; for a model's name, use SentenceEncoder.from_pretrained"
            )
        self.encoder, self.is_quick = encoder, isinstance(encoder, WordVectors)
        self.dim = encoder.dim if isinstance(encoder, WordVectors) else 0  # until it is known
        self._cache: collections.OrderedDict[str, Array] = collections.OrderedDict()
        self.size = 0 if self.is_quick else min(megabytes * _CACHE_SHARE * 2**20, _LARGEST_CACHE)
        self._room, self._lock = self.size, new_lock()
        self._latest: tuple[str, Floats] | None = None
        self._known: dict[str, Array] = {}

    def one(self, text: str) -> Floats:
        """A matrix of one row, which must not be changed."""
        latest = self._latest
        if latest is None or latest[0] != text:
            latest = self._latest = text, self.many([text])
        return latest[1]

    def many(self, texts: list[str]) -> Floats:
        if isinstance(self.encoder, WordVectors):
            return self.encoder.means_of(texts, scale=1.0)
        return _unit(self.encoded(texts))

    def attach(self, batch: Batch, wanted: Array | None = None) -> Batch:
        """The batch with vectors for the `wanted` rows, and zeros for the others.

        An encoder may fail, so it is called at once, before anything is learnt.
        """
        texts = batch.texts or []
        if wanted is not None:
            texts = [text if needed else "" for text, needed in zip(texts, wanted, strict=True)]
        ready = None if self.is_quick else self.encoded(texts)

        def rows(chosen: Chosen) -> Rows:
            vectors = self.many(pick(texts, chosen)) if ready is None else _unit(ready[chosen])
            return batch.rows(chosen)._replace(vectors=vectors)

        return replace(batch, bulk=batch.bulk + self.dim // 4, rows=rows)

    @contextlib.contextmanager
    def knowing(self, vectors: Iterable[tuple[str, Array]]) -> Iterator[None]:
        """For a while, take these texts' vectors, as `encoded` gave them, for granted."""
        self._known = dict(vectors)
        self.dim = self.dim or len(next(iter(self._known.values()), ()))
        self._keep(self._known.items())
        try:
            yield
        finally:
            self._known = {}

    def encoded(self, texts: Sequence[str]) -> Array:
        """The encoder's own vectors, in float32."""
        with self._lock:
            known, cached = self._known.get, self._cache.get
            found = {text: known(text, cached(text)) for text in texts if text.strip()}
        missing = [text for text, vector in found.items() if vector is None]
        if missing or not self.dim:
            fresh = dict(zip(missing, self._checked(missing or ["a"]), strict=False))
            self._keep(fresh.items())
            found |= fresh
        out = np.zeros((len(texts), self.dim), np.float32)
        for row, text in enumerate(texts):
            out[row] = found.get(text, 0)
        return out

    def _checked(self, texts: list[str]) -> Array:
        name = f"{type(self.encoder).__name__}.encode"
        try:
            given = self.encoder.encode(texts.copy())
        except Exception as error:
            raise EncoderError(f"{name} failed, so nothing was changed: {error!r}") from error
        try:
            with np.errstate(over="ignore"):
                matrix = np.asarray(given).astype(np.float32, casting="same_kind", copy=False)
        except (TypeError, ValueError, RuntimeError) as error:
            raise EncoderError(
                f"{name} must give a matrix of numbers, not {describe(given)}"
            ) from error
        if not matrix.size or matrix.shape != (len(texts), self.dim or matrix.size // len(texts)):
            raise EncoderError(
                f"{name} must give a row for each text, in the shape "
                f"({len(texts)}, {self.dim or 'dimensions'}), not {matrix.shape}"
            )
        if not np.isfinite(matrix).all():
            text = texts[np.isfinite(matrix).all(axis=1).argmin()]
            raise EncoderError(f"{name} gave NaN or infinity for the {describe(text)}")
        self.dim = matrix.shape[1]
        return matrix

    def _keep(self, fresh: Iterable[tuple[str, Array]]) -> None:
        with self._lock:
            for text, vector in fresh:
                if text not in self._cache:
                    self._cache[text] = vector.copy()
                    self._room -= self._bytes_for(text)
                while self._room < 0:
                    self._room += self._bytes_for(self._cache.popitem(last=False)[0])

    def _bytes_for(self, text: str) -> int:
        return 4 * (len(text) + self.dim) + _BYTES_PER_ENTRY


def _unit(matrix: Array) -> Floats:
    rows = matrix.astype(np.float64)
    rows /= np.maximum(np.sqrt(np.square(rows).sum(axis=1, keepdims=True)), 1e-150)
    return rows
