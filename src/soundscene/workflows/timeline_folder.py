"""A folder with a result for each recording, and a record of how each was made.

The record tells a finished result from an outdated one, and both from one that a person changed.
"""

import os
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel
from xxhash import xxh3_128_hexdigest

from soundscene.audio import file_digest
from soundscene.errors import AudioError, UsageError
from soundscene.files import new_file, refuse_existing, writing
from soundscene.timeline import Segment, Timeline
from soundscene.workflows.timelines import Job

INDEX = "index.html"
RECORDS = ".soundscene"
ENDINGS = {
    "table": ".table",
    "csv": ".csv",
    "jsonl": ".jsonl",
    "audacity": ".txt",
    "raven": ".Table.1.selections.txt",
    "html": ".html",
}


class Record(BaseModel):
    settings: str
    audio_stamp: list[int]
    audio_digest: str
    result_digest: str
    segments: tuple[Segment, ...]
    sample_rate: int | None
    warning: str | None


class ResultFolder:
    """Looks at what is there before any work begins, and raises if it needs `overwrite`."""

    def __init__(self, job: Job, folder: Path, format: str, *, overwrite: bool) -> None:
        self._job, self._folder, self._version = job, folder, version("soundscene")
        names = _result_names(list(job.starts), ENDINGS[format])
        self.results = {file: folder / name for file, name in zip(job.starts, names, strict=True)}
        self.finished: set[str] = set()
        self.known: dict[str, Timeline] = {}
        # Taken before the work, so that a file which grows meanwhile is not taken for finished.
        self._stamps = {file: _stamp(file) for file in job.starts}
        self._settings: dict[str, str] = {}
        if not (folder / RECORDS).is_dir():
            refuse_existing(folder / INDEX, overwrite=overwrite)
        before = ""
        for file, start in job.starts.items():
            # Where files follow one another from a given start, each depends on those before it.
            clock = f"{job.given!r} {before}" if job.given else repr(start)
            self._settings[file] = self._settings_digest(file, clock)
            before = xxh3_128_hexdigest(f"{before} {self._stamps[file][:1]} {file!a}".encode())
            self._inspect(file, overwrite)
        with writing(folder):
            (folder / RECORDS).mkdir(parents=True, exist_ok=True)

    def store(self, timeline: Timeline, content: bytes) -> None:
        file = str(timeline.file)
        result, stamp = self.results[file], self._stamps[file]
        record = Record(
            settings=self._settings[file],
            audio_stamp=stamp,
            audio_digest=file_digest(file) if _stamp(file) == stamp else "",
            result_digest=xxh3_128_hexdigest(content),
            segments=timeline.segments,
            sample_rate=timeline.sample_rate,
            warning=timeline.warning,
        )
        # In this order, a kill at any point leaves no result that lacks its own record.
        with writing(result):
            result.unlink(missing_ok=True)
        with new_file(self._record_path(result), overwrite=True) as draft:
            draft.write_bytes(record.model_dump_json().encode())
        with new_file(result) as draft:
            draft.write_bytes(content)

    def _inspect(self, file: str, overwrite: bool) -> None:
        result = self.results[file]
        if not result.exists():
            return
        record = self._record(result)
        if record and not (change := self._change(file, record)):
            self.finished.add(file)
            self.known[file] = Timeline(
                file, record.segments, record.sample_rate, warning=record.warning
            )
        elif not record or file_digest(result) != record.result_digest:
            error = f"{result} may hold your own labels, so it is never replaced. Move it away."
            self.known[file] = Timeline.failed(file, error)
        elif not overwrite:
            raise UsageError(
                f"{result} was made {change}. Choose another --out, or pass --overwrite."
            )

    def _change(self, file: str, record: Record) -> str | None:
        if record.settings != self._settings[file]:
            return "with another model or other settings, or from another path"
        try:
            same = record.audio_stamp == self._stamps[file] or record.audio_digest == file_digest(
                file
            )
        except AudioError:
            same = False
        return None if same else "before its recording changed"

    def _settings_digest(self, file: str, clock: str) -> str:
        job = self._job
        settings = job.model.identity, job.hop, job.scene_seconds, self._version
        return xxh3_128_hexdigest(f"{settings} {clock} {os.path.abspath(file)!a}".encode())

    def _record(self, result: Path) -> Record | None:
        try:
            return Record.model_validate_json(self._record_path(result).read_bytes())
        except (OSError, ValueError):
            return None

    def _record_path(self, result: Path) -> Path:
        name = xxh3_128_hexdigest(os.fsencode(result.relative_to(self._folder)))
        return self._folder / RECORDS / f"{name}.json"


def _stamp(file: str) -> list[int]:
    """While this stays the same, a week of audio need not be read to see that it is unchanged."""
    try:
        found = os.stat(file)
    except OSError:
        return []
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def _result_names(files: Sequence[str], ending: str) -> list[str]:
    """In the recordings' own subfolders. `a.wav` beside `a.flac` keeps its ending."""
    paths = [Path(os.path.abspath(file)) for file in files]
    root = os.path.commonpath([path.parent for path in paths])
    below = [path.relative_to(root) for path in paths]
    stems = [str(path.with_suffix("")) for path in below]
    uses = Counter(stem.casefold() for stem in [*stems, Path(INDEX).stem])
    return [
        (stem if uses[stem.casefold()] == 1 else str(path)) + ending
        for stem, path in zip(stems, below, strict=True)
    ]
