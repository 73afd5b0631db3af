import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn
from river import feature_extraction, naive_bayes
from sklearn import metrics
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.utils import estimator_checks

import river_shorttext as rst
from river_shorttext.sklearn import Classifier, Tagger
from tests.encoders import Topics, topic_rows
from tests.support import random_vectors, state_of, tagged_stream, text_stream

TEXTS, LABELS = text_stream(400)
CODES = np.unique(LABELS, return_inverse=True)[1]
MODELS = {
    "short text": rst.ShortTextClassifier,
    "ftrl": lambda: rst.Ngrams() | rst.FTRLOneVsRest(drift=rst.TimeFactor()),
    "bayes": lambda: rst.Ngrams() | rst.WeightedNB(),
    "union": lambda: (
        (rst.Ngrams() + rst.Word2vecExtender(random_vectors(), threshold=20)) | rst.FTRLOneVsRest()
    ),
}


def with_river_step():
    return feature_extraction.TFIDF() | rst.FTRLOneVsRest()


def probabilities_of(model, inputs, classes):
    return [[model.predict_proba_one(x).get(label, 0) for label in classes] for x in inputs]


@pytest.mark.parametrize("build", MODELS.values(), ids=MODELS)
def test_a_fit_is_learn_many_on_a_copy(build):
    given, twin, weights = build(), build(), np.arange(400) % 3
    classifier = Classifier(given).fit(["stale"], ["gone"]).fit(TEXTS, LABELS, weights)
    twin.learn_many(TEXTS, LABELS, w=weights)
    assert state_of(classifier.model_) == state_of(twin)
    assert state_of(given) == state_of(build())
    assert classifier.classes_.tolist() == sorted(set(LABELS))
    expected = probabilities_of(twin, TEXTS, classifier.classes_)
    np.testing.assert_allclose(classifier.predict_proba(TEXTS), expected, atol=1e-6)
    restored = pickle.loads(pickle.dumps(classifier))
    np.testing.assert_array_equal(restored.predict_proba(TEXTS), classifier.predict_proba(TEXTS))
    with pytest.raises(NotFittedError):
        clone(classifier).predict(TEXTS)


def test_a_pipeline_with_rivers_steps_learns_row_by_row():
    twin, weights = with_river_step(), np.arange(400) % 3
    for text, label, weight in zip(TEXTS, LABELS, weights.tolist(), strict=True):
        if weight:
            twin.learn_one(text, label, w=weight)
    classifier = Classifier(with_river_step()).fit(pd.Series(TEXTS), LABELS, weights)
    expected = probabilities_of(twin, TEXTS, classifier.classes_)
    np.testing.assert_allclose(classifier.predict_proba(TEXTS), expected, atol=1e-6)


@pytest.mark.parametrize("build", [rst.ShortTextClassifier, with_river_step])
def test_rows_sorted_by_label_cost_little(build):
    (texts, labels), test = topic_rows(600), topic_rows(400, seed=1)
    rows = np.argsort(labels, kind="stable")
    as_they_came = Classifier(build()).fit(texts, labels).score(*test)
    grouped = Classifier(build()).fit(np.array(texts)[rows], np.array(labels)[rows])
    assert grouped.score(*test) > as_they_came - 0.03 > 0.7


@pytest.mark.parametrize(
    "kind",
    [tuple, np.array, lambda v: np.array(v, object), pl.Series]
    + [lambda v, t=t: pd.Series(v, range(len(v), 0, -1), t) for t in ("string", "category")],
)
@pytest.mark.parametrize("name", ["short text", "bayes"])
def test_any_container_gives_the_same_answers(kind, name):
    expected = Classifier(MODELS[name]()).fit(TEXTS, LABELS).predict_proba(TEXTS)
    classifier = Classifier(MODELS[name]()).fit(kind(TEXTS), kind(LABELS))
    np.testing.assert_array_equal(classifier.predict_proba(kind(TEXTS)), expected)
    assert classifier.predict([]).shape == (0,)


@pytest.mark.parametrize(
    "y", [(9 - CODES).astype(np.int8), CODES > 0, CODES * 2.0, np.array(LABELS, object)]
)
def test_labels_keep_their_dtype_and_can_be_saved(y, tmp_path):
    classifier = Classifier().fit(TEXTS, y).partial_fit(TEXTS[:1], y[:1])
    predicted = classifier.predict(TEXTS)
    assert predicted.dtype == classifier.classes_.dtype == y.dtype
    assert (predicted == y).mean() > 0.8
    rst.save(classifier.model_, tmp_path / "a.model")
    assert set(rst.load(tmp_path / "a.model").labels) == set(y)


def test_records_are_cross_validated_and_their_columns_searched():
    frame = pd.DataFrame({"noise": TEXTS[::-1], "body": TEXTS, "tier": CODES % 2})
    grid = [
        {"model__on": ["noise", "body"]},
        {"model__on": ["body"], "model__metadata": [["tier"]]},
    ]
    search = GridSearchCV(Classifier(), grid, cv=3).fit(frame, LABELS)
    noise, body, both = search.cv_results_["mean_test_score"]
    assert noise < 0.5 < body < both
    assert search.predict(frame.to_dict("records")).tolist() == search.predict(frame).tolist()


