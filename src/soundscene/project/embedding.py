"""Turn a project's recordings into vectors, in the background, and keep its corpus up to date."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from soundscene.audio import Scan, Stretch, open_audio
from soundscene.audio.identity import name_of
from soundscene.audio.stretches import file_size
from soundscene.encoders import Encoder
from soundscene.errors import AudioError
from soundscene.features import make_inputs
from soundscene.parallel import ONE_CORE, Workers
from soundscene.project.corpus import POOL, Corpus, VectorLayout
from soundscene.project.recordings import Recordings
from soundscene.project.store import Finished, KnownFile, Store, StoredWindow
from soundscene.timeline.envelope import Envelope
from soundscene.timeline.slices import Passage

log = logging.getLogger(__name__)

WINDOW_SECONDS = 10.0
LARGE_BYTES = 2**25  # Such a file gets every core, and its first windows do not wait for its last.
SECONDS_BETWEEN_WRITES = 0.5
WINDOWS_FOR_A_SECOND_OF_REST = 5000  # Growing the corpus copies it.
# The pool is drawn anew when the windows have grown by so much: under way, and at the end.
GROWTH, LAST_GROWTH = 1.6, 1.1


class Embedded(NamedTuple):
    window: StoredWindow
    vector: np.ndarray


class Ended(NamedTuple):
    recording: Finished | None  # None for a file that is a copy, or cannot even be opened
    envelope: bytes = b""


class Failed(NamedTuple):
    path: str
    error: str


class Task(NamedTuple):
    path: str
    file: KnownFile | Failed
    is_new: bool = False


Done = KnownFile | Embedded | Ended | Failed


class Embedder:
    """`finished` and `corpus` are replaced whole, so other threads may read them."""

    def __init__(
        self, store: Store, recordings: Recordings, layout: VectorLayout, workers: Workers
    ) -> None:
        self.store, self.layout = store, layout
        self._recordings, self._workers = recordings, workers
        self._snapshot = store.path.with_suffix(".npz")
        self.finished = store.finished()
        self.corpus = self._saved = Corpus.load(self._snapshot, store)
        self._done = {digest for digest, each in self.finished.items() if not each.error}
        digests = recordings.digests
        self._waiting = [file for file in recordings.files if digests.get(file) not in self._done]
        self.left = len(self._waiting)
        self.ready, self._stop = threading.Event(), threading.Event()
        self._publish(last=not self.left)

    def run(
        self, published: Callable[[], None], advance: Callable[[], None] = lambda: None
    ) -> None:
        """Until all is done, or `stop` is called. What was done is kept."""
        batch: list[Done] = []
        written = grown = time.monotonic()
        try:
            for done in self._work():
                if self._stop.is_set():
                    break
                batch.append(done)
                if isinstance(done, Failed):
                    log.warning("Skipped: %s", done.error)
                    self._recordings.errors[done.path] = done.error
                if isinstance(done, Ended):
                    if done.recording and not done.recording.error:
                        self._done.add(done.recording.digest)
                    self.left = max(
                        self.left - 1, 1
                    )  # The last counts until it can be asked about.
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
            self.left = 0
            self.ready.set()

    def stop(self) -> None:
        self._stop.set()

    def _work(self) -> Iterator[Done]:
        # In no order of time or place, so that the first questions already cover them all.
        paths = sorted(self._waiting, key=lambda path: xxh3_64_intdigest(os.fsencode(path)))
        encoders, workers = self.layout.encoders, self._workers
        for is_large, group in groupby(
            paths, lambda p: p == paths[0] or file_size(p) > LARGE_BYTES
        ):
            tasks = map(self._task, group)
            if is_large:
                yield from chain.from_iterable(map(partial(_embed, encoders, workers), tasks))
            else:
                yield from chain.from_iterable(workers.map(partial(_embed_whole, encoders), tasks))

    def _task(self, path: str) -> Task:
        try:
            file = self._recordings.identify(path)
        except AudioError as error:
            return Task(path, Failed(path, str(error)))
        return Task(path, file, is_new=file.digest not in self._done)

    def _write(self, batch: list[Done]) -> None:
        self.store.add(
            [done for done in batch if isinstance(done, KnownFile)],
            [done for done in batch if isinstance(done, Embedded)],
            [(d.recording, d.envelope) for d in batch if isinstance(d, Ended) and d.recording],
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
        self._recordings.publish()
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


def _embed_whole(encoders: Sequence[Encoder], task: Task) -> list[Done]:
    return list(_embed(encoders, ONE_CORE, task))


def _embed(encoders: Sequence[Encoder], workers: Workers, task: Task) -> Iterator[Done]:
    path, file, is_new = task
    yield file
    if isinstance(file, Failed) or not is_new:
        yield Ended(None)
        return
    scan = Scan(partial(_encode, encoders, file.digest), WINDOW_SECONDS, WINDOW_SECONDS)
    envelopes = []
    try:
        with open_audio(path) as recording:
            for embedded, envelope in scan(recording, path, workers):
                yield embedded
                envelopes.append(envelope)
    except AudioError as error:
        yield Failed(path, str(error))
        yield Ended(Finished(file.digest, error=name_of(str(error))))
        return
    if warning := recording.warning:
        log.warning("%s", warning)
        warning = warning.replace(recording.name, os.path.basename(recording.name))
    rate = recording.sample_rate
    finished = Finished(file.digest, recording.frames / rate, rate, recording.has_gaps, warning)
    yield Ended(finished, Envelope.joined(envelopes).to_bytes())


def _encode(
    encoders: Sequence[Encoder], digest: str, _: Workers, stretch: Stretch
) -> tuple[Embedded, Envelope]:
    [window] = stretch.windows
    [inputs] = make_inputs(window, (kind for each in encoders for kind in each.inputs.values()))
    vector = np.concatenate([encoder(inputs) for encoder in encoders])
    silent = window.silent or not np.isfinite(vector).all()
    stored = StoredWindow(digest, window.start, window.end, window.level_db, silent)
    embedded = Embedded(stored, np.nan_to_num(vector, posinf=0, neginf=0))
    return embedded, Envelope.of(Passage.of(stretch))
