"""What Ray costs and gains. Two workers run against one process that is held to one core."""

import contextlib
import dataclasses
import os
import time

import numpy as np

import river_shorttext as rst
from benchmarks import peers
from benchmarks.measuring import main, one_core, percent, seconds, table
from benchmarks.streams import SUITE, load
from benchmarks.tuning import REGULARISATION, ftrl, held_out, rows_of, split, trained
from river_shorttext import distributed, evaluate, tuning
from river_shorttext.distributed.pool import Job, Pool

MODELS = {"ShortTextClassifier": rst.ShortTextClassifier, "FTRL": ftrl}


def accuracy():
    def row(name, title, size):
        stream = rows_of(name)
        scores = [evaluate.prequential(stream, MODELS[title](), size).accuracy]
        for workers in (2, 4):
            with distributed.Sharded(MODELS[title](), workers) as sharded:
                scores.append(evaluate.prequential(stream, sharded, size).accuracy)
        return [name, title, f"{size:,}", *(percent(score, 2) for score in scores)]

    names, sizes = ("reddit_titles", "nsmc_ko"), (1000, 20_000)
    rows = (row(name, title, size) for name in names for title in MODELS for size in sizes)
    table("The fast mode", ["Stream", "Model", "Chunk", "Local", "2 workers", "4 workers"], rows)


def ceiling():
    """What two cores give at best: two separate processes learning at once, with nothing shared."""

    def learn(stream, core):
        os.sched_setaffinity(0, {core})
        return seconds(lambda: rst.ShortTextClassifier().learn_many(*stream))

    with Pool(2, lambda _: Job(load, ("nsmc_ko",))) as pool:
        jobs = [Job(learn, (core,)) for core in sorted(os.sched_getaffinity(0))[:2]]
        laps = [(pool.each(jobs[:1])[0], max(pool.each(jobs))) for _ in range(6)]
    alone, together = np.median(laps[1:], axis=0)
    table("This machine", ["Cores", "Speed-up at best"], [["2", f"{2 * alone / together:.2f}×"]])


def start_up():
    """How long two workers take to come up and load the kernels."""

    def run():
        with Pool(2, lambda _: Job(ftrl)) as pool:
            pool.each([Job(lambda model: model.learn_one("a", "b"))] * 2)

    return seconds(run)


def sharding():
    texts, labels = (column * 6 for column in load("nsmc_ko"))
    costs = {}

    def feed(model, size, stop):
        for start in range(0, stop, size):
            model.learn_many(texts[start : start + size], labels[start : start + size])

    def race(size, stop):
        with one_core():
            local = seconds(lambda: feed(rst.ShortTextClassifier(), size, stop))
        with distributed.Sharded(rst.ShortTextClassifier()) as sharded:
            feed(sharded, 500, 1000)  # loads the kernels
            before, began = dataclasses.astuple(sharded.traffic), time.process_time()
            spread = seconds(lambda: feed(sharded, size, stop))
            traffic = np.subtract(dataclasses.astuple(sharded.traffic), before)
            costs[size] = local, time.process_time() - began, *traffic
        return local, spread

    def row(size):
        stop = len(texts) if size > 10_000 else len(texts) // 6
        local, spread = np.min([race(size, stop) for _ in range(3)], axis=0)
        _, driver, jobs, sent, received, working = costs[size]
        each = (
            f"{value / (jobs / 2):.1f}"
            for value in (1e3 * driver, 500 * working, sent / 1e6, received / 1e6)
        )
        return [f"{size:,}", f"{stop:,}", f"{local / spread:.2f}×", *each]

    header = ["Rows a call", "Rows", "Speed-up", "Driver ms", "Actor ms", "MB sent", "MB returned"]
    table(
        "Sharded learning, with costs per round",
        header,
        map(row, (1000, 10_000, 100_000, len(texts))),
    )
    # With rounds that grow with the workers, the driver's work per row stays about the same.
    local, driver, *_, working = costs[len(texts)]
    projected = [f"{local / (driver + working / workers):.1f}×" for workers in (4, 16, 64)]
    table(
        "A projection, not a measurement", ["Workers", "4", "16", "64"], [["Speed-up", *projected]]
    )


def parallel():
    streams = {name: rows_of(name)[:10_000] for name in SUITE if name != "banking77"}
    models = {
        "River's Bayes": peers.river_bayes(),
        "River's FTRL": peers.river_ftrl(),
        "ours": rst.ShortTextClassifier(),
    }
    rows = rows_of("nsmc_ko")
    jobs = {
        "compare": lambda n: distributed.compare(models, streams, n),
        "tune": lambda n: tuning.tune(ftrl(), REGULARISATION, rows, workers=n, budget=120),
    }

    def row(name):
        with one_core():
            local = seconds(lambda: jobs[name](1))
        spread, starting = seconds(lambda: jobs[name](2)), start_up()
        return [
            name,
            f"{local:.1f}",
            f"{spread:.1f}",
            f"{starting:.1f}",
            f"{local / (spread - starting):.2f}×",
        ]

    table(
        "Parallel jobs",
        ["Job", "One core, s", "Two workers, s", "Of which start-up", "Speed-up"],
        map(row, jobs),
    )


def data_shards():
    """DIBSO-LR. Start-up is left out of the speed-up."""

    def row(name, size):
        train, test = split(rows_of(name)[:size])
        scores, times = [], []
        for shards in (1, 2, 4):
            with one_core() if shards == 1 else contextlib.nullcontext():
                began = time.perf_counter()
                result = tuning.tune(
                    ftrl(), REGULARISATION, train, "bso", 100, shards, shard="data"
                )
                times.append(time.perf_counter() - began)
            scores.append(percent(held_out(trained(result.best_model, train), test), 2))
        return [name, f"{len(train):,}", *scores, f"{times[0] / (times[1] - start_up()):.2f}×"]

    cases = [("sentiment140_100k", None), ("nsmc_ko", 125_000), ("nsmc_ko", None)]
    header = ["Stream", "Rows", "1 shard", "2 shards", "4 shards", "Speed-up of 2"]
    table("Held-out accuracy of the model chosen by BSO", header, (row(*case) for case in cases))


if __name__ == "__main__":
    began = time.perf_counter()
    with distributed.cluster():
        print(f"Starting Ray took {time.perf_counter() - began:.1f} s.")
        main(accuracy, ceiling, sharding, parallel, data_shards)
