"""Moments, delays and metrics against River, and what a report says of time."""

import datetime
import html
import itertools
import pickle
import random
import tracemalloc

import pytest
import river.evaluate
from river import metrics, stream, utils

import river_shorttext as rst
from river_shorttext import evaluate
from river_shorttext.evaluate import progressive
from tests.models.test_events import CHANGE, after, later, rows_of
from tests.support import state_of, tagged_stream, text_stream

START, HOUR = datetime.datetime(2024, 3, 1), datetime.timedelta(hours=1)


def dated(rows, jitter=0):
    rng = random.Random(0)
    hours = itertools.accumulate(rng.choice([0, 0, 1, 2]) for _ in itertools.count())
    for (text, label), hour in zip(rows, hours, strict=False):
        time, wait = START + (hour + rng.randint(0, jitter)) * HOUR, rng.randrange(30) * HOUR
        yield {"text": text, "time": time, "hour": hour, "wait": wait}, label


def model():
    return rst.ShortTextClassifier(on="text")


ROWS = list(dated(zip(*text_stream(500), strict=True), jitter=2))
TIMINGS = [
    {"moment": "time", "delay": 4 * HOUR},
    {"moment": "time", "delay": 0 * HOUR},
    {"moment": "time", "delay": "wait"},
    {"moment": lambda x: x["time"], "delay": lambda x, y: x["wait"] * (y != "class1")},
    {"moment": "hour", "delay": 7},
    {"moment": "time"},
    {"delay": lambda x, y: len(x["text"])},
    {"delay": 9},
    {},
]


@pytest.fixture
def short_segments(monkeypatch):
    monkeypatch.setattr(progressive, "_SEGMENT_ROWS", 130)


@pytest.mark.parametrize("timing", TIMINGS)
def test_every_prediction_is_rivers(timing, short_segments):
    theirs, expected = model(), {}
    for row, x, y in stream.simulate_qa(ROWS, timing.get("moment"), timing.get("delay")):
        if y is None:
            expected[row] = theirs.predict_one(x)
        else:
            theirs.learn_one(x, y)
    batches = evaluate.iter_predictions(ROWS, ours := model(), **timing)
    assert [y for batch in batches for y in batch.predicted] == list(expected.values())
    assert state_of(ours) == state_of(theirs)


@pytest.mark.parametrize("timing", TIMINGS[2::3])
@pytest.mark.parametrize(
    "make",
    [
        metrics.MacroF1,
        metrics.CrossEntropy,
        lambda: metrics.Accuracy() + metrics.CohenKappa(),
        lambda: utils.Rolling(metrics.Accuracy, window_size=37),
    ],
)
def test_any_metric_gets_rivers_value(make, timing, short_segments):
    expected = river.evaluate.progressive_val_score(ROWS, model(), make(), **timing)
    report = evaluate.prequential(ROWS, model(), metric=make(), **timing)
    assert report.metric.get() == pytest.approx(expected.get())


def test_a_tagger_takes_a_multi_output_metric():
    rows = list(zip(*tagged_stream(400), strict=True))
    metric = metrics.multioutput.MicroAverage(metrics.F1())
    report = evaluate.prequential(rows, rst.ShortTextTagger(), metric=metric)
    assert metric.get() == pytest.approx(report.micro_f1, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delay": HOUR}, "needs a `moment`"),
        ({"moment": "when"}, "moment='when' is not a key"),
        ({"moment": "text", "delay": HOUR}, "gives datetimes"),
        ({"moment": "time", "delay": -HOUR}, "negative"),
        ({"metric": metrics.MacroF1}, "River metric"),
        ({"metric": metrics.MAE()}, "cannot score"),
    ],
)
def test_misuse_is_explained(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate.prequential(ROWS, model(), **options)


def test_memory_does_not_grow_with_the_stream():
    def peak(rows):
        texts = ((f"{row % 7} {row // 7 % 5}", row % 7) for row in range(rows))
        tracemalloc.start()
        try:
            evaluate.prequential(dated(texts), model(), delay=HOUR, moment="time")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(300)
    assert peak(75_000) < 1.1 * peak(25_000)


FLOOD = [(f"flood <b>{x}", y) for x, y in later(shared="other")]


@pytest.mark.parametrize("options", [{}, {"delay": 50 * HOUR}, {"chunk_size": 64}])
def test_a_change_has_its_date_words_and_example(options, short_segments):
    rows = list(dated([(f"sunny {x}", y) for x, y in rows_of(CHANGE)] + FLOOD))
    report = evaluate.prequential(rows, model(), moment="time", **options)
    [change] = pickle.loads(pickle.dumps(report)).changes
    assert abs(change.row - CHANGE) <= 100
    assert change.moment == rows[change.row][0]["time"]
    assert "flood" in change.rose[:2]
    assert "sunny" in change.fell[:2]
    assert change.example.startswith("flood")
    page = html.unescape(report._repr_html_())
    assert "of 2,600 texts from 1 Mar 2024 to" in page
    assert f"{change.moment.day} {change.moment:%b %Y}" in page
    assert "flood &lt;b&gt;" in page


def test_shares_over_time_are_those_of_the_rows(short_segments):
    rows = rows_of(7000, topics=[0, 1]) + rows_of(5001, topics=[1, 2, 2, 3])
    line = evaluate.prequential(rows, rst.Ngrams() | rst.WeightedNB()).timeline
    edges, shares = line.shares([0, 2])
    for (start, stop), own in zip(itertools.pairwise(edges), shares.T, strict=True):
        counts = [sum(y in some for _, y in rows[start:stop]) for some in ([0], [2], [1, 3])]
        assert own * (stop - start) == pytest.approx(counts)
    assert edges[-1] == len(rows)


def test_a_model_that_looks_for_no_drift_has_its_falls_marked():
    rows = rows_of(CHANGE) + later(label=lambda y: (y + 1) % 8)
    report = evaluate.prequential(rows, rst.Ngrams() | rst.WeightedNB())
    assert (report.drifts, [change.row for change in report.changes]) == ([], [CHANGE])


@pytest.mark.parametrize("kind", ["blend", "bayes", "tagger"])
def test_a_stream_without_labels_is_surveyed(kind, tmp_path):
    trained = {"bayes": rst.Ngrams() | rst.WeightedNB(), "tagger": rst.ShortTextTagger()}.get(kind)
    texts, labels = zip(*rows_of(CHANGE), strict=True)
    if trained:
        trained.learn_many(texts, [[y] for y in labels] if kind == "tagger" else labels)
    before = state_of(trained := trained or after([]))
    report = evaluate.survey((x for x, _ in rows_of(CHANGE, 5) + FLOOD), trained)
    assert state_of(trained) == before
    assert report.rows == CHANGE + len(FLOOD)
    assert [("flood" in c.rose, abs(c.row - CHANGE) <= 100) for c in report.changes] == [(1, 1)]
    report.to_html(tmp_path / "page.html")
    assert "accuracy is unknown" in (tmp_path / "page.html").read_text()
