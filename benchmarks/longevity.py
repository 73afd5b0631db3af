"""Memory and speed on an endless vocabulary, and what a budget costs in accuracy. Linux only."""

import multiprocessing
import re
from pathlib import Path

import numpy as np

import river_shorttext as rst
from benchmarks import scenarios
from benchmarks.measuring import main, percent, seconds, table
from benchmarks.streams import load

MODELS = {
    "ShortTextClassifier": lambda budget: rst.ShortTextClassifier(max_memory_mb=budget),
    "FTRL": lambda budget: rst.Ngrams() | rst.FTRLOneVsRest(max_memory_mb=budget),
    "Bayes": lambda budget: rst.Ngrams() | rst.WeightedNB(max_memory_mb=budget),
}
BUDGET, BATCH, MILLIONS = 64, 10_000, 5


def resident(field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def endless(name):
    """Real headlines, each with two words that never come back. Run in a process of its own."""
    texts, labels = (column[:BATCH] for column in load("tagmynews"))
    rng = np.random.default_rng(0)

    def batch():
        ids = rng.integers(2**40, size=BATCH).tolist()
        return [f"{text} t.co/{n:x} #{n}" for text, n in zip(texts, ids, strict=True)], labels

    MODELS[name](1).learn_many(*batch())  # so that the baseline has the kernels and a batch
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    baseline, model, memory, speed = resident(), MODELS[name](BUDGET), [], []
    for _ in range(MILLIONS):
        batches = (batch() for _ in range(1_000_000 // BATCH))
        speed.append(
            1 / sum(seconds(lambda rows=rows: model.learn_many(*rows)) for rows in batches)
        )
        memory.append(resident() - baseline)
    sizes = (f"{size:.0f}" for size in (memory[0], memory[-1], resident("VmHWM") - baseline))
    return [name, *sizes, f"{speed[-1] / speed[1]:.2f}"]


def memory():
    header = ["Model", "MB after 1M", "MB after 5M", "Peak MB", "Speed, 5th million over 2nd"]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        table(f"Endless new words under {BUDGET} MB", header, fresh.imap(endless, MODELS))


def cost():
    stream = load("reddit_titles")
    rows = (
        [name, *(percent(scenarios.accuracy(make(mb), *stream), 2) for mb in (np.inf, 64, 16))]
        for name, make in MODELS.items()
    )
    table("Accuracy on reddit_titles", ["Model", "No limit", "64 MB", "16 MB"], rows)


if __name__ == "__main__":
    main(memory, cost)
