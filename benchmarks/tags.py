"""ShortTextTagger beside the peers: accuracy, habits of labelling, and speed."""

import functools
import gzip
import itertools
import json
import random

import numpy as np
from sklearn import metrics, multiclass, pipeline, svm
from sklearn.feature_extraction.text import TfidfVectorizer

import river_shorttext as rst
from benchmarks.measuring import main, one_core, percent, race, table
from benchmarks.streams import find, load

TASKS = "goemotions", "nlupp_banking"
WITH_GLUED = *TASKS, "stackoverflow"


@functools.cache
def split(name):
    """Training and test rows. A stream's texts are glued together, one to three at a time."""
    if name in TASKS:
        with gzip.open(find(f"*/{name}.jsonl.gz")) as file:
            rows = [json.loads(line) for line in file]
        return [
            [(row["text"], row["labels"]) for row in rows if row["split"] == part]
            for part in ("train", "test")
        ]
    rng, stream, rows = random.Random(0), zip(*load(name), strict=True), []
    while some := list(itertools.islice(stream, rng.choice([1, 2, 2, 3]))):
        texts, tags = zip(*some, strict=True)
        rows.append((" ".join(texts), list(dict.fromkeys(tags))))
    return rows[:-1500], rows[-1500:]


def tags_in(rows):
    return list(dict.fromkeys(tag for _, tags in rows for tag in tags))


def texts_in(rows):
    return [text for text, _ in rows]


def truth_of(rows, names):
    return np.array([[name in tags for name in names] for _, tags in rows])


def f1(truth, given):
    return [metrics.f1_score(truth, given, average=a, zero_division=0) for a in ("micro", "macro")]


def taught(rows, tagger=None, **options):
    tagger = tagger or rst.ShortTextTagger()
    tagger.learn_many(*zip(*rows, strict=True), **options)
    return tagger


def scores(tagger, test):
    """Micro-F1 and macro-F1 over the tags of the test rows, and all that the tagger has."""
    names = list(dict.fromkeys(tagger.labels + tags_in(test)))
    given = [
        [row.get(name, False) for name in names] for row in tagger.predict_many(texts_in(test))
    ]
    return f1(truth_of(test, names), given)


def excess(tagger, test):
    """The sum of the probabilities, as a multiple of the number of true tags."""
    chances = tagger.predict_proba_many(texts_in(test))
    expected = sum(chance[True] for row in chances for chance in row.values())
    return expected / sum(len(tags) for _, tags in test)


# Each peer yields its settings with a score for each test row and tag.


def linear_svm(train, test, names):
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    union = pipeline.make_union(words, pieces)
    known, asked = union.fit_transform(texts_in(train)), union.transform(texts_in(test))
    for c in 0.1, 0.3, 1:
        model = multiclass.OneVsRestClassifier(svm.LinearSVC(C=c))
        yield f"C={c}", model.fit(known, truth_of(train, names)).decision_function(asked)


def fasttext_trainer(train, names, **options):
    from benchmarks import peers

    tags = [" __label__".join(str(names.index(tag)) for tag in tags) or "none" for _, tags in train]
    return peers.fasttext_trainer(texts_in(train), tags, loss="ova", bucket=200_000, **options)


def fasttext_ova(train, test, names):
    from benchmarks import peers

    lines, epochs = (
        list(map(peers.spaced, texts_in(test))),
        (5, 15) if len(train) > 20_000 else (25, 100),
    )
    for epoch, lr, maxn in itertools.product(epochs, (0.2, 0.5, 1.0), (0, 5)):
        options = {"epoch": epoch, "lr": lr, "wordNgrams": 2, "minn": min(maxn, 3), "maxn": maxn}
        try:
            model = fasttext_trainer(train, names, dim=50, **options)()
        except RuntimeError:  # it diverged
            continue
        found = (
            dict(zip(*row, strict=True)) for row in zip(*model.predict(lines, -1), strict=True)
        )
        yield options, [[row[f"__label__{at}"] for at in range(len(names))] for row in found]


