"""Records: several text fields, and metadata.

python -m benchmarks.records [issues] [encoded] [fields] [metadata] [speed]
"""

import functools
import gzip
import itertools
import json
import statistics
from collections import defaultdict

import numpy as np

import river_shorttext as rst
from benchmarks import measuring, streams
from benchmarks.few_labels import Remembering
from benchmarks.measuring import percent, table

ENCODER = "Xenova/all-MiniLM-L6-v2"
OTHERS = "tagmynews", "banking77", "airline_tweets", "reviews_mix5", "thucnews_zh"
ISSUE_FIELDS = {"on": ["title", "body"], "metadata": ["repo"]}


def accuracy(X, labels, **options):
    """Each row is predicted, then learnt."""
    answers = rst.ShortTextClassifier(**options).test_then_train(X, labels)
    return float(
        np.mean([a == b for a, b in zip(answers.name(answers.best()), labels, strict=True)])
    )


def joined(*fields):
    return [" ".join(texts) for texts in zip(*fields, strict=True)]


def thirds(texts):
    """Three fields, cut between words where there are spaces."""

    def cut(text):
        units, glue = (text.split(), " ") if " " in text else (text, "")
        edges = [len(units) * third // 3 for third in range(4)]
        return [glue.join(units[start:stop]) for start, stop in itertools.pairwise(edges)]

    return dict(zip("abc", map(list, zip(*map(cut, texts), strict=True)), strict=True))


@functools.cache
def github_issues():
    with gzip.open(streams.find("*/github_issues.jsonl.gz")) as file:
        rows = [json.loads(line) for line in file]
    for row in rows:
        row["text"] = f"{row['title']}\n{row['body'] or ''}"
    return [[row for row in rows if row["split"] == split] for split in ("train", "test")]


def issues_f1(seed=None, **options):
    """Macro-F1 on the test rows, after one pass in the published order or a shuffled one."""
    train, test = github_issues()
    if seed is not None:
        train = [train[at] for at in np.random.default_rng(seed).permutation(len(train))]
    model = rst.ShortTextClassifier(**options)
    model.learn_many(train, [row["label"] for row in train])
    truth, predicted = np.array([row["label"] for row in test]), np.array(model.predict_many(test))
    return statistics.mean(
        2 * np.sum((truth == y) & (predicted == y)) / (np.sum(truth == y) + np.sum(predicted == y))
        for y in model.labels
    )


def issues(vectors=None):
    def row(name, options):
        scores = [issues_f1(seed, vectors=vectors, **options) for seed in (None, *range(10))]
        spread = f"{percent(min(scores[1:]))} to {percent(max(scores[1:]))}"
        return name, percent(scores[0]), percent(statistics.mean(scores[1:])), spread

    inputs = {
        "Title and body joined": {"on": "text"},
        "Two fields": {"on": ["title", "body"]},
        "Two fields and `repo`": ISSUE_FIELDS,
    }
    header = ["Input", "Macro-F1", "Mean of ten other orders", "Their range"]
    title = "GitHub issues" + (", with the encoder" if vectors else "")
    table(title, header, itertools.starmap(row, inputs.items()))


def encoded():
    issues(Remembering(rst.SentenceEncoder.from_pretrained(ENCODER)))


def with_bodies(name, rows):
    """A stream's first rows, and two bodies for each, made of five of its other texts.

    In the first body all five are random. In the second, one has the row's label.
    """
    (texts, labels), rng = streams.load(name), np.random.default_rng(0)
    others, by_label = texts[rows:], defaultdict(list)
    for text, label in zip(others, labels[rows:], strict=True):
        by_label[label].append(text)

    def body(pools):
        return " ".join(pools[at][rng.integers(len(pools[at]))] for at in rng.permutation(5))

    noise = [body([others] * 5) for _ in range(rows)]
    weak = [body([others] * 4 + [by_label[label]]) for label in labels[:rows]]
    return texts[:rows], noise, weak, labels[:rows]


def fields():
    def row(name):
        texts, noise, weak, labels = with_bodies(name, 8000)
        scores = [accuracy(texts, labels), accuracy(thirds(texts), labels, on=list("abc"))]
        for body in noise, weak:
            scores.append(accuracy(joined(texts, body), labels))
            scores.append(accuracy({"a": texts, "b": body}, labels, on=["a", "b"]))
        return name, *map(percent, scores)

    header = ["Stream", "Text alone", "Cut in three fields"]
    header += ["Noise body, joined", "As a field", "Weak body, joined", "As a field"]
    table("Fields", header, map(row, OTHERS))


def hints(labels, otherwise):
    """The label in half of the rows, and `otherwise` "random" or "missing"."""
    rng = np.random.default_rng(0)
    others = rng.choice(sorted(set(labels)), len(labels)) if otherwise == "random" else ""
    return np.where(rng.random(len(labels)) < 0.5, labels, others).tolist()


def noise_columns(rows):
    rng = np.random.default_rng(0)
    columns = {
        "row": np.arange(rows),
        "ticket": [rng.bytes(16).hex() for _ in range(rows)],
        "order": rng.integers(10**9, size=rows),
        "time": 1.7e9 + rng.exponential(60, rows).cumsum(),
        "price": rng.lognormal(3, 1, rows).round(2),
        "offset": rng.normal(0, 100, rows),
        "flag": rng.random(rows) < 0.5,
    } | {f"of_{n}": [f"value{at}" for at in rng.integers(n, size=rows)] for n in (5, 50, 2000)}
    return {name: np.asarray(values).tolist() for name, values in columns.items()}


def with_metadata(texts, labels, columns, **options):
    return accuracy({"text": texts} | columns, labels, on="text", metadata=[*columns], **options)


def metadata():
    def row(name):
        texts, labels = streams.load(name)
        scores, noise = [accuracy(texts, labels)], noise_columns(len(texts))
        for hint in hints(labels, "random"), hints(labels, "missing"):
            scores.append(accuracy(joined(texts, hint), labels))
            scores.append(with_metadata(texts, labels, {"hint": hint}))
        scores.append(with_metadata(texts, labels, noise))
        scores.append(accuracy(texts, labels, max_memory_mb=8))
        scores.append(with_metadata(texts, labels, noise, max_memory_mb=8))
        return name, *(percent(score, 2) for score in scores)

    header = ["Stream", "Text alone", "Hint or random, glued", "As metadata"]
    header += ["Hint or missing, glued", "As metadata", "Ten noise columns"]
    table("Metadata", [*header, "Text alone in 8 MB", "With the noise"], map(row, OTHERS))


def speed():
    """The time to predict and learn records, over that for the same text joined."""

    def in_batches(X, labels, on):
        model = rst.ShortTextClassifier(on)
        model.learn_many(X, labels)
        model.predict_many(X)

    def singly(X, labels, on):
        model = rst.ShortTextClassifier(on)
        for x, y in zip(X, labels, strict=True):
            model.predict_one(x)
            model.learn_one(x, y)

    def row(name):
        texts, labels = streams.load(name)
        columns = thirds(texts)
        records = [dict(zip(columns, x, strict=True)) for x in zip(*columns.values(), strict=True)]
        whole = [{"text": text} for text in texts]
        cases = (in_batches, columns, {"text": texts}), (in_batches, records, whole)
        ratios = []
        for run, split, same in *cases, (singly, records, whole):
            times = measuring.race(
                {
                    "fields": functools.partial(run, split, labels, list(columns)),
                    "joined": functools.partial(run, same, labels, "text"),
                }
            )
            ratios.append(f"{times['fields'] / times['joined']:.2f}")
        return name, *ratios

    header = ["Stream", "Columns", "A list of dicts", "One at a time"]
    table("Time for three fields, over that for one", header, map(row, OTHERS))


if __name__ == "__main__":
    measuring.main(issues, encoded, fields, metadata, speed)
