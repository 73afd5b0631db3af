import copy
import html.parser
import math

import numpy as np
import pytest

import river_shorttext as rst
from benchmarks import scenarios
from river_shorttext import evaluate
from river_shorttext.blend.parts import PARTS
from tests.support import (
    each_classifier,
    each_text_model,
    last_step,
    plane_of,
    random_vectors,
    state_of,
    text_stream,
)

STREAM = text_stream(11_000, classes=6, words=600)


@pytest.fixture(scope="module", params=[None, random_vectors()], ids=["plain", "vectors"])
def model(request):
    model = rst.ShortTextClassifier(vectors=request.param)
    model.learn_many(STREAM[0][:3000], STREAM[1][:3000])
    model.learn_many(["退款 <b>", "包裹 👍🏽"] * 5, ["class0", "class1"] * 5)
    return model


def test_text_with_no_known_feature_gets_the_priors():
    model = rst.ShortTextClassifier(vectors=random_vectors())
    model.learn_many(["card", "card", "card", "parcel"], ["a", "a", "a", "b"])
    assert model.predict_proba_one("") == model.predict_proba_one("qqq") == {"a": 0.75, "b": 0.25}


def test_probabilities_are_calibrated():
    report = evaluate.prequential(zip(*STREAM, strict=True), rst.ShortTextClassifier())
    assert report.calibration_error < 0.04


@pytest.mark.parametrize("change", scenarios.REBUILT)
def test_it_copes_with_change(change):
    """Three rows in four give their label away, so about 0.8 is the best possible."""
    assert change(rst.ShortTextClassifier(), *STREAM, seed=0) > 0.6


def test_it_recovers_from_traded_labels_sooner_than_without_rerouting():
    without = rst.ShortTextClassifier()
    without.assemble(PARTS.keys() - {"Rerouting"}, without.recipe)
    scores = [
        scenarios.swap(each, *STREAM, seed=0) for each in (without, rst.ShortTextClassifier())
    ]
    assert scores[1] > scores[0] + 0.03
    assert state_of(copy.deepcopy(without)) == state_of(without)


def test_a_rare_class_is_learnt_beside_a_dominant_one():
    rows = [
        ("fraud alert", "rare") if i % 100 == 99 else (f"hi {i % 7}", "usual") for i in range(3000)
    ]
    report = evaluate.prequential(rows, rst.ShortTextClassifier())
    assert report.per_class["rare"].recall > 0.9
    assert report.per_class["usual"].recall > 0.99


def test_vectors_carry_over_to_words_never_labelled():
    words = [f"{chr(0x4E00 + index)}" for index in range(400)]
    matrix = np.random.default_rng(0).normal(size=(400, 8)) + 2 * (np.arange(400) % 2)[:, None]
    labels = np.random.default_rng(1).permutation(400).tolist()
    texts, labels = [words[index] for index in labels], [index % 2 for index in labels]
    many, one = (rst.ShortTextClassifier(vectors=rst.WordVectors(words, matrix)) for _ in range(2))
    many.learn_many(texts[:300], labels[:300])
    assert np.mean(np.equal(many.predict_many(texts[300:]), labels[300:])) > 0.9
    for text, label in zip(texts[:300], labels, strict=False):
        one.learn_one(text, label)
    assert state_of(one) == state_of(many)


def test_counts_never_reach_the_end_of_float32():
    model = rst.ShortTextClassifier()
    model.feature_table["max_count"][:] = 100
    model.learn_many([f"a {n}" for n in range(800)], [0, 0, 1, 0] * 200)
    assert 30 < plane_of(model, "counts").max() < 100


@pytest.mark.parametrize(
    "text",
    ["OWN1X3 word7, own2x1  word7 own1x3!", "请退款 <b> \ud83d 👍🏽\0", "unknown", "", "word1"],
)
def test_an_explanation_adds_up_and_points_into_the_text(model, text):
    before, explanation = state_of(model), model.explain_one(text)
    shares = model.predict_proba_one(text)
    assert [explanation.label, explanation.rival] == sorted(shares, key=shares.get, reverse=True)[
        :2
    ]
    assert explanation.score == pytest.approx(
        math.log(shares[explanation.label] / shares[explanation.rival])
    )
    words = sum(word.weight for word in explanation.words)
    assert words + explanation.prior + explanation.relabelling == pytest.approx(
        explanation.score, abs=1e-4
    )
    assert [word.text for word in explanation.words] == [
        text[w.start : w.end] for w in explanation.words
    ]
    assert model.debug_one(text).encode()
    assert state_of(model) == before


