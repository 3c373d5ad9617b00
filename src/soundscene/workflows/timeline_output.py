"""Write timelines to standard output, to one file, or to a folder with an index."""

import io
import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path

from soundscene.audio import is_audio_name
from soundscene.datasets import read_table
from soundscene.errors import DatasetError, UsageError, suggestion
from soundscene.files import PathLike, growing_file, new_file, refuse_existing
from soundscene.model import ModelLike, load
from soundscene.progress import progress
from soundscene.reports.timelines import FORMATS, gap_text
from soundscene.timeline import Survey, Timeline
from soundscene.workflows.predicting import Audio
from soundscene.workflows.timeline_folder import ENDINGS, INDEX, ResultFolder
from soundscene.workflows.timelines import Job

log = logging.getLogger(__name__)

ONE_RECORDING_EACH = ("audacity", "raven", "html")


def write_timelines(
    model: ModelLike,
    audio: Audio,
    out: PathLike | None = None,
    *,
    format: str | None = None,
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
    model = load(model, threads=threads)
    job = Job.plan(model, named, hop, scene_seconds, start, timezone, scheduler)
    path = None if out is None else Path(out)
    if path and to_folder:
        return _write_folder(job, path, format, overwrite)
    if len(job.starts) > 1 and format in ONE_RECORDING_EACH:
        raise UsageError(
            f"One {format} file holds one recording, and there are {len(job.starts)}. "
            "Name a folder: --out timelines/"
        )
    if path:
        _check_file(path, overwrite)
    write = _write_whole if format in ONE_RECORDING_EACH else _write_growing
    return write(job, path, format)


def _is_folder(out: PathLike, for_many: bool) -> bool:
    if os.path.exists(out):
        return os.path.isdir(out)
    return os.fspath(out).endswith(("/", os.sep)) or (for_many and not Path(out).suffix)


def _check_file(path: Path, overwrite: bool) -> None:
    if is_audio_name(path):
        raise UsageError(f"--out {path} is the name of a recording. Name a table or a page.")
    refuse_existing(path, overwrite=overwrite)
    if path.is_file() and _may_hold_reviews(path):
        raise UsageError(f"{path} holds reviewed rows, which are never replaced. Move it first.")


def _may_hold_reviews(path: Path) -> bool:
    try:
        table = read_table(path, {"reviewed": ("reviewed",)}, required=["reviewed"])
        return any(table.cells("reviewed"))
    except DatasetError:
        # A table that has that column, but cannot be read, was saved by someone's spreadsheet.
        with path.open("rb") as file:
            return b"reviewed" in file.readline(1000).replace(b"\0", b"").lower()


def _write_growing(job: Job, path: Path | None, format: str) -> Survey:
    survey = Survey()
    with growing_file(path, overwrite=True) as stream:
        write = FORMATS[format](stream, job.model.classes)
        for timeline in _followed(job, job.run(), shown=not stream.isatty()):
            if (gap := survey.add(timeline)) and format == "table":
                print(gap_text(gap), end="\n\n", file=stream)
            write(_as_dataset(timeline, path) if format == "csv" else timeline)
            stream.flush()
    return survey


def _write_whole(job: Job, path: Path | None, format: str) -> Survey:
    survey = Survey()
    [timeline] = _followed(job, job.run(detail=format == "html"), shown=False)
    survey.add(timeline)
    if timeline.error:
        return survey
    content = _rendered(job, timeline, path, format, index=None)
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
        survey.add(timeline)
        file = str(timeline.file)
        if not (timeline.error or file in folder.finished):
            content = _rendered(job, timeline, folder.results[file], format, index=path / INDEX)
            folder.store(timeline, content)
    page = index_page(survey, job.model, path / INDEX, folder.results)
    with new_file(path / INDEX, overwrite=True) as draft:
        draft.write_bytes(_encoded(page))
    log.info("Open %s.", path / INDEX)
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

        return _encoded(timeline_page(timeline, job.model, path, index=index))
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
    folder = os.path.realpath(table.parent)
    return replace(timeline, file=Path(os.path.relpath(file, folder)).as_posix())
