"""When a recording began. A time without a zone keeps none, unless the user names one."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from soundscene.errors import UsageError

YEARS = range(1990, 2100)  # A clock that was never set says 1904, 1970 or 1980.

_OFFSET = re.compile(r"(?:UTC)?([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?")
_AUDIOMOTH = re.compile(r"Recorded at (\d\d):(\d\d):(\d\d)\S* (\d\d)/(\d\d)/(\d{4}) \((UTC.*?)\)")
_BWF = re.compile(r"(\d{4})\D(\d\d)\D(\d\d) (\d\d)\D(\d\d)\D(\d\d)")
_NAME = re.compile(
    r"(?<!\d)(\d{4})[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_ T$]| at )?"
    r"(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:\d{3})?)?(?!\d)(Z?)"
)


class Start(NamedTuple):
    time: datetime | None = None
    source: str | None = None


def recorded_start(metadata: Mapping[str, str], file: str, zone: tzinfo | None) -> Start:
    """The first time that is found in the tags or the name of a file."""
    readers = {
        "AudioMoth": lambda: _audiomoth(metadata.get("comment", "")),
        "BWF": lambda: _bwf(f"{metadata.get('date')} {metadata.get('creation_time')}"),
        "creation time": lambda: datetime.fromisoformat(metadata.get("creation_time", "")),
        "file name": lambda: _named(PurePath(file).stem),
    }
    for source, read in readers.items():
        with suppress(ValueError, UsageError):
            if (time := read()) and time.year in YEARS:
                return Start(_in_zone(time, zone), source)
    return Start()


def given_start(start: datetime | str, zone: tzinfo | None) -> Start:
    try:
        time = datetime.fromisoformat(start) if isinstance(start, str) else start
        if not 1900 <= time.year < 3000:
            raise ValueError(time.year)
    except ValueError:
        raise UsageError(
            f"The start {start} is not a date and time. Write it as 2024-05-28T10:00:00."
        ) from None
    return Start(_in_zone(time, zone), "given")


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


def _in_zone(time: datetime, zone: tzinfo | None) -> datetime:
    if zone is None:
        return time
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)


def _audiomoth(comment: str) -> datetime | None:
    if not (found := _AUDIOMOTH.match(comment)):
        return None
    return _time(*found.group(6, 5, 4, 1, 2, 3)).replace(tzinfo=parse_zone(found[7]))


def _bwf(text: str) -> datetime | None:
    return _time(*found.groups()) if (found := _BWF.fullmatch(text)) else None


def _named(stem: str) -> datetime | None:
    # A serial number may look like a date too, so every place in the name is tried.
    for found in filter(None, (_NAME.match(stem, at) for at in range(len(stem)))):
        with suppress(ValueError):
            if (time := _time(*found.groups("0")[:6])).year in YEARS:
                return time.replace(tzinfo=UTC if found[7] else None)
    return None


def _time(*fields: str) -> datetime:
    year, month, day, hour, minute, second = map(int, fields)
    return datetime(year, month, day, hour, minute, second)
