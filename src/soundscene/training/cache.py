"""The feature cache: planes on disk, keyed by the samples and settings that they come from.

Every entry ends in a checksum, and a missing or damaged one is simply made again. So the cache
can be shared between runs, emptied at any time, or be out of space, and results stay the same.
"""

import json
import logging
import mmap
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from math import isfinite
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path
from xxhash import xxh3_128_hexdigest

from soundscene.audio import Window, cut_windows, file_digest, open_audio
from soundscene.datasets import Clip
from soundscene.errors import SoundsceneError, UsageError
from soundscene.features import Plane, make_planes
from soundscene.files import new_file
from soundscene.model.heard import sound_digest
from soundscene.training.sealing import seal, unseal

log = logging.getLogger(__name__)

VERSION = 1  # goes up whenever the same audio and settings would give other windows or planes
DEFAULT_LIMIT_GB = 20
ENTRIES = "??/*.entry*"


class Example(NamedTuple):
    """One window of a clip that is not silent."""

    clip: Clip
    start: float
    end: float
    sound: str


class FeatureCache:
    def __init__(self) -> None:
        root = os.environ.get("SOUNDSCENE_CACHE") or user_cache_path("soundscene")
        self.folder = Path(root).absolute() / "features"
        limit = os.environ.get("SOUNDSCENE_CACHE_GB", DEFAULT_LIMIT_GB)
        try:
            self.limit_bytes = float(limit) * 1e9
        except ValueError:
            self.limit_bytes = -1
        if not (isfinite(self.limit_bytes) and self.limit_bytes >= 0):
            raise UsageError(f"SOUNDSCENE_CACHE_GB must be a number of gigabytes, not {limit}.")

    def prepare(
        self, clip: Clip, window_seconds: float, planes: Sequence[Plane]
    ) -> tuple[list[Example], str | None]:
        """Store the planes of a clip's windows. Returns them, and any warning on the file."""
        key = _key(file_digest(clip.path), clip.start, clip.end, window_seconds)
        if (listing := self._get(key)) is not None:
            windows, warning = json.loads(bytes(listing))
            examples = [Example(clip, *window) for window in windows]
            if all(self._touch(_plane_key(e.sound, p)) for e in examples for p in planes):
                self._touch(key)
                return examples, warning

        examples = []
        with open_audio(clip.path) as recording:
            for window in cut_windows(recording, window_seconds, start=clip.start, end=clip.end):
                if not window.silent:
                    sound = sound_digest(window)
                    examples.append(Example(clip, window.start, window.end, sound))
                    missing = [p for p in planes if not self._touch(_plane_key(sound, p))]
                    self._make(window, sound, missing)
        self._put(key, json.dumps([[e[1:] for e in examples], recording.warning]).encode())
        return examples, recording.warning

    def read(self, example: Example, planes: Sequence[Plane]) -> list[NDArray[np.float32]]:
        """Each plane as (frames, bands), so that a crop in time is one stretch of memory."""
        entries = [self._get(_plane_key(example.sound, plane)) for plane in planes]
        found = [np.frombuffer(entry, np.float32) for entry in entries if entry is not None]
        if len(found) == len(planes):
            return [values.reshape(-1, p.bands) for values, p in zip(found, planes, strict=True)]
        with open_audio(example.clip.path) as recording:
            seconds = example.end - example.start
            window = next(cut_windows(recording, seconds, start=example.start, end=example.end))
        return self._make(window, sound_digest(window), planes)

    def trim(self) -> None:
        """Drop the entries that were used longest ago, until the rest fit the limit."""
        entries = []
        for path in self.folder.glob(ENTRIES):
            with suppress(OSError):  # Another run may be trimming too.
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, str(path)))
        excess = sum(size for _, size, _ in entries) - self.limit_bytes
        for _, size, name in sorted(entries):
            if excess <= 0:
                break
            with suppress(OSError):
                os.unlink(name)
            excess -= size

    def _make(
        self, window: Window, sound: str, planes: Sequence[Plane]
    ) -> list[NDArray[np.float32]]:
        made = make_planes(window, planes) if planes else {}
        by_frame = [np.ascontiguousarray(made[plane].T) for plane in planes]
        for plane, values in zip(planes, by_frame, strict=True):
            self._put(_plane_key(sound, plane), values.tobytes())
        return by_frame

    def _path(self, key: str) -> str:
        return f"{self.folder}{os.sep}{key[:2]}{os.sep}{key}.entry"

    def _touch(self, key: str) -> bool:
        """Mark an entry as used now. False if there is none."""
        try:
            os.utime(self._path(key))
        except OSError:
            return os.path.exists(self._path(key))
        return True

    def _get(self, key: str) -> memoryview | None:
        try:
            with open(self._path(key), "rb", buffering=0) as file:
                entry = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (OSError, ValueError):
            return None
        return unseal(entry, key)

    def _put(self, key: str, content: bytes) -> None:
        try:
            with new_file(self._path(key), overwrite=True) as draft:
                draft.write_bytes(seal(content, key))
        except SoundsceneError:
            _warn_once(self.folder)


def _key(*parts: object) -> str:
    return xxh3_128_hexdigest(repr((VERSION, *parts)).encode())


def _plane_key(sound: str, plane: Plane) -> str:
    return sound + _settings_key(plane)


@cache
def _settings_key(plane: Plane) -> str:
    return _key(plane)[:16]


@cache
def _warn_once(folder: Path) -> None:
    log.warning(
        "Cannot write to the feature cache in %s, so training may be slower. "
        "Set SOUNDSCENE_CACHE to a folder with room.",
        folder,
    )
