"""The real streams that benchmarks run on, from the folder named by RIVER_SHORTTEXT_DATA."""

import os
import sys
from pathlib import Path

from river_shorttext import datasets

SUITE = (
    "tagmynews",
    "searchsnippets",
    "stackoverflow",
    "banking77",
    "thucnews_zh",
    "reviews_mix5",
    "tweeteval_sentiment",
    "airline_tweets",
    "crisislex26",
    "humaid",
)


def path_of(name):
    folder = os.environ.get("RIVER_SHORTTEXT_DATA") or sys.exit("set RIVER_SHORTTEXT_DATA")
    return next(Path(folder).glob(f"*/{name}.tsv.gz"))


def load(name, label="label"):
    """A stream's texts and labels."""
    texts, labels = [], []
    for batch in datasets.TextFile(path_of(name), label=label, format="plain-tsv").batches():
        texts += batch[0]
        labels += batch[1]
    return texts, labels
