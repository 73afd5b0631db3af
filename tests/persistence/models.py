"""Small models for the tests, and the files that later releases must open.

`python -m tests.persistence.models` writes the current format's files, in place of any that it
has. Once a format is released, its files never change.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

import river_shorttext as rst
from river_shorttext import serve, tuning
from river_shorttext.persistence.container import FORMAT_VERSION
from tests.encoders import Topics, topic_rows, write_encoder
from tests.support import last_step, random_vectors, tagged_stream, text_stream, topic_texts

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


# Each of these returns a trained model, and some more inputs and labels that suit it.

SMALL = {"max_memory_mb": 0.05}


def taught(model, inputs, labels, spare=30):
    model.learn_many(inputs[:-spare], labels[:-spare], keep_order=True)
    return model, inputs[-spare:], labels[-spare:]


def as_records(texts):
    channels = ["app", "mail", None]
    return [
        {"subject": text, "body": texts[row - 1], "channel": channels[row % 3], "amount": row * 1.5}
        for row, text in enumerate(texts)
    ]


def young():
    labels = [0, "0", 2.5, True, np.int64(3), np.str_("x")]
    model = rst.ShortTextClassifier("message")
    inputs = [{"message": text} for text in TEXTS]
    model.learn_many(inputs[:12], labels * 2)
    return model, inputs[12:42], ["0", 2.5, "new"] * 10


def records(kind=rst.ShortTextClassifier, stream=(TEXTS, LABELS)):
    model = kind(["subject", "body"], metadata=["channel", "amount"], max_memory_mb=0.1)
    return taught(model, as_records(stream[0]), stream[1])


def many_classes(model):
    """Its features have one class, ten or all of them."""
    classes = [row % 100 for row in range(230)]
    return taught(model, [f"g{y % 10} all" + f" c{y}" * (y < 3) for y in classes], classes)


def few_labels():
    model = rst.ShortTextClassifier(**SMALL)
    for number in range(3):
        model.add_label(f"class{number}", f"own{number}x0 own{number}x1")
    model.add_label("unused")
    model.learn_many(TEXTS[:6], LABELS[:6])
    model.learn_unlabelled(TEXTS[6:100])
    return model, TEXTS[100:], LABELS[100:]


def drifted(model):
    texts, labels = text_stream(2500, classes=3, words=20)
    swapped = {"class0": "class1", "class1": "class0"}
    return taught(model, texts, labels[:1500] + [swapped.get(y, y) for y in labels[1500:]])


def own_vectors():
    texts = list(topic_texts(170, topics=3))
    extender = rst.Word2vecExtender(warm_up=100, chunk_size=20)
    return taught(extender | rst.FTRLOneVsRest(), texts, [text[:2] for text in texts])


def with_encoder():
    with tempfile.TemporaryDirectory() as folder:
        encoder = rst.SentenceEncoder.from_pretrained(write_encoder(Path(folder, "toy")))
    words = {"class0": "card", "class1": "parcel", "class2": "refund"}
    texts = [f"{text} {words[y]}" for text, y in zip(TEXTS, LABELS, strict=True)]
    return taught(rst.ShortTextClassifier(vectors=encoder, **SMALL), texts, LABELS)


def own_encoder(name):
    """What `load` needs for the file of that name."""
    return Topics(dim=6) if "own_encoder" in name else None


FROZEN = {name: lambda name=name: (trained(name), TEXTS[:30], LABELS[1:31]) for name in MODELS} | {
    "young": young,
    "full": lambda: taught(rst.ShortTextClassifier(**SMALL), *text_stream(300, words=900)),
    "records": records,
    "few_labels": few_labels,
    "drifted": lambda: drifted(rst.ShortTextClassifier(**SMALL)),
    "drifted_ftrl": lambda: drifted(
        rst.Ngrams(words=1) | rst.FTRLOneVsRest(drift=rst.TimeFactor())
    ),
    "many_classes": lambda: many_classes(rst.ShortTextClassifier()),
    "many_classes_ftrl": lambda: many_classes(rst.Ngrams(words=1) | rst.FTRLOneVsRest()),
    "many_classes_bayes": lambda: many_classes(rst.Ngrams(words=1) | rst.WeightedNB()),
    "own_vectors": own_vectors,
    "encoder": with_encoder,
    "own_encoder": lambda: taught(
        rst.ShortTextClassifier(vectors=own_encoder("own_encoder"), **SMALL), *topic_rows(90)
    ),
    "tagger": lambda: taught(
        rst.ShortTextTagger(vectors=random_vectors(30, 4), **SMALL), *tagged_stream(130)
    ),
    "tagger_records": lambda: records(rst.ShortTextTagger, tagged_stream(130)),
}


def answers_of(model, inputs):
    """Each input's probabilities in the order of the labels, and its novelty if it has one."""
    last, rows = last_step(model), model.predict_proba_many(inputs)
    if isinstance(model, rst.ShortTextTagger):
        rows = [{tag: chances[True] for tag, chances in row.items()} for row in rows]
    table = np.array([[row[label] for label in last.labels] for row in rows])
    if isinstance(model, rst.ShortTextClassifier):
        table = np.c_[table, model.novelty_many(inputs)]
    return table.round(6).tolist()


def facts_of(model):
    """What must come back exactly."""
    last = last_step(model)
    return {
        "labels": list(map(repr, last.labels)),
        "features": last.n_features,
        "drifts": [[each.kind, each.row, *each.classes] for each in getattr(last, "drifts", [])],
        "relabelled": getattr(last, "relabelled", {}),
    }


def observed(model, inputs, labels):
    """How a model stands, and its answers before and after it learns these rows."""
    found = {"facts": facts_of(model), "before": answers_of(model, inputs[-4:])}
    model.learn_many(inputs, labels)
    return found | {"after": answers_of(model, inputs[-4:])}


JOURNALS = {
    "own_encoder": lambda: rst.ShortTextClassifier(vectors=own_encoder("own_encoder")),
    "tagger": rst.ShortTextTagger,
}


def freeze_journal(name, folder):
    """The files that a crash leaves, with labels that no checkpoint has yet."""
    texts, labels = topic_rows(8)
    if name == "tagger":
        labels = [[y] if row % 2 else {y: True, "other": False} for row, y in enumerate(labels)]
    rows = [{"id": n, "text": texts[n], "label": labels[n]} for n in range(len(texts))]
    with (
        tempfile.TemporaryDirectory() as live,
        serve.Service(
            Path(live, "served.model"), JOURNALS[name], vectors=own_encoder(name)
        ) as service,
    ):
        if name != "tagger":
            service.add_label("described", "some words")
        service.feedback(rows[:5])
        service.withdraw(1)
        service.checkpoint()
        service.feedback(rows[5:])
        service.predict({"id": "waiting", "text": "not labelled yet"})
        service.journal.db.shred()
        shutil.copytree(live, folder, ignore=shutil.ignore_patterns(".*", "*-wal", "*-shm"))
        found = {"labelled": list(service.labelled()), "facts": facts_of(service.model)}
        write_json(
            folder / "served.json",
            found | {"answers": answers_of(service.model, texts)} | {"inputs": texts},
        )


def write_json(path, data):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def freeze(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, make in FROZEN.items():
        model, inputs, labels = make()
        rst.save(model, folder / f"{name}.model")
        given = {"inputs": inputs, "labels": labels}
        write_json(folder / f"{name}.json", given | observed(model, inputs, labels))
    for name in JOURNALS:
        freeze_journal(name, folder / f"journal_of_{name}")


if __name__ == "__main__":
    freeze(SAVED / f"v{FORMAT_VERSION}")
