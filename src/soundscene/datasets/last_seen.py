"""Where on this machine each recording was last seen, so that a saved table need not say it."""

import os
from contextlib import suppress
from pathlib import Path

from soundscene.audio import file_digest
from soundscene.cache import cache_root
from soundscene.errors import SoundsceneError
from soundscene.files import PathLike, new_file


def remember_recording(path: PathLike, digest: str | None = None) -> None:
    """Note its place in the user's cache, if that can be written. `digest` saves reading it."""
    with suppress(SoundsceneError):
        digest, place = digest or file_digest(path), os.path.abspath(path)
        if last_seen(digest) != place:
            with new_file(_note(digest), overwrite=True) as draft:
                draft.write_bytes(os.fsencode(place))


def last_seen(digest: str) -> str | None:
    """What is there now may be another recording."""
    with suppress(OSError):
        return os.fsdecode(_note(digest).read_bytes()).replace("\0", "") or None
    return None


def _note(digest: str) -> Path:
    return cache_root() / "recordings" / digest[:2] / digest