def test_the_words_account_for_all_but_the_prior():
    model = rst.ShortTextClassifier()
    model.learn_many(*STREAM)
    explanation = model.explain_one("own1x3 own1x4 zzz own2x1")
    weights = [word.weight for word in explanation.words]
    assert (explanation.label, explanation.rival) == ("class1", "class2")
    assert min(weights[:2]) > weights[2] == 0 > weights[3]
    rows = dict(zip(model.labels, model.feature_table["rows"], strict=True))
    expected = model.feature_table["trust"][0, 0] * math.log(rows["class1"] / rows["class2"])
    assert explanation.prior == pytest.approx(expected, abs=1e-4)


def test_a_notebook_shows_text_as_text(model):
    text, tags, shown = "<script>alert(1)</script> $x$ &amp;", set(), []
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), shown.append
    parser.feed(model.explain_one(text)._repr_html_())
    assert "script" not in tags
    assert "".join(shown).endswith(text)
    assert "\x1b" not in model.debug_one("\x1b[31m")


def test_explaining_needs_no_classes():
    model = rst.ShortTextClassifier()
    assert model.explain_one("hello").label is None
    model.learn_one("hello", "only")
    assert model.debug_one("hello") == "only (100.0%)"


@each_classifier
def test_debug_one_of_the_separate_classifiers(make):
    model = make()
    model.learn_many([{"card": 1}, {"parcel": 1}] * 5, ["billing", "delivery"] * 5)
    verdict, *lines = model.debug_one({"parcel": 1, "card": 3}).splitlines()
    parts = {line.split()[1]: float(line.split()[0]) for line in lines}
    assert verdict.startswith("billing")
    assert verdict.endswith("rather than delivery")
    assert parts["card"] > parts["(total)"] > 0 > parts["parcel"]


@each_text_model
def test_renaming_changes_the_name_alone(make):
    model = make()
    model.learn_many(*text_stream(300))
    before = model.predict_proba_one("own1x1 word3")
    last_step(model).rename_label("class1", 7)
    assert model.predict_proba_one("own1x1 word3") == {
        7 if label == "class1" else label: share for label, share in before.items()
    }


@each_text_model
@pytest.mark.parametrize("classes", [3, 8])
def test_a_mistyped_label_can_be_merged_or_removed(make, classes):
    texts, labels = text_stream(1500, classes)
    for fix in (lambda m: m.rename_label("clas0", "class0"), lambda m: m.remove_label("clas0")):
        model = make()
        model.learn_many(["own0x1 typo", *texts], ["clas0", *labels])
        fix(last_step(model))
        assert sorted(model.predict_proba_one("typo")) == sorted(set(labels))
        assert sum(model.predict_proba_one("typo").values()) == pytest.approx(1)
        assert model.predict_many([f"own{n}x1" for n in range(classes)]) == sorted(set(labels))
        model.learn_many(["fresh"] * 3, ["clas0"] * 3)
        assert "clas0" in model.predict_proba_one("fresh")


def test_merged_bayes_counts_are_those_of_the_right_label():
    texts, labels = text_stream(300)
    merged, right = (rst.Ngrams() | rst.WeightedNB() for _ in range(2))
    merged.learn_many(texts, labels)
    merged[-1].rename_label("class3", "class0")
    right.learn_many(texts, [label.replace("3", "0") for label in labels])
    assert state_of(merged) == state_of(right)


@each_text_model
def test_removing_the_last_label_and_an_unknown_one(make):
    model = make()
    model.learn_one("hello", "only")
    with pytest.raises(KeyError, match="'other' is not one of the labels"):
        last_step(model).remove_label("other")
    with pytest.raises(ValueError, match="missing"):
        last_step(model).rename_label("only", None)
    last_step(model).remove_label("only")
    assert (model.predict_one("hello"), model.predict_many(["hello"])) == (None, [None])
    model.learn_one("hello", "again")
    assert model.predict_proba_one("hello") == {"again": 1}
