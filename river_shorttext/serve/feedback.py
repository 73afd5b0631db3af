"""Working out what some feedback would change, before anything does."""

from typing import Any, NamedTuple

from river_shorttext.core import checks
from river_shorttext.datasets.text_file import Spellings
from river_shorttext.serve.errors import Refusal, UnknownId
from river_shorttext.serve.form import (
    MOST_RECORDS,
    Form,
    Record,
    as_taught,
    each,
    is_right,
    is_same,
    key_of,
)
from river_shorttext.serve.journal import Entry, Journal
from river_shorttext.serve.pupil import Pupil
from river_shorttext.serve.records import Records


class Plan(NamedTuple):
    replaced: list[Entry]
    added: list[Entry]
    overriding: list[Entry]  # whose fields differ from those that were predicted under their id
    statuses: list[str]  # of each item
    outcomes: list[bool]  # whether the answer was right, for each first label


def plan(items: list[Any], pupil: Pupil, journal: Journal, records: Records, classes: int) -> Plan:
    """If an id comes twice, its last label counts."""
    if len(items) > MOST_RECORDS:
        raise Refusal(f"a list may have {MOST_RECORDS:,} labels, not {len(items):,}", 413)
    form, spellings = pupil.form, Spellings(pupil.classifier.labels)
    read = each(lambda item: _read(item, form, spellings), items)
    wanted: dict[Any, Entry] = {}
    for entry in read:
        earlier = wanted.pop(entry.id, entry)
        wanted[entry.id] = entry._replace(record=entry.record or earlier.record)
    labelled, predicted = journal.find(list(wanted)), records.find(list(wanted))
    added, overriding, served = [], [], []
    for key, entry in wanted.items():
        old, kept = labelled.get(key), predicted.get(key)
        if old and is_same(entry.label, old.label) and entry.record in (None, old.record):
            continue
        if (source := entry if entry.record else kept or old) is None:
            raise UnknownId(
                f"id: {key!r} was not predicted here, or has expired; "
                f"send its {' and '.join(form.fields)} with the label"
            )
        added.append(entry._replace(record=source.record))
        overriding += [entry] if kept and kept.record != source.record else []
        served.append(kept.answer if kept and kept.record == source.record else None)
    check_room([as_taught(entry.label) for entry in added], pupil, classes)
    added = _completed(added, served, pupil) if added else added
    changed = {entry.id: "replaced" if entry.id in labelled else "learnt" for entry in added}
    first = (entry.was_right for entry in added if entry.id not in labelled)
    return Plan(
        [labelled[entry.id] for entry in added if entry.id in labelled],
        added,
        overriding,
        [changed.get(entry.id, "unchanged") for entry in read],
        [was_right for was_right in first if was_right is not None],
    )


def check_room(labels: list[Any], pupil: Pupil, most: int) -> None:
    try:
        new = pupil.classifier.plan_for(len(labels), labels, None).newcomers
    except ValueError as error:
        raise Refusal(f"label: {error}") from None
    if new and len(pupil.classifier.labels) + len(new) > most:
        raise Refusal(
            f"label: {checks.describe([*new.values()][-1])} would be one class too many; "
            f"the limit is {most:,}"
        )


def _read(item: Any, form: Form, spellings: Spellings) -> Entry:
    if not isinstance(item, dict):
        raise Refusal(f"expected an id and a label, got {checks.describe(item)}")
    for name in "id", "label":
        if name not in item:
            raise Refusal(f"{name}: it is missing")
    has_fields = not (item.keys() - {"id", "label"}).isdisjoint(form.names)
    record: Record | None = form.checked([item]).record(0) if has_fields else None
    return Entry(key_of(item["id"]), record, form.label(item["label"], spellings))


def _completed(entries: list[Entry], served: list[Any], pupil: Pupil) -> list[Entry]:
    """With their vectors, and the outcome of the answer that was served or else would be."""
    inputs = pupil.form.inputs_of([entry.record for entry in entries])
    vectors = pupil.vectors_of(inputs)
    if None in served:
        now = pupil.view.assess(inputs)[0]
        served = [own if given is None else given for given, own in zip(served, now, strict=True)]
    return [
        entry._replace(vector=vector, was_right=is_right(answer, entry.label))
        for entry, vector, answer in zip(entries, vectors, served, strict=True)
    ]
