"""The drifts that models report."""

from typing import Any, NamedTuple

from river_shorttext.core.arrays import Floats

KINDS = MEANING, NEW_CLASS, SHARES, ACCURACY, UNFAMILIAR = (
    "labels changed meaning",
    "new class",
    "shift in class shares",
    "fall in accuracy",
    "unfamiliar texts",
)
TOGETHER = 300  # rows within which findings are taken to have one cause


class Drift(NamedTuple):
    """A change that is beyond chance.

    Attributes
    ----------
    row
        How many rows had been learnt when it was found.
    accuracy_before, accuracy
        For a fall in accuracy: what was usual, and what it fell to.
    kind
        `"labels changed meaning"`, `"new class"`, `"shift in class shares"`, `"fall in accuracy"`
        or `"unfamiliar texts"`.
    classes
        The labels concerned.
    since
        How many rows had been learnt when it seems to have begun.
    """

    row: int
    accuracy_before: float | None = None
    accuracy: float | None = None
    kind: str = ACCURACY
    classes: tuple[Any, ...] = ()
    since: int = 0


def of_findings(findings: Floats, labels: list[Any]) -> list[Drift]:
    """Those of a kind that come together are one."""
    drifts: list[Drift] = []
    latest: dict[str, int] = {}
    for row, since, number, position, *accuracies in findings.tolist():
        kind = KINDS[int(number)]
        if kind not in latest or row - drifts[latest[kind]].row > TOGETHER:
            before, after = accuracies if kind == ACCURACY else (None, None)
            latest[kind] = len(drifts)
            drifts.append(Drift(int(row), before, after, kind, (), max(int(since), 0)))
        drift = drifts[latest[kind]]
        if position >= 0 and labels[int(position)] not in drift.classes:
            drifts[latest[kind]] = drift._replace(classes=(*drift.classes, labels[int(position)]))
    return [
        drift
        for at, drift in enumerate(drifts)
        if not _is_echo(drift, drifts[max(at - 5, 0) : at + 6])
    ]


def _is_echo(drift: Drift, near: list[Drift]) -> bool:
    """Whether a change of labels explains it."""
    if drift.kind == MEANING:
        earlier = (
            it for it in near if it.kind == MEANING and 0 < drift.row - it.row < 5 * TOGETHER
        )
        return any(set(drift.classes) < set(it.classes) for it in earlier)
    causes = (it.row for it in near if it.kind in (MEANING, NEW_CLASS))
    is_close = any(drift.since - TOGETHER <= row <= drift.row + TOGETHER for row in causes)
    return is_close and drift.kind in (SHARES, ACCURACY)
