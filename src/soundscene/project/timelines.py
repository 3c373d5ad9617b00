"""A project's recordings as timelines, from their stored vectors alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from soundscene.encoders import TAGS
from soundscene.errors import UsageError
from soundscene.model import Outputs, Status, WindowScores
from soundscene.model.tags import strongest
from soundscene.project.learner import Learner
from soundscene.project.project import Project
from soundscene.timeline import Survey, Timeline, corrected, make_timeline
from soundscene.timeline.envelope import Envelope
from soundscene.timeline.make import paint
from soundscene.timeline.sites import Placement
from soundscene.timeline.smoothing import SCENE_SECONDS, runs
from soundscene.timeline.track import Track

TAGS_SHOWN = 4


def recording_timeline(project: Project, digest: str) -> tuple[Timeline, Sequence[str]]:
    """With its detail, and the classes of its scores. The person's labels are not laid over it.

    It is what `timeline --hop 10` gives with the saved model. Until there are two scenes it is that
    of the first guesses, or has no labels.
    """
    path, learner, guesser = project.recordings.path_of(digest), project.learner(), project.guesser
    if guesser and len(learner.classes) < 2:
        tags = TAGS_SHOWN if guesser.stored_tag_names else 0
        timeline = make_timeline(guesser, path, tags=tags, detail=True, workers=project.workers)
        return replace(timeline, digest=digest), guesser.classes
    timeline = _timeline(project, learner, digest, path, detail=True)
    if len(learner.classes) > 1:
        return timeline, learner.classes
    blank = tuple(segment._replace(label=None, confidence=None) for segment in timeline)
    return replace(timeline, segments=blank), []


def project_survey(
    project: Project,
    placements: Mapping[str, Placement],
    place: Callable[[Timeline, Placement], Timeline],
) -> Survey:
    """The recordings that are embedded, with the person's labels laid over the model's."""
    survey, learner = Survey(spot_check=project.spot_check), project.learner()
    if len(learner.classes) < 2:
        raise UsageError("The report needs a model. Label two scenes or more first.")
    files, finished, spans = project.recordings, project.embedder.finished, project.reviewed_spans()
    for path, placement in placements.items():
        digest = files.digests.get(path, "")
        if path in files.errors:
            timeline = Timeline.failed(path, files.errors[path])
        elif digest in finished and digest in learner.corpus.by_recording:
            timeline = corrected(_timeline(project, learner, digest, path), spans.get(digest, ()))
        else:
            continue
        survey.add(place(replace(timeline, site=placement.site), placement))
    return survey


def scene_runs(project: Project) -> dict[str, list[tuple[str | None, int]]]:
    """For each recording: its windows' likeliest scenes, as each scene and how many in a row."""
    if not project.embedder.corpus:
        return {}
    learner = project.learner()
    corpus, names = learner.corpus, [*learner.classes, None]
    best = np.full(len(corpus), -1)
    if len(learner.classes) > 1:
        best = np.where(corpus.silent, -1, learner.logits(slice(None)).argmax(axis=1))
    return {
        digest: [(names[best[windows[first]]], stop - first) for first, stop in runs(best[windows])]
        for digest, windows in corpus.by_recording.items()
    }


def _timeline(
    project: Project, learner: Learner, digest: str, path: str, *, detail: bool = False
) -> Timeline:
    corpus, store, layout = learner.corpus, project.embedder.store, project.embedder.layout
    finished, windows = project.embedder.finished.get(digest), corpus.by_recording.get(digest)
    if finished is None or windows is None or finished.error:
        raise UsageError(f"{path} is not embedded to its end yet. Try again in a moment.")
    classes, scores, novel = (
        ["", " "],
        np.full((len(windows), 2), 0.5),
        np.ones(len(windows), bool),
    )
    if len(learner.classes) > 1:
        classes, (scores, novel) = learner.classes, learner.scores(windows)
    has_tags = bool(layout.tag_names)
    tags = (
        store.vectors(windows)[:, layout.part_of == TAGS] ** 4
        if has_tags
        else [None] * len(windows)
    )
    envelope = Envelope.from_bytes(store.envelope(digest), finished.sample_rate)
    tagger = partial(strongest, layout.tag_names, TAGS_SHOWN) if has_tags else None
    track = Track(classes, tagger)
    none: Any = None
    for at, window in enumerate(windows.tolist()):
        status: Status = "silent" if corpus.silent[window] else "unfamiliar" if novel[at] else "ok"
        times = corpus.start[window], corpus.end[window], corpus.level_db[window]
        track.add(WindowScores(*times, status, scores[at], Outputs(none, none, none, tags[at])))
    picture = paint(path) if detail else None
    timeline = track.timeline(
        envelope, finished.seconds, SCENE_SECONDS, gaps=finished.has_gaps, picture=picture
    )
    return replace(timeline, file=path, digest=digest, warning=finished.warning)
