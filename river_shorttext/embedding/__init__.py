"""Vectors for texts: from words, which a stream can extend, or from a sentence encoder."""

from river_shorttext.embedding.extender import Word2vecExtender
from river_shorttext.embedding.sentence_encoder import SentenceEncoder
from river_shorttext.embedding.vectors import WordVectors

__all__ = ["SentenceEncoder", "Word2vecExtender", "WordVectors"]
