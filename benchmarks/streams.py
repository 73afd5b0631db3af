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


def find(pattern):
    folder = os.environ.get("RIVER_SHORTTEXT_DATA") or sys.exit("set RIVER_SHORTTEXT_DATA")
    return next(Path(folder).glob(pattern))


def path_of(name):
    return find(f"*/{name}.tsv.gz")


def banking77_split(name):
    """The rows of the publisher's file, which is grouped by label."""
    return list(datasets.TextFile(find(f"raw/PolyAI-LDN/**/{name}.csv"), label="category"))


def load(name, label="label"):
    """A stream's texts and labels."""
    texts, labels = [], []
    for batch in datasets.TextFile(path_of(name), label=label, format="plain-tsv").batches():
        texts += batch[0]
        labels += batch[1]
    return texts, labels
