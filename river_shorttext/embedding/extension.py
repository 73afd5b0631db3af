"""The vectors of words that the base lacks."""

from collections.abc import Sequence

import numpy as np

from river_shorttext.core.arrays import Array, Ints, offsets_of
from river_shorttext.core.state import State, check_shapes
from river_shorttext.embedding import _vectors
from river_shorttext.embedding._vectors import UNKNOWN, WINDOW, Tree, Units
from river_shorttext.embedding.cutting import Cut
from river_shorttext.embedding.vectors import WordVectors
from river_shorttext.features import index
from river_shorttext.features.identity import ids_of

_MAX_WORD = 100  # characters; anything longer is an id or a hash


class Extension:
    """Up to `max_words` vectors in the space of `base`. The least recently seen make way.

    Arrays are replaced rather than resized, so a shallow copy stays safe to read from any thread.
    """

    def __init__(self, base: WordVectors, max_words: int) -> None:
        self.base, self.max_words = base, max_words
        self.round = self.evictions = 0
        self._latest: tuple[object, Array] | None = None
        self._reset([], [np.empty((0, base.dim)), *[np.empty(0)] * 4], capacity=0)

    def __len__(self) -> int:
        return len(self.words)

    def embed(self, texts: Sequence[str], scale: float | None) -> Array:
        """Each text's mean vector, at the length `scale` if one is given."""
        out = np.empty((len(texts), self.base.dim))
        cutter = self.base.cutter
        units = cutter.cut(texts).texts if self.words else cutter.known_units(texts)
        _vectors.average(units, self.base.matrix, self._slots, self.vectors, float(scale or 0), out)
        return out

    def embed_one(self, text: str, scale: float | None) -> Array:
        """A row that must not be changed: it is kept, as test-then-train asks for it twice."""
        latest = self._latest
        if latest is None or latest[0] != (text, scale, self.round):
            latest = self._latest = (text, scale, self.round), self.embed([text], scale)
        return latest[1]

    def learn(self, cut: Cut, stream_rows: Ints) -> None:
        """Train the unknown words of some texts. The cost does not depend on the vocabulary."""
        rows = np.full(len(cut.texts.units), -1)
        occurrences = _trainable(cut.texts)
        ids = cut.texts.units["id"][occurrences]
        _, firsts, inverse = np.unique(ids, return_index=True, return_inverse=True)
        words = [cut.spell(unit) for unit in occurrences[firsts].tolist()]
        self._last_seen[[self._rows[word] for word in words if word in self._rows]] = self.round
        fresh = [word for word in words if word not in self._rows and len(word) <= _MAX_WORD]
        self._add(fresh[: (self.max_words + 1) // 2])  # so that no round evicts every word
        rows[occurrences] = np.array([self._rows.get(word, -1) for word in words])[inverse]
        self._count(cut.texts, stream_rows)
        base = self.base
        _vectors.train(cut.texts, rows, base.matrix, Tree(*base.tree), self.vectors, self._uses)
        self.round += 1

    def _count(self, texts: Units, stream_rows: Ints) -> None:
        unknown = np.flatnonzero(texts.units["row"] == UNKNOWN)
        rows, no_heat = np.empty(len(unknown), np.int64), np.zeros(len(unknown), np.float32)
        index.find(self._slots, texts.units["id"][unknown], no_heat, rows)
        owners = np.searchsorted(texts.offsets, unknown[rows >= 0], "right") - 1
        rows, firsts, counts = np.unique(rows[rows >= 0], return_index=True, return_counts=True)
        is_first = (self.counts[rows] == 0) & (self.first_rows[rows] == 0)
        self.first_rows[rows[is_first]] = stream_rows[owners[firsts[is_first]]]
        self.counts[rows] += counts

    def most_similar(self, word: str, n: int) -> list[tuple[str, float]]:
        base, cut = self.base, self.base.cutter.cut([word])
        rows = cut.texts.units["row"]
        spelt = map(cut.spell, np.flatnonzero(rows == UNKNOWN).tolist())
        # Use the word's own trained vector if it has one, and otherwise those of its subwords.
        own = [len(base) + self._rows[name] for name in spelt if name in self._rows]
        added = self.vectors[: len(self)]
        if own:
            vector = added[np.array(own) - len(base)].sum(axis=0)
        else:
            own = rows[rows != UNKNOWN].tolist()
            vector = base.matrix[own].sum(axis=0)
        if not vector.any():
            raise KeyError(f"{word!r} has no vector yet")
        lengths = np.concatenate([base.lengths, np.linalg.norm(added, axis=1)])
        cosines = np.concatenate([base.matrix @ vector, added @ vector])
        cosines /= np.maximum(lengths * np.linalg.norm(vector), 1e-30)
        nearest = (-cosines).argsort(kind="stable")[: n + len(own)].tolist()
        words = (*base.words, *self.words)
        return [(words[row], float(cosines[row])) for row in nearest if row not in own][:n]

    def changes(self, since: int) -> tuple[list[str], Array]:
        """The words trained from round `since` on, and their vectors."""
        rows = np.flatnonzero(self._last_seen[: len(self)] >= since)
        return [self.words[row] for row in rows.tolist()], self.vectors[rows]

    def overwrite(self, words: list[str], vectors: Array) -> None:
        """Take on the `changes` of a copy that has evicted nothing meanwhile."""
        self._add([word for word in words if word not in self._rows])
        self.vectors[[self._rows[word] for word in words]] = vectors
        self._latest = None

    def state(self) -> State:
        used = slice(len(self))
        return {
            "words": list(self.words),
            "vectors": self.vectors[used],
            "uses": self._uses[used],
            "last_seen": self._last_seen[used],
            "counts": self.counts[used],
            "first_rows": self.first_rows[used],
            "round": self.round,
        }

    def restore(self, state: State) -> None:
        words, self.round = list(state["words"]), int(state["round"])
        size = len(words)
        names = "uses", "last_seen", "counts", "first_rows"
        check_shapes(state, vectors=(size, self.base.dim), **dict.fromkeys(names, (size,)))
        self._reset(words, [state[name] for name in ("vectors", *names)], len(words))

    @property
    def _arrays(self) -> list[Array]:
        return [self.vectors, self._uses, self._last_seen, self.counts, self.first_rows]

    def _add(self, words: list[str]) -> None:
        if len(self) + len(words) > len(self.vectors):
            room = self.max_words - len(words)
            # Evicting a quarter at once spreads the cost of moving the rest over many rounds.
            staying = len(self) if len(self) <= room else min(room, self.max_words * 3 // 4)
            self.evictions += staying < len(self)
            kept = np.sort(self._last_seen[: len(self)].argsort(kind="stable")[::-1][:staying])
            self._reset(
                [self.words[row] for row in kept.tolist()],
                [array[kept] for array in self._arrays],
                capacity=min(2 * (len(self) + len(words)), self.max_words),
            )
        self._last_seen[len(self) : len(self) + len(words)] = self.round
        self._register(words)

    def _reset(self, words: list[str], arrays: list[Array], capacity: int) -> None:
        """Start again with these words, and their part of each of the `_arrays`."""
        self.vectors = np.zeros((capacity, self.base.dim), np.float32)
        tallies = np.zeros((4, capacity), np.int64)
        self._uses, self._last_seen, self.counts, self.first_rows = tallies
        for target, source in zip(self._arrays, arrays, strict=True):
            target[: len(words)] = source
        self.words: list[str] = []
        self._rows: dict[str, int] = {}
        self._slots = index.empty_index(capacity)
        self._register(words)

    def _register(self, words: list[str]) -> None:
        index.insert(self._slots, index.entries_for(ids_of(words), len(self)))
        self._rows.update(zip(words, range(len(self), len(self) + len(words)), strict=True))
        self.words += words


def _trainable(texts: Units) -> Ints:
    """The unknown units that have a base word in their window."""
    known = texts.units["row"] != UNKNOWN
    unknown = np.flatnonzero(~known)
    text = np.searchsorted(texts.offsets, unknown, "right") - 1
    low = np.maximum(unknown - WINDOW, texts.offsets[text])
    high = np.minimum(unknown + WINDOW + 1, texts.offsets[text + 1])
    known_before = offsets_of(known)
    return unknown[known_before[high] > known_before[low]]