def test_scorers_agree_with_predictions_out_of_fold():
    folds, texts = KFold(2, shuffle=True, random_state=0), np.array(TEXTS)
    shares = cross_val_predict(Classifier(), texts, LABELS, cv=folds, method="predict_proba")
    losses = cross_val_score(Classifier(), texts, LABELS, cv=folds, scoring="neg_log_loss")
    assert -losses.mean() == pytest.approx(metrics.log_loss(LABELS, shares))
    assert cross_val_score(Classifier(), texts, LABELS, scoring="roc_auc_ovr").min() > 0.8
    assert cross_val_score(Classifier(), texts, CODES == 1, scoring="roc_auc").min() > 0.8


def test_a_search_reaches_nested_parameters_on_two_processes():
    model = MODELS["ftrl"]()
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), Classifier(model))
    step = "classifier__model__FTRLOneVsRest__"
    grid = {f"{step}l1": [1e3, 0.01], f"{step}drift__threshold": [0.3]}
    searches = [GridSearchCV(pipeline, grid, cv=2, n_jobs=n).fit(TEXTS, LABELS) for n in (1, 2)]
    one, two = (search.cv_results_["mean_test_score"].tolist() for search in searches)
    assert one == two
    best = searches[1].best_estimator_[-1].model_[-1]
    assert (best.l1, best.drift.threshold) == (0.01, 0.3)
    assert repr(model) == repr(MODELS["ftrl"]())


def test_a_step_and_its_parameters_can_be_set_together():
    classifier = Classifier().set_params(
        model__FTRLOneVsRest__alpha=3,
        model__FTRLOneVsRest=rst.WeightedNB(complement=True),
        model__TransformerUnion__Ngrams__chars=4,
        model=MODELS["union"](),
    )
    union, bayes = classifier.model.steps.values()
    assert (union["Ngrams"].chars, bayes.alpha, bayes.complement) == (4, 3, True)
    with pytest.raises(ValueError, match="Invalid parameter 'model__alpha'"):
        classifier.set_params(model__alpha=1)


def test_weights_are_routed_and_other_estimators_can_wrap_it():
    with sklearn.config_context(enable_metadata_routing=True):
        asking = Classifier().set_fit_request(sample_weight=True)
        params = {"sample_weight": CODES != 1}
        assert 1 not in cross_val_predict(asking, TEXTS, CODES, params=params)
    assert CalibratedClassifierCV(Classifier(), cv=2).fit(TEXTS, LABELS).score(TEXTS, LABELS) > 0.8


def test_partial_fits_add_up_and_keep_the_columns_sorted():
    classifier = Classifier().partial_fit(TEXTS[:20], LABELS[:20], classes=["class3", "a"])
    assert classifier.classes_.tolist() == ["a", "class0", "class1", "class3"]
    assert classifier.predict_proba(TEXTS).any(axis=0).tolist() == [False, True, True, False]
    for start in range(20, 400, 190):
        classifier.partial_fit(TEXTS[start : start + 190], LABELS[start : start + 190])
    whole = Classifier().fit(TEXTS, LABELS)
    np.testing.assert_allclose(classifier.predict_proba(TEXTS)[:, 1:], whole.predict_proba(TEXTS))
    with pytest.raises(ValueError, match="another kind"):
        classifier.partial_fit(["a"], [1])
    with pytest.raises(TypeError, match="row 1: expected a text"):
        classifier.partial_fit(["a", 5], ["new", "new"])
    assert len(classifier.classes_) == 5


def test_class_names_are_kept_in_every_fit():
    model = rst.ShortTextClassifier()
    model.add_label("billing", "card invoice")
    model.add_label("delivery", "parcel courier")
    before, classifier = state_of(model), clone(Classifier(model))
    classifier.set_params(**classifier.get_params()).fit(["password lost"], ["account"])
    assert classifier.predict(["invoice", "courier", "password"]).tolist() == [
        *("billing", "delivery", "account")
    ]
    assert state_of(model) == before
    with pytest.raises(ValueError, match="search over whole models"):
        classifier.set_params(model__max_memory_mb=64)
    with pytest.raises(ValueError, match=r"add_label\(0, 'billing'\)"):
        cross_val_predict(classifier, TEXTS, LABELS, method="predict_proba")


@pytest.mark.parametrize("build", MODELS.values(), ids=MODELS)
def test_a_trained_model_is_used_only_on_request(build):
    model = build()
    model.learn_many(TEXTS[:300], LABELS[:300])
    with pytest.raises(ValueError, match="pretrained=True"):
        Classifier(model).fit(TEXTS, LABELS)
    classifier = clone(Classifier(model, pretrained=True)).fit(TEXTS[300:], LABELS[300:])
    model.learn_many(TEXTS[300:], LABELS[300:])
    assert state_of(classifier.model_) == state_of(model)


