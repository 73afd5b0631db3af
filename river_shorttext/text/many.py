"""The n-grams of many texts, as rows for kernels."""

from river_shorttext.features import rows
from river_shorttext.features.batch import Batch, pick
from river_shorttext.features.rows import Chosen, Rows
from river_shorttext.text import _ngrams, single
from river_shorttext.text._ngrams import Recipe
from river_shorttext.text._scan import Tokens
from river_shorttext.text.texts import Texts, codes_of
from river_shorttext.text.tokenizer import scan_codes


def batch_of(texts: Texts, recipe: Recipe) -> Batch:
    def block(chosen: Chosen) -> Rows:
        if len(texts) <= single.FEW and (few := single.rows_of(pick(texts.texts, chosen), recipe)):
            return few
        return rows_of(scan_codes(*codes_of([texts], chosen)), recipe)

    return Batch(texts.lengths, block, texts.origin, texts=texts)


def rows_of(texts: Tokens, recipe: Recipe) -> Rows:
    count, tokens = len(texts.offsets) - 1, texts.offsets.item(-1)
    most = recipe.most_ngrams(count, tokens, texts.tokens.item(tokens - 1)[1] if tokens else 0)
    out = rows.room_for(count, most)
    _ngrams.count(texts, recipe, out, _ngrams.buffers_for(most))
    size = out.offsets.item(-1)
    return Rows(out.ids[:size], out.values[:size], out.offsets)
