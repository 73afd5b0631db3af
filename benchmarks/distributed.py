"""What Ray costs and gains. Two workers run against one process that is held to one core."""

import contextlib
import dataclasses
import gc
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import river_shorttext as rst
from benchmarks import peers
from benchmarks.measuring import main, one_core, percent, seconds, table
from benchmarks.streams import SUITE, load
from benchmarks.tuning import REGULARISATION, ftrl, held_out, rows_of, split, trained
from river_shorttext import distributed, evaluate, tuning
from river_shorttext.distributed import clusters
from river_shorttext.distributed.pool import Job, Pool

MODELS = {"ShortTextClassifier": rst.ShortTextClassifier, "FTRL": ftrl}
FILE_ROWS = 125_000


def ceiling(work, *arguments):
    """One core's seconds for some work, and how much more two separate processes get done."""

    def timed(_, core):
        os.sched_setaffinity(0, {core})
        return seconds(lambda: work(*arguments))

    with Pool(2, lambda _: Job(int)) as pool:
        jobs = [Job(timed, (core,)) for core in sorted(os.sched_getaffinity(0))[:2]]
        pool.each([Job(lambda _: warm_up())] * 2)
        [alone], together = pool.each(jobs[:1]), max(pool.each(jobs))
    return alone, 2 * alone / together


def warm_up():
    for make in MODELS.values():
        evaluate.prequential(rst.datasets.SupportMessages(3000), make())


