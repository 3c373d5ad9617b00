"""The project's vectors, in one SQLite file. All of it can be made again from the recordings."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from soundscene.errors import SoundsceneError

WAIT_SECONDS = 60
# Vectors have a table of their own, so that the windows can be listed without reading them.
SCHEMA = """
pragma page_size = 16384;
create table if not exists files (path blob primary key, size, modified, digest);
create table if not exists recordings
    (digest primary key, seconds, sample_rate, has_gaps, warning, error);
create table if not exists envelopes (digest primary key, envelope);
create table if not exists windows
    (id integer primary key, digest, start, end, level_db, silent, unique (digest, start));
create table if not exists vectors (id integer primary key, vector);
"""


class KnownFile(NamedTuple):
    path: bytes  # relative to the project
    size: int
    modified: int
    digest: str


class Finished(NamedTuple):
    """A recording that has been read to its end, or cannot be."""

    digest: str
    seconds: float = 0.0
    sample_rate: int = 0
    has_gaps: bool = False
    warning: str | None = None
    error: str | None = None


class StoredWindow(NamedTuple):
    digest: str
    start: float
    end: float
    level_db: float
    silent: bool


class Store:
    """Threads and processes may share it."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        with self._reported():
            path.parent.mkdir(exist_ok=True)
            self._db = sqlite3.connect(path, WAIT_SECONDS, check_same_thread=False)
            self._db.executescript(SCHEMA)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def files(self) -> list[KnownFile]:
        return list(map(KnownFile._make, self._rows("select * from files")))

    def finished(self) -> dict[str, Finished]:
        return {row[0]: Finished(*row) for row in self._rows("select * from recordings")}

    def windows(self, first: int) -> list[tuple[Any, ...]]:
        """As `StoredWindow`s, from the one numbered `first`. They are numbered from 0, as added."""
        columns = ", ".join(StoredWindow._fields)
        return self._rows(f"select {columns} from windows where id >= ? order by id", first)

    def count(self) -> int:
        return self._rows("select coalesce(max(id) + 1, 0) from windows")[0][0]

    def vectors(self, numbers: Iterable[int]) -> np.ndarray:
        with self._reported():
            query = "select vector from vectors where id = ?"
            blobs = [self._db.execute(query, [int(n)]).fetchone()[0] for n in numbers]
        return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1)

    def envelope(self, digest: str) -> bytes:
        return self._rows("select envelope from envelopes where digest = ?", digest)[0][0]

    def add(
        self,
        files: Sequence[KnownFile],
        windows: Sequence[tuple[StoredWindow, np.ndarray]],
        finished: Sequence[tuple[Finished, bytes]],
    ) -> None:
        """All or none. A window that is there already stays as it is."""
        with self._reported(), self._db, closing(self._db.cursor()) as cursor:
            cursor.executemany("replace into files values (?, ?, ?, ?)", files)
            for window, vector in windows:
                cursor.execute(
                    "insert or ignore into windows "
                    "values ((select coalesce(max(id) + 1, 0) from windows), ?, ?, ?, ?, ?)",
                    window,
                )
                if cursor.rowcount:
                    row = cursor.lastrowid, vector.astype("<f4").tobytes()
                    cursor.execute("insert into vectors values (?, ?)", row)
            for recording, envelope in finished:
                cursor.execute("replace into recordings values (?, ?, ?, ?, ?, ?)", recording)
                cursor.execute("replace into envelopes values (?, ?)", (recording.digest, envelope))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._reported():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise SoundsceneError(
                f"Cannot use {self.path}: {error}. If it is damaged, delete its folder: "
                "that holds no labels, and is made again."
            ) from error