def vw_runs(train, names, options):
    """What runs Vowpal Wabbit's own driver to learn, what runs it to predict, and its model."""
    import vowpalwabbit

    from benchmarks import peers

    def line(text, tags):
        numbers = sorted(map(names.index, tags))  # it ignores any that are out of order
        return f"{','.join(map(str, numbers))} |w {peers.spaced(text)}"

    def run(arguments):
        return lambda: vowpalwabbit.Workspace(f"{arguments} --quiet").finish()

    data = peers.scratch_file("train", itertools.starmap(line, train))
    model, out = peers.scratch_file("model.vw", []), peers.scratch_file("predictions", [])
    learn = f"--multilabel_oaa {len(names)} --loss_function logistic {options} -d {data}"
    run(f"{learn} -f {model}")()
    return run(learn), run(f"-t -i {model} -d {data} -p {out}"), model


def vowpal_wabbit(train, test, names):
    """Its driver writes wrong probabilities after some hundred rows, so these come from Python."""
    import vowpalwabbit

    from benchmarks import peers

    all_passes = (1, 3) if len(train) > 20_000 else (1, 5, 20)
    for features, rate, passes in itertools.product(
        (peers.BIGRAMS, peers.AFFIXES), (0.5, 2, 6), all_passes
    ):
        options = f"{features} -b 24 -l {rate}"
        options += f" --passes {passes} -k -c --holdout_off" * (passes > 1)
        *_, path = vw_runs(train, names, options)
        model, chances = vowpalwabbit.Workspace(f"-t -i {path} --probabilities --quiet"), []
        for text in texts_in(test):
            example = model.example(f"|w {peers.spaced(text)}")
            chances.append(
                model.predict(example, vowpalwabbit.PredictionType.SCALARS)[-len(names) :]
            )
        yield options, chances


def at_its_best(peer, name):
    """The settings and the threshold are chosen for micro-F1 on the test rows themselves."""
    train, test = split(name)
    truth, found = truth_of(test, names := tags_in(train + test)), []
    for settings, chances in peer(train, test, names):
        for threshold in np.quantile(chances, 1 - truth.mean() * np.linspace(0.7, 1.5, 17)):
            given = np.asarray(chances) >= threshold
            found.append(((truth & given).sum() / (truth.sum() + given.sum()), given, settings))
    _, given, settings = max(found, key=lambda each: each[0])
    return f1(truth, given), settings


def cell(figures):
    return " / ".join(map(percent, figures))


def accuracy():
    def row(name, vectors=None):
        tagger = taught(split(name)[0], rst.ShortTextTagger(vectors=vectors))
        return cell(scores(tagger, split(name)[1]))

    encoder = rst.SentenceEncoder.from_pretrained("Xenova/all-MiniLM-L6-v2")
    rows = ([name, row(name), row(name, encoder)] for name in WITH_GLUED)
    table("Micro-F1 / macro-F1", ["Task", "Defaults", "With MiniLM"], rows)


def peers_at_their_best():
    def rows():
        for name, peer in itertools.product(WITH_GLUED, (linear_svm, fasttext_ova, vowpal_wabbit)):
            figures, settings = at_its_best(peer, name)
            yield name, peer.__name__, cell(figures), settings

    table("Peers, tuned on the test rows", ["Task", "Peer", "Micro / macro", "Settings"], rows())


def corrected(tagger, rows, only_wrong_tags=False):
    """It hears only of the rows on which it errs, twenty rows at a time."""
    for start in range(0, len(rows), 20):
        some, feedback = rows[start : start + 20], []
        for (text, tags), given in zip(some, tagger.predict_many(texts_in(some)), strict=True):
            if wrong := {
                t: t in tags for t in [*tags, *given] if given.get(t, False) != (t in tags)
            }:
                feedback.append((text, wrong if only_wrong_tags else tags))
        if feedback:
            taught(feedback, tagger, keep_order=True)
    return tagger


