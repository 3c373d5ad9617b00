"""Turn the files and folders that a user names into a list of recordings."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from soundscene.audio.identity import name_of
from soundscene.files import PathLike

NAMED_OF_EACH_ENDING = 10
_SUFFIX = re.compile(
    r"\.(wav|wave|bwf|amb|rf64|w64|flac|aif|aiff|aifc|caf|au|snd|sph|wv|ape|tta"
    r"|mp3|mp2|aac|m4a|m4b|ogg|oga|opus|spx|amr|awb|wma|ac3|mka|weba"
    r"|mp4|m4v|mov|3gp|3gpp|3g2|3ga|webm|mkv|avi|wmv|ogv|mts|m2ts|mpg|mpeg)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Found:
    files: list[Path]
    others: list[Path]  # the things that were passed over


def is_audio_name(path: PathLike) -> bool:
    """Whether this is the name of an audio or video file that is not hidden."""
    name = os.path.basename(path)
    return not name.startswith(".") and bool(_SUFFIX.fullmatch(os.path.splitext(name)[1]))


def find_audio(paths: Iterable[PathLike]) -> Found:
    """The recordings in folders, at any depth and in natural order, and every other path as given.

    A hidden folder counts as one thing passed over.
    """
    found: list[tuple[Path, bool]] = []
    for path in map(Path, paths):
        found.extend(_walk(path, frozenset()) if os.path.isdir(path) else [(path, True)])
    others = [path for path, is_recording in found if not is_recording]
    return Found([path for path, is_recording in found if is_recording], others)


def passed_over_text(paths: Iterable[Path]) -> str:
    """Names them by ending, so that a thousand label files do not hide one odd recording."""
    by_ending = defaultdict(list)
    for path in paths:
        by_ending[path.suffix.lower()].append(name_of(path))
    names = []
    for ending, alike in by_ending.items():
        names += alike[:NAMED_OF_EACH_ENDING]
        if more := len(alike[NAMED_OF_EACH_ENDING:]):
            names.append(f"{more} more {name_of(ending) or 'other'} files")
    return f"Passed over as hidden or not audio: {', '.join(names)}."


def _walk(folder: Path, parents: frozenset[str]) -> Iterator[tuple[Path, bool]]:
    """Each file and hidden folder, and whether it is a recording."""
    real = os.path.realpath(folder)
    if real in parents:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: natural_order(entry.name))
    except OSError:
        yield folder, True  # Opening it then reports the cause, among the other failures.
        return
    for entry in entries:
        is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
        if is_folder and not entry.name.startswith("."):
            yield from _walk(folder / entry.name, parents | {real})
        else:
            yield folder / entry.name, is_audio_name(entry.name)


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A key that sorts `take 2` before `take 10`."""
    stem, suffix = os.path.splitext(name.casefold())
    parts = re.split(r"([0-9]+)", stem)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], suffix + name
