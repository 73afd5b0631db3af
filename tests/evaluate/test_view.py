"""The view through which other packages use a model."""

import pytest
from river import feature_extraction, naive_bayes

import river_shorttext as rst
from river_shorttext.models.protocol import ModelView
from tests.support import text_stream

TEXTS, LABELS = text_stream(400)


@pytest.mark.parametrize("top", [1, 2, 1000])
@pytest.mark.parametrize(
    "make",
    [
        rst.ShortTextClassifier,
        lambda: rst.ShortTextClassifier(on="body"),
        lambda: rst.Ngrams(on="body") | rst.WeightedNB(),
    ],
)
def test_ranks_are_those_of_predict_proba_one(make, top):
    view = ModelView(model := make())
    model.learn_many(view.inputs_for(TEXTS), LABELS)
    asked = [*TEXTS[:20], ""]
    ranks = view.ranked(view.inputs_for(asked), top)
    for row, x in enumerate(view.inputs_for(asked)):
        expected = sorted(model.predict_proba_one(x).items(), key=lambda item: -item[1])[:top]
        assert [labels[row] for labels, _ in ranks] == [label for label, _ in expected]
        assert [shares[row] for _, shares in ranks] == pytest.approx([p for _, p in expected])


def test_a_label_that_the_model_lacks_has_no_explanation():
    view = ModelView(model := rst.Ngrams() | rst.FTRLOneVsRest())
    model.learn_many(["card declined", "parcel lost"], ["billing", "delivery"])
    assert view.explain("card", ("delivery", "billing")).label == "delivery"
    assert view.explain("card", ("billing", "returns")) is None


def test_a_river_model_has_none_of_the_extras():
    view = ModelView(feature_extraction.BagOfWords() | naive_bayes.MultinomialNB())
    assert not view.is_compiled
    assert (view.drifts, view.rows_watched, view.relabelled) == ([], 0, {})
    assert view.explain("card") is None
    with pytest.raises(TypeError, match="classifier of this package"):
        view.ranked(["card"], 1)