def as_dicts(rows, share=1.0):
    rng, names = random.Random(0), tags_in(rows)
    return [(x, {tag: tag in y for tag in names if rng.random() < share}) for x, y in rows]


def only_true(rows):
    return [(text, dict.fromkeys(tags, True)) for text, tags in rows]


def by_tag(rows):
    return sorted(rows, key=lambda row: row[1][:1])


def after_half(then):
    return lambda rows: then(rows[len(rows) // 2 :], taught(rows[: len(rows) // 2]))


HABITS = {
    "All rows, shuffled": taught,
    "Sorted by tag, `learn_many`": lambda rows: taught(by_tag(rows)),
    "Sorted by tag, in that order": lambda rows: taught(by_tag(rows), keep_order=True),
    "Three epochs": lambda rows: taught(3 * rows),
    "One tag at a time, as dicts": lambda rows: taught(
        [(x, {tag: told}) for x, y in as_dicts(rows) for tag, told in y.items()]
    ),
    "Dicts without half of the tags": lambda rows: taught(as_dicts(rows, 0.5)),
    "Dicts of only the true tags": lambda rows: taught(only_true(rows)),
    "Only rows that it got wrong": lambda rows: corrected(taught(rows[:20]), rows[20:]),
    "Only tags that it got wrong": lambda rows: corrected(taught(rows[:20]), rows[20:], True),
    "Half of the rows": after_half(lambda _, tagger: tagger),
    "Half, then sorted rows": after_half(lambda rows, t: taught(by_tag(rows), t, keep_order=True)),
    "Half, then wrong rows": after_half(lambda rows, tagger: corrected(tagger, rows)),
    "Half, then wrong tags": after_half(lambda rows, tagger: corrected(tagger, rows, True)),
    "Half, then only true tags": after_half(lambda rows, tagger: taught(only_true(rows), tagger)),
    "100 rows": lambda rows: taught(rows[:100]),
}


def with_habit(habit, name):
    train, test = split(name)
    tagger = HABITS[habit](train[:4000])
    return scores(tagger, test[:2000])[0], excess(tagger, test[:2000])


def habits():
    def row(habit):
        found = (with_habit(habit, name) for name in WITH_GLUED)
        return [habit, *(f"{percent(micro)} ({times:.1f})" for micro, times in found)]

    table("Micro-F1 (sum of probabilities ÷ true tags)", ["Habit", *WITH_GLUED], map(row, HABITS))


def speed():
    """The peers get tokenised input, word pairs and only one pass."""
    from benchmarks import peers

    def row(name):
        names = tags_in(train := split(name)[0])
        (texts, tags), tagger = map(list, zip(*train, strict=True)), taught(train)
        fasttext_learns = fasttext_trainer(train, names, epoch=1, wordNgrams=2, dim=50)
        fasttext, lines = fasttext_learns(), list(map(peers.spaced, texts))
        vw_learns, vw_predicts, _ = vw_runs(train, names, peers.BIGRAMS)
        learning = {
            "ours": lambda: rst.ShortTextTagger().learn_many(texts, tags),
            "fasttext": fasttext_learns,
            "vw": vw_learns,
        }
        predicting = {
            "ours": lambda: tagger.predict_many(texts),
            "fasttext": lambda: fasttext.predict(lines, -1, 0.3),
            "vw": vw_predicts,
        }
        for job, runs in ("learn", learning), ("predict", predicting):
            times = race(runs | {"one core": one_core()(runs["ours"])})
            peer = min(times["fasttext"], times["vw"])
            rates = (f"{len(texts) / times[each]:,.0f}" for each in runs)
            yield name, job, *rates, *(f"{peer / times[own]:.1f}×" for own in ("ours", "one core"))

    header = ["Task", "Job", "Tagger", "fastText", "VW", "To the faster", "On one core"]
    table("Texts a second", header, itertools.chain(*map(row, WITH_GLUED)))


if __name__ == "__main__":
    main(accuracy, peers_at_their_best, habits, speed)
