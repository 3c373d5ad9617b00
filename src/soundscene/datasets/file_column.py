"""The column of a table that names its recordings."""

from pathlib import Path

from soundscene.audio import is_audio_name
from soundscene.datasets.table import Columns, Row, Table, read_table


def read_file_list(path: Path, columns: Columns) -> Table:
    """A table that needs only a file column. Without a header, it has DCASE's order of columns."""
    then, headerless = ["label", "identifier"], starts_with_audio_name
    return read_table(path, columns, required=["file"], headerless=headerless, then=then)


def starts_with_audio_name(row: Row) -> bool:
    return is_audio_name(row[0].strip())


def file_names(table: Table) -> list[str]:
    """The file column, with forward slashes."""
    names = table.filled("file")
    joined = "".join(names)
    if "\0" in joined:
        row = next(row for row, name in enumerate(names) if "\0" in name)
        raise table.error(row, "the file name holds a NUL character. Type it again.")
    return [name.replace("\\", "/") for name in names] if "\\" in joined else names
