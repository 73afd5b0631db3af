"""Word vectors, and their extension with the words of a stream."""

from river_shorttext.embedding.extender import Word2vecExtender
from river_shorttext.embedding.vectors import WordVectors

__all__ = ["Word2vecExtender", "WordVectors"]
