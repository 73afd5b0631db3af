from . import datasets, distributed, evaluate, persistence, serve, tuning
from .embedding import SentenceEncoder, Word2vecExtender, WordVectors
from .models import (
    FTRLOneVsRest,
    ShortTextClassifier,
    ShortTextTagger,
    TimeFactor,
    WeightedNB,
    icm_word2vec,
)
from .persistence import ModelFileError, load, save
from .text import Ngrams, tokenize

__all__ = [
    "FTRLOneVsRest",
    "ModelFileError",
    "Ngrams",
    "SentenceEncoder",
    "ShortTextClassifier",
    "ShortTextTagger",
    "TimeFactor",
    "WeightedNB",
    "Word2vecExtender",
    "WordVectors",
    "datasets",
    "distributed",
    "evaluate",
    "icm_word2vec",
    "load",
    "persistence",
    "save",
    "serve",
    "tokenize",
    "tuning",
]
