"""Write predictions as they come. A format starts a file and returns its row writer."""

import csv
import json
from collections.abc import Callable, Sequence
from typing import TextIO

from soundscene.datasets import protect_cell
from soundscene.model import Prediction
from soundscene.reports.text import MISSING, column_width, percent, text_row

WriteRow = Callable[[Prediction], object]
Format = Callable[[TextIO, Sequence[str], Sequence[str]], WriteRow]

WIDEST_FILE_COLUMN = 72


def table(out: TextIO, classes: Sequence[str], files: Sequence[str]) -> WriteRow:
    header = ("file", "label", "confidence", "status")
    file_width = min(column_width([header[0], *files]), WIDEST_FILE_COLUMN)
    widths = (file_width, column_width([header[1], *classes]), len(header[2]), 0)

    def write(*cells: str) -> None:
        print(text_row(cells, widths, "<<><"), file=out)

    write(*header)
    return lambda p: write(str(p.file), p.label or MISSING, percent(p.confidence), p.status)


def comma_separated(out: TextIO, classes: Sequence[str], files: Sequence[str]) -> WriteRow:
    rows = csv.writer(out, lineterminator="\n")
    scores = [f"score:{name}" for name in classes]
    rows.writerow(["file", "label", "confidence", "status", "error", *scores])
    return lambda p: rows.writerow(
        [
            protect_cell(str(p.file)),
            protect_cell(p.label or ""),
            _probability(p.confidence),
            p.status,
            protect_cell(p.error or ""),
            *(_probability(p.scores.get(name)) for name in classes),
        ]
    )


def json_lines(out: TextIO, classes: Sequence[str], files: Sequence[str]) -> WriteRow:
    def write(prediction: Prediction) -> None:
        keys = ["file", "label", "confidence", "scores", "status"]
        keys += [key for key in ("error", "warning") if getattr(prediction, key)]
        print(json.dumps({key: getattr(prediction, key) for key in keys}), file=out)

    return write


def dcase2019(out: TextIO, classes: Sequence[str], files: Sequence[str]) -> WriteRow:
    return _submission(out, columns=[])


def dcase2020(out: TextIO, classes: Sequence[str], files: Sequence[str]) -> WriteRow:
    return _submission(out, columns=sorted(classes))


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
