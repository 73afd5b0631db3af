import itertools
import pickle
import random

import pytest
from river import drift

import river_shorttext as rst
from river_shorttext import evaluate
from tests.models.test_ftrl import PAPER, Reference
from tests.support import feature_stream, state_of


def drifting_stream():
    inputs, labels = feature_stream(1200, classes=3)
    return inputs, labels[:800] + [(label + 1) % 3 for label in labels[800:]]


@pytest.mark.parametrize("decay", [1, 0.1])
def test_it_follows_the_papers_rule(decay):
    references, chunk, hits, before, expected = {}, [], 0, None, []

    def learn(x, y):
        references.setdefault(y, Reference(**PAPER))
        for label, each in references.items():
            each.learn(x, label == y, 1)

    for row, (x, y) in enumerate(zip(*drifting_stream(), strict=True), 1):
        chunk.append((x := x | {None: 1.0}, y))
        hits += y == max(references, key=lambda label: references[label].chance(x), default=None)
        learn(x, y)
        if len(chunk) == 50:
            if before is not None and before - hits > 5:
                expected.append(row)
                for each, i in itertools.product(references.values(), [*references[y].z]):
                    each.z[i], each.n[i] = each.z[i] * decay, each.n[i] * decay**2
                for pair in chunk * 2:
                    learn(*pair)
            chunk, hits, before = [], 0, hits

    model = rst.FTRLOneVsRest(**PAPER, drift=rst.TimeFactor(50, decay=decay))
    model.learn_many(*drifting_stream())
    assert 850 in expected
    assert [(each.since, each.row) for each in model.drifts] == [(800, 850)]
    chances = [each.chance({"hint1": 1, None: 1}) for each in references.values()]
    got = list(model.predict_proba_one({"hint1": 1}).values())
    assert got == pytest.approx([chance / sum(chances) for chance in chances], rel=1e-4)


TRIGGERS = [
    rst.TimeFactor(40, decay=0.5),
    rst.TimeFactor(detector=drift.ADWIN()),
    drift.binary.DDM(),
]


@pytest.mark.parametrize("trigger", TRIGGERS, ids=["threshold", "adwin", "ddm"])
def test_splitting_and_pickling_change_nothing(trigger):
    inputs, labels = drifting_stream()
    weights = [(row % 7 > 0) * (1 + row % 2) for row in range(1200)]
    one, many = rst.FTRLOneVsRest(drift=trigger), rst.FTRLOneVsRest(drift=trigger)
    for row in zip(inputs, labels, weights, strict=True):
        one.learn_one(*row)
    for start, stop in itertools.pairwise([0, 1, 47, 47, 500, 830, 831, 1200]):
        many.learn_many(inputs[start:stop], labels[start:stop], weights[start:stop])
        many = pickle.loads(pickle.dumps(many))
    assert any(each.row > 800 * 6 / 7 for each in one.drifts)
    assert many.drifts == one.drifts
    assert state_of(many)["table"] == state_of(one)["table"]


@pytest.mark.parametrize("name", ["DDM", "EDDM", "FHDDM", "HDDMA", "HDDMW"])
def test_every_one_sided_detector_finds_a_worsening(name):
    rng = random.Random(0)
    model = rst.FTRLOneVsRest(drift=getattr(drift.binary, name)())
    for noise in (0.05, 0.5):
        model.learn_many([{"a": 1}] * 3000, [rng.random() < noise for _ in range(3000)])
    assert any(3000 < each.row <= 3300 for each in model.drifts)


def test_the_report_counts_drifts_from_its_own_first_row():
    rows = [({"a": 1}, 0), ({"b": 1}, 1)] * 100
    swapped = [(x, 1 - y) for x, y in rows]
    model = rst.FTRLOneVsRest(drift=rst.TimeFactor())
    assert [each.row for each in evaluate.prequential(rows + swapped, model).drifts] == [300]
    again = evaluate.prequential(swapped * 100 + rows, model)
    assert [each.row for each in again.drifts] == [20_100]


@pytest.mark.parametrize("options", [{"chunk_size": 0}, {"decay": 0}, {"detector": "ADWIN"}])
def test_bad_parameters_are_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        rst.TimeFactor(**options)