@contextlib.contextmanager
def reviews(rows):
    """A folder of Parquet files, and rows to test on. Each text joins halves of two reviews with
    one label, so that there are millions of different ones."""
    texts, labels = (np.array(column, object) for column in load("nsmc_ko"))
    heads = np.array([text[: len(text) // 2] for text in texts], object)
    tails, rng = (
        np.array([text[len(text) // 2 :] for text in texts], object),
        np.random.default_rng(0),
    )
    test, train = np.split(rng.permutation(len(texts)), [20_000])
    by_label = [train[labels[train] == label] for label in set(labels)]
    with tempfile.TemporaryDirectory() as folder:
        for part in range(-(-rows // FILE_ROWS)):
            pairs = [rng.choice(own, (FILE_ROWS // 2, 2)) for own in by_label]
            first, second = rng.permutation(np.concatenate(pairs)).T
            columns = {"text": heads[first] + tails[second], "label": labels[first]}
            pq.write_table(pa.table(columns), Path(folder, f"{part:03}.parquet"))
        yield folder, (list(texts[test]), list(labels[test]))


def learn_files(make, folder):
    model = make()
    for path in sorted(Path(folder).iterdir()):
        rows = pq.read_table(path)
        model.learn_many(rows["text"], rows["label"])
    return model


def score(model, test):
    return percent(np.mean(np.equal(model.predict_many(test[0]), test[1])), 2)


@dataclasses.dataclass
class Run:
    """`sharded.learn_many` on a folder, after a small call has loaded the kernels."""

    model: object
    seconds: float
    reading: float  # the part of those in which Ray Data reads the files
    driver: float  # processor time, like the next
    working: float
    relayed: int

    @classmethod
    def of(cls, make, folder, workers=2, address=None, warm=None):
        with distributed.Sharded(make(), workers, address=address) as sharded:
            import ray

            blank, classifier = make(), sharded._parts.classifier
            sharded.learn_many(
                ray.data.read_parquet(str(min(Path(warm or folder).iterdir()))).limit(20_000),
                "label",
            )
            blank.learn_many(["An encoder's first vectors tell their size"], ["none"], w=0)
            classifier.restore_state(type(sharded._parts)(blank).classifier.learnt_state())
            sharded._driver.rows_learnt = 0
            gc.collect()
            before, used = dataclasses.replace(sharded.traffic), time.process_time()
            began, rows = time.perf_counter(), ray.data.read_parquet(folder)
            rows.context.execution_options.preserve_order = True
            rows, reading = rows.materialize(), time.perf_counter() - began
            sharded.learn_many(rows, "label")
            times = time.perf_counter() - began, reading, time.process_time() - used
            working = sharded.traffic.worker_seconds - before.worker_seconds
            relayed = sharded.traffic.bytes_relayed - before.bytes_relayed
            return cls(sharded.model, *times, working, relayed)

    def against(self, alone, best):
        gain = alone / self.seconds
        shares = (percent(share, 0) + "%" for share in (gain / best, self.driver / self.working))
        return [
            f"{alone:.1f}",
            f"{gain:.2f}×",
            f"{best:.2f}×",
            *shares,
            f"{self.reading / self.seconds:.0%}",
        ]


_AGAINST = ["One core, s", "Speed-up", "Ceiling", "Of the ceiling", "Driver / workers", "Reading"]


def parquet():
    def row(title, make):
        run = Run.of(make, folder)
        scores = score(learn_files(make, folder), test), score(run.model, test)
        return [title, *run.against(*ceiling(learn_files, make, folder)), *scores]

    with distributed.cluster(), reviews(3_000_000) as (folder, test):
        rows = (row(*each) for each in MODELS.items())
        table("3,000,000 rows", ["Model", *_AGAINST, "Local", "Sharded"], rows)


def memory():
    """The driver's, with a model that stays within 32 MB."""

    def row(size):
        with reviews(size) as (folder, _):
            Path("/proc/self/clear_refs").write_text("5")  # the peak starts again
            before = _kilobytes("VmRSS")
            Run.of(lambda: rst.ShortTextClassifier(max_memory_mb=32), folder)
            return [f"{size:,}", f"{(_kilobytes('VmHWM') - before) / 1024:.0f}"]

    with distributed.cluster():
        row(FILE_ROWS)
        table(
            "The driver's memory",
            ["Rows", "Peak above the start, MB"],
            map(row, (500_000, 3_000_000)),
        )


def _kilobytes(name):
    return int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0])


def encoder():
    shared = rst.SentenceEncoder.from_pretrained("Xenova/all-MiniLM-L6-v2")
    texts, labels = load("tagmynews")

    def make():
        return rst.ShortTextClassifier(vectors=shared)

    with distributed.cluster(), tempfile.TemporaryDirectory() as folder:
        # Warming up takes other texts, as the workers would remember their vectors.
        for name, rows in ("warm/0", slice(-2000, None)), ("timed/0", slice(12_000)):
            Path(folder, name).parent.mkdir()
            pq.write_table(
                pa.table({"text": texts[rows], "label": labels[rows]}), f"{folder}/{name}.parquet"
            )
        run = Run.of(make, f"{folder}/timed", warm=f"{folder}/warm")
        figures = run.against(*ceiling(learn_files, make, f"{folder}/timed"))
        test, local = texts[12_000:13_000], learn_files(make, f"{folder}/timed")
    is_equal = run.model.predict_proba_many(test) == local.predict_proba_many(test)
    table("With an encoder", ["", *_AGAINST, "Equal"], [["12,000 rows", *figures, is_equal]])


def nodes():
    """A node for each worker, on this one machine. Run it alone: it starts its own cluster."""
    with clusters.loopback_settings() as settings, clusters._environment(settings):
        from ray.cluster_utils import Cluster

        cluster, small = Cluster(), {"object_store_memory": 2**29}
        cluster.add_node(num_cpus=0, include_dashboard=False, **small)
        try:
            with reviews(3_000_000) as (folder, test):
                _nodes(cluster, small, folder, test)
        finally:
            cluster.shutdown()


def _nodes(cluster, small, folder, test):
    with one_core():
        warm_up()
        began, local = time.process_time(), learn_files(rst.ShortTextClassifier, folder)
        alone, runs = time.process_time() - began, {}

    def row(workers):
        while len(cluster.worker_nodes) < workers:
            cluster.add_node(num_cpus=1, **small)
        run = runs[workers] = Run.of(rst.ShortTextClassifier, folder, workers, cluster.address)
        figures = f"{run.driver:.1f}", f"{run.working:.1f}", f"{run.relayed / 3e6:.0f}"
        return [workers, *figures, score(run.model, test)]

    header = ["Workers", "Driver, s", "Workers' sum, s", "Bytes a row", "Accuracy"]
    table(
        "Nodes",
        header,
        [["Local", "", f"{alone:.1f}", "", score(local, test)], *map(row, (2, 4, 8))],
    )
    # What each worker adds to the sum is work that all repeat, and so does not divide.
    repeated, divided = np.polyfit(list(runs), [run.working for run in runs.values()], 1)
    per_worker, driver = np.polyfit(list(runs), [run.driver for run in runs.values()], 1)
    print(
        f"\nSerial share: {(repeated + driver) / alone:.1%}, and {per_worker / alone:.2%} a worker."
    )
    gains = [alone / (divided / n + repeated + driver + per_worker * n) for n in (4, 16, 64)]
    table(
        "A projection", ["Workers", "4", "16", "64"], [["Speed-up", *(f"{g:.1f}×" for g in gains)]]
    )


def chunks():
    """Calls that the driver merges, as `prequential` makes them."""

    def row(name, title, size):
        stream = rows_of(name)
        scores = [evaluate.prequential(stream, MODELS[title](), size).accuracy]
        for workers in (2, 4):
            with distributed.Sharded(MODELS[title](), workers) as sharded:
                scores.append(evaluate.prequential(stream, sharded, size).accuracy)
        return [name, title, *(percent(score, 2) for score in scores)]

    with distributed.cluster():
        rows = (
            row(name, title, 20_000) for name in ("reddit_titles", "nsmc_ko") for title in MODELS
        )
        table("In chunks", ["Stream", "Model", "Local", "2 workers", "4 workers"], rows)


def start_up():
    """How long two workers take to come up and load the kernels."""

    def run():
        with Pool(2, lambda _: Job(ftrl)) as pool:
            pool.each([Job(lambda model: model.learn_one("a", "b"))] * 2)

    return seconds(run)


def parallel():
    streams = {name: rows_of(name)[:10_000] for name in SUITE if name != "banking77"}
    models = {
        "River's Bayes": peers.river_bayes(),
        "River's FTRL": peers.river_ftrl(),
        "ours": rst.ShortTextClassifier(),
    }
    rows = rows_of("nsmc_ko")[:250_000]
    jobs = {
        "compare": lambda n: distributed.compare(models, streams, n),
        "tune": lambda n: tuning.tune(ftrl(), REGULARISATION, rows, "qga", 120, workers=n),
    }

    def row(name):
        alone, best = ceiling(jobs[name], 1)
        gain = alone / (seconds(lambda: jobs[name](2)) - start_up())
        return [name, f"{alone:.1f}", f"{gain:.2f}×", f"{best:.2f}×", f"{gain / best:.0%}"]

    with distributed.cluster():
        table("Parallel jobs", ["Job", *_AGAINST[:4]], map(row, jobs))


def data_shards():
    """DIBSO-LR. Start-up is left out of the speed-up."""

    def row(name, size):
        train, test = split(rows_of(name)[:size])
        scores, times = [], []
        for shards in (1, 2, 4):
            with one_core() if shards == 1 else contextlib.nullcontext():
                began = time.perf_counter()
                result = tuning.tune(
                    ftrl(), REGULARISATION, train, "im-bso", 100, shards, shard="data"
                )
                times.append(time.perf_counter() - began)
            scores.append(percent(held_out(trained(result.best_model, train), test), 2))
        return [name, f"{len(train):,}", *scores, f"{times[0] / (times[1] - start_up()):.2f}×"]

    cases = [("sentiment140_100k", None), ("nsmc_ko", 125_000), ("nsmc_ko", None)]
    header = ["Stream", "Rows", "1 shard", "2 shards", "4 shards", "Speed-up of 2"]
    with distributed.cluster():
        table("The model that BSO chooses", header, (row(*case) for case in cases))


if __name__ == "__main__":
    main(parquet, memory, encoder, chunks, parallel, data_shards, nodes)
