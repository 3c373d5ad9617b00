"""Write predictions as they come. A format starts a file and returns its row writer."""

import csv
import json
from collections.abc import Callable, Sequence
from typing import NamedTuple, TextIO

from soundscene.datasets import protect_cell
from soundscene.model import Prediction
from soundscene.reports.text import MISSING, column_width, percent, tags_text, text_row


class Layout(NamedTuple):
    """What is known before the first row."""

    classes: Sequence[str]
    files: Sequence[str]
    has_tags: bool = False


WriteRow = Callable[[Prediction], object]
Format = Callable[[TextIO, Layout], WriteRow]

WIDEST_FILE_COLUMN = 72


def table(out: TextIO, layout: Layout) -> WriteRow:
    header = ("file", "label", "confidence", "status", "tags" * layout.has_tags)
    file_width = min(column_width([header[0], *layout.files]), WIDEST_FILE_COLUMN)
    widths = (file_width, column_width([header[1], *layout.classes]), len(header[2]), 10, 0)

    def write(*cells: str) -> None:
        print(text_row(cells, widths, "<<><<"), file=out)

    write(*header)
    return lambda p: write(
        str(p.file), p.label or MISSING, percent(p.confidence), p.status, tags_text(p.tags)
    )


def comma_separated(out: TextIO, layout: Layout) -> WriteRow:
    rows = csv.writer(out, lineterminator="\n")
    scores = [f"score:{name}" for name in layout.classes]
    rows.writerow(
        ["file", "label", "confidence", "status", "error", *scores, *["tags"] * layout.has_tags]
    )
    return lambda p: rows.writerow(
        [
            protect_cell(str(p.file)),
            protect_cell(p.label or ""),
            _probability(p.confidence),
            p.status,
            protect_cell(p.error or ""),
            *(_probability(p.scores.get(name)) for name in layout.classes),
            *[protect_cell(tags_text(p.tags))] * layout.has_tags,
        ]
    )


def json_lines(out: TextIO, layout: Layout) -> WriteRow:
    def write(prediction: Prediction) -> None:
        keys = ["file", "label", "confidence", "scores", "status", *["tags"] * layout.has_tags]
        keys += [key for key in ("error", "warning") if getattr(prediction, key)]
        print(json.dumps({key: getattr(prediction, key) for key in keys}), file=out)

    return write


def dcase2019(out: TextIO, layout: Layout) -> WriteRow:
    return _submission(out, columns=[])


def dcase2020(out: TextIO, layout: Layout) -> WriteRow:
    return _submission(out, columns=sorted(layout.classes))


FORMATS: dict[str, Format] = {
    "table": table,
    "csv": comma_separated,
    "jsonl": json_lines,
    "dcase2019": dcase2019,
    "dcase2020": dcase2020,
}


def _submission(out: TextIO, columns: Sequence[str]) -> WriteRow:
    """A file that failed has no row: any class for it would be made up."""
    rows = csv.writer(out, delimiter="\t", lineterminator="\n")
    if columns:
        rows.writerow(["filename", "scene_label", *map(protect_cell, columns)])

    def write(prediction: Prediction) -> None:
        if scores := prediction.forced_scores:
            texts = map(protect_cell, (str(prediction.file), max(scores, key=scores.__getitem__)))
            rows.writerow([*texts, *(_probability(scores[name]) for name in columns)])

    return write


def _probability(value: float | None) -> str:
    # Significant digits, because rounding a small one to zero would ruin the log loss.
    return "" if value is None else f"{value:.7g}"
