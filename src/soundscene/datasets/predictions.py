"""A system's output, read for scoring: a DCASE submission, or what `predict` wrote."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from soundscene.datasets.cells import parse_probability
from soundscene.datasets.clip_table import COLUMNS, read_labelled_files
from soundscene.datasets.file_column import file_names
from soundscene.datasets.table import Table, heading_key, numbered_lines, read_text, unprotect_cell
from soundscene.errors import DatasetError
from soundscene.files import PathLike

SCORE_PREFIX = "score:"
NOT_CLASSES = frozenset(
    map(heading_key, ("", "confidence", "status", "error", "note", "notes", "comment", "comments"))
) | {heading_key(heading) for role in ("identifier", "device", "fold") for heading in COLUMNS[role]}

_NUMERIC = re.compile(r"[\d.,-]|nan$|inf$", re.IGNORECASE)


class Predicted(NamedTuple):
    name: str  # with forward slashes
    label: str | None  # None for a silent or failed file
    scores: dict[str, float] | None
    line: int


@dataclass(frozen=True)
class Submission:
    name: str
    rows: list[Predicted]


def read_predictions(path: PathLike) -> Submission:
    """Read `filename<TAB>label` lines, a table with a probability for each class, or JSON lines."""
    path = Path(path)
    text = read_text(path)
    if text.lstrip().startswith("{"):
        rows = [_from_json(path, line, number) for number, line in numbered_lines(text)]
    else:
        rows = _from_table(read_labelled_files(path, text=text))
    if not rows:
        raise DatasetError(f"{path} has a header but no rows.")
    return Submission(str(path), rows)


def _from_table(table: Table) -> list[Predicted]:
    columns = {name: table.parsed(at, parse_probability) for name, at in _classes(table).items()}
    # Only a status can explain a missing label; elsewhere the file was cut short.
    has_status = "status" in map(heading_key, table.header)
    labels = table.cells("label") if has_status else table.filled("label")
    rows = []
    for row, (name, label) in enumerate(zip(file_names(table), labels, strict=True)):
        scores = {c: score for c, column in columns.items() if (score := column[row]) is not None}
        if scores and (missing := [c for c in columns if c not in scores]):
            raise table.error(row, f"it has no score for {missing[0]}. Give all scores or none.")
        rows.append(Predicted(name, label or None, scores or None, table.lines[row]))
    return rows


def _classes(table: Table) -> dict[str, int]:
    """The position of each class's column."""
    taken = (table.columns["file"], table.columns["label"])
    headings = [(at, text.strip()) for at, text in enumerate(table.header) if at not in taken]
    found = [
        (text[len(SCORE_PREFIX) :].strip(), at)
        for at, text in headings
        if text.casefold().startswith(SCORE_PREFIX)
    ] or [(unprotect_cell(text), at) for at, text in headings if _is_class(table, text, at)]
    classes = dict(found)
    for name, at in found:
        if classes[name] != at:
            raise DatasetError(f"{table.path} has two columns for {name!r}. Delete one.")
    return classes


def _is_class(table: Table, heading: str, at: int) -> bool:
    """A column is a class's if it is named as a label is, or holds numbers and is nothing else."""
    if heading and heading in table.cells("label"):
        return True
    return heading_key(heading) not in NOT_CLASSES and any(map(_NUMERIC.match, table.cells(at)))


def _from_json(path: Path, line: str, number: int) -> Predicted:
    try:
        row = json.loads(line)
        name, label, scores = row["file"], row["label"], row.get("scores") or {}
        if isinstance(name, str) and isinstance(label, str | None):
            scores = {c: parse_probability(str(score)) for c, score in scores.items()}
            return Predicted(name.replace("\\", "/"), label or None, scores or None, number)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise DatasetError(
        f"{path}, row {number}: this is not a prediction. Each line must be one JSON object with "
        "file and label as text, and any scores from 0 to 1."
    )
