"""A folder with a result for each recording, and a record of how each was made.

The record tells a finished result from an outdated one, and both from one that a person changed.
It holds the model's own timeline, so a result can be written anew with other corrections.
"""

import logging
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel
from xxhash import xxh3_128_hexdigest

from soundscene.audio import file_digest
from soundscene.errors import AudioError, UsageError
from soundscene.files import new_file, numbered_names, refuse_existing, stamp, writing
from soundscene.timeline import Timeline
from soundscene.timeline.names import public_names
from soundscene.timeline.stored import StoredTimeline
from soundscene.workflows.timelines import TimelinePlan

log = logging.getLogger(__name__)

INDEX, FIGURES = "index.html", "figures.csv"
RECORDS = ".soundscene"


class ResultRecord(BaseModel):
    settings: str
    audio_stamp: list[int]
    audio_digest: str
    result_digest: str
    # Version 0.1 wrote none of these.
    audio_place: str = ""  # a digest of the path: two recorders' files may have the same stamp
    timeline: StoredTimeline | None = None
    presentation: str = ""  # a digest of all else that shaped the result, such as corrections


class ResultFolder:
    """Looks at what is there before any work begins, and raises if it needs `overwrite`."""

    def __init__(self, plan: TimelinePlan, folder: Path, ending: str, *, overwrite: bool) -> None:
        self._plan, self._folder = plan, folder
        names = _result_names(list(plan.files), ending)
        self.results = {file: folder / name for file, name in zip(plan.files, names, strict=True)}
        self.known: dict[str, Timeline] = {}
        self.finished: dict[str, str] = {}  # with the `presentation` of each
        self._edited: set[str] = set()  # by a person, since version 0.1 wrote them
        # Taken before the work, so that a file which grows meanwhile is not taken for finished.
        self._stamps = {file: stamp(file) for file in plan.files}
        self._settings: dict[str, str] = {}
        if not (folder / RECORDS).is_dir():
            refuse_existing(folder / INDEX, overwrite=overwrite)
        self.index = self._free_path(INDEX, _is_own_index)
        scoring, before = plan.scoring.key(), {site: "" for site, _ in plan.files.values()}
        for file, (site, start) in plan.files.items():
            # Where files follow one another from a given start, each depends on those before it.
            clock = f"{plan.given!r} {before[site]}" if plan.given else repr(start)
            self._settings[file] = _digest(scoring, clock)
            before[site] = _digest(before[site], self._stamps[file][:1], file)
            self._inspect(file, overwrite)
        with writing(folder):
            (folder / RECORDS).mkdir(parents=True, exist_ok=True)

    def store(
        self, timeline: Timeline, presentation: object, render: Callable[[Timeline], bytes]
    ) -> Timeline:
        """Write the result of the model's `timeline`, unless it is there with this `presentation`.

        Returns the timeline, or a failed one if a person's file now stands in its way.
        """
        file, shown = str(timeline.file), _digest(presentation, self.index.name)
        result, before = self.results[file], self._stamps[file]
        if file in self._edited or self.finished.get(file) == shown:
            return timeline
        earlier = self._record(result) if file in self.finished else None
        if earlier and self._is_foreign(result):
            log.warning("%s may hold your own changes, so it is kept as it is.", result)
            return timeline
        if earlier and earlier.timeline and earlier.timeline.detail:
            timeline = earlier.timeline.with_detail(timeline, self._plan.scoring.channel)
        content = render(timeline)
        record = ResultRecord(
            settings=self._settings[file],
            audio_stamp=before,
            audio_place=_place(file),
            audio_digest=str(timeline.digest) if stamp(file) == before else "",
            result_digest=xxh3_128_hexdigest(content),
            timeline=StoredTimeline.of(timeline),
            presentation=shown,
        )
        if self._is_foreign(result):
            return replace(_kept(file, result), start_time=timeline.start_time, site=timeline.site)
        # In this order, a kill at any point leaves no result that lacks its own record.
        with writing(result):
            result.unlink(missing_ok=True)
        _write(self._record_path(result), record.model_dump_json().encode())
        with new_file(result) as draft:
            draft.write_bytes(content)
        return timeline

    def store_index(self, content: bytes) -> Path:
        """Returns where it went, which is beside an index that a person has changed."""
        return self._store_beside(INDEX, _is_own_index, content + _checksum_line(content))

    def store_figures(self, content: bytes) -> Path:
        """As `store_index`. A table has no room for a checksum, so an empty file is named by it."""
        marks = self._folder / RECORDS / "figures"
        _write(marks / xxh3_128_hexdigest(content), b"")
        return self._store_beside(FIGURES, lambda p: (marks / file_digest(p)).exists(), content)

    def _store_beside(self, name: str, is_own: Callable[[Path], bool], content: bytes) -> Path:
        _write(path := self._free_path(name, is_own), content)
        if path.name != name:
            log.warning("%s may hold your own changes, so it is kept.", self._folder / name)
        return path

    def _free_path(self, name: str, is_own: Callable[[Path], bool]) -> Path:
        taken = {str(result).casefold() for result in self.results.values()}
        paths = (p for p in numbered_names(self._folder / name) if str(p).casefold() not in taken)
        return next(
            path for path in paths if not path.exists() or (path.is_file() and is_own(path))
        )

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
        change = record and self._change(file, record)
        if record and not change:
            if record.timeline:
                self.finished[file] = record.presentation
                self.known[file] = record.timeline.timeline(file)
            elif self._is_foreign(result):
                self._edited.add(file)
        elif self._is_foreign(result):
            self.known[file] = _kept(file, result)
        elif not overwrite:
            raise UsageError(
                f"{result} was made {change}. Choose another --out, or pass --overwrite."
            )

    def _change(self, file: str, record: ResultRecord) -> str | None:
        # What version 0.1 made has no levels, and is made again whatever its settings were.
        if record.timeline and record.settings != self._settings[file]:
            return "with another model or other settings"
        is_untouched = (record.audio_stamp, record.audio_place) == (
            self._stamps[file],
            _place(file),
        )
        with suppress(AudioError):
            if is_untouched or record.audio_digest == file_digest(file):
                return None
        return "before its recording changed"

    def _record(self, result: Path) -> ResultRecord | None:
        try:
            return ResultRecord.model_validate_json(self._record_path(result).read_bytes())
        except (OSError, ValueError):
            return None

    def _record_path(self, result: Path) -> Path:
        name = xxh3_128_hexdigest(os.fsencode(result.relative_to(self._folder)))
        return self._folder / RECORDS / f"{name}.json"


