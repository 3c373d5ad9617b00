"""`labels.csv`: an ordinary reviewed table, which a person may edit at any time."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

from soundscene.datasets import protect_cell, read_table
from soundscene.datasets.cells import parse_yes
from soundscene.datasets.clip_table import COLUMNS
from soundscene.datasets.file_column import file_names
from soundscene.datasets.labels import respellings
from soundscene.datasets.project_files import revisions_in
from soundscene.datasets.spans import SPAN_COLUMNS, read_spans
from soundscene.datasets.spot_check import parse_verdict
from soundscene.files import new_file
from soundscene.project.marks import Mark, seconds_text

HEADINGS = ("file", "start", "end", "label", "status", "reviewed", "spot_check", "digest")
ROLES = {**{h: COLUMNS.get(h, (h,)) for h in HEADINGS}, **SPAN_COLUMNS}


def read_marks(path: Path) -> tuple[list[Mark], int | None]:
    """The rows, and the number of the last change that this copy of the table knows of."""
    table = read_table(path, ROLES, required=("file", "label", "reviewed"))
    revisions = revisions_in(table.header)
    own = [
        (heading.strip(), table.cells(at))
        for at, heading in enumerate(table.header)
        if heading.strip() and at not in (*table.columns.values(), *revisions)
    ]
    labels = table.cells("label")
    spellings = respellings(labels)
    rows = zip(
        table.cells("digest"),
        file_names(table),
        *read_spans(table),
        labels,
        table.cells("status"),
        table.parsed("reviewed", parse_yes),
        table.parsed("spot_check", parse_verdict),
        strict=True,
    )
    marks = [
        Mark(
            digest.lower(),
            file,
            round(start, 3),
            math.inf if end is None else round(end, 3),
            spellings.get(label, label),
            "ok" if label else "silent" if status.casefold() == "silent" else "unsure",
            bool(reviewed),
            "" if verdict is None else "right" if verdict else "wrong",
            tuple((heading, cells[row]) for heading, cells in own if cells[row]),
        )
        for row, (digest, file, start, end, label, status, reviewed, verdict) in enumerate(rows)
    ]
    return marks, max(revisions.values(), default=None)


def write_marks(path: Path, marks: Sequence[Mark], revision: int) -> None:
    own = list(dict.fromkeys(heading for mark in marks for heading, _ in mark.notes))
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    rows.writerow([*HEADINGS, *map(protect_cell, own), f"revision_{revision}"])
    for m in marks:
        times, notes = map(seconds_text, (m.start, m.end)), dict(m.notes)
        cells = m.file, *times, m.label, m.status, "yes" * m.reviewed, m.spot_check, m.digest
        rows.writerow([*map(protect_cell, (*cells, *(notes.get(h, "") for h in own))), ""])
    with new_file(path, overwrite=True, durable=True) as draft:
        # Without the byte order mark, Excel garbles accents.
        draft.write_bytes(text.getvalue().encode("utf-8-sig", "backslashreplace"))
