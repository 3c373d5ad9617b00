"""Write timelines to standard output, to one file, or to a folder with a report."""

import logging
import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path

from soundscene.audio import Channel, file_digest
from soundscene.datasets.corrections import Reviewed
from soundscene.errors import SoundsceneError, UsageError, suggestion
from soundscene.files import PathLike, growing_file, new_file, numbered_names, stamp
from soundscene.model import ModelLike, load
from soundscene.progress import progress
from soundscene.reports.figures import figures_csv
from soundscene.reports.links import SCRIPTS, sound_link, without_paths, write_audio_script
from soundscene.reports.survey_text import gap_text
from soundscene.reports.timelines import FORMATS
from soundscene.timeline import Survey, Timeline
from soundscene.workflows.predicting import Audio
from soundscene.workflows.results import check_result_file
from soundscene.workflows.timeline_folder import ResultFolder
from soundscene.workflows.timeline_rendering import PAGE, Renderer, encoded
from soundscene.workflows.timelines import FullScale, TimelinePlan

log = logging.getLogger(__name__)


def write_timelines(
    model: ModelLike,
    audio: Audio,
    out: PathLike | None = None,
    *,
    format: str | None = None,
    channel: Channel = None,
    hop: float | None = None,
    scene_seconds: float | None = None,
    start: datetime | str | None = None,
    timezone: tzinfo | str | None = None,
    tags: int = 0,
    reviewed: Reviewed | None = None,
    full_scale_db: FullScale | None = None,
    sound: bool = True,
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Survey:
    """Write what `timelines` gives to `out`, or to standard output, and return the survey.

    Where `out` is a folder, it gets a report, and a file for each recording: a page by default.
    A rerun skips those that are finished. Without `sound`, no page holds or links to any.
    """
    named = [audio] if isinstance(audio, str | os.PathLike) else list(audio)
    to_folder = out is not None and _is_folder(
        out, len(named) > 1 or any(map(os.path.isdir, named))
    )
    ending, formats = PAGE if to_folder else Path(out or "").suffix.lower()[1:], [*FORMATS, PAGE]
    format = format or (ending if ending in formats else "table")
    if format not in formats:
        raise UsageError(f"There is no format {format}. {suggestion(format, formats)}")
    before = [] if out is None else stamp(out)
    plan = TimelinePlan.of(
        load(model, threads=threads),
        named,
        channel=channel,
        hop=hop,
        scene_seconds=scene_seconds,
        start=start,
        timezone=timezone,
        tags=tags,
        reviewed=reviewed,
        full_scale_db=full_scale_db,
        scheduler=scheduler,
    )
    renderer, path = Renderer(plan, format, sound=sound), None if out is None else Path(out)
    if path and to_folder:
        return _write_folder(renderer, path, overwrite)
    for_one = format == PAGE or FORMATS[format].for_one
    if len(plan.files) > 1 and for_one:
        raise UsageError(
            f"One {format} file holds one recording, and there are {len(plan.files)}. "
            "Name a folder: --out timelines/"
        )
    if path:
        # --overwrite speaks of the file that was there when it was typed.
        overwrite = overwrite and (stamp(path) == before or not path.is_file())
        check_result_file(path, overwrite=overwrite)
    if for_one:
        return _write_whole(renderer, path, before)
    return _write_growing(renderer, path, overwrite)


def _is_folder(out: PathLike, for_many: bool) -> bool:
    if os.path.exists(out):
        return os.path.isdir(out)
    return os.fspath(out).endswith(("/", os.sep)) or (for_many and not Path(out).suffix)


def _new_survey(plan: TimelinePlan) -> Survey:
    """With the spot check, unless that was of another model."""
    if not plan.corrections:
        return Survey()
    for file in plan.corrections.drawn_in_project:
        # A model that a project saved has heard the whole of each of its recordings.
        if (0, None) not in plan.scoring.model.provenance.trained.spans.get(
            file_digest(file)[:16], ()
        ):
            log.warning("Left out the spot check: it was of the project's model, not of this one.")
            return Survey()
    return Survey(spot_check=plan.corrections.spot_check)


def _write_growing(renderer: Renderer, path: Path | None, overwrite: bool) -> Survey:
    plan, survey = renderer.plan, _new_survey(renderer.plan)
    with growing_file(path, overwrite=overwrite) as stream:
        classes, tags = plan.scoring.model.classes, bool(plan.scoring.tags)
        write = FORMATS[renderer.format](stream, classes, tags=tags)
        for timeline in _followed(plan, plan.run(), shown=not stream.isatty()):
            if (gap := survey.add(timeline)) and renderer.format == "table":
                print(gap_text(gap), end="\n\n", file=stream)
            write(renderer.named(timeline, path))
            stream.flush()
    return survey


def _write_whole(renderer: Renderer, path: Path | None, before: list[int]) -> Survey:
    """`before` is the stamp of the file that may be replaced."""
    plan, survey = renderer.plan, _new_survey(renderer.plan)
    [timeline] = _followed(plan, plan.run(detail=renderer.format == PAGE), shown=False)
    survey.add(timeline)
    if timeline.error:
        return survey
    content = renderer.content(timeline, path)
    if path and path.is_file() and stamp(path) != before:
        spare = next(name for name in numbered_names(path) if not name.exists())
        with new_file(spare) as draft:
            draft.write_bytes(content)
        raise SoundsceneError(
            f"{path} was written while this ran, so it is kept. The new result is in {spare}."
        )
    if path:
        with new_file(path, overwrite=True) as draft:
            draft.write_bytes(content)
    else:
        with growing_file(None) as stream:
            stream.write(content.decode())
    return survey


def _write_folder(renderer: Renderer, path: Path, overwrite: bool) -> Survey:
    plan, is_page = renderer.plan, renderer.format == PAGE
    ending = f".{PAGE}" if is_page else FORMATS[renderer.format].ending
    folder = ResultFolder(plan, path, ending, overwrite=overwrite)
    survey = replace(_new_survey(plan), reused=len(folder.finished))

    def render(scored: Timeline) -> bytes:
        result = folder.results[str(scored.file)]
        return renderer.content(plan.finished(scored), result, folder.index)

    for scored in _followed(plan, plan.scored(detail=is_page, known=folder.known)):
        timeline, file = plan.finished(scored), str(scored.file)
        if not timeline.error:
            link = renderer.sound and sound_link(file, folder.results[file], path)
            reviews = [segment[:3] for segment in timeline if segment.reviewed]
            name = renderer.named(timeline, folder.results[file]).file
            stored = folder.store(scored, (reviews, timeline.full_scale_db, link, name), render)
            timeline = stored if stored.error else timeline
        survey.add(timeline)
    if not renderer.sound:
        shutil.rmtree(path / SCRIPTS, ignore_errors=True)
    folder.store_figures(encoded(figures_csv(survey)))
    log.info("Open %s.", folder.store_index(encoded(_report(survey, renderer, folder))))
    return survey


def _report(survey: Survey, renderer: Renderer, folder: ResultFolder) -> str:
    from soundscene.reports.pages import link, model_text
    from soundscene.reports.survey_page import survey_page

    home, model = folder.index.parent, renderer.plan.scoring.model
    scored = [str(timeline.file) for timeline in survey.timelines if not timeline.error]
    sounds = {file: sound_link(file, folder.index) for file in scored if renderer.sound}
    for file, sound in sounds.items():
        if sound.script:
            write_audio_script(file, home)

    def told(timeline: Timeline) -> Timeline:
        result = folder.results[str(timeline.file)]
        error = without_paths(timeline.error, {str(result): result.relative_to(home).as_posix()})
        return replace(timeline, error=error)

    return survey_page(
        replace(survey, timelines=[told(t) if t.error else t for t in survey.timelines]),
        model=model_text(model),
        classes=model.classes,
        pages={file: link(folder.results[file], folder.index) for file in scored},
        sounds=sounds,
        saves_corrections=renderer.format == PAGE,
    )


def _followed(
    plan: TimelinePlan, timelines: Iterator[Timeline], *, shown: bool = True
) -> Iterator[Timeline]:
    files = len(plan.files)
    with progress("Making timelines", files, shown=shown and files > 1) as advance:
        for timeline in timelines:
            if timeline.warning:
                log.warning("%s", timeline.warning)
            yield timeline
            advance()
