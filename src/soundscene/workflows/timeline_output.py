"""Write timelines to standard output, to one file, or to a folder with an index."""

import io
import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path

from soundscene.audio import Channel
from soundscene.errors import SoundsceneError, UsageError, suggestion
from soundscene.files import PathLike, growing_file, new_file, numbered_names, relative_path, stamp
from soundscene.model import ModelLike, load
from soundscene.progress import progress
from soundscene.reports.timelines import FORMATS, gap_text
from soundscene.timeline import Survey, Timeline
from soundscene.workflows.predicting import Audio
from soundscene.workflows.results import check_result_file
from soundscene.workflows.timeline_folder import ENDINGS, ResultFolder
from soundscene.workflows.timelines import Job

log = logging.getLogger(__name__)

ONE_RECORDING_EACH = ("audacity", "raven", "html")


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
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Survey:
    """Write what `timelines` gives to `out`, or to standard output, and return the summary.

    Where `out` is a folder, each recording gets a file in it, a page by default, and a rerun skips
    those that are finished.
    """
    named = [audio] if isinstance(audio, str | os.PathLike) else list(audio)
    to_folder = out is not None and _is_folder(
        out, len(named) > 1 or any(map(os.path.isdir, named))
    )
    ending = "html" if to_folder else Path(out or "").suffix.lower().lstrip(".")
    format = format or (ending if ending in ENDINGS else "table")
    if format not in ENDINGS:
        raise UsageError(f"There is no format {format}. {suggestion(format, ENDINGS)}")
    before = [] if out is None else stamp(out)
    model = load(model, threads=threads)
    job = Job.plan(model, named, hop, scene_seconds, start, timezone, scheduler, channel)
    path = None if out is None else Path(out)
    if path and to_folder:
        return _write_folder(job, path, format, overwrite)
    if len(job.starts) > 1 and format in ONE_RECORDING_EACH:
        raise UsageError(
            f"One {format} file holds one recording, and there are {len(job.starts)}. "
            "Name a folder: --out timelines/"
        )
    if path:
        # --overwrite speaks of the file that was there when it was typed.
        overwrite = overwrite and (stamp(path) == before or not path.is_file())
        check_result_file(path, overwrite=overwrite)
    if format in ONE_RECORDING_EACH:
        return _write_whole(job, path, format, before)
    return _write_growing(job, path, format, overwrite)


def _is_folder(out: PathLike, for_many: bool) -> bool:
    if os.path.exists(out):
        return os.path.isdir(out)
    return os.fspath(out).endswith(("/", os.sep)) or (for_many and not Path(out).suffix)


def _write_growing(job: Job, path: Path | None, format: str, overwrite: bool) -> Survey:
    survey = Survey()
    with growing_file(path, overwrite=overwrite) as stream:
        write = FORMATS[format](stream, job.model.classes)
        for timeline in _followed(job, job.run(), shown=not stream.isatty()):
            if (gap := survey.add(timeline)) and format == "table":
                print(gap_text(gap), end="\n\n", file=stream)
            write(_as_dataset(timeline, path) if format == "csv" else timeline)
            stream.flush()
    return survey


def _write_whole(job: Job, path: Path | None, format: str, before: list[int]) -> Survey:
    """`before` is the stamp of the file that may be replaced."""
    survey = Survey()
    [timeline] = _followed(job, job.run(detail=format == "html"), shown=False)
    survey.add(timeline)
    if timeline.error:
        return survey
    content = _rendered(job, timeline, path, format, index=None)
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


def _write_folder(job: Job, path: Path, format: str, overwrite: bool) -> Survey:
    from soundscene.reports.index_page import index_page

    folder = ResultFolder(job, path, format, overwrite=overwrite)
    survey = Survey(reused=len(folder.finished))
    for timeline in _followed(job, job.run(detail=format == "html", known=folder.known)):
        file = str(timeline.file)
        if not (timeline.error or file in folder.finished):
            content = _rendered(job, timeline, folder.results[file], format, index=folder.index)
            timeline = folder.store(timeline, content)
        survey.add(timeline)
    page = index_page(survey, job.model, folder.index, folder.results)
    log.info("Open %s.", folder.store_index(_encoded(page)))
    return survey


def _followed(job: Job, timelines: Iterator[Timeline], *, shown: bool = True) -> Iterator[Timeline]:
    files = len(job.starts)
    with progress("Making timelines", files, shown=shown and files > 1) as advance:
        for timeline in timelines:
            if timeline.warning:
                log.warning("%s", timeline.warning)
            yield timeline
            advance()


def _rendered(
    job: Job, timeline: Timeline, path: Path | None, format: str, index: Path | None
) -> bytes:
    if format == "html":
        from soundscene.reports.timeline_page import timeline_page

        return _encoded(timeline_page(timeline, job.model, path, index=index, channel=job.channel))
    text = io.StringIO()
    write = FORMATS[format](text, job.model.classes)
    write(_as_dataset(timeline, path) if format == "csv" else timeline)
    return _encoded(text.getvalue())


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _as_dataset(timeline: Timeline, table: Path | None) -> Timeline:
    """With its file named from the table's folder, which is where `train` will look."""
    file = str(timeline.file)
    if table is None or os.path.isabs(file):
        return timeline
    return replace(timeline, file=relative_path(file, os.path.realpath(table.parent)))
