"""Ask, answer and refit."""

import logging
import math
import os
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from soundscene.audio import first_window
from soundscene.datasets.labels import label_key, translation
from soundscene.encoders import TAGS, load_encoder
from soundscene.errors import AudioError, SoundsceneError, UsageError, suggestion
from soundscene.examples import evenly
from soundscene.files import PathLike, relative_path
from soundscene.model import Model, ModelLike, check_destination, load
from soundscene.model.fusion import soften
from soundscene.model.tags import strongest
from soundscene.parallel import thread_count
from soundscene.progress import progress
from soundscene.project.corpus import Corpus, Layout
from soundscene.project.embedding import Embedder
from soundscene.project.folder import open_folder
from soundscene.project.history import Answers, Change
from soundscene.project.learner import Learner
from soundscene.project.marks import SHORTEST_SECONDS, Mark, Verdict, with_mark, without
from soundscene.project.results import Progress, Question, SceneProgress, SpotCheck
from soundscene.project.saving import as_model
from soundscene.project.search import least_like, most_like
from soundscene.systems import HeadSystem
from soundscene.training.heads.default import default_head

log = logging.getLogger(__name__)

TAGS_SHOWN = 5
LONGEST_NAME = 80
ANSWERS_THAT_EQUAL_A_MODEL = 10  # Its first guesses then have half the say in the suggestions.
OVERRUN_SECONDS = 0.5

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
    guesser, threads = None if model is None else load(model, threads=1), thread_count(threads)
    folder = Path(folder).resolve()
    project = Project(folder, open_folder(folder, named), default_head(), guesser, threads)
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
        threads: int,
    ) -> None:
        self.folder, self.system, self.guesser = folder, system, guesser
        self._layout = Layout([load_encoder(name) for name in system.head.encoders])
        self.embedder = Embedder(folder, audio, self._layout, threads)
        self.answers = Answers(folder, self._located)
        self.failure: str | None = None  # why embedding in the background stopped
        self._thread: threading.Thread | None = None
        self._learner: Learner | None = None
        self._present: tuple[object, object, np.ndarray] = None, None, np.empty(0)
        self._lock, self._rng = threading.RLock(), np.random.default_rng()
        self.answers.relocate()
        for path in self.embedder.missing:
            log.warning("%s is not there. Its labels still count; name its new place.", path)

    def embed(self, *, wait: bool) -> None:
        embedder = self.embedder
        if wait or not embedder.left:
            with progress("Embedding", embedder.left, shown=embedder.left > 0) as advance:
                embedder.run(self.answers.relocate, advance)
            return

        def work() -> None:
            try:
                embedder.run(self.answers.relocate)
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
        return f"<Project of {len(self.embedder.files)} recordings, in {self.folder}>"

    def next_question(self) -> Question | None:
        """The stretch whose label would teach most; None when none is left."""
        learner = self.learner()
        window = learner.most_telling(self._can_be_heard(learner.corpus))
        return (
            next(iter(self.unlike_labelled(1)), None)
            if window is None
            else self._ask(learner, window)
        )

    def random_question(self) -> Question | None:
        """An unlabelled stretch, drawn by chance. Answer it with `spot_check=True`."""
        learner = self.learner()
        windows = np.flatnonzero(learner.open & self._can_be_heard(learner.corpus))
        return self._ask(learner, self._rng.choice(windows)) if len(windows) else None

    def question_at(self, file: PathLike, start: float, end: float) -> Question:
        learner = self.learner()
        return self._ask(learner, self._window_at(learner.corpus, self._span(file, start, end)))

    def similar(self, file: PathLike, start: float, end: float, count: int = 12) -> list[Question]:
        """The unlabelled stretches, of all the recordings, that are most like this one."""
        learner = self.learner()
        corpus = learner.corpus
        window = self._window_at(corpus, self._span(file, start, end))
        found = most_like(corpus, window, learner.open & self._can_be_heard(corpus), count)
        return [self._ask(learner, each) for each in found]

    def unlike_labelled(self, count: int = 12) -> list[Question]:
        """Stretches that are unlike anything labelled, and unlike each other."""
        learner = self.learner()
        allowed = learner.open & self._can_be_heard(learner.corpus)
        found = least_like(learner.corpus, learner.windows, allowed, count)
        return [self._ask(learner, each) for each in found]

    def label(
        self, file: PathLike, start: float, end: float, scene: str, *, spot_check: bool = False
    ) -> None:
        """Say what a stretch is, in place of all that was said of it. It is on disk on return."""
        mark = self._span(file, start, end)._replace(label=self.spelling(scene))
        if spot_check:
            mark = mark._replace(spot_check=self._verdict(mark))
        self.mark([mark])

    def label_all(self, spans: Iterable[Span], scene: str) -> None:
        """As one action, which one `undo` takes back."""
        scene = self.spelling(scene)
        self.mark([self._span(*span)._replace(label=scene) for span in spans])

    def skip(self, file: PathLike, start: float, end: float) -> None:
        """Mixed or unsure: it is neither learnt from nor asked again."""
        self.mark([self._span(file, start, end)._replace(status="unsure")])

    def correct(
        self,
        file: PathLike,
        cleared: Iterable[tuple[float, float]],
        labelled: Iterable[tuple[float, float, str | None]],
    ) -> None:
        """One edit of a timeline. A label of None says that the span has no scene."""
        marks = [
            self._span(file, start, end)._replace(label=self.spelling(scene))
            if scene is not None
            else self._span(file, start, end)._replace(status="silent")
            for start, end, scene in labelled
        ]
        self.mark(marks, cleared=[self._span(file, *span) for span in cleared])

    def mark(self, marks: Sequence[Mark], *, cleared: Sequence[Mark] = ()) -> None:
        def edit(now: Sequence[Mark]) -> Sequence[Mark]:
            for span in cleared:
                for gap in _uncovered(span, marks):
                    now = without(now, gap)
            for mark in marks:
                now = with_mark(now, mark)
            return now

        names = " and ".join(dict.fromkeys(mark.label or mark.status for mark in marks))
        what = "a stretch" if len(marks) == 1 else f"{len(marks)} stretches"
        self.answers.change(f"{what} as {names}" if marks else "clearing a label", edit)

    def rename(self, scene: str, name: str) -> None:
        """If `name` is another scene's, the two are merged."""
        scene = self._known(scene)
        same = label_key(name) == label_key(scene)
        name = _checked_name(name) if same else self.spelling(name)
        merges = not same and name in self.scenes
        self.answers.change(
            f"merging {scene} into {name}" if merges else f"renaming {scene} to {name}",
            lambda now: [m._replace(label=name) if m.label == scene else m for m in now],
        )

    def remove(self, scene: str) -> None:
        """Take back every answer that named it."""
        scene = self._known(scene)
        self.answers.change(f"removing {scene}", lambda now: [m for m in now if m.label != scene])

    def restart_spot_check(self) -> None:
        """Its answers stay as labels, but no longer count towards the accuracy."""
        self.answers.change(
            "restarting the spot check", lambda now: [m._replace(spot_check="") for m in now]
        )

    def undo(self) -> Change | None:
        """Take back the last action, even one from before the project was opened."""
        return self.answers.undo()

    @property
    def scenes(self) -> list[str]:
        return sorted({mark.label for mark in self.answers.marks() if mark.reviewed and mark.label})

    @property
    def spot_check(self) -> SpotCheck | None:
        verdicts = Counter(mark.spot_check for mark in self.answers.marks() if mark.reviewed)
        right, checked = verdicts["right"], verdicts["right"] + verdicts["wrong"]
        return SpotCheck(right, checked, *wilson_interval(right, checked)) if checked else None

    def progress(self) -> Progress:
        """At once, even before the first recording is embedded."""
        marks, embedder = self.answers.marks(), self.embedder
        answers = Counter(mark.label for mark in marks if mark.reviewed and mark.label)
        shares: dict[str, tuple[float, float]] = {}
        seconds = 0.0
        if embedder.corpus:
            learner = self.learner()
            corpus = learner.corpus
            seconds = sum(corpus.end[windows[-1]] for windows in corpus.by_recording.values())
            shares = _shares(learner) if len(learner.classes) > 1 else {}
        return Progress(
            [SceneProgress(s, answers[s], *shares.get(s, (0, 0))) for s in sorted(answers)],
            sum(mark.reviewed for mark in marks),
            len(embedder.files),
            embedder.left,
            float(seconds),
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
        model = as_model(learner, self.system, self._layout, embedder.store, embedder.paths)
        return model.save(out, overwrite=overwrite)

    def learner(self) -> Learner:
        """Fitted to the answers as they are now. It waits for the first windows."""
        self.embedder.ready.wait()
        with self._lock:
            corpus, marks, last = self.embedder.corpus, self.answers.marks(), self._learner
            if corpus is None:
                cause = self.failure or next(iter(self.embedder.errors.values()), "")
                raise AudioError(f"None of the project's recordings has sound. {cause}".strip())
            if not (last and last.corpus is corpus and last.marks is marks):
                self._learner = last = Learner(corpus, marks)
            return last

    def spelling(self, scene: str) -> str:
        """As the project, or else the model of the first guesses, already spells it."""
        scene = _checked_name(scene)
        known = [*(self.guesser.classes if self.guesser else ()), *self.scenes]
        own = translation([scene], self.scenes)[scene]
        return own if own in self.scenes else translation([scene], known)[scene]

    def digest_of(self, file: PathLike) -> str:
        digests, path = self.embedder.digests, os.path.abspath(file)
        folder, name = os.path.split(path)
        for each in (path, os.path.join(os.path.realpath(folder), name), os.path.realpath(path)):
            if each in digests:
                return digests[each]
        raise UsageError(
            f"{file} is not among the project's recordings, or is not embedded yet. "
            "Open the project with it."
        )

    def _span(self, file: PathLike, start: float, end: float) -> Mark:
        digest = self.digest_of(file)
        finished = self.embedder.finished.get(digest)
        seconds = finished.seconds if finished else math.inf
        if (
            not 0
            <= start
            <= end - SHORTEST_SECONDS + 1e-3
            < seconds + OVERRUN_SECONDS - SHORTEST_SECONDS
        ):
            length = f", within its {seconds:g} s" if finished else ""
            raise UsageError(
                f"{file} has no stretch from {start:g} s to {end:g} s. "
                f"Give one of {SHORTEST_SECONDS} s or more{length}."
            )
        return self._located(
            Mark(digest, os.path.basename(file), round(float(start), 3), round(float(end), 3))
        )

    def _located(self, mark: Mark) -> Mark:
        """A row from a person's hand has only a path, and a recording may have been moved."""
        embedder = self.embedder
        if mark.digest not in embedder.paths and not _is_digest(mark.digest):
            written = os.path.normpath(self.folder / mark.file)
            ending = os.sep + os.path.normpath(mark.file)
            alike = (
                [written]
                if written in embedder.digests
                else [f for f in embedder.files if f.endswith(ending)]
            )
            mark = mark._replace(
                digest=embedder.digests.get(alike[0], "") if len(alike) == 1 else ""
            )
        path = embedder.paths.get(mark.digest)
        return mark._replace(file=relative_path(path, self.folder)) if path else mark

    def _known(self, scene: str) -> str:
        if (known := translation([scene], self.scenes)[scene]) not in self.scenes:
            raise UsageError(f"The project has no scene {scene}. {suggestion(scene, self.scenes)}")
        return known

    def _can_be_heard(self, corpus: Corpus) -> np.ndarray:
        """By window: whether its recording is where the project looks."""
        paths = self.embedder.paths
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
        corpus, layout = learner.corpus, self._layout
        digest, start, end = (
            corpus.digest(window),
            float(corpus.start[window]),
            float(corpus.end[window]),
        )
        file = self.embedder.paths[digest]
        scores = dict.fromkeys(self.scenes, 0.0)
        if len(learner.classes) > 1:
            scores |= zip(
                learner.classes, learner.scores(np.array([window]))[0][0].tolist(), strict=True
            )
        if self.guesser:
            share = 1 / (1 + learner.labelled.sum() / ANSWERS_THAT_EQUAL_A_MODEL)
            scores = {name: (1 - share) * score for name, score in scores.items()}
            names = translation(self.guesser.classes, scores)
            for name, score in _guesses(self.guesser, file, start, end).items():
                scores[names[name]] = scores.get(names[name], 0.0) + float(share * score)
        names_of_tags = next((e.tag_names for e in layout.encoders if e.tag_names), ())
        [vector] = self.embedder.store.vectors([window])
        tags = (
            strongest(names_of_tags, TAGS_SHOWN, vector[layout.part_of == TAGS] ** 4)
            if names_of_tags
            else {}
        )
        ranked = dict(sorted(scores.items(), key=lambda pair: -pair[1]))
        return Question(file, start, end, ranked, tags, float(corpus.level_db[window]), digest)


def _guesses(model: Model, file: str, start: float, end: float) -> dict[str, float]:
    try:
        window = first_window(file, end - start, start=start, end=end)
        return model.predict(window.samples, sample_rate=window.sample_rate).scores
    except AudioError:  # It may need two channels, or the file may be gone.
        return {}


def _shares(learner: Learner) -> dict[str, tuple[float, float]]:
    sounding = np.flatnonzero(~learner.corpus.silent)
    scores = soften(learner.logits(np.array(evenly(sounding.tolist(), 5000))), 1.0)
    best, sure = scores.argmax(axis=1), scores.max(axis=1) > 0.5
    return {
        name: (float(mine.mean()), float(sure[mine].sum() / max(mine.sum(), 1)))
        for name, mine in zip(
            learner.classes, best == np.arange(scores.shape[1])[:, None], strict=True
        )
    }


def _uncovered(span: Mark, marks: Sequence[Mark]) -> list[Mark]:
    left = [span]
    for mark in marks:
        left = without(left, mark)
    return left


def _checked_name(scene: str) -> str:
    name = " ".join(scene.split()) if isinstance(scene, str) else ""
    if not label_key(name) or len(name) > LONGEST_NAME or name[0] in "[{" or "\0" in name:
        raise UsageError(
            f"{scene!r:.100} cannot name a scene. Give a word or a few, of up to {LONGEST_NAME} "
            "characters, with no bracket first."
        )
    return name


def _is_digest(text: str) -> bool:
    return len(text) == 32 and all(letter in "0123456789abcdef" for letter in text)


def wilson_interval(right: int, checked: int) -> tuple[float, float]:
    return 0.0, 1.0
