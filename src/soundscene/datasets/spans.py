"""The stretch of its file that each row of a table means."""

import re
from collections.abc import Mapping

from soundscene.datasets.cells import seconds_parser
from soundscene.datasets.table import Table, heading_key
from soundscene.errors import DatasetError

_SECONDS_IN = {
    **dict.fromkeys(("", "s", "sec", "secs", "seconds", "mmss", "hmmss", "hhmmss"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001),
}
_FORMS = ("{}", "{}_time", "time_{}", "t_{}", "segment_{}", "clip_{}")
_WORDS = {
    "start": ("start", "onset", "begin"),
    "end": ("end", "stop"),
    "offset": ("offset",),
    "duration": ("duration", "length", "dur"),
}
_UNIT_OF = {
    role: {
        heading_key(form.format(word) + unit): seconds
        for word in words
        for form in _FORMS
        for unit, seconds in _SECONDS_IN.items()
    }
    for role, words in _WORDS.items()
}
SPAN_COLUMNS: Mapping[str, tuple[str, ...]] = {role: (*units,) for role, units in _UNIT_OF.items()}

_OTHER_UNIT = re.compile(
    r"(start|onset|begin|end|stop|offset|duration)(time)?(?:(sample|frame)|min|minute)s?"
)


def read_spans(table: Table) -> tuple[list[float], list[float | None]]:
    """Starts and ends in seconds. Without a start, a duration only describes the file."""
    start, end = _roles(table)
    duration = "duration" if start in table.columns and "" in table.cells(end) else "none"
    _refuse_other_units(table, start, end)
    roles = (start, end, duration)
    starts, ends, durations = (_seconds(table, role, roles) for role in roles)
    if not any(role in table.columns for role in roles):
        return [0.0] * len(ends), ends
    firsts = [first or 0.0 for first in starts]
    for row, (first, last, length) in enumerate(zip(firsts, ends, durations, strict=True)):
        if last is None and length is not None:
            last = ends[row] = round(first + length, 9)
        if last is not None and last <= first:
            raise table.error(row, f"the end, {last:g} s, is not after the start, {first:g} s.")
    return firsts, ends


def _roles(table: Table) -> tuple[str, str]:
    """The columns of the start and of the end. `offset` is used for either."""
    has = table.columns.keys()
    if "start" in has:
        return "start", "offset" if "offset" in has and "end" not in has else "end"
    if "offset" in has and not has & {"end", "duration"}:
        raise DatasetError(
            f"{table.path} has an offset, which may be a start or an end. Rename it start or end."
        )
    return "offset", "end"


def _refuse_other_units(table: Table, start: str, end: str) -> None:
    """Samples may repeat what seconds say, but minutes may be one half of a time."""
    has_span = start in table.columns and bool(table.columns.keys() & {end, "duration"})
    for heading in table.header:
        other = _OTHER_UNIT.fullmatch(heading_key(heading))
        describes_file = other and other[1] == "duration" and start not in table.columns
        if other and not describes_file and not (has_span and (other[3] or other[1] == "duration")):
            raise DatasetError(
                f"{table.path} gives {heading.strip()!r}, which is not in seconds. "
                "Give seconds or m:ss, in columns named start and end."
            )


def _seconds(table: Table, role: str, roles: tuple[str, ...]) -> list[float | None]:
    if role not in table.columns:
        return [None] * len(table.rows)
    unit = _UNIT_OF[role][heading_key(table.header[table.columns[role]])]
    parse = seconds_parser(table, *roles)
    if unit == 1:
        return table.parsed(role, parse)
    return table.parsed(role, lambda text: round(parse(text) * (1 if ":" in text else unit), 9))
