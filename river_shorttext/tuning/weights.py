"""Finding WeightedNB's attribute weights with the quantum genetic algorithm."""

from collections.abc import Iterable
from typing import Any, Literal, cast

import numpy as np
from river import base, compose

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.evaluate.schedule import whole
from river_shorttext.features import batch
from river_shorttext.features.rows import Rows
from river_shorttext.features.transformer import BatchTransformer
from river_shorttext.models import GroupWeights, WeightedNB
from river_shorttext.models.group_weights import BANDS, QUARTILES
from river_shorttext.models.protocol import ModelView
from river_shorttext.tuning.parameters import Model
from river_shorttext.tuning.qga import QGA
from river_shorttext.tuning.spaces import Uniform

_GROUPS = BANDS * QUARTILES
_MAX_CELLS = 400_000  # rows times classes that the search scores; more would change little


def fit_weights(
    model: Model,
    dataset: Iterable[Any],
    seed: int = 0,
    *,
    budget: int = 1000,
    folds: int = 5,
    fitness: Literal["likelihood", "accuracy"] = "likelihood",
) -> Model:
    """Search a `WeightedNB`'s attribute weights, and return a clone trained with them.

    Attributes share 20 weights, by how frequent and how telling they are. Each row is scored by
    counts from the other folds. The result goes on learning, and later words get weights too.

    Parameters
    ----------
    model
        A `WeightedNB`, or a pipeline that ends in one. It is not changed.
    dataset
        Yields `(x, y)` or `(x, y, {"w": weight})`. It is held in memory.
    seed
        Fixes the folds and the search.
    budget
        How many sets of weights to try.
    folds
        How many parts to split the rows into.
    fitness
        What to maximise: the mean log probability of the true label, or accuracy.

    Returns
    -------
    Model
        A clone of `model` that has learnt `dataset`, with the best weights found.

    Examples
    --------
    >>> import river_shorttext as rst
    >>> from river_shorttext import datasets, tuning

    >>> model = rst.Ngrams() | rst.WeightedNB()
    >>> model = tuning.fit_weights(model, datasets.SupportMessages().take(2000))
    >>> model.predict_one("I forgot my password")
    'account'

    References
    ----------
    [^1]: Long, Shen, Ding and Guo, on naive Bayes weighted by a quantum genetic algorithm.
    """
    if not isinstance(ModelView(model).last, WeightedNB):
        raise TypeError(f"expected a WeightedNB, or a pipeline that ends in one, got {model}")
    if fitness not in ("likelihood", "accuracy"):
        raise ValueError(f"fitness must be 'likelihood' or 'accuracy', not {fitness!r}")
    space = dict.fromkeys(range(_GROUPS), Uniform(0, 2))
    search = QGA(space, budget, maximize=True, seed=seed, start=dict.fromkeys(space, 1.0))
    view = ModelView(fitted := model.clone())
    bayes = cast(WeightedNB, view.last)
    _, inputs, labels, weights = whole(dataset)
    if len(inputs) < checks.integer("folds", folds, 2):
        raise ValueError(f"{len(inputs)} rows are too few for {folds} folds")
    features = _features(view.transformers, inputs)
    bayes.learn_many(batch.of_rows(features), labels, weights)
    targets, _ = bayes.class_index.targets(labels)
    terms, truth = _out_of_fold(bayes, features, targets, weights, folds, seed)
    while not search.done:
        genes = np.array([[*candidate.values(), 1] for candidate in search.ask()], np.float32)
        search.tell([_fitness(np.tensordot(each, terms, 1), truth, fitness) for each in genes])
    best = np.reshape(list(search.best_params.values()), (BANDS, QUARTILES))
    bayes.weights = GroupWeights(best, bayes.quartile_cuts())
    return fitted


def _features(transformers: list[base.Estimator], inputs: list[Any]) -> Rows:
    """The features of all inputs. Transformers that learn do so as they go."""
    if len(transformers) == 1 and isinstance(transformers[0], BatchTransformer):
        made = batch.of_features(transformers[0].batch_of(inputs), signed=False)
    else:
        head, dicts = compose.Pipeline(*transformers), inputs
        if any(step._supervised for step in transformers):
            raise TypeError("a supervised transformer would leak labels into the folds")
        if transformers:
            dicts = [head.learn_one(x) or head.transform_one(x) for x in inputs]  # type: ignore[func-returns-value]
        made = batch.of_features(dicts, signed=False)
    return batch.computed(made)


def _out_of_fold(
    bayes: WeightedNB, features: Rows, targets: Ints, weights: Floats, folds: int, seed: int
) -> tuple[Array, Ints]:
    """Held-out rows' log probabilities, by term, class and row, and their true classes.

    The terms are what each group adds at weight 1, and last the prior.
    """
    classes = len(bayes.labels)
    order = np.random.default_rng(seed).permutation(len(targets))
    scored = (order < _MAX_CELLS // max(classes, 1)) & (weights > 0)
    terms, truth = [], []
    for fold in range(folds):
        held_out, counts = order % folds == fold, bayes.clone()
        counts.learn_many(batch.of_rows(features), targets, weights * ~held_out)
        chosen = held_out & scored & np.isin(targets, counts.labels)
        tested, cuts = batch.of_rows(features.where(chosen)), counts.quartile_cuts()
        logs = np.zeros((_GROUPS + 1, classes, len(tested)), np.float32)
        for group, one_group in enumerate(np.eye(_GROUPS + 1, _GROUPS)):
            counts.weights = GroupWeights(one_group.reshape(BANDS, QUARTILES), cuts)
            logs[group, counts.labels] = np.log(counts.answers_to(tested).probabilities.T + 1e-300)
        logs[:-1] -= logs[-1]  # the last has every weight at 0, which leaves the prior
        logs[-1, np.isin(np.arange(classes), counts.labels, invert=True)] = -1e30  # not learnt
        terms.append(logs)
        truth.append(targets[chosen])
    if not sum(map(len, truth)):
        raise ValueError("no label occurs in more than one fold; give more rows for each")
    return np.concatenate(terms, axis=2), np.concatenate(truth)


def _fitness(scores: Array, truth: Ints, kind: str) -> float:
    if kind == "accuracy":
        return float((scores.argmax(axis=0) == truth).mean())
    scores -= scores.max(axis=0)
    true_scores = scores[truth, np.arange(len(truth))]
    return float((true_scores - np.log(np.exp(scores).sum(axis=0))).mean(dtype=np.float64))
