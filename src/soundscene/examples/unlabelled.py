"""Recordings without labels, as clips whose label is empty."""

import logging
from collections.abc import Sequence

from soundscene.audio.finding import find_audio, passed_over_text
from soundscene.datasets import SHARED, Clip
from soundscene.datasets.sources import sources_of
from soundscene.errors import UsageError
from soundscene.files import PathLike

log = logging.getLogger(__name__)

UNLABELLED = ""


def unlabelled_clips(audio: PathLike | Sequence[PathLike]) -> list[Clip]:
    """Each recording in these files and folders, as a place of its own."""
    sources = sources_of(audio)
    found = find_audio(sources)
    if not found.files:
        named = ", ".join(map(str, sources)) or "An empty list"
        raise UsageError(f"{named} holds no recordings. Name audio files, or folders of them.")
    if found.others:
        log.info("%s", passed_over_text(found.others))
    paths = dict.fromkeys(str(path.resolve()) for path in found.files)
    return [Clip(path, path, UNLABELLED, path, SHARED) for path in paths]
