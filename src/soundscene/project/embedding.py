"""Turn a project's recordings into vectors, in the background, and keep its corpus up to date."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from soundscene.audio import Window, cut_windows, file_digest, find_audio, open_audio
from soundscene.cache import cache_key
from soundscene.errors import AudioError
from soundscene.features import make_inputs
from soundscene.files import relative_path
from soundscene.parallel import ordered_map
from soundscene.project.corpus import POOL, Corpus, Layout
from soundscene.project.store import Finished, KnownFile, Store, StoredWindow

log = logging.getLogger(__name__)

WINDOW_SECONDS = 10.0
VECTORS_FOLDER = "vectors"
SECONDS_BETWEEN_WRITES = 0.5
WINDOWS_FOR_A_SECOND_OF_REST = 5000  # Growing the corpus copies it.
# The pool is drawn anew when the windows have grown by so much: under way, and at the end.
GROWTH, LAST_GROWTH = 1.6, 1.1

Done = KnownFile | tuple[StoredWindow, np.ndarray] | tuple[Finished, np.ndarray | None]


class Embedder:
    """`paths`, `finished` and `corpus` are replaced whole, so other threads may read them."""

    def __init__(self, folder: Path, audio: Sequence[str], layout: Layout, threads: int) -> None:
        self._folder, self.layout, self._threads = folder, layout, threads
        name = cache_key(*layout.encoders)[:12]
        self.store = Store(folder / VECTORS_FOLDER / f"{name}.sqlite")
        self._snapshot = self.store.path.with_suffix(".npz")
        self.missing = [path for path in audio if not os.path.exists(path)]
        self.files = list(dict.fromkeys(map(str, find_audio(filter(os.path.exists, audio)).files)))
        self.digests: dict[str, str] = {}  # by path
        self.errors: dict[str, str] = {}  # by path
        self._identify()
        self.paths: dict[str, str] = {}  # by digest
        self.finished = self.store.finished()
        self.corpus = Corpus.load(self._snapshot, self.store)
        self._saved = self.corpus
        self.waiting = [f for f in self.files if not self._is_done(f)]
        self.left = len(self.waiting)
        self.ready, self._stop = threading.Event(), threading.Event()
        self._publish(last=not self.waiting)

    def run(
        self, published: Callable[[], None], advance: Callable[[], None] = lambda: None
    ) -> None:
        """Until all is done, or `stop` is called. What was done is kept."""
        batch: list[Done] = []
        written = grown = time.monotonic()
        try:
            for done in ordered_map(self._encode, self._work(), threads=self._threads):
                batch.append(done)
                if isinstance(done[0], Finished):
                    self.left -= 1
                    advance()
                if (now := time.monotonic()) - written > SECONDS_BETWEEN_WRITES:
                    self._write(batch)
                    written = now
                    if now - grown > len(self.corpus or ()) / WINDOWS_FOR_A_SECOND_OF_REST:
                        self._publish(last=False)
                        published()
                        written = grown = time.monotonic()
            self._write(batch)
            if not self._stop.is_set():
                self._publish(last=True)
                published()
        finally:
            self.ready.set()

    def stop(self) -> None:
        self._stop.set()

    def _identify(self) -> None:
        """A file of the same path, size and time need not be read again."""
        known = {file.path: file for file in self.store.files()}
        for path, name in self._names(self.files):
            if (file := known.get(name)) and file[1:3] == _size_and_time(path):
                self.digests[path] = file.digest

    def _names(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        folders: dict[str, str] = {}
        for path in paths:
            folder, name = os.path.split(path)
            if folder not in folders:
                folders[folder] = relative_path(folder, self._folder)
            yield path, os.fsencode(f"{folders[folder]}/{name}")

    def _is_done(self, path: str) -> bool:
        finished = self.finished.get(self.digests.get(path, ""))
        return bool(finished and not finished.error)

    def _work(self) -> Iterator[Done | tuple[str, Window]]:
        # In no order of time or place, so that the first questions already cover them all.
        shuffled = sorted(self._names(self.waiting), key=lambda pair: xxh3_64_intdigest(pair[1]))
        begun = {digest for digest, each in self.finished.items() if not each.error}
        for path, name in shuffled:
            digest = ""
            try:
                before = _size_and_time(path)
                self.digests[path] = digest = self.digests.get(path) or file_digest(path)
                yield KnownFile(name, *before, digest)
                if digest in begun:
                    yield Finished(""), None
                    continue
                begun.add(digest)
                yield from self._windows(path, digest)
            except AudioError as error:
                log.warning("Skipped: %s", error)
                self.errors[path] = str(error)
                yield Finished(digest, error=str(error)), None
            if self._stop.is_set():
                return

    def _windows(self, path: str, digest: str) -> Iterator[Done | tuple[str, Window]]:
        with open_audio(path) as recording:
            for window in cut_windows(recording, WINDOW_SECONDS):
                if self._stop.is_set():
                    return
                yield digest, window
            rate = recording.sample_rate
            if recording.warning:
                log.warning("%s", recording.warning)
            yield Finished(digest, recording.frames / rate, rate, recording.warning), None

    def _encode(self, work: Done | tuple[str, Window]) -> Done:
        if not isinstance(window := work[1], Window):
            return work  # type: ignore[return-value]
        encoders = self.layout.encoders
        [inputs] = make_inputs(window, (kind for each in encoders for kind in each.inputs.values()))
        vector = np.concatenate([encoder(inputs) for encoder in encoders])
        silent = window.silent or not np.isfinite(vector).all()
        stored = StoredWindow(str(work[0]), window.start, window.end, window.level_db, silent)
        return stored, np.nan_to_num(vector, posinf=0, neginf=0)

    def _write(self, batch: list[Done]) -> None:
        self.store.add(
            [done for done in batch if isinstance(done, KnownFile)],
            [done for done in batch if isinstance(done[0], StoredWindow)],  # type: ignore[misc]
            [done for done in batch if isinstance(done[0], Finished) and done[0].digest],  # type: ignore[misc]
        )
        batch.clear()

    def _publish(self, *, last: bool) -> None:
        finished, corpus = self.store.finished(), self.corpus
        count = self.store.count()
        drawn_from = int(corpus.drawn_from) if corpus else 0
        growth = GROWTH if not last else 1 if drawn_from < POOL else LAST_GROWTH
        if corpus is None or count > growth * drawn_from:
            corpus = Corpus.build(self.store, self.layout)
        else:
            corpus = corpus.grown(self.store, self.layout)
        known = self.digests.copy()
        self.paths = {known[path]: path for path in reversed(self.files) if path in known}
        self.corpus, self.finished = corpus, finished
        if (
            corpus
            and corpus is not self._saved
            and (last or corpus.drawn_from > max(drawn_from, POOL))
        ):
            corpus.save(self._snapshot)
            self._saved = corpus
        if corpus:
            self.ready.set()


def _size_and_time(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError:
        return -1, -1
    return status.st_size, status.st_mtime_ns
