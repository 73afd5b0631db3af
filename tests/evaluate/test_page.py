import pickle

import pytest
from river import dummy

import river_shorttext as rst
from river_shorttext import datasets, evaluate

STREAM = datasets.SupportMessages()


@pytest.fixture(scope="module")
def report():
    return evaluate.prequential(STREAM, rst.ShortTextClassifier())


def test_the_surest_mistakes_are_kept(report):
    wrong = [
        (confidence, batch.start + i)
        for batch in evaluate.iter_predictions(STREAM, rst.ShortTextClassifier())
        for i, confidence in enumerate(batch.confidence)
        if batch.predicted[i] != batch.truth[i] and confidence < 1  # 1 with a single class
    ]
    assert [(m.confidence, m.row) for m in report.mistakes] == sorted(wrong, reverse=True)[:12]


@pytest.mark.parametrize("model", [rst.ShortTextClassifier(), rst.Ngrams() | rst.WeightedNB()])
def test_a_mistake_is_explained_against_its_true_label(model):
    topics = {"card": "billing", "parcel": "delivery", "login": "account"}
    stream = [(f"{word} {n}{label}", label) for n in range(50) for word, label in topics.items()]
    [mistake, *_] = evaluate.prequential([*stream, ("the card", "account")], model).mistakes
    explanation = mistake.explanation
    assert (mistake.row, explanation.label, explanation.rival) == (150, "billing", "account")
    assert explanation.words[0].weight < 0 < explanation.words[1].weight


def test_a_report_is_pickled_without_its_model(report):
    pickled = pickle.dumps(report)
    assert len(pickled) < 30_000
    assert pickle.loads(pickled).mistakes == report.mistakes


def test_the_drift_is_marked_and_the_calm_before_it_is_not(report):
    assert abs(report.changes[0].row - STREAM.drift_at) < 50
    [marks] = report.plot().axes[0].collections
    assert marks.get_segments()[0][0, 0] == report.changes[0].row


def test_users_text_stays_text(tmp_path):
    stream = [("<script>a</script>", "<img src=x>"), ("$x$ \ud800", 'إرجاع"账单')] * 30
    report = evaluate.prequential(
        [*stream, (stream[0][0], stream[1][1])], rst.ShortTextClassifier()
    )
    evaluate.to_html({"<i>$\\broken$": report}, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert not any(markup in page for markup in ("<script", "<img src=x", "<i>", '"账单', "http:"))
    assert "&lt;img src=x&gt;" in page
    assert "after it had learnt these rows" in page


def test_any_reports_share_a_page(report, tmp_path):
    empty = evaluate.prequential([], rst.ShortTextClassifier())
    rivers = evaluate.prequential(STREAM.take(50), dummy.PriorClassifier())
    evaluate.to_html([report, empty, rivers], tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.count("<h2>") == 3
    assert "nan%" not in page