def test_an_encoder_is_used_and_never_copied():
    encoder, (texts, labels) = Topics(), topic_rows(60)
    search = GridSearchCV(
        Classifier(rst.ShortTextClassifier(vectors=encoder)), {"model__max_memory_mb": [64]}, cv=3
    ).fit(texts, labels)
    assert search.best_estimator_.model_.vectors is encoder
    assert search.best_score_ > cross_val_score(Classifier(), texts, labels, cv=3).mean() + 0.1


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (Classifier(rst.ShortTextTagger()), [0, 1], "use Tagger"),
        (Classifier(rst.Ngrams() | naive_bayes.MultinomialNB()), [0, 1], "river.compat"),
        (Classifier(), [0.5, 1.7], "continuous"),
        (Classifier(), ["a", None], "row 1: the label is missing"),
        (Classifier(), [0, 1, 2], "2 inputs but 3 labels"),
        (Classifier(with_river_step()), [0, 1, 2], "2 inputs but 3 labels"),
        (Tagger(), [["a"], ["a", "b"]], "MultiLabelBinarizer"),
        (Tagger(), [[0, 1], [2, 3]], "MultiLabelBinarizer"),
        (Tagger(rst.ShortTextClassifier()), [[0, 1], [1, 1]], "must be a ShortTextTagger"),
    ],
)
def test_mistakes_are_refused_and_leave_it_unfitted(estimator, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        estimator.fit(["a", "b"], y)
    with pytest.raises(NotFittedError):
        estimator.predict(["a"])


@pytest.mark.parametrize("tags", [2, 5])
def test_the_tagger_takes_and_gives_matrices(tags):
    texts, named = tagged_stream(500, tags)
    binarizer, twin = MultiLabelBinarizer(), rst.ShortTextTagger()
    marks = binarizer.fit_transform(named)
    twin.learn_many(texts, [sorted(each) for each in named])
    tagger = Tagger().fit(["stale"], [[1]]).fit(texts[:200], scipy.sparse.csr_array(marks[:200]))
    tagger.partial_fit(texts[200:], pd.DataFrame(marks[200:]))
    series, columns = pd.Series(texts), list(binarizer.classes_)
    np.testing.assert_array_equal(tagger.predict(texts), twin.predict_many(series)[columns])
    np.testing.assert_allclose(
        tagger.predict_proba(texts), twin.predict_proba_many(series)[columns]
    )
    with pytest.raises(ValueError, match="now has 1"):
        tagger.partial_fit(["a"], [[1]])
    for scoring in "f1_micro", "roc_auc":
        assert cross_val_score(Tagger(), texts, marks, cv=2, scoring=scoring).min() > 0.8
    shares = cross_val_predict(Tagger(), texts, marks, cv=2, method="predict_proba")
    assert metrics.average_precision_score(marks, shares) > 0.8


@pytest.mark.parametrize("estimator", [Classifier(), Classifier(MODELS["ftrl"]()), Tagger()])
@pytest.mark.parametrize(
    "check",
    [
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_estimators_unfitted",
        "check_get_params_invariance",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_valid_tag_types",
    ],
)
def test_scikit_learns_checks_that_need_no_rows(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


class SpeltOut(Classifier):
    """Turns the numbers of scikit-learn's checks into words."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(self._texts(X), y, sample_weight)

    def partial_fit(self, X, y, classes=None, sample_weight=None):
        return super().partial_fit(self._texts(X), y, classes, sample_weight)

    def predict_proba(self, X):
        return super().predict_proba(self._texts(X))

    def _texts(self, X):
        rows = np.round(np.asarray(X, float) * 2).tolist()
        return [" ".join(f"x{n}is{x + 500:.0f}" for n, x in enumerate(row)) for row in rows]


@pytest.mark.parametrize(
    "check",
    [
        "check_classifier_data_not_an_array",
        "check_classifiers_classes",
        "check_classifiers_one_label",
        "check_classifiers_one_label_sample_weights",
        "check_classifiers_regression_target",
        "check_dict_unchanged",
        "check_dont_overwrite_parameters",
        "check_estimators_fit_returns_self",
        "check_estimators_overwrite_params",
        "check_estimators_pickle",
        "check_fit_check_is_fitted",
        "check_fit_idempotent",
        "check_fit_score_takes_y",
        "check_methods_sample_order_invariance",
        "check_methods_subset_invariance",
        "check_pipeline_consistency",
        "check_requires_y_none",
        "check_sample_weights_list",
        "check_sample_weights_not_an_array",
        "check_sample_weights_not_overwritten",
        "check_sample_weights_pandas_series",
        "check_sample_weights_shape",
        "check_set_params",
        "check_supervised_y_2d",
        "check_supervised_y_no_nan",
    ],
)
def test_scikit_learns_checks_on_rows_spelt_as_texts(check):
    getattr(estimator_checks, check)("Classifier", SpeltOut())


def test_only_this_module_needs_scikit_learn():
    script = (
        "import sys; sys.modules['sklearn'] = None\n"
        "from river_shorttext import *; print('imported'); import river_shorttext.sklearn"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "imported\n"
    assert "`sklearn` extra" in run.stderr
