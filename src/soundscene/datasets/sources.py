"""What each of the paths that a user names is: labels, reviews, or only the audio for those."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from soundscene.audio import find_audio, is_audio_name
from soundscene.audio.named_time import named_time
from soundscene.datasets.clip_table import read_clip_table
from soundscene.datasets.finding import find_table, is_review_table, review_tables
from soundscene.datasets.folders import NoLabels, read_folder, read_one_label_file
from soundscene.datasets.label_files import is_label_file
from soundscene.datasets.labels import label_key
from soundscene.datasets.locating import Locator
from soundscene.datasets.manifest import Listing
from soundscene.datasets.project_files import is_project
from soundscene.datasets.table import reading
from soundscene.errors import DatasetError, suggestion
from soundscene.files import PathLike

log = logging.getLogger(__name__)


def sources_of(data: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [data] if isinstance(data, str | os.PathLike) else list(data)


def read_sources(paths: Sequence[PathLike]) -> list[tuple[PathLike, Listing]]:
    """Each table and each labelled folder, with what it lists."""
    plain: dict[Path, Listing] = {}
    tables: dict[Path, list[Path]] = {}
    unlabelled: list[NoLabels] = []
    for path in map(Path, paths):
        with reading(path):
            try:
                if listing := _read_labels(path):
                    plain[path] = listing
                else:
                    tables[path] = review_tables(path) if path.is_dir() else [path]
            except NoLabels as error:
                tables[path] = review_tables(path) if path.is_dir() else []
                unlabelled += [] if tables[path] else [error]

    def recordings() -> Iterator[str]:
        holders = (path for path in paths if os.path.isdir(path) or is_audio_name(path))
        yield from map(str, find_audio(holders).files)
        yield from (clip.path for listing in plain.values() for clip in listing.clips)

    locator = Locator(recordings)
    reviews = {table: read_clip_table(table, locator) for own in tables.values() for table in own}
    by_digest = [listing for listing in reviews.values() if listing.has_digests]
    for refusal in unlabelled:
        if not (by_digest and refusal.has_recordings):
            raise refusal
    for path in [path for path in plain if by_digest and _is_card(path, plain, by_digest)]:
        log.warning(
            "Took %s for recordings without labels, since its folders are not named after the "
            "reviewed scenes. If they are classes, list its files in a meta.csv.",
            path,
        )
        del plain[path]
    found: list[tuple[PathLike, Listing]] = []
    for path in map(Path, paths):
        found += [(path, plain[path])] if path in plain else []
        found += [(table, reviews[table]) for table in tables.get(path, ())]
    return found


def _read_labels(path: Path) -> Listing | None:
    """None for reviews, which are read once it is known where their audio may be."""
    if not path.exists():
        siblings = os.listdir(path.parent) if path.parent.is_dir() else []
        hint = suggestion(path.name, siblings)
        hint = hint if hint.endswith("?") else "Name a folder or a table."
        raise DatasetError(f"{path} does not exist. {hint}")
    if path.is_dir():
        if is_project(path):
            return None
        table = find_table(path)
        listing = read_clip_table(table) if table else read_folder(path.resolve())
    elif is_audio_name(path):
        message = f"{path} is a recording, not a dataset. Name a folder or a table."
        raise NoLabels(message, has_recordings=True)
    elif is_label_file(path):
        listing = read_one_label_file(path)
    elif is_review_table(path):
        return None
    else:
        listing = read_clip_table(path)
    if not (listing.clips or listing.is_review):
        raise DatasetError(f"{path} has no labelled span. Label a region, not a point.")
    return listing


def _is_card(path: Path, plain: dict[Path, Listing], reviews: list[Listing]) -> bool:
    """Whether folders that would pass for classes are rather a recorder's days or sites."""
    if not plain[path].by_folders:
        return False
    clips = plain[path].clips
    reviewed = {clip.path for review in reviews for clip in review.clips}
    is_reviewed = any(clip.path in reviewed for clip in clips)
    is_timed = all(named_time(Path(clip.name).stem) for clip in clips)
    scenes = {label_key(label) for review in reviews for label in review.scenes}
    named = [label_key(folder) in scenes for folder in {clip.label for clip in clips}]
    # A site may well be called `park`, so with both signs every folder has to be a scene.
    if is_reviewed and is_timed:
        return not all(named) and sum(named) < 2
    return (is_reviewed or is_timed) and not any(named)
