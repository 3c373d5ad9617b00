"""Which file a result may be written to."""

from pathlib import Path

from soundscene.audio import is_audio_name
from soundscene.datasets import read_table
from soundscene.errors import DatasetError, UsageError
from soundscene.files import refuse_existing


def check_result_file(path: Path, *, overwrite: bool) -> None:
    """Even `overwrite` replaces no recording, and no table in which a person has reviewed a row."""
    if is_audio_name(path):
        raise UsageError(
            f"--out {path} is the name of a recording. Choose another, such as out.csv."
        )
    refuse_existing(path, overwrite=overwrite)
    if path.is_file() and _may_hold_reviews(path):
        raise UsageError(f"{path} holds reviewed rows, which are never replaced. Move it first.")


def _may_hold_reviews(path: Path) -> bool:
    try:
        table = read_table(path, {"reviewed": ("reviewed",)}, required=["reviewed"])
        return any(table.cells("reviewed"))
    except DatasetError:
        # A table that has that column, but cannot be read, was saved by someone's spreadsheet.
        with path.open("rb") as file:
            return b"reviewed" in file.readline(1000).replace(b"\0", b"").lower()
