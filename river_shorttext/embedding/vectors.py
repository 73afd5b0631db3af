import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.parameters import parameters_of
from river_shorttext.embedding import _vectors, cutting, hub, token_table, vector_files, word2vec
from river_shorttext.embedding._vectors import UNKNOWN, Tree
from river_shorttext.features import index
from river_shorttext.features.dicts import MAX_VALUE
from river_shorttext.text.inputs import texts_of

_TREE_TYPES = np.float32, np.int64, np.int32, np.int8
_NO_TREE = Tree(np.empty((0, 0)), np.zeros(1, np.int64), np.empty(0), np.empty(0))
_NO_NEW_WORDS = index.empty_index(0), np.empty((0, 0), np.float32)


class WordVectors:
    """A fixed table of vectors, and the way to cut text into its vocabulary.

    It never changes, so all models that use it, and their clones, share one copy. The `from_`
    methods are the usual way to get one.

    Parameters
    ----------
    words
        The vocabulary, most frequent first.
    matrix
        A vector for each word. It is copied.
    tree
        The output layer of hierarchical softmax, with which new words are trained.
    tokenizer
        A Hugging Face tokenizer as JSON, if the words are its subwords.

    Examples
    --------
    >>> import river_shorttext as rst

    >>> vectors = rst.WordVectors(["refund", "退款"], [[1, 0], [0.5, 0.5]])
    >>> vectors
    WordVectors(2 words, 2 dimensions)
    >>> "REFUND" in vectors, vectors["退款"]
    (True, array([0.5, 0.5], dtype=float32))
    """

    def __init__(
        self,
        words: Sequence[str],
        matrix: Any,
        tree: Sequence[Any] | None = None,
        tokenizer: str | None = None,
    ) -> None:
        self._words, self._matrix = tuple(words), _frozen(matrix, np.float32)
        if self._matrix.ndim != 2 or len(self._matrix) != len(self._words) or not self._matrix.size:
            raise ValueError(
                f"expected one vector for each of {len(self._words):,} words, and at least one, "
                f"but the matrix has the shape {self._matrix.shape}"
            )
        if not all(isinstance(word, str) for word in self._words):
            raise TypeError("the words must be strings")
        if not -MAX_VALUE <= self._matrix.min() <= self._matrix.max() <= MAX_VALUE:
            row = (~(np.abs(self._matrix) <= MAX_VALUE)).any(axis=1).argmax()
            raise ValueError(f"the vector of {self._words[row]!r} holds NaN or a huge number")
        self._tree = Tree(*map(_frozen, tree or _NO_TREE, _TREE_TYPES))
        if len(self._tree.nodes) and not _fits(self._tree, self._matrix):
            raise ValueError("the tree does not belong to these vectors")
        self._tokenizer = tokenizer
        self.cutter: cutting.Cutter = (
            cutting.Subwords(tokenizer, len(self)) if tokenizer else cutting.Words(self._words)
        )

    @classmethod
    def from_corpus(
        cls,
        texts: Iterable[str] | str | os.PathLike[str],
        dim: int = 200,
        seed: int = 0,
        *,
        epochs: int | None = None,
        min_count: int = 2,
        encoding: str = "utf-8",
        progress: bool | None = None,
    ) -> Self:
        """Train skip-gram vectors with hierarchical softmax, using gensim on one thread.

        Parameters
        ----------
        texts
            Any iterable of texts, which is read once, or the path of a file with a text per line.
        dim
            The length of each vector.
        seed
            The same seed gives the same vectors.
        epochs
            Passes over the corpus. By default 5, and up to 30 for a small corpus.
        min_count
            Rarer words get no vector.
        encoding
            The encoding of a file.
        progress
            Whether to show a progress bar. By default, in a terminal or notebook only.
        """
        model = word2vec.train(texts, dim, seed, epochs, min_count, encoding, progress)
        return cls.from_gensim(model)

    @classmethod
    def from_gensim(cls, model: Any) -> Self:
        """Copy the vectors out of gensim.

        Parameters
        ----------
        model
            `KeyedVectors`, or a model. One that was trained with `hs=1` brings its tree.
        """
        return cls(*word2vec.unpack(model))

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, limit: int | None = None, encoding: str = "utf-8"
    ) -> Self:
        """Read word2vec text or binary, GloVe or fastText `.vec`.

        Parameters
        ----------
        path
            The file, which may be compressed with gzip, bzip2, xz or Zstandard.
        limit
            The most words to read.
        encoding
            The encoding of the words.
        """
        return cls(*vector_files.read(path, limit, encoding))

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], *, revision: str | None = None) -> Self:
        """Take the token table of a sentence-transformers or model2vec model.

        It needs the `hub` extra. Once cached, a model loads without the network.

        Parameters
        ----------
        name
            A folder, or a name on the Hugging Face Hub such as
            `"sentence-transformers/all-MiniLM-L6-v2"`.
        revision
            A branch, tag or commit on the Hub.
        """
        source = hub.Source(name, revision, "for a file of vectors, use from_file")
        words, matrix, tokenizer = token_table.read(source)
        return cls(words, matrix, tokenizer=tokenizer)

    def encode(self, texts: Iterable[str]) -> Array:
        """A float32 row for each text: the mean of its words' vectors, or zeros if it has none."""
        return self.means_of(texts_of(texts, None).texts).astype(np.float32)

    @property
    def words(self) -> tuple[str, ...]:
        """The vocabulary, in the order of the rows of `matrix`."""
        return self._words

    @property
    def matrix(self) -> Array:
        """The vectors, read-only."""
        return self._matrix

    @property
    def tree(self) -> tuple[Array, ...]:
        """The arrays of the hierarchical softmax. Without one, it has no nodes."""
        return tuple(self._tree)

    @property
    def tokenizer(self) -> str | None:
        """The Hugging Face tokenizer as JSON, or `None` for whole words."""
        return self._tokenizer

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return int(self._matrix.shape[1])

    def __len__(self) -> int:
        return len(self._words)

    def __iter__(self) -> Iterator[str]:
        return iter(self._words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.row_of(word) != UNKNOWN

    def __getitem__(self, word: str) -> Array:
        if (row := self.row_of(word)) == UNKNOWN:
            raise KeyError(word)
        vector: Array = self._matrix[row]
        return vector

    def __repr__(self) -> str:
        return f"WordVectors({len(self):,} words, {self.dim} dimensions)"

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> Any:
        return type(self), tuple(parameters_of(self).values())

    # What follows is for this package.

    def means_of(self, texts: list[str], scale: float = 0.0) -> Floats:
        """`encode` for checked texts, at the length `scale` unless that is 0."""
        out = np.empty((len(texts), self.dim))
        _vectors.average(self.cutter.known_units(texts), self._matrix, *_NO_NEW_WORDS, scale, out)
        return out

    def row_of(self, word: str) -> int:
        """The row of `matrix` that the word matches, or UNKNOWN."""
        rows = self.cutter.cut([word]).texts.units["row"]
        return int(rows[0]) if len(rows) == 1 else UNKNOWN

    @functools.cached_property
    def lengths(self) -> Array:
        """Each vector's Euclidean norm."""
        lengths: Array = np.sqrt(np.einsum("ij,ij->i", self._matrix, self._matrix))
        return lengths


def _frozen(values: Any, dtype: type) -> Array:
    array: Array = np.array(values, dtype, order="C")
    array.flags.writeable = False
    return array


def _fits(tree: Tree, matrix: Array) -> bool:
    """Whether kernels can follow every path without leaving the arrays."""
    nodes, offsets, points, codes = tree
    return bool(
        nodes.shape[1:] == matrix.shape[1:]
        and offsets.shape == (len(matrix) + 1,)
        and points.shape == codes.shape == (offsets[-1],)
        and (np.diff(offsets, prepend=0) >= 0).all()
        and ((points >= 0) & (points < len(nodes))).all()
        and np.isfinite(nodes).all()
    )
