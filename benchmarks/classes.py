"""Hundreds and thousands of classes: accuracy, memory, and speed beside the peers."""

from pathlib import Path

import numpy as np

import river_shorttext as rst
from benchmarks import peers
from benchmarks.measuring import laps, percent, spread, table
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

    def leads(title, train):
        texts, labels = map(list, zip(*train, strict=True))
        epoch = peers.fasttext_trainer(texts, labels, epoch=1, wordNgrams=2, bucket=200_000)
        fasttext, lines = epoch(), list(map(peers.spaced, texts))
        learnt = {name: trained(MODELS[name](), texts, labels) for name in N_GRAM_MODELS}
        learning = {n: lambda n=n: MODELS[n]().learn_many(texts, labels) for n in N_GRAM_MODELS}
        predicting = {n: lambda n=n: learnt[n].predict_many(texts) for n in N_GRAM_MODELS}
        learning |= {"VW": peers.vw_native(texts, labels, peers.BIGRAMS), "fastText": epoch}
        predicting["VW"] = peers.vw_predictor(texts, labels, peers.BIGRAMS)
        predicting["fastText"] = lambda: fasttext.predict(lines)
        for job, contenders in ("learn", learning), ("predict", predicting):
            times = laps(contenders)
            time, peer = min((np.median(times[peer]), peer) for peer in ("VW", "fastText"))
            ratios = (spread(times[peer] / times[name]) for name in N_GRAM_MODELS)
            yield [f"{title}, {job}", f"{peer}, {1e6 * time / len(texts):.0f}", *ratios]

    real = {"251 subreddits": subreddits(), "job_titles": job_titles()}
    header = ["Job", "Faster peer, µs a text", *N_GRAM_MODELS]
    table("Many classes: speed", header, (r for t, d in real.items() for r in leads(t, d[0])))
    every = real | {"2,000 names": named(2000), "20,000 names": named(20_000)}
    header = ["Data", "Accuracy", "Memory, MB", "File, MB"]
    table("Many classes: size", header, (r for t, d in every.items() for r in sizes(t, *d)))
