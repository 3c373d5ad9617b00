"""When a recording began. A time without a zone keeps none, unless the user names one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from soundscene.audio.named_time import YEARS, named_time
from soundscene.errors import UsageError

ZONE_STEP_SECONDS, FURTHEST_ZONE_SECONDS = 900, 14 * 3600
AGREEMENT_SECONDS = 5

_OFFSET = re.compile(r"(?:UTC)?([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?")
_AUDIOMOTH = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d)\S* (\d\d)/(\d\d)/(\d{4})(?: \((UTC.*?)\)| by AudioMoth)"
)
_OPENSOUNDSCAPE = re.compile(r'"recording_start_time": "(.+?)"')
_STAMP = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)[T ](\d\d)\D(\d\d)\D(\d\d(?:\.\d+)?) ?(\S*)")
_SKIPPED = "which {zone} skipped: its clock is taken to have stayed at {offset} from then on."
_REPEATED = (
    "which is ambiguous in {zone}, where that hour came twice: the first ({offset}) is taken. "
    "For the second, give its offset as --timezone."
)


class Start(NamedTuple):
    time: datetime | None = None
    source: str | None = None
    doubt: str | None = None  # a sentence, where the zone's clocks changed around then


def recorded_start(metadata: Mapping[str, str], file: str, zone: tzinfo | None) -> Start:
    """The first time that is found in the tags or the name of a file."""
    return next(in_zone([written_start(metadata, file, zoned=zone is not None)], zone))


def written_start(metadata: Mapping[str, str], file: str, *, zoned: bool) -> Start:
    """As the recorder wrote it. If `zoned`, a name's time takes a zone that the tags prove."""
    tag = metadata.get
    readers = {
        "AudioMoth": lambda: _audiomoth(tag("comment", "")),
        "GUANO": lambda: _stamp(tag("guano:Timestamp", "")),
        "OpenSoundscape": lambda: _stamp("".join(_OPENSOUNDSCAPE.findall(tag("comment", "")))),
        "BWF": lambda: _stamp(f"{tag('date')} {tag('creation_time')}"),
        "file name": lambda: _named(PurePath(file).stem, metadata if zoned else {}),
        # Last, because a copy, a trim or an export may write it anew.
        "creation time": lambda: _created(metadata),
    }
    for source, read in readers.items():
        with suppress(ValueError, OverflowError, UsageError):
            if (time := read()) and time.year in YEARS:
                return Start(time, source)
    return Start()


def in_zone(starts: Iterable[Start], zone: tzinfo | None) -> Iterator[Start]:
    """One recorder's times: converted to `zone` if they have one, and else taken to be in it.

    A time in the hour that the zone skipped shows a clock that did not jump. From then on it is
    read with the offset that it had before.
    """
    starts = list(starts)
    plain = [s.time.replace(tzinfo=zone) for s in starts if s.time and not s.time.tzinfo]
    skipped = min((time for time in plain if _clock_change(time) > timedelta()), default=None)
    for start in starts:
        time, doubt = start.time, None
        if time and zone and not time.tzinfo:
            time = time.replace(tzinfo=zone)
            if skipped and time >= skipped:
                doubt = _doubt(time, _SKIPPED) if time == skipped else None
                time = time.replace(tzinfo=timezone(skipped.utcoffset() or timedelta()))
            elif _clock_change(time):
                doubt = _doubt(time, _REPEATED)
        yield Start(time.astimezone(zone) if time and zone else time, start.source, doubt)


def given_start(start: datetime | str, zone: tzinfo | None) -> Start:
    try:
        time = datetime.fromisoformat(start) if isinstance(start, str) else start
        if not 1900 <= time.year < 3000:
            raise ValueError(time.year)
    except ValueError:
        raise UsageError(
            f"The start {start} is not a date and time. Write it as 2024-05-28T10:00:00."
        ) from None
    return next(in_zone([Start(time, "given")], zone))


def parse_zone(zone: tzinfo | str | None) -> tzinfo | None:
    if not isinstance(zone, str):
        return zone
    if zone.upper() in ("UTC", "Z"):
        return UTC
    if offset := _OFFSET.fullmatch(zone):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    try:
        return ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(
            f"There is no time zone {zone}. Give a name such as Europe/Helsinki, or +02:00."
        ) from None


def instant(time: datetime) -> float:
    """Seconds since 1970. A time without a zone counts as UTC, on every machine alike."""
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def later(time: datetime, seconds: float) -> datetime:
    """Plain addition would be an hour out once the clocks have changed."""
    moved = datetime.fromtimestamp(round(instant(time) + seconds, 3), time.tzinfo or UTC)
    return moved.replace(tzinfo=time.tzinfo)


def _clock_change(time: datetime) -> timedelta:
    """More than 0 for a time that its zone skipped, and less for one that it repeated."""
    before, after = (time.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
    return after - before


def _doubt(time: datetime, problem: str) -> str:
    offset = timezone(time.utcoffset() or timedelta())
    return f"begins at {time:%Y-%m-%d %H:%M:%S}, {problem.format(zone=time.tzinfo, offset=offset)}"


def _stamp(text: str) -> datetime | None:
    """ISO 8601, and the looser forms of it that recorders write."""
    if not (found := _STAMP.fullmatch(text)):
        return None
    time = datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*found.groups()))
    return time.replace(tzinfo=parse_zone(found[7] or None))


def _audiomoth(comment: str) -> datetime | None:
    if not (found := _AUDIOMOTH.match(comment)):
        return None
    # Firmware 1.0 knew no zone but UTC, and names none.
    time, day, month, year, zone = found.groups("UTC")
    return _stamp(f"{year}-{month}-{day} {time} {zone}")


def _created(tags: Mapping[str, str]) -> datetime | None:
    # An iPhone's own tag has the zone, and outlasts an export.
    time = _stamp(tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", ""))
    if time and _is_android(tags):
        return time - timedelta(seconds=round(float(tags.get("duration", 0))))
    return time


def _is_android(tags: Mapping[str, str]) -> bool:
    """Android writes the time as it closes the file. Old versions show only in the track's name."""
    return "com.android.version" in tags or tags.get("handler_name") == "SoundHandle"


def _named(stem: str, tags: Mapping[str, str]) -> datetime | None:
    """With the zone that makes it the creation time, whether that is the start's or the end's."""
    if not (named := named_time(stem)):
        return None
    time = named.time
    with suppress(ValueError, OverflowError, UsageError):
        created = _stamp(tags.get("creation_time", ""))
        if not time.tzinfo and created and created.tzinfo:
            length = float(tags.get("duration", 0))
            for seconds in (length, 0) if _is_android(tags) else (0, length):
                ahead = instant(time) + seconds - instant(created)
                offset = round(ahead / ZONE_STEP_SECONDS) * ZONE_STEP_SECONDS
                if (
                    abs(ahead - offset) <= AGREEMENT_SECONDS
                    and abs(offset) <= FURTHEST_ZONE_SECONDS
                ):
                    return time.replace(tzinfo=timezone(timedelta(seconds=offset)))
    return time
