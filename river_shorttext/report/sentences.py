"""A report in plain words, for the top of its page and for the terminal."""

import collections
import operator
from collections.abc import Iterator
from typing import Any

from river_shorttext.core.display import printable
from river_shorttext.models import events
from river_shorttext.models.events import Drift
from river_shorttext.report.history import Answered, Change, History
from river_shorttext.report.scores import Scores
from river_shorttext.report.tag_scores import TagScores

_NAMED = 5  # classes
_SURE = 0.9
_TOPICS = {
    events.MEANING: "labels changed their meaning",
    events.NEW_CLASS: "a new class appeared",
    events.UNFAMILIAR: "new words came in",
    events.SHARES: "the mix of classes shifted",
    events.ACCURACY: "accuracy fell",
}


def summary(report: History) -> Iterator[str]:
    line, texts = report.timeline, f"{report.rows:,} text{'s' * (report.rows != 1)}"
    if not report.rows:
        yield "There were no rows."
        return
    if line.is_dated:
        texts += f" from {line.date(line.moments[0])} to {line.date(line.last_moment)}"
    if isinstance(report, TagScores):
        yield f"The model tagged {texts}, and got every tag right on {report.accuracy:.0%} of them."
    elif isinstance(report, Scores):
        yield f"The model was right on {report.accuracy:.0%} of {texts}."
        yield from _trust(report)
    elif isinstance(report, Answered):
        yield f"The model answered {texts}. They have no labels, so its accuracy is unknown."
        for label, rows in report.answers.most_common(1):
            yield f"Its commonest answer was {_named([label])}, for {rows / report.rows:.0%}."
        if report.novel == report.novel:
            yield f"{report.novel:.0%} of the texts were unlike any that it learnt; 5% is usual."
    yield from _changes(report)


def when(report: History, change: Change) -> str:
    if report.timeline.is_dated:
        return report.timeline.date(change.moment)
    return f"row {change.row + 1:,}"


def what(change: Change) -> list[str]:
    return list(dict.fromkeys(_about(drift, change) for drift in change.drifts))


def _trust(report: Scores) -> Iterator[str]:
    edges, accuracy = report.curve(most=5)
    if len(accuracy) > 2 and abs(accuracy[-1] - report.accuracy) >= 0.02:
        yield f"On the last {edges[-1] - edges[-2]:,} it was right on {accuracy[-1]:.0%}."
    for _, share, right in (point for point in report.coverage if point.min_confidence == _SURE):
        if share >= 0.01:
            yield f"It was very sure of {share:.0%} of them, and right on {right:.0%} of those."
    large = {
        y: own for y, own in report.per_class.items() if own.support >= max(report.rows / 50, 20)
    }
    if len(large) > 1:
        label = min(large, key=lambda y: large[y].recall)
        yield f"The hardest common class was {_named([label])}: it found {large[label].recall:.0%}."


def _changes(report: History) -> Iterator[str]:
    if not report.changes:
        yield "No change along the way was beyond chance."
        return
    kinds = collections.Counter(k for c in report.changes for k in {d.kind for d in c.drifts})
    listed = (f"{topic} {_times(kinds[kind])}" for kind, topic in _TOPICS.items() if kinds[kind])
    yield f"Along the way, {_joined(list(listed))}."
    major = [c for c in report.changes if any(d.kind != events.SHARES for d in c.drifts) and c.rose]
    last = (major or report.changes)[-1]
    words = f", with more of {_named(last.rose[:3])}" if last.rose else ""
    at = "on" if report.timeline.is_dated else "at"
    which = "latest" if last is report.changes[-1] else "latest large"
    yield f"The {which} change came {at} {when(report, last)}{words}."


def _about(drift: Drift, change: Change) -> str:
    classes = _named(drift.classes)
    if drift.kind == events.MEANING:
        return f"Labels changed their meaning: {classes}."
    if drift.kind == events.NEW_CLASS:
        return f"New {'classes' if len(drift.classes) > 1 else 'class'}: {classes}."
    if drift.kind == events.SHARES:
        moves = (
            "{} from {:.0%} to {:.0%}".format(_named([label]), *change.shares[label])
            for label in drift.classes[:_NAMED]
            if label == drift.classes[0] or abs(operator.sub(*change.shares[label])) > 0.02
        )
        return f"Shares shifted: {_joined(list(moves))}."
    if drift.kind == events.UNFAMILIAR:
        return "The texts had unfamiliar words."
    most = f", most of all for {classes}" if classes else ""
    return f"Accuracy fell from {drift.accuracy_before:.0%} to {drift.accuracy:.0%}{most}."


def _named(labels: Any) -> str:
    """Each is set apart, so that one in Arabic does not turn the sentence around it."""
    shown = [printable(label)[:80] for label in labels[:_NAMED]]
    names = [f"“{name}”" if name.isascii() else f"“\u2068{name}\u2069”" for name in shown]
    return _joined(names + [f"{len(labels) - _NAMED} more"] * (len(labels) > _NAMED))


def _joined(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
