"""The tagger's counts and answers, against the same in plain Python."""

import collections
import random

import numpy as np
import pytest

import river_shorttext as rst
from tests.support import tagged_stream


def features_of(tagger, text):
    row = tagger.row_of(text)
    size = row.offsets[1] - 1  # without the feature for the whole text
    return dict(zip(row.ids[:size].tolist(), row.values[:size].tolist(), strict=True))


def planes_of(tagger):
    """For each plane, a feature's numbers: first for all rows, then for each tag."""
    table = tagger.learnt_state()["table"]
    rows, width = table["ids"].tolist(), len(tagger.labels) + 1
    planes = {}
    for name, numbers in table["feature"].items():
        if "classes" in table:
            listed, numbers = numbers, np.zeros((len(rows), width))
            owners = np.arange(len(rows)).repeat(np.diff(table["offsets"]))
            numbers[owners, table["classes"]] = listed
        planes[name] = collections.defaultdict(lambda: np.zeros(width))
        planes[name].update(zip(rows, numbers.astype(float), strict=True))
    return planes


@pytest.mark.parametrize("tags", [5, 110])
def test_each_text_counts_once_with_its_latest_tags(tags):
    rng, tagger, latest = random.Random(0), rst.ShortTextTagger(), {}
    texts, named = tagged_stream(500, tags)
    names = [f"tag{tag}" for tag in range(tags)]
    tagger.learn_one("", dict.fromkeys(names, False))
    tagger.feature_table["untested"][:] = 1e30  # so that no row is discounted as a correction
    for text, true in dict(zip(texts, named, strict=True)).items():
        known = latest[text] = {}
        for _ in range(rng.choice([0, 1, 3])):
            part = {tag: tag in true for tag in rng.sample(names, 3)}
            tagger.learn_one(text, part)
            known |= part
        if rng.random() < 0.7:
            tagger.learn_one(text, true)
            known |= {tag: tag in true for tag in names}
        if known and rng.random() < 0.3:
            tag = rng.choice(list(known))
            known[tag] = not known[tag]
            tagger.learn_one(text, {tag: known[tag]})
    expected = collections.defaultdict(lambda: np.zeros((2, tags)))
    for text, known in latest.items():
        own = np.array([(known.get(tag, False), tag in known) for tag in names]).T
        for feature, value in features_of(tagger, text).items():
            expected[feature] += value * own
    planes = planes_of(tagger)
    for feature, (present, asked) in expected.items():
        counts = planes["counts"][feature]
        assert counts[1:] == pytest.approx(present, abs=2e-3)
        assert counts[0] + planes["asked"][feature][1:] == pytest.approx(asked, abs=2e-3)


def rough_log2(x):
    mantissa, exponent = np.frexp(x)
    return exponent + 2 * mantissa - 2


def sigmoid(x):
    return 1 / (1 + np.exp(-np.clip(x, -15, 15)))


def expected_probabilities(tagger, planes, text):
    table, features = tagger.feature_table, features_of(tagger, text)
    counts, z, root, asked = (
        np.array([planes[name][feature] for feature in features])
        for name in ("counts", "z", "root", "asked")
    )
    smoothing, rows = table["smoothing"], table["rows"]
    values = np.array(list(features.values()))[:, None] * (z[:, :1] + table["bland"])
    known = counts[:, :1] + asked[:, 1:] + smoothing
    chance, length = counts[:, 1:] / known, np.linalg.norm(values)
    rate = (rows[1:] + 0.5) / (rows[0] + table["rows_asked"][1:] + 1 + 0.2 * len(rows))
    inputs = values * (np.sqrt(chance) + table["stranger"])
    weights = -z[:, 1:] * table["alpha"] / (table["beta"] + root[:, 1:])
    best = chance.max(axis=0)
    familiar = (values * counts[:, :1] / (counts[:, :1] + smoothing)).sum()
    usual_surprise = rough_log2(1 - rate) * familiar / 2
    experts = [
        1,
        np.log(rate / (1 - rate)),
        (values * rough_log2(chance / rate + smoothing / known)).sum(0) * np.log(2) / length**0.5,
        (usual_surprise - (values * rough_log2(1 - chance)).sum(axis=0)) * np.log(2) / length**0.5,
        rough_log2((best / (1 - best) * (1 - rate) / rate) ** 2 + 1) * np.log(2) / 2,
        (weights * inputs).sum(axis=0) * 20**0.5 / np.linalg.norm(inputs, axis=0),
    ]
    trust = [table["trust"][0, at] + table[f"own_trust_{at}"][1:] for at in range(len(experts))]
    margin = sum(own * score for own, score in zip(trust, experts, strict=True))
    likely, usual = (rough_log2(p.sum() - p + 0.05) * np.log(2) for p in (sigmoid(margin), rate))
    sharpness, rivalry, shift, bend = table["calibration"][0, :4]
    return sigmoid((sharpness + bend * (margin > 0)) * margin + rivalry * (likely - usual) + shift)


@pytest.mark.parametrize("tags", [5, 20, 110])
def test_probabilities_follow_from_the_saved_numbers(tags):
    tagger, (texts, named) = rst.ShortTextTagger(), tagged_stream(900, tags)
    tagger.learn_many(texts[:700], named[:700])
    tagger.learn_many(
        texts[700:], [{"tag0": "tag0" in y, "tag1": "tag1" in y} for y in named[700:]]
    )
    planes = planes_of(tagger)
    for text in tagged_stream(30, tags, seed=1)[0]:
        found = [chance[True] for chance in tagger.predict_proba_one(f"{text} new").values()]
        expected = expected_probabilities(tagger, planes, f"{text} new")
        assert found == pytest.approx(expected, rel=2e-3, abs=1e-6)