def _digest(*parts: object) -> str:
    return xxh3_128_hexdigest(ascii(parts).encode())


def _place(file: str) -> str:
    return _digest(os.path.abspath(file))


def _write(path: Path, content: bytes) -> None:
    with new_file(path, overwrite=True) as draft:
        draft.write_bytes(content)


def _kept(file: str, result: Path) -> Timeline:
    error = f"{result} may hold your own labels, so it is never replaced. Move it away."
    return Timeline.failed(file, error)


def _checksum_line(page: bytes) -> bytes:
    """The index carries its own record, because it is written again on every run."""
    return f"<!-- checksum {xxh3_128_hexdigest(page)} -->\n".encode()


def _is_own_index(path: Path) -> bool:
    content, length = path.read_bytes(), len(_checksum_line(b""))
    return content[-length:] == _checksum_line(content[:-length])


def _result_names(files: Sequence[str], ending: str) -> list[str]:
    """In the recordings' own subfolders. `a.wav` beside `a.flac` keeps its ending."""
    below = [Path(name) for name in public_names(files)[1]]
    stems = [str(path.with_suffix("")) for path in below]
    uses = Counter(stem.casefold() for stem in [*stems, Path(INDEX).stem, Path(FIGURES).stem])
    return [
        (stem if uses[stem.casefold()] == 1 else str(path)) + ending
        for stem, path in zip(stems, below, strict=True)
    ]
