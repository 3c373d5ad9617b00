"""Ask, answer and refit."""

import logging
import math
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from soundscene.audio import MIN_SECONDS
from soundscene.audio.windows import OVERRUN_SECONDS
from soundscene.cache import cache_key
from soundscene.datasets import SpotCheck, remember_recording
from soundscene.datasets.labels import label_key, translation
from soundscene.encoders import TAGS, load_encoder
from soundscene.errors import AudioError, SoundsceneError, UsageError, suggestion
from soundscene.files import PathLike
from soundscene.model import Model, ModelLike, check_destination, load
from soundscene.model.tags import strongest
from soundscene.parallel import Workers
from soundscene.progress import progress
from soundscene.project.corpus import Corpus, VectorLayout
from soundscene.project.embedding import Embedder
from soundscene.project.folder import open_folder
from soundscene.project.history import Answers, Change
from soundscene.project.learner import Learner
from soundscene.project.marks import Mark, Verdict, checked_name, with_mark, without
from soundscene.project.progress import Progress, scene_progress
from soundscene.project.questions import Question, likely_names
from soundscene.project.recordings import Recordings
from soundscene.project.saving import as_model
from soundscene.project.search import least_like, most_like
from soundscene.project.store import Store
from soundscene.systems import HeadSystem
from soundscene.training.heads.default import default_head

log = logging.getLogger(__name__)

VECTORS_FOLDER = "vectors"
TAGS_SHOWN = 5

Span = tuple[PathLike, float, float]


def open_project(
    folder: PathLike,
    audio: PathLike | Iterable[PathLike] = (),
    *,
    model: ModelLike | None = None,
    wait: bool = True,
    threads: int | None = None,
) -> "Project":
    """Start a project in `folder`, or open it, and add any further recordings or folders.

    `model` gives first guesses. Without `wait`, recordings are embedded in the background, and the
    first question comes from those that are done.
    """
    named = [audio] if isinstance(audio, str | os.PathLike) else list(audio)
    guesser, workers = None if model is None else load(model, threads=1), Workers(threads)
    folder = Path(folder).resolve()
    project = Project(folder, open_folder(folder, named), default_head(), guesser, workers)
    project.embed(wait=wait)
    return project


