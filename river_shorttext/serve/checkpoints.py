"""Saved models to replay the journal from, and the model's own file, which copies the latest."""

import logging
import secrets
import shutil
from collections.abc import Callable
from pathlib import Path

from river import base

from river_shorttext import persistence
from river_shorttext.core.files import replacing
from river_shorttext.embedding.embedder import Encoder
from river_shorttext.persistence.container import checksum_of
from river_shorttext.serve.form import Form
from river_shorttext.serve.journal import Entry, Journal
from river_shorttext.serve.pupil import Pupil

_KEPT = 5  # with the starting model
_SAMPLE = 50  # labels

log = logging.getLogger("river_shorttext.serve")


class Checkpoints:
    """A file is written before the journal names it, and deleted after the journal forgets it."""

    def __init__(self, path: Path, folder: Path, journal: Journal, vectors: Encoder | None) -> None:
        self._path, self._folder, self._vectors = path, folder, vectors
        self._journal, self._db = journal, journal.db

    @property
    def start(self) -> int:
        """The labels up to this position are part of the starting model."""
        return int(self._db.value("SELECT min(position) FROM checkpoints"))

    @property
    def published(self) -> int:
        """The position that the model's own file has reached. After a crash, the lower of two."""
        return int(self._db.value("SELECT min(position) FROM published") or 0)

    def open(self, create: Callable[[], base.Estimator]) -> Pupil:
        """The latest checkpoint, unless the model's file is not one that was published here."""
        exists = self._path.exists()
        if exists and self._is_own():
            self.sweep()
            return self.latest()
        pupil = Pupil(persistence.load(self._path, self._vectors) if exists else create())
        for entry in self._journal.latest(1):
            self._check_fits(pupil.form, entry)
            sample = self._journal.latest(_SAMPLE, self.published)
            if sample and exists and pupil.knows(sample, self._latest_if_whole()):
                pupil.position = self.published  # it was trained further, as by `learn`
            rest = "newer labels" if pupil.position else "labels"
            log.warning("Starting anew from %s, and adding the journal's %s.", self._path, rest)
        file = self.write(pupil)
        with self._db.transaction() as sql:
            sql.execute("UPDATE labels SET vector = NULL WHERE vector IS NOT NULL")
            sql.execute("DELETE FROM checkpoints")
            sql.execute("DELETE FROM published")
            sql.execute("INSERT INTO checkpoints VALUES (?, ?)", (pupil.position, file.name))
            sql.execute("INSERT INTO published VALUES (?, ?)", (checksum_of(file), pupil.position))
        self.publish(file, pupil.position)
        self.sweep()
        return pupil

    def set_aside_foreign(self) -> None:
        """Keep a copy of what another program has saved in the model's place meanwhile."""
        if self._path.exists() and not self._is_own():
            copy = self._path.with_stem(f"{self._path.stem}.{checksum_of(self._path).hex()[:8]}")
            shutil.copy(self._path, copy)
            log.warning(
                "%s was replaced while it was served; that model is now %s.", self._path, copy
            )

    def _is_own(self) -> bool:
        query = "SELECT 1 FROM published WHERE checksum = ?"
        return bool(self._db.value(query, checksum_of(self._path)))

    def _latest_if_whole(self) -> Pupil | None:
        try:
            return self.latest()
        except (ValueError, FileNotFoundError):  # damaged, or made with another own encoder
            return None

    def _check_fits(self, form: Form, entry: Entry) -> None:
        if set(form.fields).isdisjoint(entry.record):
            problem = f"reads {form.fields}, but they have {list(entry.record)}"
        elif form.is_tagged != isinstance(entry.label, list | dict):
            problem = f"takes {'tags' if form.is_tagged else 'one label'}, and they do not"
        else:
            return
        raise ValueError(
            f"{self._path} cannot learn the labels in {self._folder}: it {problem}; "
            "move that folder away, or choose a model that fits"
        )

    def latest(self) -> Pupil:
        """A damaged checkpoint gives way to the one before it."""
        *later, first = self._db.rows("SELECT * FROM checkpoints ORDER BY position DESC")
        for position, name in later:
            try:
                return Pupil(persistence.load(self._folder / name, self._vectors), position)
            except (persistence.ModelFileError, FileNotFoundError) as error:
                log.warning("Going back to an earlier checkpoint: %s", error)
                self._db.change("DELETE FROM checkpoints WHERE file = ?", name)
        return Pupil(persistence.load(self._folder / first[1], self._vectors), first[0])

    def write(self, pupil: Pupil) -> Path:
        file = self._folder / f"{pupil.position}-{secrets.token_hex(4)}.model"
        file.touch(0o600)
        try:
            persistence.save(pupil.view.model, file)
        except BaseException:
            file.unlink()
            raise
        return file

    def keep(self, file: Path, position: int) -> None:
        """Add a checkpoint. Older ones are kept further apart, since most corrections come soon."""
        with self._db.transaction() as sql:
            sql.execute("INSERT OR IGNORE INTO checkpoints VALUES (?, ?)", (position, file.name))
            at = [row[0] for row in sql.execute("SELECT position FROM checkpoints ORDER BY 1")]
            if len(at) > _KEPT:
                gaps = {
                    middle: (after - before) / (position - before)
                    for before, middle, after in zip(at, at[1:-1], at[2:], strict=False)
                }
                least_missed = min(gaps, key=gaps.__getitem__)
                sql.execute("DELETE FROM checkpoints WHERE position = ?", [least_missed])

    def publish(self, file: Path, position: int) -> None:
        checksum = checksum_of(file)
        self._db.change("INSERT OR REPLACE INTO published VALUES (?, ?)", checksum, position)
        if not self._path.exists() or checksum_of(self._path) != checksum:
            with file.open("rb") as source, replacing(self._path) as target:
                shutil.copyfileobj(source, target, 2**23)
        self._db.change("DELETE FROM published WHERE checksum != ?", checksum)

    def sweep(self) -> None:
        named = {name for [name] in self._db.rows("SELECT file FROM checkpoints")}
        for file in [*self._folder.glob("*.model"), *self._folder.glob(".*.tmp")]:
            if file.name not in named:
                file.unlink()
