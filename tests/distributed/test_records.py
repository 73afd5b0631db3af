import numpy as np
import pandas as pd
import pytest

import river_shorttext as rst
from river_shorttext import distributed, evaluate
from tests.models.test_records import COLUMNS, tickets


def test_records_are_sharded():
    records, labels = tickets(7000)
    frame, local = pd.DataFrame(records), rst.ShortTextClassifier(**COLUMNS)
    with distributed.Sharded(local.clone(), workers=2) as sharded:
        for each in local, sharded:
            each.learn_many(frame[:5000], labels[:5000])
        shares = sharded.predict_proba_many(frame[5000:])
        assert sharded.traffic.jobs
    np.testing.assert_allclose(shares, sharded.model.predict_proba_many(frame[5000:]), atol=1e-9)
    expected = np.mean(local.predict_many(frame[5000:]) == labels[5000:])
    assert np.mean(shares.idxmax(axis=1) == labels[5000:]) == pytest.approx(expected, abs=0.015)


def test_records_are_compared():
    stream, model = list(zip(*tickets(500), strict=True)), rst.ShortTextClassifier(**COLUMNS)
    results = distributed.compare({"model": model}, {"tickets": stream})
    assert results["model", "tickets"].confusion == evaluate.prequential(stream, model).confusion
