"""Clips from a folder without a table: one subfolder per class, or label files."""

import logging
import os
from pathlib import Path

from soundscene.audio import find_audio, is_audio_name
from soundscene.datasets.cells import SPLIT_WORDS
from soundscene.datasets.clip_table import origins
from soundscene.datasets.label_files import is_label_file, pair_with_recordings, read_label_file
from soundscene.datasets.manifest import Clip
from soundscene.datasets.paths import absolute_paths
from soundscene.errors import DatasetError

log = logging.getLogger(__name__)


def read_folder(root: Path) -> tuple[list[Clip], int]:
    """The clips, and the number of files that are neither audio nor labels."""
    found = find_audio([root])
    audio = found.files
    # What is found but is not audio is a folder that cannot be listed: trying raises the cause.
    folders = {root, *(path.parent if is_audio_name(path) else path for path in audio)}
    texts = sorted(text for folder in folders for text in _files(folder, ".txt"))
    paired = pair_with_recordings(texts, audio)
    label_files = list(filter(is_label_file, texts))
    nested = [path for path in audio if path.parent != root]
    if label_files or not nested:
        # A damaged label file must be an error, not a recording that quietly goes unlabelled.
        label_files = sorted({*label_files, *(text for text in texts if paired[text])})
    if label_files:
        clips = [clip for path in label_files for clip in read_label_file(path, paired[path], root)]
    elif nested:
        clips = _class_folders(root, nested)
    else:
        raise _unknown_layout(root, audio)
    used = {clip.name for clip in clips}
    unlabelled = [path for path in audio if path.relative_to(root).as_posix() not in used]
    if unlabelled:
        log.warning(
            "Passed over %d recordings without a label, such as %s.", len(unlabelled), unlabelled[0]
        )
    return clips, found.passed_over - len(label_files)


def read_one_label_file(path: Path) -> list[Clip]:
    path = path.absolute().parent.resolve() / path.name
    audio = sorted(file for file in path.parent.iterdir() if is_audio_name(file))
    return read_label_file(path, pair_with_recordings([path], audio)[path], path.parent)


def _files(folder: Path, *suffixes: str) -> list[Path]:
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith(suffixes))
    return [folder / name for name in names if name[0] != "." and (folder / name).is_file()]


def _class_folders(root: Path, audio: list[Path]) -> list[Clip]:
    names = [path.relative_to(root).as_posix() for path in audio]
    parts = [name.split("/") for name in names]
    tops = {part[0].casefold() for part in parts}
    # Alone, `train` is a scene like any other.
    has_split = len(tops) > 1 and tops <= SPLIT_WORDS.keys()
    if has_split and (loose := [name for name in names if name.count("/") < 2]):
        raise DatasetError(
            f"{root / loose[0]} has no class. Put it in a folder such as train/park, or list "
            "the recordings in a table with file, label and split columns."
        )
    paths = absolute_paths(names, root)
    blank = [""] * len(paths)
    dataset, locations, devices, cities = origins(paths, root, blank, blank, blank)
    labels = [part[1] if has_split else part[0] for part in parts]
    splits = [SPLIT_WORDS[part[0].casefold()] if has_split else None for part in parts]
    columns = (paths, names, labels, locations, [dataset] * len(paths), devices, cities, splits)
    return [Clip(*row) for row in zip(*columns, strict=True)]


def _unknown_layout(root: Path, audio: list[Path]) -> DatasetError:
    tables = _files(root, ".csv", ".tsv")
    return DatasetError(
        f"{root} holds {'recordings but no labels' if audio else 'no recordings'}. "
        + (f"If {tables[0]} lists them, pass that file. " if tables else "")
        + "A dataset is a folder with one subfolder per class, with a meta.csv, or with Audacity "
        "or Raven label files beside the recordings."
    )
