"""The service, as real servers on loopback under the load of `wrk`."""

import contextlib
import itertools
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import river_shorttext as rst
from benchmarks.measuring import main, race, table
from benchmarks.streams import load
from river_shorttext import serve
from tests.serve import crashes
from tests.serve.servers import eventually, serving

TEXTS, LABELS = load("tagmynews")
# The same command, whose handler answers without reading the body or asking the model.
EMPTY = """
import river_shorttext.cli as cli, river_shorttext.serve.routes as routes
async def unread(request): return b""
routes.body_of, routes.parsed = unread, lambda body: None
routes.Predictor.predict = lambda self, records: None
cli.main()
"""
SCRIPT = """
wrk.method, wrk.headers["Content-Type"] = "POST", "application/json"
local requests, at = {}, 0
function init() for body in io.lines("%s") do requests[#requests + 1] = wrk.format(nil, nil, nil, body) end end
function request() at = at %% #requests + 1; return requests[at] end
function done(summary, latency)
  print("figures", summary.requests, summary.duration, latency:percentile(99), summary.errors.status)
end
"""  # noqa: E501


@contextlib.contextmanager
def journal_of(labels):
    """A model's path, with so many labels in its journal. Texts come again with a number."""
    with tempfile.TemporaryDirectory() as folder:
        with serve.Service(path := Path(folder, "news.model")) as service:
            for start in range(0, labels, 10_000):
                service.feedback([_lesson(row) for row in range(start, start + 10_000)])
        yield path


def _lesson(row):
    lap, at = divmod(row, len(TEXTS))
    return {"id": row, "text": f"{TEXTS[at]} {lap or ''}", "label": LABELS[at]}


def hammer(server, bodies, connections, seconds):
    """Requests a second, and the 99th percentile of their times in milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bodies").write_text("\n".join(map(json.dumps, bodies)))
        Path(folder, "script.lua").write_text(SCRIPT % f"{folder}/bodies")
        options = "-t1", f"-c{connections}", f"-d{seconds}s", "-s", f"{folder}/script.lua"
        printed = subprocess.check_output(["wrk", *options, f"{server.url}/predict"], text=True)
    requests, duration, slow, errors = map(float, printed.partition("figures")[2].split())
    assert not errors
    return requests / duration * 1e6, slow / 1000


def _singles():
    return [{"text": text} for text in TEXTS[-10_000:]]


def throughput():
    """The median of three turns each."""
    with (
        journal_of(20_000) as path,
        serving(path) as real,
        serving(path.with_name("empty"), command=[sys.executable, "-c", EMPTY]) as empty,
    ):

        def row(connections):
            turns = [
                [hammer(s, _singles(), connections, 2)[0] for s in (real, empty)] for _ in "abc"
            ]
            ours, bare = map(statistics.median, zip(*turns, strict=True))
            return [connections, f"{ours:,.0f}", f"{bare:,.0f}", f"{ours / bare:.0%}"]

        header = ["Connections", "Requests a second", "With an empty handler", "Share"]
        table("Single records", header, map(row, (1, 16)))
        model, lists = rst.load(path), [TEXTS[-n - 1000 :][:1000] for n in range(0, 10_000, 1000)]

        def listed(title, record):
            bodies = [
                [record(text, n, i) for i, text in enumerate(own)]
                for n, own in enumerate(lists * 30)
            ]
            turns = []
            for _ in "abc":
                taken = race({"": lambda: list(map(model.predict_many, lists * 5))})[""]
                turns.append((1000 * hammer(real, bodies, 2, 2)[0], 50_000 / taken))
            ours, direct = map(statistics.median, zip(*turns, strict=True))
            return [title, f"{ours:,.0f}", f"{direct:,.0f}", f"{ours / direct:.0%}"]

        kinds = {
            "Without ids": lambda text, *_: {"text": text},
            "With ids": lambda text, n, i: {"text": text, "id": f"ticket-{n}-{i}"},
        }
        header = ["Lists of 1,000", "Texts a second", "predict_many", "Share"]
        table("Lists", header, itertools.starmap(listed, kinds.items()))


def latency():
    """With 200,000 labels in the journal. Each rebuild replays nearly all of them."""
    rows, rng = itertools.count(200_000), random.Random(0)

    def feedback(server):
        server.post("/feedback", _lesson(next(rows)))

    def withdrawal(server):
        if not server.get("/health")["rebuilding"]:
            server.send("DELETE", f"/feedback/{rng.randrange(10_000)}")
        time.sleep(0.1)

    def slowest(server, connections, chore):
        ended = threading.Event()

        def work():
            while not ended.wait(0.01):
                chore(server)

        (worker := threading.Thread(target=work)).start()
        try:
            return hammer(server, _singles(), connections, 3)[1]
        finally:
            ended.set()
            worker.join()
            eventually(lambda: not server.get("/health")["rebuilding"], 120)

    def row(title, chore, seconds):
        with serving(path, "--checkpoint-seconds", seconds) as server:
            cells = []
            for connections in 1, 16:
                turns = [[slowest(server, connections, c) for c in (id, chore)] for _ in "abc"]
                calm, busy = map(statistics.median, zip(*turns, strict=True))
                cells.append(f"{busy:.2f} against {calm:.2f}: {busy / calm:.1f}×")
        return [title, *cells]

    chores = [("Feedback", feedback, 999), ("Feedback and checkpoints", feedback, 1)]
    with journal_of(200_000) as path:
        measured = itertools.starmap(row, [*chores, ("Rebuilds", withdrawal, 999)])
        table("The 99th percentile, ms", ["During", "1 connection", "16 connections"], measured)


def soak():
    """One request in 500 is feedback, which stays for good."""

    def rows():
        done = 0
        for goal in range(200_000, 1_200_001, 200_000):
            while done < goal:
                requests = 5 * hammer(server, _singles(), 16, 5)[0]
                for row in range(int(done / 500), int((done := done + requests) / 500)):
                    server.post("/feedback", _lesson(20_000 + row))
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            memory = int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024
            yield [f"{done:,.0f}", f"{memory:.0f}", f"{_megabytes(path.parent.rglob('*')):.0f}"]

    with journal_of(20_000) as path, serving(path, "--checkpoint-seconds", 5) as server:
        table("A million requests", ["Requests", "Memory, MB", "Disk, MB"], rows())


def _megabytes(files):
    with contextlib.suppress(FileNotFoundError):  # a checkpoint may just have gone
        return sum(file.stat().st_size for file in files) / 2**20
    return float("nan")


def restart():
    def row(labels):
        def start():
            with serving(path) as server:
                server.post("/predict", {"text": "a"})
                server.process.kill()

        with journal_of(labels) as path:
            times = race({"start": start, "load": lambda: rst.load(path)}, 3)
            return [
                f"{labels:,}",
                *(f"{t:.2f}" for t in times.values()),
                f"{_megabytes([path]):.0f}",
            ]

    header = ["Labels", "To the first answer, s", "Loading the model, s", "Model, MB"]
    table("Restart", header, map(row, (10_000, 1_000_000)))


def kills():
    with tempfile.TemporaryDirectory() as folder:
        rows = list(zip(TEXTS, LABELS, strict=True))
        print(f"\nSurvived 100 kills, with {crashes.survive(Path(folder, 'a.model'), 100, rows)}.")


if __name__ == "__main__":
    main(throughput, latency, soak, restart, kills)
