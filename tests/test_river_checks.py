import pytest
from river import checks
from river.checks import clf, common

import river_shorttext as rst
from tests.support import each_classifier, each_text_model, random_vectors, text_stream

TEXTS = list(zip(*text_stream(300), strict=True))
ON_TEXT = [
    common.check_learn_one,
    common.check_pickling,
    common.check_predict_one_pure,
    common.check_predict_one_before_any_learn,
    common.check_clone_is_independent,
    common.check_seeding_is_idempotent,
    common.check_bounded_memory_growth,
    common.check_transform_one,
]
CLASSIFIERS_ON_TEXT = [
    common.check_debug_one,
    clf.check_predict_proba_one,
    clf.check_classifier_tracks_seen_labels,
]


@each_classifier
def test_classifiers_pass_every_check(make):
    assert not make()._unit_test_skips()
    checks.check_estimator(make())


@each_text_model
@pytest.mark.parametrize("check", ON_TEXT + CLASSIFIERS_ON_TEXT)
def test_text_models_pass_the_checks_on_text(make, check):
    check(make(), TEXTS)


@pytest.mark.parametrize(
    "transformer", [rst.Ngrams(), rst.Word2vecExtender(random_vectors())], ids=str
)
def test_transformers_pass_the_checks_on_text(transformer):
    checks.check_estimator(transformer)
    for check in ON_TEXT:
        check(transformer.clone(), TEXTS)
