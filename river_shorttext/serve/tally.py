"""What a service has answered and been told since it started."""

import collections
import math
import threading
from typing import Any

import numpy as np

NOVELTY_STEPS = 20


class Tally:
    def __init__(self) -> None:
        self.predictions = 0
        self.answers: collections.Counter[Any] = collections.Counter()
        self.novelties = [0] * (NOVELTY_STEPS + 1)  # up to 0, to 0.05, to 0.1...
        self.novelty_sum = 0.0
        self.feedback: collections.Counter[str] = collections.Counter()  # by what became of it
        self.outcomes: collections.Counter[bool] = collections.Counter()  # whether it was right
        self.lock = threading.Lock()

    def add_one(self, label: Any, novelty: float) -> None:
        with self.lock:
            self.predictions += 1
            self.answers[label] += 1
            self.novelties[math.ceil(novelty * NOVELTY_STEPS)] += 1
            self.novelty_sum += novelty

    def add(self, rows: int, labels: Any, novelties: Any = ()) -> None:
        steps = np.ceil(np.multiply(novelties, NOVELTY_STEPS)).astype(np.int64)
        with self.lock:
            self.predictions += rows
            self.answers.update(labels)
            self.novelties = (np.bincount(steps, None, NOVELTY_STEPS + 1) + self.novelties).tolist()
            self.novelty_sum += float(np.sum(novelties))
