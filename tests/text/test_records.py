import datetime
import decimal
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

import river_shorttext as rst
from river_shorttext.features import batch
from river_shorttext.text import metadata
from river_shorttext.text.records import Reader

RECIPE = rst.ShortTextClassifier().recipe


def reader(on=("subject", "body"), columns=("channel", "price")):
    return Reader(list(on), columns, RECIPE)


def features(row):
    size = row.offsets[1]
    return list(zip(row.ids[:size].tolist(), row.values[:size].tolist(), strict=True))


def ids(read, x):
    return {feature for feature, value in features(read.row_of(x)) if value > 0}


def test_one_record_and_many_give_the_same_rows():
    rng = random.Random(0)
    texts = ["", None, "Card refused", "e\u0301 ＲＥＦＵＮＤ 退款", "word " * 30, "a1 b2 c3 " * 600]
    records = [
        {
            "subject": rng.choice(texts),
            "body": rng.choice(texts),
            "channel": rng.choice(["mail", "chat", None]),
            "price": rng.choice([0, 3, -2.5, 1.7e9, None]),
        }
        for _ in range(200)
    ]
    read = reader()
    singly = [features(read.row_of(x)) for x in records]
    frame = pd.DataFrame(records)
    for X in records, frame, pl.DataFrame(records), frame.to_dict("list"):
        many = read.batch_of(X)
        rows = batch.computed(many)
        assert [features(rows.between(at, at + 1)) for at in range(200)] == singly
        assert list(many.texts) == [read.text_of(x) for x in records]
    assert features(many.rows(np.array([7]))) == singly[7]


def test_fields_share_words_and_have_their_own():
    read = reader(columns=())
    subject, body = ids(read, {"subject": "refund"}), ids(read, {"body": "refund"})
    assert subject & body == ids(reader(["text"], ()), {"text": "refund"})
    assert subject - body
    assert body - subject
    assert not ids(read, {"subject": "", "body": float("nan")})


@pytest.mark.parametrize(
    "alike",
    [
        [3, 3.0, "3", " 3.0 ", np.int8(3), np.float32(3), decimal.Decimal(3), "3e0"],
        [-1234.5, "-1,234.50", "-1.234,5", "\u22121234,500", "-1\u00a0234,5"],
        [True, np.True_, "TRUE", "true", 1],
        [0, -0.0, False, "false", "-0"],
        [None, "", " ", float("nan"), pd.NA, pd.NaT, np.datetime64("NaT")],
        ["Café", "cafe\u0301 "],
        [
            datetime.datetime(2024, 1, 5),
            datetime.date(2024, 1, 5),
            pd.Timestamp("2024-01-05 01:00+01:00"),
            np.datetime64("2024-01-05", "ns"),
            "2024-01-05",
            "2024/01/05",
            "2024-01-05T00:00:00Z",
            1704412800,
        ],
        [10**400, str(10**400), float("inf")],
    ],
)
def test_spellings_of_a_value_are_alike(alike):
    codes = {metadata.code_of(value) for value in alike}
    codes |= {metadata.codes_of([value]).item() for value in alike}
    codes |= {metadata.code_of(metadata.spelling_of(value)) for value in alike}
    assert len(codes) == 1


def test_different_values_are_told_apart():
    values = [
        "1,234",
        1234,
        1.234,
        "007",
        7,
        -7,
        7.5,
        8,
        0,
        1,
        None,
        "a",
        "b",
        "\ud83d1x",
        12345678901,
        12345678902,
    ]
    read = reader(["text"], ["value"])
    rows = {frozenset(ids(read, {"text": "", "value": value})) for value in values}
    assert len(rows) == len(values)


@pytest.mark.parametrize(("low", "step"), [(100, 1), (-0.001, 1e-5), (1.7e9, 3600), (40.7, 0.01)])
def test_nearer_numbers_share_more_features(low, step):
    read = reader(["text"], ["value"])

    def shared(distance):
        pairs = ((low + step * at, low + step * (at + distance)) for at in range(20))
        return sum(len(ids(read, {"value": a}) & ids(read, {"value": b})) for a, b in pairs)

    assert shared(1) > shared(20) > shared(400)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([{"Subject": "a", "body": "b"}], "row 0: 'subject' is not among the keys, but 'Subject'"),
        ([{"body": "b"}, {"body": "b", "chanel": "c"}], "row 1: 'channel' is not among"),
        ([{"title": "a"}], "row 0: none of"),
        (["a text"], "row 0: expected a dict"),
        ([{"body": "b"}, {"body": 5}], r"row 1: expected a text.*'body'"),
        ([{"body": "b", "price": [1]}], r"row 0: metadata must be.*'price'"),
        (pd.DataFrame({"subject": ["a"], "body": ["b"], "price": [1]}), "without 'channel'"),
    ],
)
def test_mistakes_are_named(X, message):
    with pytest.raises(TypeError, match=message):
        reader().batch_of(X)
    if isinstance(X, list):
        with pytest.raises(TypeError, match=message.split(": ")[1]):
            reader().row_of(X[-1])


def test_similar_keys_are_no_mistake():
    read = reader(["subject", "line1"], ["date", "cc"])
    assert ids(read, {"subject": "a", "line2": "b", "data": 1, "bcc": 2, "subject_id": 3})


def test_a_key_that_never_comes_is_reported_once():
    read = reader()
    read.row_of({"subject": "a", "price": 1})
    with pytest.warns(UserWarning, match=r"had \['channel'\]") as caught:
        read.batch_of([{"body": "b", "source": "mail"}] * 3000)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("on", "columns"), [([], None), (None, ["a"]), (["a", "a"], None), ("a", ["a"]), ("a", "b")]
)
def test_bad_names_are_refused(on, columns):
    with pytest.raises((TypeError, ValueError), match="name"):
        Reader(on, columns, RECIPE)
