"""The n-grams of many texts, as rows for kernels."""

from river_shorttext.features import rows
from river_shorttext.features.batch import Batch, pick
from river_shorttext.features.rows import Chosen, Rows
from river_shorttext.text import _ngrams
from river_shorttext.text._ngrams import Recipe
from river_shorttext.text._scan import Tokens
from river_shorttext.text.inputs import Texts
from river_shorttext.text.tokenizer import scan


def batch_of(texts: Texts, recipe: Recipe) -> Batch:
    def block(chosen: Chosen) -> Rows:
        return rows_of(scan(pick(texts.texts, chosen), texts.lengths[chosen]), recipe)

    return Batch(texts.lengths, block, texts.origin, texts=texts.texts)


def rows_of(texts: Tokens, recipe: Recipe) -> Rows:
    tokens = int(texts.offsets[-1])
    characters = int(texts.tokens[tokens - 1]["stop"]) if tokens else 0
    most = recipe.most_ngrams(len(texts.offsets) - 1, tokens, characters)
    out = rows.room_for(len(texts.offsets) - 1, most)
    _ngrams.count(texts, recipe, out, _ngrams.buffers_for(most))
    return out.between(0, out.size)
