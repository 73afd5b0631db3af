"""The tagger on several fields and metadata, and its replicas."""

import copy
import random

import numpy as np
import pandas as pd
import pytest

import river_shorttext as rst
from benchmarks.records import noise_columns
from benchmarks.tags import as_dicts, scores, taught
from river_shorttext import evaluate
from river_shorttext.store import sharing
from tests.support import state_of, tagged_stream

TEXTS, TAGS = tagged_stream(1500)
BODIES = [" ".join(random.Random(row).sample(TEXTS, 8)) for row in range(len(TEXTS))]
PRICES = np.random.default_rng(0).lognormal(3, 1, len(TEXTS))
FRAME = pd.DataFrame({"subject": TEXTS, "body": BODIES, "price": PRICES} | noise_columns(1500))
FRAME["price"], FRAME["channel"] = PRICES, np.resize(["mail", "chat", None], len(TEXTS))
RECORDS = FRAME.to_dict("records")
ALL_TAGS = [
    tags + ["dear"] * (x["price"] > 32) + ["live"] * (x["channel"] == "chat")
    for x, tags in zip(RECORDS, TAGS, strict=True)
]
COLUMNS = {"on": ["subject", "body"], "metadata": ["price", "channel"]}


def report(tags=TAGS, **options):
    return evaluate.prequential(zip(RECORDS, tags, strict=True), rst.ShortTextTagger(**options))


def test_noise_does_not_drown_a_subject():
    alone = report(on="subject").micro_f1
    assert report(on=["subject", "body"]).micro_f1 > alone - 0.06
    assert report(on="subject", metadata=list(noise_columns(1))).micro_f1 > alone - 0.01


def test_metadata_brings_tags():
    found = report(ALL_TAGS, **COLUMNS).per_class
    assert min(found["dear"].f1, found["live"].f1) > 0.9


def test_frames_records_and_saved_models_agree(tmp_path):
    loop, batch = rst.ShortTextTagger(**COLUMNS), rst.ShortTextTagger(**COLUMNS)
    for x, y in zip(RECORDS, ALL_TAGS, strict=True):
        loop.learn_one(x, y)
    batch.learn_many(FRAME[:700], ALL_TAGS[:700])
    rst.save(batch, tmp_path / "tagger.rst")
    (batch := rst.load(tmp_path / "tagger.rst")).learn_many(FRAME[700:], ALL_TAGS[700:])
    assert state_of(batch) == state_of(loop)
    batch.on = ["title", "body"]
    renamed = FRAME.rename(columns={"subject": "title"})
    assert batch.predict_many(renamed).to_dict("records") == list(map(loop.predict_one, RECORDS))


def test_an_explanation_names_the_field_or_the_value():
    tagger = taught(list(zip(RECORDS, ALL_TAGS, strict=True)), rst.ShortTextTagger(**COLUMNS))
    x = {"subject": "t0x1 word3", "body": "word7 t1x0", "price": 70, "channel": "chat"}
    found = tagger.explain_one(x)
    for tag, cause in ("tag0", "subject"), ("dear", "price"), ("live", "channel"):
        parts = [*found[tag].fields, *found[tag].metadata]
        assert max(parts, key=lambda part: part.weight).name == cause
        total = sum(part.weight for part in parts) + found[tag].prior
        assert total == pytest.approx(found[tag].score)
    assert "channel = chat" in tagger.debug_one(x)


@pytest.mark.parametrize(("tags", "form"), [(5, list), (5, as_dicts), (110, list)])
def test_replicas_learn_about_as_well_together(tags, form):
    rows = list(zip(*tagged_stream(5000, tags), strict=True))
    train, test = form(rows[1700:4500]), rows[4500:]
    model = rst.ShortTextTagger()
    model.add_classes(taught(train).labels)
    for start in range(0, len(train), 400):
        changes = []
        for shard in range(4):
            (replica := copy.deepcopy(model)).become_replica()
            taught(train[start + shard : start + 400 : 4], replica)
            changes.append(replica.changes(*sharing.take_touched(replica.feature_table)))
        model.merge(changes)
    assert scores(model, test)[0] > scores(taught(train), test)[0] - 0.02
