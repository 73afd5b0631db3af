"""Every public path, timed beside the peers. Compilation is left out, except under `start_up`."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import river_shorttext as rst
from benchmarks import commands, peers
from benchmarks.classes import N_GRAM_MODELS, many_classes
from benchmarks.measuring import laps, main, one_core, race, spread, table
from benchmarks.models import MODELS, one_by_one, trained
from benchmarks.other_paths import other_paths
from benchmarks.paths import paths
from benchmarks.streams import SUITE, load


def ratio_table(title, header, ratios):
    """`ratios(stream)` gives those of each run for each column. So does their geometric mean."""
    rows = {name: ratios(*load(name)) for name in SUITE}
    suite = np.exp(np.log(list(rows.values())).mean(axis=0))
    medians = ([name, *(f"{np.median(runs):.1f}×" for runs in row)] for name, row in rows.items())
    table(title, ["Stream", *header], [*medians, ["**Suite**", *map(spread, suite)]])


def batches():
    """VW's driver parses in a second thread, and ours featurises in one. fastText has only one."""

    def ratios(texts, labels):
        blend = trained(rst.ShortTextClassifier(), texts, labels)
        fasttext = peers.fasttext_trainer(texts, labels, wordNgrams=2)()
        lines = list(map(peers.spaced, texts))
        times = laps(
            {
                "vw": peers.vw_native(texts, labels, peers.BIGRAMS),
                "ftrl": lambda: MODELS["FTRL"]().learn_many(texts, labels),
                "affixes": peers.vw_native(texts, labels, peers.AFFIXES),
                "blend": lambda: rst.ShortTextClassifier().learn_many(texts, labels),
                "fasttext": lambda: fasttext.predict(lines),
                "predict": lambda: blend.predict_many(texts),
                "one core": one_core()(lambda: blend.predict_many(texts)),
            },
            repeats=9,
        )
        pairs = (
            ("vw", "ftrl"),
            ("affixes", "blend"),
            ("fasttext", "predict"),
            ("fasttext", "one core"),
        )
        return [times[peer] / times[ours] for peer, ours in pairs]

    header = ["FTRL learns, to VW", "ShortText learns, to VW", "ShortText predicts, to fastText"]
    ratio_table("Batches", [*header, "The same on one core"], ratios)


def single_texts():
    def ratios(texts, labels):
        rows, few = (texts[:10_000], labels[:10_000]), (texts[:1000], labels[:1000])
        times = laps(
            {
                "river": lambda: one_by_one(peers.river_ftrl(), *few),
                "vw": lambda: one_by_one(peers.VowpalWabbit(labels), *rows),
                "ftrl": lambda: one_by_one(MODELS["FTRL"](), *rows),
                "blend": lambda: one_by_one(rst.ShortTextClassifier(), *rows),
            }
        )
        return [
            10 * times["river"] / times["ftrl"],
            *(times["vw"] / times[n] for n in ("ftrl", "blend")),
        ]

    header = ["FTRL, to River's", "FTRL, to VW", "ShortText, to VW"]
    ratio_table("Predict, then learn, one text at a time", header, ratios)


def scaling():
    texts, labels = load("nsmc_ko")

    def row(name):
        make, parts = MODELS[name], {n: (texts[::n], labels[::n]) for n in (10, 1)}
        times = laps({n: lambda n=n: make().learn_many(*parts[n]) for n in parts})
        model, path = trained(make(), texts, labels), peers.scratch_file("model", [])
        saving = race({"save": lambda: rst.save(model, path), "load": lambda: rst.load(path)}, 3)
        megabytes = Path(path).stat().st_size / 1e6
        return [
            name,
            spread(times[1] / times[10]),
            f"{megabytes:.0f}",
            *(f"{t:.2f}" for t in saving.values()),
        ]

    header = ["Model", "Time for 10× the rows", "File, MB", "save, s", "load, s"]
    table("All of nsmc_ko", header, map(row, MODELS))


def waits():
    texts, labels = (4 * column for column in load("nsmc_ko"))

    def longest_wait(model, job):
        with ThreadPoolExecutor(1) as thread:
            times, running = [time.perf_counter()], thread.submit(job)
            while not running.done():
                time.sleep(0.001)  # counted too, as waking up needs the GIL
                model.predict_one(texts[0])
                times.append(time.perf_counter())
        running.result()
        return f"{1000 * np.diff(times).max():.0f} of {1000 * (times[-1] - times[0]):,.0f}"

    def row(name):
        model, path = (
            trained(MODELS[name](), texts[:300], labels[:300]),
            peers.scratch_file("model", []),
        )
        model.predict_one(texts[0])
        jobs = lambda: model.learn_many(texts, labels), lambda: rst.save(model, path)
        return [name, *(longest_wait(model, job) for job in jobs)]

    header = ["Model", "learn_many, ms", "save, ms"]
    table("The longest predict_one beside another thread", header, map(row, N_GRAM_MODELS))


if __name__ == "__main__":
    for make in MODELS.values():
        one_by_one(trained(make(), *(column[:300] for column in load("tagmynews"))), ["a"], ["b"])
    parts = batches, single_texts, paths, other_paths, many_classes, scaling, waits
    main(*parts, commands.files, commands.start_up)
