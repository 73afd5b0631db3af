"""From raw text to tokens and n-grams."""

from river_shorttext.text._ngrams import Recipe
from river_shorttext.text.ngrams import Ngrams
from river_shorttext.text.tokenizer import Token, tokenize

__all__ = ["Ngrams", "Recipe", "Token", "tokenize"]
