"""Which file a result may be written to."""

import logging
import shutil
from pathlib import Path

from soundscene.audio import is_audio_name
from soundscene.datasets import read_table
from soundscene.datasets.finding import is_review_table
from soundscene.datasets.label_files import holds_own_labels
from soundscene.errors import DatasetError, UsageError
from soundscene.files import new_file, numbered_names, refuse_existing

log = logging.getLogger(__name__)


def check_result_file(path: Path, *, overwrite: bool) -> None:
    """Even `overwrite` replaces no recording, and no table in which a person has reviewed a row.

    Of a person's label file, it keeps a copy.
    """
    if is_audio_name(path):
        raise UsageError(
            f"--out {path} is the name of a recording. Choose another, such as out.csv."
        )
    refuse_existing(path, overwrite=overwrite)
    if not path.is_file():
        return
    if _may_hold_reviews(path):
        raise UsageError(f"{path} holds reviewed rows, which are never replaced. Move it first.")
    if holds_own_labels(path):
        names = numbered_names(path.with_name(f"{path.name}.bak"))
        copy = next(name for name in names if not name.exists())
        with new_file(copy) as draft:
            shutil.copyfile(path, draft)
        log.warning("%s may hold your own labels, so a copy is kept as %s.", path, copy)


def _may_hold_reviews(path: Path) -> bool:
    try:
        table = read_table(path, {"reviewed": ("reviewed",)}, required=["reviewed"])
        return any(table.cells("reviewed"))
    except DatasetError:
        # A table that has that column, but cannot be read, was saved by someone's spreadsheet.
        return is_review_table(path)
