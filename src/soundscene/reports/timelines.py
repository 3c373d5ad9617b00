"""Write timelines as they come. A format starts a file and returns the writer of one timeline."""

import csv
import json
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple, TextIO

from soundscene.datasets import marked_as_guess, protect_cell
from soundscene.reports.text import MISSING, column_width, percent, printable, tags_text, text_row
from soundscene.timeline import Segment, Timeline

WriteTimeline = Callable[[Timeline], None]

CSV_COLUMNS = (
    *("file", "start", "end", "label", "confidence", "status", "level_db"),
    *("start_time", "end_time", "reviewed", "laeq_db", "digest"),
)
RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"),
    *("High Freq (Hz)", "Annotation", "Confidence", "Status", "Level (dBFS)"),
)


class TimelineFormat(NamedTuple):
    begin: Callable[[TextIO, Sequence[str], bool], WriteTimeline]  # given classes, and whether tags
    ending: str  # of a recording's file in a folder
    for_one: bool = False  # a file holds only one recording

    def __call__(self, out: TextIO, classes: Sequence[str], *, tags: bool = False) -> WriteTimeline:
        return self.begin(out, classes, tags)


def table(out: TextIO, classes: Sequence[str], tags: bool = False) -> WriteTimeline:
    def write(timeline: Timeline) -> None:
        print(printable(str(timeline.file)), file=out)
        if timeline.error:
            print("  failed\n", file=out)
            return
        levels = "level dBFS", f"LAeq {level_unit(timeline)}"
        clock = "clock" if timeline.start_time else ""
        header = "start", "end", "label", "confidence", *levels, "status", clock, "tags" * tags
        rows: list[Sequence[str]] = [header]
        for s in timeline:
            times = (f"{elapsed(t // 1)}.{int(t % 1 * 10)}" for t in (s.start, s.end))
            said = s.label or MISSING, percent(s.confidence)
            loud = (fixed(level, 1) or MISSING for level in (s.level_db, s.laeq_db))
            status, time = "reviewed" if s.reviewed else s.status, timeline.time_at(s.start)
            rows.append((*times, *said, *loud, status, clock_text(time), tags_text(s.tags)))
        labels, clocks = (column_width(row[at] for row in rows) for at in (2, 7))
        widths = 10, 10, max(labels, column_width(classes)), 10, 10, 11, 10, clocks, 0
        print(*(text_row(row, widths, ">><>>><<<") for row in rows), "", sep="\n", file=out)

    return write


def comma_separated(out: TextIO, classes: Sequence[str], tags: bool) -> WriteTimeline:
    rows = csv.writer(out, lineterminator="\n")
    rows.writerow([*CSV_COLUMNS, *["tags"] * tags])
    return lambda timeline: rows.writerows(
        [*csv_row(timeline, s), *[protect_cell(tags_text(s.tags))] * tags] for s in timeline
    )


def csv_row(timeline: Timeline, s: Segment) -> list[str]:
    return [
        protect_cell(str(timeline.file)),
        f"{s.start:.3f}",
        f"{s.end:.3f}",
        protect_cell(s.label or ""),
        fixed(s.confidence, 4),
        s.status,
        fixed(s.level_db, 1),
        iso_time(timeline.time_at(s.start)),
        iso_time(timeline.time_at(s.end)),
        "yes" * s.reviewed,
        fixed(s.laeq_db, 1),
        timeline.digest or "",
    ]


def json_lines(out: TextIO, classes: Sequence[str], tags: bool) -> WriteTimeline:
    def write(timeline: Timeline) -> None:
        for segment in timeline:
            row = {"file": timeline.file, **segment._asdict()}
            known = {
                "tags": row.pop("tags"),
                "reviewed": row.pop("reviewed"),
                "full_scale_db": timeline.full_scale_db,
                "site": timeline.site,
                "start_time": iso_time(timeline.time_at(segment.start)),
                "end_time": iso_time(timeline.time_at(segment.end)),
                "error": timeline.error,
                "warning": timeline.warning,
            }
            print(json.dumps(row | {k: v for k, v in known.items() if v}), file=out)

    return write


def audacity(out: TextIO, classes: Sequence[str], tags: bool) -> WriteTimeline:
    """Silence gets no label, here and for Raven: it would be read back as a class.

    For the same reason, tags are a point label at the segment's start.
    """

    def write(timeline: Timeline) -> None:
        for s in (s for s in timeline if s.label):
            print(f"{s.start:.6f}\t{s.end:.6f}\t{_marked(s)}", file=out)
            if s.tags:
                sounds = marked_as_guess(printable(tags_text(s.tags)), unfamiliar=False)
                print(f"{s.start:.6f}\t{s.start:.6f}\t{sounds}", file=out)

    return write


def raven(out: TextIO, classes: Sequence[str], tags: bool) -> WriteTimeline:
    rows = csv.writer(out, delimiter="\t", lineterminator="\n")

    def write(timeline: Timeline) -> None:
        # Not `Tags`, which is one of the headings of a label.
        rows.writerow([*RAVEN_COLUMNS, f"LAeq ({level_unit(timeline)})", *["Sounds"] * tags])
        band = "0.0", f"{(timeline.sample_rate or 0) / 2:.1f}"
        for number, s in enumerate((s for s in timeline if s.label), 1):
            where = number, "Spectrogram 1", 1, f"{s.start:.6f}", f"{s.end:.6f}", *band
            said = protect_cell(_marked(s)), fixed(s.confidence, 4), s.status
            levels = fixed(s.level_db, 1), fixed(s.laeq_db, 1)
            rows.writerow([*where, *said, *levels, *[protect_cell(tags_text(s.tags))] * tags])

    return write


def _marked(segment: Segment) -> str:
    label = printable(str(segment.label))
    if segment.reviewed:
        return label
    return marked_as_guess(label, unfamiliar=segment.status == "unfamiliar")


FORMATS = {
    "table": TimelineFormat(table, ".table"),
    "csv": TimelineFormat(comma_separated, ".csv"),
    "jsonl": TimelineFormat(json_lines, ".jsonl"),
    "audacity": TimelineFormat(audacity, ".txt", for_one=True),
    "raven": TimelineFormat(raven, ".Table.1.selections.txt", for_one=True),
}


def level_unit(timeline: Timeline) -> str:
    """Of its A-weighted levels."""
    return "dBFS" if timeline.full_scale_db is None else "dB SPL"


def fixed(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def elapsed(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def clock_text(time: datetime | None) -> str:
    return time.isoformat(" ", "seconds") if time else ""


def iso_time(time: datetime | None) -> str:
    # One precision for all rows, because table readers guess a column's format from the first.
    return time.isoformat(timespec="milliseconds") if time else ""
