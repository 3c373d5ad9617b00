"""A pandas DataFrame in place of a table. pandas is never imported here."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol

from soundscene.datasets.table import Columns, Table, read_table
from soundscene.files import PathLike

FRAME_NAME = "the DataFrame"


class Frame(Protocol):
    """What is used of a `pandas.DataFrame`."""

    @property
    def index(self) -> Any: ...
    @property
    def columns(self) -> Any: ...
    def convert_dtypes(self) -> Any: ...


def is_frame(value: object) -> bool:
    # Whoever has a DataFrame has imported pandas.
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def frames_apart(
    data: PathLike | Frame | Iterable[PathLike | Frame],
) -> tuple[list[PathLike], list[Frame]]:
    """The paths and the DataFrames in what is one of either, or a list."""
    is_one = isinstance(data, str | os.PathLike) or is_frame(data)
    items: list[Any] = [data] if is_one else list(data)  # type: ignore[arg-type]
    return [item for item in items if not is_frame(item)], list(filter(is_frame, items))


def read_frame(frame: Frame, columns: Columns, *, required: Sequence[str]) -> Table:
    """A named index counts as a column. Errors count rows from 0, as `iloc` does."""
    is_named = any(name is not None and name not in frame.columns for name in frame.index.names)
    # One missing value turns a column of whole numbers into 1.0 and 2.0, and this turns it back.
    text = frame.convert_dtypes().to_csv(index=is_named, lineterminator="\n")
    table = read_table(FRAME_NAME, columns, required=required, text=text)
    return replace(table, lines=[line - 2 for line in table.lines])
