"""Training base vectors with gensim, and taking them out of its models."""

import io
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, offsets_of
from river_shorttext.core.progress import progress_bar
from river_shorttext.embedding import cutting
from river_shorttext.embedding._vectors import WINDOW, Tree
from river_shorttext.embedding.vector_files import open_bytes
from river_shorttext.text.inputs import text_of

_ENOUGH_WORDS = 5_000_000  # to see in training; a small corpus gets more epochs to come closer
_MAX_SENTENCE = 10_000  # gensim ignores the words after this many


class EmptyVocabularyError(ValueError):
    """Too few words recur for vectors to be trained."""


def train(
    texts: Iterable[str] | str | os.PathLike[str],
    dim: int,
    seed: int,
    epochs: int | None,
    min_count: int,
    encoding: str,
    progress: bool | None,
) -> Any:
    """A gensim model. The corpus is tokenised once, into a temporary file."""
    model = _gensim().Word2Vec(
        vector_size=checks.integer("dim", dim, 1, 4096),
        min_count=checks.integer("min_count", min_count, 1),
        seed=seed,
        window=WINDOW,
        sg=1,
        hs=1,
        negative=0,
        workers=1,  # with more, the seed would not fix the result
    )
    if epochs is not None:
        checks.integer("epochs", epochs, 1)
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n") as file:
        words = _write_words(_lines(texts, encoding), file)
        epochs = epochs or min(max(_ENOUGH_WORDS // max(words, 1), 5), 30)
        # gensim cannot build its Huffman tree from fewer than two words, so count them first.
        model.scan_vocab(_Sentences(file, lambda count: None))
        if sum(count >= min_count for count in model.raw_vocab.values()) < 2:
            raise EmptyVocabularyError(
                f"fewer than two words occur {min_count} times or more; give more text"
            )
        model.build_vocab_from_freq(model.raw_vocab)
        with progress_bar("Training word vectors", words * epochs, progress) as bar:
            model.train(_Sentences(file, bar.advance), total_words=words, epochs=epochs)
    return model


def unpack(model: Any) -> tuple[list[str], Array, Tree | None]:
    keyed = getattr(model, "wv", model)
    if not hasattr(keyed, "index_to_key"):
        raise TypeError(f"expected a gensim model or KeyedVectors, got {checks.describe(model)}")
    words, tree = keyed.index_to_key, None
    if getattr(model, "hs", False) and hasattr(model, "syn1"):
        points, codes = (
            [keyed.get_vecattr(word, name) for word in words] for name in ("point", "code")
        )
        offsets = offsets_of(np.array([len(path) for path in points]))
        tree = Tree(model.syn1, offsets, np.concatenate(points), np.concatenate(codes))
    return list(map(str, words)), keyed.vectors[: len(words)], tree


class _Sentences:
    def __init__(self, file: IO[str], advance: Callable[[int], None]) -> None:
        self.file, self.advance = file, advance

    def __iter__(self) -> Iterator[list[str]]:
        self.file.seek(0)
        while lines := self.file.readlines(2**16):
            sentences = [line[:-1].split(" ") for line in lines]
            yield from sentences
            self.advance(sum(map(len, sentences)))


def _lines(texts: Iterable[str] | str | os.PathLike[str], encoding: str) -> Iterator[str]:
    if not isinstance(texts, str | os.PathLike):
        yield from (text_of(text, None) for text in texts)
        return
    if not os.path.exists(texts):  # noqa: PTH110, as Path.exists fails on very long names
        raise FileNotFoundError(
            f"{str(texts)[:200]!r} is not a file; give a path or a list of texts"
        )
    with io.TextIOWrapper(open_bytes(texts), encoding) as file:
        try:
            yield from file
        except UnicodeError as error:
            raise ValueError(f"{texts} is not {encoding} text; pass its `encoding`") from error


def _write_words(texts: Iterator[str], file: IO[str]) -> int:
    """Write each text as a line of words, and return how many words there were."""
    cutter, total = cutting.Words([]), 0
    while block := list(itertools.islice(texts, 1000)):
        cut = cutter.cut(block)
        words = list(map(cut.spell, range(len(cut.texts.units))))
        for start, end in itertools.pairwise(cut.texts.offsets.tolist()):
            for first in range(start, end, _MAX_SENTENCE):
                file.write(" ".join(words[first : min(first + _MAX_SENTENCE, end)]) + "\n")
        total += len(words)
    return total


def _gensim() -> Any:
    try:
        import gensim.models
    except ImportError as error:
        raise ImportError(
            "training word vectors needs gensim, which supports Python 3.13 and older; use such a "
            "Python, or load vectors with WordVectors.from_file or from_pretrained"
        ) from error
    return gensim.models
