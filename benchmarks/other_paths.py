"""Records, tags, encoders, novelty, picking, the service and files, each beside the fastest peer.

Part of `benchmarks.speed`. The texts are reddit_titles, on which no default was chosen.
"""

import contextlib
import functools
import pathlib
import tempfile

import numpy as np
import pandas as pd
import polars as pl
from sklearn import base

import river_shorttext as rst
from benchmarks import commands, few_label_peers, few_labels, peers, tags
from benchmarks.measuring import table
from benchmarks.models import one_by_one, trained
from benchmarks.paths import (
    FASTTEXT,
    FEW,
    Path,
    compared,
    exhaust,
    fasttext_paths,
    microseconds,
    vowpal_wabbit_paths,
)
from benchmarks.streams import job_titles, load
from river_shorttext import serve
from river_shorttext.sklearn import Classifier

ROWS = 40_000


def usual_peers(texts, labels):
    every = [*fasttext_paths(texts, labels), *vowpal_wabbit_paths(peers.AFFIXES, texts, labels)]
    return [path for path in every if path.job.endswith(("each", " 1", "100000", "100000, list"))]


def as_lists(paths):
    """A peer that is given a list also competes with our frames."""
    return [path._replace(job=path.job.removesuffix(", list")) for path in paths]


def whole_model(make, containers, labels):
    """The paths of a classifier. `containers` hold the same inputs, first as a list."""
    rows = next(iter(containers.values()))
    model, few = trained(make(), rows, labels), rows[:FEW]
    for kind, X in containers.items():
        learn = functools.partial(lambda X: make().learn_many(X, labels), X)
        predict = functools.partial(model.predict_many, X)
        yield Path("learn 100000", f"learn_many, {kind}", len(rows), learn)
        yield Path("predict 100000", f"predict_many, {kind}", len(rows), predict)
    yield Path("each", "predict_one, learn_one", FEW, lambda: one_by_one(make(), few, labels[:FEW]))


def records(texts, labels):
    """Peers get the same words joined."""
    columns = {"title": texts, "body": texts[::-1], "topic": [text[:1] for text in texts]}
    frame = pd.DataFrame(columns)
    containers = {
        "dicts": frame.to_dict("records"),
        "pandas": frame,
        "polars": pl.DataFrame(columns),
    }
    make = functools.partial(rst.ShortTextClassifier, ["title", "body"], metadata=["topic"])
    joined = list(map(" ".join, zip(*columns.values(), strict=True)))
    return whole_model(make, containers, labels), usual_peers(joined, labels)


def many_classes(*_):
    texts, labels = map(list, zip(*job_titles()[0], strict=True))
    return whole_model(rst.ShortTextClassifier, {"list": texts}, labels), usual_peers(texts, labels)


def tagged(texts, labels):
    """Two titles make a row."""
    pairs = zip(texts[::2], texts[1::2], labels[::2], labels[1::2], strict=True)
    rows = [(f"{a} {b}", sorted({x, y})) for a, b, x, y in pairs]
    (X, y), names = map(list, zip(*rows, strict=True)), tags.tags_in(rows)
    epoch = tags.fasttext_trainer(rows, names, epoch=1, wordNgrams=2, dim=50)
    fasttext, lines = epoch(), list(map(peers.spaced, X))
    vw_learns, vw_predicts, _ = tags.vw_runs(rows, names, peers.BIGRAMS)
    rivals = [
        Path("learn 100000", "fastText", len(X), epoch),
        Path("learn 100000", "VW's driver", len(X), vw_learns),
        Path("predict 100000", "fastText", len(X), lambda: fasttext.predict(lines, -1, 0.3)),
        Path("predict 100000", "VW's driver", len(X), vw_predicts),
    ]
    return whole_model(rst.ShortTextTagger, {"list": X}, y), rivals


def encoded(texts, labels):
    """sentence-transformers merely encodes. Each run's model has met none of the texts."""
    peer, (X, y) = few_label_peers.sentence_transformer(), (texts[-500:], labels[-500:])
    model = rst.ShortTextClassifier(vectors=few_labels.encoder())
    model.learn_many(texts[:3000], labels[:3000])
    fresh = [model.clone(include_attributes=True) for _ in range(15)].pop
    ours = [
        Path("many", "learn_many", len(X), lambda: fresh().learn_many(X, y)),
        Path("many", "predict_many", len(X), lambda: fresh().predict_many(X)),
        Path("one", "predict_one, learn_one", 100, lambda: one_by_one(fresh(), X[:100], y[:100])),
    ]
    return ours, [
        Path("many", "sentence-transformers", len(X), lambda: peer.encode(X)),
        Path("one", "sentence-transformers", 100, lambda: exhaust(map(peer.encode, X[:100]))),
    ]


