from collections.abc import Hashable
from typing import Any

from river_shorttext.core import checks
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.features.batch import Batch
from river_shorttext.features.rows import Rows
from river_shorttext.features.transformer import BatchTransformer, lasting_batch
from river_shorttext.text import many, single
from river_shorttext.text._ngrams import Recipe
from river_shorttext.text.inputs import text_of, texts_of


@guard_parameters("on", "words", "chars", derived=["recipe"])
class Ngrams(BatchTransformer):
    """Counts of words, runs of words and pieces of words, in any script.

    Case, width and invisible characters make no difference. Punctuation marks and emoji count as
    words, and so does each character of Chinese, Japanese, Korean and Thai. A count stops at 10.

    Parameters
    ----------
    on
        The key or column that holds the text. With `None`, the input is the text itself.
    words
        The longest run of words to count, from 1 to 8.
    chars
        The length of the pieces of words to count, from 3 to 8, or 0 for none. The start and the
        end of a word each count as a character. A star in a key stands for the rest of the word.

    Examples
    --------
    >>> import river_shorttext as rst

    >>> rst.Ngrams().transform_one("Card refused!")
    {'card': 1.0, 'card refused': 1.0, 'refused': 1.0, 'refused !': 1.0, '!': 1.0}

    >>> list(rst.Ngrams(on="subject", words=1, chars=4).transform_one({"subject": "Refund"}))
    ['refund', 'ref*', '*refu*', '*efun*', '*fund*', '*und']
    """

    def __init__(self, on: Hashable | None = None, words: int = 2, chars: int = 0) -> None:
        super().__init__()
        self.on = on
        self.words = checks.integer("words", words, 1, 8)
        self.chars = checks.integer("chars, unless 0,", chars, 3, 8) if chars != 0 else 0
        self.recipe = Recipe(self.words, self.chars, stem=self.chars - 1)

    def transform_one(self, x: Any) -> dict[str, float]:
        """The count of each n-gram in one text."""
        return single.read(text_of(x, self.on), self.recipe, traced=True).counts()

    def transform_many(self, X: Any) -> Batch:
        """The n-grams of many texts, in a form that only this package's classifiers read."""
        return lasting_batch(self, X)

    def row_of(self, x: Any) -> Rows:
        return single.read(text_of(x, self.on), self.recipe).row

    def batch_of(self, X: Any) -> Batch:
        return many.batch_of(texts_of(X, self.on), self.recipe)
