"""Killing a server under mixed load, again and again. The benchmark runs more rounds."""

import collections
import contextlib
import http.client
import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

import river_shorttext as rst
from tests.serve.servers import eventually, serving
from tests.support import state_of


class User:
    """Works on ids of its own, and notes what was acknowledged and what may have arrived."""

    def __init__(self, name, rows):
        self.name, self.rng, self.rows = name, random.Random(name), rows
        self.labels, self.texts, self.doubtful = {}, {}, {}
        self.numbers, self.done = itertools.count(), collections.Counter()

    def work(self, client):
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                self.done[self.step(client)] += 1

    def step(self, client):
        draw, known = self.rng.random(), list(self.labels)
        key = known and self.rng.choice(known[-self.rng.choice([5, 5, len(known)]) :])
        if draw < 0.85 or not key:
            rows = self.rng.sample(self.rows, self.rng.choice([1, 1, 1, 5]))
            new = {f"{self.name}{next(self.numbers)}": row for row in rows}
            self.texts |= {key: text for key, (text, _) in new.items()}
            client.post("/predict", [{"id": key, "text": self.texts[key]} for key in new])
            self.label(client, {key: label for key, (_, label) in new.items()})
            return "labels"
        if draw < 0.94:
            is_repeat = draw < 0.9
            self.label(
                client, {key: self.labels[key] if is_repeat else self.rng.choice(self.rows)[1]}
            )
            return "repeats" if is_repeat else "changes"
        self.doubtful = {key: None}
        client.call("DELETE", f"/{'feedback' if draw < 0.98 else 'records'}/{key}")
        self.acknowledge()
        return "withdrawals"

    def label(self, client, labels):
        self.doubtful = labels
        client.post("/feedback", [{"id": key, "label": label} for key, label in labels.items()])
        self.acknowledge()

    def acknowledge(self):
        for key, label in self.doubtful.items():
            if self.labels.get(key) != label:
                self.labels.pop(key, None)
                self.labels |= {} if label is None else {key: label}
        self.doubtful = {}

    def check(self, exported):
        """A request that got no answer has arrived whole or not at all."""
        own = [(row["id"], row["label"]) for row in exported if row["id"].startswith(self.name)]
        if own != list(self.labels.items()):
            self.acknowledge()
        assert own == list(self.labels.items())
        assert all(row["text"] == self.texts.get(row["id"], row["text"]) for row in exported)
        self.doubtful = {}


def survive(path, rounds, rows):
    """Return how many requests of each kind were acknowledged."""
    users, rng = [User(name, rows) for name in "abc"], random.Random(0)
    for remaining in range(rounds, -1, -1):
        with serving(path, "--checkpoint-seconds", 0.3) as client, ThreadPoolExecutor(3) as pool:
            exported, twin = client.labelled(), rst.ShortTextClassifier()
            for user in users:
                user.check(exported)
            for row in exported:
                twin.learn_one(row["text"], row["label"])
            texts = [text for text, _ in rows[:50]]
            first = client.post("/predict", [{"text": text} for text in texts])
            sure = [max(p.values(), default=None) for p in twin.predict_proba_many(texts)]
            assert [answer["confidence"] for answer in first] == sure
            eventually(lambda twin=twin: state_of(rst.load(path)) == state_of(twin))
            if remaining:
                working = [pool.submit(user.work, client) for user in users]
                time.sleep(rng.uniform(0.05, 1.2))
                client.process.kill()
                for each in working:
                    each.result()
    return sum((user.done for user in users), collections.Counter())
