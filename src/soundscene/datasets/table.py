"""The one reader of tables as people and spreadsheets save them."""

import csv
import io
import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from itertools import compress, islice
from pathlib import Path
from typing import TypeVar

from soundscene.errors import DatasetError, suggestion
from soundscene.files import PathLike

log = logging.getLogger(__name__)

Value = TypeVar("Value")
Columns = Mapping[str, Sequence[str]]  # a column's role → the headings that mean it, best first
Row = tuple[str, ...]

MAX_BYTES = 256_000_000
MAX_ROWS = 2_000_000
MAX_CELLS = 30_000_000
MAX_ROWS_ABOVE_HEADER = 50
BEGINNING_BYTES = 4096
DELIMITERS = "\t;,|"

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def protect_cell(text: str) -> str:
    """Keep a spreadsheet from running `text` as a formula. `read_table` undoes exactly this."""
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


@lru_cache(4096)
def heading_key(heading: str) -> str:
    """`File Name`, `file_name` and `filename` are one heading."""
    return re.sub(r"[\W_]+", "", heading.casefold())


@dataclass(frozen=True)
class Table:
    """The rows under the header, all as text."""

    path: Path
    delimiter: str
    header: Row  # empty where the table has none
    columns: Mapping[str, int]  # the position of each role that the table has
    rows: Sequence[Row]
    lines: Sequence[int]  # each row's number, as a spreadsheet shows it

    def cells(self, column: str | int) -> list[str]:
        """A column, by role or by position. One that the table lacks is all empty."""
        at = self.columns.get(column) if isinstance(column, str) else column
        if at is None:
            return [""] * len(self.rows)
        try:
            cells = [row[at].strip() for row in self.rows]
        except IndexError:  # some programs leave out the empty cells that end a row
            cells = [row[at].strip() if at < len(row) else "" for row in self.rows]
        return list(map(unprotect_cell, cells)) if "'" in "".join(cells) else cells

    def filled(self, role: str) -> list[str]:
        """A column in which no cell may be empty."""
        cells = self.cells(role)
        if "" in cells:
            raise self.error(cells.index(""), f"it has no {role}. Fill it in, or delete the row.")
        return cells

    def parsed(self, column: str | int, parse: Callable[[str], Value]) -> list[Value | None]:
        """A column through `parse`, whose ValueError says what is wrong. Empty cells are None."""
        if isinstance(column, str) and column not in self.columns:
            return [None] * len(self.rows)
        cells = self.cells(column)
        values: dict[str, Value] = {}
        for text in filter(None, dict.fromkeys(cells)):
            try:
                values[text] = parse(text)
            except ValueError as error:
                heading = self.header[column].strip() if isinstance(column, int) else column
                raise self.error(cells.index(text), f"{heading} {text!r} {error}") from None
        return list(map(values.get, cells))

    def where(self, keep: Sequence[object]) -> "Table":
        rows, lines = list(compress(self.rows, keep)), list(compress(self.lines, keep))
        return Table(self.path, self.delimiter, self.header, self.columns, rows, lines)

    def error(self, row: int, problem: str) -> DatasetError:
        return DatasetError(f"{self.path}, row {self.lines[row]}: {problem}")


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Report what the system refuses as a fault of the dataset."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise DatasetError(f"Cannot read {error.filename or path}: {cause}.") from error