class Project:
    """Get one from `open_project`. Threads may share it, and other programs its folder."""

    def __init__(
        self,
        folder: Path,
        audio: Sequence[str],
        system: HeadSystem,
        guesser: Model | None,
        workers: Workers,
    ) -> None:
        self.folder, self.system, self.guesser, self.workers = folder, system, guesser, workers
        layout = VectorLayout([load_encoder(name) for name in system.head.encoders])
        store = Store(folder / VECTORS_FOLDER / f"{cache_key(*layout.encoders)[:12]}.sqlite")
        self.recordings = Recordings(folder, audio, store.files())
        self.embedder = Embedder(store, self.recordings, layout, workers)
        self.answers = Answers(folder, self.recordings.located)
        self.failure: str | None = None  # why embedding in the background stopped
        self._thread: threading.Thread | None = None
        self._learner: Learner | None = None
        self._present: tuple[object, object, np.ndarray] = None, None, np.empty(0)
        self._remembered: set[str] = set()
        self._lock, self._rng = threading.RLock(), np.random.default_rng()
        self._relocate()

    def embed(self, *, wait: bool) -> None:
        embedder = self.embedder
        if wait or not embedder.left:
            with progress("Embedding", embedder.left, shown=embedder.left > 0) as advance:
                self._embed(advance)
            return

        def work() -> None:
            try:
                self._embed(lambda: None)
            except SoundsceneError as error:
                log.warning("%s", error)
                self.failure = str(error)

        self._thread = threading.Thread(target=work, name="embedding", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop embedding. Answers need no closing: each is on disk as soon as it is given."""
        self.embedder.stop()
        if self._thread:
            self._thread.join()
        self.embedder.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Project of {len(self.recordings.files)} recordings, in {self.folder}>"

    def next_question(self) -> Question | None:
        """The stretch whose label would teach most; None when none is left."""
        learner = self.learner()
        window = learner.most_telling(self._available(learner.corpus))
        return (
            next(iter(self.unlike_labelled(1)), None)
            if window is None
            else self._ask(learner, window)
        )

    def random_question(self) -> Question | None:
        """An unlabelled stretch, drawn by chance. Answer it with `spot_check=True`."""
        learner = self.learner()
        windows = np.flatnonzero(learner.open & self._available(learner.corpus))
        return self._ask(learner, self._rng.choice(windows)) if len(windows) else None

    def question_at(self, file: PathLike, start: float, end: float) -> Question:
        learner = self.learner()
        return self._ask(learner, self._window_at(learner.corpus, self._span(file, start, end)))

    def similar(self, file: PathLike, start: float, end: float, count: int = 12) -> list[Question]:
        """The unlabelled stretches, of all the recordings, that are most like this one."""
        learner = self.learner()
        corpus = learner.corpus
        window = self._window_at(corpus, self._span(file, start, end))
        found = most_like(corpus, window, learner.open & self._available(corpus), count)
        return [self._ask(learner, each) for each in found]

    def unlike_labelled(self, count: int = 12) -> list[Question]:
        """Stretches that are unlike anything labelled, and unlike each other."""
        learner = self.learner()
        allowed = learner.open & self._available(learner.corpus)
        found = least_like(learner.corpus, learner.windows, allowed, count)
        return [self._ask(learner, each) for each in found]

    def label(
        self, file: PathLike, start: float, end: float, scene: str, *, spot_check: bool = False
    ) -> Verdict:
        """Say what a stretch is, in place of all that was said of it. It is on disk on return.

        In a spot check, returns whether the model had it `right` or `wrong`.
        """
        mark = self._said((file, start, end), checked_name(scene))
        verdict = self._verdict(mark) if spot_check else ""
        self._mark([mark._replace(spot_check=verdict)])
        return verdict

    def label_all(self, spans: Iterable[Span], scene: str | None) -> None:
        """As one action, which one `undo` takes back. A scene of None skips them."""
        self._mark([self._said(span, scene, "unsure") for span in spans])

    def skip(self, file: PathLike, start: float, end: float) -> None:
        """Mixed or unsure: it is neither learnt from nor asked again."""
        self.label_all([(file, start, end)], None)

    def correct(
        self,
        file: PathLike,
        cleared: Iterable[tuple[float, float]],
        labelled: Iterable[tuple[float, float, str | None]],
    ) -> int | None:
        """One edit of a timeline. A label of None says that the span has no scene.

        Returns the revision by which `undo` finds it, or None if it changed nothing.
        """
        marks = [self._said((file, start, end), scene, "silent") for start, end, scene in labelled]
        return self._mark(marks, [self._span(file, *span, shortest=0) for span in cleared])

    def rename(self, scene: str, name: str) -> str:
        """If `name` is another scene's, the two are merged. Returns it as it is spelled now."""
        scene = self._known(scene)
        same = label_key(name) == label_key(scene)
        name = checked_name(name) if same else self.spelling(name)
        merges = not same and name in self.scenes
        self.answers.change(
            f"merging {scene} into {name}" if merges else f"renaming {scene} to {name}",
            lambda now: [m._replace(label=name) if m.label == scene else m for m in now],
        )
        return name

    def remove(self, scene: str) -> None:
        """Take back every answer that named it."""
        scene = self._known(scene)
        self.answers.change(f"removing {scene}", lambda now: [m for m in now if m.label != scene])

    def restart_spot_check(self) -> None:
        """Its answers stay as labels, but no longer count towards the accuracy."""
        self.answers.change(
            "restarting the spot check", lambda now: [m._replace(spot_check="") for m in now]
        )

    def undo(self, revision: int | None = None) -> Change | None:
        """Take back the last action, or that of `revision`, even after the project was reopened."""
        return self.answers.undo(revision)

    @property
    def scenes(self) -> list[str]:
        """In the order in which they were first named."""
        return list(dict.fromkeys(m.label for m in self.answers.marks() if m.reviewed and m.label))

    @property
    def spot_check(self) -> SpotCheck | None:
        verdicts = Counter(mark.spot_check for mark in self.answers.marks() if mark.reviewed)
        total = verdicts["right"] + verdicts["wrong"]
        return SpotCheck(verdicts["right"], total) if total else None

    def reviewed_spans(self) -> dict[str, list[tuple[float, float, str | None]]]:
        """By the recording's digest. A label of None says that the span has no scene."""
        spans = defaultdict(list)
        for mark in self.answers.marks():
            if mark.reviewed and mark.status != "unsure":
                spans[mark.digest].append((mark.start, mark.end, mark.label or None))
        return dict(spans)

    def progress(self) -> Progress:
        """At once, even before the first recording is embedded."""
        marks, learner = self.answers.marks(), self.learner() if self.embedder.corpus else None
        return Progress(
            scene_progress(marks, learner),
            sum(mark.reviewed for mark in marks),
            len(self.recordings.files),
            self.embedder.left,
            learner.corpus.seconds if learner else 0.0,
            self.spot_check,
        )

    def save_model(self, out: PathLike, *, overwrite: bool = False) -> Model:
        """Write an ordinary model folder, which gives the labels that the project gives now."""
        check_destination(out, overwrite=overwrite)
        learner, embedder = self.learner(), self.embedder
        if len(learner.classes) < 2:
            raise UsageError(
                "A model needs two scenes or more, and the project has "
                f"{', '.join(learner.classes) or 'none'}. Label another first."
            )
        if lost := sorted(set(self.scenes) - set(learner.classes)):
            log.warning("Left out %s: no window with sound has that label.", ", ".join(lost))
        model = as_model(
            learner, self.system, embedder.layout, embedder.store, self.recordings.paths
        )
        return model.save(out, overwrite=overwrite)

    def learner(self) -> Learner:
        """Fitted to the answers as they are now. It waits for the first windows."""
        self.embedder.ready.wait()
        with self._lock:
            corpus, marks, last = self.embedder.corpus, self.answers.marks(), self._learner
            if corpus is None:
                cause = self.failure or next(iter(self.recordings.errors.values()), "")
                raise AudioError(f"None of the project's recordings has sound. {cause}".strip())
            if not (last and last.corpus is corpus and last.marks is marks):
                self._learner = last = Learner(corpus, marks)
            return last

    def spelling(self, scene: str) -> str:
        """As the project, or else the model of the first guesses, already spells it."""
        scene = checked_name(scene)
        if (
            own := translation([scene], scenes := self.scenes)[scene]
        ) in scenes or not self.guesser:
            return own
        return translation([scene], self.guesser.classes)[scene]

    def _mark(self, marks: Sequence[Mark], cleared: Sequence[Mark] = ()) -> int | None:
        def edit(now: Sequence[Mark]) -> Sequence[Mark]:
            gaps = list(cleared)
            for mark in marks:
                gaps, now = without(gaps, mark), with_mark(now, mark)
            for gap in gaps:  # A timeline does not show what was skipped.
                now = [p for m in now for p in ([m] if m.status == "unsure" else without([m], gap))]
            return now

        names = " and ".join(dict.fromkeys(mark.label or mark.status for mark in marks))
        what = "a stretch" if len(marks) == 1 else f"{len(marks)} stretches"
        self._remember(marks)
        return self.answers.change(
            f"marking {what} as {names}" if marks else "clearing a label", edit
        )

    def _embed(self, advance: Callable[[], None]) -> None:
        self.embedder.run(self._relocate, advance)
        for path in self.recordings.missing:
            log.warning("%s is not there. Its labels still count; name its new place.", path)

    def _relocate(self) -> None:
        self.answers.relocate()
        self._remember(self.answers.marks())

    def _remember(self, marks: Iterable[Mark]) -> None:
        """So that `train` finds a recording whose path the table must not show."""
        for digest in {mark.digest for mark in marks} - self._remembered:
            if path := self.recordings.paths.get(digest):
                remember_recording(path, digest)
                self._remembered.add(digest)

    def _said(self, span: Span, scene: str | None, otherwise: str = "") -> Mark:
        if scene is None:
            return self._span(*span)._replace(status=otherwise)
        return self._span(*span)._replace(label=self.spelling(scene))

    def _span(
        self, file: PathLike, start: float, end: float, shortest: float = MIN_SECONDS
    ) -> Mark:
        digest = self.recordings.digest_of(file)
        finished = self.embedder.finished.get(digest)
        seconds = finished.seconds if finished else math.inf
        if not (0 <= start <= end - shortest + 2e-3 and end < seconds + OVERRUN_SECONDS):
            length = f", within its {seconds:g} s" if finished else ""
            raise UsageError(
                f"{file} has no stretch from {start:g} s to {end:g} s. "
                f"Give one of {MIN_SECONDS} s or more{length}."
            )
        times = round(float(start), 3), round(float(end), 3)
        return self.recordings.located(Mark(digest, os.path.basename(file), *times))

    def _known(self, scene: str) -> str:
        if (known := translation([scene], self.scenes)[scene]) not in self.scenes:
            raise UsageError(f"The project has no scene {scene}. {suggestion(scene, self.scenes)}")
        return known

    def _available(self, corpus: Corpus) -> np.ndarray:
        """By window: whether its recording is where the project looks."""
        paths = self.recordings.paths
        known, known_paths, present = self._present
        if known is not corpus or known_paths is not paths:
            present = np.isin(corpus.digests, np.array(list(paths), "S32"))
            self._present = corpus, paths, present
        return present

    def _window_at(self, corpus: Corpus, span: Mark) -> int:
        if (windows := corpus.by_recording.get(span.digest)) is None:
            raise UsageError(f"{span.file} is not embedded yet. Try again in a moment.")
        middles = (corpus.start[windows] + corpus.end[windows]) / 2
        return int(windows[np.abs(middles - (span.start + span.end) / 2).argmin()])

    def _verdict(self, mark: Mark) -> Verdict:
        learner = self.learner()
        if len(learner.classes) < 2:
            raise UsageError("A spot check needs a model to check. Label two scenes first.")
        said = learner.logits(np.array([self._window_at(learner.corpus, mark)])).argmax()
        return "right" if learner.classes[said] == mark.label else "wrong"

    def _ask(self, learner: Learner, window: int) -> Question:
        corpus, layout, tags = learner.corpus, self.embedder.layout, {}
        file = self.recordings.path_of(digest := corpus.digest(window))
        if layout.tag_names:
            [vector] = self.embedder.store.vectors([window])
            tags = strongest(layout.tag_names, TAGS_SHOWN, vector[layout.part_of == TAGS] ** 4)
        scores = likely_names(learner, window, file, self.scenes, self.guesser)
        start, end, level_db = (
            float(a[window]) for a in (corpus.start, corpus.end, corpus.level_db)
        )
        return Question(file, start, end, scores, tags, level_db, digest)