def few(texts, labels):
    """Peers can only go by their confidence."""
    model = trained(rst.ShortTextClassifier(), texts[:1000], labels[:1000])
    fasttext = peers.fasttext_trainer(texts[:1000], labels[:1000], **FASTTEXT)()
    lines, size = list(map(peers.spaced, texts)), len(texts)

    def closest():
        return np.diff(fasttext.predict(lines, 2)[1])[:, 0].argsort()[-20:]

    def guess():
        model.clone(include_attributes=True).learn_unlabelled(texts)

    ours = [
        Path("predict 100000", "novelty_many", size, lambda: model.novelty_many(texts)),
        Path("predict 1", "novelty_one", FEW, lambda: exhaust(map(model.novelty_one, texts[:FEW]))),
        Path("pick", "pick_to_label", size, lambda: model.pick_to_label(texts, 20)),
        Path("guess", "learn_unlabelled", size, guess),
    ]
    return ours, [*usual_peers(texts, labels), Path("pick", "fastText", size, closest)]


def adapter(texts, labels):
    model, size = Classifier().fit(texts, labels), len(texts)
    return [
        Path("learn 100000", "fit", size, lambda: base.clone(model).fit(texts, labels)),
        Path("predict 100000", "predict", size, lambda: model.predict(texts)),
    ], usual_peers(texts, labels)


def service(texts, labels, folder, closing):
    """In the process. No peer keeps records or a journal, so this has none."""
    rst.save(trained(rst.ShortTextClassifier(), texts, labels), path := folder / "served.model")
    served, rows = closing(serve.Service(path)), [{"text": text} for text in texts[:1000]]

    def loop():
        answers = zip(served.predict(rows), labels, strict=False)
        served.feedback([{"id": answer.id, "label": label} for answer, label in answers])

    return [
        Path("", "predict, one", 1000, lambda: exhaust(map(served.predict, rows))),
        Path("", "predict, a list", 1000, lambda: served.predict(rows)),
        Path("", "predict and feedback, a list", 1000, loop),
    ], []


def formats(texts, labels, folder):
    """The `predict` command, against pandas reading and writing around fastText."""
    rst.save(trained(rst.ShortTextClassifier(), texts, labels), model := folder / "saved.model")
    fasttext = peers.fasttext_trainer(texts, labels, epoch=1, **FASTTEXT)()
    readers = {
        "csv": pd.read_csv,
        "jsonl": functools.partial(pd.read_json, lines=True),
        "parquet": pd.read_parquet,
        "xlsx": pd.read_excel,
    }

    def by_hand(read, source, target):
        frame = read(source)
        found = fasttext.predict(list(map(peers.spaced, frame.text.astype(str).fillna(""))))
        label, confidence = ([top for (top,) in column] for column in found)
        commands.write(frame.assign(label=label, confidence=confidence), target)

    ours, rivals = [], []
    for suffix, read in readers.items():
        source, target = folder / f"in.{suffix}", folder / f"out.{suffix}"
        size = 5000 if suffix == "xlsx" else len(texts)
        commands.write(pd.DataFrame({"text": texts[:size]}), source)
        command = "predict", source, "--model", model, "--output", target
        ours.append(Path(suffix, suffix, size, functools.partial(commands.command, *command)))
        theirs = functools.partial(by_hand, read, source, target)
        rivals.append(Path(suffix, "pandas and fastText", size, theirs))
    return ours, rivals


def other_paths():
    texts, labels = (column[::6][:ROWS] for column in load("reddit_titles"))

    def rows(title, build):
        ours, rivals = build(texts, labels)
        times = microseconds({"ours": ours, "peers": as_lists(rivals)})
        for name, (time, lead, peer) in compared(times["ours"], [times["peers"]]).items():
            yield title, name, f"{time:.1f}", f"{lead:.1f}×" if lead else "", peer

    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = pathlib.Path(name)
        kinds = {
            "Two fields and metadata": records,
            "Tags": tagged,
            "1,377 classes": many_classes,
            "Few labels": few,
            "An encoder": encoded,
            "scikit-learn": adapter,
            "`Service`": functools.partial(service, folder=folder, closing=stack.enter_context),
            "`predict` on a file": functools.partial(formats, folder=folder),
        }
        header = ["What", "Path", "µs a text", "Lead", "Fastest peer"]
        table("Other paths", header, (row for kind in kinds.items() for row in rows(*kind)))
