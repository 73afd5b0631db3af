"""The README's chart: mean accuracy on the suite against the speed of test-then-train."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import river_shorttext as rst
from benchmarks import peers
from benchmarks.accuracy import VW_SETTINGS
from benchmarks.measuring import geometric_mean, race
from benchmarks.models import MODELS, one_by_one
from benchmarks.streams import SUITE, load
from river_shorttext import evaluate

STREAMS = [load(name) for name in SUITE]


def accuracy(make):
    return np.mean(
        [evaluate.prequential(zip(*s, strict=True), make(s[1])).accuracy for s in STREAMS]
    )


def speed(prepare, rows=None):
    """`prepare(texts, labels)` returns what to time."""
    parts = [(texts[:rows], labels[:rows]) for texts, labels in STREAMS]
    return geometric_mean(len(part[0]) / race({0: prepare(*part)}, 2)[0] for part in parts)


def single(make, rows):
    return speed(lambda texts, labels: lambda: one_by_one(make(labels), texts, labels), rows)


def ours(make):
    def batched(texts, labels):
        rows = list(zip(texts, labels, strict=True))
        return lambda: evaluate.prequential(rows, make())

    return accuracy(lambda _: make()), single(lambda _: make(), 5000), speed(batched)


def vowpal_wabbit():
    """At its most accurate single setting, and timed with its faster, default table size."""
    scores = {
        s: accuracy(lambda labels, s=s: peers.VowpalWabbit(labels, s)) for s in VW_SETTINGS[3:]
    }
    options = max(scores, key=scores.get).removeprefix("-b 24")
    from_python = single(lambda labels: peers.VowpalWabbit(labels, options), 5000)
    return max(scores.values()), from_python, speed(lambda *s: peers.vw_native(*s, options))


def river(_):
    return peers.river_bayes()


if __name__ == "__main__":
    points = {
        "ShortTextClassifier": ("#0072b2", *ours(rst.ShortTextClassifier)),
        "Ngrams | FTRLOneVsRest": ("#0072b2", *ours(MODELS["FTRL"])),
        "Vowpal Wabbit, tuned": ("#666666", *vowpal_wabbit()),
        "River's BagOfWords | MultinomialNB": (
            "#666666",
            accuracy(river),
            single(river, 3000),
            None,
        ),
    }
    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, (colour, score, one, many) in points.items():
        axes.plot([one, many or one], [100 * score] * 2, color=colour, linewidth=1)
        axes.plot(one, 100 * score, "o", color=colour, markerfacecolor="white")
        axes.plot(many or np.nan, 100 * score, "o", color=colour)
        axes.annotate(name, (one, 100 * score), (6, 4), textcoords="offset points", color=colour)
        print(name, f"{score:.2%}", round(one), many and round(many))
    axes.set(xscale="log", ylim=(66, 82.5), ylabel="Mean accuracy on ten streams, %")
    axes.set_xlabel("Texts predicted and learnt a second: ○ one at a time, ● in batches")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parents[1] / "docs/images/accuracy-and-speed.png", dpi=110)
