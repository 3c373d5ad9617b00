"""What a dataset holds, and what would spoil training on it or its figures."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from soundscene.audio import MIN_SECONDS, AudioInfo, file_digest, find_audio, probe
from soundscene.datasets.frames import frames_apart
from soundscene.datasets.labels import Relabel
from soundscene.datasets.layouts import Data, load_dataset
from soundscene.datasets.manifest import Clip, Manifest
from soundscene.errors import AudioError
from soundscene.parallel import Workers
from soundscene.progress import progress

Key = TypeVar("Key", bound=Hashable)

# Editors round times, and decoders disagree about the padding of compressed audio.
END_TOLERANCE_SECONDS = 0.1


@dataclass(frozen=True)
class Amount:
    clips: int
    hours: float  # of audio that can be read
    locations: int


@dataclass(frozen=True)
class Problem:
    file: str
    reason: str  # a whole sentence that names the file


@dataclass(frozen=True)
class Duplicate:
    """Clips of the same bytes and span."""

    files: list[str]
    labels_differ: bool
    sides_differ: bool  # they lie in different splits or folds


@dataclass(frozen=True)
class CutLocation:
    location: str
    sides: list[str]  # such as ["test", "train"], or ["fold 1", "fold 3"]


@dataclass(frozen=True)
class CheckReport:
    name: str
    ok: bool
    official: str | None
    clips: int
    hours: float
    locations: int
    has_locations: bool
    classes: dict[str, Amount]
    splits: dict[str, Amount]  # train, validation, test, unlisted; empty without a split
    folds: dict[int, Amount]
    devices: dict[str, int]  # clips
    sample_rates: dict[int, int]  # files
    channels: dict[int, int]  # files
    unreadable: list[Problem]
    partly_readable: list[Problem]
    spans_outside: list[Problem]
    too_short: list[Problem]
    duplicates: list[Duplicate]
    cut_locations: list[CutLocation]
    unlabelled: list[str]  # recordings in the dataset's folder that no clip uses
    thin_classes: list[str]  # of one clip or one location, so that none can be held out
    passed_over: int  # files that are not audio
    passed_over_files: list[str]


class _ProbedFile(NamedTuple):
    info: AudioInfo
    digest: str


def check(data: Data, *, relabel: Relabel | None = None, threads: int | None = None) -> CheckReport:
    """Decode every file of a dataset, and report.

    It is `ok` with two classes or more and no unreadable file, span outside its file, location on
    two sides, or duplicate whose labels or sides differ.
    """
    manifest = load_dataset(data, relabel=relabel)
    clips = manifest.clips
    files, unreadable = _read_all(list(dict.fromkeys(clip.path for clip in clips)), threads)
    seconds = {clip: _seconds(clip, files[clip.path].info) for clip in clips if clip.path in files}

    def amount(group: Iterable[Clip]) -> Amount:
        group = list(group)
        hours = sum(seconds.get(clip, 0.0) for clip in group) / 3600
        return Amount(len(group), hours, len({clip.place for clip in group}))

    def amounts(key: Callable[[Clip], Key | None]) -> dict[Key, Amount]:
        return {k: amount(group) for k, group in sorted(_grouped(clips, key).items())}

    outside = {clip: why for clip in seconds if (why := _outside(clip, files[clip.path].info))}
    duplicates, cut, whole = _duplicates(seconds, files), _cut_locations(clips), amount(clips)
    spoiling = any(twins.labels_differ or twins.sides_differ for twins in duplicates)
    classes = amounts(lambda clip: clip.label)
    return CheckReport(
        name=manifest.name,
        ok=len(manifest.classes) > 1 and not (unreadable or outside or cut or spoiling),
        official=manifest.official,
        clips=whole.clips,
        hours=whole.hours,
        locations=whole.locations,
        has_locations=manifest.has_locations,
        classes=classes,
        splits=amounts(lambda clip: clip.split or "unlisted") if manifest.has_split else {},
        folds=amounts(lambda clip: clip.fold),
        devices=_counts(clip.device for clip in clips if clip.device),
        sample_rates=_counts(file.info.sample_rate for file in files.values()),
        channels=_counts(file.info.channels for file in files.values()),
        unreadable=unreadable,
        partly_readable=[Problem(p, f.info.warning) for p, f in files.items() if f.info.warning],
        spans_outside=[Problem(clip.path, why) for clip, why in outside.items()],
        too_short=[
            Problem(clip.path, f"{clip.path} has only {length:.2f} s of {clip.label}.")
            for clip, length in seconds.items()
            if round(length, 6) < MIN_SECONDS and clip not in outside
        ],
        duplicates=duplicates,
        cut_locations=cut,
        unlabelled=_unlabelled(data, manifest),
        thin_classes=[label for label, held in classes.items() if held.locations < 2],
        passed_over=manifest.passed_over,
        passed_over_files=list(manifest.passed_over_files),
    )


def _read_all(
    paths: list[str], threads: int | None
) -> tuple[dict[str, _ProbedFile], list[Problem]]:
    files, unreadable = {}, []
    with progress("Checking", len(paths)) as advance:
        for path, file in zip(paths, Workers(threads).map(_read, paths), strict=True):
            if isinstance(file, Problem):
                unreadable.append(file)
            else:
                files[path] = file
            advance()
    return files, unreadable


def _read(path: str) -> _ProbedFile | Problem:
    try:
        return _ProbedFile(probe(path), file_digest(path))
    except AudioError as error:
        return Problem(path, str(error))


def _seconds(clip: Clip, info: AudioInfo) -> float:
    return max(0.0, min(clip.end or info.seconds, info.seconds) - clip.start)


def _outside(clip: Clip, info: AudioInfo) -> str | None:
    if clip.start and clip.start >= info.seconds:
        span = f"starts at {clip.start:g}"
    elif clip.end and clip.end > info.seconds + END_TOLERANCE_SECONDS:
        span = f"ends at {clip.end:g}"
    else:
        return None
    return f"{clip.path} lasts {info.seconds:g} s, but a span of {clip.label} {span} s."


def _duplicates(seconds: dict[Clip, float], files: dict[str, _ProbedFile]) -> list[Duplicate]:
    def content(clip: Clip) -> Hashable:
        return files[clip.path].digest, round(clip.start, 2), round(seconds[clip], 2)

    return [
        Duplicate(
            [clip.path for clip in twins],
            labels_differ=len({clip.label for clip in twins}) > 1,
            sides_differ=bool(_sides(twins)),
        )
        for twins in _grouped(filter(seconds.get, seconds), content).values()
        if len(twins) > 1
    ]


def _cut_locations(clips: Iterable[Clip]) -> list[CutLocation]:
    places = _grouped(clips, lambda clip: clip.place)
    return [
        CutLocation(group[0].identifier or group[0].location, sides)
        for group in places.values()
        if (sides := _sides(group))
    ]


def _sides(clips: list[Clip]) -> list[str]:
    """The splits and the folds that these clips straddle; nothing if they lie together."""
    splits: list[str] = sorted({clip.split for clip in clips if clip.split})
    folds = [f"fold {k}" for k in sorted({clip.fold for clip in clips if clip.fold is not None})]
    return [side for sides in (splits, folds) if len(sides) > 1 for side in sides]


def _unlabelled(data: Data, manifest: Manifest) -> list[str]:
    folders = [] if isinstance(data, Manifest) else filter(os.path.isdir, frames_apart(data)[0])
    used = {clip.path for clip in manifest.clips}
    found = find_audio(folders).files
    return sorted({str(path.parent.resolve() / path.name) for path in found} - used)


def _grouped(clips: Iterable[Clip], key: Callable[[Clip], Key | None]) -> dict[Key, list[Clip]]:
    groups = defaultdict(list)
    for clip in clips:
        if (value := key(clip)) is not None:
            groups[value].append(clip)
    return groups


def _counts(values: Iterable[Key]) -> dict[Key, int]:
    return dict(sorted(Counter(values).items()))
