"""From what the user names, in any layout, to one manifest."""

import gc
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from soundscene.audio import is_audio_name
from soundscene.datasets import tau
from soundscene.datasets.clip_table import read_clip_table
from soundscene.datasets.folders import read_folder, read_one_label_file
from soundscene.datasets.label_files import is_label_file
from soundscene.datasets.labels import Relabel, relabelling, respellings, translation
from soundscene.datasets.manifest import Clip, Manifest, Place
from soundscene.errors import DatasetError, UsageError, suggestion
from soundscene.files import PathLike

log = logging.getLogger(__name__)

Data = PathLike | Sequence[PathLike] | Manifest

META_NAMES = ("meta.csv", "meta.tsv")


def load_dataset(data: Data, *, relabel: Relabel | None = None) -> Manifest:
    """Read one dataset or several, without touching their audio.

    `relabel` is `tau3`, a table of old and new labels, or a mapping.
    """
    if isinstance(data, Manifest) and relabel is None:
        return data
    with _collector_paused():
        manifest = data if isinstance(data, Manifest) else _read(sources_of(data))
        if relabel is not None:
            manifest = _respelled(_renamed(manifest, relabelling(manifest.classes, relabel)))
        return replace(manifest, official=tau.recognise(manifest.clips))


def spelled_like(manifest: Manifest, classes: Iterable[str]) -> Manifest:
    """The same clips, with `Park` written `park` if that is how a model's `classes` have it."""
    return _renamed(manifest, translation(manifest.classes, classes))


def sources_of(data: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [data] if isinstance(data, str | os.PathLike) else list(data)


@contextmanager
def _collector_paused() -> Iterator[None]:
    # Searching a million fresh tuples for cycles, of which there are none, takes a fifth longer.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _read(paths: list[PathLike]) -> Manifest:
    if not paths or "" in paths:
        raise UsageError("Name a dataset: a folder or a table.")
    sources, passed_over = [], 0
    for path in map(Path, paths):
        try:
            clips, unused = _read_source(path)
        except OSError as error:
            raise DatasetError(
                f"Cannot read {error.filename or path}: {error.strerror}."
            ) from error
        if not clips:
            raise DatasetError(f"{path} has no labelled span. Label a region, not a point.")
        sources.append(clips)
        passed_over += unused
    if passed_over:
        log.info("Passed over %d files that are not audio.", passed_over)
    name = " + ".join(os.fspath(path) for path in paths)
    clips = sources[0] if len(sources) == 1 else _joined(sources)
    return _without_repeats(_respelled(Manifest.of(clips, name, passed_over=passed_over)))


def _read_source(path: Path) -> tuple[list[Clip], int]:
    if not path.exists():
        siblings = os.listdir(path.parent) if path.parent.is_dir() else []
        hint = suggestion(path.name, siblings)
        hint = hint if hint.endswith("?") else "Name a folder or a table."
        raise DatasetError(f"{path} does not exist. {hint}")
    if path.is_dir():
        table = _meta_table(path)
        return (read_clip_table(table), 0) if table else read_folder(path.resolve())
    if is_audio_name(path):
        raise DatasetError(f"{path} is a recording, not a dataset. Name a folder or a table.")
    return (read_one_label_file(path) if is_label_file(path) else read_clip_table(path)), 0


def _meta_table(folder: Path) -> Path | None:
    if own := _meta_tables([folder]):
        return own[0]
    # Unzipping often leaves the dataset one level down, where it would pass for a class.
    subfolders = [path for path in folder.iterdir() if path.is_dir() and path.name[0] not in "._"]
    below = _meta_tables(subfolders)
    if below and len(subfolders) > 1:
        raise DatasetError(f"{folder} holds datasets but is not one. Name {below[0].parent}.")
    return below[0] if below else None


def _meta_tables(folders: Iterable[Path]) -> list[Path]:
    named = ((folder, name) for folder in folders for name in os.listdir(folder))
    return sorted(folder / name for folder, name in named if name.casefold() in META_NAMES)


def _joined(sources: list[list[Clip]]) -> list[Clip]:
    """Several sources as one, in which a file that two of them name has one location."""
    has_split = [any(clip.split for clip in clips) for clips in sources]
    places = _shared_places(sources)
    joined = []
    for clips, is_split in zip(sources, has_split, strict=True):
        for clip in clips:
            if (place := places.get(clip.place, clip.place)) != clip.place:
                clip = clip._replace(dataset=place[0], location=place[1])
            joined.append(clip if is_split or not any(has_split) else clip._replace(split="train"))
    return joined


def _shared_places(sources: list[list[Clip]]) -> dict[Place, Place]:
    """Map places that share a file across sources to one of them, an identifier if there is one."""
    seen: dict[str, list[tuple[int, Clip]]] = defaultdict(list)
    for number, clips in enumerate(sources):
        for clip in clips:
            file = os.path.realpath(clip.path) if os.path.islink(clip.path) else clip.path
            seen[file].append((number, clip))
    groups: dict[Place, dict[Place, bool]] = {}  # its group's places → whether it is a mere path
    for uses in seen.values():
        if uses[0][0] != uses[-1][0]:
            group: dict[Place, bool] = {}
            for place, is_path in {c.place: c.location == c.path for _, c in uses}.items():
                group |= groups.get(place, {place: is_path})
            groups |= dict.fromkeys(group, group)
    return {place: min(group, key=lambda p: (group[p], p)) for place, group in groups.items()}


def _respelled(manifest: Manifest) -> Manifest:
    changes = respellings(clip.label for clip in manifest.clips)
    for old, new in changes.items():
        log.info("Took the label %r to be %r.", old, new)
    return _renamed(manifest, changes) if changes else manifest


def _renamed(manifest: Manifest, labels: dict[str, str]) -> Manifest:
    clips = (Clip._make((*c[:2], labels.get(c.label, c.label), *c[3:])) for c in manifest.clips)
    return replace(manifest, clips=tuple(clips))


def _without_repeats(manifest: Manifest) -> Manifest:
    if len({clip.path for clip in manifest.clips}) == len(manifest.clips):
        return manifest
    unique: dict[Clip, Clip] = {}
    for clip in manifest.clips:
        unique.setdefault(clip._replace(name=""), clip)
    if repeats := len(manifest.clips) - len(unique):
        log.info("%s lists %d clips more than once: each counts once.", manifest.name, repeats)
    return replace(manifest, clips=tuple(unique.values()))
