"""One small model of each kind, for the tests and for the files that later releases must open."""

import json
from pathlib import Path

import river_shorttext as rst
from river_shorttext import tuning
from tests.support import random_vectors, text_stream

SAVED = Path(__file__).parent / "saved"
TEXTS, LABELS = text_stream(130, classes=3, words=40)
QUERIES = ["own0x1 word3", "OWN1X2 own2x0 word7!", "退款 👍🏽", "", "word1 word2 word1"]


def extender():
    return rst.Word2vecExtender(random_vectors(30, 4), threshold=10, chunk_size=20, max_words=16)


MODELS = {
    "ftrl": lambda: rst.Ngrams(chars=4) | rst.FTRLOneVsRest(l1=0.01, max_memory_mb=0.02),
    "bayes": lambda: rst.Ngrams(words=1) | rst.WeightedNB(0.5, {"word3": 2, (1, 2): 0}, True),
    "fitted_bayes": lambda: tuning.fit_weights(
        rst.Ngrams(words=1) | rst.WeightedNB(), zip(TEXTS, LABELS, strict=True), budget=20
    ),
    "icm": lambda: (
        extender() + rst.Ngrams(words=1)
        | rst.FTRLOneVsRest(loss="squared_hinge", drift=rst.TimeFactor(20, decay=0.5))
    ),
    "short_text": lambda: rst.ShortTextClassifier(
        vectors=random_vectors(30, 4), max_memory_mb=0.04
    ),
}


def trained(name):
    model = MODELS[name]()
    model.learn_many([*TEXTS, "退款 👍🏽"], [*LABELS, LABELS[0]])
    return model


def behaviour(model):
    """Predictions as the model stands, and again after it has learnt some more."""
    before = model.predict_proba_many(QUERIES)
    model.learn_many(TEXTS[:50], LABELS[1:51])
    return before + model.predict_proba_many(QUERIES)


if __name__ == "__main__":  # writes the files of a new format version; old ones never change
    (folder := SAVED / f"v{rst.persistence.container.FORMAT_VERSION}").mkdir()
    for name in MODELS:
        rst.save(model := trained(name), folder / f"{name}.rst")
        (folder / f"{name}.json").write_text(json.dumps(behaviour(model), indent=1) + "\n")
