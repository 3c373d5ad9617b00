"""Keep to the files that a table names, as the challenge's lists of 5% to 50% do."""

import logging
from collections.abc import Sequence
from pathlib import Path

from soundscene.datasets.clip_table import COLUMNS
from soundscene.datasets.file_column import file_names, read_file_list
from soundscene.datasets.manifest import Clip, Manifest
from soundscene.datasets.named_files import NamedFiles
from soundscene.errors import DatasetError
from soundscene.files import PathLike

log = logging.getLogger(__name__)


def in_subset(clips: Sequence[Clip], manifest: Manifest, subset: PathLike) -> list[Clip]:
    """Those of `clips`, the training side of `manifest`, whose files the table `subset` names.

    Labels stay the dataset's, and a held-out clip stays held out even if it is named.
    """
    table = read_file_list(Path(subset), {"file": COLUMNS["file"]})
    if not (names := file_names(table)):
        raise DatasetError(f"{subset} has a header but no rows.")
    files = NamedFiles(manifest.clips)
    rows = zip(names, table.lines, strict=True)
    paths = [files.find(name, f"{subset}, row {line}") for name, line in rows]
    if unknown := paths.count(None):
        row = paths.index(None)
        raise table.error(
            row,
            f"{manifest.name} has no file {names[row]}; {unknown} of the {len(names)} names match "
            f"nothing. Its own are like {manifest.clips[0].name}.",
        )
    named = set(paths)
    if not (kept := [clip for clip in clips if clip.path in named]):
        raise DatasetError(f"Every file in {subset} is held out, so there is nothing to train on.")
    if held_out := len(named - {clip.path for clip in kept}):
        log.info("%d files in %s are held out, and stay so.", held_out, subset)
    if lost := sorted({clip.label for clip in clips} - {clip.label for clip in kept}):
        log.warning("%s names no training clip of %s.", subset, ", ".join(lost))
    return kept
