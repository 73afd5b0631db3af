"""The real streams that benchmarks run on, from the folder named by RIVER_SHORTTEXT_DATA."""

import gzip
import json
import os
import random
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
MULTILINGUAL = "thucnews_zh", "reviews_mix5"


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


def task(name):
    """The training rows and the test rows."""
    with gzip.open(find(f"*/{name}.jsonl.gz")) as file:
        rows = [json.loads(line) for line in file]
    return [
        [(row["text"], row["label"]) for row in rows if row["split"] == split]
        for split in ("train", "test")
    ]


def job_titles():
    train, test = task("job_titles")
    return train, test[:3000]


def subreddits():
    rows = list(zip(*load("reddit_titles", "subreddit"), strict=True))
    return rows[::5], rows[1::80]


def named(classes):
    """Each row holds its class's name and five filler words."""
    rng = random.Random(0)

    def row(label):
        fillers = " ".join(f"filler{rng.randrange(5000)}" for _ in range(5))
        return f"name{label} {fillers}", label

    train = rng.sample([*range(classes)] * 10, 10 * classes)
    return list(map(row, train)), [row(rng.randrange(classes)) for _ in range(2000)]
