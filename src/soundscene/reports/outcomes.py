"""An evaluation as a table with one row for each clip."""

import csv
from pathlib import Path

from soundscene.datasets import protect_cell
from soundscene.errors import UsageError
from soundscene.evaluation import Evaluation
from soundscene.files import PathLike, new_file
from soundscene.tabular import columns_of

DELIMITERS = {".csv": ",", ".tsv": "\t"}


def write_outcomes(evaluation: Evaluation, out: PathLike, *, overwrite: bool = False) -> None:
    """Write the rows of `Evaluation.to_frame` as a .csv or a .tsv file."""
    rows, delimiter = evaluation.to_rows(), delimiter_of(out)
    columns = columns_of(rows)
    with (
        new_file(out, overwrite=overwrite) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        table = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        table.writerow(columns)
        table.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def delimiter_of(out: PathLike) -> str:
    if (ending := Path(out).suffix.lower()) not in DELIMITERS:
        raise UsageError(f"{out} must end in .csv or .tsv. For a web page, use --report.")
    return DELIMITERS[ending]


def _cell(value: object) -> object:
    return protect_cell(value) if isinstance(value, str) else value
