"""A folder with a result for each recording, and a record of how each was made.

The record tells a finished result from an outdated one, and both from one that a person changed.
"""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel
from xxhash import xxh3_128_hexdigest

from soundscene.audio import file_digest
from soundscene.errors import AudioError, UsageError
from soundscene.files import (
    below_one_folder,
    new_file,
    numbered_names,
    refuse_existing,
    stamp,
    writing,
)
from soundscene.timeline import Segment, Timeline
from soundscene.workflows.timelines import Job

log = logging.getLogger(__name__)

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
        self._stamps = {file: stamp(file) for file in job.starts}
        self._settings: dict[str, str] = {}
        if not (folder / RECORDS).is_dir():
            refuse_existing(folder / INDEX, overwrite=overwrite)
        self.index = self._index_path()
        before = ""
        for file, start in job.starts.items():
            # Where files follow one another from a given start, each depends on those before it.
            clock = f"{job.given!r} {before}" if job.given else repr(start)
            self._settings[file] = self._settings_digest(file, clock)
            before = xxh3_128_hexdigest(f"{before} {self._stamps[file][:1]} {file!a}".encode())
            self._inspect(file, overwrite)
        with writing(folder):
            (folder / RECORDS).mkdir(parents=True, exist_ok=True)

    def store(self, timeline: Timeline, content: bytes) -> Timeline:
        """Returns the timeline, or a failed one if a person's file now stands in its way."""
        file = str(timeline.file)
        result, before = self.results[file], self._stamps[file]
        record = Record(
            settings=self._settings[file],
            audio_stamp=before,
            audio_digest=file_digest(file) if stamp(file) == before else "",
            result_digest=xxh3_128_hexdigest(content),
            segments=timeline.segments,
            sample_rate=timeline.sample_rate,
            warning=timeline.warning,
        )
        if self._is_foreign(result):
            return replace(_kept(file, result), start_time=timeline.start_time)
        # In this order, a kill at any point leaves no result that lacks its own record.
        with writing(result):
            result.unlink(missing_ok=True)
        with new_file(self._record_path(result), overwrite=True) as draft:
            draft.write_bytes(record.model_dump_json().encode())
        with new_file(result) as draft:
            draft.write_bytes(content)
        return timeline

    def store_index(self, content: bytes) -> Path:
        """Returns where it went, which is beside an index that a person has changed."""
        index = self._index_path()
        with new_file(index, overwrite=True) as draft:
            draft.write_bytes(content + _checksum_line(content))
        if index.name != INDEX:
            log.warning("%s may hold your own changes, so it is kept.", self._folder / INDEX)
        return index

    def _index_path(self) -> Path:
        taken = {str(result).casefold() for result in self.results.values()}
        names = numbered_names(self._folder / INDEX)
        return next(n for n in names if str(n).casefold() not in taken and _is_free_for_index(n))

    def _is_foreign(self, result: Path) -> bool:
        """Whether something is there that is not as an earlier run left it."""
        if not result.exists():
            return False
        record = self._record(result)
        return not (record and result.is_file() and file_digest(result) == record.result_digest)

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
        elif self._is_foreign(result):
            self.known[file] = _kept(file, result)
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
        settings = job.model.identity, job.hop, job.scene_seconds, job.channel, self._version
        return xxh3_128_hexdigest(f"{settings} {clock} {os.path.abspath(file)!a}".encode())

    def _record(self, result: Path) -> Record | None:
        try:
            return Record.model_validate_json(self._record_path(result).read_bytes())
        except (OSError, ValueError):
            return None

    def _record_path(self, result: Path) -> Path:
        name = xxh3_128_hexdigest(os.fsencode(result.relative_to(self._folder)))
        return self._folder / RECORDS / f"{name}.json"


def _kept(file: str, result: Path) -> Timeline:
    error = f"{result} may hold your own labels, so it is never replaced. Move it away."
    return Timeline.failed(file, error)


def _checksum_line(page: bytes) -> bytes:
    """The index carries its own record, because it is written again on every run."""
    return f"<!-- checksum {xxh3_128_hexdigest(page)} -->\n".encode()


def _is_free_for_index(path: Path) -> bool:
    if not path.is_file():
        return not path.exists()
    content, length = path.read_bytes(), len(_checksum_line(b""))
    return content[-length:] == _checksum_line(content[:-length])


def _result_names(files: Sequence[str], ending: str) -> list[str]:
    """In the recordings' own subfolders. `a.wav` beside `a.flac` keeps its ending."""
    below = [Path(name) for name in below_one_folder(files)[1]]
    stems = [str(path.with_suffix("")) for path in below]
    uses = Counter(stem.casefold() for stem in [*stems, Path(INDEX).stem])
    return [
        (stem if uses[stem.casefold()] == 1 else str(path)) + ending
        for stem, path in zip(stems, below, strict=True)
    ]
