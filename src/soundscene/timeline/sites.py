"""Which recorder made each of many files, and when."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import tzinfo
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from soundscene.audio import read_metadata
from soundscene.errors import AudioError
from soundscene.timeline.clock import Start, in_zone, instant, parse_zone, written_start
from soundscene.timeline.names import public_names

UNNAMED = "recordings"
OVERLAP_SECONDS = 3  # Clocks are written in whole seconds, and drift.
MOST_PREFIXES = 8  # More than this, with one file each, are a counter.

# Folders into which one recorder sorts its files.
_NO_SITE = re.compile(
    r"(19|20)\d\d([-_. ]?[01]\d([-_. ]?[0-3]\d([-_T ]\d[\d_.-]*)?)?)?|\d\d[-_.]\d\d[-_.]\d\d(\d\d)?"
    r"|\d\d[01]\d[0-3]\d|(day|week|night|folder|zoom)[-_ ]?\d+|data\d?|audio|wavs?",
    re.IGNORECASE,
)
_DATE_PARTS = re.compile(r"(?<![^/])((?:19|20)\d\d)/([01]\d)(?:/([0-3]\d))?(?![^/])")
_AUDIOMOTH = re.compile(r"AudioMoth ([0-9A-F]{16})")
_PREFIX = re.compile(r"(.*?)[-_. ]*(?:(?:19|20)\d\d-?[01]\d-?[0-3]\d|\d{6}_\d{6}|\d{12})")
_NAMING_TAGS = ("guano:Site Name", "guano:WA|Song Meter|Prefix", "guano:Serial")


class Placement(NamedTuple):
    site: str
    start: Start


class _Recording(NamedTuple):
    path: str
    name: PurePosixPath
    recorder: str  # as the file says it, or empty
    start: Start
    seconds: float


def placements(files: Iterable[str], timezone: tzinfo | str | None = None) -> dict[str, Placement]:
    """Each file's site and start, in clock order. Those without a clock time come last."""
    zone, paths = parse_zone(timezone), list(files)
    title, names = public_names(paths)
    described = [_described(*pair, zone) for pair in zip(paths, names, strict=True)]
    found: dict[str, Placement] = {}
    for site, own in _sites(described, title or UNNAMED).items():
        starts = in_zone((file.start for file in own), zone)
        found |= {file.path: Placement(site, at) for file, at in zip(own, starts, strict=True)}
    return {path: found[path] for path in sorted(paths, key=lambda p: _order(found[p].start))}


def _described(path: str, name: str, zone: tzinfo | None) -> _Recording:
    tags: dict[str, str] = {}
    seconds = 0.0
    with suppress(AudioError, ValueError):  # It will fail again in its turn, and be reported then.
        tags = read_metadata(path)
        seconds = float(tags.get("duration", 0))
    start = written_start(tags, path, zoned=zone is not None)
    return _Recording(path, PurePosixPath(name), _recorder(tags), start, seconds)


def _recorder(tags: Mapping[str, str]) -> str:
    audiomoth = _AUDIOMOTH.search(f"{tags.get('comment')} {tags.get('artist')}")
    named = (tags.get(tag, "").strip() for tag in _NAMING_TAGS)
    return next(filter(None, named), audiomoth[1] if audiomoth else "")


def _sites(files: list[_Recording], title: str) -> dict[str, list[_Recording]]:
    sites = _grouped(files, _folder)
    if len(sites) == 2 and "" in sites and not _side_by_side(sites):
        sites = {"": files}  # A folder with recordings and one folder of more.
    for key in (_said, _prefix, lambda file: file.name.parent.name):
        parted: dict[str, list[_Recording]] = {}
        for site, own in sites.items():
            groups = _grouped(own, key)
            several = key is _said and len(groups.keys() - {""}) > 1
            counted = len(groups) > max(MOST_PREFIXES, len(own) / 2)
            if several or (_side_by_side(groups) and not counted):
                for name, group in groups.items():
                    parted.setdefault(f"{site}/{name}".strip("/"), []).extend(group)
            else:
                parted.setdefault(site, []).extend(own)
        sites = parted
    if "" in sites:
        sites[f"{title} (other)" if title in sites else title] = sites.pop("")
    return {
        f"{site} ({number})" if number > 1 else site: lane
        for site, own in sites.items()
        for number, lane in enumerate(_lanes(own), 1)
    }


def _grouped(
    files: Sequence[_Recording], key: Callable[[_Recording], str]
) -> dict[str, list[_Recording]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return dict(groups)


def _folder(file: _Recording) -> str:
    folder = PurePosixPath(_DATE_PARTS.sub(r"\1", str(file.name.parent)))
    return "/".join(part for part in folder.parts if not _NO_SITE.fullmatch(part))


def _said(file: _Recording) -> str:
    return file.recorder


def _prefix(file: _Recording) -> str:
    found = _PREFIX.match(file.name.stem)
    return found[1] if found else ""


def _side_by_side(groups: Mapping[str, list[_Recording]]) -> bool:
    """Whether one group begins before another has ended, be it between that one's files."""
    periods = []
    for group in groups.values():
        if times := [(_order(f.start), f.seconds) for f in group if f.start.time]:
            periods.append((min(times)[0], max(map(sum, times))))
    pairs = pairwise(sorted(periods))
    return any(one[0] == other[0] or other[0] < one[1] - OVERLAP_SECONDS for one, other in pairs)


def _lanes(files: list[_Recording]) -> list[list[_Recording]]:
    """Whatever else they say, two files that were mostly made at once are not one recorder's."""
    lanes: list[list[_Recording]] = []
    for file in sorted(files, key=lambda file: _order(file.start)):
        free = next((lane for lane in lanes if not _at_once(lane[-1], file)), None)
        if free is None:
            lanes.append(free := [])
        free.append(file)
    return lanes


def _at_once(first: _Recording, second: _Recording) -> bool:
    if not (first.start.time and second.start.time):
        return False
    shared = min(first.seconds - (_order(second.start) - _order(first.start)), second.seconds)
    return shared > max(OVERLAP_SECONDS, min(first.seconds, second.seconds) / 2)


def _order(start: Start) -> float:
    return instant(start.time) if start.time else float("inf")
