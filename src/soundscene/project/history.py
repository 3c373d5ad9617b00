"""The answers: `labels.csv`, and the list of changes that can undo them or bring them back.

A change is on disk before the table is written. The table names the last change that it holds, so
an older one, saved by a spreadsheet that had it open or left by a kill, gets the later ones again.
"""

import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ConfigDict

from soundscene.datasets.project_files import HISTORY_FILE, TABLE_FILE
from soundscene.errors import SoundsceneError
from soundscene.files import stamp, writing
from soundscene.project.marks import Mark, without
from soundscene.project.table import read_marks, write_marks

log = logging.getLogger(__name__)


class Change(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    revision: int
    action: str  # in words
    removed: list[Mark]
    added: list[Mark]
    undoes: int | None = None


class Answers:
    """Threads and processes may share a folder. `locate` updates a row's file and digest."""

    def __init__(self, folder: Path, locate: Callable[[Mark], Mark]) -> None:
        self._table, self._history = folder / TABLE_FILE, folder / HISTORY_FILE
        self._locate = locate
        self._locks = threading.RLock(), FileLock(folder / ".lock")
        self._marks: tuple[Mark, ...] = ()
        self._changes: list[Change] = []
        self._stamps: object = None
        self.unwritten: str | None = None  # why the table lacks the latest changes

    def marks(self) -> tuple[Mark, ...]:
        """As they are on disk now: the same object for as long as nothing changes."""
        with self._current():
            return self._marks

    def relocate(self) -> None:
        """Call when more recordings are known."""
        with self._current():
            if (marks := tuple(map(self._locate, self._marks))) != self._marks:
                self._marks = marks
                self._write_table()

    def change(self, action: str, edit: Callable[[Sequence[Mark]], Sequence[Mark]]) -> int | None:
        """Returns its revision, or None if it changed nothing."""
        with self._current():
            return self._commit(action, edit(self._marks))

    def last_change(self, revision: int | None = None) -> Change | None:
        """The one that `undo` would take back."""
        with self._current():
            undone = {change.undoes for change in self._changes}
            open_ones = (
                c for c in self._changes[::-1] if not c.undoes and c.revision not in undone
            )
            return next((c for c in open_ones if revision in (None, c.revision)), None)

    def undo(self, revision: int | None = None) -> Change | None:
        """The last change, or the one with this revision."""
        with self._current():
            if last := self.last_change(revision):
                marks = _exchanged(self._marks, last.added, last.removed)
                self._commit(f"Undo: {last.action}", list(map(self._locate, marks)), last.revision)
            return last

    @property
    def _revision(self) -> int:
        return self._changes[-1].revision if self._changes else 0

    @contextmanager
    def _current(self) -> Iterator[None]:
        with self._locks[0], writing(self._table), self._locks[1]:
            if self._stamps != (stamps := (stamp(self._table), stamp(self._history))):
                self._read()
                self._stamps = self._stamps or stamps
            elif self.unwritten:
                self._write_table()
            yield

    def _read(self) -> None:
        self._stamps, self._changes = None, []
        with suppress(FileNotFoundError):
            for line in self._history.read_bytes().splitlines():
                with suppress(ValueError):  # A kill may have cut it short.
                    self._changes.append(Change.model_validate_json(line))
        rows, revision = read_marks(self._table) if self._table.exists() else ([], -1)
        marks = self._as_meant(rows)
        was_copied = any(
            row.digest not in ("", m.digest) for row, m in zip(rows, marks, strict=True)
        )
        for change in self._changes:
            if revision is not None and change.revision > revision:
                marks = _exchanged(marks, change.removed, change.added)
        self._marks = tuple(map(self._locate, marks))
        if was_copied or (revision is not None and revision < self._revision):
            self._write_table()

    def _as_meant(self, rows: Sequence[Mark]) -> list[Mark]:
        """A row that was copied, and given another file, still has the digest of its original."""
        written, marks = {(row.digest, row.file) for row in rows}, []
        for row in rows:
            mark = self._locate(row)
            if mark.file != row.file and (mark.digest, mark.file) in written:
                named = self._locate(row._replace(digest=""))
                mark = named if named.digest else mark
            marks.append(mark)
        return marks

    def _commit(self, action: str, marks: Sequence[Mark], undoes: int | None = None) -> int | None:
        before, after = Counter(self._marks), Counter(marks)
        if before == after and not undoes:
            return None
        change = Change(
            revision=self._revision + 1,
            action=action,
            removed=list((before - after).elements()),
            added=list((after - before).elements()),
            undoes=undoes,
        )
        with self._history.open("ab") as file:
            file.write(b"\n" * bool(file.tell()) + change.model_dump_json().encode())
            file.flush()
            os.fsync(file.fileno())
        self._changes.append(change)
        self._marks = tuple(marks)
        self._write_table()
        return change.revision

    def _write_table(self) -> None:
        try:
            write_marks(self._table, self._marks, self._revision)
            self.unwritten = None
        except SoundsceneError as error:  # On Windows, a spreadsheet locks the file it shows.
            if not self.unwritten:
                log.warning("%s The answers are kept, and go into it once it is free.", error)
            self.unwritten = str(error)
        self._stamps = stamp(self._table), stamp(self._history)


def _exchanged(marks: Sequence[Mark], removed: Sequence[Mark], added: Sequence[Mark]) -> list[Mark]:
    """A change, made to rows that may have been edited since. Those edits stand."""
    gone = {mark.identity for mark in removed}
    kept = [mark for mark in marks if mark.identity not in gone]
    notes = {mark.stretch: mark.notes for mark in marks if mark.identity in gone}
    new = [mark._replace(notes=notes.get(mark.stretch, mark.notes)) for mark in added]
    digests = {mark.digest for mark in added}
    for mark in (mark for mark in kept if mark.reviewed and mark.digest in digests):
        new = without(new, mark)
    return kept + new
