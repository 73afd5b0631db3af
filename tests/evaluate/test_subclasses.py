"""A subclass loses the fast paths only if it changes what they would skip."""

import pytest

import river_shorttext as rst
from river_shorttext import evaluate
from river_shorttext.models.protocol import ModelView
from tests.support import text_stream

STREAM = list(zip(*text_stream(400), strict=True))


class Plain(rst.ShortTextClassifier):
    def __init__(self):
        super().__init__(max_memory_mb=8)

    def route(self, text):
        return f"queue/{self.predict_one(text)}"


class Words(rst.Ngrams):
    pass


class Bayes(rst.WeightedNB):
    pass


class Counting:
    lessons = 0

    def learn_one(self, x, *args):
        self.lessons += 1
        if args:
            super().learn_one(x, *args)


def predictions(model):
    [batch] = evaluate.iter_predictions(STREAM, model)
    return batch.predicted, pytest.approx(batch.confidence.tolist(), nan_ok=True)


@pytest.mark.parametrize(
    ("make", "original"),
    [
        (Plain, rst.ShortTextClassifier),
        (lambda: Words() | Bayes(), lambda: rst.Ngrams() | rst.WeightedNB()),
    ],
)
def test_a_plain_subclass_gets_the_same_report_from_compiled_code(make, original):
    assert ModelView(make()).is_compiled
    mine, theirs = (evaluate.prequential(STREAM, model()) for model in (make, original))
    assert (mine.accuracy, mine.coverage) == (theirs.accuracy, theirs.coverage)
    assert [each.explanation is not None for each in mine.mistakes] == [True] * len(theirs.mistakes)


def test_its_own_way_to_learn_is_used_and_it_is_still_calibrated():
    model = type("Mine", (Counting, rst.ShortTextClassifier), {})()
    predicted, confidence = predictions(model)
    [expected] = evaluate.iter_predictions(STREAM, rst.ShortTextClassifier())
    assert (expected.predicted, expected.confidence.tolist()) == (predicted, confidence)
    assert model.lessons == len(STREAM)


def test_a_transformer_that_adds_learning_is_taught():
    model = type("Mine", (Counting, rst.Ngrams), {})() | rst.WeightedNB()
    evaluate.prequential(STREAM, model)
    assert model[0].lessons == len(STREAM)


def test_its_own_answer_is_scored():
    class Stubborn(rst.ShortTextClassifier):
        def predict_one(self, x):
            return "class0"

    assert set(predictions(Stubborn())[0]) == {"class0"}
