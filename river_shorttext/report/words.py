"""Which words tell later texts from earlier ones."""

import collections
import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from river_shorttext.text import tokenize

_SHOWN = 6
_LEAST_RATIO, _LEAST_Z = 2.5, 3.0


class Words(NamedTuple):
    rose: list[str]
    fell: list[str]
    example: str | None


class Contrast:
    """The `words` that tell two sets of texts apart. It is pickled without those texts."""

    def __init__(self, before: Sequence[str] = (), after: Sequence[str] = ()) -> None:
        self._texts = before, after

    def __getstate__(self) -> dict[str, Words]:
        return {"words": self.words}

    @functools.cached_property
    def words(self) -> Words:
        """A text that is repeated counts once."""
        old, new = ({text: _words_in(text) for text in texts} for texts in self._texts)
        rose = _commoner(list(new.values()), list(old.values()))
        example = max(new, key=lambda text: len(new[text].intersection(rose)), default=None)
        return Words(rose, _commoner(list(old.values()), list(new.values())), example)


def _commoner(here: list[set[str]], there: list[set[str]]) -> list[str]:
    if not here or not there:
        return []
    own, other = (collections.Counter(itertools.chain(*texts)) for texts in (here, there))
    scores = {}
    for word, count in own.items():
        high, low = count / len(here), other[word] / len(there)
        pooled = (count + other[word]) / (len(here) + len(there))
        error = math.sqrt(pooled * (1 - pooled) * (1 / len(here) + 1 / len(there)))
        if count > 2 and high > _LEAST_RATIO * low and high - low > _LEAST_Z * error:
            scores[word] = (high - low) / error
    return sorted(scores, key=lambda word: (-scores[word], word))[:_SHOWN]


def _words_in(text: str) -> set[str]:
    """In scripts that are cut into characters, a pair of them stands for a word."""
    tokens = [token for token in tokenize(text) if token.text[0].isalpha()]
    pairs = (a.text + b.text for a, b in itertools.pairwise(tokens) if a.end == b.start)
    words = {token.text for token in tokens if len(token.text) > 1}
    return words | {pair for pair in pairs if len(pair) == 2}
