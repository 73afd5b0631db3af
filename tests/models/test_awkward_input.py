import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.support import each_classifier, each_text_model, state_of, text_stream


def trained(make, **options):
    model = make(**options)
    texts = ["card declined", "refund please", "parcel lost"]
    inputs = [{options["on"]: text} for text in texts] if options else texts
    model.learn_many(inputs, ["billing", "billing", "delivery"])
    return model


@each_text_model
@pytest.mark.parametrize("empty", [" ", None, np.nan, pd.NA])
def test_missing_text_is_never_a_word(make, empty):
    model = trained(make)
    model.learn_many(["nan none na <NA>"] * 5, ["delivery"] * 5)
    assert model.predict_proba_one(empty) == model.predict_proba_one("")
    assert model.predict_proba_many(["x", empty])[1] == model.predict_proba_one("")


@each_text_model
@pytest.mark.parametrize(
    ("on", "bad", "message"),
    [
        (None, 42, "int 42.*str"),
        (None, b"hi", "bytes.*decode"),
        (None, {"msg": "hi"}, "dict.*on="),
        ("msg", {"text": "hi"}, "on='msg' is not among.*text"),
        ("msg", "hi", "expects a dict"),
    ],
)
def test_what_is_not_text_is_refused(make, on, bad, message):
    model = trained(make, on=on) if on else trained(make)
    before, good = state_of(model), {on: "fine"} if on else "fine"
    with pytest.raises(TypeError, match=message):
        model.learn_one(bad, "new")
    with pytest.raises(TypeError, match=f"row 1: .*{message}"):
        model.learn_many([good, bad], ["new", "new"])
    assert state_of(model) == before


@each_text_model
def test_what_is_not_a_batch_is_refused(make):
    with pytest.raises(TypeError, match="wrap it in a list"):
        make().predict_many("one text")
    with pytest.raises(TypeError, match="labels, got str"):
        make().learn_many(["a", "b"], "xy")
    with pytest.raises(TypeError, match="set `on`"):
        make().predict_many(pd.DataFrame({"text": ["a"]}))


@each_text_model
def test_odd_characters_are_plain_text(make):
    texts, model = ["ab \ud83d", "nul\0inside", "order:5551234 | x\ny"], make()
    model.learn_many(texts * 3, [0, 1, 2] * 3)
    assert model.predict_many(texts) == [0, 1, 2]


@each_text_model
def test_repetition_has_bounded_influence_and_length_a_limit(make):
    model = trained(make)
    shares = model.predict_proba_one("refund " * 100_000)
    assert shares == model.predict_proba_one("refund " * 11)
    assert sum(shares.values()) == pytest.approx(1)
    with pytest.raises(ValueError, match="limit is 1,000,000"):
        model.learn_one("x" * 1_000_001, "billing")
    with pytest.raises(ValueError, match=r"row 1: .*limit is 1,000,000"):
        model.predict_many(["", "x" * 1_000_001])


@each_text_model
@pytest.mark.parametrize(
    "labels", [[0, "0", np.int64(3), 2.5], [False, True, "x", (1, 2)], [0, 1, 2.5, 3]]
)
@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
def test_labels_come_back_as_they_went_in(make, labels, container):
    texts, model = ["one", "two", "three", "four"], make()
    model.learn_many(texts * 9, labels * 9)
    for predicted in (list(model.predict_many(container(texts))), map(model.predict_one, texts)):
        assert [(label, type(label)) for label in predicted] == [(k, type(k)) for k in labels]


@each_text_model
def test_classes_are_counted_by_pythons_equality_and_never_sorted(make):
    model = make()
    model.learn_many(["a", "b"], [6, 5])
    model.learn_many(["c", "d", "e"], [0, False, 5.0])
    assert list(model.predict_proba_one("a")) == [6, 5, 0]


@each_text_model
@pytest.mark.parametrize("label", [None, math.nan, pd.NA, ["a"]])
def test_a_bad_label_changes_nothing(make, label):
    model = trained(make)
    before = state_of(model)
    with pytest.raises((TypeError, ValueError), match="label"):
        model.learn_one("text", label)
    with pytest.raises((TypeError, ValueError), match=r"row 2: .*label"):
        model.learn_many(["a", "b", "c"], ["new", "billing", label])
    with pytest.raises(ValueError, match="2 inputs but 1 labels"):
        model.learn_many(["a", "b"], ["new"])
    assert state_of(model) == before


@each_classifier
@pytest.mark.parametrize("value", [math.nan, math.inf, 1e300, 10**400, None, "3"])
def test_a_bad_feature_value_changes_nothing(make, value):
    model, inputs = make(), [{"a": 1, "b": 1}, {"a": 1, "b": value}]
    with pytest.raises(ValueError, match="feature 'b'"):
        model.learn_one(inputs[1], 0)
    for batch in (inputs, pd.DataFrame(inputs, dtype=float if type(value) is float else object)):
        with pytest.raises(ValueError, match="row 1: feature 'b'"):
            model.learn_many(batch, [0, 1])
    with pytest.raises(TypeError, match="Ngrams"):
        model.learn_one("raw text", 0)
    assert state_of(model) == state_of(make())


@each_text_model
def test_no_class_and_one_class(make):
    model = make()
    model.learn_many([], [])
    assert (model.predict_one("a"), model.predict_proba_one("a")) == (None, {})
    assert (model.predict_many(["a"]), model.predict_proba_many(["a"])) == ([None], [{}])
    assert model.predict_many(pd.Series(["a"])).tolist() == [None]
    assert model.predict_proba_many(pd.Series(["a"])).shape == (1, 0)
    model.learn_one("a", "only")
    assert model.predict_proba_one("b") == model.predict_proba_one("a") == {"only": 1}
    assert model.predict_many([]) == model.predict_proba_many([]) == []


@each_text_model
def test_weights(make):
    light, heavy, model = trained(make), trained(make), trained(make)
    light.learn_one("tracking", "delivery")
    heavy.learn_one("tracking", "delivery", w=3)
    shares = [each.predict_proba_one("tracking")["delivery"] for each in (light, heavy)]
    assert shares[0] < shares[1]
    model.learn_one("tracking", "new", w=0)
    model.learn_many(["tracking"], ["new"], w=[0])
    for w in (-1, math.nan, math.inf, "1"):
        with pytest.raises((TypeError, ValueError), match="weight"):
            model.learn_one("tracking", "new", w=w)
        with pytest.raises((TypeError, ValueError), match="row 1: the weight"):
            model.learn_many(["a", "b"], ["new", "new"], w=[1, w])
    assert state_of(model) == state_of(trained(make))


@each_text_model
def test_the_other_classes_survive_a_burst_of_one(make):
    rows = list(zip(*text_stream(6000), strict=True))
    burst = [row for row in rows[2000:5000] if row[1] == "class0"][:300]
    model = make()
    model.learn_many(*zip(*rows[:2000], *burst, strict=True))
    others = [(text, label) for text, label in rows[5000:] if "own" in text and label != "class0"]
    assert np.mean([model.predict_one(text) == label for text, label in others]) > 0.8
