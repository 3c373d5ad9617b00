"""The date and time in a file's name, as recorders and phones write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

YEARS = range(1990, 2100)  # A clock that was never set says 1904, 1970 or 1980.

_DATE = r"(?<!\d)(?P<year>\d{4})(?P<a>[-_.])?(?P<month>\d\d)(?(a)[-_.]?)(?P<day>\d\d)"
_SHORT_DATE = r"(?<!\d)(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)"
_SIX_DIGITS = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
_JOINT = r"(?:[-_ .T$]{1,3}| at )"
_END = (
    r"(?!\d)(?:\.\d+(?=[-+Z]))?(?:[\s_]?(?P<half>[AaPp][Mm])(?![A-Za-z]))?"
    r"(?P<zone>Z(?![A-Za-z])"
    r"|(?:[-_ ]?(?:UTC|GMT))(?:[-+]\d\d?(?:[:_]?(?:00|30|45))?)?(?![A-Za-z\d])"
    r"|\+(?:0\d|1[0-4])(?:[:_]?(?:00|30|45))?(?!\d)"
    # After a hyphen, other numbers are counters, or the end of a span such as 0900-1000.
    r"|(?(second)-(?:0[1-9]|1[0-2]):?[03]0(?!\d)|(?!)))?"
)
# The first form that gives a real date and time wins.
_FORMS = [
    re.compile(form + _END)
    for form in (
        rf"(?<=\d\.){_SHORT_DATE}{_SIX_DIGITS}",  # SoundTrap, after its serial number
        rf"{_DATE}{_JOINT}?(?P<hour>\d\d)[-_.:h]?(?P<minute>\d\d)"
        r"(?:[-_.:m]?(?P<second>\d\d)(?:\d{3}|s)?)?",
        rf"{_DATE}(?:{_JOINT}|(?P<between>\D.*?))(?<!\d)"
        r"(?P<hour>\d\d?)(?P<b>[-.:])(?P<minute>\d\d)(?P=b)(?P<second>\d\d)",
        rf"{_SHORT_DATE}{_JOINT}?{_SIX_DIGITS}",
    )
]
_OFFSET = re.compile(r"([-+])(\d\d?)[:_]?(\d\d)?$")


class NamedTime(NamedTuple):
    time: datetime
    has_seconds: bool
    before: str  # the name's other text, up to the time of day
    after: str


def named_time(stem: str) -> NamedTime | None:
    # A serial number may look like a date too, so every place in the name is tried.
    for form in _FORMS:
        for found in filter(None, (form.match(stem, at) for at in range(len(stem)))):
            with suppress(ValueError):
                before = stem[: found.start()] + (found.groupdict().get("between") or "")
                return NamedTime(_time(found), bool(found["second"]), before, stem[found.end() :])
    return None


def _time(found: re.Match[str]) -> datetime:
    fields = found.group("year", "month", "day", "hour", "minute", "second")
    year, month, day, hour, minute, second = (int(field or 0) for field in fields)
    # Twelve digits are a date by chance more often than fourteen, so the future is ruled out.
    if len(found["year"]) == 2 and 2000 + year <= date.today().year + 1:
        year += 2000
    if year not in YEARS:
        raise ValueError(year)
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    return datetime(year, month, day, hour, minute, second, tzinfo=_zone(found["zone"]))


def _zone(text: str | None) -> tzinfo | None:
    if not (offset := _OFFSET.search(text or "")):
        return UTC if text else None
    size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    return timezone(-size if offset[1] == "-" else size)
