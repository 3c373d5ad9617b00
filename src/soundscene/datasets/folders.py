"""Clips from a folder without a table: one subfolder per class, or label files."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from soundscene.audio import find_audio, is_audio_name
from soundscene.datasets.cells import SPLIT_WORDS, parse_fold
from soundscene.datasets.clip_table import origins
from soundscene.datasets.label_files import is_label_file, pair_with_recordings, read_label_files
from soundscene.datasets.manifest import SHARED, Clip, Listing
from soundscene.datasets.paths import TABLE_FOLDERS, absolute_paths
from soundscene.errors import DatasetError
from soundscene.files import PathLike

log = logging.getLogger(__name__)

NAMES_LOGGED = 10

_FOLD = re.compile(r"fold[ _-]?\d{1,6}", re.IGNORECASE)
_NO_CLASS = re.compile(
    rf"{_FOLD.pattern}|(.*[._ -])?audio([._ -].*)?|wavs?|clips|data|recordings", re.IGNORECASE
)


class NoLabels(DatasetError):
    """Recordings, or a folder, that cannot be a dataset alone."""

    def __init__(self, message: str, has_recordings: bool = False) -> None:
        super().__init__(message)
        self.has_recordings = has_recordings


def read_folder(root: Path) -> Listing:
    found = find_audio([root])
    audio = found.files
    # What is found but is not audio is a folder that cannot be listed: trying raises the cause.
    folders = {root, *(path.parent if is_audio_name(path) else path for path in audio)}
    texts = sorted(text for folder in folders for text in _files(folder, ".txt"))
    paired = pair_with_recordings(texts, audio)
    label_files = [text for text in texts if is_label_file(text, has_recording=bool(paired[text]))]
    nested = [path for path in audio if path.parent != root]
    if label_files or not nested:
        # A damaged label file must be an error, not a recording that quietly goes unlabelled.
        label_files = sorted({*label_files, *(text for text in texts if paired[text])})
    if label_files:
        clips = read_label_files({path: paired[path] for path in label_files}, root)
    elif nested:
        clips = _class_folders(root, nested)
    else:
        raise _unknown_layout(root, audio)
    used = {clip.name for clip in clips}
    unlabelled = [path for path in audio if path.relative_to(root).as_posix() not in used]
    log_passed_over("recordings without a label", unlabelled, logging.WARNING)
    others = sorted(set(found.others) - set(label_files))
    return Listing(clips, passed_over=tuple(map(str, others)), by_folders=not label_files)


def read_one_label_file(path: Path) -> Listing:
    path = path.absolute().parent.resolve() / path.name
    audio = sorted(file for file in path.parent.iterdir() if is_audio_name(file))
    return Listing(read_label_files(pair_with_recordings([path], audio), path.parent))


def log_passed_over(what: str, files: Sequence[PathLike], level: int = logging.INFO) -> None:
    if files:
        names = ", ".join(map(str, files[:NAMES_LOGGED]))
        more = " and more, which `soundscene check` lists" if len(files) > NAMES_LOGGED else ""
        log.log(level, "Passed over %d %s: %s%s.", len(files), what, names, more)


def _files(folder: Path, *suffixes: str) -> list[Path]:
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith(suffixes))
    return [folder / name for name in names if name[0] != "." and (folder / name).is_file()]


def _class_folders(root: Path, audio: list[Path]) -> list[Clip]:
    names = [path.relative_to(root).as_posix() for path in audio]
    parts = [name.split("/") for name in names]
    tops = {part[0].casefold() for part in parts}
    # Alone, `train` is a scene like any other.
    has_split = len(tops) > 1 and tops <= SPLIT_WORDS.keys()
    has_folds = all(map(_FOLD.fullmatch, tops)) and all(len(part) > 2 for part in parts)
    if has_split and (loose := [name for name in names if name.count("/") < 2]):
        raise DatasetError(
            f"{root / loose[0]} has no class. Put it in a folder such as train/park, or list "
            "the recordings in a table with file, label and split columns."
        )
    labels = [part[1] if has_split or has_folds else part[0] for part in parts]
    if all(map(_NO_CLASS.fullmatch, set(labels))):
        raise _unknown_layout(root, audio, f" ({labels[0]} is no class)")
    paths = absolute_paths(names, root)
    blank = [""] * len(paths)
    locations, devices, cities, identifiers = origins(paths, root, blank, blank, blank)
    splits = [SPLIT_WORDS[part[0].casefold()] if has_split else None for part in parts]
    folds = [parse_fold(part[0]) if has_folds else None for part in parts]
    columns = (paths, names, labels, locations, [SHARED] * len(paths), devices, cities, splits)
    rows = zip(*columns, folds, identifiers, strict=True)
    return [Clip._make((*row[:-1], 0.0, None, row[-1])) for row in rows]


def _unknown_layout(root: Path, audio: list[Path], why: str = "") -> NoLabels:
    nearby = [root, *(folder / name for folder in (root, root.parent) for name in TABLE_FOLDERS)]
    tables = [t for folder in filter(Path.is_dir, nearby) for t in _files(folder, ".csv", ".tsv")]
    return NoLabels(
        f"{root} holds {'recordings but no labels' if audio else 'no recordings'}{why}. "
        + (f"If {tables[0]} lists them, pass that file. " if tables else "")
        + "A dataset is a folder with one subfolder per class, with a meta.csv, or with Audacity "
        "or Raven label files beside the recordings.",
        has_recordings=bool(audio),
    )
