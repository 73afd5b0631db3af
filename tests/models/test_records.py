"""`ShortTextClassifier` with several fields and metadata."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
from river import evaluate, metrics

import river_shorttext as rst
from tests.support import random_vectors, state_of, text_stream

COLUMNS = {"on": ["subject", "body"], "metadata": ["channel", "price"]}


def tickets(rows, classes=4, seed=0):
    """The subject, the channel and the price each tell something. The body is another's text."""
    rng, (texts, labels) = random.Random(seed), text_stream(rows, classes, seed=seed)
    records = [
        {
            "subject": text,
            "body": " ".join(rng.sample(texts, 4)) if rng.random() < 0.9 else None,
            "channel": rng.choice([label, "mail", None]),
            "price": (int(label[5:]) + rng.gauss(0, 1)) * 9.9,
        }
        for text, label in zip(texts, labels, strict=True)
    ]
    return records, labels


def hits(model, X, labels, last=1000):
    answers = model.test_then_train(X, labels)
    return np.mean(np.equal(answers.name(answers.best()), np.array(labels, object))[-last:])


def with_values(texts, **columns):
    return rst.ShortTextClassifier("text", metadata=list(columns)), {"text": texts} | columns


@pytest.mark.parametrize(("classes", "megabytes"), [(4, 512), (4, 0.05), (120, 512)])
def test_a_batch_equals_a_loop(classes, megabytes):
    records, labels = tickets(700, classes)
    records, labels = records + records[:50], labels + labels[25:75]
    one, many = (rst.ShortTextClassifier(**COLUMNS, max_memory_mb=megabytes) for _ in range(2))
    for x, y in zip(records, labels, strict=True):
        one.predict_one(x)
        one.learn_one(x, y)
    many.learn_many(pd.DataFrame(records), labels)
    assert state_of(one) == state_of(many)
    assert many.predict_proba_many(records[:60]) == list(map(one.predict_proba_one, records[:60]))


def test_saved_and_copied_models_go_on_alike(tmp_path):
    (records, labels), model = tickets(600), rst.ShortTextClassifier(**COLUMNS)
    model.learn_many(records[:300], labels[:300])
    rst.save(model, tmp_path / "model.rst")
    twins = [rst.load(tmp_path / "model.rst"), pickle.loads(pickle.dumps(model))]
    for each in model, *twins, model.clone(include_attributes=True):
        each.learn_many(records[300:], labels[300:])
        assert (each.on, each.metadata) == tuple(COLUMNS.values())
        assert state_of(each) == state_of(model)


def test_columns_can_be_renamed_but_not_added():
    (records, labels), model = tickets(300), rst.ShortTextClassifier(**COLUMNS)
    model.learn_many(records, labels)
    before = model.predict_proba_many(records)
    with pytest.raises(ValueError, match="number cannot change"):
        model.on = ["subject"]
    assert model.on == COLUMNS["on"]
    model.mutate({"on": ["title", "body"], "metadata": ["via", "price"]})
    renamed = [
        dict(zip(["title", "body", "via", "price"], x.values(), strict=True)) for x in records
    ]
    assert model.predict_proba_many(renamed) == before


def test_missing_metadata_leaves_the_plain_model():
    texts, labels = text_stream(500)
    model, X = with_values(texts, channel=[None] * 500)
    plain = rst.ShortTextClassifier().test_then_train(texts, labels).probabilities
    assert model.test_then_train(X, labels).probabilities == pytest.approx(plain, abs=1e-3)


def test_fields_keep_their_identity_and_share_their_words():
    model = rst.ShortTextClassifier(on=["origin", "goal"])
    for city in "rome", "oslo", "lima", "bern":
        model.learn_one({"origin": "home", "goal": city}, "out")
        model.learn_one({"origin": city, "goal": "home"}, "back")
    model.learn_one({"origin": "lost luggage"}, "claim")
    trips = [{"origin": "home", "goal": "baku"}, {"origin": "baku", "goal": "home"}]
    assert model.predict_many([*trips, {"goal": "luggage"}]) == ["out", "back", "claim"]


@pytest.mark.parametrize("classes", [2, 5])
def test_trust_follows_the_field_that_tells(classes):
    records, labels = tickets(6000, classes)
    alone = hits(rst.ShortTextClassifier("subject"), records[:3000], labels[:3000])
    model = rst.ShortTextClassifier(["subject", "body"])
    assert hits(model, records[:3000], labels[:3000]) > alone - 0.02
    swapped = [{"subject": x["body"], "body": x["subject"]} for x in records[3000:]]
    assert hits(model, swapped, labels[3000:]) > alone - 0.04


def test_corrections_alone_show_which_field_tells():
    records, labels = tickets(4000, 5)
    model = rst.ShortTextClassifier(["subject", "body"])
    for x, y in zip(records, labels, strict=True):
        if model.predict_one(x) != y:
            model.learn_one(x, y)
    subject, body = model.learnt_state()["arrays"]["field_trust"][0]
    assert body < subject / 3


def test_a_counter_in_sorted_rows_is_not_believed():
    texts, labels = text_stream(4000)
    model, X = with_values(texts, row=list(range(4000)))
    frame, plain = pd.DataFrame(X).assign(label=labels), rst.ShortTextClassifier("text")
    train, test = frame[:3000].sort_values("label", kind="stable"), frame[3000:]
    for each in model, plain:
        each.learn_many(train, train["label"], keep_order=True)
    right, without = ((each.predict_many(test) == test["label"]).mean() for each in (model, plain))
    assert right > without - 0.02


