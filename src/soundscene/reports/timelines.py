"""Write timelines as they come. A format starts a file and returns the writer of one timeline."""

import csv
import json
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TextIO

from soundscene.datasets import marked_as_guess, protect_cell
from soundscene.reports.text import MISSING, column_width, percent, printable, text_row, text_table
from soundscene.timeline import Segment, Survey, Timeline
from soundscene.timeline.survey import Gap, Scene

WriteTimeline = Callable[[Timeline], None]
Format = Callable[[TextIO, Sequence[str]], WriteTimeline]

CSV_COLUMNS = (
    *("file", "start", "end", "label", "confidence", "status", "level_db"),
    *("start_time", "end_time", "reviewed"),
)
RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"),
    *("High Freq (Hz)", "Annotation", "Confidence", "Status", "Level (dBFS)"),
)
GAPS_LISTED = 10


def table(out: TextIO, classes: Sequence[str]) -> WriteTimeline:
    header = ("start", "end", "label", "confidence", "level dBFS", "status", "clock")
    widths = (10, 10, column_width([header[2], *classes]), 10, 10, 10, 0)

    def write(timeline: Timeline) -> None:
        print(printable(str(timeline.file)), file=out)
        if timeline.error:
            print("  failed\n", file=out)
            return
        rows: list[Sequence[str]] = [header if timeline.start_time else (*header[:-1], "")]
        for s in timeline:
            times = (f"{elapsed(t // 1)}.{int(t % 1 * 10)}" for t in (s.start, s.end))
            said = (s.label or MISSING, percent(s.confidence), f"{s.level_db:.1f}", s.status)
            rows.append((*times, *said, clock_text(timeline.time_at(s.start))))
        print(*(text_row(row, widths, ">><>><<") for row in rows), "", sep="\n", file=out)

    return write


def comma_separated(out: TextIO, classes: Sequence[str]) -> WriteTimeline:
    rows = csv.writer(out, lineterminator="\n")
    rows.writerow(CSV_COLUMNS)
    return lambda timeline: rows.writerows(csv_row(timeline, segment) for segment in timeline)


def csv_row(timeline: Timeline, s: Segment) -> list[str]:
    return [
        protect_cell(str(timeline.file)),
        f"{s.start:.3f}",
        f"{s.end:.3f}",
        protect_cell(s.label or ""),
        "" if s.confidence is None else f"{s.confidence:.4f}",
        s.status,
        "" if s.level_db is None else f"{s.level_db:.1f}",
        iso_time(timeline.time_at(s.start)),
        iso_time(timeline.time_at(s.end)),
        "",
    ]


def json_lines(out: TextIO, classes: Sequence[str]) -> WriteTimeline:
    def write(timeline: Timeline) -> None:
        for segment in timeline:
            known = {
                "start_time": iso_time(timeline.time_at(segment.start)),
                "end_time": iso_time(timeline.time_at(segment.end)),
                "error": timeline.error,
                "warning": timeline.warning,
            }
            row = {"file": timeline.file, **segment._asdict()}
            print(json.dumps(row | {k: v for k, v in known.items() if v}), file=out)

    return write


def audacity(out: TextIO, classes: Sequence[str]) -> WriteTimeline:
    """Silence gets no label, here and for Raven: it would be read back as a class."""
    return lambda timeline: out.writelines(
        f"{s.start:.6f}\t{s.end:.6f}\t{_guess(s)}\n" for s in timeline if s.label
    )


def raven(out: TextIO, classes: Sequence[str]) -> WriteTimeline:
    rows = csv.writer(out, delimiter="\t", lineterminator="\n")
    rows.writerow(RAVEN_COLUMNS)

    def write(timeline: Timeline) -> None:
        band = "0.0", f"{(timeline.sample_rate or 0) / 2:.1f}"
        for number, s in enumerate((s for s in timeline if s.label), 1):
            where = number, "Spectrogram 1", 1, f"{s.start:.6f}", f"{s.end:.6f}", *band
            label = protect_cell(_guess(s))
            rows.writerow([*where, label, f"{s.confidence:.4f}", s.status, f"{s.level_db:.1f}"])

    return write


def _guess(segment: Segment) -> str:
    label = printable(str(segment.label))
    return marked_as_guess(label, unfamiliar=segment.status == "unfamiliar")


FORMATS: dict[str, Format] = {
    "table": table,
    "csv": comma_separated,
    "jsonl": json_lines,
    "audacity": audacity,
    "raven": raven,
}


def survey_text(survey: Survey) -> str:
    """Time per scene, for each day if there are several, then the gaps and what was skipped."""
    totals, days = survey.by_scene(), survey.by_day()
    rows = [(str(scene), elapsed(s), percent(s / survey.seconds)) for scene, s in totals.items()]
    parts = [text_table([("scene", "time", "share"), *rows])] if rows else []
    if len(days) > 1:
        parts.append(text_table([("day", *map(str, totals)), *_day_rows(survey, list(totals))]))
    lines = [gap_text(gap) for gap in list(survey.gaps_before.values())[:GAPS_LISTED]]
    if (more := len(survey.gaps_before) - GAPS_LISTED) > 0:
        unrecorded = sum(gap.seconds for gap in survey.gaps_before.values())
        lines.append(f"There are {more} more gaps. All together last {elapsed(unrecorded)}.")
    if survey.reused:
        lines.append(f"Kept the results of {survey.reused} files that were already finished.")
    lines += [f"Skipped: {error}" for error in survey.errors]
    return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))


def gap_text(gap: Gap) -> str:
    first, last = map(clock_text, gap)
    return f"Gap of {elapsed(gap.seconds)}, from {first} to {last}."


def elapsed(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def clock_text(time: datetime | None) -> str:
    return time.isoformat(" ", "seconds") if time else ""


def _day_rows(survey: Survey, scenes: Sequence[Scene]) -> list[tuple[str, ...]]:
    return [
        (str(day), *(elapsed(totals[s]) if s in totals else MISSING for s in scenes))
        for day, totals in survey.by_day().items()
    ]


def iso_time(time: datetime | None) -> str:
    # One precision for all rows, because table readers guess a column's format from the first.
    return time.isoformat(timespec="milliseconds") if time else ""
