"""Hundreds and thousands of classes: accuracy and memory. Their speed is among the paths."""

from pathlib import Path

import numpy as np

import river_shorttext as rst
from benchmarks import peers
from benchmarks.measuring import percent, table
from benchmarks.models import MODELS, trained
from benchmarks.streams import job_titles, named, subreddits

N_GRAM_MODELS = "ShortText", "FTRL", "Bayes"


def many_classes():
    def sizes(title, train, test):
        texts, labels = zip(*test, strict=True)
        for name in N_GRAM_MODELS:
            model = trained(MODELS[name](), *zip(*train, strict=True))
            rst.save(model, path := peers.scratch_file("model", []))
            accuracy = np.mean(np.equal(model.predict_many(texts), labels))
            megabytes = model._raw_memory_usage / 2**20, Path(path).stat().st_size / 2**20
            yield [f"{title}: {name}", percent(accuracy), *(f"{size:.0f}" for size in megabytes)]

    real = {"251 subreddits": subreddits(), "job_titles": job_titles()}
    every = real | {"2,000 names": named(2000), "20,000 names": named(20_000)}
    header = ["Data", "Accuracy", "Memory, MB", "File, MB"]
    table("Many classes: size", header, (r for t, d in every.items() for r in sizes(t, *d)))