def read_text(path: PathLike) -> str:
    """The text of a table or a label file, within the size limits."""
    with reading(path), open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES or max(map(content.count, b"\r\n")) > MAX_ROWS:
        raise _too_large(path)
    try:
        return _decoded(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DatasetError(
            f"{path}, row {line}: this is not UTF-8 text. "
            'Save the file as UTF-8 (in a spreadsheet, as "CSV UTF-8").'
        ) from None


def read_beginning(path: Path) -> str:
    """Enough of any file to tell what kind of table it is, if any."""
    with reading(path), path.open("rb") as file:
        return _decoded(file.read(BEGINNING_BYTES), errors="replace")


def _decoded(content: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 of a spreadsheet's "Unicode text"."""
    return content.decode(json.detect_encoding(content), errors)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, for files that are not CSV."""
    lines = enumerate(io.StringIO(text, newline=""), start=1)
    return ((number, line) for number, line in lines if line.strip())


def read_table(
    path: PathLike,
    columns: Columns,
    *,
    required: Sequence[str],
    headerless: Callable[[Row], bool] | None = None,
    then: Sequence[str] = (),
    text: str | None = None,
) -> Table:
    """Read a table with any usual delimiter, past a title, empty rows and repeated headers.

    The header is the first row that names every `required` role. Without one, the table starts at
    the first row that `headerless` accepts, and its columns are the required roles in order,
    and `then` those. `text` is the file's content, for a caller that has read it already.
    """
    path = Path(path)
    text = read_text(path) if text is None else text
    delimiter, above, header = _find_start(path, text, columns, required, headerless)
    if text.count(delimiter) > MAX_CELLS:
        raise _too_large(path)
    in_order = (*required, *then)
    positions = _positions(header, columns) or {role: at for at, role in enumerate(in_order)}
    rows = _rows(path, text, delimiter, above)
    table = Table(path, delimiter, header, positions, rows, range(above + 1, above + len(rows) + 1))
    # The usual table has nothing to drop, and its first cells show that at a glance.
    if header in rows or not all(row and row[0][:1].isalnum() for row in rows):
        table = table.where([row != header and _holds_data(row) for row in rows])
    table = replace(table, columns=positions | _filled_columns(table, columns, required))
    _check_header(table, columns, required)
    _refuse_spilled_cells(table, len(header or in_order))
    return table


def _reader(lines: Iterator[str], delimiter: str, *, strict: bool) -> Iterator[Row]:
    # Tuples of strings, unlike lists, drop out of the garbage collector's rounds.
    return map(tuple, csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict))


def _find_start(
    path: Path,
    text: str,
    columns: Columns,
    required: Sequence[str],
    headerless: Callable[[Row], bool] | None,
) -> tuple[str, int, Row]:
    """The delimiter, the number of lines above the first row of data, and the header."""
    top = io.StringIO(text[: csv.field_size_limit()], newline="")
    lines = list(islice(top, MAX_ROWS_ABOVE_HEADER + 1))
    # Line by line, so that a stray quote in a title cannot swallow the header.
    readings = {
        delimiter: [next(_reader(iter([line]), delimiter, strict=False)) for line in lines]
        for delimiter in DELIMITERS
    }
    for above in range(len(lines)):
        headers = {
            delimiter: rows[above]
            for delimiter, rows in readings.items()
            if _positions(rows[above], columns).keys() >= set(required)
        }
        if headers:  # `file,` is a header whatever the delimiter is taken to be.
            delimiter = max(headers, key=lambda delimiter: len(headers[delimiter]))
            return delimiter, above + 1, headers[delimiter]
    if headerless:
        fits = {d: [bool(row) and headerless(row) for row in rows] for d, rows in readings.items()}
        delimiter = max(fits, key=lambda delimiter: sum(fits[delimiter]))
        if any(fits[delimiter]):
            above = fits[delimiter].index(True)
            if not any(_is_header(row, columns) for row in readings[delimiter][:above]):
                return delimiter, above, ()
    raise _no_header(path, [row for rows in readings.values() for row in rows], columns, required)


def _is_header(row: Row, columns: Columns) -> bool:
    """Whether this is more than a title: it names a known column, or has several cells."""
    several = sum(bool(cell.strip()) for cell in row) > 1 and not row[0].startswith("#")
    return several or bool(_positions(row, columns))


def _positions(header: Row, columns: Columns) -> dict[str, int]:
    keys = [heading_key(heading) for heading in header]
    return {
        role: keys.index(key)
        for role, headings in columns.items()
        for key in map(heading_key, reversed(headings))
        if key in keys
    }


def _filled_columns(table: Table, columns: Columns, roles: Sequence[str]) -> dict[str, int]:
    """Where several headings fit a role, the first whose column is not mostly left empty."""
    keys = [heading_key(heading) for heading in table.header]
    chosen = {}
    for role in roles:
        fitting = [keys.index(key) for key in map(heading_key, columns[role]) if key in keys]
        if len(set(fitting)) > 1:
            filled = {at: sum(map(bool, table.cells(at))) for at in fitting}
            chosen[role] = next(at for at in fitting if 2 * filled[at] >= max(filled.values()))
    return chosen


def _no_header(
    path: Path, rows: list[Row], columns: Columns, required: Sequence[str]
) -> DatasetError:
    rows = list(filter(_holds_data, rows))
    if not rows:
        return DatasetError(f"{path} is empty.")
    likeliest = max(rows, key=lambda row: (len(_positions(row, columns)), len(row)))
    role = next(role for role in required if role not in _positions(likeliest, columns))
    headings = [heading.strip()[:40] for heading in likeliest[:12] if heading.strip()]
    near = [h for h in headings if get_close_matches(h, columns[role], cutoff=0.75)]
    return DatasetError(
        f"{path} has no {role} column among {', '.join(map(repr, headings))}. "
        + (f"Rename {near[0]!r}. " if near else "Give it a header row that names one. ")
        + suggestion(near[0] if near else "", columns[role])
    )


def _check_header(table: Table, columns: Columns, required: Sequence[str]) -> None:
    keys = [heading_key(heading) for heading in table.header]
    unused = [key for at, key in enumerate(keys) if at not in table.columns.values()]
    for role, headings in columns.items() if keys else ():
        wanted = [heading_key(heading) for heading in headings]
        if role not in table.columns:
            # A mistyped `identifier` or `split` would quietly make the figures optimistic.
            for near in get_close_matches(wanted[0], unused, n=1, cutoff=0.8):
                heading = table.header[keys.index(near)]
                log.warning("%s: ignored column %r. Did you mean %s?", table.path, heading, role)
            continue
        at = table.columns[role]
        if keys.count(keys[at]) > 1:
            raise DatasetError(
                f"{table.path} has two columns named {table.header[at]!r}. Rename or delete one."
            )
        if role in required and sum(key in wanted for key in keys) > 1:
            log.warning("%s: took column %r for the %s.", table.path, table.header[at], role)


def _rows(path: Path, text: str, delimiter: str, above: int) -> list[Row]:
    lines = islice(io.StringIO(text, newline=""), above, None)
    rows: list[Row] = []
    try:
        # Strictly, or an unclosed quote would swallow the rows after it.
        rows.extend(_reader(lines, delimiter, strict=True))
    except csv.Error as error:
        raise DatasetError(
            f"{path}, row {above + len(rows) + 1}: a quote is out of place or a cell is too long "
            f'({error}). Quote the whole cell, and double any " inside it.'
        ) from None
    return rows


def _holds_data(row: Row) -> bool:
    if row and row[0].startswith("#"):
        return bool("".join(row[1:]).strip())
    return bool("".join(row).strip())


def _refuse_spilled_cells(table: Table, width: int) -> None:
    # Spreadsheets pad the header too, so a spilled cell may lie under an empty heading.
    while table.header and not table.header[width - 1].strip():
        width -= 1
    if max(map(len, table.rows), default=0) <= width:
        return
    for at, row in enumerate(table.rows):
        if extra := "".join(row[width:]).strip():
            raise table.error(
                at,
                f"{extra[:40]!r} lies beyond the table's {width} columns. Give its column a "
                f"heading, or put quotes around the cell that holds a {table.delimiter!r}.",
            )


def _too_large(path: PathLike) -> DatasetError:
    return DatasetError(
        f"{path} is past the limits for a table: {MAX_BYTES // 10**6} MB, {MAX_ROWS:,} rows and "
        f"{MAX_CELLS:,} cells. Split it into several."
    )
