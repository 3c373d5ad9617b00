"""Which files a project has, and which recording each one is."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from soundscene.audio import file_digest, find_audio
from soundscene.datasets.paths import composed
from soundscene.errors import UsageError
from soundscene.files import PathLike, relative_path
from soundscene.project.marks import Mark
from soundscene.project.store import KnownFile
from soundscene.timeline.names import public_names, public_path


class Recordings:
    """A recording is known by its digest, so it keeps its labels under any name."""

    def __init__(self, folder: Path, audio: Sequence[str], known: Sequence[KnownFile]) -> None:
        self._folder = folder
        self._gone = {
            path: _held(path, folder, known) for path in audio if not os.path.exists(path)
        }
        found = find_audio(filter(os.path.exists, audio)).files
        self.files = list(dict.fromkeys(map(str, found)))
        self.errors: dict[str, str] = {}  # by path
        self.digests: dict[str, str] = {}  # by path
        self.paths: dict[str, str] = {}  # by digest; replaced whole, so other threads may read it
        self._ways = {
            each: relative_path(each, folder) for each in set(map(os.path.dirname, self.files))
        }
        self._written: dict[str, str] = {}
        # A file of the same path, size and time need not be read again.
        digests = {file[:3]: file.digest for file in known}
        for path in self.files:
            if digest := digests.get(self._described(path)):
                self.digests[path] = digest

    @property
    def missing(self) -> list[str]:
        """The files and folders that are gone, unless all that they held is found elsewhere."""
        found = self.paths.keys()
        return [path for path, held in self._gone.items() if not held or held - found]

    def identify(self, path: str) -> KnownFile:
        before = self._described(path)
        self.digests[path] = digest = self.digests.get(path) or file_digest(path)
        return KnownFile(*before, digest)

    def publish(self) -> None:
        known = self.digests.copy()
        self.paths = {known[path]: path for path in reversed(self.files) if path in known}

    def path_of(self, digest: str) -> str:
        if digest not in self.paths:
            raise UsageError("The project has no such recording, or cannot find its file.")
        return self.paths[digest]

    def digest_of(self, file: PathLike) -> str:
        folder, name = os.path.split(path := os.path.abspath(file))
        for each in (path, os.path.join(os.path.realpath(folder), name), os.path.realpath(path)):
            if each in self.digests:
                return self.digests[each]
        raise UsageError(
            f"{file} is not among the project's recordings, or is not embedded yet. "
            "Open the project with it."
        )

    @cached_property
    def names(self) -> dict[str, str]:
        """By path: each file's name on a page."""
        return dict(zip(self.files, public_names(self.files)[1], strict=True))

    def located(self, mark: Mark) -> Mark:
        """With its digest, which a row written by hand lacks, and its file's place of today."""
        if not (len(mark.digest) == 32 and mark.digest.isalnum()):
            mark = mark._replace(digest=self.digests.get(self._named(mark.file), ""))
        if not (path := self.paths.get(mark.digest)):
            return mark
        if path not in self._written:
            self._written[path] = public_path(path, self._folder) or self.names[path]
        return mark._replace(file=self._written[path])

    def _named(self, file: str) -> str:
        """The one file that a path from the project, or the end of a path, can mean."""
        whole, ending = (
            composed(os.path.normpath(each)) for each in (self._folder / file, f"/{file}")
        )
        alike = self._by_name[os.path.basename(whole)]
        exact = [path for path in alike if composed(path) == whole]
        found = exact or [path for path in alike if composed(path).endswith(ending)]
        return found[0] if len(found) == 1 else ""

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self.files:
            paths[composed(os.path.basename(path))].append(path)
        return paths

    def _described(self, path: str) -> tuple[bytes, int, int]:
        folder, name = os.path.split(path)
        way = os.fsencode(f"{self._ways[folder]}/{name}")
        try:
            status = os.stat(path)
        except OSError:
            return way, -1, -1
        return way, status.st_size, status.st_mtime_ns


def _held(path: str, folder: Path, known: Sequence[KnownFile]) -> set[str]:
    """The digests of the recordings that were at or below `path`."""
    ways = ((os.path.normpath(os.path.join(folder, os.fsdecode(f.path))), f.digest) for f in known)
    return {digest for way, digest in ways if (way + os.sep).startswith(path + os.sep)}
