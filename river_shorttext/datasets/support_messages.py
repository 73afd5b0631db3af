"""A synthetic stream that needs no download."""

import random
from collections.abc import Iterator

from river.datasets import base

from river_shorttext.core import checks
from river_shorttext.datasets._support_phrases import PHRASES

# The team that handles each topic, before and after the drift.
TEAMS = {
    "payment": "billing",
    "invoice": "billing",
    "refund": "billing",
    "tracking": "delivery",
    "damage": "delivery",
    "exchange": "returns",
    "password": "account",
    "profile": "account",
    "crash": "technical",
}
TEAMS_AFTER_DRIFT = TEAMS | {"refund": "returns", "damage": "returns", "password": "technical"}
LATE_TOPIC = "plan"

LANGUAGES = ("en", "en", "en", "fr", "es", "zh", "ja", "ko")
UNSPACED = ("zh", "ja")
SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstvz" for vowel in "aeiou"]

# The chance that a message...
LAUNCH = 0.004  # ...is the first about a new product
VAGUE = 0.10  # ...names a product and no topic
SECOND_TOPIC = 0.08  # ...goes on to another topic
TYPO = 0.30  # ...has lost a character
MISROUTED = 0.06  # ...is labelled at random


class SupportMessages(base.SyntheticDataset[tuple[str, str]]):
    """Synthetic support messages in six languages, labelled with the team that handles them.

    The messages are made from templates in English, French, Spanish, Chinese, Japanese and Korean,
    with typos, second topics and some wrong labels. New product names keep appearing, three topics
    move to another team at `drift_at`, and a sixth class starts at `late_class_at`. Scores on it
    show how a model adapts, and say nothing about accuracy on real text.

    Parameters
    ----------
    n_samples
        The number of messages.
    seed
        The same seed gives the same stream.

    Attributes
    ----------
    drift_at
        The row, counted from 0, from which topics are routed differently.
    late_class
        The label of the sixth class.
    late_class_at
        The row of the first message labelled `late_class`.

    Examples
    --------
    >>> from river_shorttext import datasets

    >>> dataset = datasets.SupportMessages()
    >>> for text, label in dataset.take(3):
    ...     print(f"{label}: {text}")
    account: olvidémi contraseña ¿alguna novedad?
    delivery: buenos días, una duda sobre Nusapu necesito la etiqueta de devolución 😡
    technical: the app keeps crashing
    >>> dataset.drift_at, dataset.late_class_at, dataset.late_class
    (8000, 14000, 'subscription')
    """

    late_class = "subscription"

    def __init__(self, n_samples: int = 20_000, seed: int = 0) -> None:
        n_samples = checks.integer("n_samples", n_samples)
        super().__init__(base.MULTI_CLF, n_features=1, n_samples=n_samples, n_classes=6)
        self.seed = seed
        self.drift_at = n_samples * 4 // 10
        self.late_class_at = n_samples * 7 // 10

    def __iter__(self) -> Iterator[tuple[str, str]]:
        rng = random.Random(self.seed)
        products: dict[str, list[str]] = {topic: [] for topic in [*TEAMS, LATE_TOPIC]}
        teams = TEAMS
        for row in range(self.n_samples or 0):
            if row == self.drift_at:
                teams = TEAMS_AFTER_DRIFT
            topic = labelled_as = rng.choice(list(teams))
            if rng.random() < MISROUTED:
                labelled_as = rng.choice(list(teams))
            if row == self.late_class_at:
                teams = teams | {LATE_TOPIC: self.late_class}
                topic = labelled_as = LATE_TOPIC
            if not products[topic] or rng.random() < LAUNCH:
                products[topic].append("".join(rng.choices(SYLLABLES, k=3)).title())
            product = rng.choice(products[topic][-2:])
            yield _message(rng, topic, product), teams[labelled_as]


def _message(rng: random.Random, topic: str, product: str) -> str:
    language = rng.choice(LANGUAGES)
    kinds = ["vague" if rng.random() < VAGUE else topic]
    if rng.random() < SECOND_TOPIC:
        kinds.append(rng.choice(list(TEAMS)))
    if rng.random() < 0.5:
        kinds.insert(0, "opening")
    if rng.random() < 0.5:
        kinds.append("closing")
    phrases = (rng.choice(PHRASES[language][kind].split("|")) for kind in kinds)
    text = ("" if language in UNSPACED else " ").join(phrases).replace("{}", product)
    if rng.random() < TYPO:
        lost = rng.randrange(len(text))
        text = text[:lost] + text[lost + 1 :]
    return text
