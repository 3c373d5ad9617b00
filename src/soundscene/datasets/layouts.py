"""From what the user names, in any layout, to one manifest."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from pathlib import Path

from soundscene.datasets import tau
from soundscene.datasets.clip_table import read_clip_frame
from soundscene.datasets.folders import log_passed_over
from soundscene.datasets.frames import FRAME_NAME, Frame, frames_apart
from soundscene.datasets.labels import Relabel, relabelling, respellings, translation
from soundscene.datasets.manifest import Clip, Listing, Manifest
from soundscene.datasets.places import with_pieces_together, with_shared_files
from soundscene.datasets.reviews import with_reviews
from soundscene.datasets.sources import read_sources
from soundscene.errors import DatasetError, UsageError
from soundscene.files import PathLike

log = logging.getLogger(__name__)

Data = PathLike | Frame | Sequence[PathLike | Frame] | Manifest


def load_dataset(data: Data, *, relabel: Relabel | None = None) -> Manifest:
    """Read one dataset or several: folders, tables or pandas DataFrames.

    Audio is read only at the ends of files without an identifier, to find the pieces of one
    recording, and for the length of a file that a review covers in part.
    `relabel` is `tau3`, a table of old and new labels, or a mapping.
    """
    if isinstance(data, Manifest) and relabel is None:
        return data
    manifest = data if isinstance(data, Manifest) else _read(*frames_apart(data))
    if relabel is not None:
        manifest = _respelled(_renamed(manifest, relabelling(manifest.classes, relabel)))
    return replace(manifest, official=tau.recognise(manifest.clips))


def spelled_like(manifest: Manifest, classes: Iterable[str]) -> Manifest:
    """The same clips, with `Park` written `park` if that is how a model's `classes` have it."""
    return _renamed(manifest, translation(manifest.classes, classes))


def _read(named: list[PathLike], frames: list[Frame]) -> Manifest:
    if not (named or frames) or "" in named:
        raise UsageError("Name a dataset: a folder or a table.")
    name = " + ".join([os.fspath(path) for path in named] + [FRAME_NAME] * len(frames))
    sources = read_sources(named) + [(FRAME_NAME, read_clip_frame(frame)) for frame in frames]
    paths, listings = [path for path, _ in sources], [listing for _, listing in sources]
    if not any(clip.label for listing in listings for clip in listing.clips):
        raise DatasetError(
            f"{name} has no reviewed row with a label. "
            "Write yes under reviewed in each row whose label a person has checked."
        )
    for path, listing in sources:
        if not listing.clips and Path(path) in map(Path, named):
            log.warning("%s has no reviewed row, so it adds nothing.", path)
    passed_over = list(dict.fromkeys(file for listing in listings for file in listing.passed_over))
    log_passed_over("files that are not audio", passed_over)
    clips = listings[0].clips if len(paths) == 1 else with_shared_files([x.clips for x in listings])
    manifest = Manifest.of(clips, name, passed_over_files=passed_over)
    if not manifest.has_locations:
        clips = with_pieces_together(clips)
    if len(paths) > 1 or listings[0].is_review:
        clips = _combined(clips, paths, listings)
    manifest = replace(manifest, clips=tuple(clips))
    return _without_repeats(_respelled(manifest))


def _combined(clips: list[Clip], paths: list[PathLike], listings: list[Listing]) -> list[Clip]:
    """`clips`, which are those of `listings` in order, with reviews overruling the others."""
    remaining, plain, reviews = iter(clips), [], []
    has_split = [any(clip.split for clip in listing.clips) for listing in listings]
    unsplit = set()
    for path, listing, is_split in zip(paths, listings, has_split, strict=True):
        own = list(islice(remaining, len(listing.clips)))
        if any(has_split) and not is_split:
            unsplit |= {(clip.path, clip.name) for clip in own}
        if listing.is_review:
            reviews += [(os.fspath(path), clip) for clip in own]
        else:
            plain += own
    return [
        clip._replace(split="train") if not clip.split and clip[:2] in unsplit else clip
        for clip in (with_reviews(plain, reviews) if reviews else plain)
    ]


def _respelled(manifest: Manifest) -> Manifest:
    changes = respellings(map(attrgetter("label"), manifest.clips))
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
        unique.setdefault(clip._replace(name="", identifier=None), clip)
    if repeats := len(manifest.clips) - len(unique):
        log.info("%s lists %d clips more than once: each counts once.", manifest.name, repeats)
    return replace(manifest, clips=tuple(unique.values()))
