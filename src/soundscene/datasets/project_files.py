"""A labelling project's files, as far as a reader of its labels must know them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from soundscene.errors import DatasetError

PROJECT_FILE, TABLE_FILE, HISTORY_FILE = "project.json", "labels.csv", "history.jsonl"
# A heading, because that is the one thing which every spreadsheet keeps, however rows are changed.
REVISION = re.compile(r"\s*revision[ _](\d{1,9})\s*", re.IGNORECASE)


def is_project(folder: Path) -> bool:
    return (folder / PROJECT_FILE).is_file() and (folder / TABLE_FILE).is_file()


def revisions_in(header: Sequence[str]) -> dict[int, int]:
    """By column: the number of the last change that this copy of the table knows of."""
    return {
        at: int(n[1]) for at, heading in enumerate(header) if (n := REVISION.fullmatch(heading))
    }


def check_has_all_answers(table: Path, header: Sequence[str]) -> None:
    """A spreadsheet may have saved an older copy over a project's table."""
    if table.name != TABLE_FILE or not (known := revisions_in(header).values()):
        return
    latest = 0
    with suppress(OSError):
        for line in table.with_name(HISTORY_FILE).read_bytes().splitlines()[-2:]:
            with suppress(ValueError, LookupError, TypeError):  # A kill may have cut it short.
                latest = int(json.loads(line)["revision"])
    if latest > max(known):
        raise DatasetError(
            f"{table} lacks the project's latest answers. To bring them back, with your edits "
            f"kept, run once: soundscene label --out {table.parent}"
        )