@pytest.mark.parametrize(
    "scale",
    [
        lambda x: x * 1e-9,
        lambda x: round(x * 500 - 730, 2),
        lambda x: int(1.7e9 + x * 86400),
        lambda x: str(pd.Timestamp("2024-03-01") + pd.Timedelta(days=30 * x)),
        int,
    ],
)
def test_numbers_need_no_scaling(scale):
    draws = np.random.default_rng(0).uniform(0, 3, 2000).tolist()
    texts, _ = text_stream(2000)
    assert hits(*with_values(texts, number=list(map(scale, draws))), list(map(int, draws))) > 0.95


def test_ids_and_noise_cost_little_even_in_a_small_budget():
    (texts, labels), rng = text_stream(6000, words=2000), np.random.default_rng(0)
    noise = {f"id{n}": [f"{n}-{row}" for row in range(6000)] for n in range(6)}
    noise |= {"float": rng.random(6000), "code": rng.integers(30, size=6000)}
    model, X = with_values(texts, **noise)
    model, plain = (each.clone({"max_memory_mb": 2}) for each in (model, rst.ShortTextClassifier()))
    assert hits(model, X, labels, 5000) > hits(plain, texts, labels, 5000) - 0.01
    assert model.feature_table.evictions > plain.feature_table.evictions


def test_the_same_text_may_have_a_label_for_each_channel():
    model = rst.ShortTextClassifier("text", metadata=["channel"])
    asked = [{"text": "help", "channel": channel} for channel in ("shop", "bank")]
    model.learn_many(asked, ["delivery", "billing"])
    assert model.predict_many(asked) == ["delivery", "billing"]


def test_the_channel_can_decide_among_repeated_texts_with_new_ids():
    rng = random.Random(0)
    texts = rng.choices([f"help {topic}" for topic in range(20)], k=1500)
    channels = rng.choices(["shop", "bank", "post"], [6, 3, 1], k=1500)
    assert hits(*with_values(texts, channel=channels, id=list(range(1500))), channels) > 0.97


def test_a_text_with_a_new_id_is_a_repeat():
    texts, labels = text_stream(600)
    model, X = with_values(texts, id=list(range(600)), channel=["mail", "chat"] * 300)
    model.learn_many(X, labels)
    text, others = (
        "own0x1 own0x2 word7",
        [{"text": f"word{n}", "channel": "chat"} for n in range(50)],
    )
    model.learn_one({"text": text, "id": 600, "channel": "chat"}, "class1")
    assert model.predict_one({"text": text, "id": 601, "channel": "chat"}) == "class1"
    before = pd.DataFrame(model.predict_proba_many(others))
    model.learn_many(
        [{"text": text, "id": n, "channel": "chat"} for n in range(601, 2000)], ["class1"] * 1399
    )
    assert (pd.DataFrame(model.predict_proba_many(others)) - before).abs().max(axis=None) < 0.05


@pytest.mark.parametrize("vectors", [None, random_vectors()], ids=["ngrams", "vectors"])
def test_explanations_add_up_by_field(vectors):
    records, labels = tickets(1040)
    model = rst.ShortTextClassifier(**COLUMNS, vectors=vectors)
    model.learn_many(records[:1000], labels[:1000])
    for x in records[1000:]:
        x["subject"] += f" Größe <b> {x['price']}"
        found, shares = model.explain_one(x), sorted(model.predict_proba_one(x).values())
        parts = sum(part.weight for part in (*found.fields, *found.metadata))
        assert parts + found.prior == pytest.approx(np.log(shares[-1] / shares[-2]), abs=0.01)
        assert [found.text[field.start : field.end] for field in found.fields] == [
            x["subject"],
            x["body"] or "",
        ]
        assert [value[:2] for value in found.metadata] == [
            (name, x[name]) for name in COLUMNS["metadata"] if x[name] is not None
        ]
    assert "subject: Größe" in str(found)
    assert f"price = {x['price']}" in str(found)
    assert "<b>subject:</b>" in found.highlighted()
    assert "&lt;" in found.highlighted()


def test_evaluation_agrees_with_rivers(tmp_path):
    stream = list(zip(*tickets(500), strict=True))
    report = rst.evaluate.prequential(stream, rst.ShortTextClassifier(**COLUMNS))
    theirs = evaluate.progressive_val_score(
        stream, rst.ShortTextClassifier(**COLUMNS), metrics.Accuracy()
    )
    assert report.accuracy == pytest.approx(theirs.get() * 499 / 500)
    report.to_html(tmp_path / "page.html")
    assert "<b>price:</b>" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_names_and_unlabelled_records_teach_it():
    model = rst.ShortTextClassifier(**COLUMNS)
    model.add_label("billing", "refund")
    model.add_label("delivery", "parcel")
    pool = [{"subject": "refund", "body": "invoice", "price": 3}, {"body": "parcel courier"}]
    model.learn_unlabelled(pool)
    assert model.predict_many([{"subject": "invoice"}, {"subject": "courier"}]) == model.labels
    assert sorted(model.pick_to_label(pool)) == [0, 1]


def test_a_very_long_record_leaves_its_neighbours_alone():
    (records, labels), model = tickets(500), rst.ShortTextClassifier(**COLUMNS)
    model.learn_many(records, labels)
    long = {"body": " ".join(map(str, range(10_000)))}
    assert model.predict_proba_many([records[0], long])[0] == model.predict_proba_one(records[0])
