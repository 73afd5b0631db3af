import contextlib
import copy
import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Floats, Ids, Ints, offsets_of
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.core.state import State, uninterrupted
from river_shorttext.embedding._vectors import UNKNOWN
from river_shorttext.embedding.extension import Extension
from river_shorttext.embedding.vectors import WordVectors
from river_shorttext.embedding.word2vec import EmptyVocabularyError
from river_shorttext.features import batch, dicts, frames, rows
from river_shorttext.features.batch import Batch
from river_shorttext.features.identity import ids_of
from river_shorttext.features.rows import Rows
from river_shorttext.features.transformer import BatchTransformer
from river_shorttext.features.weights import check_weight, weights_of
from river_shorttext.text.inputs import text_of, texts_of

_BUFFERED_LENGTH = 5000  # characters of each text
_OWN_DIM = 200

_Keys = tuple[list[str], Ids]  # the name and the id of each axis


class NewWord(NamedTuple):
    """A word that a `Word2vecExtender` has added.

    Attributes
    ----------
    word
        Its normalised spelling.
    count
        How often it has occurred in the texts that were trained on.
    first_row
        How many texts were learnt before it first came, or -1 if a saved model does not say.
    """

    word: str
    count: int  # type: ignore[assignment]
    first_row: int


@guard_parameters("on", "threshold", "scale", "warm_up", "seed")
class Word2vecExtender(BatchTransformer):
    """The mean word vector of a text. Words that the base lacks get vectors from the stream.

    Texts with unknown words wait in a buffer. Whenever a chunk ends with more than `threshold` of
    them, the unknown words are trained against their neighbours. The base never changes, and no
    labels are needed.

    Parameters
    ----------
    base
        The vectors to start from. With `None`, they are trained on the first `warm_up` texts, and
        every text's vector is zero until then.
    on
        The key or column that holds the text. With `None`, the input is the text itself.
    threshold
        How many texts may wait before training.
    chunk_size
        How many texts pass between looks at the buffer.
    max_words
        The most words to add. The least recently seen make way. With 0, the base stands alone.
    scale
        The length of the result. With `None`, it is the plain mean.
    prefix
        The features are named `prefix.0`, `prefix.1` and so on.
    warm_up
        How many texts to train a base on, if none is given.
    seed
        For training that base.

    Examples
    --------
    >>> import river_shorttext as rst

    >>> base = rst.WordVectors(["refund", "money", "parcel"], [[1, 0], [0.9, 0.1], [0, 1]])
    >>> extender = rst.Word2vecExtender(base)
    >>> extender.learn_many(["refund my #cashback"] * 300)
    >>> [word for word, similarity in extender.most_similar("#cashback", 3)]
    ['refund', 'my', 'money']
    >>> extender.transform_one("cashback")
    {'vector.0': 1.0, 'vector.1': 0.0}

    References
    ----------
    [^1]: Hu, Hu and Li, on distributed short-text stream classification (ICM-Word2vec).
    """

    signed_values = makes_frames = True

    def __init__(
        self,
        base: WordVectors | None = None,
        on: Hashable | None = None,
        threshold: int = 200,
        chunk_size: int = 100,
        max_words: int = 50_000,
        scale: float | None = 1.0,
        prefix: str = "vector",
        warm_up: int = 2000,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if not isinstance(base, WordVectors | None):
            raise TypeError(
                f"base must be WordVectors, not {checks.describe(base)}; "
                "make them with one of the WordVectors.from_ methods"
            )
        self.base, self.on = base, on
        self.threshold = checks.integer("threshold", threshold)
        self.chunk_size = checks.integer("chunk_size", chunk_size, 1)
        self.max_words = checks.integer("max_words", max_words)
        self.scale = None if scale is None else checks.number("scale", scale, above=True)
        self.prefix = prefix
        self.warm_up = checks.integer("warm_up", warm_up, 1)
        self.seed = seed
        self.extension = None if base is None else Extension(base, self.max_words)
        self._chunk: list[str] = []
        self._buffer: list[str] = []
        self._buffer_rows: list[int] = []  # each buffered text's place in the stream, given a base
        self._chunk_start = 0

    @property
    def vectors(self) -> WordVectors | None:
        """The base in use: the one given, or else the one trained so far."""
        return None if self.extension is None else self.extension.base

    @property
    def dim(self) -> int:
        """The number of features."""
        return _OWN_DIM if self.extension is None else self.extension.base.dim

    @property
    def new_words(self) -> list[str]:
        """The words that have been added."""
        with self.write_lock:
            return [] if self.extension is None else list(self.extension.words)

    def new_word_counts(self, since: int = 0) -> list[NewWord]:
        """The added words that first came at row `since` or later, commonest first."""
        with self.write_lock:
            if (own := self.extension) is None:
                return []
            words = list(map(NewWord, own.words, own.counts.tolist(), own.first_rows.tolist()))
        recent = (word for word in words if max(word.first_row, 0) >= since)
        return sorted(recent, key=lambda word: -word.count)

    def learn_one(self, x: Any, w: float = 1.0) -> None:
        """Learn new words from the text `x`, unless the weight `w` is 0."""
        text = text_of(x, self.on)
        if check_weight(w):
            self._learn([text])

    def learn_many(self, X: Any, w: Any = None) -> None:
        """Learn the texts `X` in order, as `learn_one` would. `w` is one weight, or one a text."""
        texts = texts_of(X, self.on).texts
        self._learn([texts[row] for row in np.flatnonzero(weights_of(w, len(texts))).tolist()])

    def transform_one(self, x: Any) -> dict[str, float]:
        """One text's vector, which is all zeros if no word is known."""
        row = self.row_of(x)
        names, values = _keys(self.prefix, len(row.ids))[0], row.values.tolist()
        dicts.remember(names, values, True, row)
        return dict(zip(names, values, strict=True))

    def transform_many(self, X: Any) -> Any:
        """A frame for a frame or series. For a list, a batch for this package's classifiers."""
        texts = texts_of(X, self.on)
        embed, (names, ids) = self._embedder()
        matrix = np.empty((len(texts.texts), len(names)))
        for start, stop in batch.spans(texts.lengths):
            matrix[start:stop] = embed(texts.texts[start:stop])
        if texts.origin is None:
            return batch.of_matrix(ids, matrix)
        return frames.frame_like(texts.origin, matrix, names)

    def most_similar(self, word: str, n: int = 10) -> list[tuple[str, float]]:
        """The `n` words whose vectors are closest to that of `word`, with their cosines."""
        with self.write_lock:
            if self.extension is None:
                raise KeyError(f"{word!r} has no vector: the base is not trained yet")
            return self.extension.most_similar(text_of(word, None), checks.integer("n", n))

    # What follows is for this package.

    def row_of(self, x: Any) -> Rows:
        text = text_of(x, self.on)
        with self.write_lock:
            if self.extension is None:
                vector = np.zeros(_OWN_DIM)
            else:
                vector = self.extension.embed_one(text, self.scale)[0]
        return rows.one_row(_keys(self.prefix, len(vector))[1], vector)

    def batch_of(self, X: Any) -> Batch:
        texts = texts_of(X, self.on)
        embed, (_, ids) = self._embedder()

        def block(chosen: rows.Chosen) -> Rows:
            return rows.from_matrix(ids, embed(batch.pick(texts.texts, chosen)))

        return Batch(texts.lengths + len(ids) // 2, block, texts.origin, signed=True)

    def turning_points(self, weights: Floats) -> Ints:
        if self._is_frozen:
            return super().turning_points(weights)
        return np.flatnonzero(weights)[self.chunk_size - len(self._chunk) - 1 :: self.chunk_size]

    @property
    def _is_frozen(self) -> bool:
        return self.extension is not None and not self.max_words

    def _embedder(self) -> tuple[Callable[[list[str]], Array], _Keys]:
        """A function that embeds texts without the lock, and the names and ids of the axes."""
        with self.write_lock:
            extension, dim = copy.copy(self.extension), self.dim

        def embed(texts: list[str]) -> Array:
            if extension is None:
                return np.zeros((len(texts), dim))
            return extension.embed(texts, self.scale)

        return embed, _keys(self.prefix, dim)

    def _learn(self, texts: list[str]) -> None:
        with self.write_lock:
            start = 0
            while start < len(texts) and not self._is_frozen:
                stop = start + self.chunk_size - len(self._chunk)
                arrived = [text[:_BUFFERED_LENGTH] for text in texts[start:stop]]
                if stop > len(texts):
                    self._chunk.extend(arrived)
                else:
                    with uninterrupted():
                        self._end_chunk(self._chunk + arrived)
                        self._chunk, self._chunk_start = [], self._chunk_start + self.chunk_size
                start = stop

    def _end_chunk(self, texts: list[str]) -> None:
        if self.extension is None:
            self._train_base(self._buffer + texts)
            return
        cutter = self.extension.base.cutter
        units, offsets = cutter.cut(texts).texts
        unknown = np.diff(offsets_of(units["row"] == UNKNOWN)[offsets])
        waiting = np.flatnonzero(unknown).tolist()
        self._buffer += [texts[row] for row in waiting]
        self._buffer_rows += [self._chunk_start + row for row in waiting]
        if len(self._buffer) > self.threshold:
            self.extension.learn(cutter.cut(self._buffer), np.array(self._buffer_rows))
            self._buffer, self._buffer_rows = [], []

    def _train_base(self, texts: list[str]) -> None:
        if len(texts) < self.warm_up:
            self._buffer = texts
            return
        with contextlib.suppress(EmptyVocabularyError):  # try again on the texts to come
            trained = WordVectors.from_corpus(texts, _OWN_DIM, self.seed, progress=False)
            self.extension = Extension(trained, self.max_words)
        self._buffer = []

    def learnt_state(self) -> State:
        extension = self.extension
        return {
            "chunk": list(self._chunk),
            "buffer": list(self._buffer),
            "buffer_rows": list(self._buffer_rows),
            "chunk_start": self._chunk_start,
            "trained_base": self.vectors if self.base is None else None,
            "extension": None if extension is None else extension.state(),
        }

    def restore_state(self, state: State) -> None:
        self._chunk, self._buffer = (
            texts_of(list(state[name]), None).texts for name in ("chunk", "buffer")
        )
        del self._chunk[self.chunk_size - 1 :]
        self._chunk_start = int(state["chunk_start"])
        if state["extension"] is not None:
            rows = zip(self._buffer, state["buffer_rows"], strict=True)
            self._buffer_rows = [int(row) for _, row in rows]
            self.extension = Extension(self.base or state["trained_base"], self.max_words)
            self.extension.restore(state["extension"])


@functools.lru_cache(maxsize=16)
def _keys(prefix: str, dim: int) -> _Keys:
    names = [f"{prefix}.{axis}" for axis in range(dim)]
    return names, ids_of(names)
